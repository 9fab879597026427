"""Declares, for the thin headers, the operators that a source calls. All go to the dispatcher by name.

A name gets every overload that its calls could reach, with torch's parameter types, or none at all. So the
compiler chooses as it would against torch's headers, or it fails and the stock build decides.
"""

import re
from collections.abc import Iterator, Set
from pathlib import Path

from worker.build.fast import signatures
from worker.build.fast.signatures import Overload, Overloads, Parameter

_TOKEN = re.compile(r"(?:(\.|->|\bat\s*::|\btorch\s*::)\s*([A-Za-z]\w*)\s*)?\((\s*\))?|[)\[\]{},]", re.ASCII)
_MAX_NAMES = 200

_OPTIONAL = re.compile(r"(?:const )?::std::optional<(.*)>(?: &)?")
_PASSED = re.compile(
    r"bool|int64_t|double|std::string_view|at::(?:Tensor|TensorList|TensorOptions|Scalar|ScalarType|Device"
    r"|MemoryFormat|IntArrayRef|OptionalIntArrayRef)|kerneljudge::Absent"
)
_STAND_INS = {
    r"::std::optional<at::(?:Generator|Layout|DimnameList)>": "kerneljudge::Absent",
    r"at::DimnameList": "at::ArrayRef<kerneljudge::Dimname>",
    r"at::Dimname": "kerneljudge::Dimname",
    r"at::ITensorListRef": "at::TensorList",
    r"c10::string_view": "std::string_view",
}
_GATHERED = re.compile(r"bool|int64_t|double|::std::(?:vector|tuple)<at::Tensor(?:,at::Tensor)*>")
_OPTIONS = {"dtype": "{}.kj_dtype", "device": "{}.kj_device"}
_NONE = "kerneljudge::none()"
_HEADERS = {
    "optional": "[oO]ptional",
    "string_view": "string_view",
    "tuple": "tuple",
    "vector": "tuple|vector",
}

# torch adds a few overloads by hand. Those of `to` are in tensor.h.
_IN_THE_THIN_CLASS = {"to": 2}
_BY_HAND = ("var", "std", "var_mean", "std_mean")
_BY_HAND_METHOD = "Tensor {0}(int dim) const {{ return {0}(IntArrayRef{{dim}}); }}"
_BY_HAND_FUNCTION = "inline auto {0}(const Tensor& x, int dim) {{ return at::{0}(x, IntArrayRef{{dim}}); }}"


class _Unknown(Exception):
    """An overload has a parameter whose conversions the thin headers do not imitate."""


def declare_operators(code: str, include: Path, written_by_hand: Set[str]) -> str:
    """The text to put before the thin headers. `code` has no comments; `include` holds torch's headers."""
    methods, functions, through_at = _calls(code)
    macros: dict[str, list[str]] = {"KJ_METHODS": [], "KJ_AT_FUNCTIONS": [], "KJ_TORCH_FUNCTIONS": []}
    for name, most in methods.items():
        macros["KJ_METHODS"] += _method(include, name, most)
    for name, most in functions.items():
        if name in written_by_hand and name not in _BY_HAND:
            continue
        factory = signatures.factory(include, name)
        hiding = _declared(name, factory, most, "factory")
        macros["KJ_TORCH_FUNCTIONS"] += hiding
        if not factory.declared or (hiding and name in through_at):
            macros["KJ_AT_FUNCTIONS"] += _function(include, name, most)
    text = "".join(f"#define {macro} {' '.join(lines)}\n" for macro, lines in macros.items())
    return "".join(f"#include <{name}>\n" for name, use in _HEADERS.items() if re.search(use, text)) + text


def _calls(code: str) -> tuple[dict[str, int], dict[str, int], set[str]]:
    """The most arguments that each method and qualified function is given, and those called through at::."""
    methods: dict[str, int] = {}
    functions: dict[str, int] = {}
    through_at = set()
    unclosed: list[tuple[dict[str, int], str, int]] = []
    for token in _TOKEN.finditer(code):
        qualifier, name, empty = token.groups("")
        if token[0] == "," and unclosed:
            found, name, count = unclosed.pop()
            unclosed.append((found, name, count + 1))
        elif token[0][-1] in "([{" or empty:
            found = {} if not name else functions if qualifier.endswith(":") else methods
            unclosed.append((found, name, 0 if empty else 1))
            if qualifier.startswith("at"):
                through_at.add(name)
        if token[0][-1] in ")]}" and unclosed:
            found, name, count = unclosed.pop()
            if name in found or len(found) < _MAX_NAMES:
                found[name] = max(found.get(name, 0), count)
    return methods, functions, through_at


def _method(include: Path, name: str, most: int) -> list[str]:
    generated, declared = signatures.method(include, name)
    if name not in _BY_HAND:
        return _declared(
            name, Overloads(generated, declared - _IN_THE_THIN_CLASS.get(name, 0)), most, "method"
        )
    lines = _declared(name, Overloads(generated, declared - 1), max(most, 1), "method")
    return lines and [*lines, _BY_HAND_METHOD.format(name)]


def _function(include: Path, name: str, most: int) -> list[str]:
    if name not in _BY_HAND:
        return _declared(name, signatures.function(include, name), most, "function")
    lines = _declared(name, signatures.function(include, name), max(most, 2), "function")
    return lines and [*lines, _BY_HAND_FUNCTION.format(name)]


def _declared(name: str, overloads: Overloads, most: int, kind: str) -> list[str]:
    """Parameters that no call reaches are left out, since their types would slow every build."""
    if len(overloads.generated) != overloads.declared:
        return []
    try:
        return [
            _overload(name, signature, most, kind, number)
            for number, signature in enumerate(overloads.generated)
            if all(each.default for each in signature.parameters[most:])
        ]
    except _Unknown:
        return []


def _overload(name: str, signature: Overload, most: int, kind: str, number: int) -> str:
    kept = [each._replace(type=_thin_type(each.type)) for each in signature.parameters[:most]]
    parameters = [f"{each.type} {each.name}{each.default and f' = {each.default}'}" for each in kept]
    if signature.parameters[most:]:
        parameters.append(f"kerneljudge::Omitted<{number}> = kerneljudge::Omitted<{number}>()")
    head = f"{name}({', '.join(parameters)}){' const' if kind == 'method' else ''}"
    given = {each.name: each.name for each in kept} | {
        each.name: _default(each) for each in signature.parameters[most:]
    }
    if kind == "method":
        given["self"] = "const_cast<at::Tensor&>(*this)"
    call = (
        f'({{"{signature.operator}", "{signature.overload}"}}, {{{", ".join(_operands(signature, given))}}})'
    )

    if any("Dimname" in each.type for each in kept):
        return f"void {head} = delete;"
    if signature.returns == "at::Tensor":
        body = f"return at::Tensor::{'kj_make' if kind == 'factory' else 'kj_call'}{call};"
    elif signature.returns.endswith("at::Tensor &") and signature.returned_argument:
        body = f"at::Tensor::kj_call{call}; return {given[signature.returned_argument]};"
    elif _GATHERED.fullmatch(signature.returns):
        body = f"return kerneljudge::Returned<{signature.returns}>::of{call};"
    else:
        return f"void {head} = delete;"
    return f"inline {signature.returns} {head} {{ {body} }}"


def _operands(signature: Overload, given: dict[str, str]) -> Iterator[str]:
    """In C++, one TensorOptions stands for four arguments of the schema, and may hold a fifth."""
    options = given.get("options")
    for name in signature.arguments:
        if name not in given:
            if not options or name not in (*_OPTIONS, "layout", "pin_memory"):
                raise _Unknown
            yield _OPTIONS.get(name, _NONE).format(options)
        elif options and name == "memory_format":
            yield f"{options}.kj_format_or(kerneljudge::operand({given[name]}))"
        else:
            yield f"kerneljudge::operand({given[name]})"


def _thin_type(declared: str) -> str:
    for pattern, stand_in in _STAND_INS.items():
        declared = re.sub(pattern, stand_in, declared)
    if "Dimname" not in declared and not _PASSED.fullmatch(_held_type(declared)):
        raise _Unknown
    return declared


def _held_type(declared: str) -> str:
    optional = _OPTIONAL.fullmatch(declared)
    return optional[1] if optional else declared.removeprefix("const ").removesuffix(" &")


def _default(parameter: Parameter) -> str:
    if parameter.default in ("::std::nullopt", "{}") and "optional" in parameter.type.lower():
        return _NONE
    if parameter.default.startswith('"'):
        return parameter.default
    held = _held_type(_thin_type(parameter.type)).replace("OptionalInt", "Int")
    return f"kerneljudge::given<{held}>({parameter.default})"
