"""Intervals, the paired comparison, and the formats for a paper."""

import csv
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from app.report.tables import pairs
from benchmarks.interval_coverage import coverage
from tests.batch.helpers import read_jsonl, report, result
from tests.batch.test_outputs import write
from tests.batch.test_report import save_trajectories
from tests.batch.test_scores import scored

pytestmark = pytest.mark.usefixtures("here")

ODD_NAME = r"=[a_b] 5% & $x$ #1 {\input} ~^<|>*"


def solving(solved, of, samples=1, speedup=1.0):
    verdicts = ["correct"] * solved + ["wrong_answer"] * (of - solved)
    return [result(f"a/{n}", each, speedup) for n, each in enumerate(verdicts) for _ in range(samples)]


@pytest.mark.parametrize(("solved", "of", "jeffreys"), [(0, 18, (0, 0.129)), (30, 100, (0.217, 0.395))])
def test_with_one_sample_a_problem_the_interval_is_jeffreys(solved, of, jeffreys):
    assert scored(solving(solved, of)).kernelbench.fast_p["0"].interval == pytest.approx(jeffreys, abs=0.01)


def test_copies_of_a_sample_do_not_narrow_an_interval():
    one, eight = (scored(solving(6, 18, samples)).kernelbench.correct for samples in (1, 8))
    assert eight.interval == pytest.approx(one.interval)


def test_the_intervals_hold_the_true_scores_of_simulated_runs():
    held = coverage(18, 4, 0.5, runs=60)
    assert held.pop("alike") <= 0.1 and min(held.values()) >= 0.85


def test_pairing_finds_a_gain_that_two_intervals_hide():
    base, better = scored(solving(45, 100)), scored(solving(53, 100, speedup=2))
    assert base.ranked.correct.interval[1] > better.ranked.correct.interval[0]
    (pair,) = pairs({"base": base, "better": better})
    gain, speed = pair.by_view["ranked"]["pass@1"], pair.by_view["ranked"]["Geomean speedup"]
    assert gain.value == pytest.approx(0.08) and 0 < gain.interval[0] < 0.08 < gain.interval[1]
    assert gain.p_value == pytest.approx(2 / 2**8, abs=0.004)  # The sign test's, for 8 to 0.
    assert (speed.problems, speed.value) == (45, pytest.approx(2))


def test_every_format_has_the_chosen_scores_and_the_same_figures():
    write([*solving(3, 8, 2, speedup=3), result(1)], "a")
    write(solving(6, 8, 2), ODD_NAME)
    arguments = ("a", ODD_NAME, "--k", "1,2", "--p", "2.5")
    first, second = read_jsonl(report(*arguments, "--json").stdout)
    low, high = first["ranked"]["mean_fast_p"]["2.5"]["interval"]
    assert second["paired"]["ranked"]["fast_2.5"]["value"] == pytest.approx(-1 / 3)

    rows = list(csv.DictReader(io.StringIO(report(*arguments, "--format", "csv").stdout)))
    assert {row["run"] for row in rows} == {"a", f"'{ODD_NAME}"}
    mine = [row for row in rows if (row["run"], row["success"]) == ("a", "ranked")]
    found = {row["suite"]: row for row in mine if row["score"] == "fast_2.5, all samples"}
    assert [float(found[""][name]) for name in ("value", "low", "high")] == [1 / 3, low, high]
    assert (float(found["a"]["value"]), float(found["level1"]["value"])) == (3 / 8, 0)

    markdown = report(*arguments, "--format", "markdown").stdout
    assert "| Run | Problems | pass@1 | pass@2 | fast_2.5, first | fast_2.5, mean |" in markdown
    assert f"| 33.3 [{100 * low:.1f}, {100 * high:.1f}] |" in markdown
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1
    latex = report(*arguments, "--format", "latex").stdout
    assert f"$33.3_{{-{100 * (1 / 3 - low):.1f}}}^{{+{100 * (high - 1 / 3):.1f}}}$" in latex
    assert r"={[}a\_b{]} 5\% \& \$x\$ \#1 \{\textbackslash{}input\}" in latex


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv"])
@pytest.mark.parametrize("verdict", ["internal_error", "compiled", "invalid"])
def test_a_run_with_little_to_score_is_still_printed(form, verdict):
    write([result(1, verdict)], "a")
    write([result(2, verdict)], "b")
    outcome = report("a", "b", "--format", form, "--k", "3", "--html", "page.html")
    said = "not scored" in (outcome.stdout + outcome.stderr).lower()
    assert outcome.exit_code == 0 and said == (verdict != "invalid")


def test_a_k_past_every_problems_samples_has_no_score():
    write([result(1)], "a")
    (scores,) = read_jsonl(report("a", "--problems", "1-2", "--k", "1,2", "--json").stdout)
    assert [mean["value"] for mean in scores["ranked"]["pass_at_k"].values()] == [0.5, None]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page():
    save_trajectories()
    write([*solving(3, 8, 2), result(1), result("b_c/weak_1", weak=True)], ODD_NAME)
    Path("tables.tex").write_text(report("saved.jsonl", ODD_NAME, "--format", "latex").stdout)
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}\input{tables}\end{document}"
    )
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, text=True)
    assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout
