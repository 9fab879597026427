"""Throughput on a batch of distinct solutions, against KernelBench's procedure building on all cores.

python -m benchmarks.throughput [FOLDER] [--count 100] [--stock-count N] [--device cuda|cpu] [--size SIZE]

A file's name gives its problem, as for `kerneljudge grade`. With no folder, the batch is variants of the
examples. The baseline takes about a minute for each core's worth of scripts, so --stock-count can give it a
seeded sample of the batch; make that a multiple of --jobs, or its cores idle at the end.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from app.batch.read.names import identifiers_in
from benchmarks.build_service import running_service
from benchmarks.stock import REPOSITORY, print_ratio, read_script, read_scripts, run_stock, unseen
from kerneljudge.settings import Settings
from worker.build.builder import default_jobs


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
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--stock-count", type=int, help="default: the whole batch")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--size", help="default: full, or on the CPU small")
    parser.add_argument("--jobs", type=int, default=default_jobs(Settings()), help="the baseline's processes")
    parser.add_argument("--out", type=Path, help="write our results here, one a line")
    options = parser.parse_args()
    size = options.size or ("full" if options.device == "cuda" else "small")
    batch = [
        (problem, unseen(script))
        for problem, script in solutions(options.folder, options.device, options.count)
    ]

    with running_service(options.device, size) as server:
        started = time.monotonic()
        for problem in sorted({problem for problem, _ in batch}):
            server.wait(server.submit("class ModelNew: pass", problem, size))
        print(f"One-time set-up: {time.monotonic() - started:.1f} s for torch's baselines.")
        started = time.monotonic()
        ids = [server.submit(script, problem, size) for problem, script in batch]
        results = [server.wait(each)["result"] for each in ids]
        ours = time.monotonic() - started
    if options.out:
        options.out.write_text("".join(f"{json.dumps(result)}\n" for result in results))
    stages = sum((Counter(result["stage_seconds"]) for result in results), Counter[str]())
    print(f"Ours: {len(batch)} in {ours:.1f} s, {dict(Counter(result['verdict'] for result in results))}")
    print(
        f"  seconds by stage, summed: { {stage: round(seconds) for stage, seconds in stages.items()} }",
        flush=True,
    )

    sample = batch[: options.stock_count]
    with tempfile.NamedTemporaryFile() as lock, ThreadPoolExecutor(options.jobs) as pool:
        started = time.monotonic()
        runs = list(
            pool.map(lambda each: run_stock(each[1], each[0], size, options.device, lock.name), sample)
        )
        stock = time.monotonic() - started
    print(f"Stock: {len(sample)} in {stock:.1f} s, {dict(Counter(run.outcome for run in runs))}")
    building, on_device = sum(run.build_seconds for run in runs), sum(run.device_seconds for run in runs)
    print(f"  seconds, summed: {building:.0f} building, {on_device:.0f} on the device")
    print_ratio("Time for each solution of the batch", stock / len(sample), ours / len(batch), 6)


if __name__ == "__main__":
    main()
