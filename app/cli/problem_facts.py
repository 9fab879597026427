"""What `problems check` says of a problem, as data and as text."""

from collections.abc import Iterator

from pydantic import BaseModel

from app.formats import byte_size, milliseconds
from kerneljudge.request import Dtype
from problems import Instance, Matmul
from problems.signature import FLOAT_TYPES, Scalar
from worker.ipc.description import Description
from worker.referee.protocol import Measurement


class TensorFacts(BaseModel):
    name: str
    shape: tuple[int, ...]
    dtype: str

    def __str__(self) -> str:
        return f"{self.name} {self.dtype}{list(self.shape)}"


class LimitFacts(BaseModel):
    """The loosest over the outputs."""

    precision: str | None
    rms_error: float
    worst_error: float
    weak: bool


class TrialFacts(BaseModel):
    inputs: str
    timed: bool
    limits: list[LimitFacts]


class ProblemFacts(BaseModel):
    """With a fault, nothing else is known. A built-in problem has only its shapes and torch's time."""

    problem_key: str
    reference_sha256: str | None
    dtype: Dtype
    hardware: str
    fault: str | None = None
    inputs: list[TensorFacts] = []
    scalars: dict[str, Scalar] = {}
    outputs: list[TensorFacts] = []
    operators: list[str] = []
    random: bool = False
    truth_dtype: str | None = None
    trials: list[TrialFacts] = []
    weak: bool | None = None
    """In the finest class, and so in all."""
    weak_classes: list[str] = []
    memory_bytes: dict[str, int] = {}
    torch_ms: float | None = None

    def learn(self, instance: Instance, description: Description | None, torch: Measurement) -> None:
        self.torch_ms, self.weak = torch.timing.median_ms, torch.weak
        if description:
            self._learn_reference(description)
        elif isinstance(matmul := instance.problem, Matmul):
            dtype = FLOAT_TYPES[instance.dtype]
            shapes = zip(matmul.operands, matmul.input_shapes(instance.size), strict=True)
            self.inputs = [
                TensorFacts(name=operand.name, shape=shape, dtype=dtype) for operand, shape in shapes
            ]
            self.outputs = [TensorFacts(name="output", shape=matmul.output_shape(instance.size), dtype=dtype)]

    def _learn_reference(self, description: Description) -> None:
        signature, model = description.layout.signature, description.model
        assert model is not None
        self.inputs = [TensorFacts.model_validate(spec, from_attributes=True) for spec in signature.inputs]
        self.outputs = [TensorFacts.model_validate(spec, from_attributes=True) for spec in signature.outputs]
        self.scalars = {scalar.name: scalar.example for scalar in signature.scalars}
        self.operators, self.random = list(model.operators), signature.random
        self.truth_dtype = description.truth_dtype
        for place, trial in enumerate(description.trials):
            limits = [
                LimitFacts(
                    precision=limit.precision,
                    rms_error=max(errors.rms_error for errors in limit.errors),
                    worst_error=max(errors.worst_error for errors in limit.errors),
                    weak=limit.weak,
                )
                for limit in trial.limits
            ]
            inputs = f"{trial.values}, spiked by {trial.spike:g}" if trial.spike else trial.values
            self.trials.append(TrialFacts(inputs=inputs, timed=place == description.timed, limits=limits))
        classes = self.trials[description.timed].limits
        self.weak = classes[0].weak
        self.weak_classes = [limit.precision or self.dtype for limit in classes if limit.weak]
        self.memory_bytes = {
            "inputs": signature.input_bytes,
            "outputs": signature.output_bytes,
            "weights": model.weight_bytes,
            "windows": description.layout.total_bytes,
            "oracle": model.oracle_bytes,
        }

    def text(self) -> str:
        lines = (f"  {label:<10} {value}" for label, value in self._lines() if value)
        return "\n".join([f"{self.problem_key} in {self.dtype} on {self.hardware}", *lines])

    def _lines(self) -> Iterator[tuple[str, str | None]]:
        if self.fault:
            yield "fault", self.fault
            return
        scalars = (f"{name} = {example!r}" for name, example in self.scalars.items())
        yield "inputs", ", ".join([*map(str, self.inputs), *scalars])
        yield "outputs", ", ".join(map(str, self.outputs))
        yield "operators", ", ".join(self.operators)
        if self.random:
            yield "random", "forward draws random numbers, which a solution must leave to torch"
        yield "truth", self.truth_dtype
        for trial in self.trials:
            yield "trial", trial.inputs + (", timed" if trial.timed else "")
            for limit in trial.limits:
                name = f"{limit.precision}: " if limit.precision else ""
                yield "", f"  {name}rms error up to {limit.rms_error:.2g}, worst {limit.worst_error:.2g}"
        yield "memory", ", ".join(f"{part} {byte_size(n)}" for part, n in self.memory_bytes.items() if n)
        yield "torch", milliseconds(self.torch_ms)
        if self.weak:
            yield "weak", "yes: a wrong answer could pass, so no result is ranked"
        elif self.weak_classes:
            yield "weak", f"only in {' and '.join(self.weak_classes)}, where results are not ranked"
        else:
            yield "weak", "no"
