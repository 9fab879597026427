"""The flags and implicit headers of a stock build, as the installed torch writes them."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel

from worker.build.flags import gencode_flags, words
from worker.build.sandboxes import BuildDir, BuildSandboxes, SetUpFailed
from worker.extension import ExtensionSpec

HOST_UNIT, DEVICE_UNIT = "main.cpp", "cuda.cu"
_MARK = "kerneljudge_probe"


def write_ninja_files(build_dir: BuildDir, specs: Mapping[str, ExtensionSpec]) -> dict[str, str]:
    """Has torch prepare each spec's build in the named folder. Returns its complaints, by folder."""
    calls = {}
    for folder, spec in specs.items():
        functions = None if spec.functions is None else dict(spec.functions)
        calls[folder] = spec.to_json() | {"functions": functions, "arch_list": spec.arch_list or ""}
        del calls[folder]["headers"], calls[folder]["binding"]
        if spec.separate_files:
            files = {f"{folder}/{name}": text for name, text in spec.source_files().items()}
            build_dir.write(files)
            calls[folder]["sources"] = list(files)
    build_dir.write({"calls.json": json.dumps(calls)})
    driver = "worker.build.sandboxed.ninja_files:write_files"
    return json.loads(build_dir.set_up("torch's load_inline", driver, "refusals.json"))


class BaseFlags(BaseModel):
    """What torch passes before a script's own flags, either with CUDA or without."""

    cxx: list[str]
    nvcc: list[str] = []
    link: list[str]


class TorchFlags(BaseModel):
    implicit: dict[str, list[str]]
    """The lines that torch puts at the top of each file."""
    standard: str
    cpu: BaseFlags
    cuda: BaseFlags | None

    @classmethod
    def probe(cls, sandboxes: BuildSandboxes) -> Self:
        specs = {"cpu": ExtensionSpec(f"{_MARK}_cpu", (_MARK,))}
        if not sandboxes.toolchain.missing(cuda=True):
            specs["cuda"] = ExtensionSpec(f"{_MARK}_cuda", (_MARK,), (_MARK,), arch_list="8.0")
        with sandboxes.build_dir({}) as build_dir:
            for refusal in write_ninja_files(build_dir, specs).values():
                raise SetUpFailed(f"torch's load_inline refused a trivial extension: {refusal}")
            bases = {
                name: _read_base_flags((build_dir.folder / name / "build.ninja").read_text())
                for name in specs
            }
            sources = [
                *build_dir.folder.glob(f"cpu/{HOST_UNIT}"),
                *build_dir.folder.glob(f"cuda/{DEVICE_UNIT}"),
            ]
            implicit = {source.name: source.read_text().split("\n")[:-1] for source in sources}
        standard = next(flag for flag in bases["cpu"].cxx if flag.startswith("-std="))
        return cls(implicit=implicit, standard=standard, cpu=bases["cpu"], cuda=bases.get("cuda"))

    def units(self, spec: ExtensionSpec) -> dict[str, str]:
        """The text of each file that is compiled."""
        if spec.separate_files:
            return spec.source_files()
        sources = {HOST_UNIT: [*spec.cpp_sources, *_bindings(spec)]}
        if spec.cuda_sources:
            sources[DEVICE_UNIT] = list(spec.cuda_sources)
        implicit = {} if spec.no_implicit_headers else self.implicit
        return {unit: "\n".join([*implicit.get(unit, []), *parts]) for unit, parts in sources.items()}

    def base(self, spec: ExtensionSpec) -> BaseFlags:
        return self.cuda if spec.uses_cuda and self.cuda else self.cpu

    def flags(self, spec: ExtensionSpec, unit: str) -> list[str]:
        """All flags for one file. Right only for flags that a shell would leave as they are."""
        name = f"-DTORCH_EXTENSION_NAME={spec.name}"
        if unit == HOST_UNIT:
            return [name, *self.base(spec).cxx, *words(spec.extra_cflags)]
        own = spec.extra_cuda_cflags
        targets = [] if any("arch" in flag for flag in own) else gencode_flags(spec.arch_list or "")
        standard = [] if any(flag.strip().startswith("-std=") for flag in own) else [self.standard]
        return [name, *self.base(spec).nvcc, *targets, *words(own), *standard]


def ninja_variables(ninja_file: str) -> dict[str, list[str]]:
    return {
        name: shlex.split(value) for name, value in re.findall(r"^(\w+) = (.*)", ninja_file, re.MULTILINE)
    }


def _read_base_flags(ninja_file: str) -> BaseFlags:
    variables = ninja_variables(ninja_file)
    per_build = ("-DTORCH_EXTENSION_NAME=", "-gencode=")
    return BaseFlags(
        cxx=[flag for flag in variables["cflags"] if not flag.startswith(per_build)],
        nvcc=[
            flag for flag in variables.get("cuda_cflags", []) if not flag.startswith((*per_build, "-std="))
        ],
        link=variables["ldflags"],
    )


def _bindings(spec: ExtensionSpec) -> list[str]:
    if spec.functions is None:
        return []
    wrap = "torch::wrap_pybind_function({})" if spec.with_pytorch_error_handling else "{}"
    definitions = [f'm.def("{name}", {wrap.format(name)}, "{doc}");' for name, doc in spec.functions]
    return ["PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {", *definitions, "}"]
