"""From POST to verdict for a script not seen before, against KernelBench's procedure in a fresh process.

python -m benchmarks.end_to_end [--device cuda|cpu] [--script FILE] [--problem N] [--size SIZE] [--repeats N]
python -m benchmarks.end_to_end --checkout CHECKOUT --runs RUN... [--count 3]

The second form takes a seeded sample of the level 2 solutions that were published as correct. Each one's
reference has been graded just before. The baseline grades the sample side by side, so keep it to a quarter of
the cores; its waits for the device do not count.
"""

import argparse
import random
import statistics
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.batches import Solution, parser_for
from benchmarks.build_service import running_service
from benchmarks.public import published_as_correct, read_references
from benchmarks.stock import REPOSITORY, print_ratio, read_script, run_side_by_side, unseen
from problems import Problem, get_matmul
from tests.judge import AS_ITS_REFERENCE
from tests.service.harness import Server


def level_2_sample(checkout: Path, runs: list[Path], count: int) -> list[Solution]:
    published = published_as_correct(runs)
    return [
        Solution(each.key, Problem.of(each.source), random.Random(each.key).choice(scripts))
        for each in read_references(checkout)
        if each.key.startswith("level2/") and (scripts := list(published[each.key].values()))
    ][:count]


def one_matmul(options: argparse.Namespace) -> Solution:
    on_gpu = options.device == "cuda"
    default = REPOSITORY / "examples" / ("cuda_tiled.py" if on_gpu else "cpu_tiled.py")
    problem = Problem.of(get_matmul(options.problem), options.size or ("full" if on_gpu else "small"))
    return Solution(options.problem, problem, read_script(options.script or default))


def time_ours(server: Server, solution: Solution, repeats: int) -> tuple[float, float | None]:
    """The median seconds to a verdict, and the kernel's milliseconds."""
    known = "class ModelNew: pass" if solution.problem.matmul else AS_ITS_REFERENCE
    server.wait(replace(solution, script=known).submit(server))
    times = []
    for _ in range(repeats):
        started = time.monotonic()
        result = server.wait(replace(solution, script=unseen(solution.script)).submit(server))["result"]
        times.append(time.monotonic() - started)
        assert not any(build["cached"] for build in result["builds"])
        stages = {stage: round(seconds, 2) for stage, seconds in result["stage_seconds"].items()}
        paths = [build["path"] for build in result["builds"]]
        print(f"  {solution.key}, {result['verdict']}, {times[-1]:.2f} s: {paths} {stages}", flush=True)
    return statistics.median(times), result["runtime_ms"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--script", type=Path, help="default: cuda_tiled.py, or on the CPU cpu_tiled.py")
    parser.add_argument("--problem", type=int, default=2)
    parser.add_argument("--size", help="default: full, or on the CPU small")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--checkout", type=Path, help="KernelBench's")
    parser.add_argument("--runs", type=Path, nargs="+", default=[], help="run folders with eval_results.json")
    parser.add_argument("--count", type=int, default=3)
    options = parser.parse_args()
    sample = (
        level_2_sample(options.checkout, options.runs, options.count)
        if options.checkout
        else [one_matmul(options)]
    )
    if not sample:
        parser.error("--runs holds no level 2 solution that was published as correct.")

    with running_service(options.device, "small") as server:
        ours = [time_ours(server, solution, options.repeats) for solution in sample]
    work = [(each.problem, each.script) for each in sample]
    runs = run_side_by_side(work, options.device, len(work), options.stock_seconds)
    for solution, (seconds, our_ms), stock in zip(sample, ours, runs, strict=False):
        print_ratio(f"POST to verdict, {solution.key} (stock: {stock.outcome})", stock.seconds, seconds)
        if our_ms and (events := stock.event_ms):
            print(f"  One call: {our_ms:.3f} ms, in the baseline {events:.3f} ms, {our_ms / events - 1:+.2%}")


if __name__ == "__main__":
    main()
