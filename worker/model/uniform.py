"""Draws large weights as torch would, only sooner: a model is built while the GPU waits, for each run."""

import contextlib
import ctypes
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch

_FEWEST_ELEMENTS = 1 << 18
_CHECKED_ELEMENTS = 2000
_STATE_BYTES = 5056
_by_torch: Any = torch.Tensor.uniform_


@contextlib.contextmanager
def faster_uniform(library: Path) -> Iterator[None]:
    """The values, and the generator's state after them, are torch's bit for bit."""
    if not library.exists() or torch.Tensor.uniform_ is not _by_torch:
        yield
        return
    fill = ctypes.CDLL(str(library.absolute())).fill_uniform
    fill.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_float)

    def uniform_(tensor: torch.Tensor, *bounds: Any, **options: Any) -> Any:
        if _is_a_layers_draw(tensor, bounds, options) and _filled(fill, tensor, bounds[1]):
            return tensor
        return _by_torch(tensor, *bounds, **options)

    with mock.patch.object(torch.Tensor, "uniform_", uniform_):
        yield


def _is_a_layers_draw(tensor: torch.Tensor, bounds: tuple[Any, ...], options: dict[str, Any]) -> bool:
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and (tensor.is_cpu and tensor.dtype == torch.float32 and tensor.layout == torch.strided)
        and (tensor.numel() >= _FEWEST_ELEMENTS and tensor.is_contiguous())
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and options in ({}, {"generator": None})
        and [type(bound) for bound in bounds] == [float, float]
        and -bounds[0] == bounds[1] > 0
    )


def _filled(fill: Any, tensor: torch.Tensor, bound: float) -> bool:
    """torch's own first values are the check: its state is private, and it rounds otherwise without FMA."""
    state = torch.get_rng_state()
    expected = _by_torch(tensor.new_empty(_CHECKED_ELEMENTS), -bound, bound)
    torch.set_rng_state(state)
    if len(state) != _STATE_BYTES:
        return False
    fill(state.data_ptr(), tensor.data_ptr(), tensor.numel(), bound)
    if agrees := torch.equal(tensor.view(-1)[:_CHECKED_ELEMENTS], expected):
        torch.set_rng_state(state)
    return agrees
