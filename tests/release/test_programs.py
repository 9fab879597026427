"""The programs that the docs show still work, also with the light client alone."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import kerneljudge
from kerneljudge.version import VERSION
from tests.needs import lacking
from tests.repositories import commit_all
from tests.service.harness import REPOSITORY, Server

PROGRAM = Path(__file__).with_name("documented.py")
IMPORT_ALL = """
import importlib, pkgutil, sys, kerneljudge
from kerneljudge import *
for module in pkgutil.walk_packages(kerneljudge.__path__, "kerneljudge."):
    importlib.import_module(module.name)
print("%d.%d" % sys.version_info[:2], *kerneljudge.__all__)
"""
NO_INDEX = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*argv, cwd, path=""):
    env = os.environ | {"PYTHONPATH": str(path), "KERNELJUDGE_HOME": str(cwd / "home")}
    ran = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def server(tmp_path_factory, shared_cache):
    with Server(tmp_path_factory.mktemp("home"), shared_cache) as running:
        yield running


def test_the_shell_programs(server):
    if not (shutil.which("jq") and shutil.which("curl")):
        lacking("jq or curl is not installed")
    pages = (PROGRAM.with_name("programs.md"), REPOSITORY / "docs/api.md")
    for program in {re.search(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)[1] for page in pages}:
        argv = ["bash", "-euo", "pipefail", "-c", program.replace("localhost:8000", server.url)]
        shown = json.loads(subprocess.check_output(argv, cwd=REPOSITORY))
        assert shown["verdict"] == "correct" and None not in shown.values(), shown


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What the light client is built from, as a git repository."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("kerneljudge", "clients"):
        shutil.copytree(REPOSITORY / name, folder / name)
    for name in ("LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, folder)
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def old_python():
    """Python 3.10 with httpx and pydantic alone."""
    python = Path(os.environ.get("KERNELJUDGE_TEST_CLIENT_PYTHON", REPOSITORY / ".venv/client/bin/python"))
    if not python.exists():
        lacking("there is no Python 3.10 environment: `make .venv/client/installed` makes one")
    return python


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_light_client(origin, source, old_python, server, tmp_path):
    wanted = f"git+{source.as_uri()}#subdirectory=clients/python"
    if origin == "wheel":
        # By way of a source distribution, as for an index.
        run(
            old_python,
            "-m",
            "build",
            "--no-isolation",
            "-o",
            tmp_path,
            source / "clients/python",
            cwd=tmp_path,
        )
        [wanted] = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    run(old_python, "-m", "pip", "install", *NO_INDEX, "--target", site, wanted, cwd=tmp_path)

    [installed] = importlib.metadata.distributions(path=[str(site)])
    assert (installed.name, installed.version) == ("kerneljudge-client", VERSION)
    assert {Requirement(each).name for each in installed.requires} == {"httpx", "pydantic"}
    assert [each.name for each in site.iterdir() if each.suffix != ".dist-info"] == ["kerneljudge"]
    assert (site / "kerneljudge/py.typed").exists()
    assert run(old_python, "-c", IMPORT_ALL, cwd=tmp_path, path=site).split() == [
        "3.10",
        *kerneljudge.__all__,
    ]
    if origin == "wheel":
        run(old_python, PROGRAM, server.url, cwd=tmp_path, path=site)
