"""Builds Model or ModelNew so that both get the same weights. The oracle uses this too."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy
import torch
from torch.utils._pytree import tree_map_only

from worker.ipc.description import MAX_NAMES, Weight
from worker.ipc.runner_files import UNIFORM_LIBRARY
from worker.runner.script import load_script
from worker.runner.uniform import faster_uniform

_WEIGHT_SEED = 42
"""Public, and KernelBench's."""


def seed_all(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    torch.manual_seed(seed)


def seed_forward(seed: int, device: str) -> None:
    """Quick enough for a timed call."""
    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.default_generators[0].manual_seed(seed)


def load_reference(path: Path) -> ModuleType:
    seed_all(_WEIGHT_SEED)
    return load_script(path, "reference")


def construct(model_class: Callable[..., Any], reference: ModuleType, device: str, dtype: torch.dtype) -> Any:
    """On the CPU, because a GPU draws other numbers from the same seed."""
    seed_all(_WEIGHT_SEED)
    arguments: Any = getattr(reference, "get_init_inputs", list)()
    arguments = tree_map_only(torch.Tensor, lambda tensor: cast(tensor, device, dtype), arguments)
    seed_all(_WEIGHT_SEED)
    with faster_uniform(Path(UNIFORM_LIBRARY)):
        return model_class(*arguments)


def cast(
    tensor: torch.Tensor, device: str | torch.device, dtype: torch.dtype, *, copy: bool = False
) -> torch.Tensor:
    return tensor.to(device, dtype if tensor.is_floating_point() else tensor.dtype, copy=copy)


def placed(model: Any, device: str, dtype: torch.dtype, weight_types: Collection[str]) -> Any:
    """Casts only weights of the types that the reference has, so a kernel may keep its own in another."""
    if not isinstance(model, torch.nn.Module):
        return model
    model.to(device)
    changed = {getattr(torch, name) for name in weight_types} - {dtype}
    return model._apply(lambda each: each.to(dtype) if each.dtype in changed else each) if changed else model


def type_name(dtype: torch.dtype) -> Any:
    return str(dtype).removeprefix("torch.")


def tensors_of(model: Any) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(model, torch.nn.Module):
        yield from model.named_parameters()
        yield from model.named_buffers()


@torch.no_grad()
def weights_of(model: Any) -> Iterator[Weight]:
    """Those that are drawn at random: a constant one is the same however it was built."""
    drawn = (
        (name, tensor)
        for name, tensor in tensors_of(model)
        if tensor.is_floating_point() and tensor.layout == torch.strided and tensor.numel()
        if tensor.numel() == 1 or not torch.equal(*tensor.aminmax())
    )
    for _, (name, tensor) in zip(range(MAX_NAMES), drawn, strict=False):
        total, norm = tensor.sum(dtype=torch.float32), torch.linalg.vector_norm(tensor, dtype=torch.float32)
        yield Weight(name=name[:200], elements=tensor.numel(), total=float(total), norm=float(norm))


def different_weight(model: Any, expected: Sequence[Weight]) -> str | None:
    """The first of the reference's weights that the model has the shape of, but not the values."""
    own = list(weights_of(model))
    for weight in expected:
        totals = [each.total for each in own if each.elements == weight.elements]
        if totals and not any(
            math.isclose(total, weight.total, abs_tol=0.02 * weight.norm) for total in totals
        ):
            return weight.name
    return None
