"""One CUDA module built by both paths."""

from pathlib import Path

import pytest
import torch

from benchmarks.build_agreement import machine_code
from benchmarks.build_device_code import device_code
from tests.building.faults import DEVICE_FAULTS, HOST_FAULTS
from tests.building.helpers import RUN, load, script_of
from worker.build.artifact import RESOURCE_FLAG
from worker.build.diagnostics import read_errors, read_kernels
from worker.build.flags import aimed_at
from worker.build.torch_flags import DEVICE_UNIT
from worker.extension import ExtensionSpec
from worker.hardware.devices import find_devices

SCRIPT = script_of(
    f"{RUN}; torch::Tensor doubled(torch::Tensor); torch::Tensor by_cublas(torch::Tensor, torch::Tensor);"
    "torch::Tensor centred(torch::Tensor, c10::optional<torch::Tensor>, std::vector<int64_t>);"
    "void launch_badly(); void wait_for_gpu() { torch::cuda::synchronize(); }",
    Path(__file__).with_name("device_cases.cu").read_text(),
    functions=["run", "doubled", "centred", "by_cublas", "launch_badly", "wait_for_gpu"],
    extra_cuda_cflags=["-O3", "--use_fast_math", ""],
    extra_ldflags=["-lcublas"],
)


@pytest.fixture(scope="module")
def arch(nvcc):
    return find_devices()[0].arch


@pytest.fixture(scope="module")
def fast(builder, arch):
    bundle = builder.build(SCRIPT, arch)
    assert (bundle.builds[0].path, bundle.failure) == ("fast", None), bundle.builds[0].reason
    return bundle


def with_torchs_headers(builder, spec, arch, step):
    """The log and output of one step of nvcc, which takes a third of a whole build.

    test_path_choice.py shows that the flags and the source are those of a stock build.
    """
    assets, spec = builder.assets, aimed_at(spec, arch)
    command = [*assets.compile_command(spec, DEVICE_UNIT), RESOURCE_FLAG, step, DEVICE_UNIT, "-o", "code"]
    with assets.sandboxes.build_dir(assets.torch_flags().units(spec)) as build_dir:
        log = build_dir.run(["sh", "-c", '"$@" 2>&1 | c++filt', "sh", *command], 600).output
        return log, b"".join(path.read_bytes() for path in build_dir.folder.glob("code"))


def test_stock_refuses_what_the_fast_path_reports(builder, arch):
    """Each fault must draw an error on its own line. test_same_behaviour.py covers those left out here."""
    left_out = ("assert", "CUDA in C++")
    faults = [fault for fault, _ in DEVICE_FAULTS.values()]
    faults += [fault for name, (fault, _) in HOST_FAULTS.items() if name not in left_out]
    spec = ExtensionSpec("ext", cuda_sources=("\n".join(faults),))
    log, _ = with_torchs_headers(builder, spec, arch, "-cuda")
    assert {error.line for error in read_errors(log, most=100)} >= set(range(4, 4 + len(faults)))


def test_machine_code_and_resources_are_equal(fast, builder, arch):
    log, code = with_torchs_headers(builder, fast.extensions[0].spec, arch, "-fatbin")
    assert machine_code(fast) == [device_code(code)], log
    assert len(machine_code(fast)[0]) == 7
    assert sorted(map(str, fast.builds[0].kernels)) == sorted(map(str, read_kernels(log)))
    assert {"product<float>", "product<c10::Half>", "indexed"} < {
        each.name for each in fast.builds[0].kernels
    }


def test_it_loads_without_a_gpu(fast, tmp_path):
    """Loading resolves every symbol, so this checks the names that are taken from torch's CUDA library."""
    module = load(fast, tmp_path)
    with pytest.raises(RuntimeError, match="non-CUDA"):
        module.doubled(torch.ones(2, 2))
    assert module.centred(torch.tensor([[1.0, 3.0]]), None, [1]).tolist() == [[1, 3, 5]]


@pytest.mark.gpu
def test_it_runs_on_the_gpu(fast, tmp_path):
    module = load(fast, tmp_path)
    a, b = (torch.randint(-2, 3, shape, device="cuda").float() for shape in ((64, 16), (16, 32)))
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        assert torch.equal(module.run(a.to(dtype), b.to(dtype)).float(), a @ b)
    assert torch.equal(module.doubled(a), 2 * a)
    assert torch.allclose(module.centred(a, None, [1]).cpu(), module.centred(a.cpu(), None, [1]))
    assert torch.equal(module.by_cublas(a, b), a @ b)
    with pytest.raises(RuntimeError, match="CUDA error: invalid"):
        module.launch_badly()
    module.wait_for_gpu()

    # Only work on the current stream is captured, so a replay shows that the kernel went there.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        product = module.run(a, b)
    a += 1
    graph.replay()
    assert torch.equal(product, a @ b)
