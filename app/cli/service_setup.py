"""What the commands that use the service's database have in common."""

import logging
import signal
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NoReturn

import typer
from sqlalchemy.exc import DatabaseError

from common.settings import Settings
from kerneljudge.request import DeviceKind
from store.database import UNAVAILABLE, Database, SchemaTooNew, sqlite_file
from worker.hardware.devices import NoDevice, find_devices
from worker.service.assignment import Assignment
from worker.service.supervisor import Supervisor


class Stopped(BaseException):
    """The first SIGTERM or Ctrl-C."""


def fail(message: str, status: int = 2) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(status)


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The database, migrated. Its failures end the command with a message."""
    with database_failures_explained():
        if outdated := outdated_sqlite(settings):
            fail(outdated, 1)
        with closing(Database(settings)) as database:
            database.migrate()
            yield database


@contextmanager
def database_failures_explained() -> Iterator[None]:
    try:
        yield
    except SchemaTooNew as error:
        fail(f"{error} Upgrade this installation.", 1)
    except (*UNAVAILABLE, DatabaseError, OSError) as error:
        fail(f"The database cannot be used: {getattr(error, 'orig', error)}", 1)


def outdated_sqlite(settings: Settings) -> str | None:
    if not sqlite_file(settings) or sqlite3.sqlite_version_info >= (3, 35):  # The first with RETURNING.
        return None
    return (
        f"This Python has SQLite {sqlite3.sqlite_version}, and the database needs 3.35. Use a Python that "
        "brings its own, as conda's and uv's do, or name a PostgreSQL server in KERNELJUDGE_DATABASE_URL."
    )


def run_assignments(kind: DeviceKind | None) -> list[Assignment]:
    try:
        return [Assignment(device=device) for device in find_devices(kind)]
    except NoDevice as error:
        fail(str(error))


@contextmanager
def supervised(settings: Settings, assignments: Sequence[Assignment]) -> Iterator[Supervisor]:
    """Workers for the length of the block. SIGTERM lets them finish their jobs; Ctrl-C does not."""
    if warning := settings.broker_warning:
        logging.getLogger(__name__).warning("%s", warning)
    supervisor = Supervisor(settings, assignments)
    stopping = finish_jobs = False

    def stop(number: int, _: object) -> None:
        nonlocal stopping, finish_jobs
        if not stopping:
            stopping, finish_jobs = True, number == signal.SIGTERM
            raise Stopped
        if number == signal.SIGINT:
            supervisor.hurry()

    try:
        with _stop_never_lost():
            signal.signal(signal.SIGTERM, stop)
            signal.signal(signal.SIGINT, stop)
            yield supervisor
    except BaseException:
        if not stopping:  # A library that is interrupted may raise an error of its own instead.
            raise
    finally:
        stopping = True
        supervisor.stop(finish_jobs=finish_jobs)


@contextmanager
def _stop_never_lost() -> Iterator[None]:
    """Python drops what is raised inside a finalizer. Stopped is then raised again a moment later."""
    report, running = sys.unraisablehook, True

    def raise_again(*_: object) -> None:
        if running:
            raise Stopped

    def dropped(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is Stopped:
            signal.signal(signal.SIGALRM, raise_again)
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        else:
            report(unraisable)

    sys.unraisablehook = dropped
    try:
        yield
    finally:
        running, sys.unraisablehook = False, report


def await_workers(supervisor: Supervisor) -> None:
    if not supervisor.wait_until_started():
        fail("A worker could not start; its reason is above. `kerneljudge doctor` checks this machine.", 1)
