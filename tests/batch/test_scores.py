from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.report import SampleSummary, Scores, render_scores, score
from app.report.html import fast_p_chart
from app.report.scoring import Scoring
from app.report.tables import VIEWS
from app.report.tallies import pass_at_k
from tests.batch.helpers import graded, result

RUN = [
    result(1, speedup=2.0),
    result(1, "wrong_answer"),
    result(2, speedup=0.5),
    result(2, speedup=8.0),
    result(3, speedup=1.0, ranked=False),
    result(3, "compile_error"),
    result(4, "invalid"),
    result(4, "timeout", hardware=None),
]


def scored(results, problems=None):
    return score([SampleSummary.of(each.result, each.sample) for each in graded(results)], problems)


def counts(rate):
    return rate.count, rate.total


def test_the_figures_of_a_small_run():
    scores = scored(RUN)
    assert counts(scores.compile_rate) == (5, 8)
    assert counts(scores.kernelbench.correct) == (4, 8)
    assert {k: mean.value for k, mean in scores.kernelbench.pass_at_k.items()} == {1: 0.5, 2: 0.75}
    fast_p = {p: rate.count for p, rate in scores.kernelbench.fast_p.items()}
    assert fast_p == {"0": 3, "0.5": 2, "0.8": 2, "1": 1, "1.5": 1, "2": 0}
    assert scores.kernelbench.geomean_speedup.value == pytest.approx(1)
    assert scores.kernelbench.geomean_speedup_all.value == pytest.approx(8**0.25)
    assert scores.problems["level1/2"].kernelbench.best_speedup == 8
    assert Scores.model_validate_json(scores.model_dump_json()) == scores


def test_a_library_call_is_no_ranked_success():
    ranked = scored(RUN).ranked
    assert counts(ranked.correct) == (3, 8)
    assert counts(ranked.fast_p["0"]) == (2, 4)
    assert ranked.pass_at_k[2].value == 0.5


def test_a_problem_that_counts_and_is_missing_fails():
    scores = scored(RUN, [f"level1/{number}" for number in (1, 2, 9, 10)])
    assert scores.samples == 4
    assert counts(scores.kernelbench.fast_p["0"]) == (2, 4)
    assert scores.kernelbench.pass_at_k[2].value == 0.5


def test_our_failures_and_unrun_builds_change_no_rate_of_success():
    plain, masked = scored(RUN), scored([*RUN, result(5, "internal_error"), result(6, "compiled")])
    for view in VIEWS:
        assert view.of(masked) == view.of(plain)
    assert masked.causes == plain.causes
    assert (masked.samples, masked.scored) == (10, 8)
    assert counts(masked.compile_rate) == (6, 9)


def test_each_problem_has_a_first_sample_however_they_are_numbered():
    problems = (1, 1, 2, 2, 3)
    scores = score([SampleSummary.of(result(problem), n) for n, problem in enumerate(problems, 1)])
    assert counts(scores.kernelbench.fast_p["0"]) == (3, 3)
    assert [tally.first_sample for tally in scores.problems.values()] == [1, 3, 5]


def test_fast_p_over_all_samples_stands_beside_the_first_samples():
    scores = scored([result(1, "invalid"), result(1, speedup=3), result(1, speedup=3), result(2, speedup=1)])
    assert counts(scores.kernelbench.fast_p["1"]) == (0, 2)
    assert scores.kernelbench.mean_fast_p["1"].value == pytest.approx(1 / 3)


def test_a_weak_problem_is_named_and_is_no_failure_to_be_ranked():
    scores = scored([result(1), result("a/weak", "invalid"), result("a/weak", ranked=False, weak=True)])
    assert scores.weak_problems == ["a/weak"]
    assert (counts(scores.ranked.correct), scores.ranked.pass_at_k[1].value) == ((1, 1), 1)
    assert counts(scores.kernelbench.correct) == (2, 3)
    assert "are left out: a/weak." in render_scores({"run": scores})


def test_the_speedup_is_against_default_torch_and_older_results_say_what_stands_in():
    new, old = (
        result(1, speedup=0.9, speedup_vs_fp32=5),
        result(1, speedup_vs_default=None, speedup_vs_fp32=5),
    )
    assert [scored([each]).kernelbench.best_speedup for each in (new, old)] == [0.9, 5]
    assert ["TF32 off" in render_scores({"run": scored([each])}) for each in (new, old)] == [False, True]


def test_results_that_were_not_timed_have_no_speed_and_no_rank_to_fail():
    untimed = {"speedup_vs_default": None, "speedup_vs_fp32": None, "runtime_ms": None}
    scores = scored([result(1, ranked=False, **untimed), result(2, "wrong_answer")])
    assert scores.kernelbench.pass_at_k[1].value == 0.5
    assert (scores.kernelbench.fast_p["1"].value, scores.ranked.correct.value) == (None, None)


def test_failures_that_only_the_further_trials_found_are_counted():
    wrong = {"index": [0], "expected": 1, "got": 2, "wrong_share": 1, "heatmap": []}
    trials = ("own", "signed", "large")
    scores = scored([result(1, "wrong_answer", mismatch=wrong | {"trial": trial}) for trial in trials])
    assert scores.further_trial_failures == 2 and "Wrong only in further" in render_scores({"run": scores})


@pytest.mark.parametrize("choice", ["last", "best"])
def test_a_trajectory_that_a_failed_request_ended_counts_only_until_then(choice):
    turns = [(0, 1, "wrong_answer"), (0, 2, "internal_error"), (1, 1, "wrong_answer"), (1, 2, "correct")]
    summaries = [SampleSummary.of(result(1, verdict), sample, turn) for sample, turn, verdict in turns]
    scores = score(summaries, scoring=Scoring(turn=choice))
    assert [counts(tally.kernelbench.correct) for tally in scores.turns.values()] == [(0, 2), (1, 1)]
    assert scores.kernelbench == scores.turns[2].kernelbench


@given(st.integers(1, 200).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, n), st.integers(1, n))))
def test_pass_at_k_is_the_unbiased_estimate(numbers):
    n, c, k = numbers
    assert pass_at_k(n, c, k) == pytest.approx(1 - comb(n - c, k) / comb(n, k))


def test_one_mistake_in_different_places_is_one_cause():
    messages = ["Line 12: index 7 is out of bounds", "Line 90: index -31 is out of bounds", "Other."]
    causes = scored([result(2, "runtime_error", message=message) for message in messages]).causes
    assert [(cause.cause, cause.count) for cause in causes] == [("index N is out of bounds", 2), ("Other", 1)]


def test_the_curve_steps_down_at_each_speedup():
    plot = fast_p_chart({"run": scored(RUN)}, VIEWS[0])
    corners = [(0, 0.75), (0.5, 0.75), (0.5, 0.5), (1, 0.5), (1, 0.25), (2, 0.25), (2, 0), (2, 0)]
    points = " ".join(f"{plot.across(p)},{plot.down(share)}" for p, share in corners)
    assert plot.lines[-1] == (points, "curve run-0")


def test_the_fragment_keeps_text_as_text_and_has_no_inline_style():
    scores = scored([*RUN, result(2, "runtime_error", message="<script>alert()</script>")])
    html = render_scores({"<b>run</b>": scores, "empty": score([])})
    assert "&lt;script&gt;alert()" in html and "&lt;b&gt;run" in html
    assert not any(mark in html for mark in ("<script", "<b>", "<style", "style="))


def test_best_of_k_fast_p_is_pass_at_k_for_the_samples_that_are_fast_enough():
    best = scored(RUN).kernelbench.best_of_k_fast_p[2]
    assert {p: mean.value for p, mean in best.items()} == {
        "0": 0.75,
        "0.5": 0.75,
        "0.8": 0.75,
        "1": 0.5,
        "1.5": 0.5,
        "2": 0.25,
    }


def test_one_problem_in_two_dtypes_is_two_problems():
    scores = scored([result(2, speedup=2), result(2, "wrong_answer", dtype="fp16"), result(2, dtype="fp16")])
    firsts = {key: counts(tally.kernelbench.fast_p["0"]) for key, tally in scores.problems.items()}
    assert firsts == {"level1/2+fp16": (0, 1), "level1/2+fp32": (1, 1)}
