"""A reference's inputs for each kind of trial, made on the device."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import TreeSpec, tree_flatten

from problems.signature import Scalar
from worker.oracle.errors import BadReference
from worker.runner.models import cast, seed_all

_SPIKES = 64
_SIGNED: dict[object, Callable[..., torch.Tensor]] = {
    torch.rand: torch.randn,
    torch.rand_like: torch.randn_like,
}


@dataclass
class CallInputs:
    tensors: list[torch.Tensor]
    scalars: list[Scalar]


class _Signed(TorchFunctionMode):
    """Answers torch.rand with torch.randn, which keeps whatever structure is then built on it."""

    used = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.used |= func in _SIGNED
        return _SIGNED.get(func, func)(*args, **(kwargs or {}))


class InputSource:
    def __init__(self, get_inputs: Callable[[], Any], device: str, dtype: torch.dtype) -> None:
        self._get_inputs = get_inputs
        self._device = device
        self._dtype = dtype
        self._made_on = device
        self.has_signed = False
        """Known once signed inputs have been asked for."""

    def leaves(self, seed: int, mode: TorchFunctionMode | None = None) -> tuple[list[Any], TreeSpec]:
        seed_all(seed)
        # A seed of the reference's own would make its inputs known.
        unseeded = mock.patch.object(torch, "manual_seed", lambda *_: torch.default_generator)
        try:
            with unseeded, torch.device(self._made_on), mode or contextlib.nullcontext():
                made = self._get_inputs()
        except (RuntimeError, TypeError) as error:
            if self._made_on == "cpu" or mode or isinstance(error, torch.OutOfMemoryError):
                raise
            self._made_on = "cpu"  # It mixes in a CPU tensor or generator, as from numpy.
            return self.leaves(seed)
        if not isinstance(made, list | tuple):
            raise BadReference(f"get_inputs() returned {type(made).__name__}, not a list of arguments.")
        leaves, nesting = tree_flatten(list(made))
        return [self._converted(leaf) for leaf in leaves], nesting

    def draw(self, seed: int, *, signed: bool = False, spike: float = 0) -> CallInputs:
        mode = _Signed() if signed else None
        leaves = self.leaves(seed, mode)[0]
        if mode:
            self.has_signed = mode.used
            if any(_is_whole(leaf) for leaf in leaves):
                # Indices and masks that were made from torch.rand stay within their range.
                own = self.leaves(seed)[0]
                leaves = [kept if _is_whole(kept) else leaf for leaf, kept in zip(leaves, own, strict=True)]
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        if spike:
            tensors = _with_spikes(tensors, spike)
        return CallInputs(tensors, [leaf for leaf in leaves if not isinstance(leaf, torch.Tensor)])

    def _converted(self, leaf: object) -> object:
        if isinstance(leaf, torch.Tensor):
            if leaf.layout != torch.strided or leaf.is_complex():
                raise BadReference(
                    "get_inputs() returned a sparse or complex tensor, which cannot be judged."
                )
            return cast(leaf.detach(), self._device, self._dtype)
        if isinstance(leaf, numpy.generic):
            return leaf.item()
        if not isinstance(leaf, bool | int | float | str | None):
            raise BadReference(f"get_inputs() returned a {type(leaf).__name__}, not a tensor or a scalar.")
        return leaf


def with_a_tenth_lost(inputs: CallInputs) -> CallInputs | None:
    """What a kernel that skips a tenth of its input would see. None if the inputs are too small for that.

    A lost element takes its neighbour's value, which keeps the distribution, and indices valid and sorted.
    """
    tensors = [tensor.clone(memory_format=torch.contiguous_format) for tensor in inputs.tensors]
    large = [tensor.view(-1) for tensor in tensors if tensor.numel() >= 100]
    for flat in large:
        lost = flat[5::10]
        lost.copy_(flat[4::10][: len(lost)].clone())
    return CallInputs(tensors, inputs.scalars) if large else None


def with_noise(inputs: CallInputs, size: float) -> CallInputs:
    """Changed by about one rounding error, which decides near ties the other way."""
    tensors = [
        torch.empty_like(tensor).uniform_(-size, size).mul_(tensor).add_(tensor)
        if tensor.is_floating_point()
        else tensor
        for tensor in inputs.tensors
    ]
    return CallInputs(tensors, inputs.scalars)


def _is_whole(leaf: object) -> bool:
    return isinstance(leaf, torch.Tensor) and not leaf.is_floating_point()


def _with_spikes(tensors: list[torch.Tensor], factor: float) -> list[torch.Tensor]:
    """In the large inputs only: small ones are often labels or scales."""
    least = max(1, max(tensor.numel() for tensor in tensors) // 2)
    for index, tensor in enumerate(tensors):
        if tensor.is_floating_point() and tensor.numel() >= least:
            tensors[index] = tensor.contiguous()
            places = torch.randint(tensor.numel(), [_SPIKES], device=tensor.device)
            tensors[index].view(-1)[places] *= factor
    return tensors
