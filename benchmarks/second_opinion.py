"""Compares a solution with its reference in float64, in one plain process and with none of the judge's code.

python -m benchmarks.second_opinion REFERENCE SOLUTION [DEVICE]

The reference's own error in float32 is given for comparison. The solution runs with no sandbox, and is built
by torch's own load_inline.
"""

import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch


def built(name: str, namespace: dict, device: str) -> torch.nn.Module:
    torch.manual_seed(42)
    arguments = namespace["get_init_inputs"]()
    torch.manual_seed(42)
    return namespace[name](*arguments).to(device)


def output(model: torch.nn.Module, inputs: list[Any], dtype: torch.dtype) -> torch.Tensor:
    floating = [torch.is_tensor(each) and each.is_floating_point() for each in inputs]
    torch.manual_seed(0)
    torch.set_default_dtype(dtype)
    result = model(*(each.to(dtype) if cast else each for each, cast in zip(inputs, floating, strict=True)))
    torch.set_default_dtype(torch.float32)
    return result.double()


@torch.no_grad()
def main(reference: str, solution: str, device: str = "cuda") -> None:
    torch.backends.cudnn.allow_tf32 = False
    original: dict = {"__name__": "reference"}
    exec(Path(reference).read_text(), original)
    exact, models = built("Model", original, device).double(), {"torch": built("Model", original, device)}
    new = original | {"__name__": "solution"}
    exec(compile(Path(solution).read_text(), solution, "exec"), new)
    models["the solution"] = built("ModelNew", original | {"ModelNew": new["ModelNew"]}, device)
    for values, rand in (("own", torch.rand), ("signed", torch.randn)):
        with torch.device(device), mock.patch.object(torch, "rand", rand):
            inputs = original["get_inputs"]()
        truth = output(exact, inputs, torch.float64)
        print(f"On {values} inputs, the truth's largest value is {truth.abs().max():.2g}")
        for name, model in models.items():
            error = output(model, inputs, torch.float32).sub_(truth)
            print(f"  {name}: rms error {error.norm() / truth.norm():.2g}, largest {error.abs_().max():.2g}")
        del inputs, truth, error


if __name__ == "__main__":
    main(*sys.argv[1:])
