"""Runs a model with one of torch's calls done wrongly. A mutant's script begins with this file."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class Call:
    """One call of a torch function, with its arguments by name where it has a signature, or by position."""

    def __init__(self, function: Callable[..., Any], positional: tuple, named: dict[str, Any]) -> None:
        self.function = function
        self.name = function.__name__.strip("_")
        code = getattr(function, "__code__", None)
        names = code.co_varnames[: code.co_argcount] if code else ()
        self._positions = [names[at] if at < len(names) else at for at in range(len(positional))]
        self.arguments: dict[Any, Any] = dict(zip(self._positions, positional, strict=True)) | named
        self.first: Any = next(iter(self.arguments.values()), None)

    def run(self, changes: dict[Any, Any] | None = None) -> Any:
        arguments = self.arguments | (changes or {})
        positional = [arguments.pop(key) for key in self._positions]
        return self.function(*positional, **arguments)


class Calls(TorchFunctionMode):
    """Knows a call by its name and how many of that name came before, which no dtype or device changes."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: Counter[str] = Counter()

    def __torch_function__(self, func: Any, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        name = getattr(func, "__name__", "").strip("_")
        self._counts[name] += 1
        if self.wants(name, self._counts[name]):
            return self.answer(Call(func, args, kwargs or {}), self._counts[name])
        return func(*args, **kwargs or {})

    def wants(self, name: str, number: int) -> bool:
        raise NotImplementedError

    def answer(self, call: Call, number: int) -> Any:
        raise NotImplementedError


class Fault(Calls):
    def __init__(self, operator: str, number: int, change: str, *details: Any) -> None:
        super().__init__()
        self._site, self._change, self._details = (operator, number), CHANGES[change], details

    def wants(self, name: str, number: int) -> bool:
        return (name, number) == self._site

    def answer(self, call: Call, number: int) -> Any:
        return self._change(call, *self._details)


def _skip(call: Call) -> torch.Tensor:
    in_place = call.function.__name__.endswith("_") and not call.function.__name__.endswith("__")
    return call.first if in_place else call.first.clone()


def _replace(call: Call, key: Any, value: Any) -> Any:
    return call.run({key: value})


def _fill(call: Call, key: Any, value: float) -> Any:
    return call.run({key: torch.full_like(call.arguments[key], value)})


def _leave_unwritten(call: Call, dim: int | None) -> torch.Tensor:
    """The last slice along `dim`, or the very last element."""
    result = call.run().clone()
    (result[(-1,) * result.ndim] if dim is None else result.select(dim, -1)).zero_()
    return result


def _leave_unread(call: Call, dim: int) -> Any:
    shortened = call.first.clone()
    shortened.select(dim, -1).zero_()
    return call.run({next(iter(call.arguments)): shortened})


def _exponentiate_as_is(call: Call) -> torch.Tensor:
    dim = call.arguments.get("dim", call.arguments.get(1))
    if call.name == "logsumexp":
        keepdim = call.arguments.get("keepdim", call.arguments.get(2, False))
        return call.first.exp().sum(dim, keepdim).log_()
    powers = call.first.exp()
    total = powers.sum(dim, keepdim=True)
    return powers.div_(total) if call.name == "softmax" else call.first - total.log_()


CHANGES: dict[str, Callable[..., Any]] = {
    "skip": _skip,
    "replace": _replace,
    "fill": _fill,
    "leave_unwritten": _leave_unwritten,
    "leave_unread": _leave_unread,
    "exponentiate_as_is": _exponentiate_as_is,
}
