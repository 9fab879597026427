"""Finds the ways in which a solution to a reference could be wrong, from one traced call."""

import random
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.mutation import fault
from benchmarks.mutation.fault import Call, Calls

KINDS = (
    "operator dropped",
    "parameter ignored",
    "constant changed",
    "edge left out",
    "maximum removed",
    "epsilon removed",
)

_NO_WORK = {"get", "clone", "contiguous", "to", "float", "type", "type_as", "detach", "getitem"}
_NO_WORK |= {"view", "view_as", "reshape", "flatten", "squeeze", "unsqueeze", "expand", "expand_as"}
_SUMS = {"add", "radd", "iadd", "sub", "rsub", "isub", "subtract"}
_PRODUCTS = {"mul", "rmul", "imul", "multiply", "div", "truediv", "itruediv", "divide"}
_CLAMPS = {"clamp", "clip", "hardtanh"}
_SOFTMAXES = {"softmax", "log_softmax", "logsumexp"}
_CONTRACTIONS = {"linear", "matmul", "mm", "bmm", "sum", "mean", "norm", "max", "min", "amax", "amin"}
_LARGEST_EPSILON, _NO_EPSILON = 1e-3, 1e-37
"""batch_norm refuses an epsilon of zero."""
_SCRIPT = """
class ModelNew({base}):
    def forward(self, *inputs):
        with Fault(*{site!r}):
            return super().forward(*inputs)
"""


class Mutant(NamedTuple):
    kind: str
    site: tuple[Any, ...]
    """The arguments of a Fault."""

    @property
    def name(self) -> str:
        operator, number, change, *details = self.site
        return f"{self.kind}: {operator} #{number}, {change}({', '.join(map(repr, details))})"


UNCHANGED = Mutant("none", ("", 0, "skip"))


def script(site: tuple[Any, ...], entry_point: str) -> str:
    return Path(fault.__file__).read_text() + _SCRIPT.format(base=entry_point, site=tuple(site))


def mutants_of(model: torch.nn.Module, inputs: list[Any], seed: str) -> list[Mutant]:
    """In a seeded order that takes one of each kind in turn, so that the rare kinds are tried too."""
    with _Survey() as survey:
        model(*inputs)
    shuffle = random.Random(seed).shuffle
    kinds = [[each for each in survey.found if each.kind == kind] for kind in KINDS]
    for each in (*kinds, kinds):
        shuffle(each)
    return list(filter(None, chain(*zip_longest(*kinds))))


class _Survey(Calls):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[Mutant] = []

    def wants(self, name: str, number: int) -> bool:
        return name not in _NO_WORK and not name.endswith("_like") and not name.startswith("new_")

    def answer(self, call: Call, number: int) -> Any:
        result = call.run()
        if isinstance(call.first, torch.Tensor) and isinstance(result, torch.Tensor | tuple):
            changes = chain(_of_the_result(call, result), _of_the_arguments(call, result))
            self.found += [Mutant(kind, (call.name, number, *change)) for kind, *change in changes]
        return result


def _of_the_result(call: Call, result: Any) -> Iterator[tuple[Any, ...]]:
    if call.first.ndim and (call.name in _CONTRACTIONS or "conv" in call.name or "pool" in call.name):
        yield "edge left out", "leave_unread", -1
    if not isinstance(result, torch.Tensor):
        return
    if (result.shape, result.dtype) == (call.first.shape, call.first.dtype):
        yield "operator dropped", "skip"
    if result.numel() > 1:
        for dim in (None, 0, -1):
            if dim is None or result.shape[dim] > 1:
                yield "edge left out", "leave_unwritten", dim
    if call.name in _SOFTMAXES and call.arguments.get("dim", call.arguments.get(1)) is not None:
        yield "maximum removed", "exponentiate_as_is"


def _of_the_arguments(call: Call, result: Any) -> Iterator[tuple[Any, ...]]:
    is_arithmetic = call.name in _SUMS | _PRODUCTS | _CLAMPS | {"pow"}
    for key, value in call.arguments.items():
        if isinstance(value, torch.nn.Parameter):
            if call.name in _SUMS | _PRODUCTS or value.ndim == 1 or "norm" in call.name:
                is_factor = call.name in _PRODUCTS or (key == "weight" and "norm" in call.name)
                yield "parameter ignored", "fill", key, float(is_factor)
        elif key == "eps" and value:
            yield "epsilon removed", "replace", key, _NO_EPSILON
        elif type(value) is float and call.name in _SUMS and 0 < value <= _LARGEST_EPSILON:
            yield "epsilon removed", "replace", key, 0.0
        elif key == "dim" and type(value) is int and call.first.ndim > 1:
            if getattr(result, "shape", None) == call.first.shape:
                yield "constant changed", "replace", key, (value + 1) % call.first.ndim
        elif (type(value) is float or (type(value) is int and is_arithmetic)) and abs(value) < 1e30:
            if key != "momentum" and (value or is_arithmetic):  # Elsewhere 0 turns an option off.
                yield "constant changed", "replace", key, round(1.1 * value, 12) or 0.1
            if call.name in _CLAMPS and key in ("max", "max_val", 2):
                yield "maximum removed", "replace", key, 3e38
