"""Records which of torch's operators run. A reference's trace and a submission's are taken alike."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from worker.ipc.description import OperatorKind

KINDS: tuple[OperatorKind, ...] = get_args(OperatorKind)
TORCHS_NAMESPACES = ("aten", "profiler", "prim", "prims", "inductor")

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_BELOW_MODES = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.Python)
_NO_WORK = re.compile(
    r"(new_)?(empty|zeros?|ones|full|fill|arange|scalar_tensor|lift_fresh)(_like|_strided|_copy)?"
    r"|unsafe_view|resize|set|t|transpose|squeeze|unsqueeze|as_strided|detach|record_stream|pin_memory"
    r"|local_scalar_dense|is_pinned|is_same_size"
)
_MOVEMENT = re.compile(
    r"copy|to_copy|clone|cat|stack|constant_pad_nd|repeat|flip|roll|index|index_select|index_put|gather"
)
# These cannot multiply. Sums are among them, for the last step of a split-K kernel.
_LIGHT = re.compile(
    r"triu|tril|diag_embed|diagonal_copy|masked_fill|where|add|sub|sum|abs|max|min|amax|amin"
    r"|eq|ne|lt|le|gt|ge|equal|isnan|isinf|all|any"
)
_PRODUCT = re.compile(r"(add|badd)?b?mm|(add)?mv|trilinear|.*(conv|attention|rnn|lstm|gru|dist_forward).*")
_TRIVIAL_ELEMENTS = 16


def multiplies_matrices(operator: str) -> bool:
    return _PRODUCT.fullmatch(operator) is not None


class OperatorTrace(TorchDispatchMode):
    """Too slow for timed calls."""

    def __init__(self, ignored: Sequence[object] = ()) -> None:
        """Writing into a tensor of `ignored` is not recorded."""
        super().__init__()
        self._ignored = set(map(id, ignored))
        self.calls: list[tuple[str, OperatorKind, int]] = []
        """Each operator's name, its kind and the elements of its largest argument."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import torch._dynamo, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__.strip("_")
        if func.namespace == "aten" and _is_composite(func):
            # Where autograd is off, as in inference mode, linear arrives as itself and not as addmm.
            with self:
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        if func.namespace not in TORCHS_NAMESPACES:
            # A mode is off inside its own handler, which would hide what a custom operator leaves to torch.
            tensors = (leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor))
            keys = next((torch._C._dispatch_keys(tensor) & _BELOW_MODES for tensor in tensors), None)
            if keys is not None:
                with self:
                    return func.redispatch(keys, *args, **kwargs)
        elif func.namespace == "aten" and not (
            func.is_view or _NO_WORK.fullmatch(name) or (args and id(args[0]) in self._ignored)
        ):
            self.note(name, _kind(name, scaled=kwargs.get("alpha", 1) != 1), (args, kwargs))
        return func(*args, **kwargs)

    def note(self, name: str, kind: OperatorKind, arguments: object) -> None:
        sizes = (leaf.numel() for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor))
        if (elements := max(sizes, default=0)) > _TRIVIAL_ELEMENTS:
            self.calls.append((name, kind, elements))


def _is_composite(func: Any) -> bool:
    has = partial(torch._C._dispatch_has_kernel_for_dispatch_key, func.name())
    known = torch._C._dispatch_has_kernel(func.name())
    return known and has(_COMPOSITE) and not (has(torch._C.DispatchKey.CPU) or has(torch._C.DispatchKey.CUDA))


def _kind(name: str, *, scaled: bool) -> OperatorKind:
    if _MOVEMENT.fullmatch(name):
        return "movement"
    return "light" if _LIGHT.fullmatch(name) and not scaled else "heavy"
