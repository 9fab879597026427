"""The share of public solutions that the fast path builds. It needs nvcc, and no GPU.

python -m benchmarks.build_share RUN... [--sample N] [--no-stock] [--jobs N]

Each RUN is a KernelBench run folder with an eval_results.json. The solutions are the distinct ones of levels
1 to 3 that it says compiled. One that leaves the fast path counts against it if the stock build compiles it.
"""

import argparse
import contextlib
import random
import re
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from app.batch.write.kernelbench import EVAL_RESULTS
from app.report.kernelbench_runs import read_eval_results
from benchmarks.build_agreement import compiles, is_fast
from benchmarks.stock import read_script
from common.extract import NoScript
from common.settings import Settings
from kerneljudge.result import Verdict
from worker.build.artifact import Artifact, Interrupted
from worker.build.assets import ToolchainAssets
from worker.build.builder import Builder, default_jobs
from worker.build.bundle import Bundle
from worker.build.diagnostics import CompileError
from worker.extension import ExtensionSpec

LEVELS = (1, 2, 3)
_KERNEL = re.compile(r"level_(\d+)_problem_(\d+)_sample_(\d+)_kernel\.py")
_NOT_TRIED = "the stock build was not tried"


def published_as_compiling(runs: list[Path]) -> dict[str, tuple[int, Path]]:
    """Each distinct script, with its level and the first file that holds it."""
    found: dict[str, tuple[int, Path]] = {}
    for run in sorted(run for run in runs if (run / EVAL_RESULTS).is_file()):
        samples = read_eval_results(run / EVAL_RESULTS, None).summaries
        compiled = {(each.problem, each.sample) for each in samples if each.verdict != Verdict.COMPILE_ERROR}
        for path in sorted(run.iterdir()):
            if name := _KERNEL.fullmatch(path.name):
                level, problem, sample = map(int, name.groups())
                if level in LEVELS and (f"level{level}/{problem}", sample) in compiled:
                    with contextlib.suppress(NoScript):
                        found.setdefault(read_script(path), (level, path))
    return found


def without_stock(assets: ToolchainAssets, spec: ExtensionSpec, reason: str) -> Artifact:
    raise Interrupted(Artifact("stock", reason, [CompileError(_NOT_TRIED)]))


def may_compile(bundle: Bundle) -> bool:
    return compiles(bundle) or any(
        each.failure and _NOT_TRIED in each.failure.message for each in bundle.extensions
    )


def report(label: str, bundles: list[Bundle]) -> None:
    counted = [bundle for bundle in bundles if may_compile(bundle)]
    fast = [bundle for bundle in counted if is_fast(bundle)]
    share = len(fast) / max(1, len(counted))
    seconds = [build.seconds for bundle in fast for build in bundle.builds if not build.cached]
    median = f", median build {statistics.median(seconds):.2f} s" if seconds else ""
    left_out = f"{len(bundles) - len(counted)} more build nothing or do not compile here"
    print(f"{label}: {len(fast)} of {len(counted)} = {share:.1%}{median}; {left_out}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, help="build only a seeded sample of this many")
    parser.add_argument(
        "--no-stock", action="store_true", help="take it that stock compiles them all: a lower bound"
    )
    parser.add_argument("--jobs", type=int, default=default_jobs(Settings()))
    options = parser.parse_args()
    solutions = published_as_compiling(options.runs)
    if not solutions:
        parser.error(f"no folder holds an {EVAL_RESULTS} with compiling solutions beside it")
    scripts = random.Random(0).sample(list(solutions), len(solutions))[: options.sample]
    print(f"Building {len(scripts)} of {len(solutions)} solutions.", flush=True)

    built: list[tuple[int, Bundle]] = []
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        builder = stack.enter_context(contextlib.closing(Builder(Settings(home=home))))
        if options.no_stock:
            stack.enter_context(mock.patch("worker.build.compiler.build_stock", without_stock))
        builder.prepare()
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        for script, bundle in zip(
            scripts, pool.map(lambda script: builder.build(script, "9.0"), scripts), strict=True
        ):
            level, path = solutions[script]
            built.append((level, bundle))
            if not (is_fast(bundle) and compiles(bundle)):
                reasons = [build.reason for build in bundle.builds if build.path == "stock"]
                failure = bundle.failure and bundle.failure.message
                print(f"  {len(built)}. {path.parent.name}/{path.name}:", *reasons, failure or "", flush=True)

    for level in LEVELS:
        report(f"Level {level}", [bundle for at, bundle in built if at == level])
    report("On the fast path", [bundle for _, bundle in built])
    return 0


if __name__ == "__main__":
    sys.exit(main())
