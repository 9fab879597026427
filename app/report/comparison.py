"""Several runs side by side, on one set of problems."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from app.batch.selection import Selection, natural_order, short_name, suite_of, written
from app.errors import UsageError
from app.report import SampleSummary, Scores, score
from app.report.grouping import TurnChoice, in_groups, kept_apart, one_turn_each
from app.report.saved_runs import SavedRun
from app.report.summary import UNSCORED
from app.report.tables import TextTable
from common.text import normalise
from problems import MATMULS

_MOST_GROUPS = 50
_BUILT_IN = {f"level1/{problem.number}" for problem in MATMULS}


@dataclass(frozen=True)
class Comparison:
    scores: dict[str, Scores]
    notes: list[str]
    more_tables: list[TextTable]


def compare_runs(
    runs: list[SavedRun], selection: Selection | None, by: Sequence[str] = (), turn: TurnChoice = "last"
) -> Comparison:
    """`by` names the columns whose values the runs' summaries hold."""
    named = {name: _prepared(run, by, turn) for name, run in _by_dtype(runs)}
    counted = _counted({summary.problem for run in named.values() for summary in run.summaries}, selection)
    if not counted:
        raise UsageError("There is no result for any of these problems.")
    scores: dict[str, Scores] = {}
    for name, run in named.items():
        scores |= _group_scores(name, run, by, counted) if by else {name: score(run.summaries, counted)}
    tables = [] if by else _suites_table(named, counted)
    tables += [_differences(mine, named[mine], other, named[other], counted) for mine, other in _pairs(named)]
    notes = [_what_counts(counted, selection, by), *_notes(named)]
    return Comparison(scores, [normalise(note) for note in notes], tables)


def _by_dtype(runs: list[SavedRun]) -> Iterator[tuple[str, SavedRun]]:
    """A file that holds several dtypes is as many runs."""
    for name, run in zip(_names(runs), runs, strict=True):
        dtypes = sorted({summary.dtype for summary in run.summaries})
        if len(dtypes) < 2:
            yield name, run
            continue
        for dtype in dtypes:
            yield f"{name}, {dtype}", replace(run, summaries=[s for s in run.summaries if s.dtype == dtype])


def _prepared(run: SavedRun, by: Sequence[str], turn: TurnChoice) -> SavedRun:
    summaries, notes = kept_apart(run.summaries), list(run.notes)
    if split := {old.problem for old, new in zip(run.summaries, summaries, strict=True) if old != new}:
        notes.append(f"More than one reference has the key {written(split)}; each is a problem of its own.")
    if "turn" not in by and any(summary.turn is not None for summary in summaries):
        summaries = one_turn_each(summaries, turn)
        notes.append(f"A trajectory counts as one sample, by its {turn} turn.")
    return replace(run, summaries=summaries, notes=notes)


def _counted(found: set[str], selection: Selection | None) -> set[str]:
    if selection is None:
        return found
    # A reference that shares its key is scored under a longer one.
    counted = {key for key in found if key in selection or key.rpartition("+")[0] in selection}
    if "level1" in selection.suites or (selection.everything and found & _BUILT_IN):
        counted |= _BUILT_IN
    return counted | (selection.keys - {key.rpartition("+")[0] for key in found})


def _what_counts(counted: set[str], selection: Selection | None, by: Sequence[str]) -> str:
    note = f"Problems that count: {written(counted)}."
    if by:
        return f"{note} Each group is scored on those of them that it has samples for."
    note += " A run fails each of them that it has no sample for."
    return note if selection else f"{note} To count others too, give --problems."


def _notes(runs: dict[str, SavedRun]) -> Iterator[str]:
    references: defaultdict[str, set[str | None]] = defaultdict(set)
    for name, run in runs.items():
        if about := [f"{condition}." for condition in sorted(run.conditions)] + run.notes:
            yield f"{name}: {' '.join(about)}"
        for summary in run.summaries if run.ours else []:
            references[summary.problem].add(summary.reference_sha256)
    if len({condition for run in runs.values() for condition in run.conditions}) > 1:
        yield "The results come from different hardware, sizes or rules, so their speedups do not compare."
    dtypes = {name: run.summaries[0].dtype for name, run in runs.items() if run.ours and run.summaries}
    if set(dtypes.values()) - {"fp32"}:
        listed = "; ".join(f"{name} in {dtype}" for name, dtype in dtypes.items())
        yield f"Each speedup is against torch in its run's dtype: {listed}."
    if differing := [key for key, hashes in references.items() if len(hashes) > 1]:
        yield f"The runs had different references for {written(differing)}, so these do not compare."


def _group_scores(name: str, run: SavedRun, by: Sequence[str], counted: set[str]) -> dict[str, Scores]:
    groups = in_groups([summary for summary in run.summaries if summary.problem in counted])
    if len(groups) > _MOST_GROUPS:
        raise UsageError(f"--by {', '.join(by)} makes {len(groups)} groups. The limit is {_MOST_GROUPS}.")
    return {
        ", ".join([name, *map("=".join, zip(by, values, strict=False))]): score(summaries)
        for values, summaries in groups.items()
    }


def _suites_table(runs: dict[str, SavedRun], counted: set[str]) -> list[TextTable]:
    suites = sorted(set(map(suite_of, counted)), key=natural_order)
    rows = []
    for name, run in runs.items() if len(suites) > 1 else ():
        for suite in suites:
            scores = score(run.summaries, [key for key in counted if suite_of(key) == suite])
            figures = (scores.compile_rate, scores.kernelbench.correct, scores.kernelbench.fast_p["1"])
            rows.append([f"{name}: {suite}", *map(str, (*figures, scores.ranked.fast_p["1"]))])
    header = ["Level", "Compile rate", "Correct rate", "fast_1", "Ranked fast_1"]
    return [TextTable("By level", header, rows, "For all of each one's scores, give --by level.")] * bool(
        rows
    )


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
    name: str, ours: SavedRun, their_name: str, theirs: SavedRun, problems: set[str]
) -> TextTable:
    published = {(summary.problem, summary.sample): summary for summary in theirs.summaries}
    both = [
        (summary, other)
        for summary in sorted(
            ours.summaries, key=lambda summary: (natural_order(summary.problem), summary.sample)
        )
        if summary.problem in problems and summary.verdict not in UNSCORED
        if (other := published.get((summary.problem, summary.sample)))
    ]
    rows = [
        [
            short_name(mine.problem),
            str(mine.sample),
            _explained(mine, str(mine.verdict)),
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
