"""kerneljudge serve"""

import contextlib
import resource
import socket
from typing import Annotated

import typer

from app.cli.service_setup import (
    await_workers,
    database_failures_explained,
    fail,
    open_database,
    run_assignments,
    supervised,
)
from common.logs import configure_logs
from common.settings import Settings
from kerneljudge.request import DeviceKind
from store.keys import list_keys
from worker.hardware.devices import find_devices
from worker.service.assignment import Assignment


def command(
    host: Annotated[str, typer.Option(help="Beyond loopback, submitting takes a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    device: Annotated[
        DeviceKind | None, typer.Option(help="Run on this kind alone. Default: every GPU, and the CPU.")
    ] = None,
    workers: Annotated[bool, typer.Option(help="Start this machine's workers too.")] = True,
) -> None:
    """Start the API, the pages and this machine's workers."""
    settings = Settings()
    configure_logs(settings, "api")
    assignments = _assignments(device) if workers else []
    listener = _listen(host, port)
    with open_database(settings) as database, database.session() as session:
        has_keys = any(not key.revoked_at for key in list_keys(session))

    with supervised(settings, assignments) as supervisor:
        # Imported while the workers start.
        from app.api.factory import create_app
        from app.api.request_checks import is_loopback
        from app.api.server import run_server

        address, port = listener.getsockname()[:2]
        with database_failures_explained():
            api = create_app(settings, loopback=is_loopback(address))
        await_workers(supervisor)
        print(f"kerneljudge is at http://{f'[{address}]' if ':' in address else address}:{port}", flush=True)
        print(_about_devices(assignments), flush=True)
        if api.state.service.keys_required and not has_keys:
            print("Submitting takes a key, and there is none yet: kerneljudge keys create AUTHOR", flush=True)
        run_server(api, listener)


def _assignments(device: DeviceKind | None) -> list[Assignment]:
    run_workers = run_assignments(device)
    if device is None and run_workers[0].name != "cpu":
        run_workers.append(Assignment(device=find_devices("cpu")[0], standby=True))
    return [Assignment(), *run_workers]


def _about_devices(assignments: list[Assignment]) -> str:
    devices = [one.device for one in assignments if one.device and not one.standby]
    if not devices:
        return "It has no workers of its own: start them with `kerneljudge worker`."
    if devices[0].kind == "cpu":
        return f"It grades on the CPU ({devices[0].name}). CUDA code is compiled and not run."
    return f"It grades on {', '.join(device.name for device in devices)}."


def _listen(host: str, port: int) -> socket.socket:
    """Comes first, so that a taken port is reported before any worker starts."""
    # Each long poll holds a descriptor.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        fail(f"Cannot listen on {host}:{port}: {error}. See --host and --port.", 1)
    # Connections inherit it. Without it, an answer sent in two pieces waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
