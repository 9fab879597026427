"""Who is asking, and what they may see."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement

from store.tables import Batch, Submission


@dataclass(frozen=True)
class Caller:
    """The holder of a key, or with no fields anyone at all."""

    key_id: str | None = None
    author: str | None = None
    needs_no_key: bool = False
    """The server takes work from whoever reaches it."""

    @property
    def may_submit(self) -> bool:
        return self.needs_no_key or self.key_id is not None

    def owns(self, work: Submission | Batch) -> bool:
        """Work that came without a key has no owner, since anyone can give any name."""
        return work.key_id is not None and work.author == self.author

    def may_cancel(self, work: Submission | Batch) -> bool:
        return self.may_submit if work.key_id is None else self.owns(work)


def visible_to(caller: Caller, table: type[Submission] | type[Batch] = Submission) -> ColumnElement[bool]:
    """Belongs in every query for submissions or batches. An author owns them, so keys can be replaced."""
    public = ~table.private
    return public if caller.key_id is None else public | (table.author == caller.author)
