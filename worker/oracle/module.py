"""The reference's Model, run as it is and in a wider type for the truth."""

import copy
from types import ModuleType
from typing import Any

import torch

from problems.signature import Signature
from worker.oracle.errors import BadReference
from worker.oracle.inputs import CallInputs
from worker.runner import models
from worker.runner.calls import arguments_of, is_container, outputs_of


class ReferenceModule:
    signature: Signature
    """Set by calibration before the first run, and refined by what that run shows."""

    def __init__(self, reference: ModuleType, device: str, dtype: torch.dtype) -> None:
        self.device = device
        self.dtype = self.truth_dtype = dtype
        model = models.construct(reference.Model, reference, device, dtype)
        types = {tensor.dtype for _, tensor in models.tensors_of(model) if tensor.is_floating_point()}
        self.weight_types = sorted(map(models.type_name, types))
        self.model = self._truth_model = models.placed(model, device, dtype, self.weight_types)
        self.returned_container = False

    @property
    def weight_bytes(self) -> int:
        return sum(tensor.nbytes for _, tensor in models.tensors_of(self.model))

    @property
    def widening(self) -> int:
        return self.truth_dtype.itemsize // self.dtype.itemsize

    def compute_truth_in(self, dtype: torch.dtype) -> None:
        self._truth_model, self.truth_dtype = self.model, self.dtype
        if dtype == self.dtype:
            return
        model = copy.deepcopy(self.model)
        if isinstance(model, torch.nn.Module):
            model.to(dtype)
            for module in model.modules():
                plain = {key: each for key, each in vars(module).items() if isinstance(each, torch.Tensor)}
                vars(module).update(
                    {key: models.cast(each, each.device, dtype) for key, each in plain.items()}
                )
        self._truth_model, self.truth_dtype = model, dtype

    def run(self, inputs: CallInputs, seed: int, *, tf32: bool = False) -> list[torch.Tensor]:
        return self._call(self.model, self.dtype, inputs, seed, tf32)

    def truth(self, inputs: CallInputs, seed: int) -> list[torch.Tensor]:
        default = torch.get_default_dtype()
        if self.truth_dtype == torch.float64:
            torch.set_default_dtype(torch.float64)
        try:
            outputs = self._call(self._truth_model, self.truth_dtype, inputs, seed, tf32=False)
        finally:
            torch.set_default_dtype(default)
        if [output.shape for output in outputs] != [spec.shape for spec in self.signature.outputs]:
            raise BadReference("The shapes of its outputs change from call to call.")
        # aminmax passes NaN on, and needs no memory.
        if not all(
            torch.stack(each.aminmax()).isfinite().all() for each in outputs if each.is_floating_point()
        ):
            raise BadReference("forward returns NaN or infinity.")
        return outputs

    def _call(
        self, model: Any, dtype: torch.dtype, inputs: CallInputs, seed: int, tf32: bool
    ) -> list[torch.Tensor]:
        tensors = [
            models.cast(tensor, self.device, dtype, copy=spec.mutable)
            for tensor, spec in zip(inputs.tensors, self.signature.inputs, strict=True)
        ]
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
        models.seed_forward(seed, self.device)
        with torch.no_grad():
            returned = model(*arguments_of(self.signature, tensors, inputs.scalars))
        self.returned_container = is_container(returned)
        outputs = outputs_of(returned, self.device)
        for output in outputs or [returned]:
            if not isinstance(output, torch.Tensor):
                raise BadReference(f"forward returns {type(output).__name__}, not tensors.")
            if output.layout != torch.strided or output.is_complex() or not output.numel():
                raise BadReference(
                    "forward returns a sparse, complex or empty tensor, which cannot be judged."
                )
        return [output.to(self.device) for output in outputs]
