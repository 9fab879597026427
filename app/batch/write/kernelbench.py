"""Results as the files that KernelBench's analysis script reads."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from app.report import Scores
from app.report.summary import UNSCORED, SampleSummary
from kerneljudge.result import Result, Timing, Verdict
from problems import get_matmul

EVAL_RESULTS, PASS_AT_K, BASELINE = "eval_results.json", "pass_at_k_results.json", "baseline_time_torch.json"
KERNELBENCH_FILES = (EVAL_RESULTS, PASS_AT_K, BASELINE)
UNMEASURED = -1.0

_METADATA = ("verdict", "message", "hardware", "size", "precision", "implementation", "ranked", "source")


class KernelBenchFiles:
    def __init__(self) -> None:
        self._entries: defaultdict[int, dict[int, str]] = defaultdict(dict)
        self._baselines: dict[int, tuple[int, dict[str, object]]] = {}
        self._unscored: set[int] = set()
        """Problems whose sample 0 says nothing about the model."""

    def add(self, result: Result, sample: int) -> None:
        assert result.problem is not None
        if result.verdict in UNSCORED:
            self._unscored.update([result.problem] if sample == 0 else [])
            return
        entry = {
            "sample_id": sample,
            "compiled": SampleSummary.of(result, sample).compiled,
            "correctness": result.verdict is Verdict.CORRECT,
            "metadata": {name: getattr(result, name) for name in _METADATA},
            "runtime": result.runtime_ms or UNMEASURED,
            "runtime_stats": _stats(result.timing) if result.timing and result.runtime_ms else {},
        }
        self._entries[result.problem][sample] = json.dumps(entry)
        # The script divides this by sample 0's runtime, and must arrive at that sample's speedup_vs_fp32.
        if result.baseline_fp32_ms and sample <= self._baselines.get(result.problem, (sample,))[0]:
            self._baselines[result.problem] = (
                sample,
                {"mean": result.baseline_fp32_ms, "hardware": result.hardware},
            )

    def contents(self, scores: Scores) -> dict[str, Iterable[str]]:
        return {
            EVAL_RESULTS: self._eval_results(),
            PASS_AT_K: [json.dumps(_pass_at_k(scores), indent=2), "\n"],
            BASELINE: [json.dumps({"level1": self._baseline()}, indent=2), "\n"],
        }

    def _eval_results(self) -> Iterator[str]:
        yield "{"
        for place, (problem, entries) in enumerate(sorted(self._entries.items())):
            yield f'{"," if place else ""}\n  "{problem}": ['
            for number, sample in enumerate(sorted(entries)):
                yield f"{',' if number else ''}\n    {entries[sample]}"
            yield "\n  ]"
        yield "\n}\n"

    def _baseline(self) -> dict[str, dict[str, object]]:
        """The script's fast_p is over the problems named here, so one that nobody solved is named too."""
        return {
            get_matmul(problem).kernelbench_file: (
                self._baselines[problem][1] if problem in self._baselines else {"mean": UNMEASURED}
            )
            for problem in sorted(self._entries.keys() - self._unscored)
        }


def _stats(timing: Timing) -> dict[str, float]:
    samples = timing.samples_ms
    mean = fmean(samples)
    spread = fmean((sample - mean) ** 2 for sample in samples) ** 0.5
    return {"mean": mean, "std": spread, "min": min(samples), "max": max(samples), "num_trials": len(samples)}


def _pass_at_k(scores: Scores) -> dict[str, object]:
    overall = {k: mean for k, mean in scores.kernelbench.pass_at_k.items() if mean.value is not None}
    problems = {
        str(number): {
            "total_samples": tally.scored,
            "correct_samples": tally.kernelbench.correct.count,
            **{f"pass@{k}": mean.value for k, mean in tally.kernelbench.pass_at_k.items() if mean.of},
        }
        for number, tally in scores.problems.items()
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
