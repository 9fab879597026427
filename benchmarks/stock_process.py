"""KernelBench's procedure for script.py: stock load_inline, five allclose trials and 100 timed calls.

Arguments: none to build only, or PROBLEM SIZE DEVICE LOCK_FILE. Processes that share the lock file build side
by side and take turns on the device. Writes report.json.
"""

import fcntl
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

from problems import get_matmul
from problems.matmul import Matmul
from worker.runner.script import load_script

TRIALS, WARM_UP_CALLS, TIMED_CALLS, TOLERANCE = 5, 3, 100, 1e-4
_STRUCTURES = {
    "dense": lambda x: x,
    "symmetric": lambda x: (x + x.T) / 2,
    "upper": torch.triu,
    "lower": torch.tril,
}


def inputs(problem: Matmul, size: Any, device: str) -> list[Any]:
    """Drawn on the device. KernelBench draws them on the host, which would only make this baseline slower."""
    shapes = zip(problem.operands, problem.input_shapes(size), strict=True)
    tensors = [_STRUCTURES[operand.structure](torch.rand(shape, device=device)) for operand, shape in shapes]
    return tensors if problem.scalar is None else [*tensors, problem.scalar]


def event_ms(model: Any, arguments: list[Any]) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in "ab")
    start.record()
    model(*arguments)
    end.record()
    torch.cuda.synchronize()
    return start.elapsed_time(end)


@torch.no_grad()
def grade(model: Any, problem: Matmul, size: Any, device: str) -> dict[str, Any]:
    Path("reference.py").write_text(problem.reference_script())
    reference = load_script(Path("reference.py")).Model()
    for _ in range(TRIALS):
        arguments = inputs(problem, size, device)
        if not torch.allclose(reference(*arguments), model(*arguments), atol=TOLERANCE, rtol=TOLERANCE):
            return {"outcome": "wrong"}
    calls = range(WARM_UP_CALLS + TIMED_CALLS)
    if device == "cpu":
        for _ in calls:
            model(*arguments)
        return {"outcome": "correct"}
    times = [event_ms(model, arguments) for _ in calls]
    return {"outcome": "correct", "event_ms": statistics.median(times[WARM_UP_CALLS:])}


def main(arguments: list[str]) -> None:
    report: dict[str, Any] = {"outcome": "not compiled", "build_seconds": 0.0}
    load_inline = cpp_extension.load_inline

    def timed_load_inline(*args: Any, **kwargs: Any) -> Any:
        started = time.monotonic()
        try:
            return load_inline(*args, **kwargs)
        finally:
            report["build_seconds"] += time.monotonic() - started

    cpp_extension.load_inline = timed_load_inline
    try:
        model = load_script(Path("script.py").absolute()).ModelNew()
        report["outcome"] = "compiled"
        if arguments:
            number, size, device, lock_file = arguments
            report["outcome"] = "failed"
            with open(lock_file, "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                began = time.monotonic()
                report |= grade(model, get_matmul(int(number)), size, device)
                report["device_seconds"] = time.monotonic() - began
                torch.cuda.empty_cache()
    finally:
        Path("report.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1:])
