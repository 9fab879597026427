"""Which GPU a build is for, and linking against a driver that may not be there."""

import subprocess

import pytest

from tests.building.helpers import bare, script_of
from worker.build.flags import aimed_at
from worker.extension import ExtensionSpec

OWN = "-gencode=arch=compute_90a,code=sm_90a"
HOPPER = """#include <cuda.h>
__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }
int start() { return cuInit(0); }
"""


@pytest.mark.parametrize(
    ("arch", "arch_list"), [("8.6", "8.6+PTX"), ("9.0", "9.0a"), ("9.0a", "9.0a"), ("10.0", "10.0a")]
)
def test_the_default_is_the_gpus_own_instructions(arch, arch_list):
    assert aimed_at(ExtensionSpec("x", with_cuda=True), arch).arch_list == arch_list
    assert aimed_at(ExtensionSpec("x", with_cuda=True, arch_list="8.0"), arch).arch_list == "8.0"


@pytest.mark.parametrize(
    ("flags", "aimed"),
    [
        (("-arch=native",), (OWN,)),
        (("-O3", "-arch", "sm_90a", "-g"), ("-O3", OWN, "-g")),
        (("-O3 --gpu-architecture=sm_90a",), (f"-O3 {OWN}",)),
        (("-Xcompiler", "-march=native"), ("-Xcompiler", "-march=native", OWN)),
        (("-Xcompiler=-march=native", "-arch", "sm_80"), None),
        (("-arch=sm_90",), None),
        (("-arch=sm_100a",), None),
        (("-arch=sm_90a", "-code=sm_90a"), None),
        (("-gencode", "arch=compute_80,code=sm_80"), None),
        ((), None),
    ],
    ids=str,
)
def test_only_flags_that_mean_this_gpu_are_changed(flags, aimed):
    spec = ExtensionSpec("x", with_cuda=True, extra_cuda_cflags=flags)
    assert aimed_at(spec, "9.0").extra_cuda_cflags == (aimed or flags)


@pytest.mark.parametrize("path", ["fast", "stock"])
def test_wgmma_and_the_driver(builder, nvcc, path, tmp_path):
    flags = {"extra_ldflags": ["-lcuda"]}
    script = script_of("", HOPPER, functions=[], **flags) if path == "fast" else bare("", HOPPER, **flags)
    bundle = builder.build(script, "9.0")
    assert (bundle.failure, bundle.builds[0].path) == (None, path)
    bundle.unpack(tmp_path)
    library = tmp_path / bundle.extensions[0].library_file
    assert b"[libcuda.so.1]" in subprocess.check_output(["readelf", "-d", library])


def test_blackwells_own_instructions(builder, nvcc):
    if "100" not in nvcc.architectures:
        pytest.skip("this nvcc is older than Blackwell")
    kernel = '__global__ void fence() { asm volatile("tcgen05.fence::before_thread_sync;"); }'
    bundle = builder.build(script_of("", kernel, functions=[]), "10.0")
    assert (bundle.failure, bundle.builds[0].path) == (None, "fast")
