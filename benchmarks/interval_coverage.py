"""How often `report`'s 95% intervals hold the true score, on simulated runs.

    python -m benchmarks.interval_coverage [--runs 1000]

A simulated problem has a chance of being solved, drawn from a beta distribution, and a typical speedup. A
second model is better by a known amount on the same problems. The true scores come from a million problems.
"Alike" is how often p is under 0.05 for two runs of one model.
"""

import argparse

import numpy as np

from app.report import SampleSummary, score
from app.report.scoring import Scoring
from app.report.tables import pairs
from kerneljudge import Verdict

SCENARIOS = [(18, 1, 0.3), (18, 4, 0.05), (18, 4, 0.5), (100, 1, 0.3), (100, 4, 0.05), (100, 4, 0.5)]
"""Problems, samples of each, and the mean chance of a correct one."""
COLUMNS = ("pass@1", "pass@k", "fast_1, first", "fast_1, mean", "geomean", "difference", "alike")


def draw_problems(random, count, chance):
    return random.beta(chance, 1 - chance, count), random.normal(-0.3, 0.7, count)


def improved(problems):
    return 1 - (1 - problems[0]) ** 1.5, problems[1]


def draw_speedups(random, problems, samples):
    """By problem and sample; 0 for a wrong answer."""
    chances, typical = (each[:, None] for each in problems)
    shape = (len(chances), samples)
    return (random.random(shape) < chances) * np.exp(typical + random.normal(0, 0.3, shape))


def scored(speedups):
    summaries = [
        SampleSummary(f"a/{problem}", sample, Verdict.CORRECT if x else Verdict.WRONG_ANSWER, None, x or None)
        for (problem, sample), x in np.ndenumerate(speedups)
    ]
    return score(summaries, scoring=Scoring(sorted({1, speedups.shape[1]}), [1]))


def coverage(count, samples, chance, runs):
    """For each column, over the runs that have such an interval."""
    random = np.random.default_rng([count, samples])
    everything = draw_problems(random, 1_000_000, chance)
    true = draw_speedups(random, everything, samples)
    truths = [(true > 0).mean(), (true > 0).any(axis=1).mean(), (true > 1).mean(), (true > 1).mean()]
    truths += [np.exp(np.log(true[true > 0]).mean()), (improved(everything)[0] - everything[0]).mean()]
    held = {column: [] for column in COLUMNS}
    for _ in range(runs):
        problems = draw_problems(random, count, chance)
        models = {"base": problems, "better": improved(problems), "again": problems}
        scores = {name: scored(draw_speedups(random, each, samples)) for name, each in models.items()}
        better, again = (pair.by_view["kernelbench"]["pass@1"] for pair in pairs(scores))
        base = scores["base"].kernelbench
        figures = [base.pass_at_k[1], base.pass_at_k[samples], base.fast_p["1"], base.mean_fast_p["1"]]
        figures += [base.geomean_speedup_all, better]
        for column, figure, truth in zip(COLUMNS, figures, truths, strict=False):
            held[column] += [figure.interval[0] <= truth <= figure.interval[1]] if figure.interval else []
        held["alike"].append(again.p_value < 0.05)
    return {column: np.mean(own) if len(own) >= runs / 4 else None for column, own in held.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print(" | ".join(("problems", "samples", "chance", *COLUMNS)))
    for scenario in SCENARIOS:
        shares = ("-" if share is None else f"{share:.1%}" for share in coverage(*scenario, runs).values())
        print(" | ".join((*map(str, scenario), *shares)), flush=True)


if __name__ == "__main__":
    main()
