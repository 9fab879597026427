"""One CUDA module built by both paths."""

from pathlib import Path

import pytest
import torch

from benchmarks.build_agreement import difference, machine_code
from tests.building.helpers import RUN, load, script_of
from worker.hardware.devices import find_devices

SCRIPT = script_of(
    f"{RUN}; torch::Tensor doubled(torch::Tensor); torch::Tensor by_cublas(torch::Tensor, torch::Tensor);"
    "void launch_badly(); void wait_for_gpu() { torch::cuda::synchronize(); }",
    Path(__file__).with_name("device_cases.cu").read_text(),
    functions=["run", "doubled", "by_cublas", "launch_badly", "wait_for_gpu"],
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


def test_machine_code_and_resources_are_equal(fast, stock_builder, arch):
    stock = stock_builder.build(SCRIPT, arch)
    assert stock.builds[0].path == "stock"
    assert difference(fast, stock) is None
    assert len(machine_code(fast)[0]) == 7
    ours, theirs = (sorted(map(str, bundle.builds[0].kernels)) for bundle in (fast, stock))
    assert ours == theirs
    assert {"product<float>", "product<c10::Half>", "indexed"} < {
        each.name for each in fast.builds[0].kernels
    }


def test_it_loads_without_a_gpu(fast, tmp_path):
    """Loading resolves every symbol, so this checks the names that are taken from torch's CUDA library."""
    with pytest.raises(RuntimeError, match="non-CUDA"):
        load(fast, tmp_path).doubled(torch.ones(2, 2))


@pytest.mark.gpu
def test_it_runs_on_the_gpu(fast, tmp_path):
    module = load(fast, tmp_path)
    a, b = (torch.randint(-2, 3, shape, device="cuda").float() for shape in ((64, 16), (16, 32)))
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        assert torch.equal(module.run(a.to(dtype), b.to(dtype)).float(), a @ b)
    assert torch.equal(module.doubled(a), 2 * a)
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
