"""torch's own times, measured once for each card and toolchain."""

import contextlib
import dataclasses
import json
from hashlib import sha256
from pathlib import Path

from kerneljudge.files import replacing
from kerneljudge.request import Precision, Size
from kerneljudge.result import RULES_VERSION
from kerneljudge.settings import Settings
from problems import Matmul
from worker.build.toolchain import find_toolchain
from worker.hardware.devices import Device
from worker.referee.protocol import Measurement


def baseline_script(problem: Matmul, precision: Precision) -> str:
    if precision == "bf16":
        casts = "".join(f"{operand.name}={operand.name}.bfloat16(), " for operand in problem.operands)
        problem = dataclasses.replace(problem, reference=f"(lambda {casts}: {problem.reference})().float()")
    script = problem.reference_script("ModelNew")
    return f"{script}\n\ntorch.backends.cuda.matmul.allow_tf32 = {precision == 'tf32'}\n"


class Baselines:
    def __init__(self, settings: Settings, device: Device) -> None:
        facts = [dataclasses.asdict(device), find_toolchain(settings).versions, RULES_VERSION]
        self._folder = settings.cache / "baselines" / sha256(json.dumps(facts).encode()).hexdigest()[:16]

    def get(self, problem: Matmul, size: Size, precision: Precision) -> Measurement | None:
        try:
            return Measurement.model_validate_json(self._path(problem, size, precision).read_bytes())
        except (OSError, ValueError):
            return None

    def keep(self, problem: Matmul, size: Size, precision: Precision, measurement: Measurement) -> None:
        # On a full disk it is simply measured again.
        with contextlib.suppress(OSError), replacing(self._path(problem, size, precision)) as draft:
            draft.write_text(measurement.model_dump_json())

    def _path(self, problem: Matmul, size: Size, precision: Precision) -> Path:
        definition = sha256(repr(problem).encode()).hexdigest()[:8]
        return self._folder / f"{problem.number}-{definition}-{size}-{precision}.json"
