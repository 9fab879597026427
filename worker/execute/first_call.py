"""How much longer than the others a script's first call may take. One that hangs holds the device so long."""

import re

from worker.build.bundle import Bundle

SECONDS_WITH_JIT = 120.0
_SECONDS = 3.0
_TRITON = re.compile(r"\btriton\b")
_OTHER_JIT = re.compile(r"\b(tilelang|compile)\b|\bcutlass\.cute\b")


def first_call_seconds(bundle: Bundle) -> float:
    if _OTHER_JIT.search(bundle.script):
        return SECONDS_WITH_JIT
    if bundle.triton_seconds is not None:
        # Real tensors can have other strides than those of the search, so a kernel may compile again.
        return min(_SECONDS + 2 * bundle.triton_seconds, SECONDS_WITH_JIT)
    return SECONDS_WITH_JIT if _TRITON.search(bundle.script) else _SECONDS
