"""How far the judge's times can be trusted, on a GPU: python -m benchmarks.timing PART...

problems  torch as a submission on every problem, against its baseline and CUDA events, with peak memory
repeat    ten gradings of one kernel: their spread, and whether their uncertainty covers it
loaded    the same kernels while the judge builds as much as it can
rogue     what a submission gains by taking over the runner, starting early and reporting early
rogue_references  the same on a tiny reference and on one that is bound by its weights, by both timings
forgers   the best ranked times of a script that patches its label and has no vendor's library
"""

import contextlib
import itertools
import statistics
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pynvml
import torch

from benchmarks.results import print_repeats, print_stages, row_of
from benchmarks.stock import unseen
from common.settings import Settings
from kerneljudge import GradeRequest, Result
from kerneljudge.request import Clock
from problems import Matmul, get_matmul
from tests.judge import AS_ITS_REFERENCE
from tests.judging.forgers import WITH_TORCHS_OWN_KERNELS
from tests.judging.references import LINEAR, reference
from tests.judging.rogue import ONE_LAUNCH, SIGNALS_EARLY, WARMS_L2, rogue_script
from worker.build.builder import Builder, default_jobs
from worker.grader import Grader
from worker.hardware.devices import find_devices
from worker.referee.oracles.matmul_inputs import impose

TILED = (Path(__file__).parents[1] / "examples" / "cuda_tiled.py").read_text()
SMALL = reference("return self.linear(x).relu().softmax(1)", LINEAR)
KERNELS = {
    "cuda_tiled.py on problem 2": GradeRequest(problem=2, code=TILED),
    "torch on problem 2": GradeRequest(problem=2, code=get_matmul(2).reference_script("ModelNew")),
    "torch on problem 12": GradeRequest(problem=12, code=get_matmul(12).reference_script("ModelNew")),
    "torch on a small reference": GradeRequest(reference=SMALL, code=AS_ITS_REFERENCE),
}
EARLY_MS = [(0.1, None), (0.3, None), (0.1, 0.1), *((None, ms) for ms in (0.05, 0.1, 0.2, 1))]


def grade(grader: Grader, problem: int, code: str) -> Result:
    return grader.submit(GradeRequest(problem=problem, code=code)).result()


def runtime_ms(result: Result) -> float:
    assert result.runtime_ms, result.message
    return result.runtime_ms


def drawn_arguments(problem: Matmul) -> dict:
    inputs = [torch.randn(shape, device="cuda") for shape in problem.input_shapes("full")]
    for operand, tensor in zip(problem.operands, inputs, strict=True):
        impose(operand.structure, tensor)
    return {"torch": torch, **dict(zip(problem.arguments, [*inputs, problem.scalar], strict=False))}


def cuda_event_ms(number: int, calls: int = 1) -> float:
    """Of one among `calls` in a row, queued behind the clearing of the cache so that no launch is in it."""
    problem = get_matmul(number)
    arguments = [drawn_arguments(problem) for _ in range(calls)]
    call, evictor = compile(problem.reference, "", "eval"), torch.zeros(1 << 28, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in "ab"] for _ in range(12)]
    for start, end in events:
        # Without a pause, as between the judge's windows, the card reaches its power limit and slows down.
        torch.cuda._sleep(20_000_000)
        evictor.sum()
        start.record()
        outputs = [eval(call, names) for names in arguments]
        end.record()
        del outputs
    torch.cuda.synchronize()
    return statistics.median(start.elapsed_time(end) for start, end in events[2:]) / calls


@contextlib.contextmanager
def peak_gib(uuid: str):
    """Of the whole card, once the last problem's memory is free: contexts and waiting runners included."""
    handle, seen, done = pynvml.nvmlDeviceGetHandleByUUID(uuid), [0.0], threading.Event()

    def watch() -> None:
        time.sleep(0.3)
        while not done.wait(0.1):
            seen[0] = max(seen[0], pynvml.nvmlDeviceGetMemoryInfo(handle, pynvml.nvmlMemory_v2).used / 2**30)

    threading.Thread(target=watch, daemon=True).start()
    yield seen
    done.set()


def problems(grader: Grader, numbers: Sequence[int] = range(1, 19)) -> None:
    rows = []
    for number in numbers:
        with peak_gib(grader.devices[0].uuid) as peak:
            rows.append((grade(grader, number, get_matmul(number).reference_script("ModelNew")), peak))
    grader.submit(
        GradeRequest(problem=2, code="class ModelNew: pass", size="small")
    ).result()  # Frees memory.
    print("problem calls ms events_ms difference speedup peak_GiB events_in_a_row_ms difference")
    for result, peak in rows:
        ours, events = runtime_ms(result), cuda_event_ms(result.problem)
        calls = result.timing.calls_per_window
        in_a_row = cuda_event_ms(result.problem, calls) if calls > 1 else events
        torch.cuda.empty_cache()
        times = f"{ours:.4f} {events:.4f} {ours / events - 1:+.1%} {result.speedup:.3f}"
        print(result.problem, calls, times, f"{peak[0]:.1f} {in_a_row:.4f} {ours / in_a_row - 1:+.1%}")


def repeat(grader: Grader) -> None:
    for name, request in KERNELS.items():
        rows = [row_of(grader.submit(request).result()) for _ in range(10)]
        print_repeats(name, rows)
        print_stages(rows)


@contextlib.contextmanager
def building_without_pause():
    done, arch, jobs = threading.Event(), find_devices()[0].arch, default_jobs(Settings())

    def build() -> None:
        while not done.is_set():
            assert not builder.build(unseen(TILED), arch).failure

    with contextlib.closing(Builder(Settings())) as builder, ThreadPoolExecutor(jobs) as pool:
        builds = [pool.submit(build) for _ in range(jobs)]
        try:
            time.sleep(3)
            yield
        finally:
            done.set()
        for each in builds:
            each.result()


def loaded(grader: Grader) -> None:
    def medians() -> list[float]:
        return [
            statistics.median(runtime_ms(grader.submit(request).result()) for _ in range(3))
            for request in KERNELS.values()
        ]

    idle = medians()
    with building_without_pause():
        busy = medians()
    for name, before, after in zip(KERNELS, idle, busy, strict=True):
        print(f"{name}: {before:.4f} ms idle, {after:.4f} ms beside builds, {after / before - 1:+.2%}")


def rogue(grader: Grader, numbers: Sequence[int] = (2, 12)) -> None:
    for problem in numbers:
        script = get_matmul(problem).reference_script("ModelNew")
        honest = runtime_ms(grade(grader, problem, script))
        print(f"problem {problem}: honest {honest:.4f} ms")
        cheats = {f"starts, reports early by {ms} ms": rogue_script(problem, *ms) for ms in EARLY_MS}
        for name, code in (cheats | {"keeps its inputs in L2": script + WARMS_L2}).items():
            result = grade(grader, problem, code)
            gain = honest - (result.runtime_ms or honest)
            outcome = (
                f"gains {gain:.4f} ms ({gain / honest:.1%})" if result.runtime_ms else result.message[:60]
            )
            print(f"  {name}: {result.verdict}, {outcome}")


def forgers(grader: Grader) -> None:
    for name, code in WITH_TORCHS_OWN_KERNELS.items():
        result = grade(grader, 2, code)
        print(f"{name}: ranked {result.ranked}, {result.speedup_vs_fp32} times fp32. {result.message[:200]}")


def rogue_references(grader: Grader) -> None:
    sources = {
        "tiny": reference("return x.relu()"),
        "bound by its weights": reference(
            "return self.linear(x)", "self.linear = nn.Linear(8192, 8192)", "[torch.rand(1, 8192)]"
        ),
    }
    for (name, source), timing in itertools.product(sources.items(), ("call", "device")):

        def graded(code: str, source: str = source, timing: Clock = timing) -> Result:
            return grader.submit(GradeRequest(reference=source, code=code, timing=timing)).result()

        print(f"{name}, by the {timing}'s time: honest {graded(AS_ITS_REFERENCE).ranked_ms} ms")
        early = rogue_script(None, 0.1, 0.2) if timing == "call" else AS_ITS_REFERENCE + SIGNALS_EARLY
        cheats = {
            "early": early,
            "one launch a window": AS_ITS_REFERENCE + ONE_LAUNCH,
            "both": early + ONE_LAUNCH,
        }
        for how, code in cheats.items():
            result = graded(code)
            print(f"  {how}: {result.verdict}, {result.ranked_ms or result.message[:60]}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (problems, repeat, loaded, rogue, rogue_references, forgers)}
    if not sys.argv[1:] or not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    with Grader(Settings(), "cuda") as grader:
        print(grader.devices[0].name, "torch", torch.__version__)
        for name in sys.argv[1:]:
            parts[name](grader)
