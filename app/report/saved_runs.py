"""Our own results, read back for a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from app.batch.read.names import plain
from app.batch.read.tables import READ_ERRORS, open_table
from app.batch.selection import short_name
from app.errors import UsageError, describe
from app.report import SampleSummary
from app.report.grouping import NO_VALUE, level_of
from common.sample_numbers import SampleNumbers
from kerneljudge.result import Result


@dataclass
class SavedRun:
    file: Path
    folder: Path
    ours: bool
    summaries: list[SampleSummary] = field(default_factory=list)
    conditions: set[str] = field(default_factory=set)
    """The hardware, size and rules behind its results."""
    notes: list[str] = field(default_factory=list)
    graded_folders: list[Path] = field(default_factory=list)


class _ResultLine(Result):
    sample_id: int | None = None
    turn: int | None = None


def lines_of(file: Path) -> Iterator[str]:
    try:
        with open_table(file) as text:
            yield from text
    except READ_ERRORS as error:
        raise UsageError(f"{file}: {describe(error)}.") from None


def starts_with_result(file: Path) -> bool:
    first = next(filter(str.strip, lines_of(file)), "")
    return '"rules_version"' in first


def read_results(file: Path, folder: Path, by: Sequence[str]) -> SavedRun:
    """Each summary gets its values in the columns `by`."""
    run, samples, unread = SavedRun(file, folder, ours=True), SampleNumbers(), []
    missing, columns = set(by), dict.fromkeys(("level", "turn"))
    conditions, sizes = set[tuple[str, int]](), set[str]()
    for number, text in enumerate(lines_of(file), 1):
        try:
            line = _ResultLine.model_validate_json(text)
        except ValidationError:
            unread += [number] if text.strip() else []
            continue
        summary = SampleSummary.of(line, 0, line.turn)
        sample = samples.take((summary.problem, line.dtype, line.reference_sha256, line.turn), line.sample_id)
        values = [_column(line, summary, name) for name in by]
        missing -= {name for name, value in zip(by, values, strict=True) if value is not None}
        if missing and len(columns) < 30:
            columns |= dict.fromkeys(line.metadata or ())
        group = tuple(NO_VALUE if value in (None, "") else str(value) for value in values)
        run.summaries.append(replace(summary, sample=sample, group=group))
        if line.hardware:
            conditions.add((line.hardware, line.rules_version))
            sizes.update([] if line.reference_sha256 else [f", size {line.size}"])
    if not run.summaries:
        raise UsageError(f"{file} holds no results of `kerneljudge grade`.")
    # A reference has no size to choose, so it adds no condition of its own.
    for hardware, rules in conditions:
        run.conditions |= {f"{hardware}{size}, rules version {rules}" for size in sizes or [", size full"]}
    if missing:
        raise UsageError(f"--by {min(missing)}: no result in {file} has it. Try one of {', '.join(columns)}.")
    if unread:
        run.notes.append(
            f"Lines that are no result were left out: {len(unread)}, the first at {file}:{unread[0]}."
        )
    return run


def _column(line: _ResultLine, summary: SampleSummary, name: str) -> object:
    # A result's own `problem` is 0 for all but level 1.
    own = {"level": level_of(summary.problem), "problem": short_name(summary.problem), "turn": line.turn}
    if name in own:
        return own[name]
    wanted = plain(name.removeprefix("metadata."))
    for whole in (True, False):  # extra_info.split is also split.
        for column, value in (line.metadata or {}).items():
            if plain(column if whole else column.rpartition(".")[2]) == wanted:
                return value
    return getattr(line, name) if name in _ResultLine.model_fields else None
