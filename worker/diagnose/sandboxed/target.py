"""What a tool watches: a plain process that makes inputs, loads the script and calls it.

It uses no shared arena, since the sanitizer sees the end of a tensor only in an allocation of its own.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

import torch

from problems.signature import FLOAT_TYPES
from worker.diagnose.job import INPUT_ADDRESSES, JOB, Job
from worker.extension import SCRIPT_FILE, ExtensionSpec
from worker.ipc import runner_files
from worker.oracle.inputs import CallInputs, InputSource
from worker.referee.oracles import matmul_inputs
from worker.runner import extensions, models
from worker.runner.calls import arguments_of
from worker.runner.script import load_script
from worker.runner.triton_cache import install_triton_cache


def call_script(folder: Path, device: str) -> None:
    job = Job.model_validate_json((folder / JOB).read_bytes())
    dtype = getattr(torch, FLOAT_TYPES[job.dtype])
    extensions.install(folder, _not_built)
    install_triton_cache(folder)
    model: Any
    if job.structures is None:
        reference = models.load_reference(folder / runner_files.REFERENCE)
        inputs = InputSource(reference.get_inputs, device, dtype).draw(0, signed=job.signed)
        script = load_script(folder / SCRIPT_FILE, beside=reference)
        model = models.construct(script.ModelNew, reference, device, dtype)
    else:
        inputs = _operands(job, device, dtype)
        model = load_script(folder / SCRIPT_FILE).ModelNew()
    model = models.placed(model, device, dtype, ("float32", *job.weight_types))
    arguments = arguments_of(job.signature, inputs.tensors, inputs.scalars)
    (folder / INPUT_ADDRESSES).write_text(json.dumps([tensor.data_ptr() for tensor in inputs.tensors]))
    with torch.no_grad():
        model(*arguments)
        if job.profiled:
            # The first call may have tuned itself.
            with torch.cuda.profiler.profile():
                model(*arguments)
    if device == "cuda":
        torch.cuda.synchronize()


def _operands(job: Job, device: str, dtype: torch.dtype) -> CallInputs:
    tensors = [torch.empty(spec.shape, dtype=dtype, device=device) for spec in job.signature.inputs]
    for tensor, structure in zip(tensors, job.structures or (), strict=True):
        matmul_inputs.fill(tensor, "normal" if job.signed else "uniform")
        matmul_inputs.impose(structure, tensor)
    return CallInputs(tensors, [spec.example for spec in job.signature.scalars])


def _not_built(spec: ExtensionSpec) -> NoReturn:
    sys.exit(f"The extension {spec.name} was not built.")


if __name__ == "__main__":
    call_script(Path.cwd(), "cuda" if os.environ["CUDA_VISIBLE_DEVICES"] else "cpu")
