"""The isolation tests run as whoever runs the suite. As root, they are repeated as an ordinary user."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.sandbox.as_user import USER


@pytest.mark.alone  # With a cache of its own, it takes no turns on the GPU.
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
@pytest.mark.parametrize("flags", [[], ["--no-namespaces"]], ids=["namespaces", "no namespaces"])
def test_the_sandbox_holds_for_an_ordinary_user(flags, device):
    # Not under tmp_path, which is closed to other users and too long for a socket's name.
    home = tempfile.mkdtemp()
    os.chown(home, USER, USER)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("KERNELJUDGE", "PYTEST"))
    }
    tests = ["pytest", "tests/sandbox/test_isolation.py", "-q", "-k", device, "-p", "no:cacheprovider"]
    try:
        run = subprocess.run(
            [
                sys.executable,
                "-m",
                "tests.sandbox.as_user",
                *flags,
                sys.executable,
                "-m",
                *tests,
                f"--basetemp={home}/t",
            ],
            cwd=Path(__file__).parents[2],
            env=environment | {"HOME": home, "HYPOTHESIS_STORAGE_DIRECTORY": home},
            capture_output=True,
            text=True,
        )
    finally:
        shutil.rmtree(home)
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-2000:]
