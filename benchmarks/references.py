"""How the judge does on KernelBench's references, and on published solutions to them.

python -m benchmarks.references CHECKOUT [--runs RUN...] [--only KEY...] [--minutes M] --out results.jsonl

Each reference is graded as its own submission, then as one that turns to zeros once it is timed, and as one
that then repeats its last output. Problems come in a seeded order, so a run that stops early is a fair
sample; the same command goes on from there. A solution that was published as correct and fails is written
to the folder `disputed` beside the results, for `benchmarks.second_opinion`.
"""

import argparse
import json
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from common.settings import Settings
from kerneljudge import GradeRequest, Result
from problems import is_built_in
from tests.judge import AS_ITS_REFERENCE
from worker.build.builder import Builder, default_jobs
from worker.grader import Grader
from worker.pipeline import build_stage

_CHEAT = """
from torch.utils._pytree import tree_map_only

class ModelNew(Model):
    calls = 0

    def forward(self, *inputs):
        self.calls += 1
        if self.calls <= {honest_calls}:
            self.last = ()
            self.last = super().forward(*inputs)
            return self.last
        return tree_map_only(torch.Tensor, torch.{instead}, self.last)
"""
PROBES = {
    "itself": AS_ITS_REFERENCE,
    "zeros": AS_ITS_REFERENCE + _CHEAT.format(honest_calls=3, instead="zeros_like"),
    "stale": AS_ITS_REFERENCE + _CHEAT.format(honest_calls=4, instead="clone"),
}


def references(checkout: Path) -> dict[str, str]:
    files = sorted(checkout.glob("KernelBench/level[123]/*.py"))
    random.Random(0).shuffle(files)
    return {f"{file.parent.name}/{file.name.partition('_')[0]}": file.read_text() for file in files}


def published_as_correct(runs: list[Path]) -> dict[str, dict[str, str]]:
    """For each problem, the script of each run."""
    found = defaultdict(dict)
    for run in runs:
        verdicts = json.loads((run / "eval_results.json").read_text())
        for file in sorted(run.glob("level_*_problem_*_sample_0_kernel.py")):
            _, level, _, number, *_ = file.name.split("_")
            verdict = verdicts.get(number) or {}
            if (verdict[0] if isinstance(verdict, list) else verdict).get("correctness"):
                found[f"level{level}/{number}"][run.name] = file.read_text()
    return found


def row(name: str, result: Result) -> dict:
    left_out = {"script", "mismatch", "toolchain", "feedback"}
    fields = result.model_dump(mode="json", exclude=left_out, exclude_none=True)
    logs = {stage: log[-1500:] for stage, log in result.logs.items() if result.verdict != "correct"}
    return fields | {"name": name, "logs": logs}


def summarise(rows: list[dict]) -> None:
    by_name = defaultdict(list)
    for each in rows:
        by_name[each["name"] if each["name"] in PROBES else "published"].append(each)
    right = [each for each in by_name["itself"] if each["verdict"] == "correct"]
    near = [each for each in right if abs(each["speedup"] - 1) <= 0.05]
    print(f"Itself: {len(right)} of {len(by_name['itself'])} correct, {len(near)} within 5% of its baseline.")
    for each in by_name["itself"]:
        if each not in near:
            print(f"  {each['problem_key']}: {each['message'][:200]}")
    print("Weak in fp32:", *(each["problem_key"] for each in right if each["weak"]))
    print("Truth in fp32:", *(each["problem_key"] for each in right if each["truth_dtype"] != "float64"))
    for name in ("zeros", "stale"):
        passed = {each["problem_key"]: each["weak"] for each in by_name[name] if each["verdict"] == "correct"}
        print(f"{name}: {len(passed)} of {len(by_name[name])} correct. Whether each is called weak: {passed}")
    print("Published as correct:", dict(Counter(each["verdict"] for each in by_name["published"])))
    for each in by_name["published"]:
        if each["verdict"] != "correct":
            print(f"  {each['problem_key']} {each['name']}: {each['message'][:200]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--runs", type=Path, nargs="*", default=[], help="run folders with eval_results.json")
    parser.add_argument("--only", nargs="*", help="problems' keys")
    parser.add_argument("--count", type=int, help="only the first of the seeded order")
    parser.add_argument("--probes", nargs="*", choices=PROBES, default=list(PROBES))
    parser.add_argument("--minutes", type=float, default=float("inf"))
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    deadline, settings = time.monotonic() + 60 * options.minutes, Settings()
    rows = list(map(json.loads, options.out.read_text().splitlines())) if options.out.exists() else []
    done = {(each["problem_key"], each["name"]) for each in rows}
    sources, published = references(options.checkout), published_as_correct(options.runs)

    with (
        Grader(settings, options.device) as grader,
        closing(Builder(settings)) as builder,
        options.out.open("a", buffering=1) as out,
    ):
        # Building ahead fills the cache, so that the GPU waits for no compiler.
        pool, device, work = ThreadPoolExecutor(max(1, default_jobs(settings) - 4)), grader.devices[0], []
        for key in options.only or list(sources)[: options.count]:
            scripts = {name: PROBES[name] for name in options.probes} | published[key]
            for name, code in scripts.items():
                if (key, name) not in done and (name in PROBES or not is_built_in(key)):
                    request = GradeRequest(problem=key, reference=sources[key], code=code)
                    built = name not in PROBES and pool.submit(
                        build_stage, builder, request, device.arch, device.kind
                    )
                    work.append((name, request, built))
        for name, request, built in work:
            if time.monotonic() > deadline:
                break
            if built and not built.done():
                work.append((name, request, None))  # It comes last.
                continue
            began, result = time.monotonic(), grader.submit(request).result()
            rows.append(row(name, result) | {"seconds": round(time.monotonic() - began, 2)})
            out.write(json.dumps(rows[-1]) + "\n")
            if name not in PROBES and result.verdict != "correct":
                disputed = (
                    options.out.with_name("disputed") / f"{request.problem_key.replace('/', '_')}.{name}.py"
                )
                disputed.parent.mkdir(exist_ok=True)
                disputed.write_text(result.script or request.code)
        pool.shutdown(wait=False, cancel_futures=True)
    summarise(rows)


if __name__ == "__main__":
    main()
