"""Throughput on a training step: new level 2 references with several rollouts each, posted all at once.

python -m benchmarks.training_step CHECKOUT RUN... [--references 32] [--rollouts 8] [--stock-count N]

CHECKOUT is KernelBench's. Each RUN is a folder of one model's solutions, right or wrong, all in CUDA or all
in Triton. References come in a seeded order, and get a comment so that no cache has seen them. A reference's
rollouts are its distinct solutions. Where those are too few they repeat, with a comment that makes them new
to every cache of either side: Triton's keys hold a kernel's line number, so the comment also moves the lines.
"""

import itertools
import random
import sys
from pathlib import Path

from benchmarks.batches import Solution, add_batch_options, compare_with_stock, grade_ours, parser_for
from benchmarks.build_service import running_service
from benchmarks.public import read_references
from benchmarks.stock import REPOSITORY, read_script, unseen
from problems import Problem


def step(checkout: Path, runs: list[Path], count: int, rollouts: int) -> list[Solution]:
    batch: list[Solution] = []
    for reference in read_references(checkout):
        key, source = reference.key, reference.source
        level, _, number = key.partition("/")
        files = [file for run in runs for file in run.glob(f"level_2_problem_{number}_sample_*.py")]
        if level != "level2" or not files or len(batch) == count * rollouts:
            continue
        scripts = sorted({file.read_text() for file in files})
        random.Random(key).shuffle(scripts)
        problem = Problem.of(unseen(source))
        for index, script in zip(range(rollouts), itertools.cycle(scripts), strict=False):
            batch.append(Solution(key, problem, "#\n" * index + unseen(script)))
    return batch


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--references", type=int, default=32)
    parser.add_argument("--rollouts", type=int, default=8)
    add_batch_options(parser)
    options = parser.parse_args()
    if not (batch := step(options.checkout, options.runs, options.references, options.rollouts)):
        sys.exit("The runs hold no solution to a level 2 reference of the checkout.")
    language = "Triton" if 2 * sum("import triton" in each.script for each in batch) > len(batch) else "CUDA"
    print(f"{language}: {len(batch) // options.rollouts} references, {options.rollouts} rollouts each.")

    with running_service(options.device, "small") as server:
        if language == "Triton":  # The first such script starts the interpreter that compiles them all.
            server.wait(server.submit(read_script(REPOSITORY / "examples/triton_matmul.py")))
        ours = grade_ours(server, batch, options)
    compare_with_stock(ours, options)


if __name__ == "__main__":
    main()
