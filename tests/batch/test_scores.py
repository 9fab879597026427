from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.report import SampleSummary, Scores, render_scores, score
from app.report.html import fast_p_chart
from app.report.scoring import pass_at_k
from app.report.tables import VIEWS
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
    for name in ("kernelbench", "ranked", "causes"):
        assert getattr(masked, name) == getattr(plain, name)
    assert (masked.samples, masked.scored) == (10, 8)
    assert counts(masked.compile_rate) == (6, 9)


def test_samples_that_are_counted_from_one_still_have_a_first():
    scores = score([SampleSummary.of(result(2), 1)])
    assert scores.first_sample == 1 and counts(scores.kernelbench.fast_p["0"]) == (1, 1)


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
