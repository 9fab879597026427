"""The C++ signatures of torch's operators, read from the headers that the installed torch generated."""

import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_DEFINITION = re.compile(
    r"^// aten::(?P<schema>.*)\ninline (?P<returns>.*?) (?:Tensor::)?(?P<name>\w+)\((?P<parameters>.*)\)"
    r"(?: const)? \{\n +return at::_ops::\w+::call\(",
    re.MULTILINE,
)
_FUNCTION = re.compile(r"^inline .*? (\w+)\((.*)\) \{$", re.MULTILINE)
_MEMBER = re.compile(r"^  (?![ /]|return\b)[^(\n]*?(\w+)\((.*)", re.MULTILINE)
_SCHEMA = re.compile(r"(?P<name>\w+)\.?(?P<overload>\w*)\((?P<arguments>.*)\) -> (?P<returns>.*)")


class Parameter(NamedTuple):
    type: str
    name: str
    default: str
    """Empty if it has none."""


class Overload(NamedTuple):
    returns: str
    parameters: tuple[Parameter, ...]
    operator: str
    overload: str
    arguments: tuple[str, ...]
    """The names of the operator's own arguments, in the order of its schema."""
    returned_argument: str | None
    """The argument that it writes and returns."""


class Overloads(NamedTuple):
    generated: list[Overload]
    declared: int
    """How many the header declares, with those that are not a plain call of an operator."""


def method(include: Path, name: str) -> Overloads:
    declarations, definitions, counts = _tensor_class(include)
    # Only the declaration in the class has the defaults.
    declared = {_types(each): each for each in map(_parameters, declarations.get(name, ()))}
    signatures = [_overload(found) for found in definitions.get(name, ())]
    return Overloads(_among(signatures, declared), counts[name])


@lru_cache(maxsize=1024)
def function(include: Path, name: str) -> Overloads:
    """In namespace at."""
    header = include / f"ATen/ops/{re.sub(r'(?:_outf?|_)$', '', name)[:200]}.h"
    text = header.read_text() if header.is_file() else ""
    signatures = [_overload(found) for found in _DEFINITION.finditer(text) if found["name"] == name]
    return Overloads(signatures, [found for found, _ in _FUNCTION.findall(text)].count(name))


def factory(include: Path, name: str) -> Overloads:
    """In namespace torch, where they hide the functions of namespace at that they call."""
    declared = {_types(each): each for each in map(_parameters, _factories(include).get(name, ()))}
    return Overloads(_among(function(include, name).generated, declared), len(declared))


@cache
def _tensor_class(include: Path) -> tuple[dict[str, list[str]], dict[str, list[re.Match[str]]], Counter[str]]:
    text = (include / "ATen/core/TensorBody.h").read_text()
    members = _MEMBER.findall(text.partition(" Tensor: public TensorBase {")[2].partition("\n};")[0])
    declarations, definitions = defaultdict(list), defaultdict(list)
    for name, rest in members:
        if rest.endswith(") const;"):
            declarations[name].append(rest.removesuffix(") const;"))
    for found in _DEFINITION.finditer(text):
        definitions[found["name"]].append(found)
    return declarations, definitions, Counter(name for name, _ in members)


@cache
def _factories(include: Path) -> dict[str, list[str]]:
    text = (include / "torch/csrc/autograd/generated/variable_factories.h").read_text()
    declarations = defaultdict(list)
    for name, parameters in _FUNCTION.findall(text):
        declarations[name].append(parameters)
    return declarations


def _among(
    signatures: list[Overload], declared: dict[tuple[str, ...], tuple[Parameter, ...]]
) -> list[Overload]:
    return [
        each._replace(parameters=declared[_types(each.parameters)])
        for each in signatures
        if _types(each.parameters) in declared
    ]


def _types(parameters: tuple[Parameter, ...]) -> tuple[str, ...]:
    return tuple(each.type for each in parameters)


def _parameters(text: str) -> tuple[Parameter, ...]:
    parts = (part.partition("=") for part in text.split(", ") if part)
    return tuple(
        Parameter(*declared.strip().rpartition(" ")[::2], default.strip()) for declared, _, default in parts
    )


def _overload(definition: re.Match[str]) -> Overload:
    schema = _SCHEMA.fullmatch(definition["schema"])
    assert schema, definition["schema"]
    parts = [part.partition("=")[0].rpartition(" ") for part in schema["arguments"].split(", ")]
    types = {name: kind for kind, _, name in parts if kind}
    written = [name for name, kind in types.items() if "!" in kind and schema["returns"].startswith(kind)]
    return Overload(
        definition["returns"],
        _parameters(definition["parameters"]),
        schema["name"],
        schema["overload"],
        tuple(types),
        written[0] if written else None,
    )
