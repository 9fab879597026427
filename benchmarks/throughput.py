"""Throughput on a batch of distinct matmul solutions, against KernelBench's procedure building on all cores.

python -m benchmarks.throughput [FOLDER] [--count 100] [--stock-count N] [--device cuda|cpu] [--size SIZE]

A file's name gives its problem, as for `kerneljudge grade`. With no folder, the batch is variants of the
examples. The baseline takes about two minutes for a script on each core, so it grades a seeded sample.
"""

import random
import time
from pathlib import Path

from app.batch.read.names import identifiers_in
from benchmarks.batches import Solution, add_batch_options, compare_with_stock, grade_ours, parser_for
from benchmarks.build_service import running_service
from benchmarks.stock import REPOSITORY, read_script, read_scripts, unseen
from problems import Problem, get_matmul


def solutions(folder: Path | None, device: str, count: int) -> list[tuple[int, str]]:
    if folder:
        named = (
            (identifiers_in(Path(name)).problem, script) for name, script in read_scripts(folder).items()
        )
        found = list(dict.fromkeys((problem, script) for problem, script in named if problem))
        return random.Random(0).sample(found, min(count, len(found)))
    examples = [read_script(path) for path in sorted(REPOSITORY.glob(f"examples/{device}_*.py"))]
    return [(2, examples[index % len(examples)]) for index in range(count)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--size", help="default: full, or on the CPU small")
    add_batch_options(parser)
    options = parser.parse_args()
    size = options.size or ("full" if options.device == "cuda" else "small")
    batch = [
        Solution(number, Problem.of(get_matmul(number), size), unseen(script))
        for number, script in solutions(options.folder, options.device, options.count)
    ]

    with running_service(options.device, size) as server:
        started = time.monotonic()
        for number in sorted({solution.key for solution in batch}):
            server.wait(server.submit("class ModelNew: pass", number, size))
        print(f"One-time set-up: {time.monotonic() - started:.1f} s for a wrong script on each problem.")
        ours = grade_ours(server, batch, options)
    compare_with_stock(ours, options)


if __name__ == "__main__":
    main()
