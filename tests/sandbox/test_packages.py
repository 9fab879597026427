"""What a sandbox gets of the folders on PYTHONPATH. Every file is the test's own."""

import contextlib
import subprocess
import sys

import pytest

from common.settings import Settings
from worker.sandbox import Launcher, Limits, Policy, scratch_folder

FILES = {
    "package/__init__.py": "",
    "module.py": "",
    "spaced/part.py": "",
    "spaced-1.dist-info/RECORD": "spaced/part.py,,\nspaced-1.dist-info/RECORD,,\n../outside,,\n",
    ".env": "secret",
    "notes/keys.py": "",
    "state/__init__.py": "",
    "state/keys.db": "secret",
    "../outside": "secret",
}
INSTALLED = {"spaced/part.py", "spaced-1.dist-info/RECORD"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "path"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    return folder


def printed(home, code):
    settings = Settings(home=home)
    with contextlib.closing(Launcher(settings)) as launcher, scratch_folder(settings) as scratch:
        policy = Policy(scratch, Limits.of(settings, 60))
        return launcher.start(policy, argv=[sys.executable, "-c", code]).wait().output


def readable(home, folder):
    code = f"""
import contextlib
for name in {list(FILES)}:
    with contextlib.suppress(PermissionError):
        open({str(folder)!r} + "/" + name)
        print(name)
"""
    return set(printed(home, code).split())


def test_packages_can_be_imported(folder, tmp_path):
    assert printed(tmp_path / "home", "import package, module, spaced.part; print('all')") == "all\n"


def test_nothing_else_is_read_and_never_our_state(folder):
    assert readable(folder / "state", folder) == INSTALLED | {"package/__init__.py", "module.py"}
    assert "PermissionError" in printed(folder / "state", f"import os; os.listdir('{folder}/state')")


@pytest.mark.parametrize("variable", ["HOME", "PYTHONPATH"], ids=["the user's home", "not named by the user"])
def test_some_folders_give_only_what_pip_installed(folder, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(folder) if variable == "HOME" else "")
    assert readable(tmp_path / "home", folder) == INSTALLED


def test_tritons_cache_under_the_first_landlock(tmp_path):
    pytest.importorskip("triton")
    code = """
import os, pathlib, posix, pytest
from triton.runtime.cache import get_cache_manager
from worker.sandbox import Limits, Policy, confine, landlock, system
landlock.abi_version = lambda: 1
confine.confine(Policy(pathlib.Path.cwd(), Limits(60, 1 << 30, 1 << 30), readable=system.readable_paths()))
os.environ["TRITON_CACHE_DIR"] = "cache"
path = get_cache_manager("00").put(b"code", "kernel.cubin")
with pytest.raises(OSError, match="cross-device"):
    posix.rename(path, "moved")
print(open(path).read(), os.listdir(os.path.dirname(path)))
os.rename(os.path.dirname(path), "folder")
print(os.listdir("folder"), os.listdir("cache"))
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "code ['kernel.cubin']\n['kernel.cubin'] []\n", done.stderr
