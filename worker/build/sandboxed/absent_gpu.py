"""Untrusted side: lets a script that expects a GPU run where there is none."""

import contextlib
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_GPU = torch.device("cuda", 0)
_META = torch.device("meta")
_MULTIPROCESSORS = 132
"""An H100's. On another GPU, a kernel that is specialised on the count compiles again at the first call."""


def capability_of(arch: str) -> tuple[int, ...]:
    return tuple(map(int, arch.rstrip("a").split(".")))


def answer_for_gpu(arch: str) -> None:
    """Only what is certain of the target."""
    _answer(is_available=True, device_count=1, current_device=0, get_device_capability=capability_of(arch))


@contextlib.contextmanager
def tensors_without_data(arch: str, on_guess: Callable[[], None]) -> Iterator[None]:
    """Every tensor has a shape, strides and a type but no memory, and says that it is on the GPU.

    `on_guess` is called whenever the script is told what may be otherwise in the run.
    """

    def properties(device: object = None) -> Any:
        on_guess()
        major, minor = capability_of(arch)
        return SimpleNamespace(major=major, minor=minor, multi_processor_count=_MULTIPROCESSORS)

    answer_for_gpu(arch)
    _answer(synchronize=None, set_device=None, device=contextlib.nullcontext())
    torch.cuda.get_device_properties = properties
    with _META, _MetaAsGpu(on_guess):
        yield


def _answer(**answers: object) -> None:
    for question, answer in answers.items():
        setattr(torch.cuda, question, lambda *args, answer=answer, **kwargs: answer)


def _any_value(tensor: torch.Tensor, *_: object) -> Any:
    """Triton does not specialise on a float's value, and treats 2 like most integers."""
    return torch.full(tensor.shape, 2, dtype=tensor.dtype, device="cpu").tolist()


def _moved(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
    return tensor.to(_META)


_Tensor: Any = torch.Tensor
_INSTEAD: dict[object, Any] = {
    _Tensor.is_cuda.__get__: lambda tensor: True,
    _Tensor.device.__get__: lambda tensor: _GPU,
    _Tensor.get_device: lambda tensor: 0,
    # Triton specialises on alignment, and every allocation is aligned.
    _Tensor.data_ptr: lambda tensor: tensor.storage_offset() * tensor.element_size(),
    _Tensor.cuda: _moved,
}
_GUESSES: dict[object, Any] = {
    _Tensor.cpu: _moved,
    _Tensor.item: lambda tensor: _any_value(tensor.reshape(())),
    _Tensor.tolist: _any_value,
    _Tensor.__float__: lambda tensor: 2.0,
    _Tensor.__int__: lambda tensor: 2,
    _Tensor.__bool__: lambda tensor: True,
}


class _MetaAsGpu(TorchFunctionMode):
    def __init__(self, on_guess: Callable[[], None]) -> None:
        super().__init__()
        self._on_guess = on_guess

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in _INSTEAD:
            return _INSTEAD[func](*args, **kwargs)
        if func in _GUESSES:
            self._on_guess()
            return _GUESSES[func](*args, **kwargs)
        # It does not cast tensors without data.
        if torch.is_autocast_enabled("cuda"):
            self._on_guess()
        if func is _Tensor.to:
            args = [_META if isinstance(each, str | torch.device) else each for each in args]
        if kwargs.get("device") is not None:
            kwargs = kwargs | {"device": _META}
        return func(*args, **kwargs)
