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
from app.batch.read.catalog import Catalog, read_reference
from app.batch.read.choice import ProblemChoice
from app.batch.read.discovery import discover
from app.batch.read.fields import Fields
from app.batch.read.inputs import Inputs
from app.batch.read.items import BadRow
from app.batch.remote import connect, problems_on, setup_on
from app.batch.selection import level_and_number, parse_selection
from app.batch.session import EXIT_INTERRUPTED, EXIT_OUR_FAULT, EXIT_USAGE, HOW_TO_ADD, grade_all
from app.batch.terminal import remark
from app.batch.write.out_folder import OutFolder
from app.batch.write.outputs import ResultFiles
from app.cli.known_problems import added_problems
from app.errors import UsageError, describe
from common.settings import Settings
from kerneljudge.errors import ClientError, Refused
from kerneljudge.problem_keys import key_of_file, problem_key
from kerneljudge.request import DeviceKind, Dtype, GradeRequest, Precision, Size
from kerneljudge.result import RULES_VERSION
from kerneljudge.wire import Submitter
from problems.named import NamedProblem
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import NoDevice, find_devices
from worker.sandbox import SandboxUnavailable

_DEFAULTS = GradeRequest(problem=0, code="")
_ROW_OPTIONS = {"dtype", "precision", "repair", "timeout", "compile_baseline", "diagnose"}
_RESUME = "The same command goes on from here."

_option = partial(typer.Option, rich_help_panel="Grading")
_file_option = partial(typer.Option, rich_help_panel="Input and output")
_server_option = partial(typer.Option, rich_help_panel="On a server (its key goes in KERNELJUDGE_KEY)")


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Scripts, responses, folders or tables; - is stdin."),
    ],
    problem: Annotated[
        str | None,
        _option(metavar="KEY", help="A number, or a key such as level2/76. Default: from each name or row."),
    ] = None,
    reference: Annotated[
        Path | None, _option(metavar="FILE", help="Grade against this file's Model.")
    ] = None,
    problems: Annotated[
        str | None, _option(metavar="LIST", help="Grade only these, as 1-6,9 or level2/1-50.")
    ] = None,
    level: Annotated[
        int | None, _option(metavar="N", min=1, max=99, help="The level of whatever names none. Default: 1.")
    ] = None,
    dtype: Annotated[Dtype, _option(help="What floating inputs and weights are cast to.")] = _DEFAULTS.dtype,
    size: Annotated[Size | None, _option(help="Default: full on a GPU, small on the CPU.")] = None,
    device: Annotated[DeviceKind | None, _option(help="Default: a GPU if there is one.")] = None,
    precision: Annotated[
        Precision, _option(help="The coarsest arithmetic that passes.")
    ] = _DEFAULTS.precision,
    repair: Annotated[bool, _option("--repair", help="Drop flags meant for another toolchain.")] = False,
    timeout: Annotated[float, _option(metavar="S", help="Limit of one call of forward.")] = _DEFAULTS.timeout,
    compile_baseline: Annotated[
        bool, _option("--compile-baseline", help="Also time torch.compile, for speedup_vs_compile.")
    ] = False,
    diagnose: Annotated[
        bool, _option("--diagnose", help="Then run compute-sanitizer if it failed, or else Nsight Compute.")
    ] = False,
    field: Annotated[
        list[str] | None,
        _file_option(metavar="ROLE=NAME", help="A table's name for problem, sample, turn, code and so on."),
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

    Exits 0 when each got a verdict, 1 after an internal_error, 2 on bad usage, input or references.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            submitter = Submitter(author=author, model=model, private=private, gpu=gpu)
            options = GradeRequest(
                problem=0,
                code="",
                dtype=dtype,
                precision=precision,
                repair=repair,
                timeout=timeout,
                compile_baseline=compile_baseline,
                diagnose=diagnose,
            )
            fields = Fields(field or [])
            spool = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            files = discover(paths, fields, spool, reference)
            catalog = Catalog(partial(problems_on, server) if server else _added_here)
            choice = _choice(catalog, problem, reference, level, problems, files[0].path.parent)
            inputs = Inputs(files, fields, choice, options.model_dump(include=_ROW_OPTIONS) | {"size": size})
            inputs.check()
            folder = OutFolder(out, (file.path for file in files if file.named)) if out else None
            journal = _journal(stack, folder, fresh)
            if server is None:
                setup, backend = _here(stack, device, submitter)
            else:
                setup = setup_on(server, device, submitter.gpu)
                backend = stack.enter_context(connect(server, submitter, journal, announce=True))
            size = _announce(
                setup, size, chosen=device is not None, where="The server" if server else "This machine"
            )
            options = options.model_copy(update={"size": size, "device": setup.device})
            graded_folders = [path for path in paths if path.is_dir()]
            results = ResultFiles(folder, graded_folders, inputs.columns) if folder else None
            status = grade_all(Engine(backend, journal, options, setup), inputs, results, as_json)
    except ValidationError as error:
        status = _fail(EXIT_USAGE, *(f"--{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()))
    except (UsageError, NoDevice, Refused) as error:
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


def _added_here() -> dict[str, NamedProblem]:
    added = added_problems(Settings())
    return {key: NamedProblem(key, each.source, each.sha256, each.file_name) for key, each in added.items()}


def _choice(
    catalog: Catalog,
    problem: str | None,
    reference: Path | None,
    level: int | None,
    problems: str | None,
    folder: Path,
) -> ProblemChoice:
    selection = parse_selection("all" if problems is None else problems, level)
    try:
        key = None if problem is None else problem_key(problem, level)
    except ValueError as error:
        raise UsageError(f"--problem {problem}: {error}") from None
    try:
        if reference:
            label = key or key_of_file(reference)
            given = catalog.carried(read_reference(reference), label, reference.name)
            # One of KernelBench's is not the reference of a folder's other problems.
            return ProblemChoice(catalog, label if level_and_number(label) else key, given, level, selection)
        if key and not catalog.find(key, folder):
            raise UsageError(f"There is no problem {problem}. {HOW_TO_ADD}")
    except BadRow as error:
        raise UsageError(f"{'--reference' if reference else '--problem'}: {error}.") from None
    return ProblemChoice(catalog, key, None, level, selection)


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
    setup = GradingSetup(first.kind, (first.name,), RULES_VERSION, (find_toolchain(Settings()).versions,))
    return setup, LocalBackend(stack, device)


def _announce(setup: GradingSetup, size: Size | None, chosen: bool, where: str) -> Size:
    """Says what the times will be from, and settles the size."""
    on_cpu = setup.device == "cpu"
    if on_cpu and not chosen:
        remark(f"{where} has no GPU: C++ and torch run on its CPU, and CUDA code is compiled but not run.")
    default = " (the default on a CPU; see --size)" if on_cpu and not size else ""
    size = size or ("small" if on_cpu else "full")
    remark(f"Grading on {' and '.join(setup.hardware)}, with built-in problems at size {size}{default}.")
    return size
