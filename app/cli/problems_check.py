"""kerneljudge problems check"""

import signal
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.batch.read.items import Skipped, Unreadable
from app.batch.terminal import printable, remark
from app.cli.known_problems import added_problems
from app.cli.reference_files import references_in
from app.errors import UsageError, not_added
from common.settings import Settings
from kerneljudge.problem_keys import problem_key
from kerneljudge.request import DeviceKind, Dtype, GradeRequest, Size
from problems import instance_of, is_built_in


def check(
    names: Annotated[
        list[str], typer.Argument(metavar="PATH|KEY", help="What `problems add` takes, or a problem's key.")
    ],
    dtype: Annotated[Dtype, typer.Option(help="What floating inputs and weights are cast to.")] = "fp32",
    device: Annotated[DeviceKind | None, typer.Option(help="Default: a GPU if there is one.")] = None,
    size: Annotated[Size, typer.Option(help="For the built-in problems.")] = "full",
    as_json: Annotated[bool, typer.Option("--json", help="Print one object a line.")] = False,
) -> None:
    """Say what the judge makes of references: shapes, trials, limits, memory, torch's time, weaknesses.

    Exits 2 if one cannot be read or does not work, after checking the rest, and 1 if the judge fails.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    settings, requests, status = Settings(), [], 0
    for name in names:
        try:
            for each in _named(settings, name):
                if isinstance(each, Unreadable):
                    remark(f"{each.source}: {each.reason}.")
                    status = 2
                else:
                    requests.append(each.model_copy(update={"dtype": dtype, "size": size}))
        except UsageError as error:
            remark(str(error))
            status = 2
    try:
        raise typer.Exit((_check_all(settings, requests, device, as_json) if requests else 0) or status)
    except KeyboardInterrupt:
        raise typer.Exit(130) from None


def _named(settings: Settings, name: str) -> Iterator[GradeRequest | Unreadable]:
    if Path(name).exists():
        found = [each for each in references_in(Path(name)) if not isinstance(each, Skipped)]
        if not found:
            raise UsageError(f"{name} holds no reference that can be graded.")
        for each in found:
            yield (
                each
                if isinstance(each, Unreadable)
                else GradeRequest(problem=each.key, reference=each.source, code="")
            )
        return
    try:
        key = problem_key(name)
    except ValueError:
        key = None
    if key is None or name.endswith(".py"):
        raise UsageError(f"{name}: there is no such file, and it is not a problem's key.")
    added = added_problems(settings, [key]).get(key)
    if not added and not is_built_in(key):
        raise UsageError(not_added(key))
    yield GradeRequest(problem=key, reference=added.source if added else None, code="")


def _check_all(
    settings: Settings, requests: list[GradeRequest], kind: DeviceKind | None, as_json: bool
) -> int:
    # Imported late, so that listing the problems stays quick.
    from app.cli.problem_facts import ProblemFacts
    from worker.execute.errors import DeviceUnhealthy, JudgeFault, ReferenceFault
    from worker.execute.executor import DeviceExecutor
    from worker.hardware.devices import NoDevice, find_devices
    from worker.sandbox import SandboxUnavailable

    statuses = set()
    try:
        with closing(DeviceExecutor(settings, find_devices(kind)[0])) as executor:
            for request in requests:
                instance = instance_of(request)
                facts = ProblemFacts(
                    problem_key=str(request.problem_key),
                    reference_sha256=request.reference_sha256,
                    dtype=request.dtype,
                    hardware=executor.device.name,
                )
                try:
                    facts.learn(instance, *executor.check(instance))
                except ReferenceFault as fault:
                    facts.fault = str(fault)
                    statuses.add(2)
                except JudgeFault as fault:
                    facts.fault = f"The judge failed: {fault}"
                    statuses.add(1)
                print(facts.model_dump_json() if as_json else printable(facts.text()), flush=True)
    except (NoDevice, SandboxUnavailable, DeviceUnhealthy) as error:
        remark(str(error))
        return 2 if isinstance(error, NoDevice) else 1
    return min(statuses, default=0)
