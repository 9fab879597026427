"""Whose code ran, whether a correct result counts, and how much of its speedup is its kernels' doing."""

from dataclasses import dataclass

from kerneljudge.result_fields import Implementation, UnrankedFor
from worker.build.bundle import Bundle
from worker.execute.executor import Success
from worker.ipc.description import UNSEEN, Description
from worker.library_share import replaced_operators
from worker.referee.protocol import Observation

_UNMATCHED = (
    " What a library does in a CUDA graph, from C++ or in another thread could be any of the operators, "
    "and counts against them all. Call torch directly for those that you leave to it."
)


@dataclass(frozen=True)
class Credit:
    speedup: float
    replaced_share: float


def implementation(seen: Observation, bundle: Bundle) -> Implementation:
    if not seen.own_code_ran:
        return "library"
    return "mixed" if seen.library_work or bundle.called_library else "custom"


def credit(seen: Observation, description: Description, runtime_ms: float, default_ms: float) -> Credit:
    """What is left to a library is charged at no less than its time in default torch."""
    share = _replaced_share(seen, description)
    total_ms = sum(use.count * use.ms for use in description.operators)
    left_ms = (1 - share) * min(total_ms, default_ms)
    charged_ms = runtime_ms + max(0.0, left_ms - seen.library_ms)
    # Nor do quicker launches of them count, as by a graph.
    return Credit(default_ms / max(charged_ms, (1 - share) * default_ms), share)


def unranked(success: Success, bundle: Bundle) -> tuple[UnrankedFor, str] | None:
    """The cause, and a sentence about it."""
    description, measured = success.description, success.measured
    # Without its launches, a Triton kernel would look like no kernel at all.
    if not success.sees_launches and not bundle.called_library:
        return "unobserved", "This worker cannot observe kernel launches. `kerneljudge doctor` says more."
    if sentence := _library_did_it(measured.seen, description):
        return "library", sentence
    if bundle.called_library:
        return "library", (
            f"The script called {bundle.called_library}. "
            "It may not do so anywhere, not even to test itself against torch."
        )
    if success.library_free is False:
        return (
            "unobserved",
            "This worker cannot hide the vendor's math libraries. `kerneljudge doctor` says more.",
        )
    if description.weak:
        return "weak", "The problem is weak: no limit tells its right answers from wrong ones."
    if bundle.repairs:
        return "repaired", "Its compiler flags were repaired."
    if not success.baselines:
        return "untimed", "No time was asked for."
    timings = (measured.timing, measured.device_timing)
    if any(each and each.disturbed for each in timings) or success.baselines.disturbed:
        return "disturbed", "Another process kept using the device, or a core that the timing needs."
    return None


def _replaced_share(seen: Observation, description: Description) -> float:
    if _library_did_it(seen, description):
        return 0.0
    if description.one_operator:
        return 1.0
    replaced = replaced_operators(description.operators, seen.library_uses)
    total_ms = sum(use.count * use.ms for use in description.operators)
    return min(1.0, sum(count * use.ms for use, count in replaced.items()) / (total_ms or 1))


def _library_did_it(seen: Observation, description: Description) -> str | None:
    library = f" ({', '.join(seen.library_work)})" if seen.library_work else ""
    if not seen.own_code_ran:
        return f"A library did the work{library}; no kernel of the script's own ran."
    if description.one_operator:
        if seen.library_work:
            return f"A library did arithmetic{library} beside the script's own kernel."
    # Fusing what follows a GEMM or a convolution, and leaving that to torch, is a real solution.
    elif not replaced_operators(description.operators, seen.library_uses):
        sentence = f"A library did as much as in the reference{library} beside the script's own kernel."
        return sentence + _UNMATCHED * any(use.name == UNSEEN for use in seen.library_uses)
    if seen.library_uses and not seen.own_code_matters:
        return f"A library did the work{library}: the script's own kernels only copy, or go unused."
    return None
