import io
import json
import re
import uuid
import zipfile

import pytest

from problems import Problem, get_matmul
from worker.build import triton_cache
from worker.build.bundle import Bundle
from worker.execute.first_call import first_call_seconds
from worker.extension import ExtensionSpec

pytest.importorskip("triton")

REFERENCE = """
import torch
class Model(torch.nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = torch.nn.Conv2d(3, channels, 3)
        self.scale = torch.nn.Parameter(torch.randn(1))
def get_inputs():
    return [torch.rand(2, 3, 9, 9), 1]
def get_init_inputs():
    return [4]
"""
KERNEL = """
import torch, triton, triton.language as tl
@triton.jit
def scale(X, n, factor, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(X + at, tl.load(X + at, mask=at < n) * factor, mask=at < n)
"""
# Its launches differ in what Triton specialises on: alignment, divisibility by 16, and the value 1.
LAUNCHES = """
configs = [triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128}, num_warps=2)]
tuned = triton.autotune(configs, key=["n"], restore_value=["X"], cache_results=True)(scale)
class ModelNew(Model):
    def forward(self, x, count):
        assert x.is_cuda
        y = self.conv(x).relu().flatten()
        tuned[(1,)](y, y.numel(), self.scale.item())
        for _ in range(3):
            scale[lambda meta: (1,)](y[1:], count, 0.5, BLOCK=16)
        scale[(1,)](torch.zeros(16, device=x.device), 16, 0.5, BLOCK=16)
"""
MATMUL = Problem.of(get_matmul(2))


def kernels_in(bundle):
    return sum(
        name.endswith(".cubin") for name in zipfile.ZipFile(io.BytesIO(bundle.triton_cache)).namelist()
    )


def test_a_launch_finds_what_was_compiled_ahead(builder, nvcc):
    built = builder.build(KERNEL + LAUNCHES, "9.0", problem=Problem.of(REFERENCE, dtype="fp16"))
    assert built.log == "Triton compiled 4 of 4 kernels ahead of the run.\n"
    assert b"autotune" not in built.triton_cache, "Only the GPU can choose among the candidates."
    sandboxes = builder.assets.sandboxes
    stub = builder.assets.link_files(ExtensionSpec("any", extra_ldflags=("-lcuda",)))
    with sandboxes.build_dir({"reference.py": REFERENCE, **stub}) as run_dir:
        Bundle.from_bytes(built.to_bytes()).unpack(run_dir.folder)
        policy = sandboxes.policy(run_dir.folder, 120)
        ended = sandboxes.triton_launcher().start(policy, entry="tests.building.triton_lookups:run").wait()
    assert ended.code == 0, ended.output
    assert json.loads(ended.output.splitlines()[-1]) == [["scale", True]] * 4


def test_a_failure_costs_only_the_kernels_that_it_touches(builder):
    script = f"""{KERNEL}
class ModelNew(torch.nn.Module):
    def forward(self, A, B):
        assert A.device.type == "cuda" and A.shape == {MATMUL.matmul.input_shapes("full")[0]}
        assert A[0, 0].item()
        with torch.cuda.device(A.device):
            scale[(1,)](A, 3, 2.0, BLOCK=3)
            scale[(1,)](torch.ones(4).cuda() + torch.ones(4).to("cuda:0"), 4, 2.0, BLOCK=4)
        raise KeyError("gone")
"""
    bundle = builder.build(script, "9.0", problem=MATMUL)
    assert (bundle.failure, kernels_in(bundle)) == (None, 1)
    assert "1 of 2 kernels" in bundle.log and "at line 15: KeyError: 'gone'" in bundle.log


def with_broken_kernels(forward, constructor="pass"):
    return f"""{KERNEL}
@triton.jit
def helper(x):
    return tl.no_such_function(x)
@triton.jit
def broken(X):
    tl.store(X, helper(tl.load(X)))
@triton.jit
def picky(X, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK > 1)
class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        {constructor}
    def forward(self, A, B):
        {forward}
"""


@pytest.mark.parametrize(
    ("forward", "line", "cause"),
    [
        ("broken[(1,)](A)", "return tl.no_such_function(x)", "has no attribute 'no_such_function'"),
        (
            "scale[(1,)](A, 4, 2.0, BLOCK=4); scale[(1,)](A, 3, 2.0, BLOCK=3); broken[(1,)](A)",
            "at = tl.arange(0, BLOCK)",
            "must be a power of 2",
        ),
    ],
)
def test_the_first_certain_error_needs_no_gpu_and_names_its_cause_and_line(builder, forward, line, cause):
    script = with_broken_kernels(forward)
    failure = builder.build(script, "9.0", problem=MATMUL).failure
    assert failure.verdict == "compile_error" and cause in failure.message
    assert script.split("\n")[failure.diagnostics[0].line - 1].strip() == line


@pytest.mark.parametrize(
    "forward",
    [
        "if A.isnan().any(): broken[(1,)](A)",
        "if A.max().item() > 1: broken[(1,)](A)",
        "if torch.cuda.get_device_properties(0).multi_processor_count == 132: broken[(1,)](A)",
        "try: broken[(1,)](A)\n        except Exception: pass",
        "class Quiet: __enter__ = __exit__ = lambda *_: True\n        with Quiet(): broken[(1,)](A)",
        "with torch.autocast('cuda'): (A @ B).dtype == torch.float16 or broken[(1,)](A)",
        "triton.autotune([triton.Config({'BLOCK': n}) for n in (1, 2)], key=[])(picky)[(1,)](A)",
    ],
)
def test_an_error_that_the_run_may_not_meet_is_left_to_the_run(builder, forward):
    bundle = builder.build(with_broken_kernels(forward), "9.0", problem=MATMUL)
    compiled, launched = map(int, re.findall(r"\d+", bundle.log))
    assert bundle.failure is None and compiled == launched - 1


LAUNCH = "scale[(1,)](A, 3, 2.0, BLOCK=4)"
FORGED_REPORT = (
    """import os; open('report.json', 'w').write('{"seconds": %s}'); """
    "open('triton_cache.zip', 'w'); os._exit(0)"
)


def test_a_first_call_with_nothing_left_to_compile_gets_only_the_time_to_compile_again(builder):
    built = builder.build(with_broken_kernels(LAUNCH), "9.0", problem=MATMUL)
    assert built.triton_seconds > 0
    assert first_call_seconds(Bundle.from_bytes(built.to_bytes())) == 3 + 2 * built.triton_seconds < 120


@pytest.mark.parametrize(
    "forward",
    [
        "pass",
        f"{LAUNCH}; A[0, 0].item()",
        f"{LAUNCH}; raise KeyError",
        f"{LAUNCH}; picky[(1,)](A, 1)",
        f"{LAUNCH}; torch.compile(torch.relu)",
        "triton.autotune([triton.Config(dict(BLOCK=n)) for n in (4, 8)], [])(scale)[(1,)](A, 3, 2.0)",
        *(FORGED_REPORT % text for text in ("1e9", "NaN", "-9", "soon")),
    ],
)
def test_a_first_call_that_may_compile_or_tune_gets_two_minutes(builder, forward):
    built = builder.build(with_broken_kernels(forward), "9.0", problem=MATMUL)
    assert (built.failure, first_call_seconds(built)) == (None, 120)


def test_a_constructors_tensors_are_not_on_the_gpu_in_the_run(builder):
    script = with_broken_kernels("pass", "if (w := torch.ones(4)).is_cuda: broken[(1,)](w)")
    bundle = builder.build(script, "9.0", problem=MATMUL)
    assert bundle.failure is None and "0 of 1" in bundle.log


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("os.abort()", "killed by SIGABRT"),
        ("os._exit(0)", "No such file"),
        ("os.symlink('/etc/localtime', 'triton_cache.zip'); os._exit(0)", "behind a link"),
    ],
)
def test_a_script_that_breaks_the_sandbox_still_runs(builder, line, words):
    bundle = builder.build(f"import os, triton\n{line}\nclass ModelNew: pass", "9.0", problem=MATMUL)
    assert (bundle.failure, bundle.triton_cache) == (None, b"")
    assert words in bundle.log


@pytest.fixture
def impatient(builder, monkeypatch):
    monkeypatch.setattr(
        builder.assets, "settings", builder.assets.settings.model_copy(update={"load_seconds": 0.2})
    )
    return builder


def test_a_script_that_hangs_still_runs(impatient):
    bundle = impatient.build("import triton\nwhile True: pass\nclass ModelNew: pass", "9.0", problem=MATMUL)
    assert bundle.failure is None and "more than 0.2 s" in bundle.log


def test_a_reference_that_loops_is_run_once_for_all_of_its_submissions(impatient, monkeypatch):
    sandboxes, runs = impatient.assets.sandboxes, []
    launcher = sandboxes.triton_launcher()
    monkeypatch.setattr(sandboxes, "triton_launcher", lambda: runs.append(1) or launcher)
    monkeypatch.setattr(triton_cache, "_RECHECK_SECONDS", 1e12)
    unseen = f"{REFERENCE}# {uuid.uuid4()}\n"
    looping = Problem.of(unseen + "def get_inputs():\n    while True: pass")
    for rollout in range(3):
        bundle = impatient.build(f"{KERNEL}{LAUNCHES}# {rollout}", "9.0", problem=looping)
        assert bundle.failure is None and "the reference went past its time limit" in bundle.log
    assert len(runs) == 1
