"""How a problem is described. Plain data, so that the API can serve it without torch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import prod
from typing import Literal

from kerneljudge.request import Size

Structure = Literal["dense", "symmetric", "upper", "lower"]
FLOAT_BYTES = 4


@dataclass(frozen=True)
class Operand:
    """A float32 tensor argument. `axes` has one letter for each dimension."""

    name: str
    axes: str
    structure: Structure = "dense"


@dataclass(frozen=True)
class Problem:
    """A product of operands, summed over the axes that the output lacks, times an optional scalar."""

    number: int
    title: str
    kernelbench_file: str
    operands: tuple[Operand, ...]
    output_axes: str
    reference: str
    """The torch expression that is both the statement of the problem and its baseline."""
    sizes: Mapping[Size, Mapping[str, int]]
    scalar: float | None = None
    """A Python float passed after the operands, as `s`."""

    @property
    def arguments(self) -> list[str]:
        return [operand.name for operand in self.operands] + ["s"] * (self.scalar is not None)

    @property
    def summed_axes(self) -> list[str]:
        return sorted({axis for operand in self.operands for axis in operand.axes} - set(self.output_axes))

    def shape(self, axes: Iterable[str], size: Size) -> tuple[int, ...]:
        return tuple(self.sizes[size][axis] for axis in axes)

    def input_shapes(self, size: Size) -> list[tuple[int, ...]]:
        return [self.shape(operand.axes, size) for operand in self.operands]

    def output_shape(self, size: Size) -> tuple[int, ...]:
        return self.shape(self.output_axes, size)

    def flops(self, size: Size) -> int:
        """Operations of the dense computation, whatever the operands' structure."""
        return prod(self.sizes[size].values()) * (2 if self.summed_axes else 1)

    def bytes_moved(self, size: Size) -> int:
        """Each input read once and the output written once."""
        return FLOAT_BYTES * sum(map(prod, [*self.input_shapes(size), self.output_shape(size)]))

    def reference_script(self, class_name: str = "Model") -> str:
        return (
            f"import torch\n\n\nclass {class_name}(torch.nn.Module):\n"
            f"    def forward(self, {', '.join(self.arguments)}):\n"
            f"        return {self.reference}\n"
        )
