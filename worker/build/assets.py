"""What is made once for a toolchain and serves every build: torch's flags, header diffs and the bridge."""

import hashlib
import re
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from worker.build.cache import BuildCache, cache_key
from worker.build.fast.header_diff import HeaderDiff, probe_source
from worker.build.sandboxes import LINKS_DIR, BuildSandboxes, SetUpFailed
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT, TorchFlags
from worker.extension import BRIDGE_FILE, ExtensionSpec

_PACKAGE = Path(__file__).resolve().parent
THIN_DIR = _PACKAGE / "fast/thin"
_BRIDGE_SOURCE = _PACKAGE / "fast/bridge.cpp"
_RETRY_SECONDS = 600

T = TypeVar("T")


class ToolchainAssets:
    def __init__(self, sandboxes: BuildSandboxes, cache: BuildCache) -> None:
        self.sandboxes, self.cache = sandboxes, cache
        self._made: dict[str, Any] = {}
        self._failed: dict[str, tuple[float, str]] = {}
        self.settings, self.toolchain = sandboxes.settings, sandboxes.toolchain
        include = self.toolchain.torch_dir / "include"
        self.torch_dirs = (include, include / "torch/csrc/api/include", self.toolchain.python_include)
        self.identity = cache_key(self.toolchain, sys.version)
        self.version = _digest(*_PACKAGE.rglob("*.py"), *THIN_DIR.rglob("*.h"), _BRIDGE_SOURCE)
        """Changes with this package, so that no build outlives the rules that made it."""

    def compile_command(self, spec: ExtensionSpec, unit: str, *first_flags: str) -> list[str]:
        cuda = self.toolchain.cuda
        compiler = cuda.nvcc if unit == DEVICE_UNIT and cuda else self.toolchain.cxx
        return [str(compiler), *first_flags, *self.torch_flags().flags(spec, unit)]

    def prepare_fast_path(self, units: Iterable[str]) -> None:
        """Makes the bridge and the header diffs side by side. Raises SetUpFailed."""
        self.torch_flags()
        with ThreadPoolExecutor() as pool:
            diffs = pool.map(self.header_diff, units)
            self.bridge()
            list(diffs)

    def torch_flags(self) -> TorchFlags:
        return self._once(
            "flags",
            [_PACKAGE / "torch_flags.py", _PACKAGE / "sandboxed/ninja_files.py"],
            lambda: TorchFlags.probe(self.sandboxes).model_dump_json().encode(),
            TorchFlags.model_validate_json,
        )

    def header_diff(self, unit: str) -> HeaderDiff:
        def make() -> bytes:
            stock, thin = self.preprocess(unit, thin=False), self.preprocess(unit, thin=True)
            return HeaderDiff.of(stock, thin, self.torch_dirs, THIN_DIR).model_dump_json().encode()

        sources = [
            _PACKAGE / "fast/header_diff.py",
            _PACKAGE / "fast/declarations.py",
            *THIN_DIR.rglob("*.h"),
        ]
        return self._once(f"header diff of {unit}", sources, make, HeaderDiff.model_validate_json)

    def bridge(self) -> bytes:
        sources = [_BRIDGE_SOURCE, THIN_DIR / "kerneljudge/abi.h"]
        return self._once("bridge", sources, self._compile_bridge, bytes)

    def link_files(self, spec: ExtensionSpec) -> dict[str, bytes]:
        """What a build's folder needs so that -lcuda links, with or without a driver on this machine."""
        wanted = any("cuda" in flag for flag in spec.extra_ldflags)
        if not wanted or not self.toolchain.cuda or "libcuda.so" in self.toolchain.link_names():
            return {}
        return {f"{LINKS_DIR}/libcuda.so": self._once("driver stub", [], self._compile_driver_stub, bytes)}

    def preprocess(self, unit: str, *, thin: bool) -> str:
        torch_flags = self.torch_flags()
        sample = ExtensionSpec("header_diff", with_cuda=torch_flags.cuda is not None, arch_list="8.0")
        listing = ["-dD", "-dI"] if unit == HOST_UNIT else ["-Xcompiler=-dD,-dI"]
        command = self.compile_command(sample, unit, *(["-isystem", str(THIN_DIR)] if thin else []))
        command += ["-E", *listing, unit, "-o", "listing"]
        source = probe_source(torch_flags.implicit[unit], cuda=sample.uses_cuda)
        with self.sandboxes.build_dir({unit: source}) as build_dir:
            return build_dir.set_up("Reading the headers", command, "listing").decode(errors="replace")

    def check_compilers(self, *, cuda: bool) -> None:
        """The control for a failed build: raises SetUpFailed if even a trivial source does not compile."""
        sample = ExtensionSpec("control", with_cuda=cuda, arch_list="8.0")
        sources = {HOST_UNIT: "#include <Python.h>\n#include <c10/macros/Macros.h>\n"}
        if cuda:
            sources[DEVICE_UNIT] = "#include <cuda_fp16.h>\n__global__ void control() {}\n"
        with self.sandboxes.build_dir(sources) as build_dir:
            for unit in sources:
                command = [*self.compile_command(sample, unit), "-c", unit, "-o", f"{unit}.o"]
                build_dir.set_up(f"Compiling a trivial {unit}", command, f"{unit}.o")

    def _compile_bridge(self) -> bytes:
        base = self.torch_flags().cpu
        compiling = [*base.cxx, "-O1", "-s", "-fvisibility=hidden", f"-iquote{THIN_DIR}", str(_BRIDGE_SOURCE)]
        linking = [f"-Wl,-soname,{BRIDGE_FILE},--no-as-needed", *base.link, "-o", BRIDGE_FILE]
        command = [str(self.toolchain.cxx), *compiling, *linking]
        with self.sandboxes.build_dir({}) as build_dir:
            return build_dir.set_up("Compiling the bridge", command, BRIDGE_FILE)

    def _compile_driver_stub(self) -> bytes:
        """The driver's name with empty functions. A linker drops a library in which it finds nothing."""
        assert self.toolchain.cuda
        headers = (folder / "cuda.h" for folder in self.toolchain.cuda.include_dirs)
        text = "".join(header.read_text(errors="replace") for header in headers if header.exists())
        stems = set(re.findall(r"\bcu[A-Z]\w+", text))
        names = sorted({stem + suffix for stem in stems for suffix in ("", "_ptds", "_ptsz")})
        command = [str(self.toolchain.cxx), "-shared", "-Wl,-soname,libcuda.so.1", "stub.s", "-o", "stub.so"]
        source = "".join(f".globl {name}\n.type {name}, %function\n{name}: ret\n" for name in names)
        with self.sandboxes.build_dir({"stub.s": source}) as build_dir:
            return build_dir.set_up("Making a stub of the driver", command, "stub.so")

    def _once(
        self, name: str, sources: list[Path], make: Callable[[], bytes], read: Callable[[bytes], T]
    ) -> T:
        if name in self._made:
            return self._made[name]
        retry_at, cause = self._failed.get(name, (0.0, ""))
        if time.monotonic() < retry_at:
            raise SetUpFailed(cause)
        try:
            stored, _ = self.cache.get_or_make(cache_key(self.identity, name, _digest(*sources)), make)
        except SetUpFailed as error:
            # Builds need these two. The rest only saves time, so it is not tried for every build.
            if name not in ("flags", "driver stub"):
                self._failed[name] = (time.monotonic() + _RETRY_SECONDS, str(error))
            raise
        return self._made.setdefault(name, read(stored))


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
