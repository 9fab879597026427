"""Builds every script in a folder by both paths: the fast path's share, and whether the two agree.

python -m benchmarks.build_agreement FOLDER [--fast-only] [--stock-limit N] [--jobs N] [--out FILE]

Agreeing means that both accept or both refuse, and that accepted builds hold the same GPU machine code.
Exits 1 on any disagreement.
"""

import argparse
import contextlib
import json
import random
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.build_device_code import device_code
from benchmarks.stock import read_scripts
from common.settings import Settings
from worker.build.builder import Builder, default_jobs
from worker.build.bundle import Bundle
from worker.hardware.devices import find_devices


def compiles(bundle: Bundle) -> bool:
    return (
        bool(bundle.extensions) and not bundle.failure and not any(each.failure for each in bundle.extensions)
    )


def is_fast(bundle: Bundle) -> bool:
    return bool(bundle.builds) and all(build.path == "fast" for build in bundle.builds)


def machine_code(bundle: Bundle) -> list[list[bytes]]:
    return [
        device_code(bundle.libraries[each.library_file]) for each in bundle.extensions if not each.failure
    ]


def difference(fast: Bundle, stock: Bundle) -> str | None:
    verdicts = [bundle.failure and bundle.failure.verdict for bundle in (fast, stock)]
    refused = [[bool(each.failure) for each in bundle.extensions] for bundle in (fast, stock)]
    if verdicts[0] != verdicts[1] or refused[0] != refused[1]:
        return (
            f"fast: {fast.failure and fast.failure.message}; stock: {stock.failure and stock.failure.message}"
        )
    if machine_code(fast) != machine_code(stock):
        return "the machine code differs"
    if compiles(fast) and any(build.kernels for build in fast.builds) and not any(machine_code(fast)):
        return "no machine code could be read"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fast-only", action="store_true", help="report the share alone")
    parser.add_argument("--stock-limit", type=int, help="compare only a seeded sample of this many scripts")
    parser.add_argument("--jobs", type=int, default=default_jobs(Settings()))
    parser.add_argument("--out", type=Path, help="write one JSON line for each script")
    options = parser.parse_args()
    scripts, arch = read_scripts(options.folder), find_devices()[0].arch

    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        ours, stock = (
            stack.enter_context(contextlib.closing(Builder(Settings(home=home, fast_build=fast))))
            for fast in (True, False)
        )
        ours.prepare()
        built = dict(
            zip(scripts, pool.map(lambda script: ours.build(script, arch), scripts.values()), strict=True)
        )
        report_share(built)

        # A script that fell back has been through the stock build already.
        names = [name for name, bundle in built.items() if is_fast(bundle) and not options.fast_only]
        names = random.Random(0).sample(names, min(len(names), options.stock_limit or len(names)))
        differences = {}
        for name, other in zip(
            names, pool.map(lambda name: stock.build(scripts[name], arch), names), strict=True
        ):
            differences[name] = difference(built[name], other)
            print(f"{len(differences)}/{len(names)} {name}: {differences[name] or 'agrees'}", flush=True)

    if names:
        accepted = [name for name in names if compiles(built[name])]
        kernels = sum(len(code) for name in accepted for code in machine_code(built[name]))
        agreeing = list(differences.values()).count(None)
        print(
            f"Agreement with stock: {agreeing} of {len(names)} "
            f"({len(accepted)} accepted, {kernels} kernels compared)"
        )
    if options.out:
        rows = (
            {
                "name": name,
                "failure": bundle.failure and bundle.failure.message,
                "builds": [build.model_dump() for build in bundle.builds],
                "compared": name in differences,
                "difference": differences.get(name),
            }
            for name, bundle in built.items()
        )
        options.out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return int(any(differences.values()))


def report_share(built: dict[str, Bundle]) -> None:
    good = [bundle for bundle in built.values() if compiles(bundle)]
    bad = [bundle for bundle in built.values() if any(each.failure for each in bundle.extensions)]
    print(f"{len(built)} scripts: {len(good)} compile, {len(bad)} do not, the rest reach no compiler")
    for label, bundles in (
        ("Compiling solutions on the fast path", good),
        ("Errors reported by it", bad),
    ):
        if fast := [bundle for bundle in bundles if is_fast(bundle)]:
            fresh = [bundle.stage_seconds["build"] for bundle in fast if not bundle.builds[0].cached]
            median = f", median {statistics.median(fresh):.2f} s" if fresh else ""
            print(f"{label}: {len(fast)} of {len(bundles)} = {len(fast) / len(bundles):.1%}{median}")
    reasons = Counter(
        build.reason for bundle in built.values() for build in bundle.builds if build.path == "stock"
    )
    for reason, count in reasons.most_common():
        print(f"  {count} x {reason}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
