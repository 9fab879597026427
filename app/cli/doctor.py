"""kerneljudge doctor"""

import contextlib
import importlib.metadata
from collections.abc import Iterator

import typer

from app.cli.doctor_grading import grading_findings
from app.cli.doctor_host import Finding, cuda_findings, gpu_findings, sandbox_finding, service_findings
from common.settings import Settings
from worker.build.builder import Builder
from worker.build.flags import oldest_standard
from worker.build.libraries import PACKAGES
from worker.build.sandboxes import SetUpFailed
from worker.build.toolchain import Toolchain, find_toolchain
from worker.hardware.devices import Device, survey_gpus
from worker.sandbox import SandboxFailed, SandboxUnavailable


def command() -> None:
    """Check the compilers, GPUs and sandbox, grade a kernel, and say how to get what is missing.

    The first run also does the one-time set-up of the fast build path. Exits 1 if a check fails.
    """
    failed = False
    for finding in _findings(Settings()):
        print(f"{finding.state:<5}{finding.subject:<11}{finding.text}", flush=True)
        failed |= finding.state == "FAIL"
    raise typer.Exit(int(failed))


def _findings(settings: Settings) -> Iterator[Finding]:
    toolchain = find_toolchain(settings)
    survey = survey_gpus()
    gpus = survey.gpus
    yield Finding("ok", "torch", f"{toolchain.torch_version} on Python {toolchain.versions['python']}")
    if oldest := oldest_standard(toolchain.torch_dir):
        rule = f"This torch refuses any -std older than c++{oldest}, so such a script is a compile_error"
        older = " torch 2.13 and older accept -std=c++17, which many generated scripts pass." * (oldest > 17)
        yield Finding("note", "-std", f"{rule} unless --repair drops the flag.{older}")
    if missing := toolchain.missing(cuda=False):
        yield Finding("FAIL", "C++", missing)
    else:
        yield Finding("ok", "C++", f"{toolchain.cxx_version} at {toolchain.cxx}")
        yield from _cuda(toolchain, settings, gpus)
    try:
        yield Finding("ok", "Triton", importlib.metadata.version("triton"))
    except importlib.metadata.PackageNotFoundError:
        yield Finding(
            "note", "Triton", "Not installed, so scripts that use it fail. Get it: pip install triton"
        )
    for name, package in PACKAGES.items():
        if version := toolchain.versions.get(name):
            yield Finding("ok", name, version)
        else:
            yield Finding(
                "note", name, f"Not installed, so scripts that use it fail. Get it: pip install {package}"
            )
    yield from service_findings(settings)
    yield from gpu_findings(survey)
    yield (isolation := sandbox_finding(settings))
    if isolation.state == "FAIL":
        return
    started = list(cuda_findings(settings, toolchain, gpus))
    yield from started
    if toolchain.missing(cuda=False):
        return
    built = list(_builds(settings, toolchain))
    yield from built
    if all(finding.state != "FAIL" for finding in built):
        on_gpu = gpus and not toolchain.missing(cuda=True) and all(each.state == "ok" for each in started)
        yield from grading_findings(settings, "cuda" if on_gpu else "cpu")


def _cuda(toolchain: Toolchain, settings: Settings, gpus: list[Device]) -> Iterator[Finding]:
    cuda = toolchain.cuda
    if settings.cuda_home and not cuda:
        yield Finding(
            "FAIL", "CUDA", f"KERNELJUDGE_CUDA_HOME is {settings.cuda_home}, which has no working bin/nvcc."
        )
        return
    if missing := toolchain.missing(cuda=True):
        yield Finding("FAIL" if gpus else "note", "CUDA", missing)
        return
    assert cuda and toolchain.torch_cuda
    yield Finding("ok", "CUDA", f"nvcc {cuda.version} at {cuda.nvcc}")
    if cuda.version.split(".")[0] != toolchain.torch_cuda.split(".")[0]:
        yield Finding(
            "note", "CUDA", f"torch was built for CUDA {toolchain.torch_cuda}. Prefer that toolkit."
        )
    for arch in {gpu.arch for gpu in gpus if gpu.arch.replace(".", "") not in cuda.architectures}:
        yield Finding(
            "FAIL", "CUDA", f"This nvcc cannot compile for compute capability {arch}. Use one that can."
        )
    if folder := next((folder for folder in cuda.include_dirs if (folder / "cublas_v2.h").exists()), None):
        yield Finding("ok", "cuBLAS", f"headers in {folder}")
    else:
        yield Finding(
            "note", "cuBLAS", "No cublas_v2.h beside nvcc or torch. Get it: pip install nvidia-cublas"
        )


def _builds(settings: Settings, toolchain: Toolchain) -> Iterator[Finding]:
    """Compiles for real, in a sandbox."""
    with contextlib.closing(Builder(settings)) as builder:
        try:
            builder.assets.check_compilers(cuda=not toolchain.missing(cuda=True))
        except (SetUpFailed, SandboxFailed, SandboxUnavailable, OSError) as error:
            yield Finding("FAIL", "build", str(error))
            return
        yield Finding(
            "ok", "build", f"The compilers work in the sandbox. Builds are cached in {settings.cache}"
        )
        if not settings.fast_build:
            yield Finding("note", "fast path", "Switched off by KERNELJUDGE_FAST_BUILD.")
            return
        try:
            builder.prepare()
            yield Finding("ok", "fast path", "Ready.")
        except SetUpFailed as error:
            yield Finding("note", "fast path", f"Unusable, so builds take the slower stock path. {error}")
