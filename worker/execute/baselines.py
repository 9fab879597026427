"""torch's own times, measured once for each card and toolchain."""

import contextlib
import dataclasses
import json
from hashlib import sha256
from pathlib import Path
from typing import Literal

from kerneljudge.files import replacing
from kerneljudge.request import Precision
from kerneljudge.result import RULES_VERSION
from kerneljudge.settings import Settings
from problems import Instance, Reference
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import Device
from worker.referee.protocol import Measurement

BaselineKind = Precision | Literal["compile"]

_COMPILED = "\nModelNew.forward = torch.compile(ModelNew.forward, dynamic=False)"
_UNDER_AUTOCAST = """
from torch.utils._pytree import tree_map_only

class ModelNew(Model):
    def forward(self, *inputs):
        with torch.autocast("cuda" if torch.cuda.is_initialized() else "cpu", torch.bfloat16):
            outputs = super().forward(*inputs)
        return tree_map_only(torch.Tensor, lambda x: x.float() if x.dtype == torch.bfloat16 else x, outputs)
"""


def baseline_script(instance: Instance, kind: BaselineKind) -> str:
    problem = instance.problem
    if isinstance(problem, Reference):
        # A script starts with the reference's globals.
        script = "import torch\n" + (_UNDER_AUTOCAST if kind == "bf16" else "ModelNew = Model")
    else:
        if kind == "bf16":
            casts = "".join(f"{operand.name}={operand.name}.bfloat16(), " for operand in problem.operands)
            problem = dataclasses.replace(
                problem, reference=f"(lambda {casts}: {problem.reference})().float()"
            )
        script = problem.reference_script("ModelNew")
    script += _COMPILED if kind == "compile" else ""
    # cuDNN's TF32 is on unless it is switched off.
    flags = "torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32"
    return f"{script}\n\n{flags} = {kind == 'tf32'}\n"


class Baselines:
    def __init__(self, settings: Settings, device: Device) -> None:
        facts = [dataclasses.asdict(device), find_toolchain(settings).versions, RULES_VERSION]
        self._folder = settings.cache / "baselines" / sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def get(self, instance: Instance, kind: BaselineKind) -> Measurement | None:
        try:
            return Measurement.model_validate_json(self._path(instance, kind).read_bytes())
        except (OSError, ValueError):
            return None

    def keep(self, instance: Instance, kind: BaselineKind, measurement: Measurement) -> None:
        # On a full disk it is simply measured again.
        with contextlib.suppress(OSError), replacing(self._path(instance, kind)) as draft:
            draft.write_text(measurement.model_dump_json())

    def _path(self, instance: Instance, kind: BaselineKind) -> Path:
        return self._folder / f"{instance.digest}-{kind}.json"
