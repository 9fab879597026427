"""The reference's Model, run as it is and in a wider type for the truth."""

import contextlib
import copy
from collections.abc import Sequence
from typing import Any

import torch

from kerneljudge.request import Dtype
from problems.signature import Signature
from worker.ipc.errors import BadReference
from worker.model.calls import arguments_of, is_container, leaves_of, outputs_of, seed_forward
from worker.model.inputs import CallInputs
from worker.model.loading import modules_of, tensors_of
from worker.model.switches import keep_switches, switch_tf32, tf32_switches

Switches = tuple[bool, bool]
FP32: Switches = (False, False)
TF32: Switches = (True, True)

_COARSEST_FIRST: dict[Dtype, torch.dtype] = {"bf16": torch.bfloat16, "fp16": torch.float16}


class ReferenceModule:
    signature: Signature
    """Set by calibration before the first run, and refined by what that run shows."""

    def __init__(self, model: Any, device: str, inputs: Sequence[torch.Tensor]) -> None:
        self.device = device
        self.model = self._truth_model = model
        types = {tensor.dtype for tensor in (*inputs, *(each for _, each in tensors_of(model)))}
        self.dtype: Dtype = next((name for name, each in _COARSEST_FIRST.items() if each in types), "fp32")
        plain = torch.float64 if torch.float64 in types and torch.float32 not in types else torch.float32
        self.own_dtype = self.truth_dtype = _COARSEST_FIRST.get(self.dtype, plain)
        self.default_switches = tf32_switches()
        keep_switches()
        self.returned_container = False
        self.products = 0

    @property
    def weight_bytes(self) -> int:
        return sum(tensor.nbytes for _, tensor in tensors_of(self.model))

    @property
    def widening(self) -> int:
        return self.truth_dtype.itemsize // self.own_dtype.itemsize

    def compute_truth_in(self, dtype: torch.dtype) -> None:
        self._truth_model, self.truth_dtype = self.model, self.own_dtype
        if dtype == self.own_dtype:
            return
        model = copy.deepcopy(self.model)
        for module in modules_of(model):
            module._apply(lambda each: _widened(each, dtype), recurse=False)
            plain = {key: each for key, each in vars(module).items() if isinstance(each, torch.Tensor)}
            vars(module).update({key: _widened(each, dtype) for key, each in plain.items()})
        self._truth_model, self.truth_dtype = model, dtype

    def run(
        self, inputs: CallInputs, seed: int, switches: Switches = FP32, watch: Any = None
    ) -> list[torch.Tensor]:
        """`watch` is a dispatch mode for the call of forward alone."""
        tensors = self._given(inputs, None)
        return self._outputs(self.call(tensors, inputs, seed, switches, watch), tensors)

    def truth(self, inputs: CallInputs, seed: int) -> list[torch.Tensor]:
        default = torch.get_default_dtype()
        if self.truth_dtype == torch.float64:
            torch.set_default_dtype(torch.float64)
        try:
            tensors = self._given(inputs, self.truth_dtype)
            return self._outputs(self.call(tensors, inputs, seed, model=self._truth_model), tensors)
        finally:
            torch.set_default_dtype(default)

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
        tensors = (_widened(each, dtype) if dtype else each for each in inputs.tensors)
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


def _widened(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    inexact = tensor.is_floating_point() or tensor.is_complex()
    return tensor.to(torch.promote_types(tensor.dtype, dtype)) if inexact else tensor
