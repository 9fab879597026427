"""KernelBench's procedure for script.py: stock load_inline, five allclose trials and 100 timed calls.

Arguments: none to build only, or DEVICE LOCK_FILE, and for a built-in problem its NUMBER and SIZE. The
reference is reference.py. Processes that share the lock file build side by side and take turns on the device.
Writes report.json after each step, so that it can be ended at any time.
"""

import contextlib
import fcntl
import importlib.util
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils import cpp_extension
from torch.utils._pytree import tree_leaves, tree_map_only

from problems import get_matmul
from problems.matmul import Matmul

TRIALS, WARM_UP_CALLS, TIMED_CALLS, TOLERANCE = 5, 3, 100, 1e-4
_STRUCTURES = {
    "dense": lambda x: x,
    "symmetric": lambda x: (x + x.T) / 2,
    "upper": torch.triu,
    "lower": torch.tril,
}
report: dict[str, Any] = {}


def note(**facts: Any) -> None:
    report.update(facts)
    Path("draft.json").write_text(json.dumps(report))
    Path("draft.json").replace("report.json")


@contextlib.contextmanager
def counted_as(name: str) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        note(**{name: report.get(name, 0) + time.monotonic() - started})


def load_script(path: Path, beside: ModuleType | None = None) -> ModuleType:
    """A solution sees its reference's globals."""
    spec = importlib.util.spec_from_file_location(path.stem, path.absolute())
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if beside:
        vars(module).update({key: value for key, value in vars(beside).items() if not key.startswith("__")})
    spec.loader.exec_module(module)
    return module


def construct(model_class: Callable[..., Any], reference: ModuleType) -> Any:
    torch.manual_seed(42)
    arguments = getattr(reference, "get_init_inputs", list)()
    torch.manual_seed(42)
    match arguments or []:
        case dict(named):
            return model_class(**named)
        case [list(positional), dict(named)]:
            return model_class(*positional, **named)
        case positional:
            return model_class(*positional)


def matmul_inputs(problem: Matmul, size: Any, device: str) -> list[Any]:
    """Drawn on the device. KernelBench draws them on the host, which would only make this baseline slower."""
    shapes = zip(problem.operands, problem.input_shapes(size), strict=True)
    tensors = [_STRUCTURES[operand.structure](torch.rand(shape, device=device)) for operand, shape in shapes]
    return tensors if problem.scalar is None else [*tensors, problem.scalar]


@counted_as("input_seconds")
def reference_inputs(reference: ModuleType, device: str) -> list[Any]:
    """Drawn on the host and copied, as KernelBench does."""
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), list(reference.get_inputs()))


def call_ms(model: Any, arguments: list[Any], device: str) -> float:
    if device == "cpu":
        started = time.perf_counter()
        model(*arguments)
        return 1000 * (time.perf_counter() - started)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in "ab")
    start.record()
    model(*arguments)
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end)


def median_ms(model: Any, arguments: list[Any], device: str) -> float:
    times = [call_ms(model, arguments, device) for _ in range(WARM_UP_CALLS + TIMED_CALLS)]
    return statistics.median(times[WARM_UP_CALLS:])


@torch.no_grad()
def grade(original: Any, model: Any, draw: Callable[[], list[Any]], device: str) -> None:
    original, model = original.to(device), model.to(device)
    passed = True
    for _ in range(TRIALS):
        arguments = draw()
        for pair in zip(tree_leaves(original(*arguments)), tree_leaves(model(*arguments)), strict=True):
            passed &= torch.allclose(*pair, atol=TOLERANCE, rtol=TOLERANCE)
    if not passed:
        note(outcome="wrong")
        return
    arguments = draw()
    note(outcome="correct", event_ms=median_ms(model, arguments, device))
    median_ms(original, arguments, device)  # A speedup needs it.


def main(device: str = "", lock_file: str = "", number: str = "", size: str = "") -> None:
    cpp_extension.load_inline = counted_as("build_seconds")(cpp_extension.load_inline)
    note(outcome="not compiled")
    if not device:
        load_script(Path("script.py")).ModelNew()
        note(outcome="compiled")
        return
    reference = load_script(Path("reference.py"))
    script = load_script(Path("script.py"), beside=reference)
    original, model = (construct(each, reference) for each in (reference.Model, script.ModelNew))
    draw = partial(reference_inputs, reference, device)
    if number:
        draw = partial(matmul_inputs, get_matmul(int(number)), size, device)
    with open(lock_file, "w") as lock:
        note(outcome="failed", ready_at=time.monotonic())
        fcntl.flock(lock, fcntl.LOCK_EX)
        note(turn_at=time.monotonic())
        with counted_as("device_seconds"):
            grade(original, model, draw, device)
        del original, model
        torch.cuda.empty_cache()


if __name__ == "__main__":
    main(*sys.argv[1:])
