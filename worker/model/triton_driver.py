"""What Triton does once in every process, done in the fork server so that no run holds the GPU for it.

Nothing here may initialise CUDA.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import triton
import triton.experimental.gluon.nvidia.hopper  # Any first launch imports these two, which takes 0.06 s.
import triton.tools.tensor_descriptor
from triton.backends.nvidia import compiler
from triton.backends.nvidia.driver import CudaDriver
from triton.runtime.build import platform_key
from triton.runtime.cache import triton_key

_WARM_UP_MS, _TIMED_MS = 5, 25
"""For each of an autotuner's candidates. Triton's own 25 and 100 would be most of a run."""
_ONE_ARCH_FOR_EACH_PTXAS = (90, 100)


class _Driver(CudaDriver):
    def get_benchmarker(self) -> Any:
        return partial(triton.testing.do_bench, warmup=_WARM_UP_MS, rep=_TIMED_MS)


def hash_installation() -> None:
    """Every key of Triton's cache holds these answers, which it remembers. The first reads 400 MB."""
    triton_key()
    platform_key()
    for arch in _ONE_ARCH_FOR_EACH_PTXAS:
        compiler.get_ptxas(arch)


def prepare_driver() -> None:
    """Compiles and loads Triton's C helper, from a folder that no sandbox ever sees."""
    with ThreadPoolExecutor(1) as pool, tempfile.TemporaryDirectory() as folder, triton.knobs.cache.scope():
        hashing = pool.submit(hash_installation)
        triton.knobs.cache.dir = folder
        triton.runtime.driver.set_active(_Driver())
        hashing.result()
