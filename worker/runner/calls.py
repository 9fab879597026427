"""Between the flat lists of a signature and what forward takes and returns. The oracle uses this too."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_unflatten, treespec_loads

from problems.signature import Scalar, Signature


def arguments_of(
    signature: Signature, tensors: Sequence[torch.Tensor], scalars: Sequence[Scalar]
) -> list[Any]:
    leaves: list[Any] = list(tensors)
    for spec, value in zip(signature.scalars, scalars, strict=True):
        leaves.insert(spec.position, value)
    return list(tree_unflatten(leaves, treespec_loads(signature.nesting))) if signature.nesting else leaves


def is_container(returned: object) -> bool:
    return isinstance(returned, tuple | list | dict)


def outputs_of(returned: object, device: str) -> list[Any]:
    """In order, without Nones, and with Python's numbers as tensors."""
    if isinstance(returned, torch.Tensor):
        return [returned]
    return [
        torch.tensor(leaf, dtype=torch.float64 if isinstance(leaf, float) else None, device=device)
        if isinstance(leaf, int | float)
        else leaf
        for leaf in tree_leaves(returned)
        if leaf is not None
    ]
