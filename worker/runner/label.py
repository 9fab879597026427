"""Observes whose code does the arithmetic: the submission's own, or a library's."""

import contextlib
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from types import FrameType

import torch

from problems.signature import Signature
from worker.ipc.description import ModelFacts
from worker.runner.extensions import is_extension_function
from worker.runner.gpu import Gpu
from worker.runner.kernel_origins import TORCH, Kernel
from worker.runner.operators import KINDS, TORCHS_NAMESPACES, OperatorTrace

_TORCHS_PLAIN_KERNEL = re.compile("^_ZN2at|N2at6native|at_cuda_detail")
_CHECKS = (torch.allclose, torch.isclose, torch.isfinite)
"""They multiply inside, and give only truth values."""
_MOST_LISTED = 12
_SHARE_OF_THE_WORK = 0.25
"""A light operator on less of the largest input than this only finishes what a kernel began."""


class Observer:
    """Sees torch's operators and calls into extensions. Too slow for timed calls."""

    def __init__(self, signature: Signature, model: ModelFacts | None, copies: Sequence[object]) -> None:
        """`copies` are where the runner itself may copy a watched call's outputs."""
        self.trace = OperatorTrace(ignored=copies)
        self.extension_worked = False
        self.saw_a_check = False
        self._model = model
        self._least_elements = _SHARE_OF_THE_WORK * max(spec.elements for spec in signature.inputs)
        self._watched_calls = 0
        self._calls_before: list[int] = []

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._watched_calls += 1
        # Compiled code would hide its operators, and Dynamo would try to compile these hooks.
        compiles = "torch._dynamo" in sys.modules
        with torch.compiler.set_stance("force_eager") if compiles else contextlib.nullcontext(), self.trace:
            sys.setprofile(self._on_python_event)
            try:
                yield
            finally:
                sys.setprofile(None)

    def library_operators(self, since: int = 0) -> list[str]:
        counted = KINDS[KINDS.index(self._model.counted_from if self._model else "heavy") :]
        return [
            f"torch.{name}"
            for name, kind, elements in self.trace.calls[since:]
            if kind == "heavy" or (kind in counted and elements >= self._least_elements)
        ]

    def replaced_an_operator(self) -> bool:
        seen = Counter(name for name, _, _ in self.trace.calls)
        expected = self._model.operators if self._model else {}
        return any(seen[name] < count * self._watched_calls for name, count in expected.items())

    def _on_python_event(self, frame: FrameType, event: str, called: object) -> None:
        if not event.startswith("c_"):
            return
        if is_extension_function(called) or _calls_custom_operator(frame):
            if event == "c_call":
                self._calls_before.append(len(self.trace.calls))
            elif self._calls_before:
                inside = self.library_operators(self._calls_before.pop())
                self.extension_worked |= event == "c_return" and not inside
        elif _is_check(called):
            self.saw_a_check = True
            if event == "c_call":
                self._calls_before.append(len(self.trace.calls))
            elif self._calls_before:
                del self.trace.calls[self._calls_before.pop() :]
        elif event == "c_call" and getattr(called, "__name__", "") == "numpy":
            # What numpy then does is out of sight, so handing it a tensor counts as its work.
            self.trace.note("Tensor.numpy", "heavy", getattr(called, "__self__", None))


def _is_check(called: object) -> bool:
    is_method = isinstance(getattr(called, "__self__", None), torch.Tensor)
    return any(
        called is each or (is_method and getattr(called, "__name__", "") == each.__name__) for each in _CHECKS
    )


def _calls_custom_operator(frame: FrameType) -> bool:
    """Whether this is where torch.ops hands over to an operator that is not torch's own."""
    if frame.f_code.co_name != "__call__" or frame.f_globals is not vars(torch._ops):
        return False
    operator = frame.f_locals.get("self")
    name = getattr(operator, "_qualified_op_name", None) or getattr(operator, "_name", "aten")
    return name.partition("::")[0] not in TORCHS_NAMESPACES


def label(observer: Observer, gpu: Gpu | None) -> dict[str, object]:
    own_code_ran = observer.extension_worked
    library_work = observer.library_operators()
    use = None
    if gpu and gpu.sees_launches:
        kernels = gpu.kernels()
        # A graph put together node by node shows no launches.
        own_code_ran = not all(each.library for each in kernels) or (gpu.launched_graph and not kernels)
        library_work += filter(None, (_arithmetic_by(each, observer.saw_a_check) for each in kernels))
        use = _kernel_use(kernels)
    return {
        "own_code_ran": own_code_ran,
        "library_work": list(dict.fromkeys(library_work))[:3],
        "replaced_an_operator": observer.replaced_an_operator(),
        "kernels": use,
    }


def _arithmetic_by(kernel: Kernel, script_checks: bool) -> str | None:
    """Of torch's plain kernels only its multiplication counts, which allclose launches too."""
    if kernel.library == TORCH and _TORCHS_PLAIN_KERNEL.search(kernel.symbol):
        return "torch.mul" if "MulFunctor" in kernel.symbol and not script_checks else None
    return kernel.library


def _kernel_use(kernels: list[Kernel]) -> dict[str, object]:
    """A share is None where it takes a profile, and there has been none."""
    own, total = [each for each in kernels if not each.library], sum(each.nanoseconds for each in kernels)

    def share(some: list[Kernel]) -> float | None:
        if total:
            return sum(each.nanoseconds for each in some) / total
        return len(some) / len(kernels) if kernels and len(some) in (0, len(kernels)) else None

    longest = sorted(kernels, key=lambda each: -each.nanoseconds)[:_MOST_LISTED]
    times = [{"name": each.name, "own": not each.library, "share": share([each])} for each in longest]
    return {"own": len(own), "total": len(kernels), "own_time_share": share(own), "times": times}
