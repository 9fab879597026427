"""kerneljudge prompt"""

from typing import Annotated

import typer

from kerneljudge.request import DeviceKind, Size
from kerneljudge.settings import Settings
from problems import UnknownProblem, get_matmul
from problems.prompt import prompt_for
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import find_devices


def command(
    number: Annotated[int, typer.Argument(metavar="N", help="The problem's number.")],
    size: Annotated[Size, typer.Option(help="The size that the answer will be graded at.")] = "full",
    device: Annotated[DeviceKind, typer.Option(help="cpu asks for C++ instead of CUDA.")] = "cuda",
) -> None:
    """Print the text to hand to a model. It names this machine's GPU and toolchain."""
    try:
        problem = get_matmul(number)
    except UnknownProblem as error:
        raise typer.BadParameter(str(error), param_hint="N") from None
    local = find_devices("cpu" if device == "cpu" else None)[0]
    if local.kind == device:
        hardware = local.name + (f" (compute capability {local.arch})" if device == "cuda" else "")
        toolchain = find_toolchain(Settings()).versions
    else:
        hardware, toolchain = None, {}
        note = "No GPU was found, so the prompt names none. To be graded here, ask with --device cpu."
        typer.echo(note, err=True)
    typer.echo(prompt_for(problem, size, hardware=hardware, toolchain=toolchain, device=device), nl=False)
