"""Time to build a script not seen before, and to report a compile error, against stock load_inline.

python -m benchmarks.build_speed [--script FILE] [--broken FILE...] [--repeats N] [--jobs N]

Needs no GPU. Ours is the median of the repeats: from POST to verdict on a service whose device is the CPU, so
that CUDA is built and not run, and by a cold `kerneljudge build`. The baselines run afterwards, side by side.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.build_service import running_service, time_verdict
from benchmarks.stock import RESPONSES, print_ratio, read_script, run_stock, unseen
from tests.service.harness import KERNELJUDGE, Server

BROKEN = ("problem2_cxx14.txt", "problem6_cxx14.txt", "problem9_assert.txt")


def on_service(server: Server, script: str, verdicts: set[str]) -> float:
    seconds, result = time_verdict(server, script, 2, "small")
    assert result["verdict"] in verdicts, result["message"]
    return seconds


def by_cold_command(server: Server, script: str) -> float:
    started = time.monotonic()
    command = [*KERNELJUDGE, "build", "--json", "-"]
    done = subprocess.run(
        command, input=unseen(script), env=server.env, capture_output=True, text=True, check=True
    )
    seconds, result = time.monotonic() - started, json.loads(done.stdout)
    assert result["verdict"] == "compiled" and not result["builds"][0]["cached"], result["message"]
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--script", type=Path, default=RESPONSES / "problem2_tiled.txt")
    parser.add_argument("--broken", type=Path, nargs="*", default=[RESPONSES / name for name in BROKEN])
    parser.add_argument("--repeats", type=int, default=3)
    # A stock build runs two compilers, and a baseline short of cores would flatter us.
    parser.add_argument("--jobs", type=int, default=max(1, len(os.sched_getaffinity(0)) // 4))
    options = parser.parse_args()
    good, broken, repeats = (
        read_script(options.script),
        list(map(read_script, options.broken)),
        range(options.repeats),
    )

    with running_service("cpu", "small") as server:
        warm = statistics.median(on_service(server, good, {"compiled", "correct"}) for _ in repeats)
        cold = statistics.median(by_cold_command(server, good) for _ in repeats)
        errors = [
            statistics.median(on_service(server, each, {"compile_error"}) for _ in repeats) for each in broken
        ]
    with ThreadPoolExecutor(options.jobs) as pool:
        stock, *stock_errors = pool.map(run_stock, [good, *broken])
    assert stock.outcome == "compiled" and all(run.outcome == "not compiled" for run in stock_errors)

    print_ratio(f"Build of {options.script.name}, against load_inline alone", stock.build_seconds, warm)
    print_ratio("Cold `kerneljudge build`, against the whole process", stock.seconds, cold)
    for path, run, seconds in zip(options.broken, stock_errors, errors, strict=True):
        print_ratio(f"Error in {path.name}, against load_inline alone", run.build_seconds, seconds)


if __name__ == "__main__":
    main()
