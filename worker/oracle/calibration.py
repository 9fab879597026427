"""From a reference's source to its description: signature, truth, trials, limits and memory."""

import time
from functools import partial
from pathlib import Path

import torch

from problems.signature import FLOAT_TYPES
from worker.ipc.description import Description, ModelFacts
from worker.ipc.layout import MIB
from worker.ipc.oracle_messages import OracleSetup
from worker.oracle.errors import BadReference
from worker.oracle.inputs import InputSource
from worker.oracle.inspection import inspect_reference
from worker.oracle.limits import LimitRule, errors_of
from worker.oracle.memory import MemoryPlan
from worker.oracle.module import ReferenceModule
from worker.oracle.steps import Steps
from worker.oracle.trials import TrialChooser
from worker.runner import models

_ALLCLOSE = {"fp32": 1e-4, "fp16": 1e-2, "bf16": 1e-2}
"""KernelBench's."""
_SLOWEST_TRUTH_SECONDS = 6
"""Every call needs a truth, and on some cards float64 is 64 times slower."""
_SAME_OUTPUT = {"fp32": 1e-3, "fp16": 1e-2, "bf16": 5e-2}
"""An rms error above this is no rounding: it is another dropout mask, or state kept from an earlier call."""


def calibrate(
    path: Path, setup: OracleSetup, steps: Steps, memory: MemoryPlan
) -> tuple[TrialChooser, Description]:
    steps.begin("being imported")
    reference = models.load_reference(path)
    for name in ("Model", "get_inputs"):
        if not callable(getattr(reference, name, None)):
            raise BadReference(f"It does not define {name}.")
    steps.begin("building Model")
    dtype = getattr(torch, FLOAT_TYPES[setup.dtype])
    module = ReferenceModule(reference, setup.device, dtype)
    source = InputSource(reference.get_inputs, setup.device, dtype)

    steps.begin("running for the first time")
    operators = inspect_reference(module, source)
    first_weights = list(models.weights_of(module.model))
    chooser = TrialChooser(source, LimitRule(module, setup.dtype, operators.multiply))
    _require_no_history(chooser, memory)
    _choose_truth(chooser, memory, steps)
    trials, timed = chooser.choose(steps)

    steps.begin("reserving memory")
    facts = ModelFacts(
        operators=operators.counts,
        counted_from=operators.counted_from,
        # What the calls change, such as running statistics, says nothing of how a model was built.
        weights=tuple(each for each in models.weights_of(module.model) if each in first_weights),
        weight_bytes=module.weight_bytes,
        weight_types=tuple(module.weight_types),
        oracle_bytes=memory.reserve(module),
    )
    return chooser, Description(
        layout=memory.layout(module),
        trials=trials,
        timed=timed,
        allclose=_ALLCLOSE[setup.dtype] if trials[timed].limits[0].weak else None,
        truth_dtype=models.type_name(module.truth_dtype),
        estimates=module.widening > 1,
        blocks_per_transfer=memory.blocks_per_transfer(module),
        model=facts,
    )


def _require_no_history(chooser: TrialChooser, memory: MemoryPlan) -> None:
    module, inputs = chooser.rule.module, chooser.draw("own", 0, seed=1)
    memory.drawing_bytes = memory.peak_bytes(module, partial(chooser.draw, "own", 0, 2))
    memory.working_bytes = memory.truth_bytes = memory.peak_bytes(module, partial(module.run, inputs, 1))
    if (lacking := -memory.left_over(module, memory.truth_bytes, widening=1)) > 0:
        raise torch.OutOfMemoryError(f"judging it needs {lacking // MIB + 1:,} MiB more memory than there is")
    first = module.truth(inputs, seed=1)
    module.run(chooser.draw("own", 0, seed=2), seed=2)
    if _differ(chooser, module.run(inputs, seed=1), first):
        raise BadReference("Its output depends on earlier calls, or on random numbers that are not torch's.")


def _choose_truth(chooser: TrialChooser, memory: MemoryPlan, steps: Steps) -> None:
    """The widest type that runs in good time, fits and draws the same random numbers."""
    module, inputs = chooser.rule.module, chooser.draw("own", 0, seed=1)

    def works(dtype: torch.dtype) -> bool:
        widening = dtype.itemsize // module.dtype.itemsize
        expected = widening * (module.signature.input_bytes + memory.working_bytes)
        if not memory.fits(module, expected, widening):
            return False
        module.compute_truth_in(dtype)
        began = time.monotonic()
        needed = memory.peak_bytes(module, partial(module.truth, inputs, 1), widening)
        if time.monotonic() - began > _SLOWEST_TRUTH_SECONDS:
            return False
        if module.signature.random and _differ(chooser, module.run(inputs, 1), module.truth(inputs, 1)):
            return False
        if fits := memory.fits(module, needed, widening):
            memory.truth_bytes = needed
        return fits

    for dtype in (torch.float64, torch.float32):
        doing = f"running in {models.type_name(dtype)}"
        if dtype != module.dtype and steps.attempt(doing, "wide_truth", partial(works, dtype)):
            return
        module.compute_truth_in(module.dtype)


def _differ(chooser: TrialChooser, outputs: list[torch.Tensor], others: list[torch.Tensor]) -> bool:
    return any(each.rms_error > _SAME_OUTPUT[chooser.rule.dtype] for each in errors_of(outputs, others, ()))
