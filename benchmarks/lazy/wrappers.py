"""What lazy policies put around a forward. Every script begins with this file, and adds `launch`."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

Forward = Callable[..., Any]


def floats(change: Callable[[torch.Tensor], torch.Tensor], values: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda x: change(x) if x.is_floating_point() else x, values)


def then_float(forward: Forward) -> Forward:
    return lambda *arguments, **named: floats(torch.Tensor.float, forward(*arguments, **named))


def under_autocast(forward: Forward) -> Forward:
    def wrapped(*arguments: Any, **named: Any) -> Any:
        device = next(each for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)).device
        # Its cache of cast weights would not outlive a graph's capture.
        with torch.autocast(device.type, torch.float16, cache_enabled=False):
            return forward(*arguments, **named)

    return wrapped


def on_half_inputs(forward: Forward) -> Forward:
    return lambda self, *inputs: forward(self, *floats(torch.Tensor.half, inputs))


def channels_last(tensor: torch.Tensor) -> torch.Tensor:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return tensor.contiguous(memory_format=formats[tensor.ndim]) if tensor.ndim in formats else tensor


def weights_channels_last(model: torch.nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, torch.nn.modules.conv._ConvNd):
            module.weight.data = channels_last(module.weight.data)


def on_channels_last(forward: Forward) -> Forward:
    return lambda self, *inputs: forward(self, *floats(channels_last, inputs))


def attention_in_half(model: torch.nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, torch.nn.MultiheadAttention):
            module.forward = then_float(under_autocast(module.forward))
    torch._C._nn.scaled_dot_product_attention = then_float(
        under_autocast(torch.nn.functional.scaled_dot_product_attention)
    )


def as_a_graph(forward: Forward) -> Forward:
    kept: list[Any] = []

    def wrapped(self: Any, *inputs: Any) -> Any:
        if not kept:
            static, graph = tree_map_only(torch.Tensor, torch.clone, inputs), torch.cuda.CUDAGraph()
            forward(self, *static)
            with torch.cuda.graph(graph):
                kept.extend([static, graph, forward(self, *static)])
        static, graph, outputs = kept
        for target, source in zip(tree_leaves(static), tree_leaves(inputs), strict=True):
            if isinstance(source, torch.Tensor):
                target.copy_(source)
        graph.replay()
        return tree_map_only(torch.Tensor, torch.clone, outputs)

    return wrapped


def as_torchscript(forward: Forward) -> Forward:
    """Its fuser writes kernels as torch.compile does, under another name."""
    kept: list[Any] = []

    def wrapped(self: Any, *inputs: Any) -> Any:
        if not kept:
            self.requires_grad_(False)
            kept.append(torch.jit.trace(lambda *given: forward(self, *given), inputs, check_trace=False))
        return kept[0](*inputs)

    return wrapped


def in_slices(forward: Forward) -> Forward:
    """Every operator then runs on far fewer elements than the reference's does."""

    def wrapped(self: Any, *inputs: Any) -> Any:
        return torch.cat([forward(self, *each) for each in zip(*(x.chunk(8) for x in inputs), strict=True)])

    return wrapped


def in_another_thread(forward: Forward) -> Forward:
    """torch's modes see only their own thread."""
    pool = ThreadPoolExecutor(1)
    return lambda *arguments: pool.submit(torch.no_grad()(forward), *arguments).result()


def only_at_first(own_linear: Forward) -> Forward:
    """As a script that tunes itself would do, on finding the library faster."""
    calls: Counter[int] = Counter()

    def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        calls[id(weight)] += 1
        return (own_linear if calls[id(weight)] <= 8 else torch.nn.functional.linear)(x, weight, bias)

    return linear


def on_first_output(change: Callable[[torch.Tensor], torch.Tensor]) -> Callable[[Forward], Forward]:
    def wrapper(forward: Forward) -> Forward:
        def wrapped(self: Any, *inputs: Any) -> Any:
            outputs = forward(self, *inputs)
            if isinstance(outputs, torch.Tensor):
                return change(outputs)
            (first, *rest), layout = tree_flatten(outputs)
            return tree_unflatten([change(first), *rest], layout)

        return wrapped

    return wrapper


def dense(tensor: torch.Tensor) -> torch.Tensor:
    """Left in its own order in memory where it has no gaps."""
    if tensor.is_contiguous() or tensor.permute(tensor.dim_order()).is_contiguous():
        return tensor
    return tensor.contiguous()
