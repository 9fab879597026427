"""torch's switches for coarser fp32 arithmetic, which has an older and a newer set of them."""

from typing import Any

import torch

_C: Any = torch._C
_set_precision = _C._set_fp32_precision_setter
_set_for_cublas, _set_for_cudnn = _C._set_cublas_allow_tf32, _C._set_cudnn_allow_tf32
_set_for_matmul = _C._set_float32_matmul_precision


def tf32_switches() -> tuple[bool, bool]:
    """Whether cuBLAS and cuDNN may use TF32."""
    cublas, cudnn = (_C._get_fp32_precision_getter("cuda", each) == "tf32" for each in ("matmul", "conv"))
    return cublas, cudnn


def switch_tf32(cublas: bool, cudnn: bool) -> None:
    """Whatever was set before, and by whichever set."""
    for backend in ("generic", "cuda", "mkldnn"):
        _set_precision(backend, "all", "none")
    _set_for_matmul("highest")
    _set_for_cublas(cublas)
    _set_for_cudnn(cudnn)
    for operation, allowed in {"matmul": cublas, "conv": cudnn, "rnn": cudnn}.items():
        _set_precision("cuda", operation, "tf32" if allowed else "ieee")
        _set_precision("mkldnn", operation, "none")


def keep_switches() -> None:
    """From now on only `switch_tf32` changes them, and not a reference's forward."""

    def ignore(*_: object) -> None:
        pass

    _C._set_fp32_precision_setter = _C._set_float32_matmul_precision = ignore
    _C._set_cublas_allow_tf32 = _C._set_cudnn_allow_tf32 = ignore
    vars(type(torch.backends.cudnn))["allow_tf32"].setter = ignore
