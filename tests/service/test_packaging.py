"""The package as users install it: from a wheel and from a git URL, away from the checkout."""

import importlib.metadata
import os
import re
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from tests.repositories import commit_all
from tests.service.harness import REPOSITORY, Server

PACKAGES = ("app", "common", "kerneljudge", "problems", "store", "worker")
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check"]


def run(*argv, cwd=None):
    ran = subprocess.run(argv, cwd=cwd, env=os.environ | {"PYTHONPATH": ""}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def package_files(root):
    files = (path for package in PACKAGES for path in (root / package).rglob("*") if path.is_file())
    return {str(path.relative_to(root)) for path in files if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """What the Dockerfile copies, as a git repository."""
    folder = tmp_path_factory.mktemp("source")
    for name in re.findall(r"^!(.+)", (REPOSITORY / ".dockerignore").read_text(), re.MULTILINE):
        if name in PACKAGES:
            shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(REPOSITORY / name, folder)
    commit_all(folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_header_template_and_migration(wheel, source):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    assert package_files(source) - names == set()
    assert any(name.endswith("licenses/LICENSE") for name in names)


def install(wanted, venv):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    # A path in a .pth file lends the dependencies, and not the editable install among them.
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    run(venv / "bin" / "python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", wanted, cwd=venv)
    assert run(venv / "bin" / "python", "-P", "-c", "import app; print(app.__file__)").startswith(str(venv))
    [installed] = importlib.metadata.distributions(name="kerneljudge", path=[str(packages)])
    assert run(venv / "bin" / "kerneljudge", "--version") == f"kerneljudge {installed.version}\n"
    return packages


def test_a_git_url_installs_the_same_files(source, tmp_path):
    assert package_files(install(f"git+{source.as_uri()}", tmp_path / "venv")) == package_files(source)


def test_it_grades_and_serves_pages_beside_the_users_own_app(wheel, tmp_path, shared_cache):
    venv = tmp_path / "venv"
    install(wheel, venv)
    project = tmp_path / "project"
    project.mkdir()
    for name in PACKAGES:
        (project / f"{name}.py").write_text("raise SystemExit('this is the user\\'s own file')")
    on_path = tmp_path / "on_path"
    for name in set(PACKAGES) - {"kerneljudge"}:
        (on_path / name).mkdir(parents=True)
        shutil.copy(project / "app.py", on_path / name / "__init__.py")
    env = {"PYTHONPATH": str(on_path), "PYTHONTZPATH": ""}  # A small image has no time zones.
    with Server(
        tmp_path / "home", shared_cache, program=[venv / "bin" / "kerneljudge"], cwd=project, env=env
    ) as server:
        one = server.submit((REPOSITORY / "examples" / "cpu_tiled.py").read_text(), author="ada")
        result = server.wait(one)["result"]
        assert result["verdict"] == "correct", result["message"]
        home = server.http.get("/").raise_for_status().text
        assert "ada" in home
        styles = re.findall(r'href="([^"]+\.css[^"]*)"', home)
        assert styles and all(server.http.get(style).status_code == 200 for style in styles)
        assert "Traceback" not in server.output
