"""Runs a reference in plain torch, with none of the judge's code and no sandbox."""

import contextlib
import io
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any
from unittest import mock

import numpy
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from benchmarks.public import PublicReference

# Meta tensors import this, which takes a second. A driver that was started here would break every fork.
with mock.patch.object(torch.cuda, "is_available", return_value=False):
    import torch._dynamo

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "benchmarks.sweep", "benchmarks.batches"])
_WARM_UP_CALLS, _TIMED_CALLS = 3, 15


def in_a_process(seconds: float, function: Callable[..., dict], *arguments: Any) -> dict:
    """What the function returns, or {"error": ...}. The process's end frees the GPU, also after a fault."""
    ours, theirs = _FORKS.Pipe(duplex=False)
    process = _FORKS.Process(target=_answer, args=(theirs, function, arguments), daemon=True)
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(seconds) else {"error": f"It took over {seconds:g} s."}
    except EOFError:
        return {"error": "The process crashed."}
    finally:
        process.kill()
        process.join()
        ours.close()


def _answer(line: Connection, function: Callable[..., dict], arguments: tuple) -> None:
    try:
        with torch.no_grad(), contextlib.redirect_stderr(io.StringIO()):
            line.send(function(*arguments))
    except Exception as error:
        line.send({"error": f"{type(error).__name__}: {error}"[:300]})


def seed_all(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed)
    torch.manual_seed(seed)


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


class PlainModel:
    def __init__(self, reference: PublicReference, device: str) -> None:
        self.device = device
        self._names: dict[str, Any] = {"__name__": "reference"}
        seed_all(0)
        exec(reference.source, self._names)
        self.module = self._made(lambda: self._construct(reference.entry_point)).to(device)

    def draw(self, seed: int) -> list[Any]:
        seed_all(seed)
        inputs = self._made(self._names["get_inputs"])
        inputs = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
        return tree_map_only(torch.Tensor, lambda each: each.to(self.device), inputs)

    def _construct(self, name: str) -> torch.nn.Module:
        match self._names["get_init_inputs"]() or []:
            case dict(named):
                return self._names[name](**named)
            case [list(positional), dict(named)]:
                return self._names[name](*positional, **named)
            case positional:
                return self._names[name](*positional)

    def _made(self, make: Callable[[], Any]) -> Any:
        """On the device where that works, since the host takes seconds to draw gigabytes."""
        try:
            with torch.device(self.device):
                return make()
        except (RuntimeError, TypeError):
            if self.device == "meta":
                raise
            return make()


class _LargestResult(TorchFunctionMode):
    nbytes = 0

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        result = func(*args, **kwargs or {})
        self.nbytes = max(self.nbytes, sum(each.nbytes for each in tensors_in(result)))
        return result


def footprint(reference: PublicReference) -> dict:
    """Roughly the GPU memory that judging it takes, found without allocating any."""
    model = PlainModel(reference, "meta")
    inputs = model.draw(0)
    with _LargestResult() as largest:
        outputs = model.module(*inputs)
    moved = sum(each.nbytes for each in tensors_in([inputs, outputs]))
    weights = sum(each.nbytes for each in model.module.parameters())
    return {"bytes": 5 * moved + 4 * weights + 8 * largest.nbytes}


def runs(reference: PublicReference, device: str) -> dict:
    model = PlainModel(reference, device)
    outputs = tensors_in(model.module(*model.draw(0)))
    return {"finite": all(bool(each.isfinite().all()) for each in outputs)}


def default_time(reference: PublicReference, device: str) -> dict:
    """torch with its own defaults: the median of single calls between CUDA events, with a cleared cache."""
    model = PlainModel(reference, device)
    inputs, cache = model.draw(0), torch.empty(256 << 20, dtype=torch.uint8, device=device)
    times = []
    for _ in range(_WARM_UP_CALLS + _TIMED_CALLS):
        cache.zero_()
        times.append(_call_ms(lambda: model.module(*inputs), device))
    return {"event_ms": statistics.median(times[_WARM_UP_CALLS:])}


def _call_ms(call: Callable[[], object], device: str) -> float:
    if device == "cpu":
        began = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - began)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end)
