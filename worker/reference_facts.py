"""The result of a reference that was submitted for its facts."""

from kerneljudge.reference_facts import LimitFacts, ReferenceFacts, TensorFacts, TrialFacts
from kerneljudge.result import Result, Verdict
from worker.ipc.description import Description, TrialSpec


def as_check(result: Result, description: Description) -> Result:
    """Whatever fails here is the reference's doing, and would fail every script that leaves it to torch."""
    if result.verdict is Verdict.CORRECT:
        return result.model_copy(update={"reference_facts": _facts(description)})
    message = f"The reference fails as its own submission. {result.message}"
    return result.model_copy(
        update={"verdict": Verdict.INTERNAL_ERROR, "fault": "reference", "message": message}
    )


def _facts(description: Description) -> ReferenceFacts:
    signature = description.signature
    return ReferenceFacts(
        inputs=[TensorFacts.model_validate(spec, from_attributes=True) for spec in signature.inputs],
        scalars={scalar.name: scalar.example for scalar in signature.scalars},
        outputs=[TensorFacts.model_validate(spec, from_attributes=True) for spec in signature.outputs],
        operators=list(dict.fromkeys(use.name for use in description.operators)),
        random=signature.random,
        constant_inputs=description.constant_inputs,
        differs_in_eval=description.differs_in_eval,
        truth_dtype=description.truth_dtype,
        trials=[_trial(trial, place == description.timed) for place, trial in enumerate(description.trials)],
        weak=description.weak,
        memory_bytes={
            "inputs": signature.input_bytes,
            "outputs": signature.output_bytes,
            "weights": description.weight_bytes,
            "windows": description.layout.total_bytes,
            "oracle": description.oracle_bytes,
        },
    )


def _trial(trial: TrialSpec, timed: bool) -> TrialFacts:
    limits = [
        LimitFacts(
            precision=limit.precision,
            rms_error=max(errors.rms_error for errors in limit.errors),
            worst_error=max(errors.worst_error for errors in limit.errors),
        )
        for limit in trial.limits
    ]
    return TrialFacts(inputs=trial.values.trial, timed=timed, limits=limits)
