"""Whose code ran, and whether a correct result counts."""

from kerneljudge.result_fields import Implementation, UnrankedFor
from worker.build.bundle import Bundle
from worker.execute.executor import Success
from worker.ipc.description import ModelFacts, is_one_operator
from worker.referee.protocol import Measurement


def implementation(measured: Measurement, bundle: Bundle) -> Implementation:
    if not measured.own_code_ran:
        return "library"
    return "mixed" if measured.library_work or bundle.called_library else "custom"


def unranked(success: Success, bundle: Bundle, model: ModelFacts | None) -> tuple[UnrankedFor, str] | None:
    """The cause, and a sentence about it."""
    measured = success.measured
    # Without its launches, a Triton kernel would look like no kernel at all.
    if not success.sees_launches and not bundle.called_library:
        return "unobserved", "This worker cannot observe kernel launches. `kerneljudge doctor` says more."
    if sentence := _library_did_it(measured, model):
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
    if measured.weak:
        in_class = f" in {measured.precision}" if measured.precision else ""
        return "weak", f"The problem is weak{in_class}: no limit tells its right answers from wrong ones."
    if bundle.repairs:
        return "repaired", "Its compiler flags were repaired."
    if any(each.timing.disturbed for each in (measured, success.class_baseline, success.fp32_baseline)):
        return (
            "disturbed",
            "Another process kept using the device, or a core that the timing needs.",
        )
    return None


def _library_did_it(measured: Measurement, model: ModelFacts | None) -> str | None:
    library = f" ({', '.join(measured.library_work)})" if measured.library_work else ""
    if not measured.own_code_ran:
        work = "work" if model else "product"
        return f"A library did the {work}{library}; no kernel of the script's own ran."
    if measured.library_work:
        # Fusing what follows a GEMM or a convolution, and leaving that to torch, is a real solution.
        if is_one_operator(model):
            return f"A library did arithmetic{library} beside the script's own kernel."
        if not measured.replaced_an_operator:
            return f"torch ran all of the reference's operators{library} beside the script's own kernel."
    return None
