"""Keeps noise from taking an input across a threshold.

Noise in the inputs stands for a kernel's roundings. But nothing is rounded before `y > 1.5` or `y.floor()`,
so every kernel decides alike there, and a crossing would only make room for wrong elements.
"""

from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.utils._pytree import tree_map_only

from worker.model.operators import AtenMode, tensors_in

_THRESHOLDS = {"eq", "ne", "lt", "le", "gt", "ge", "floor", "ceil", "trunc", "threshold", "hardshrink"}
_EXACT = {"to_copy", "clone", "abs", "neg"}

_Recipe = Callable[[], torch.Tensor]
"""Computes a tensor without noise. Keeping each instead would take memory that nobody planned for."""


class ExactThresholds(AtenMode):
    """Gives a threshold its operands without noise, if none of them has been rounded."""

    def __init__(self, noisy_and_original: Iterable[tuple[torch.Tensor, torch.Tensor]]) -> None:
        super().__init__()
        self._unrounded = WeakKeyDictionary[torch.UntypedStorage, tuple[torch.dtype, int, _Recipe]]()
        for noisy, original in noisy_and_original:
            if tensors_in(noisy) and noisy.is_floating_point() and noisy.stride() == original.stride():
                self._note(noisy, original.detach)

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        if func._schema.is_mutable:
            for written in tensors_in(args[:1], kwargs):
                self._unrounded.pop(written.untyped_storage(), None)
            return func(*args, **kwargs)
        operands = tensors_in(args)
        if not (operands and all(map(self._is_unrounded, operands))):
            return func(*args, **kwargs)
        if name in _THRESHOLDS or (name == "to_copy" and _is_whole(kwargs.get("dtype"))):
            return func(*tree_map_only(torch.Tensor, lambda each: self._recipe(each)(), args), **kwargs)
        result = func(*args, **kwargs)
        if name in _EXACT and result.dtype in (args[0].dtype, *_wider_than(args[0].dtype)):
            operand = self._recipe(args[0])
            self._note(result, lambda: func(operand(), **kwargs))
        return result

    def _note(self, tensor: torch.Tensor, recipe: _Recipe) -> None:
        self._unrounded[tensor.untyped_storage()] = (tensor.dtype, int(tensor.storage_offset()), recipe)

    def _is_unrounded(self, tensor: torch.Tensor) -> bool:
        noted = self._unrounded.get(tensor.untyped_storage())
        return noted is not None and noted[0] == tensor.dtype

    def _recipe(self, view: torch.Tensor) -> _Recipe:
        _, start, whole = self._unrounded[view.untyped_storage()]
        shape, strides, offset = view.shape, view.stride(), view.storage_offset() - start
        return lambda: (each := whole()).as_strided(shape, strides, each.storage_offset() + offset)


def _is_whole(dtype: torch.dtype | None) -> bool:
    return dtype is not None and not (dtype.is_floating_point or dtype.is_complex)


def _wider_than(dtype: torch.dtype) -> list[torch.dtype]:
    return [each for each in (torch.float32, torch.float64) if each.itemsize > dtype.itemsize]
