"""Connections to SQLite or PostgreSQL. Both behave as READ COMMITTED: each statement sees every commit."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, Insert, create_engine, event, exc, func, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from common.settings import Settings
from store.tables import Base
from store.write_lock import WriteLock

MIGRATIONS = Path(__file__).with_name("migrations")
MIGRATION_LOCK = 0x6B6A
POOL_SIZE = 10
"""The most connections that one process opens."""
ROWS_PER_INSERT = 500
LOCK_SECONDS = 10.0
"""How long a writer waits for another that holds SQLite's lock."""
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
"""What a database that is down, full or overloaded raises."""


class SchemaTooNew(RuntimeError):
    """A later release has migrated the database."""


def sqlite_file(settings: Settings) -> Path | None:
    """None if the database is PostgreSQL."""
    url = make_url(settings.database_url or "sqlite://")
    return Path(url.database or settings.database_file) if url.drivername == "sqlite" else None


class Database:
    def __init__(self, settings: Settings) -> None:
        file = sqlite_file(settings)
        self.engine = _sqlite_engine(file) if file else _postgresql_engine(str(settings.database_url))
        self._write_lock = file and WriteLock(Path(f"{file}-lock"))

    def session(self) -> Session:
        """A session that commits only when told to."""
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """A session that commits unless the block raises."""
        with self._writing(LOCK_SECONDS), self.session() as session, session.begin():
            yield session

    def raise_if_stuck(self) -> None:
        """If a write gave up on SQLite's lock, and the same process still holds it."""
        if self._write_lock:
            self._write_lock.raise_if_stuck()

    def _writing(self, seconds: float | None) -> AbstractContextManager[None]:
        return self._write_lock.held(seconds) if self._write_lock else nullcontext()

    def migrate(self) -> None:
        """Brings the schema up to date, all or nothing. Any number of processes may call it at once."""
        from alembic import command, config, migration, script

        options = config.Config()
        options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        scripts = script.ScriptDirectory.from_config(options)
        with self.engine.connect() as connection:
            current = migration.MigrationContext.configure(connection).get_current_revision()
        if current == scripts.get_current_head():
            return
        known = {revision.revision for revision in scripts.walk_revisions()}
        # No time limit: another process may be migrating millions of rows.
        with self._writing(None), self.engine.begin() as connection:
            if self._write_lock is None:
                connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            else:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            current = migration.MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise SchemaTooNew(f"The database is at revision {current}, from a later kerneljudge.")
            options.attributes["connection"] = connection
            command.upgrade(options, "head")

    def close(self) -> None:
        self.engine.dispose()


def _postgresql_engine(url: str) -> Engine:
    """Keeps no state in a connection, since PgBouncer may give each transaction another."""
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_use_lifo=True,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={"connect_timeout": 5, "tcp_user_timeout": 30_000, "prepare_threshold": None},
    )

    @event.listens_for(engine, "begin")
    def configure(connection: Connection) -> None:
        # A machine that vanishes in mid-transaction must not keep its row locks.
        connection.exec_driver_sql(
            "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL jit = off"
        )

    return engine


def _sqlite_engine(file: Path) -> Engine:
    file.parent.mkdir(parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)
    engine = create_engine(
        make_url("sqlite://").set(database=str(file)),
        pool_size=POOL_SIZE,
        max_overflow=0,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args={"timeout": LOCK_SECONDS, "isolation_level": "IMMEDIATE"},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA journal_size_limit=67108864")

    return engine


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)


def insert_in_pieces(session: Session, statement: Insert, rows: Sequence[Mapping[str, Any]]) -> None:
    """PostgreSQL ends a transaction that stays silent, as one does while many rows are made ready."""
    for start in range(0, len(rows), ROWS_PER_INSERT):
        session.execute(statement.execution_options(render_nulls=True), rows[start : start + ROWS_PER_INSERT])


def clock(session: Session) -> float:
    """Seconds since 1970 by the database, so that machines whose clocks differ agree on leases."""
    if session.get_bind().dialect.name == "sqlite":
        return time.time()
    return float(session.execute(select(func.extract("epoch", func.clock_timestamp()))).scalar_one())


def follow_index_order(session: Session) -> None:
    """For this transaction. A queue outgrows its statistics at once, and PostgreSQL then sorts all of it."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text("SET LOCAL enable_sort = off"))
