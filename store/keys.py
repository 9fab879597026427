"""API keys. Only a digest is stored; a secret has 256 random bits, so a fast hash is enough."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from store.access import Caller
from store.database import clock
from store.tables import ApiKey, utc_now

MINUTE = 60.0


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(
    session: Session, author: str, *, rate_per_minute: int | None = None, max_queued: int | None = None
) -> tuple[ApiKey, str]:
    """The new key and its secret, which cannot be had again."""
    key_id = secrets.token_hex(4)
    secret = f"kj_{key_id}_{secrets.token_urlsafe(32)}"
    key = ApiKey(
        id=key_id,
        digest=_digest(secret),
        author=author,
        rate_per_minute=rate_per_minute,
        max_queued=max_queued,
    )
    session.add(key)
    session.flush()
    return key, secret


def find_caller(session: Session, secret: str) -> Caller | None:
    key = session.scalar(select(ApiKey).where(ApiKey.digest == _digest(secret), ApiKey.revoked_at.is_(None)))
    return Caller(key.id, key.author) if key else None


def list_keys(session: Session) -> list[ApiKey]:
    return list(session.scalars(select(ApiKey).order_by(ApiKey.created_at)))


def revoke_key(session: Session, key_id: str) -> bool:
    """False if there is no such key."""
    key = session.get(ApiKey, key_id)
    if key and not key.revoked_at:
        key.revoked_at = utc_now()
    return key is not None


def lock_key(session: Session, key_id: str) -> ApiKey:
    """Makes one key's posts take turns, so that its limits hold across API processes."""
    return session.get_one(ApiKey, key_id, with_for_update={"key_share": True})


def spend_post(session: Session, key: ApiKey, per_minute: int) -> float:
    """Counts a post and returns 0, or the seconds until one is allowed. A minute's worth may come at once."""
    now = clock(session)
    spent_until = max(key.spent_until, now) + MINUTE / per_minute
    if spent_until > now + MINUTE:
        return spent_until - (now + MINUTE)
    key.spent_until = spent_until
    return 0.0
