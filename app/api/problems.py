"""/v1/problems"""

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from sqlalchemy.orm import Session

from app.api.context import SessionDep
from app.api.errors import documented
from kerneljudge.request import DeviceKind, Size
from kerneljudge.store.queue.workers import live_workers
from kerneljudge.wire import Label, ProblemShape, ProblemView, names_gpu
from problems import MATMULS, Matmul, UnknownProblem, get_matmul
from problems.prompt import prompt_for

router = APIRouter(prefix="/v1/problems", tags=["problems"])


def current_prompt(
    session: Session, problem: Matmul, size: Size, device: DeviceKind | None = None, gpu: str | None = None
) -> str:
    """The prompt for the hardware and toolchain that a submission with these options would meet."""
    workers = live_workers(session)
    if device is None:
        kinds = {worker.device for worker in workers if worker.device}
        device = "cpu" if kinds == {"cpu"} and not gpu else "cuda"
    for chosen in workers:
        if chosen.device == device and (not gpu or names_gpu(gpu, chosen.hardware or "")):
            builders = (worker for worker in workers if worker.role == "build" and worker.abi == chosen.abi)
            toolchain = next(builders, chosen).toolchain
            return prompt_for(problem, size, hardware=chosen.hardware, toolchain=toolchain, device=device)
    return prompt_for(problem, size, hardware=gpu, toolchain={}, device=device)


def _found(number: int) -> Matmul:
    try:
        return get_matmul(number)
    except UnknownProblem as error:
        raise HTTPException(404, str(error)) from error


def _view(problem: Matmul) -> ProblemView:
    sizes = {
        size: ProblemShape(
            inputs={operand.name: list(problem.shape(operand.axes, size)) for operand in problem.operands},
            output=list(problem.output_shape(size)),
            flops=problem.flops(size),
            bytes_moved=problem.bytes_moved(size),
        )
        for size in problem.sizes
    }
    return ProblemView(
        number=problem.number, title=problem.title, reference=problem.reference_script(), sizes=sizes
    )


@router.get("")
async def problems() -> list[ProblemView]:
    """List the problems."""
    return [_view(problem) for problem in MATMULS]


@router.get("/{number}", responses=documented(404))
async def problem(number: int) -> ProblemView:
    """Get one problem's reference and shapes."""
    return _view(_found(number))


@router.get("/{number}/prompt", response_class=PlainTextResponse, responses=documented(404))
def prompt(
    number: int, session: SessionDep, size: Size = "full", device: DeviceKind | None = None, gpu: Label = None
) -> str:
    """Get the text to hand to a model. It names the live workers' hardware and toolchain."""
    return current_prompt(session, _found(number), size, device, gpu)
