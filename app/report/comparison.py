"""Several runs side by side, on one set of problems."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from app.errors import UsageError
from app.report import SampleSummary, Scores, score
from app.report.saved_runs import SavedRun
from app.report.summary import UNSCORED
from app.report.tables import TextTable
from kerneljudge.text import normalise
from problems import MATMULS, get_matmul


@dataclass(frozen=True)
class Comparison:
    scores: dict[str, Scores]
    notes: list[str]
    differences: list[TextTable]


def parse_problems(text: str) -> list[int]:
    if text.strip().lower() == "all":
        return [problem.number for problem in MATMULS]
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise UsageError(f"--problems {text}: write numbers and ranges, such as 1-6,9, or all.")
        numbers.update(get_matmul(n).number for n in range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(numbers)


def compare_runs(runs: list[SavedRun], problems: list[int] | None) -> Comparison:
    counted = problems or sorted({summary.problem for run in runs for summary in run.summaries})
    if not counted:
        raise UsageError("There is no result for any of our problems.")
    named = dict(zip(_names(runs), runs, strict=True))
    notes = [f"Problems that count: {_ranges(counted)}. A run fails each of them that it has no sample for."]
    if not problems and len(counted) < len(MATMULS):
        notes[0] += " To count the others too, give --problems all."
    for name, run in named.items():
        if about := [f"{condition}." for condition in sorted(run.conditions)] + run.notes:
            notes.append(f"{name}: {' '.join(about)}")
    if len({condition for run in runs for condition in run.conditions}) > 1:
        notes.append(
            "The results come from different hardware, sizes or rules, so their speedups do not compare."
        )
    differences = [
        _differences(mine, named[mine], other, named[other], counted) for mine, other in _pairs(named)
    ]
    scores = {name: score(run.summaries, counted) for name, run in named.items()}
    return Comparison(scores, [normalise(note) for note in notes], differences)


def _names(runs: list[SavedRun]) -> list[str]:
    """The folder's name, or as much of the file's path as tells the runs apart."""
    usual = ("results.jsonl", "eval_results.json")
    short = [run.folder.resolve().name if run.file.name in usual else run.file.stem for run in runs]
    short = [name if run.ours else f"{name} (KernelBench)" for name, run in zip(short, runs, strict=True)]
    uses = Counter(short)
    return [
        normalise(str(run.file) if uses[name] > 1 else name) for name, run in zip(short, runs, strict=True)
    ]


def _pairs(runs: dict[str, SavedRun]) -> list[tuple[str, str]]:
    """Our runs, each with KernelBench's run of the same folder; or the only two that there are."""
    pairs = [(mine, other) for mine in runs for other in runs if runs[mine].ours and not runs[other].ours]
    if len(pairs) == 1:
        return pairs
    return [
        (mine, other) for mine, other in pairs if runs[other].folder.resolve() in runs[mine].graded_folders
    ]


def _differences(
    name: str, ours: SavedRun, their_name: str, theirs: SavedRun, problems: list[int]
) -> TextTable:
    published = {(summary.problem, summary.sample): summary for summary in theirs.summaries}
    both = [
        (summary, other)
        for summary in sorted(ours.summaries, key=lambda summary: (summary.problem, summary.sample))
        if summary.problem in problems and summary.verdict not in UNSCORED
        if (other := published.get((summary.problem, summary.sample)))
    ]
    rows = [
        [
            str(mine.problem),
            str(mine.sample),
            _explained(mine, mine.verdict),
            _explained(other, _stage(other)),
        ]
        for mine, other in both
        if _stage(mine) != _stage(other)
    ]
    note = f"They differ on {len(rows)} of the {len(both)} samples that both judged."
    header = ["Problem", "Sample", "kerneljudge", "KernelBench"]
    return TextTable(f"Different verdicts: {name} and {their_name}", header, rows, note, text_columns=(2, 3))


def _stage(summary: SampleSummary) -> str:
    """As much of a verdict as KernelBench records."""
    return "correct" if summary.correct else "not correct" if summary.compiled else "not compiled"


def _explained(summary: SampleSummary, verdict: str) -> str:
    return verdict if summary.correct else f"{verdict}: {summary.message.strip().partition(chr(10))[0][:200]}"


def _ranges(numbers: Iterable[int]) -> str:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
