"""Results as the files that KernelBench's analysis script reads."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

from app.batch.engine import Graded
from app.report import Scores, score
from app.report.summary import UNSCORED, SampleSummary
from kerneljudge.result import Timing, Verdict

EVAL_RESULTS, PASS_AT_K, BASELINE = "eval_results.json", "pass_at_k_results.json", "baseline_time_torch.json"
KERNELBENCH_FILES = (EVAL_RESULTS, PASS_AT_K, BASELINE)
UNMEASURED = -1.0

_METADATA = (
    "verdict", "message", "hardware", "size", "precision", "implementation", "ranked", "source",
    "problem_key", "dtype", "reference_sha256",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class _Sample:
    summary: SampleSummary
    entry: str
    baseline_ms: float | None
    hardware: str | None


class KernelBenchFiles:
    """Those of one level. A trajectory stands in them by its last turn."""

    def __init__(self, level: int) -> None:
        self._level = level
        self._samples: defaultdict[int, dict[int, _Sample]] = defaultdict(dict)
        self._file_names: dict[int, str] = {}

    def add(self, number: int, graded: Graded) -> None:
        result, summary = graded.result, SampleSummary.of(graded.result, graded.sample, graded.turn)
        earlier = self._samples[number].get(graded.sample)
        if earlier and (earlier.summary.turn or 0) > (graded.turn or 0):
            return
        entry = {
            "sample_id": graded.sample,
            "compiled": summary.compiled,
            "correctness": result.verdict is Verdict.CORRECT,
            "metadata": {name: getattr(result, name) for name in _METADATA},
            "runtime": result.runtime_ms or UNMEASURED,
            "runtime_stats": _stats(result.timing) if result.timing and result.runtime_ms else {},
        }
        sample = _Sample(summary, json.dumps(entry), result.baseline_fp32_ms, result.hardware)
        self._samples[number][graded.sample] = sample
        self._file_names[number] = graded.problem.file_name or f"{number}_.py"

    def contents(self) -> dict[str, Iterable[str]]:
        scores = score(sample.summary for samples in self._samples.values() for sample in samples.values())
        return {
            EVAL_RESULTS: self._eval_results(),
            PASS_AT_K: [json.dumps(_pass_at_k(scores), indent=2), "\n"],
            BASELINE: [json.dumps({f"level{self._level}": dict(self._baselines())}, indent=2), "\n"],
        }

    def _scored(self) -> Iterator[tuple[int, list[_Sample]]]:
        for number, samples in sorted(self._samples.items()):
            in_order = (samples[sample] for sample in sorted(samples))
            if scored := [sample for sample in in_order if sample.summary.verdict not in UNSCORED]:
                yield number, scored

    def _eval_results(self) -> Iterator[str]:
        yield "{"
        for place, (number, samples) in enumerate(self._scored()):
            yield f'{"," if place else ""}\n  "{number}": ['
            for position, sample in enumerate(samples):
                yield f"{',' if position else ''}\n    {sample.entry}"
            yield "\n  ]"
        yield "\n}\n"

    def _baselines(self) -> Iterator[tuple[str, dict[str, object]]]:
        """The script's fast_p is over the problems named here, so one that nobody solved is named too."""
        for number, samples in self._scored():
            if 0 in self._samples[number] and samples[0].summary.sample != 0:
                continue  # Its sample 0 says nothing about the model.
            # The script divides this by sample 0's runtime, and must arrive at that sample's speedup_vs_fp32.
            timed = next((sample for sample in samples if sample.baseline_ms), None)
            yield (
                self._file_names[number],
                {"mean": timed.baseline_ms, "hardware": timed.hardware} if timed else {"mean": UNMEASURED},
            )


def _stats(timing: Timing) -> dict[str, float]:
    samples = timing.samples_ms
    mean = fmean(samples)
    spread = fmean((sample - mean) ** 2 for sample in samples) ** 0.5
    return {"mean": mean, "std": spread, "min": min(samples), "max": max(samples), "num_trials": len(samples)}


def _pass_at_k(scores: Scores) -> dict[str, object]:
    overall = {k: mean for k, mean in scores.kernelbench.pass_at_k.items() if mean.value is not None}
    problems = {
        key.partition("/")[2]: {
            "total_samples": tally.scored,
            "correct_samples": tally.kernelbench.correct.count,
            **{f"pass@{k}": mean.value for k, mean in tally.kernelbench.pass_at_k.items() if mean.of},
        }
        for key, tally in scores.problems.items()
        if tally.scored
    }
    return {
        "averages": {f"avg_pass@{k}": mean.value for k, mean in overall.items()},
        "metadata": {
            "total_problems": len(problems),
            "problems_with_samples": len(problems),
            "total_evaluated_samples": scores.scored,
            "total_correct_samples": scores.kernelbench.correct.count,
            **{f"pass@{k}_count": mean.of for k, mean in overall.items()},
        },
        "problems": problems,
    }
