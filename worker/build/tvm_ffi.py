"""Builds sections that TVM-FFI binds. They include nothing of torch's, and get none of its flags."""

from worker.build.artifact import LINE_FLAG, RESOURCE_FLAG, Artifact, Step, ninja_file, run_ninja
from worker.build.assets import ToolchainAssets
from worker.build.flags import gencode_flags, words
from worker.build.libraries import TVM_FFI, Library
from worker.build.sandboxes import MachineLacks
from worker.build.stock import with_control
from worker.build.toolchain import Toolchain
from worker.extension import ExtensionSpec

_STANDARD = "-std=c++20"


def find_tvm_ffi(toolchain: Toolchain) -> Library:
    for library in toolchain.libraries:
        if library.name == TVM_FFI:
            return library
    raise MachineLacks(f"{TVM_FFI} is not installed on the judge. Install it: pip install apache-tvm-ffi")


def build_tvm_ffi(assets: ToolchainAssets, spec: ExtensionSpec) -> Artifact:
    files = spec.source_files() | {"build.ninja": ninja_file(_steps(assets.toolchain, spec))}

    def build() -> Artifact:
        with assets.sandboxes.build_dir(assets.link_files(spec)) as build_dir:
            build_dir.write({f"build/{name}": text for name, text in files.items()})
            return run_ninja(
                build_dir, spec, Artifact("stock", f"{TVM_FFI} binds it, without torch's headers.")
            )

    return with_control(assets, spec, build)


def _steps(toolchain: Toolchain, spec: ExtensionSpec) -> list[Step]:
    (include,) = find_tvm_ffi(toolchain).include_dirs
    cxx, common = str(toolchain.cxx), [_STANDARD, "-isystem", str(include)]
    steps = []
    for unit in spec.source_files():
        command = [cxx, *common, "-fPIC", *words(spec.extra_cflags)]
        if unit.endswith(".cu") and toolchain.cuda:
            command = [str(toolchain.cuda.nvcc), *common, "-Xcompiler=-fPIC", RESOURCE_FLAG, LINE_FLAG]
            command += [*gencode_flags(spec.arch_list or ""), *words(spec.extra_cuda_cflags)]
        steps.append(Step(f"{unit}.o", [], [*command, "-c", unit]))
    objects = [step.output for step in steps]
    libraries = [f"-L{include.parent / 'lib'}", "-ltvm_ffi", *words(spec.extra_ldflags)]
    libraries += ["-lcudart"] if spec.uses_cuda else []
    return [*steps, Step(f"{spec.name}.so", objects, [cxx, "-shared", *objects, *libraries])]
