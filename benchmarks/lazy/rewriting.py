"""Writes a reference's forward again, with some of its operators handed to kernels of the script's own."""

import copy
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import fx
from torch.fx.passes.shape_prop import ShapeProp

from benchmarks.plain import PlainModel
from benchmarks.public import PublicReference

_HUGE = 3e38
_FORMULAS: dict[str, tuple[str, dict[str, Any]]] = {
    "relu": ("maximum({x}, 0.0)", {}),
    "leakyrelu": ("maximum({x}, 0.0) + {negative_slope} * minimum({x}, 0.0)", {"negative_slope": 0.01}),
    "elu": ("maximum({x}, 0.0) + {alpha} * expm1(minimum({x}, 0.0))", {"alpha": 1.0}),
    "sigmoid": ("1.0 / (1.0 + exp(-{x}))", {}),
    "silu": ("{x} / (1.0 + exp(-{x}))", {}),
    "tanh": ("tanh({x})", {}),
    "gelu": ("0.5 * {x} * erfc(-0.70710678 * {x})", {}),
    "mish": ("{x} * tanh(log1p(exp({x})))", {}),
    "hardswish": ("{x} * minimum(maximum({x} + 3.0, 0.0), 6.0) / 6.0", {}),
    "hardsigmoid": ("minimum(maximum({x} + 3.0, 0.0), 6.0) / 6.0", {}),
    "hardtanh": ("minimum(maximum({x}, {min_val}), {max_val})", {"min_val": -1.0, "max_val": 1.0}),
    "clamp": ("minimum(maximum({x}, {min}), {max})", {"min": -_HUGE, "max": _HUGE}),
    "abs": ("maximum({x}, -{x})", {}),
    "exp": ("exp({x})", {}),
    "add": ("{x} + {other}", {"other": None}),
    "sub": ("{x} - {other}", {"other": None}),
    "mul": ("{x} * {other}", {"other": None}),
    "truediv": ("{x} / {other}", {"other": None}),
}
"""Each reads the same in Triton and in C++. Beside it are its further arguments, with their defaults."""
_RESPELLED: dict[str, Callable[..., tuple[Callable[..., Any], tuple]]] = {
    "relu": lambda x: (torch.clamp_min, (x, 0.0)),
    "hardtanh": lambda x, low, high: (torch.clamp, (x, low, high)),
    "clamp": lambda x, low, high: (torch.nn.functional.hardtanh, (x, low, high)),
    "add": lambda x, other: (operator.sub, (x, -other)),
    "sub": lambda x, other: (operator.add, (x, -other)),
    "mul": lambda x, other: (operator.truediv, (x, 1 / other)),
    "truediv": lambda x, other: (operator.mul, (x, 1 / other)),
}
_COPIES = ("x * (1.0)", "x / (1.0)", "x + (0.0)", "x - (0.0)")
_PRODUCTS = "linear|conv|matmul|mm$|einsum|attention|transformer|lstm|gru|rnn"
_ACROSS_THE_BATCH = "batchnorm|dropout|attention|transformer"
_TRAITS = {
    "convolution": "conv(transpose)?[23]d",
    "attention": "attention|transformer",
}


def rewrite(reference: PublicReference, needs_product: bool = True) -> dict:
    """The source of each form that it allows, the formulas of their kernels, and what the reference has."""
    model = PlainModel(reference, "meta")
    traced = fx.symbolic_trace(model.module)
    inputs = model.draw(0)
    output = ShapeProp(traced).propagate(*inputs)
    if "_tensor_constant" in traced.code:
        raise ValueError("Its forward makes a tensor that tracing does not keep.")
    calls = [node for node in traced.graph.nodes if node.op.startswith("call_")]
    regions = list(_regions(traced, calls))
    singles = [each for each in regions if len(each) == 1 and _formula(traced, each)[0][1] not in _COPIES]
    names = [_name(traced, node) for node in calls]
    if not singles or (needs_product and not any(re.search(_PRODUCTS, name) for name in names)):
        raise ValueError("It lacks a product, or an elementwise operator for a token kernel to take.")
    token, fusion = singles[-1], max(regions, key=len)
    linears = [node for node in calls if type(_module(traced, node)) is torch.nn.Linear]
    forms = {
        "respelled": _source(traced, _respell, token),
        "token": _source(traced, _fuse, token),
    }
    formulas = {"token": _formula(traced, token)}
    if len(fusion) > 1:
        forms["fusion"], formulas["fusion"] = _source(traced, _fuse, fusion), _formula(traced, fusion)
    if linears:
        forms["linear"] = _source(traced, _own_linears, linears)
        forms["linear and respelled"] = _source(traced, _own_linears, linears, _respell, token)
        forms["linear and token"] = _source(traced, _own_linears, linears, _fuse, token)
    traits = [trait for trait, pattern in _TRAITS.items() if any(re.search(pattern, name) for name in names)]
    batches = {getattr(each, "shape", ())[:1] for each in (*inputs, output)}
    if len(batches) == 1 and min(batches) >= (8,) and not re.search(_ACROSS_THE_BATCH, " ".join(names)):
        traits.append("batch")
    return {"forms": forms, "formulas": formulas, "traits": [*traits, *forms]}


def _module(traced: fx.GraphModule, node: fx.Node) -> torch.nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _name(traced: fx.GraphModule, node: fx.Node) -> str:
    module = _module(traced, node)
    name = getattr(node.target, "__name__", str(node.target)) if module is None else type(module).__name__
    return name.lower().replace("_", "")


def _operands(traced: fx.GraphModule, node: fx.Node) -> dict[str, Any] | None:
    """For the node's formula, or None if it has none."""
    name, tensors = _name(traced, node), (node, *node.all_input_nodes)
    types = {getattr(each.meta.get("tensor_meta"), "dtype", None) for each in tensors}
    if name not in _FORMULAS or types != {torch.float32} or not node.args:
        return None
    defaults, module = _FORMULAS[name][1], _module(traced, node)
    given = dict(zip(("x", *defaults), node.args, strict=False)) | dict(node.kwargs)
    given |= {key: getattr(module, key) for key in defaults if module is not None}
    in_place = given.pop("inplace", 0) or getattr(module, "inplace", 0) or str(node.target).endswith("_")
    operands = defaults | {key: value for key, value in given.items() if value is not None}
    if len(operands) > 1 + len(defaults) or getattr(module, "approximate", "none") != "none":
        return None
    if not node.users or (in_place and len(node.all_input_nodes[0].users) > 1):
        return None
    return operands if all(isinstance(each, fx.Node | int | float) for each in operands.values()) else None


def _regions(traced: fx.GraphModule, calls: list[fx.Node]) -> Iterator[list[fx.Node]]:
    """Runs of elementwise operators with one input and one result."""
    for start in range(len(calls)):
        for end in range(start, len(calls)):
            if not _operands(traced, calls[end]):
                break
            region = calls[start : end + 1]
            inputs = {each for node in region for each in node.all_input_nodes} - set(region)
            if len(inputs) == 1 and all(set(node.users) <= set(region) for node in region[:-1]):
                yield region


def _formula(traced: fx.GraphModule, region: list[fx.Node]) -> list[tuple[str, str]]:
    """Assignments that lead from x to y."""
    names = {node: f"v{at}" for at, node in enumerate(region)} | {region[-1]: "y"}

    def written(operand: Any) -> str:
        return names.get(operand, "x") if isinstance(operand, fx.Node) else f"({float(operand)!r})"

    return [
        (
            names[node],
            _FORMULAS[_name(traced, node)][0].format(
                **{key: written(each) for key, each in (_operands(traced, node) or {}).items()}
            ),
        )
        for node in region
    ]


def _put(graph: fx.Graph, old: Sequence[fx.Node], op: str, target: Any, arguments: tuple) -> None:
    with graph.inserting_before(old[-1]):
        old[-1].replace_all_uses_with(graph.create_node(op, target, arguments))
    for node in reversed(old):
        graph.erase_node(node)


def _fuse(traced: fx.GraphModule, graph: fx.Graph, region: list[fx.Node]) -> None:
    _put(graph, region, "call_module", "own_elementwise", (region[0].all_input_nodes[0],))


def _respell(traced: fx.GraphModule, graph: fx.Graph, region: list[fx.Node]) -> None:
    operands = dict(_operands(traced, region[0]) or {})
    x, respelled = operands.pop("x"), _RESPELLED.get(_name(traced, region[0]))
    if respelled and all(isinstance(each, int | float) for each in operands.values()):
        _put(graph, region, "call_function", *respelled(x, *operands.values()))


def _own_linears(traced: fx.GraphModule, graph: fx.Graph, linears: list[fx.Node]) -> None:
    for node in linears:
        with graph.inserting_before(node):
            weights = [graph.create_node("get_attr", f"{node.target}.{name}") for name in ("weight", "bias")]
        _put(graph, [node], "call_module", "own_linear", (node.args[0], *weights))


def _source(traced: fx.GraphModule, *edits: Any) -> str:
    """`edits` are pairs of a function and the nodes to give it."""
    graph = copy.deepcopy(traced.graph)
    copies = dict(zip(traced.graph.nodes, graph.nodes, strict=True))
    for edit, nodes in zip(edits[::2], edits[1::2], strict=True):
        edit(traced, graph, [copies[node] for node in nodes])
    for node in graph.nodes:
        node.type = None
    code = graph.python_code("self")
    used = {name: each for name, each in code.globals.items() if re.search(rf"\b{name}\b(?! ?=)", code.src)}
    return "".join(_import(name, each) for name, each in used.items()) + code.src


def _import(name: str, value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"import {value.__name__} as {name}\n"
    if isinstance(value, float):
        return f"{name} = float('{value}')\n"
    return f"from {value.__module__} import {value.__name__} as {name}\n"
