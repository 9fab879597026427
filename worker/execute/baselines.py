"""torch's own times, kept for each card and toolchain."""

import contextlib
import dataclasses
import json
import math
import time
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from common.files import replacing
from common.settings import Settings
from kerneljudge.request import Precision
from kerneljudge.result import RULES_VERSION
from problems import Instance, Reference
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import Device
from worker.referee.protocol import Measurement

BaselineKind = Precision | Literal["compile"]

_HOLDS_SECONDS = 3600
_AGREEMENT = 0.02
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


class _Kept(BaseModel):
    measurement: Measurement
    checked_at: float
    confirmed: bool
    """A second measurement has agreed with it, or replaced it."""


class Baselines:
    def __init__(self, settings: Settings, device: Device) -> None:
        facts = [dataclasses.asdict(device), find_toolchain(settings).versions, RULES_VERSION]
        self._folder = settings.cache / "baselines" / sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def get(self, instance: Instance, kind: BaselineKind) -> Measurement | None:
        """None if it has to be measured, or measured again."""
        kept = self._read(instance, kind)
        return kept.measurement if kept and 0 <= time.time() - kept.checked_at < _HOLDS_SECONDS else None

    def is_confirmed(self, instance: Instance, kind: BaselineKind) -> bool:
        return bool((kept := self._read(instance, kind)) and kept.confirmed)

    def keep(self, instance: Instance, kind: BaselineKind, new: Measurement) -> Measurement:
        """Returns the one that holds. The old one stays if they agree, so that speedups do not drift."""
        old = self._read(instance, kind)
        if new.timing.disturbed:
            return self.get(instance, kind) or new
        if old and math.isclose(old.measurement.timing.median_ms, new.timing.median_ms, rel_tol=_AGREEMENT):
            new = old.measurement
        # On a full disk it is simply measured again.
        with contextlib.suppress(OSError), replacing(self._path(instance, kind)) as draft:
            draft.write_text(
                _Kept(measurement=new, checked_at=time.time(), confirmed=bool(old)).model_dump_json()
            )
        return new

    def _read(self, instance: Instance, kind: BaselineKind) -> _Kept | None:
        try:
            return _Kept.model_validate_json(self._path(instance, kind).read_bytes())
        except (OSError, ValueError):
            return None

    def _path(self, instance: Instance, kind: BaselineKind) -> Path:
        return self._folder / f"{instance.digest}-{kind}.json"
