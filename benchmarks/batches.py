"""One batch through our service, and a seeded sample of it through KernelBench's procedure."""

import argparse
import random
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.results import add_line, print_stages, row_of
from benchmarks.stock import UNFINISHED, print_ratio, run_side_by_side
from common.settings import Settings
from kerneljudge import Result
from problems import Problem
from tests.service.harness import Server
from worker.build.builder import default_jobs


@dataclass(frozen=True)
class Solution:
    key: str | int
    problem: Problem
    script: str

    def submit(self, server: Server, **fields: Any) -> str:
        fields |= {} if self.problem.matmul else {"reference": self.problem.source}
        return server.submit(self.script, self.key, self.problem.size, **fields)


@dataclass(frozen=True)
class GradedBatch:
    seconds_each: float
    ending: list[Solution]
    """Those whose calls came to an end."""


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument(
        "--stock-seconds", type=float, default=900, help="the baseline's time limit; 0 for none of it"
    )
    return parser


def add_batch_options(parser: argparse.ArgumentParser) -> None:
    jobs = default_jobs(Settings())
    parser.add_argument("--seconds", type=float, default=1800, help="our time limit")
    parser.add_argument("--stock-count", type=int, default=32, help="the size of the baseline's sample")
    parser.add_argument("--jobs", type=int, default=jobs, help="the baseline's processes")
    parser.add_argument("--timing", choices=("call", "device", "none"), default="call")
    parser.add_argument("--out", type=Path, help="add a line here for each grading of either side")


def grade_ours(
    server: Server, batch: Sequence[Solution], options: argparse.Namespace, group: int = 1
) -> GradedBatch | None:
    """Past the time limit, whole groups count up to the first gap: the first to finish are no fair sample."""
    started = time.monotonic()
    ids = [solution.submit(server, timing=options.timing) for solution in batch]
    rows = []
    for each in ids:
        while (view := server.get(each, wait=1))["status"] != "done":
            if time.monotonic() > started + options.seconds:
                break
        if view["status"] != "done":
            break
        rows.append({"at": time.monotonic() - started} | row_of(Result(**view["result"])))
        add_line(options.out, rows[-1])
    if not (rows := rows[: len(rows) // group * group]):
        return None
    seconds, verdicts = rows[-1]["at"], dict(Counter(row["verdict"] for row in rows))
    print(f"Ours: {len(rows)} of {len(batch)} in {seconds:.1f} s, {verdicts}")
    print_stages(rows)
    if len(rows) < len(batch):
        print("  The time limit ended it. What it did for later solutions is charged to these.")
    ending = [each for each, row in zip(batch, rows, strict=False) if row["verdict"] != "timeout"]
    return GradedBatch(seconds / len(rows), ending)


def compare_with_stock(ours: GradedBatch | None, options: argparse.Namespace) -> None:
    """The baseline is charged only for its busier part, the cores or the device, as in a long batch.

    One that meets the time limit is charged for its time so far, so the ratio is then a lower bound.
    Only we pay for kernels that hang: one of them in the sample would keep all the others from the device.
    """
    if ours is None or not ours.ending or not options.stock_seconds:
        print("No ratio: that needs both sides.")
        return
    # One from each stretch of the batch, so that it has the batch's share of every reference.
    count, draws = min(options.stock_count, len(ours.ending)), random.Random(0)
    sample = [ours.ending[int((at + draws.random()) * len(ours.ending) / count)] for at in range(count)]
    draws.shuffle(sample)
    started = time.monotonic()
    work = [(each.problem, each.script) for each in sample]
    runs = run_side_by_side(work, options.device, options.jobs, options.stock_seconds)
    for run in runs:
        add_line(options.out, {"stock": asdict(run)})
    outcomes = dict(Counter(run.outcome for run in runs))
    print(f"Stock: {len(runs)} in {time.monotonic() - started:.1f} s, {outcomes}")
    if "correct" not in outcomes:
        print("No ratio: the baseline passed none.")
        return
    host = statistics.mean(run.host_seconds for run in runs) / options.jobs
    # The first turn builds Triton's own helpers, once for the machine.
    later = sorted(runs, key=lambda run: run.turn_at)[1:] or runs
    device = statistics.mean(run.turn_seconds for run in later)
    inputs = statistics.mean(run.input_seconds for run in later)
    print(f"  for each: {host:.2f} s of all {options.jobs} processes, {device:.2f} s of the device")
    print_ratio("Time for each solution", max(host, device), ours.seconds_each)
    if UNFINISHED in outcomes:
        print(f"  A lower bound: the time limit ended {outcomes[UNFINISHED]} of the baseline's runs.")
    if inputs and device > host:
        ratio = max(host, device - inputs) / ours.seconds_each
        print(f"  If drawing and copying its inputs took no time: {ratio:.1f}x")
