"""How much of public Triton solutions the build stage settles. It needs no GPU.

python -m benchmarks.build_triton CHECKOUT RUN...

CHECKOUT is KernelBench's, and each RUN a folder of Triton solutions to its references.
"""

import argparse
import re
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.public import read_references
from common.settings import Settings
from kerneljudge import GradeRequest, Result
from worker.build.builder import Builder
from worker.build.bundle import Bundle
from worker.pipeline import build_stage


def outcome(built: Result | Bundle) -> str:
    if isinstance(built, Result):
        return built.verdict
    if re.fullmatch(r"Triton compiled ([1-9]\d*) of \1 kernels ahead of the run\.\n", built.log):
        return "every launch compiled"
    return "the script raised" if "launches ended" in built.log else "a kernel is left to the run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    options = parser.parse_args()
    sources = {each.key: each.source for each in read_references(options.checkout)}
    outcomes, seconds = Counter[str](), []
    with tempfile.TemporaryDirectory() as home, closing(Builder(Settings(home=Path(home)))) as builder:
        for file in (file for run in options.runs for file in sorted(run.glob("level_*_kernel.py"))):
            _, level, _, number, *_ = file.name.split("_")
            request = GradeRequest(reference=sources[f"level{level}/{number}"], code=file.read_text())
            began = time.monotonic()
            outcomes[outcome(build_stage(builder, request, "9.0", "cuda"))] += 1
            seconds.append(time.monotonic() - began)
    if not seconds:
        parser.error("The runs hold no solution.")
    print(f"{len(seconds)} solutions, in a median of {statistics.median(seconds):.2f} s")
    for name, count in outcomes.most_common():
        print(f"{count:5} {name}")


if __name__ == "__main__":
    main()
