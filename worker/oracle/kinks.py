"""Room in a gradient's limits for kinks, as of ReLU or a maximum.

A value that one rounding error moves across a kink hardly changes the output, and switches a whole term of
the gradients on or off. Either side is right, so the limits allow what such switches do on the very inputs.
"""

import itertools
import math
import time
from collections.abc import Sequence
from functools import partial

import torch

from kerneljudge.result import Accuracy
from worker.compare import tolerances
from worker.ipc.backward import Backward
from worker.ipc.description import Limit
from worker.model.inputs import CallInputs
from worker.oracle.honest import CoarseProducts
from worker.oracle.limits import Case, Errors, times, worse
from worker.oracle.module import ReferenceModule, unless_refused

_NOISE = {"fp32": 2**-17, "tf32": 2**-9, "fp16": 2**-9, "bf16": 2**-6}
"""Several times a kernel's rounding errors, so that it crosses every kink that they can."""
_DRAWS = 6
"""Each is also tried with the opposite sign."""
_SECONDS = 1.0
"""No draw begins after this. A problem that takes so long is large, and crosses many kinks in every draw."""
_MULTIPLE = 2


def with_room_for_kinks(
    limits: Sequence[Limit], module: ReferenceModule, backward: Backward | None, case: Case
) -> tuple[Limit, ...]:
    """From the finest class to the coarsest."""
    if not backward:
        return tuple(limits)
    widened, room = [], _crossings(module, backward, case, module.dtype)
    for limit in limits:
        if limit.precision == "tf32":
            room = worse(room, _crossings(module, backward, case, "tf32"))
        widened.append(limit.model_copy(update={"errors": worse(limit.errors, room)}))
    return tuple(widened)


def _crossings(module: ReferenceModule, backward: Backward, case: Case, arithmetic: str) -> Errors:
    # Other floats may be labels or indices.
    differentiable = {each.of for each in backward.gradients if each.position is not None}
    shakes = [arithmetic != "tf32" and spec.name in differentiable for spec in module.signature.inputs]
    gradients = set(map(backward.name_of, backward.packs))
    counted = [spec.name in gradients for spec in module.signature.outputs]
    found = [(tolerances.EXACT,) * len(counted)]
    deadline = time.monotonic() + _SECONDS
    for seed, sign in itertools.product(range(_DRAWS), (1, -1)):
        if seed and sign > 0 and time.monotonic() > deadline:
            break
        shaken = partial(_shaken, sign * _NOISE[arithmetic], torch.Generator(module.device).manual_seed(seed))
        tensors = [
            each.changed(shaken) if does else each.tensor
            for each, does in zip(case.changeable_inputs, shakes, strict=True)
        ]
        with unless_refused():
            inputs = CallInputs(tensors, case.inputs.scalars)
            outputs = module.run(inputs, case.seed, watch=CoarseProducts(shaken))
            found.append(tuple(map(_room, case.errors_of(outputs), counted)))
    return times(_MULTIPLE, worse(*found))


def _room(error: Accuracy, counts: bool) -> Accuracy:
    if not (counts and math.isfinite(error.rms_error)):
        return tolerances.EXACT
    return error.model_copy(update={"scatter": error.rms_error})


def _shaken(size: float, generator: torch.Generator, tensor: torch.Tensor) -> torch.Tensor:
    noise = torch.empty_like(tensor).uniform_(-1, 1, generator=generator)
    return torch.addcmul(tensor, tensor, noise, value=size)
