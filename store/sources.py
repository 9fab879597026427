"""Scripts and references, each stored once."""

from collections.abc import Iterable, Mapping

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.request import source_sha256
from store.database import insert_in_pieces, upsert
from store.tables import Source

SOURCES_LOCK = 0x6B6C


def lock_sources(session: Session, *, shared: bool) -> None:
    """Until the transaction ends, so that no text is pruned between being found stored and being used."""
    if session.get_bind().dialect.name == "postgresql":
        lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        session.execute(select(lock(SOURCES_LOCK)))


def digests_of(texts: Iterable[str]) -> dict[str, str]:
    return {text: source_sha256(text) for text in set(texts)}


def store_sources(session: Session, texts: Iterable[str]) -> dict[str, str]:
    """The digest of each text."""
    store_digested(session, digests := digests_of(texts))
    return digests


def store_digested(session: Session, digests: Mapping[str, str]) -> None:
    # Sorted, so that two batches with texts in common cannot deadlock.
    rows = [
        {"digest": digests[text], "data": text.encode()} for text in sorted(digests, key=digests.__getitem__)
    ]
    lock_sources(session, shared=True)
    insert_in_pieces(session, upsert(session, Source).on_conflict_do_nothing(), rows)


def source_text(session: Session, digest: str) -> str:
    return session.get_one(Source, digest).data.decode()
