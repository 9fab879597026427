"""Learns a reference's signature and operators by calling it."""

import inspect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import TreeSpec, keystr, tree_flatten_with_path, tree_unflatten, treespec_dumps

from problems.signature import MAX_DIMENSIONS, MAX_INPUTS, MAX_OUTPUTS, ScalarSpec, Signature, TensorSpec
from worker.ipc.description import MAX_NAMES, OperatorKind
from worker.oracle.errors import BadReference
from worker.oracle.inputs import CallInputs, InputSource
from worker.oracle.module import ReferenceModule
from worker.runner.models import seed_forward, type_name
from worker.runner.operators import KINDS, OperatorTrace, multiplies_matrices


@dataclass(frozen=True)
class Operators:
    counts: dict[str, int]
    counted_from: OperatorKind

    @property
    def multiply(self) -> bool:
        return any(map(multiplies_matrices, self.counts))


def inspect_reference(module: ReferenceModule, source: InputSource) -> Operators:
    """Sets the module's signature."""
    leaves, nesting = source.leaves(seed=0)
    named = list(zip(_names(module.model, leaves, nesting), leaves, strict=True))
    tensors = [(name, leaf) for name, leaf in named if isinstance(leaf, torch.Tensor)]
    if not tensors or len(leaves) > MAX_INPUTS:
        raise BadReference(f"get_inputs() must return at least one tensor, and at most {MAX_INPUTS} values.")
    inputs = tuple(_spec(name, tensor, _strides(tensor)) for name, tensor in tensors)
    scalars = tuple(
        ScalarSpec(name=name, position=position, example=leaf)
        for position, (name, leaf) in enumerate(named)
        if not isinstance(leaf, torch.Tensor)
    )
    flat = all(child.is_leaf() for child in map(nesting.child, range(nesting.num_children)))
    module.signature = Signature(
        inputs=inputs, outputs=inputs[:1], scalars=scalars, nesting=None if flat else treespec_dumps(nesting)
    )

    given = CallInputs([tensor.clone() for _, tensor in tensors], [spec.example for spec in scalars])
    seed_forward(0, module.device)
    before = _generator_states(module.device)
    with OperatorTrace() as trace:
        outputs = module.run(given, seed=0)
    if len(outputs) > MAX_OUTPUTS:
        raise BadReference(f"forward returns more than the limit of {MAX_OUTPUTS} outputs.")
    names = ["output"] if len(outputs) == 1 else [f"output #{index}" for index in range(len(outputs))]
    changed = [
        not torch.equal(after, tensor) for after, (_, tensor) in zip(given.tensors, tensors, strict=True)
    ]
    found = {
        "inputs": tuple(
            spec.model_copy(update={"mutable": each}) for spec, each in zip(inputs, changed, strict=True)
        ),
        "outputs": tuple(map(_spec, names, outputs)),
        "returns_container": module.returned_container,
        "random": not all(map(torch.equal, before, _generator_states(module.device))),
    }
    module.signature = module.signature.model_copy(update=found)
    return _operators(trace)


def require_same_shapes(signature: Signature, inputs: CallInputs) -> None:
    found = [(tensor.shape, type_name(tensor.dtype)) for tensor in inputs.tensors]
    expected = [(spec.shape, spec.dtype) for spec in signature.inputs]
    if found != expected or len(inputs.scalars) != len(signature.scalars):
        raise BadReference("The shapes that get_inputs() returns change from call to call.")


def _names(model: Any, leaves: Sequence[Any], nesting: TreeSpec) -> list[str]:
    parameters = inspect.signature(getattr(model, "forward", model)).parameters.values()
    known = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    paths: list[Any] = [path for path, _ in tree_flatten_with_path(tree_unflatten(leaves, nesting))[0]]
    return [
        (known[path[0].idx] if path[0].idx < len(known) else f"argument {path[0].idx}") + keystr(path[1:])
        for path in paths
    ]


def _spec(name: str, tensor: torch.Tensor, strides: tuple[int, ...] | None = None) -> TensorSpec:
    if tensor.dim() > MAX_DIMENSIONS:
        raise BadReference(f"{name} has more than the limit of {MAX_DIMENSIONS} dimensions.")
    try:
        return TensorSpec(name=name[:200], shape=tensor.shape, dtype=type_name(tensor.dtype), strides=strides)
    except ValueError:
        raise BadReference(f"{name} is of type {tensor.dtype}, which cannot be judged.") from None


def _strides(tensor: torch.Tensor) -> tuple[int, ...] | None:
    """As moving it to a device would leave them: a transposed tensor stays so, and gaps close."""
    moved = torch.empty_like(tensor, device="meta")
    return None if moved.is_contiguous() else moved.stride()


def _generator_states(device: str) -> list[torch.Tensor]:
    return [torch.get_rng_state(), *([torch.cuda.get_rng_state()] if device == "cuda" else [])]


def _operators(trace: OperatorTrace) -> Operators:
    # Moving data is bookkeeping, unless the reference does nothing else.
    computing = [name for name, kind, _ in trace.calls if kind != "movement"]
    names = computing or [name for name, _, _ in trace.calls]
    one_product = len(names) == 1 and multiplies_matrices(names[0])
    return Operators(dict(Counter(names).most_common(MAX_NAMES)), KINDS[bool(computing) + one_product])
