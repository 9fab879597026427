"""Noise the size of a rounding error, which shows how much a reference's answer hangs on one."""

from collections.abc import Callable
from functools import cache, partial

import torch

from worker.compare.blocks import is_fp8

FP32_NOISE, HALF_NOISE = 2**-21, {torch.float16: 2**-10, torch.bfloat16: 2**-7}
_SAMPLE = 4096
_MOST_LABELS = 64
_FEWEST_REPEATS = 4
_LABELS_SHARE = 0.75
"""Of the elements within one rounding step. A value that repeats by chance has about a third of them."""


class ChangeableInput:
    """An input that stays valid when it is changed.

    It keeps its range, so that no probability passes 1 and no mask becomes infinite. No element gains or
    loses a label, which a reference may test for and no kernel rounds. An input of whole numbers is all
    labels.
    """

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        changes = _takes_noise(tensor) and not tensor.equal(tensor.round())
        self._range = tensor.aminmax() if changes else None
        self._labels = _labels(tensor) if changes else []

    def changed(self, change: Callable[[torch.Tensor], torch.Tensor]) -> torch.Tensor:
        if self._range is None:
            return self.tensor
        other = change(self.tensor)
        least, most = self._range  # Both are NaN if an element is, and would make all so in a clamp.
        torch.fmin(torch.fmax(other, least, out=other), most, out=other)
        for label in self._labels:
            torch.where((self.tensor == label) | (other == label), self.tensor, other, out=other)
        return other

    def noisy(self) -> torch.Tensor:
        return self.changed(partial(noisy, HALF_NOISE.get(self.tensor.dtype, FP32_NOISE)))


def noisy(size: float, tensor: torch.Tensor) -> torch.Tensor:
    """Changed by about one rounding error, which decides near ties the other way."""
    if not _takes_noise(tensor):
        return tensor
    # A generator of its own leaves dropout's masks as they are.
    return (
        torch.empty_like(tensor)
        .uniform_(1 - size, 1 + size, generator=_generator(tensor.device))
        .mul_(tensor)
    )


def _takes_noise(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and not is_fp8(tensor)


def _labels(tensor: torch.Tensor) -> list[float]:
    """Values that repeat while their neighbours hardly occur, as in a mask or at the end of a clamp."""
    # An odd step does not keep to a few columns of the usual widths.
    sample = tensor.flatten()[:: tensor.numel() // _SAMPLE | 1].cpu().double()
    values, counts = sample[~sample.isnan()].unique(return_counts=True)
    counts, commonest = counts.topk(min(_MOST_LABELS, len(counts)))
    near = sample[:, None].isclose(values[commonest], rtol=torch.finfo(tensor.dtype).eps, atol=0).sum(0)
    return values[commonest][(counts >= _FEWEST_REPEATS) & (counts >= _LABELS_SHARE * near)].tolist()


@cache
def _generator(device: torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(0)
