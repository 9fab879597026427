"""A reference's inputs for each kind of trial, made on the device."""

import contextlib
import inspect
import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from unittest import mock

import numpy
import torch
from torch.utils._pytree import TreeSpec, keystr, tree_flatten, tree_flatten_with_path, tree_unflatten

from problems.signature import Scalar
from worker.ipc.description import Values
from worker.ipc.errors import BadReference
from worker.model.calls import as_real
from worker.model.draws import Change, changed_draws
from worker.model.loading import Loader, cast, seed_all, type_name

OWN, SIGNED = Values(trial="own"), Values(trial="signed", signed=True)
_SPIKES = 64


@dataclass
class CallInputs:
    tensors: list[torch.Tensor]
    scalars: list[Scalar]


@dataclass(frozen=True)
class Freedom:
    """What may be done to one input without leaving the range that the reference gives it."""

    free: bool = False
    """It is made of plain draws, with no range of its own."""
    uniform: bool = False
    shrinks: bool = False
    declared: tuple[float, float] | None = None


class InputSource:
    def __init__(self, loader: Loader) -> None:
        if not callable(getattr(loader.reference, "get_inputs", None)):
            raise BadReference("It does not define get_inputs.")
        self._loader = loader
        self._made_on = loader.device
        self._imports_anew = False

    def leaves(self, seed: int, change: Change | None = None) -> tuple[list[Any], TreeSpec]:
        seed_all(seed)
        # A seed of the reference's own would make its inputs known.
        unseeded = mock.patch.object(torch, "manual_seed", lambda *_: torch.default_generator)
        changed = changed_draws(change) if change else contextlib.nullcontext()
        try:
            with unseeded, torch.device(self._made_on), changed:
                made = (
                    self._loader.import_reference() if self._imports_anew else self._loader.reference
                ).get_inputs()
        except (RuntimeError, TypeError) as error:
            if self._made_on == "cpu" or change or isinstance(error, torch.OutOfMemoryError):
                raise
            self._made_on = "cpu"  # It mixes in a CPU tensor or generator, as from numpy.
            return self.leaves(seed)
        if not isinstance(made, list | tuple | torch.Tensor):
            raise BadReference(f"get_inputs() returned a {type(made).__name__}, not a list of arguments.")
        leaves, nesting = tree_flatten([made] if isinstance(made, torch.Tensor) else list(made))
        return [self._converted(leaf) for leaf in leaves], nesting

    def vary_module_level_draws(self) -> None:
        """Inputs that are drawn when the file is imported would be the same in every call."""
        if constant := self._constant_inputs():
            self._imports_anew = True
            try:
                self._imports_anew = self._constant_inputs() < constant
            except Exception:
                self._imports_anew = False

    def _constant_inputs(self) -> float:
        pairs = list(zip(self.draw(1).tensors, self.draw(2).tensors, strict=True))
        if self._imports_anew and any(one.shape != other.shape for one, other in pairs):
            return math.inf
        return sum(torch.equal(one, other) for one, other in pairs)

    def names(self, leaves: list[Any], nesting: TreeSpec) -> list[str]:
        model_class = self._loader.reference_class()
        forward = getattr(model_class, "forward", model_class.__call__)
        parameters = list(inspect.signature(forward).parameters.values())[1:]
        known = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        paths: list[Any] = [path for path, _ in tree_flatten_with_path(tree_unflatten(leaves, nesting))[0]]
        return [
            (known[path[0].idx] if path[0].idx < len(known) else f"argument {path[0].idx}") + keystr(path[1:])
            for path in paths
        ]

    def draw(self, seed: int, values: Values = OWN) -> CallInputs:
        leaves = self._varied(seed, values) if values != OWN else self.leaves(seed)[0]
        tensors = [as_real(leaf) for leaf in leaves if isinstance(leaf, torch.Tensor)]
        return CallInputs(tensors, [scalar_of(leaf) for leaf in leaves if not isinstance(leaf, torch.Tensor)])

    @cached_property
    def freedoms(self) -> list[Freedom]:
        """Of each leaf. A plain draw passes through unchanged: twice the draw gives twice the input."""
        declared, straddles = self.declared_ranges, list(map(_lies_around_zero, self.leaves(0)[0]))
        ones, twos, uniform = (self._largest_with(*draws) for draws in ((1, 1), (2, 2), (1, 0)))
        freedoms = []
        for one, two, gain, around_zero, bounds in zip(ones, twos, uniform, straddles, declared, strict=True):
            scales = 0 < 2 * one == two
            # A uniform draw times any other number than 1 has been given a range.
            free = (scales and gain in (0, 1)) or bool(bounds)
            freedoms.append(Freedom(free, gain != 0, free or scales or around_zero, bounds))
        return freedoms

    def _varied(self, seed: int, values: Values) -> list[Any]:
        freedoms = self.freedoms
        leaves = self.leaves(seed, partial(_change, values))[0]
        if not all(each.free and not each.declared for each in freedoms):
            own = self.leaves(seed)[0]
            leaves = [new if each.free else old for new, old, each in zip(leaves, own, freedoms, strict=True)]
        spiked = _spiked_inputs(leaves, freedoms) if values.trial == "spiked" else []
        for index, freedom in enumerate(freedoms):
            if index in spiked:
                leaves[index] = _with_spikes(leaves[index], values.factor)
            elif (values.trial == "small" and freedom.shrinks) or (values.trial == "large" and freedom.free):
                leaves[index] = leaves[index] * values.factor
            if freedom.declared:
                inside = (leaves[index] >= freedom.declared[0]) & (leaves[index] <= freedom.declared[1])
                leaves[index] = leaves[index].where(inside, own[index])
        return leaves

    def _largest_with(self, uniform: float, normal: float) -> list[float]:
        leaves = self.leaves(0, lambda drawn, deviation: drawn.fill_(normal if deviation else uniform))[0]
        return [max(map(abs, _bounds(leaf))) for leaf in leaves]

    @cached_property
    def declared_ranges(self) -> list[tuple[float, float] | None]:
        names, ranges = self.names(*self.leaves(0)), getattr(self._loader.reference, "INPUT_RANGES", {})
        try:
            bounds = {name: (float(low), float(high)) for name, (low, high) in ranges.items()}
        except (AttributeError, TypeError, ValueError):
            raise BadReference("INPUT_RANGES must map forward's arguments to pairs of numbers.") from None
        if unknown := sorted(bounds.keys() - set(names)):
            raise BadReference(f"INPUT_RANGES names {unknown[0]}, and the inputs are {', '.join(names)}.")
        return list(map(bounds.get, names))

    def _converted(self, leaf: object) -> object:
        if isinstance(leaf, torch.Tensor):
            if leaf.layout != torch.strided:
                raise BadReference("get_inputs() returned a sparse tensor, which cannot be judged.")
            return cast(leaf.detach(), self._loader.device, self._loader.dtype)
        if isinstance(leaf, numpy.generic):
            return leaf.item()
        if isinstance(leaf, torch.device):
            return self._loader.device
        if not isinstance(leaf, bool | int | float | str | torch.dtype | None):
            raise BadReference(f"get_inputs() returned a {type(leaf).__name__}, not a tensor or a scalar.")
        return leaf


def scalar_of(leaf: Any) -> Scalar:
    return type_name(leaf) if isinstance(leaf, torch.dtype) else leaf


def _change(values: Values, drawn: torch.Tensor, deviation: float) -> None:
    if values.trial == "integers":
        drawn.random_(-2, 2).add_(drawn >= 0)  # With no zeros, every dropped term changes its sum.
    elif values.signed and not deviation:
        drawn.normal_()
    if values.shift:
        drawn.add_(values.shift * (deviation or 1))


def _is_floating(leaf: object) -> bool:
    return isinstance(leaf, torch.Tensor) and as_real(leaf).is_floating_point() and leaf.numel() > 0


def _bounds(leaf: Any) -> tuple[float, ...]:
    return tuple(map(float, as_real(leaf).aminmax())) if _is_floating(leaf) else (0, 0)


def _lies_around_zero(leaf: Any) -> bool:
    """Labels of -1 and 1 do not."""
    low, high = _bounds(leaf)
    return low < 0 < high and not (low.is_integer() and high.is_integer())


def _spiked_inputs(leaves: list[Any], freedoms: list[Freedom]) -> list[int]:
    """The large ones: small ones are often labels or scales. One with a range only for want of others."""
    sizes = {index: leaf.numel() for index, leaf in enumerate(leaves) if _is_floating(leaf)}
    large = [index for index, size in sizes.items() if size >= max(sizes.values()) // 2]
    return [index for index in large if freedoms[index].free] or large


def _with_spikes(tensor: torch.Tensor, factor: float) -> torch.Tensor:
    tensor = tensor.clone(memory_format=torch.contiguous_format)
    tensor.view(-1)[torch.randint(tensor.numel(), [_SPIKES], device=tensor.device)] *= factor
    return tensor
