"""The parts of the machine that every sandbox sees."""

import importlib.util
import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

_PREFIX_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include")
_SYSTEM_FILES = (
    *("/usr/share", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/localtime"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/sys/devices/system/node"),
)
PACKAGE_ROOT = Path(__file__).resolve().parents[2]
SANDBOX_PACKAGES = ("worker", "problems", "common", "kerneljudge")


@cache
def readable_paths() -> tuple[str, ...]:
    """Programs and libraries, but not the folders above them, where people keep other things."""
    prefixes = ("/", "/usr", "/usr/local", sys.prefix, sys.base_prefix)
    paths = [os.path.join(prefix, folder) for prefix in prefixes for folder in _PREFIX_FOLDERS]
    paths += [os.path.join(sys.prefix, "pyvenv.cfg"), *_SYSTEM_FILES, *_library_path()]
    # Debian's sitecustomize is a link into this folder, and a new interpreter complains without it.
    paths.append(f"/etc/python{sysconfig.get_python_version()}")
    paths += [str(PACKAGE_ROOT / package) for package in SANDBOX_PACKAGES]
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin:
        paths.append(str(Path(torch.origin).parents[1]))
    return tuple(dict.fromkeys(paths))


def bare_environment() -> dict[str, str]:
    """All that a fork server, and so a sandbox, inherits."""
    environment = {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"]),
        "LANG": "C.UTF-8",
        "USER": "sandbox",
        "PYTHONUNBUFFERED": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, map(_absolute, [*sys.path, str(PACKAGE_ROOT)]))),
        # Otherwise importing numpy starts threads, which a fork does not take along.
        "OPENBLAS_NUM_THREADS": "1",
        # Spinning threads make torch on a busy CPU many times slower, and take the referee's core.
        "OMP_WAIT_POLICY": "PASSIVE",
    }
    if libraries := _library_path():
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
    return environment


def _absolute(path: str) -> str | None:
    return path if os.path.isabs(path) else None


def _library_path() -> list[str]:
    return list(filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)))
