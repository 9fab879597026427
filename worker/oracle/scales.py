"""The sizes that an output's errors are relative to."""

import torch

_SAMPLE_ELEMENTS = 1 << 14
_FEWEST = 16
_GAP, _LEAST_MASK = 8, 30
"""Values this large, and this many times the next smaller one, are a mask's."""
_LEAST_CAP, _LEAST_CAP_BELOW_A_MASK = 1.0, 0.01
"""Smaller values hide little, and beneath them an honest kernel's absolute errors would count."""
_HEADROOM = 4


def cap_of(output: torch.Tensor) -> float:
    """A few times the size of its ordinary elements. 0 if none is much larger."""
    if not output.is_floating_point():
        return 0
    sizes = _sizes(output)
    if len(sizes := sizes[sizes > 0].sort().values) < _FEWEST:
        return 0
    gaps = (sizes[1:] > _GAP * sizes[:-1]) & (sizes[1:] > _LEAST_MASK)
    first = next(iter(gaps[_FEWEST - 1 :].nonzero()), None)
    ordinary = sizes if first is None else sizes[: _FEWEST + int(first)]
    least = _LEAST_CAP if first is None else _LEAST_CAP_BELOW_A_MASK
    cap = max(least, _HEADROOM * float(ordinary.quantile(0.75)))
    largest = max(float(sizes[-1]), largest_finite(output))
    return cap if largest > _HEADROOM * cap else 0


def rms_of(output: torch.Tensor, cap: float) -> float:
    if not output.is_floating_point():
        return 0
    return float(_sizes(output).clamp(max=cap or None, min=0).square().mean().sqrt())


def largest_finite(tensor: torch.Tensor) -> float:
    """Of its least and its greatest element. An infinity is a mask's."""
    return float(torch.stack(tensor.aminmax()).nan_to_num(0, 0, 0).abs().max())


def share_not_finite(output: torch.Tensor) -> float:
    return float((~_sample(output).isfinite()).double().mean())


def _sizes(output: torch.Tensor) -> torch.Tensor:
    return _sample(output).abs().nan_to_num(0, 0, 0)


def _sample(output: torch.Tensor) -> torch.Tensor:
    if output.numel() <= _SAMPLE_ELEMENTS:
        return output.reshape(-1).double().cpu()
    places = torch.randint(output.numel(), [_SAMPLE_ELEMENTS], generator=torch.Generator().manual_seed(0))
    return output.take(places.to(output.device)).double().cpu()
