"""Finds the compilers, torch and the CUDA libraries, without importing torch."""

import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from common.settings import Settings
from worker.build.libraries import Library, find_libraries

GET_CXX = "Install g++ (Debian and Ubuntu: apt install g++), or name a compiler in CXX."
GET_PYTHON_HEADERS = "Install Python's headers (Debian and Ubuntu: apt install python3-dev)."


@dataclass(frozen=True)
class Cuda:
    home: Path
    version: str
    architectures: tuple[str, ...]
    """What this nvcc can compile for, such as "90"."""
    include_dirs: tuple[Path, ...]
    library_dirs: tuple[Path, ...]

    @property
    def nvcc(self) -> Path:
        return self.home / "bin" / "nvcc"


@dataclass(frozen=True)
class Toolchain:
    cxx: Path | None
    cxx_version: str
    ninja: Path | None = field(repr=False)
    torch_dir: Path
    torch_version: str
    torch_cuda: str | None
    """The CUDA version that torch was built for."""
    cuda: Cuda | None
    libraries: tuple[Library, ...] = field(default=(), repr=False)
    """Like ninja, left out of the repr, which names the one-time set-up in the cache."""

    @property
    def python_include(self) -> Path:
        return Path(sysconfig.get_path("include", scheme="posix_prefix"))

    @property
    def versions(self) -> dict[str, str]:
        versions = {"python": platform.python_version(), "torch": self.torch_version}
        if self.cxx:
            versions["cxx"] = self.cxx_version
        if self.cuda:
            versions["nvcc"] = self.cuda.version
        return versions | {library.name: library.version for library in self.libraries}

    @property
    def include_dirs(self) -> list[Path]:
        """What every compiler searches without being told."""
        optional = (folder for library in self.libraries for folder in library.include_dirs)
        return [*self.cuda.include_dirs, *optional] if self.cuda else []

    @property
    def readable(self) -> tuple[Path, ...]:
        """What a sandbox must read to compile an extension, or to load one."""
        paths = [self.torch_dir, self.python_include]
        if self.ninja:
            paths.append(self.ninja)
        if self.cxx:
            paths += _installation(self.cxx.resolve().parent.parent)
        if self.cuda:
            paths += [*_installation(self.cuda.home), *self.include_dirs, *self.cuda.library_dirs]
        return tuple(_existing(paths))

    @property
    def env(self) -> dict[str, str]:
        tools = [tool.parent for tool in (self.cuda and self.cuda.nvcc, self.cxx, self.ninja) if tool]
        env = {"PATH": _joined([*tools, Path("/usr/local/bin"), Path("/usr/bin"), Path("/bin")])}
        if self.cxx:
            env["CXX"] = str(self.cxx)
        if self.cuda:
            env["CUDA_HOME"] = str(self.cuda.home)
            env["CPLUS_INCLUDE_PATH"] = _joined(self.include_dirs)
            env["LD_LIBRARY_PATH"] = _joined(self.cuda.library_dirs)
            if self.cxx:
                env["NVCC_CCBIN"] = str(self.cxx)
        return env

    def missing(self, *, cuda: bool) -> str | None:
        """What stands in the way of a build, and how to get it."""
        if not self.cxx:
            return f"No C++ compiler was found. {GET_CXX}"
        if not self.ninja:
            return "ninja was not found. Install it: pip install ninja"
        if not (self.python_include / "Python.h").exists():
            return f"Python.h is not in {self.python_include}. {GET_PYTHON_HEADERS}"
        if cuda and not self.torch_cuda:
            return f"torch {self.torch_version} has no CUDA support. Install a CUDA build: pip install torch"
        if cuda and not self.cuda:
            version = self.torch_cuda or ""
            return (
                f"nvcc was not found. Install CUDA {version}'s toolkit, or set KERNELJUDGE_CUDA_HOME to it."
                + (
                    f" With pip: pip install 'cuda-toolkit[nvcc,cccl]=={version}.*'"
                    if version >= "13"
                    else ""
                )
            )
        return None

    def link_names(self) -> dict[str, Path]:
        """The names that -l looks for, such as libcublas.so, which pip's packages leave out."""
        links: dict[str, Path] = {}
        for folder in self.cuda.library_dirs if self.cuda else ():
            for library in sorted([*folder.glob("lib*.so.*"), *folder.glob("stubs/libcuda.so")]):
                links.setdefault(library.name.partition(".so")[0] + ".so", library)
        return links


def find_toolchain(settings: Settings) -> Toolchain:
    named = settings.cuda_home or os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    return _find(
        named and Path(named), bool(settings.cuda_home), os.environ.get("CXX"), os.environ.get("PATH")
    )


@cache
def _find(cuda_home: Path | None, only_there: bool, cxx_name: str | None, path: str | None) -> Toolchain:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        raise ModuleNotFoundError("torch is not installed.")
    torch_dir = Path(torch.origin).parent
    facts = dict(
        re.findall(r"^(\w+)[^=\n]*= '([^']+)'", (torch_dir / "version.py").read_text(), re.MULTILINE)
    )
    cxx = next(filter(None, (_which(name, path) for name in (cxx_name, "c++", "g++"))), None)
    homes = [cuda_home] if cuda_home and only_there else _cuda_homes(cuda_home, path, torch_dir.parent)
    return Toolchain(
        cxx=cxx,
        cxx_version=_ask(cxx, "--version").partition("\n")[0] if cxx else "",
        ninja=_which("ninja", str(Path(sys.executable).parent)) or _which("ninja", path),
        torch_dir=torch_dir,
        torch_version=facts["__version__"],
        torch_cuda=facts.get("cuda"),
        cuda=_choose_cuda(homes, facts.get("cuda"), torch_dir.parent / "nvidia"),
        libraries=find_libraries(),
    )


def _cuda_homes(named: Path | None, path: str | None, site_packages: Path) -> Iterator[Path]:
    if named:
        yield named
    if nvcc := _which("nvcc", path):
        yield nvcc.resolve().parent.parent
    yield from sorted(site_packages.glob("nvidia/cu[0-9]*"), reverse=True)
    yield from (Path("/usr/local/cuda"), Path("/opt/cuda"))
    yield from sorted(Path("/usr/local").glob("cuda-*"), reverse=True)


def _choose_cuda(homes: Iterable[Path], torch_cuda: str | None, pip_packages: Path) -> Cuda | None:
    """The first toolkit with torch's major version, or else the first that works."""
    other = None
    for home in homes:
        cuda = _inspect_cuda((home / "bin" / "nvcc").resolve(), pip_packages)
        if cuda and (not torch_cuda or cuda.version.split(".")[0] == torch_cuda.split(".")[0]):
            return cuda
        other = other or cuda
    return other


def _inspect_cuda(nvcc: Path, pip_packages: Path) -> Cuda | None:
    version = re.search(r"\bV(\d+\.\d+\.\d+)", _ask(nvcc, "--version"))
    if not version:
        return None
    # A wrapper script tells nothing by its path, but a dry run makes the real nvcc say where it lives.
    profile = dict(re.findall(r"^#\$ (\w+)=(.*)", _ask(nvcc, "--dryrun", "-E", "any.cu"), re.MULTILINE))
    home = Path(profile.get("_HERE_", nvcc.parent)).resolve().parent
    includes = [home / "include", *map(Path, re.findall(r'"(?:-I)?(/[^"]+)"', profile.get("INCLUDES", "")))]
    libraries = [
        home / "lib64",
        home / "lib",
        *map(Path, re.findall(r'"-L([^"]+)"', profile.get("LIBRARIES", ""))),
    ]
    packages = sorted(pip_packages.glob("cu*"))
    # Compilers know the system's own folders, and naming them would change the order of their search.
    own = [path for path in _existing([*includes, *libraries]) if path.parent != Path("/usr")]
    return Cuda(
        home=home,
        version=version[1],
        architectures=tuple(re.findall(r"compute_(\d+)", _ask(nvcc, "--list-gpu-arch"))),
        include_dirs=tuple(
            _existing([*(path for path in own if path.name == "include"), *(p / "include" for p in packages)])
        ),
        library_dirs=tuple(
            _existing(
                [*(p / "lib" for p in packages), *(path for path in own if path.name.startswith("lib"))]
            )
        ),
    )


def _installation(prefix: Path) -> list[Path]:
    """A prefix may be somebody's home, so only the folders that an installation uses are opened."""
    folders = ("bin", "include", "lib", "lib64", "libexec", "nvvm", "targets")
    return [*(prefix / name for name in folders), *prefix.glob("*-linux-gnu")]


def _existing(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths if path.exists()))


def _joined(paths: Iterable[Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, paths)))


def _which(name: str | None, path: str | None) -> Path | None:
    found = name and shutil.which(name, path=path)
    return Path(found).absolute() if found else None


def _ask(tool: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [tool, *arguments], capture_output=True, text=True, errors="replace", timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout + done.stderr
