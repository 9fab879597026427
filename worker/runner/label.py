"""Observes whose code does the arithmetic: the submission's own, or a library's."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from worker.runner.extensions import is_extension_function
from worker.runner.gpu import Gpu

# Operators that cannot multiply. Sums are among them, for the last step of a split-K kernel.
_BOOKKEEPING = re.compile(
    r"_?(new_)?(empty|zeros?|ones|full|fill|arange|scalar_tensor|lift_fresh)(_like|_strided|_copy)?_?"
    r"|_?(copy|to_copy|clone|cat|stack|constant_pad_nd|repeat|flip|roll|index|index_select|index_put|gather)_?"
    r"|_?(unsafe_view|resize|set|t|transpose|squeeze|unsqueeze|as_strided|detach|record_stream|pin_memory)_?"
    r"|_?(triu|tril|diag_embed|diagonal_copy|masked_fill|where|add|sub|sum|abs|max|min|amax|amin)_?"
    r"|_?(eq|ne|lt|le|gt|ge|equal|isnan|isinf|all|any|local_scalar_dense|is_pinned|is_same_size)"
)
_TRIVIAL_ELEMENTS = 16


class Observer(TorchDispatchMode):
    """Sees torch's operators and calls into extensions. Too slow for timed calls."""

    def __init__(self) -> None:
        super().__init__()
        self.library_operators: list[str] = []
        self.own_code_ran = False
        self._operators_before_call = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import torch._dynamo, which takes seconds.

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        sys.setprofile(self._on_python_event)
        try:
            with self:
                yield
        finally:
            sys.setprofile(None)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        if func.namespace != "aten":
            self.own_code_ran |= func.namespace not in ("profiler", "prims", "inductor")
        elif not func.is_view and (kwargs.get("alpha", 1) != 1 or not _BOOKKEEPING.fullmatch(name)):
            tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
            if any(tensor.numel() > _TRIVIAL_ELEMENTS for tensor in tensors):
                self.library_operators.append(f"torch.{name}")
        return func(*args, **kwargs)

    def _on_python_event(self, frame: FrameType, event: str, called: object) -> None:
        if event == "c_call" and is_extension_function(called):
            self._operators_before_call = len(self.library_operators)
        elif event == "c_return" and is_extension_function(called):
            self.own_code_ran |= len(self.library_operators) == self._operators_before_call


def label(observer: Observer, gpu: Gpu | None, script: str, folder: Path) -> dict[str, object]:
    own_code_ran, library_work = observer.own_code_ran, list(observer.library_operators)
    if gpu and gpu.sees_launches:
        binaries = [path.read_bytes() for path in folder.glob("*.so")]
        names = gpu.kernel_names()
        own = [name for name in names if _is_own(name, script, binaries)]
        # A graph put together node by node shows no launches.
        own_code_ran = bool(own) or (gpu.launched_graph and not names)
        library_work += [_readable(name) for name in names if name not in own and _multiplies(name)]
    return {"own_code_ran": own_code_ran, "library_work": list(dict.fromkeys(library_work))[:3]}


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
