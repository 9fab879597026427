"""Room in a half type's limits for torch's luck.

With few tokens a whole output hangs on a few roundings. If torch's are all small, no multiple of its error
covers a kernel that rounds otherwise. So the limits allow for how far that error moves when torch's own
roundings are drawn anew, which is nothing where many of them average out.
"""

import time
from typing import Any

from worker.compare import tolerances
from worker.ipc.description import Limit
from worker.model.operators import AtenMode, multiplies_matrices, tensors_in
from worker.oracle.limits import ANY, Case, Errors, LimitRule, better, times, without_scatter, worse
from worker.oracle.module import unless_refused
from worker.oracle.noise import HALF_NOISE, noisy

_AVERAGED_OUT = 1.5
"""The largest error over the least, where there are many roundings."""
_SECONDS = [3.0] * 8 + [0.25] * 24
"""For each draw, how late it may begin. Every wrong kernel costs that."""


class _NoisyProducts(AtenMode):
    """Noise in the inputs averages out in a long sum, and would leave its rounding as it is."""

    def operator(self, name: str, func: Any, args: Any, kwargs: Any) -> Any:
        result = func(*args, **kwargs)
        for each in tensors_in(result) if multiplies_matrices(name) else ():
            if size := HALF_NOISE.get(each.dtype):
                each.copy_(noisy(size, each))
        return result


def room_for_luck(rule: LimitRule, case: Case, ceiling: Errors | None) -> tuple[Limit, ...]:
    """Empty if torch overflows or raises. Under the ceiling, zeros and stale outputs still fail."""
    found, began = [], time.monotonic()
    for seconds in _SECONDS:
        if time.monotonic() > began + seconds:
            break
        with unless_refused():
            if ANY not in (errors := case.errors_of(rule.noisy_run(case, _NoisyProducts()))):
                found.append(errors)
    if not found:
        return ()
    ranges = zip(
        worse(*found), times(_AVERAGED_OUT, better(*found)), rule.module.signature.outputs, strict=True
    )
    spread = tuple(
        tolerances.excess(most, least) if spec.is_float else tolerances.EXACT for most, least, spec in ranges
    )
    room = without_scatter(times(tolerances.MULTIPLES[rule.module.dtype], spread))
    return (Limit(precision=None, errors=better(room, ceiling or room)),)
