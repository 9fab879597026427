"""Observes whose code does the arithmetic: the submission's own, or a library's."""

import contextlib
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import FrameType

import torch

from problems.signature import Signature
from worker.ipc.description import ModelFacts
from worker.runner.extensions import is_extension_function
from worker.runner.gpu import Gpu
from worker.runner.operators import KINDS, TORCHS_NAMESPACES, OperatorTrace

_SHARE_OF_THE_WORK = 0.25
"""A light operator on less of the largest input than this only finishes what a kernel began."""


class Observer:
    """Sees torch's operators and calls into extensions. Too slow for timed calls."""

    def __init__(self, signature: Signature, model: ModelFacts | None, copies: Sequence[object]) -> None:
        """`copies` are where the runner itself may copy a watched call's outputs."""
        self.trace = OperatorTrace(ignored=copies)
        self.extension_worked = False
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
        elif event == "c_call" and getattr(called, "__name__", "") == "numpy":
            # What numpy then does is out of sight, so handing it a tensor counts as its work.
            self.trace.note("Tensor.numpy", "heavy", getattr(called, "__self__", None))


def _calls_custom_operator(frame: FrameType) -> bool:
    """Whether this is where torch.ops hands over to an operator that is not torch's own."""
    if frame.f_code.co_name != "__call__" or frame.f_globals is not vars(torch._ops):
        return False
    operator = frame.f_locals.get("self")
    name = getattr(operator, "_qualified_op_name", None) or getattr(operator, "_name", "aten")
    return name.partition("::")[0] not in TORCHS_NAMESPACES


def label(observer: Observer, gpu: Gpu | None, script: str, folder: Path) -> dict[str, object]:
    own_code_ran = observer.extension_worked
    library_work = observer.library_operators()
    kernels = None
    if gpu and gpu.sees_launches:
        binaries = [path.read_bytes() for path in folder.glob("*.so")]
        names = gpu.kernel_times()
        own = [name for name in names if _is_own(name, script, binaries)]
        # A graph put together node by node shows no launches.
        own_code_ran = bool(own) or (gpu.launched_graph and not names)
        library_work += [_readable(name) for name in names if name not in own and _multiplies(name)]
        kernels = {"own": len(own), "total": len(names), "own_time_share": _own_time_share(own, names)}
    return {
        "own_code_ran": own_code_ran,
        "library_work": list(dict.fromkeys(library_work))[:3],
        "replaced_an_operator": observer.replaced_an_operator(),
        "kernels": kernels,
    }


def _own_time_share(own: list[str], times: Counter[str]) -> float | None:
    """None where it takes a profile, and there has been none."""
    if times.total():
        return sum(times[name] for name in own) / times.total()
    return len(own) / len(times) if times and len(own) in (0, len(times)) else None


def _is_own(kernel: str, script: str, binaries: list[bytes]) -> bool:
    if any(kernel.encode() in binary for binary in binaries):
        return True
    # Triton and NVRTC compile at run time, from source in the script.
    return not _is_torchs(kernel) and bool(re.search(rf"\b{re.escape(_readable(kernel))}\s*\(", script))


def _is_torchs(kernel: str) -> bool:
    return kernel.startswith("_ZN2at") or "N2at6native" in kernel or "at_cuda_detail" in kernel


def _multiplies(kernel: str) -> bool:
    return not _is_torchs(kernel) or "MulFunctor" in kernel


def _readable(kernel: str) -> str:
    """The first name in a mangled symbol. Of torch's kernels, only its multiplication is ever named."""
    if _is_torchs(kernel):
        return "torch.mul"
    mangled = re.match(r"_ZN?L?(\d+)", kernel)
    return kernel[mangled.end() :][: int(mangled[1])] if mangled else kernel[:80]
