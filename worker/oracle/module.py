"""The reference's Model, run as it is and in a wider type for the truth."""

import contextlib
import copy
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch

from kerneljudge.request import Dtype
from problems.signature import Signature
from worker.ipc.errors import BadReference
from worker.model.calls import arguments_of, is_container, leaves_of, outputs_of, seed_forward
from worker.model.inputs import CallInputs
from worker.model.loading import modules_of, tensors_of
from worker.model.switches import keep_switches, switch_tf32, tf32_switches
from worker.oracle.widening import TypeFacts, Widening, widened

Switches = tuple[bool, bool]
FP32: Switches = (False, False)
TF32: Switches = (True, True)

_COARSEST_FIRST: dict[Dtype, torch.dtype] = {"bf16": torch.bfloat16, "fp16": torch.float16}
_FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)


class ReferenceModule:
    signature: Signature
    """Set by calibration before the first run, and refined by what that run shows."""

    def __init__(self, model: Any, device: str, inputs: Sequence[torch.Tensor]) -> None:
        self.device = device
        self.model = self._truth_model = model
        types = {tensor.dtype for tensor in (*inputs, *(each for _, each in tensors_of(model)))}
        # Tensor cores add fp8's products up about as coarsely as bf16 rounds.
        self._take_dtype({torch.bfloat16 if each in _FP8 else each for each in types})
        self.type_facts = TypeFacts()
        self._names_types: bool | None = None
        """Whether its truth needs `Widening`, once that is known."""
        self.default_switches = _switches_at_first()
        keep_switches()
        self.returned_container = False
        self.products = 0

    def note_outputs(self, outputs: Sequence[torch.Tensor]) -> None:
        """A reference whose floating outputs are all of a half type is a problem of that type."""
        types = {each.dtype for each in outputs if each.is_floating_point()}
        if self.dtype == "fp32" and types and types <= {*_COARSEST_FIRST.values()}:
            self._take_dtype(types)

    def _take_dtype(self, types: set[torch.dtype]) -> None:
        self.dtype: Dtype = next((name for name, each in _COARSEST_FIRST.items() if each in types), "fp32")
        plain = torch.float64 if torch.float64 in types and torch.float32 not in types else torch.float32
        self.own_dtype = self.truth_dtype = _COARSEST_FIRST.get(self.dtype, plain)

    @property
    def weight_bytes(self) -> int:
        return sum(tensor.nbytes for _, tensor in tensors_of(self.model))

    @property
    def widening(self) -> int:
        return self.truth_dtype.itemsize // self.own_dtype.itemsize

    def compute_truth_in(self, dtype: torch.dtype) -> None:
        self._truth_model, self.truth_dtype, self._names_types = self.model, self.own_dtype, None
        if dtype == self.own_dtype:
            return
        model = copy.deepcopy(self.model)
        for module in modules_of(model):
            module._apply(lambda each: widened(each, dtype), recurse=False)
            plain = {key: each for key, each in vars(module).items() if isinstance(each, torch.Tensor)}
            vars(module).update({key: widened(each, dtype) for key, each in plain.items()})
        self._truth_model, self.truth_dtype = model, dtype

    def run(
        self, inputs: CallInputs, seed: int, switches: Switches = FP32, watch: Any = None
    ) -> list[torch.Tensor]:
        """`watch` is a dispatch mode for the call of forward alone."""
        tensors = self._given(inputs, None)
        return self._outputs(self.call(tensors, inputs, seed, switches, watch), tensors)

    def truth(self, inputs: CallInputs, seed: int, watch: Any = None) -> list[torch.Tensor]:
        if self.widening == 1:
            return self.run(inputs, seed, watch=watch)
        # A cast to a coarser type than the problem's own is a part of what it computes.
        halves = () if self.dtype == "fp32" else _COARSEST_FIRST.values()
        widening = Widening({torch.float32, *halves} - {self.truth_dtype}, self.truth_dtype)
        watches = [self.type_facts.as_noted(), None if self._names_types is False else widening, watch]
        default = torch.get_default_dtype()
        if self.truth_dtype == torch.float64:
            torch.set_default_dtype(torch.float64)
        try:
            tensors = self._given(inputs, self.truth_dtype)
            leaves = self.call(tensors, inputs, seed, watch=all_of(watches), model=self._truth_model)
        finally:
            torch.set_default_dtype(default)
        self._names_types = bool(self._names_types) or widening.changed_any
        return self._outputs(leaves, tensors)

    def call(
        self,
        tensors: Sequence[torch.Tensor],
        inputs: CallInputs,
        seed: int,
        switches: Switches = FP32,
        watch: Any = None,
        model: Any = None,
    ) -> list[torch.Tensor]:
        """What forward returns, given `tensors` themselves and the scalars of `inputs`."""
        arguments = arguments_of(self.signature, tensors, inputs.scalars)
        switch_tf32(*switches)
        seed_forward(seed, self.device)
        with torch.no_grad(), watch or contextlib.nullcontext():
            returned = (self.model if model is None else model)(*arguments)
        self.returned_container = is_container(returned)
        leaves = leaves_of(returned, self.device)
        for leaf in leaves:
            if not isinstance(leaf, torch.Tensor):
                raise BadReference(f"forward returns {type(leaf).__name__}, not tensors.")
            if leaf.layout != torch.strided or leaf.is_nested or leaf.is_quantized:
                raise BadReference("forward returns a sparse, nested or quantised tensor.")
        return leaves

    def _given(self, inputs: CallInputs, dtype: torch.dtype | None) -> list[torch.Tensor]:
        tensors = (widened(each, dtype) if dtype else each for each in inputs.tensors)
        return [
            tensor.clone() if spec.mutable and tensor is original else tensor
            for tensor, original, spec in zip(tensors, inputs.tensors, self.signature.inputs, strict=True)
        ]

    def _outputs(self, leaves: list[torch.Tensor], tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        if len(leaves) != len(self.signature.returned):
            raise BadReference("The number of its outputs changes from call to call.")
        outputs = outputs_of(self.signature, [leaf.to(self.device) for leaf in leaves], tensors)
        if [output.shape for output in outputs] != [spec.shape for spec in self.signature.outputs]:
            raise BadReference("The shapes of its outputs change from call to call, but seldom.")
        return outputs


@cache
def _switches_at_first() -> Switches:
    """A later workload would find those that an earlier one's last call had set."""
    return tf32_switches()


@contextlib.contextmanager
def unless_refused() -> Iterator[None]:
    """Around a run on inputs that the judge has changed, which a Cholesky factorisation may refuse."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except Exception:
        return


@contextlib.contextmanager
def all_of(contexts: Sequence[Any]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for context in filter(None, contexts):
            stack.enter_context(context)
        yield
