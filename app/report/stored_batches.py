"""A server's batch, read back for its scores."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.report.grouping import in_groups
from app.report.model import Scores
from app.report.scoring import score
from app.report.summary import SampleSummary, key_of
from kerneljudge.result import Verdict
from store.tables import Batch, Submission

OWN_SHAPES = "the references' shapes"


class Condition(NamedTuple):
    """What a result was measured under."""

    hardware: str
    size: str | None
    """None for a reference."""
    dtype: str
    rules_version: int


@dataclass(frozen=True)
class StoredBatch:
    summaries: list[SampleSummary]
    """One for every item, with a result or without. Its group is its size."""
    conditions: Counter[Condition]

    def by_size(self) -> dict[str, Scores]:
        """A reference has no size to choose, so it is scored apart only where the others differ."""
        sizes = {summary.group for summary in self.summaries} - {(OWN_SHAPES,)}
        if len(sizes) < 2:
            return {"": score(self.summaries)}
        return {size: score(group) for (size,), group in in_groups(self.summaries).items()}

    def as_json(self) -> dict[str, Any]:
        conditions = [each._asdict() | {"samples": count} for each, count in self.conditions.most_common()]
        return score(self.summaries).model_dump(mode="json") | {"conditions": conditions}


def read_batch(session: Session, batch: Batch) -> StoredBatch:
    columns = select(
        Submission.problem_key,
        Submission.sample_id,
        Submission.done_rank,
        Submission.verdict,
        Submission.ranked,
        Submission.speedup_vs_fp32,
        Submission.message,
        Submission.hardware,
        Submission.size,
        Submission.dtype,
        Submission.rules_version,
        Submission.reference_digest,
    )
    found = StoredBatch([], Counter())
    for row in session.execute(columns.where(Submission.batch_id == batch.id)):
        # A result that came after `batch` was read waits for the next reading, so that the counts agree.
        done = row.done_rank is not None and row.done_rank <= batch.done
        size = None if row.reference_digest else row.size
        found.summaries.append(
            SampleSummary(
                key_of(row.problem_key, None, row.reference_digest),
                row.sample_id or 0,
                Verdict(str(row.verdict)) if done else None,
                row.ranked,
                row.speedup_vs_fp32,
                row.message or "",
                row.hardware is not None,
                row.dtype,
                row.reference_digest,
                group=(f"size {size}" if size else OWN_SHAPES,),
            )
        )
        if done and row.hardware and row.rules_version is not None:
            found.conditions[Condition(row.hardware, size, row.dtype, row.rules_version)] += 1
    return found
