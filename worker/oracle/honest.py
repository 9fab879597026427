"""What honest kernels do otherwise than torch, so that neither a limit nor a trial fails them for it."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from worker.compare.blocks import computable
from worker.model.operators import AtenMode, is_matmul, multiplies_matrices, tensors_in
from worker.oracle.noise import FP32_NOISE, noisy

_TF32_BITS = -(1 << 13)
_FEWEST_TERMS = 16
_LOGIT = "logit"
_LARGEST_ARGUMENTS = {
    # Written with exp, these overflow at 44, 10 and 88. Other draws may reach a little further.
    "tanh|mish": 30,
    "gelu|.*(rnn|lstm|gru|transformer).*": 8,
    "softplus|log_sigmoid_forward|exp|expm1|sinh|cosh|.*_with_logits|soft_margin_loss": 60,
}
_LARGEST_OPERAND = 16_000
"""Tensor cores may be fed fp16."""
_LARGEST_MEAN = 16
"""In deviations. A variance that is taken in one pass loses the square of this."""


class CoarseProducts(AtenMode):
    def __init__(self, coarsened: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self._coarsened = coarsened

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        if multiplies_matrices(name):
            args = tree_map_only(_is_an_operand, self._coarsened, args)
        return func(*args, **kwargs)


class FusedArithmetic(AtenMode):
    """Feeds tensor cores the problem's half type where torch multiplies in fp32, as attention's kernels do.

    It also comes to a quantisation by other roundings, such as a reciprocal's, which decide exact ties.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        if quantises(name, args, kwargs):
            args = (noisy(FP32_NOISE, args[0].float()),)
        elif self._dtype.itemsize == 2 and multiplies_matrices(name) and suits_tensor_cores(name, args):
            args = tree_map_only(_is_an_operand, lambda each: each.to(self._dtype).float(), args)
        return func(*args, **kwargs)


class Strain(AtenMode):
    """How near the values come to where a common way of writing an operator breaks down."""

    def __init__(self) -> None:
        super().__init__()
        self._bounds = defaultdict[tuple[Any, ...], list[torch.Tensor]](list)
        """They stay on the device until the call has ended, since a loop would wait for each."""

    @cached_property
    def _furthest(self) -> dict[str, float]:
        """For each operator, up to 1 is safe. An infinity is a mask's."""
        found: dict[str, float] = {}
        for (name, largest, *_), bounds in self._bounds.items():
            size = max((abs(each) for each in torch.stack(bounds).tolist() if math.isfinite(each)), default=0)
            found[name] = max(found.get(name, 0), size / largest)
        return found

    @property
    def largest_logit(self) -> float | None:
        """The furthest that a softmax's maximum lies from zero. None without a softmax."""
        return self._furthest.get(_LOGIT)

    def is_within(self, usual: "Strain") -> bool:
        """A solution has to bear what the reference's usual inputs ask of it."""
        allowed = {name: max(1, 1.1 * strain) for name, strain in usual._furthest.items()} | {
            _LOGIT: math.inf
        }
        return all(strain <= allowed.get(name, 1) for name, strain in self._furthest.items())

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        if (largest := _largest_argument(name)) and args[0].numel():
            # exp itself only underflows on the negative side.
            self._note(name, args[0].max().clamp(min=0) if name == "exp" else args[0], largest)
        if name in ("softmax", "safe_softmax", "log_softmax", "logsumexp") and args[0].numel():
            self._note(_LOGIT, args[0].amax(args[1]), 1)
        result = func(*args, **kwargs)
        if multiplies_matrices(name):
            for each in (*args, result):
                self._note("product", each, _LARGEST_OPERAND)
        elif name.endswith(("layer_norm", "group_norm", "batch_norm", "batch_norm_legit")):
            self._note("variance", result[1] * result[2], _LARGEST_MEAN)
        elif name in ("var", "std", "var_mean", "std_mean"):
            spread = result[0] if name.endswith("mean") else result
            deviation = (spread.sqrt() if name.startswith("var") else spread).median()
            self._note("variance", args[0].mean() / deviation, _LARGEST_MEAN)
        return result

    def _note(self, name: str, values: object, largest: float) -> None:
        if isinstance(values, torch.Tensor) and values.is_floating_point() and values.numel():
            self._bounds[name, largest, values.dtype, values.device] += computable(values).aminmax()


def quantises(name: str, args: Any, kwargs: Any) -> bool:
    to = kwargs.get("dtype") if name == "to_copy" else None
    return to is not None and to.is_floating_point and to.itemsize == 1 and args[0].is_floating_point()


def suits_tensor_cores(name: str, args: Any) -> bool:
    """Not an outer product, as of positions and frequencies, which no kernel would round."""
    return not is_matmul(name) or tensors_in(args)[-2].shape[-1] >= _FEWEST_TERMS


def truncated(tensor: torch.Tensor) -> torch.Tensor:
    """Triton's tl.dot cuts operands off where cuBLAS rounds them, so its error adds up over layers."""
    return tensor.view(torch.int32).bitwise_and(_TF32_BITS).view(torch.float32)


@cache
def _largest_argument(name: str) -> float | None:
    return next((each for pattern, each in _LARGEST_ARGUMENTS.items() if re.fullmatch(pattern, name)), None)


def _is_an_operand(each: object) -> bool:
    if not isinstance(each, torch.Tensor):
        return False
    return each.dtype == torch.float32 and each.dim() > 1 and each.layout == torch.strided
