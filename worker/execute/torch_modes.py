"""The ways of running a reference in plain torch that a script's time is compared with."""

import re
from typing import Literal

from kerneljudge.request import DeviceKind, Precision
from problems import Problem
from worker.ipc.description import Description

TorchMode = Literal["fp32", "default", "tf32", "fp16", "bf16", "compile"]

_BY_CUDNN = re.compile("conv|rnn")
_HAS_SWITCHES = re.compile("tf32|_precision|benchmark", re.IGNORECASE)
_AS_IT_IS = "ModelNew = Model"
_SWITCHED = "from worker.model import switches\nswitches.switch_tf32({0}, {0})\nswitches.keep_switches()\n"
_COMPILED = "\nModelNew.forward = torch.compile(ModelNew.forward, dynamic=False)"
_UNDER_AUTOCAST = """
from torch.utils._pytree import tree_map_only

class ModelNew(Model):
    weights_were_cast = False

    def forward(self, *inputs):
        if not self.weights_were_cast:
            self.weights_were_cast = True
            for layer in self.modules():
                if isinstance(layer, torch.nn.Linear | torch.nn.modules.conv._ConvNd):
                    layer.to({dtype})
        with torch.autocast("cuda" if torch.cuda.is_initialized() else "cpu", {dtype}):
            outputs = super().forward(*inputs)
        return tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype == {dtype} else x, outputs)
"""


def baseline_script(mode: TorchMode) -> str:
    """A script starts with the reference's globals."""
    if mode == "default":
        return _AS_IT_IS
    half = {"fp16": "torch.float16", "bf16": "torch.bfloat16"}.get(mode)
    model = _UNDER_AUTOCAST.format(dtype=half) if half else _AS_IT_IS
    switched = _SWITCHED.format(mode not in ("fp32", "compile"))
    return f"import torch\n{switched}{model}{_COMPILED * (mode == 'compile')}\n"


def default_mode(problem: Problem, description: Description, device: DeviceKind) -> TorchMode:
    """Unless the reference has switches of its own, only cuDNN's TF32 is on, so it is often another mode."""
    if _HAS_SWITCHES.search(problem.source):
        return "default"
    by_cudnn = {bool(_BY_CUDNN.search(name)) for name in _products(description, device)}
    return "default" if len(by_cudnn) == 2 else "tf32" if True in by_cudnn else "fp32"


def quicker_modes(description: Description, device: DeviceKind, within: Precision | None) -> list[TorchMode]:
    """Those worth trying. Their error may average out, so even class fp32 can have them."""
    modes: list[TorchMode] = ["tf32", "fp16"] if _products(description, device) else []
    return [*modes, "bf16"] if within == "bf16" else modes


def _products(description: Description, device: DeviceKind) -> list[str]:
    """Those that a switch could move to the tensor cores."""
    switchable = device == "cuda" and description.dtype == "fp32"
    return [use.name for use in description.operators if switchable and use.family == "product"]
