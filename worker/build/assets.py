"""What is made once for a toolchain and then serves every build: the recipe, the surveys and the bridge."""

import hashlib
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from worker.build.cache import BuildCache, cache_key
from worker.build.fast.header_diff import HeaderDiff, probe_source
from worker.build.sandboxes import BuildSandboxes, SetUpFailed
from worker.build.torch_flags import DEVICE_UNIT, HOST_UNIT, TorchFlags
from worker.extension import BRIDGE_FILE, ExtensionSpec

_PACKAGE = Path(__file__).resolve().parent
THIN_DIR = _PACKAGE / "fast/thin"
_BRIDGE_SOURCE = _PACKAGE / "fast/bridge.cpp"
_RETRY_SECONDS = 600

T = TypeVar("T")


class ToolchainAssets:
    def __init__(self, workshop: BuildSandboxes, cache: BuildCache) -> None:
        self.workshop, self.cache = workshop, cache
        self._made: dict[str, Any] = {}
        self._failed: dict[str, tuple[float, str]] = {}
        toolchain = workshop.toolchain
        include = toolchain.torch_dir / "include"
        self.torch_dirs = (include, include / "torch/csrc/api/include", toolchain.python_include)
        self.identity = cache_key(toolchain, sys.version)
        self.version = _digest(*_PACKAGE.rglob("*.py"), *THIN_DIR.rglob("*.h"), _BRIDGE_SOURCE)
        """Changes with this package, so that no build outlives the rules that made it."""

    def compiler(self, unit: str) -> str:
        toolchain = self.workshop.toolchain
        return str(toolchain.cuda.nvcc if unit == DEVICE_UNIT and toolchain.cuda else toolchain.cxx)

    def recipe(self) -> TorchFlags:
        return self._once(
            "recipe",
            [_PACKAGE / "torch_flags.py", _PACKAGE / "sandboxed/ninja_files.py"],
            lambda: TorchFlags.probe(self.workshop).model_dump_json().encode(),
            TorchFlags.model_validate_json,
        )

    def survey(self, unit: str) -> HeaderDiff:
        def make() -> bytes:
            stock, thin = self.preprocess(unit, thin=False), self.preprocess(unit, thin=True)
            return HeaderDiff.of(stock, thin, self.torch_dirs, THIN_DIR).model_dump_json().encode()

        sources = [
            _PACKAGE / "fast/header_diff.py",
            _PACKAGE / "fast/declarations.py",
            *THIN_DIR.rglob("*.h"),
        ]
        return self._once(f"survey of {unit}", sources, make, HeaderDiff.model_validate_json)

    def bridge(self, meanwhile_survey: Sequence[str] = ()) -> bytes:
        with ThreadPoolExecutor() as pool:
            for unit in meanwhile_survey:
                pool.submit(self.survey, unit)
            return self._once(
                "bridge", [_BRIDGE_SOURCE, THIN_DIR / "kerneljudge/abi.h"], self._compile_bridge, bytes
            )

    def preprocess(self, unit: str, *, thin: bool) -> str:
        recipe = self.recipe()
        sample = ExtensionSpec("survey", with_cuda=recipe.cuda is not None, arch_list="8.0")
        listing = ["-dD", "-dI"] if unit == HOST_UNIT else ["-Xcompiler=-dD,-dI"]
        command = [
            self.compiler(unit),
            *(["-isystem", str(THIN_DIR)] if thin else []),
            *recipe.flags(sample, unit),
        ]
        with self.workshop.bench({unit: probe_source(recipe.implicit[unit], cuda=sample.uses_cuda)}) as bench:
            made = bench.set_up(
                "Reading the headers", [*command, "-E", *listing, unit, "-o", "listing"], "listing"
            )
        return made.decode(errors="replace")

    def check_compilers(self, *, cuda: bool) -> None:
        """The control for a failed build: raises SetUpFailed if even a trivial source does not compile."""
        sample = ExtensionSpec("control", with_cuda=cuda, arch_list="8.0")
        sources = {HOST_UNIT: "#include <Python.h>\n#include <c10/util/Exception.h>\n"}
        if cuda:
            sources[DEVICE_UNIT] = "#include <cuda_fp16.h>\n__global__ void control() {}\n"
        with self.workshop.bench(sources) as bench:
            for unit in sources:
                command = [
                    self.compiler(unit),
                    *self.recipe().flags(sample, unit),
                    "-c",
                    unit,
                    "-o",
                    f"{unit}.o",
                ]
                bench.set_up(f"Compiling a trivial {unit}", command, f"{unit}.o")

    def _compile_bridge(self) -> bytes:
        flavour = self.recipe().cpu
        command = [
            self.compiler(HOST_UNIT),
            *flavour.cxx,
            "-O1",
            "-s",
            "-fvisibility=hidden",
            f"-iquote{THIN_DIR}",
        ]
        command += [
            str(_BRIDGE_SOURCE),
            f"-Wl,-soname,{BRIDGE_FILE},--no-as-needed",
            *flavour.link,
            "-o",
            BRIDGE_FILE,
        ]
        with self.workshop.bench({}) as bench:
            return bench.set_up("Compiling the bridge", command, BRIDGE_FILE)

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
            # Without a recipe nothing builds. The rest only saves time, so it is not tried for every build.
            if name != "recipe":
                self._failed[name] = (time.monotonic() + _RETRY_SECONDS, str(error))
            raise
        return self._made.setdefault(name, read(stored))


def _digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()
