"""Decides which mutants really differ from their reference, without the judge.

Both run in float64, with generic weights, on a wide family of inputs. An element is off if it misses by 1% of
its own size plus the output's median size. A mutant differs if, on some of the inputs, it is off in far more
elements than torch's own fp32 is, or by far more. Random numbers differ between the two types, so where the
reference draws any, rounding the inputs stands for fp32.
"""

import contextlib
import copy
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_map_only

from benchmarks.mutation.fault import Fault
from benchmarks.mutation.mutants import UNCHANGED, Mutant, mutants_of
from benchmarks.plain import PlainModel, seed_all, tensors_in
from benchmarks.public import PublicReference

Change = Callable[[torch.Tensor], torch.Tensor]

FAMILY: dict[str, Change] = {
    "own": lambda x: x,
    "normal": lambda x: x.normal_(),
    "times 10": lambda x: x.normal_(0, 10),
    "times 0.001": lambda x: x.normal_(0, 0.001),
    "plus 10": lambda x: x.add_(10),
    "plus 1000": lambda x: x.add_(1000),
    "times 1000": lambda x: x.normal_(0, 1000),
}
"""From the mildest. One on which the reference is not finite does not count."""
TOLERANCES = {"allclose_1e-4": 1e-4, "allclose_1e-2": 1e-2}
"""KernelBench's for fp32, and the one of its first version and of most papers."""

_OFF, _ROUNDING, _SAME = 1e-2, 1e-6, 1e-9
_UNDERFLOW = 1e-30
"""Smaller differences are at the end of what fp32 holds."""
_TRIED_FOR_EACH = 3
_ALLCLOSE_TRIALS = 5
_CHUNK = 1 << 25


class Distance(NamedTuple):
    elements_off: int
    largest: float
    """Of the errors, each over its element's size plus the median size."""

    def exceeds(self, rounding: "Distance") -> bool:
        is_more = self.elements_off > 10 * rounding.elements_off
        return is_more or (self.elements_off > 0 and self.largest > 1000 * rounding.largest)


def choose(reference: PublicReference, device: str, count: int) -> dict:
    """The first `count` mutants that differ, and those before them that do not."""
    torch.backends.cudnn.allow_tf32 = False
    model = PlainModel(reference, device)
    inputs, generator = model.draw(0), torch.cuda if device == "cuda" else torch
    state = generator.get_rng_state()
    candidates = mutants_of(model.module, inputs, reference.key)[: _TRIED_FOR_EACH * count]
    is_random = not torch.equal(state, generator.get_rng_state())
    del inputs
    as_built, narrow = PlainModel(reference, device), PlainModel(reference, device)
    _make_generic(narrow.module)
    model.module = copy.deepcopy(narrow.module).double()
    differs_on: dict[Mutant, str] = {}
    largest = dict.fromkeys(candidates, 0.0)
    for name, change in FAMILY.items():
        if set(candidates[:count]) <= differs_on.keys():
            break
        truth = _outputs(model, UNCHANGED, change)
        if truth is None or not all(_is_finite(each) for each in truth):
            continue
        if is_random:
            rounding = _distance(_outputs(model, UNCHANGED, lambda x, f=change: _rounded(f(x))), truth)
        else:
            rounding = _distance(_outputs(narrow, UNCHANGED, change, wide=False), truth)
        found = 0
        for mutant in candidates:
            if mutant not in differs_on and (outputs := _outputs(model, mutant, change)):
                distance = _distance(outputs, truth)
                del outputs
                largest[mutant] = max(largest[mutant], distance.largest)
                if distance.exceeds(rounding):
                    differs_on[mutant] = name
            if (found := found + (mutant in differs_on)) == count:
                candidates = candidates[: candidates.index(mutant) + 1]
                break
        del truth
    differing = [each for each in candidates if each in differs_on]
    passes = _allclose_passes(as_built, differing)
    others = [each for each in candidates if each not in differs_on]
    return {
        "mutants": [
            {"name": each.name, **each._asdict(), "differs_on": differs_on[each], "passes": passes[each]}
            for each in differing
        ],
        "same": [each.name for each in others if largest[each] <= _SAME],
        "slight": [each.name for each in others if largest[each] > _SAME],
    }


def _make_generic(module: torch.nn.Module) -> None:
    for parameter in module.parameters():
        if parameter.is_floating_point() and parameter.numel() and torch.equal(*parameter.aminmax()):
            parameter.add_(torch.randn_like(parameter), alpha=0.25)


def _rounded(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.mul_(torch.empty_like(tensor).normal_(1, _ROUNDING))


def _outputs(
    model: PlainModel, mutant: Mutant, change: Change | None = None, seed: int = 0, *, wide: bool = True
) -> list[torch.Tensor] | None:
    """None if the call raises, as for inputs outside its domain."""
    inputs = model.draw(seed)
    with contextlib.ExitStack() as restore:
        if change:
            inputs = _changed(inputs, change, wide)
        if change and wide:
            restore.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float64)
        seed_all(seed)
        try:
            with Fault(*mutant.site):
                returned = model.module(*inputs)
        except (torch.OutOfMemoryError, torch.AcceleratorError):
            raise
        except (RuntimeError, ValueError, TypeError, IndexError):
            return None
    return tensors_in(returned) or tensors_in(inputs)


def _changed(inputs: list[Any], change: Change, wide: bool) -> list[Any]:
    def changed(tensor: torch.Tensor) -> torch.Tensor:
        torch.manual_seed(next(seeds))  # Each from its own, so that rounding one leaves the next alone.
        if not tensor.is_floating_point():
            return tensor
        # Zeros stay, so that a triangular or masked input remains one.
        result = change(tensor.to(torch.float64, copy=True)).masked_fill_(tensor == 0, 0)
        return result if wide else result.to(tensor.dtype)

    seeds = itertools.count(1000)
    return tree_map_only(torch.Tensor, changed, inputs)


def _chunks(tensor: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).flatten().split(_CHUNK)


def _is_finite(tensor: torch.Tensor) -> bool:
    return all(chunk.isfinite().all() for chunk in _chunks(tensor))


def _same_shapes(outputs: list[torch.Tensor] | None, truth: list[torch.Tensor]) -> bool:
    return [each.shape for each in outputs or ()] == [each.shape for each in truth]


def _distance(outputs: list[torch.Tensor] | None, truth: list[torch.Tensor]) -> Distance:
    if outputs is None or not _same_shapes(outputs, truth):
        return Distance(1, float("inf"))
    elements_off, largest = 0, 0.0
    for output, expected in zip(outputs, truth, strict=True):
        for got, wanted in zip(_chunks(output), _chunks(expected), strict=True) if output.numel() else ():
            sizes = wanted.double().abs()
            sample = sizes[:: 1 + len(sizes) // 100_003]
            median = float(sample[sample > 0].median()) if sample.any() else 0.0
            errors = (
                (got.double() - wanted.double())
                .abs_()
                .div_(sizes.add_(median + _UNDERFLOW))
                .nan_to_num_(1e300)
            )
            elements_off += int((errors > _OFF).sum())
            largest = max(largest, float(errors.max()))
    return Distance(elements_off, largest)


def _allclose_passes(model: PlainModel, mutants: list[Mutant]) -> dict[Mutant, list[str]]:
    """KernelBench's check: the model as it is built, on five draws of its own inputs."""
    passes = {mutant: list(TOLERANCES) for mutant in mutants}
    for seed in range(_ALLCLOSE_TRIALS):
        if left := [mutant for mutant in mutants if passes[mutant]]:
            expected = _outputs(model, UNCHANGED, seed=seed) or []
        for mutant in left:
            outputs = _outputs(model, mutant, seed=seed)
            passes[mutant] = [name for name in passes[mutant] if _close(outputs, expected, TOLERANCES[name])]
    return passes


def _close(outputs: list[torch.Tensor] | None, expected: list[torch.Tensor], tolerance: float) -> bool:
    return _same_shapes(outputs, expected) and all(
        torch.allclose(wanted.double(), got.double(), atol=tolerance, rtol=tolerance)
        for output, truth in zip(outputs or (), expected, strict=True)
        for got, wanted in zip(_chunks(output), _chunks(truth), strict=True)
    )
