"""What the commands that use the service's database have in common."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NoReturn

import typer
from sqlalchemy.exc import DatabaseError

from kerneljudge.request import DeviceKind
from kerneljudge.settings import Settings
from kerneljudge.store.database import UNAVAILABLE, Database, SchemaTooNew
from worker.hardware.devices import NoDevice, find_devices
from worker.service.assignment import Assignment
from worker.service.supervisor import Supervisor


class Terminated(BaseException):
    """SIGTERM, raised as Ctrl-C raises KeyboardInterrupt."""


def fail(message: str, status: int = 2) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(status)


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """The database, migrated. Its failures end the command with a message."""
    try:
        with closing(Database(settings)) as database:
            database.migrate()
            yield database
    except SchemaTooNew as error:
        fail(f"{error} Upgrade this installation.", 1)
    except (*UNAVAILABLE, DatabaseError, OSError) as error:
        fail(f"The database cannot be used: {getattr(error, 'orig', error)}", 1)


def run_assignments(kind: DeviceKind | None) -> list[Assignment]:
    try:
        return [Assignment(device=device) for device in find_devices(kind)]
    except NoDevice as error:
        fail(str(error))


def _terminate(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Terminated


@contextmanager
def supervised(settings: Settings, assignments: Sequence[Assignment]) -> Iterator[Supervisor]:
    """Workers for the length of the block. SIGTERM lets them finish their jobs; Ctrl-C does not."""
    signal.signal(signal.SIGTERM, _terminate)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    supervisor = Supervisor(settings, assignments)
    finish_jobs = False
    try:
        yield supervisor
    except Terminated:
        finish_jobs = True
    except KeyboardInterrupt:
        pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        supervisor.stop(finish_jobs=finish_jobs)


def await_workers(supervisor: Supervisor) -> None:
    if not supervisor.wait_until_started():
        fail("A worker could not start; its reason is above. `kerneljudge doctor` checks this machine.", 1)
