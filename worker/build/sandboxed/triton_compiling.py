"""Untrusted side: compiles a script's Triton kernels side by side, with no GPU, and packs Triton's cache."""

import contextlib
import hashlib
import os
import signal
import zipfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import triton
from triton.backends.nvidia import driver as nvidia
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure

from common.files import locked
from worker.build.sandboxed.triton_launches import Kernel, record_kernels
from worker.build.sandboxes import LINKS_DIR
from worker.build.triton_cache import (
    MAX_CACHE_BYTES,
    REPORT_FILE,
    TASK_FILE,
    TritonError,
    TritonReport,
    TritonTask,
)
from worker.extension import SCRIPT_FILE, TRITON_CACHE_FILE
from worker.model.script import describe
from worker.model.triton_cache import GROUP_FILES
from worker.model.triton_errors import describe_compile_error

_BYTES_PER_ENTRY = 1024
"""More than a zip file spends on one file's name and headers."""


class _OutOfTime(BaseException):
    """Not an Exception, which scripts often catch."""


def compile_ahead() -> None:
    folder, kernels, stopped, found_all = Path.cwd(), list[Kernel](), "", False
    task = TritonTask.model_validate_json((folder / TASK_FILE).read_bytes())
    # The intermediate forms are most of a cache's size, and only a kernel's `asm` shows them.
    binary_only = b".asm" not in (folder / SCRIPT_FILE).read_bytes()
    try:
        with _time_limit(task.tracing_seconds):
            found_all = record_kernels(task, folder, kernels)
    except BaseException as error:
        message, line = describe(error, folder / SCRIPT_FILE)
        stopped = f" The search for launches ended{f' at line {line}' if line else ''}: {message}"
    triton.knobs.cache.dir = str(cache := folder / "compiled")
    triton.knobs.compilation.store_binary_only = binary_only
    if (stub := folder / LINKS_DIR / "libcuda.so").exists():
        (folder / "libcuda.so.1").symlink_to(stub)
        triton.knobs.nvidia.libcuda_path = str(folder)
    errors: dict[int, TritonError] = {}
    with contextlib.suppress(_OutOfTime), _time_limit(task.compile_seconds):
        _compile_all(kernels, min(task.most_jobs, len(os.sched_getaffinity(0))), folder, errors)
    packed = _pack(cache, folder / TRITON_CACHE_FILE)
    spent, nothing_left = os.times(), found_all and 0 < len(kernels) == packed
    report = TritonReport(
        error=errors[min(errors)] if errors else None,
        seconds=round(spent.children_user + spent.children_system, 2) if nothing_left else None,
    )
    (folder / REPORT_FILE).write_bytes(report.model_dump_json().encode())
    summary = f"Triton compiled {packed} of {len(kernels)} kernels ahead of the run.{stopped}"
    print("\n" + summary.splitlines()[0])


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Comes before the sandbox's own limit, which would lose what is finished."""

    def stop(*_: object) -> NoReturn:
        raise _OutOfTime(f"It took more than {seconds:g} s.")

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _compile_all(kernels: list[Kernel], jobs: int, folder: Path, errors: dict[int, TritonError]) -> None:
    """A process for each, since a kernel can crash the compiler. A certain error drops the later ones."""
    waiting, running = deque(enumerate(kernels)), dict[int, int]()
    while waiting or running:
        if waiting and len(running) < jobs:
            index, kernel = waiting.popleft()
            if not (pid := os.fork()):
                _compile_and_exit(kernel, folder, folder / f"{index}.error")
            running[pid] = index
            continue
        ended = running.pop(os.wait()[0], -1)
        if (report := folder / f"{ended}.error").exists():
            errors[ended] = TritonError.model_validate_json(report.read_bytes())
            waiting.clear()
            running = {pid: index for pid, index in running.items() if index < ended}


def _compile_and_exit(kernel: Kernel, folder: Path, report: Path) -> NoReturn:
    """Any other error is left for the runner to meet."""
    try:
        _compile(kernel, folder)
    except CompilationError as error:
        # An autotuner passes over a candidate whose static_assert fails.
        if kernel.is_certain and not isinstance(error, CompileTimeAssertionFailure):
            message, line = describe_compile_error(error, folder / SCRIPT_FILE)
            report.write_bytes(TritonError(message=message, line=line).model_dump_json().encode())
    finally:
        os._exit(0)


def _compile(kernel: Kernel, folder: Path) -> None:
    # ptxas's errors come with the whole listing, which would count against the limit on output.
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        compiled = triton.compile(kernel.source, kernel.target, kernel.options)
    # Triton 3.6 also compiles a launcher in C for each signature, which an autotuner's candidates share.
    if hasattr(nvidia, "make_launcher"):
        name = hashlib.sha256(str(kernel.source.signature).encode()).hexdigest()
        # Without a driver, the launcher is stored and then fails to load.
        with locked(folder / f"{name}.lock"), contextlib.suppress(ImportError):
            nvidia.CudaLauncher(kernel.source, compiled.metadata)


def _pack(cache: Path, archive: Path) -> int:
    """Returns how many kernels it holds. A kernel's group file is written last, so it marks a whole one."""
    room, packed = MAX_CACHE_BYTES - _BYTES_PER_ENTRY, 0
    with zipfile.ZipFile(archive, "w") as packing:
        for mark in (*cache.glob("*/*.so"), *cache.glob(GROUP_FILES)):
            files = [file for file in mark.parent.iterdir() if file.is_file()]
            room -= sum(file.stat().st_size + _BYTES_PER_ENTRY for file in files)
            if room < 0:
                break
            for file in files:
                packing.write(file, file.relative_to(cache))
            packed += mark.suffix != ".so"
    return packed
