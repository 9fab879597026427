"""kerneljudge grade"""

import hashlib
import signal
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from app.batch.engine import Backend, Engine, GradingSetup
from app.batch.journal import Journal, open_journal, passing_journal
from app.batch.local import LocalBackend
from app.batch.read.discovery import discover
from app.batch.read.fields import Fields
from app.batch.read.inputs import Inputs
from app.batch.remote import connect
from app.batch.session import EXIT_INTERRUPTED, EXIT_OUR_FAULT, EXIT_USAGE, grade_all
from app.batch.terminal import remark
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import ResultFiles
from app.errors import UsageError, describe
from kerneljudge.errors import ClientError, Refused
from kerneljudge.request import DeviceKind, GradeRequest, Precision, Size
from kerneljudge.result import RULES_VERSION
from kerneljudge.settings import Settings
from kerneljudge.wire import Submitter
from problems import UnknownProblem, get_matmul
from worker.hardware.devices import NoDevice, find_devices
from worker.sandbox import SandboxUnavailable

_DEFAULTS = GradeRequest(problem=0, code="")
_RESUME = "The same command goes on from here."

_option = partial(typer.Option, rich_help_panel="Grading")
_file_option = partial(typer.Option, rich_help_panel="Input and output")
_server_option = partial(typer.Option, rich_help_panel="On a server (its key goes in KERNELJUDGE_KEY)")


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Scripts, responses, folders, JSONL, JSON or CSV; - is stdin."),
    ],
    problem: Annotated[int | None, _option(metavar="N", help="Default: from each name or row.")] = None,
    size: Annotated[Size | None, _option(help="Default: full on a GPU, small on the CPU.")] = None,
    device: Annotated[DeviceKind | None, _option(help="Default: a GPU if there is one.")] = None,
    precision: Annotated[
        Precision, _option(help="The coarsest arithmetic that passes.")
    ] = _DEFAULTS.precision,
    repair: Annotated[bool, _option("--repair", help="Drop flags meant for another toolchain.")] = False,
    timeout: Annotated[float, _option(metavar="S", help="Limit of one call of forward.")] = _DEFAULTS.timeout,
    field: Annotated[
        list[str] | None,
        _file_option(metavar="ROLE=NAME", help="A table's name for level, problem, sample, code or path."),
    ] = None,
    out: Annotated[Path | None, _file_option(metavar="DIR", help="Write the results here.")] = None,
    as_json: Annotated[bool, _file_option("--json", help="Print one result a line, in input order.")] = False,
    fresh: Annotated[
        bool, _file_option("--fresh", help="Forget earlier results instead of resuming.")
    ] = False,
    server: Annotated[str | None, _server_option(metavar="URL", help="Grade there, not here.")] = None,
    gpu: Annotated[str | None, _server_option(metavar="NAME", help="The GPU model, such as H100.")] = None,
    author: Annotated[str | None, _server_option(metavar="NAME", help="Who submits.")] = None,
    model: Annotated[
        str | None, _server_option(metavar="NAME", help="The model that wrote the code.")
    ] = None,
    private: Annotated[bool, _server_option("--private", help="Show it only to your own key.")] = False,
) -> None:
    """Build, check and time submissions.

    Exits 0 when each got a verdict, 1 after an internal_error, 2 on bad usage or unreadable input.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            submitter = Submitter(author=author, model=model, private=private, gpu=gpu)
            options = GradeRequest(problem=0, code="", precision=precision, repair=repair, timeout=timeout)
            if problem is not None:
                get_matmul(problem)
            fields = Fields(field or [])
            files = discover(paths, fields, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            inputs = Inputs(files, fields, problem)
            inputs.check()
            folder = OutFolder(out, (file.path for file in files if file.named)) if out else None
            journal = _journal(stack, folder, fresh)
            if server is None:
                setup, backend = _here(stack, device, submitter)
            else:
                setup, backend = stack.enter_context(connect(server, device, submitter, journal))
            size = _announce(
                setup, size, chosen=device is not None, where="The server" if server else "This machine"
            )
            options = options.model_copy(update={"size": size, "device": setup.device})
            results = ResultFiles(folder, [path for path in paths if path.is_dir()]) if folder else None
            status = grade_all(Engine(backend, journal, options, setup), inputs, results, as_json)
    except ValidationError as error:
        status = _fail(EXIT_USAGE, *(f"--{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()))
    except (UsageError, UnknownProblem, NoDevice, Refused) as error:
        status = _fail(EXIT_USAGE, str(error))
    except SandboxUnavailable as error:
        status = _fail(EXIT_OUR_FAULT, str(error))
    except ClientError as error:
        status = _fail(EXIT_OUR_FAULT, str(error), _RESUME)
    except BrokenPipeError:
        raise
    except OSError as error:
        status = _fail(
            EXIT_OUR_FAULT, f"{error.filename or 'Writing the results'}: {describe(error)}.", _RESUME
        )
    except KeyboardInterrupt:
        status = _fail(EXIT_INTERRUPTED, f"Interrupted. {_RESUME}")
    raise typer.Exit(status)


def _fail(status: int, *lines: str) -> int:
    remark("\n".join(lines))
    return status


def _journal(stack: ExitStack, folder: OutFolder | None, fresh: bool) -> Journal:
    try:
        if folder:
            return stack.enter_context(open_journal(folder.journal, fresh=fresh))
        same_command = [
            str(Path.cwd()),
            *(word for word in sys.argv[1:] if word not in ("--fresh", "--json")),
        ]
        name = hashlib.sha256(ascii(same_command).encode()).hexdigest()[:32]
        return stack.enter_context(passing_journal(Settings().home / "unfinished", name, fresh=fresh))
    except OSError as error:
        place = f"--out {folder.path}" if folder else f"KERNELJUDGE_HOME, {Settings().home}"
        raise UsageError(f"Cannot write to {place}: {describe(error)}.") from None


def _here(stack: ExitStack, device: DeviceKind | None, submitter: Submitter) -> tuple[GradingSetup, Backend]:
    if named := submitter.model_dump(exclude_defaults=True):
        raise UsageError(f"--{next(iter(named))} has a meaning only with --server.")
    first = find_devices(device)[0]

    setup = GradingSetup(first.kind, (first.name,), RULES_VERSION)
    return setup, LocalBackend(stack, device)


def _announce(setup: GradingSetup, size: Size | None, chosen: bool, where: str) -> Size:
    """Says what the times will be from, and settles the size."""
    on_cpu = setup.device == "cpu"
    if on_cpu and not chosen:
        remark(f"{where} has no GPU: C++ and torch run on its CPU, and CUDA code is compiled but not run.")
    default = " (the default on a CPU; see --size)" if on_cpu and not size else ""
    size = size or ("small" if on_cpu else "full")
    remark(f"Grading on {' and '.join(setup.hardware)} at size {size}{default}.")
    return size
