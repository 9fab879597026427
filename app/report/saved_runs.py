"""Our own results, read back for a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from app.batch.read.items import Turn
from app.batch.read.names import plain
from app.batch.read.tables import READ_ERRORS, open_table
from app.batch.selection import short_name
from app.errors import UsageError, describe
from app.report import SampleSummary
from app.report.grouping import NO_VALUE, level_of
from app.report.positions import Positions
from kerneljudge.result import Result
from kerneljudge.wire import SubmissionView


@dataclass
class SavedRun:
    name: str
    """Short, and so perhaps another run's too."""
    source: str
    """Its file or address."""
    folder: Path | None = None
    ours: bool = True
    summaries: list[SampleSummary] = field(default_factory=list)
    conditions: set[str] = field(default_factory=set)
    """The hardware, size and rules behind its results."""
    notes: list[str] = field(default_factory=list)
    graded_folders: list[Path] = field(default_factory=list)

    @classmethod
    def of_file(cls, file: Path, folder: Path, ours: bool = True) -> "SavedRun":
        usual = file.name in ("results.jsonl", "eval_results.json")
        return cls(folder.resolve().name if usual else file.stem, str(file), folder.resolve(), ours)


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
    reading, unread = Reading(SavedRun.of_file(file, folder), by), []
    for number, text in enumerate(lines_of(file), 1):
        try:
            line = _ResultLine.model_validate_json(text)
        except ValidationError:
            unread += [number] if text.strip() else []
            continue
        summary = SampleSummary.of(line)
        if line.sample_id is None and line.turn is None:  # A client's result, saved as it came.
            reading.add(reading.positions.read(summary, line.metadata), line)
        else:
            turn = None if line.turn is None else Turn(line.turn, "")
            reading.add(reading.positions.given(summary, line.sample_id, turn), line)
    if not reading.run.summaries:
        raise UsageError(f"{file} holds no results of `kerneljudge grade`.")
    run = reading.finish()
    if unread:
        run.notes.append(
            f"Lines that are no result were left out: {len(unread)}, the first at {file}:{unread[0]}."
        )
    return run


class Reading:
    """Fills a run. Each summary gets its values in the columns `by`."""

    def __init__(self, run: SavedRun, by: Sequence[str]) -> None:
        self.run, self.positions, self._by = run, Positions(), by
        self._missing, self._columns = set(by), dict.fromkeys(("level", "turn"))
        self._conditions, self._sizes = set[tuple[str, int]](), set[str]()

    def add(self, summary: SampleSummary, item: Result | SubmissionView) -> None:
        """`item` is a submission where there is no result yet."""
        values = [_column(item, summary, name) for name in self._by]
        self._missing -= {name for name, value in zip(self._by, values, strict=True) if value is not None}
        if self._missing and len(self._columns) < 30:
            self._columns |= dict.fromkeys(item.metadata or ())
        group = tuple(NO_VALUE if value in (None, "") else str(value) for value in values)
        self.run.summaries.append(replace(summary, group=group))
        if isinstance(item, Result) and item.hardware:
            self._conditions.add((item.hardware, item.rules_version))
            self._sizes.update([summary.size] if summary.size else [])

    def finish(self) -> SavedRun:
        run = self.run
        if self._missing:
            raise UsageError(
                f"--by {min(self._missing)}: no result in {run.source} has it. "
                f"Try one of {', '.join(self._columns)}."
            )
        # A reference has no size to choose, so it adds no condition of its own.
        run.conditions = {
            f"{hardware}, size {size}, rules version {rules}"
            for hardware, rules in self._conditions
            for size in self._sizes or ["full"]
        }
        if repeated := self.positions.repeated_turns:
            run.notes.append(
                f"{repeated} results repeated a turn, and were taken to begin another trajectory. "
                "Put `sample` into their metadata to tell trajectories apart."
            )
        return run


def _column(item: Result | SubmissionView, summary: SampleSummary, name: str) -> object:
    own = {
        "level": level_of(summary.problem),
        "problem": short_name(summary.problem),
        "sample_id": summary.sample,
        "turn": summary.turn,
    }
    if name in own:
        return own[name]
    wanted = plain(name.removeprefix("metadata."))
    for whole in (True, False):  # extra_info.split is also split.
        for column, value in (item.metadata or {}).items():
            if plain(column if whole else column.rpartition(".")[2]) == wanted:
                return value
    return getattr(item, name, None) if name in Result.model_fields else None
