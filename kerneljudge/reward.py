"""The one rule that turns a result into a reward."""

import math

from kerneljudge.result_fields import ResultFields, Verdict

FOR_BEING_RANKED = 0.3


def reward_of(result: ResultFields) -> float | None:
    """None only for what no script can bring about, so that none can be masked instead of failed."""
    if not isinstance(result.verdict, Verdict) or result.verdict in (
        Verdict.INTERNAL_ERROR,
        Verdict.COMPILED,
    ):
        return None
    if not _earns(result):
        return None if result.unranked_for in ("unobserved", "untimed") else 0.0
    if result.credited_speedup is None:  # It has no quiet baseline, or is of older rules.
        return None
    return FOR_BEING_RANKED + math.log2(1 + paid_speedup_of(result))


def paid_speedup_of(result: ResultFields) -> float:
    if not (_earns(result) and result.credited_speedup and result.replaced_share):
        return 0.0
    paid = result.credited_speedup * result.replaced_share
    # Whoever asks for torch.compile's time wants that beaten.
    if result.baseline_compile_ms and result.baseline_default_ms:
        paid *= min(1.0, result.baseline_compile_ms / result.baseline_default_ms)
    return paid


def _earns(result: ResultFields) -> bool:
    """A disturbance only lengthens a script's time, and a script could cause one."""
    return result.ranked or result.unranked_for == "disturbed"
