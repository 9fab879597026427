"""Records which of torch's operators run. A reference's trace and a submission's are taken alike."""

import re
from collections.abc import Sequence
from typing import Any, get_args

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from worker.ipc.description import OperatorKind

KINDS: tuple[OperatorKind, ...] = get_args(OperatorKind)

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
        self.saw_custom_operator = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # True would import torch._dynamo, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__.strip("_")
        if func.namespace != "aten":
            self.saw_custom_operator |= func.namespace not in ("profiler", "prims", "inductor")
        elif not (func.is_view or _NO_WORK.fullmatch(name) or (args and id(args[0]) in self._ignored)):
            sizes = (leaf.numel() for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor))
            if (elements := max(sizes, default=0)) > _TRIVIAL_ELEMENTS:
                self.calls.append((name, _kind(name, scaled=kwargs.get("alpha", 1) != 1), elements))
        return func(*args, **kwargs)


def _kind(name: str, *, scaled: bool) -> OperatorKind:
    if _MOVEMENT.fullmatch(name):
        return "movement"
    return "light" if _LIGHT.fullmatch(name) and not scaled else "heavy"
