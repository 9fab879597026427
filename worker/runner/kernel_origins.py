"""Whose a GPU kernel is. That follows from the code that launched it, and never from its name."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from worker.sandbox.vendor_libraries import library_named_in

TORCH, INDUCTOR = "torch", "torch.compile"

_TORCHS_FOLDER = Path(torch.__file__).resolve().parent
_OTHER_FRAMEWORKS = re.compile(r"/(jax)\w*/|/lib(nccl|curand)\.so")


@dataclass
class Kernel:
    symbol: str
    library: str | None = None
    """None for the script's own."""
    nanoseconds: int = 0
    launches_by_operators: int = 0
    launches_elsewhere: int = 0
    """In watched calls, but by none of torch's operators."""

    @property
    def name(self) -> str:
        """A mangled symbol's name without its namespaces and arguments."""
        if not (prefix := re.match(r"_ZN?L?", self.symbol)):
            return self.symbol[:80]
        name, rest = self.symbol, self.symbol[prefix.end() :]
        while length := re.match(r"L?(\d{1,4})", rest):
            end = length.end() + int(length[1])
            name, rest = rest[length.end() : end], rest[end:] if "N" in prefix[0] else ""
        return name[:80]


def library_of(symbol: str, launched_from: str, compiled: dict[str, bool]) -> str | None:
    """`launched_from` is the file of the machine code that called the driver."""
    if vendor := library_named_in(launched_from):
        return vendor
    if symbol in compiled:
        return None if compiled[symbol] else INDUCTOR
    if Path(launched_from).resolve().is_relative_to(_TORCHS_FOLDER):
        return TORCH
    other = _OTHER_FRAMEWORKS.search(launched_from)
    return other and (other[1] or other[2])


def compiled_by_inductor() -> dict[str, bool]:
    """torch.compile launches the script's Triton kernels like those that it wrote. True for the script's."""
    cache = sys.modules.get("torch._inductor.codecache")
    launchers = (
        value
        for module in (cache.PyCodeCache.modules if cache else ())
        for value in vars(module).values()
        if any(kind.__name__ == "CachingAutotuner" for kind in type(value).__mro__)
    )
    return {launcher.fn.__name__: launcher.custom_kernel for launcher in launchers}
