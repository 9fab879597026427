"""kerneljudge prompt"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.known_problems import added_problems
from app.errors import describe, not_added
from common.extract.prompts import Prompt
from common.settings import Settings
from common.text import NotText, read_script
from kerneljudge.problem_keys import problem_key, problem_number
from kerneljudge.request import (
    MAX_REFERENCE_BYTES,
    REFERENCE_TOO_LONG,
    DeviceKind,
    Dtype,
    Language,
    Size,
    is_too_long,
)
from problems import Matmul, Reference, get_matmul, is_built_in
from problems.prompt import DEVICE_OF, prompt_for
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import find_devices


def command(
    problem: Annotated[str | None, typer.Argument(help="A number, or a key such as level2/76.")] = None,
    reference: Annotated[Path | None, typer.Option(help="A reference's file, in place of a problem.")] = None,
    size: Annotated[Size, typer.Option(help="The size that the answer will be graded at.")] = "full",
    dtype: Annotated[Dtype, typer.Option(help="The dtype that the answer will be graded in.")] = "fp32",
    language: Annotated[Language | None, typer.Option(help="What to ask for. Default: cuda.")] = None,
    device: Annotated[DeviceKind, typer.Option(help="cpu asks for C++ instead of CUDA.")] = "cuda",
) -> None:
    """Print the text to hand to a model. It names this machine's GPU and toolchain."""
    if (problem is None) == (reference is None):
        raise typer.BadParameter("Give either a problem or --reference.")
    language = language or ("cpp" if device == "cpu" else "cuda")
    if device == "cpu" and language != "cpp":
        raise typer.BadParameter(f"--language {language} needs a GPU, and the device is the CPU.")
    asked = _read(reference) if reference else _named(str(problem))
    device = DEVICE_OF[language]
    local = find_devices("cpu" if device == "cpu" else None)[0]
    if local.kind == device:
        hardware = local.name + (f" (compute capability {local.arch})" if device == "cuda" else "")
        toolchain = find_toolchain(Settings()).versions
    else:
        hardware, toolchain = None, {}
        note = "No GPU was found, so the prompt names none. To be graded here, ask with --language cpp."
        typer.echo(note, err=True)
    text = prompt_for(asked, size, hardware=hardware, toolchain=toolchain, dtype=dtype, language=language)
    typer.echo(text, nl=False)


def _named(problem: str) -> Matmul | Reference:
    try:
        key = problem_key(problem)
        added = added_problems(Settings(), [key])
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    if is_built_in(key):
        return get_matmul(problem_number(key))
    if key not in added:
        raise typer.BadParameter(not_added(key))
    return Reference(added[key].source)


def _read(path: Path) -> Reference:
    try:
        source = read_script(path)
    except (OSError, NotText) as error:
        raise typer.BadParameter(f"{path}: {describe(error)}.", param_hint="--reference") from None
    if is_too_long(source, MAX_REFERENCE_BYTES):
        raise typer.BadParameter(REFERENCE_TOO_LONG, param_hint="--reference")
    if "Model" not in Prompt(source).names:
        raise typer.BadParameter(f"{path} does not define Model.", param_hint="--reference")
    return Reference(source)
