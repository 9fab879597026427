"""`kerneljudge build` and `kerneljudge doctor`, and how the toolchain is found."""

import json
import os
import subprocess
import sys

import pytest

from common.settings import Settings
from tests.building.helpers import PRODUCT, RUN, script_of, unseen
from worker.build.toolchain import find_toolchain

CUDA_SCRIPT = script_of(f"{RUN};", f"__global__ void idle() {{ }}\n{PRODUCT}")


@pytest.fixture
def kerneljudge(settings):
    def run(*arguments, stdin="", python=(), **env):
        env = (
            os.environ
            | {"KERNELJUDGE_HOME": str(settings.home), "KERNELJUDGE_CACHE_DIR": str(settings.cache)}
            | env
        )
        command = [sys.executable, *python, "-P", "-m", "app.cli.main", *arguments]
        return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)

    return run


def test_a_folder_of_good_and_bad_input(kerneljudge, tmp_path):
    folder = tmp_path / "inputs"
    folder.mkdir()
    files = {
        "1.py": script_of().encode("utf-16"),
        "2.txt": f"Here it is:\n```python\n{script_of('int x = undeclared;')}```\n".encode(),
        "3.py": b"",
        "4.py": b"\x7fELF\0\0\1",
        "5.py": b"#" * (2 << 20),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    done = kerneljudge("build", "--json", folder)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert [result["verdict"] for result in results] == ["compiled", "compile_error", *["invalid"] * 3]
    assert [result["source"] for result in results] == [str(folder / name) for name in files]
    assert "limit of 1 MiB" in results[4]["message"]


def test_cuda_for_a_named_gpu_without_importing_torch(kerneljudge, nvcc):
    done = kerneljudge("build", "--arch", "8.0", "-", stdin=CUDA_SCRIPT, python=["-X", "importtime"])
    assert "Built ext for compute capability 8.0." in done.stdout
    assert "idle: " in done.stdout and " registers" in done.stdout
    assert "worker.build.builder" in done.stderr and " torch\n" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"), [(["nowhere.py"], "No such file"), (["--arch", "sm_90", "-"], "such as 8.0")]
)
def test_bad_usage(kerneljudge, arguments, words):
    done = kerneljudge("build", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_a_missing_nvcc_is_our_fault_and_the_cure_is_named(kerneljudge, nvcc, tmp_path):
    done = kerneljudge("build", "-", stdin=CUDA_SCRIPT, KERNELJUDGE_CUDA_HOME=str(tmp_path))
    assert done.returncode == 1
    assert "internal_error" in done.stdout and "nvcc was not found. Install" in done.stdout


def test_a_broken_compiler_is_our_fault(kerneljudge, tmp_path):
    script = script_of(unseen(), no_implicit_headers=True)
    done = kerneljudge(
        "build", "-", stdin=script, CXX="/bin/false", KERNELJUDGE_CACHE_DIR=str(tmp_path / "cache")
    )
    assert done.returncode == 1
    assert done.stdout.startswith("internal_error")


def test_doctor(kerneljudge, toolchain):
    done = kerneljudge("doctor")
    assert done.returncode == 0, done.stdout
    for words in (
        toolchain.torch_version,
        "refuses any -std older than",
        "Landlock",
        "TileLang",
        "fast path  Ready.",
        "grading    A kernel is correct",
    ):
        assert words in done.stdout


@pytest.mark.parametrize("kind", ["link", "wrapper"])
def test_an_nvcc_that_stands_for_another(nvcc, tmp_path, kind):
    stand_in = tmp_path / "bin" / "nvcc"
    stand_in.parent.mkdir()
    if kind == "link":
        stand_in.symlink_to(nvcc.nvcc)
    else:
        stand_in.write_text(f'#!/bin/sh\nexec {nvcc.nvcc} "$@"\n')
        stand_in.chmod(0o755)
    toolchain = find_toolchain(Settings(cuda_home=tmp_path))
    assert toolchain.cuda == nvcc
    assert {"libcudart.so", "libcublas.so"} <= toolchain.link_names().keys()
    assert tmp_path not in toolchain.readable
