"""The trusted side of compiling Triton ahead of the run. It only saves time, so it never fails a build."""

import importlib.util
from dataclasses import replace

from kerneljudge.request import Dtype
from problems import Instance, Matmul
from problems.signature import Data, Signature
from worker.build.assets import ToolchainAssets
from worker.build.bundle import Bundle
from worker.build.sandboxes import SetUpFailed
from worker.extension import TRITON_CACHE_FILE, ExtensionSpec
from worker.ipc.runner_files import REFERENCE
from worker.sandbox import SandboxFailed, read_untrusted

TASK_FILE = "task.json"
MAX_CACHE_BYTES = 64 << 20

_ENTRY = "worker.build.sandboxed.triton_compiling:compile_ahead"
_COMPILE_SECONDS = 120.0
_PACKING_SECONDS = 10.0
_BYTES_PER_COMPILER = 1 << 30
_LINKS_THE_DRIVER = ExtensionSpec("triton_launcher", extra_ldflags=("-lcuda",))


class TritonTask(Data):
    arch: str
    dtype: Dtype
    signature: Signature | None
    """Of a built-in problem. A reference comes as a file."""
    tracing_seconds: float
    compile_seconds: float
    most_jobs: int


def with_triton_cache(assets: ToolchainAssets, bundle: Bundle, instance: Instance) -> Bundle:
    if not (bundle.needs_gpu and "triton" in bundle.script and importlib.util.find_spec("triton")):
        return bundle
    try:
        cache, summary = _compile(assets, bundle, instance)
    except (SandboxFailed, SetUpFailed, OSError) as error:
        cache, summary = b"", f"Triton will compile at the first call: {error}"
    return replace(bundle, triton_cache=cache, log=f"{bundle.log}{summary}\n")


def _compile(assets: ToolchainAssets, bundle: Bundle, instance: Instance) -> tuple[bytes, str]:
    sandboxes, settings, problem = assets.sandboxes, assets.settings, instance.problem
    task = TritonTask(
        arch=bundle.arch,
        dtype=instance.dtype,
        signature=problem.signature(instance.size, instance.dtype) if isinstance(problem, Matmul) else None,
        tracing_seconds=settings.load_seconds,
        compile_seconds=min(_COMPILE_SECONDS, settings.build_seconds),
        most_jobs=max(1, (settings.sandbox_memory_mb << 20) // _BYTES_PER_COMPILER - 1),
    )
    files = {TASK_FILE: task.model_dump_json().encode(), **assets.link_files(_LINKS_THE_DRIVER)}
    files |= {} if isinstance(problem, Matmul) else {REFERENCE: problem.file_bytes}
    with sandboxes.build_dir(files) as build_dir:
        replace(bundle, libraries={}).unpack(build_dir.folder)
        seconds = task.tracing_seconds + task.compile_seconds + _PACKING_SECONDS
        policy = sandboxes.policy(build_dir.folder, seconds)
        ended = sandboxes.triton_launcher().start(policy, entry=_ENTRY).wait()
        if ended.code != 0:
            cause = f"went past its {ended.limit} limit" if ended.limit else ended.describe()
            raise SandboxFailed(f"compiling ahead {cause}.")
        cache = read_untrusted(build_dir.folder / TRITON_CACHE_FILE, MAX_CACHE_BYTES)
    return cache, ended.output.strip().rpartition("\n")[2][:500]
