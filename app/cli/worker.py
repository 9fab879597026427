"""kerneljudge worker"""

import socket
import time
from typing import Annotated, Literal

import typer

from app.cli.service_setup import await_workers, fail, open_database, run_assignments, supervised
from common.logs import configure_logs
from common.settings import Settings
from kerneljudge.request import DeviceKind
from store.queue.workers import out_of_service, registered_workers
from worker.service.assignment import Assignment


def command(
    role: Annotated[
        Literal["build", "run", "both"], typer.Option(help="run starts one worker for each GPU.")
    ] = "both",
    device: Annotated[
        DeviceKind | None, typer.Option(help="Default: every GPU, or the CPU if there is none.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Start nothing; exit 0 if this host's workers take jobs.")
    ] = False,
) -> None:
    """Work for the service that KERNELJUDGE_DATABASE_URL and KERNELJUDGE_BROKER_URL name."""
    settings = Settings()
    configure_logs(settings, "supervisor")
    with open_database(settings) as database, database.session() as session:
        own = [one for one in registered_workers(session) if one.id.rsplit("-", 2)[0] == socket.gethostname()]
    if check:
        if trouble := out_of_service(own) if own else "This host has no live worker.":
            fail(trouble, 1)
        return

    assignments = [] if role == "run" else [Assignment()]
    if role != "build":
        assignments += run_assignments(device)
    with supervised(settings, assignments) as supervisor:
        await_workers(supervisor)
        print(f"Workers started: {', '.join(one.name for one in assignments)}", flush=True)
        while supervisor.can_work:
            time.sleep(0.5)
        fail("No worker can work on this machine; the reason is above.", 1)
