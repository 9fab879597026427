"""Compiles and launches fused_compare.cuh. It moves a fifth of the bytes that torch's operators would."""

import ctypes
from functools import cache
from math import ceil
from pathlib import Path
from typing import Any

import torch
from cuda.bindings import driver, nvrtc

from worker.ipc.arena import checked

_TYPES = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
_THREADS, _MOST_BLOCKS = 256, 1024
_WORTH_COMPILING = 1 << 26
_ARGUMENT_TYPES = (*[ctypes.c_int64] * 8, ctypes.c_double, ctypes.c_double, ctypes.c_int64)


def machine_code(arch: str) -> bytes:
    source = Path(__file__).with_suffix(".cuh").read_bytes()
    _, program = nvrtc.nvrtcCreateProgram(source, b"fused_compare.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"-arch={arch}".encode()])
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"NVRTC cannot compile for {arch}: {status.name}")
    code = b" " * int(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, code)
    return code


@cache
def kernel() -> Any:
    torch.cuda.synchronize()  # Makes torch's context current.
    code = machine_code("sm_{}{}".format(*torch.cuda.get_device_capability()))
    return checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(code)), b"compare"))


def suits(output: torch.Tensor) -> bool:
    compiled = kernel.cache_info().currsize
    return (
        output.is_cuda and output.dtype in _TYPES and (bool(compiled) or output.numel() >= _WORTH_COMPILING)
    )


def row_of(
    got: torch.Tensor,
    truth: torch.Tensor,
    sample: tuple[torch.Tensor, torch.Tensor] | None,
    start: int,
    least_size: float,
    tolerance: float,
) -> torch.Tensor:
    """All tensors are contiguous. A sample is positions in the whole output, where `got` is at `start`."""
    row = truth.new_zeros(6)
    torch.dot(truth, truth, out=row[5])
    sampled = (sample[0].data_ptr(), sample[1].data_ptr(), len(sample[0])) if sample else (0, 0, 0)
    block = got.data_ptr(), _TYPES.index(got.dtype), truth.data_ptr(), len(truth)
    values = (*block, *sampled, start, float(least_size), float(tolerance), row.data_ptr())
    blocks = min(_MOST_BLOCKS, ceil(len(truth) / _THREADS))
    stream = torch.cuda.current_stream().cuda_stream
    checked(
        driver.cuLaunchKernel(kernel(), blocks, 1, 1, _THREADS, 1, 1, 0, stream, (values, _ARGUMENT_TYPES), 0)
    )
    return row
