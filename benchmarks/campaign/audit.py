"""What became of each submission, by the database."""

import json
from collections import Counter
from typing import NamedTuple

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from benchmarks.campaign.traffic import Traffic
from store.tables import Batch, Job, StoredResult, Submission
from store.usage import usage


class _Seen(NamedTuple):
    id: str
    metadata_json: str
    status: str
    verdict: str | None
    message: str | None
    results: int
    queued: bool


class Audit:
    """Remembers what it has seen, since pruning removes it."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._seen: dict[str, _Seen] = {}
        self._batches: dict[str, Batch] = {}

    def look(self, session: Session) -> None:
        results = select(func.count()).where(StoredResult.submission_seq == Submission.seq).scalar_subquery()
        queued = exists().where(Job.submission_seq == Submission.seq)
        columns = (getattr(Submission, name) for name in _Seen._fields[:-2])
        self._seen |= {row.id: _Seen(*row) for row in session.execute(select(*columns, results, queued))}
        self._batches |= {batch.id: batch for batch in session.scalars(select(Batch))}

    @property
    def cancelled(self) -> int:
        return sum(seen.status == "cancelled" for seen in self._seen.values())

    def wrong(self, session: Session) -> dict[str, list[str]]:
        self.look(session)
        kinds = ("lost", "doubled", "stranded", "misjudged", "unjudged", "miscounted")
        wrong: dict[str, list[str]] = {kind: [] for kind in kinds}
        stored: Counter[int] = Counter()
        for seen in self._seen.values():
            stored[number := json.loads(seen.metadata_json)["number"]] += 1
            if kind := "doubled" if stored[number] > 1 else self._fault(number, seen):
                wrong[kind].append(f"{self._traffic.expected[number]}: {seen}")
        wrong["lost"] += [f"number {each}" for each in range(len(self._traffic.expected)) if not stored[each]]
        wrong["stranded"] += [f"batch {one.id}" for one in self._batches.values() if one.status == "running"]
        results = sum(seen.results for seen in self._seen.values())
        if (counted := gradings(session)) != results:
            wrong["miscounted"].append(f"{counted} gradings for {results} results")
        return wrong

    def _fault(self, number: int, seen: _Seen) -> str | None:
        wanted = self._traffic.expected[number]
        if seen.status not in ("done", "cancelled") or seen.queued:
            return "stranded"
        if seen.results > (seen.status == "done"):
            return "doubled"
        if seen.status == "cancelled":
            return None if number in self._traffic.asked_to_cancel else "lost"
        if seen.verdict == "internal_error":
            return "unjudged"
        right = seen.verdict == wanted.verdict and wanted.in_message in (seen.message or "")
        return None if right else "misjudged"


def gradings(session: Session) -> int:
    return sum(row.gradings for row in usage(session))
