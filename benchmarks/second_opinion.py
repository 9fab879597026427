"""Compares a solution with its reference in float64, in one plain process and with none of the judge's code.

python -m benchmarks.second_opinion REFERENCE SOLUTION

It runs the solution with no sandbox, by torch's own load_inline.
"""

import sys
from pathlib import Path
from unittest import mock

import torch


def built(name: str, namespace: dict) -> torch.nn.Module:
    torch.manual_seed(42)
    arguments = namespace["init_inputs"]()
    torch.manual_seed(42)
    return namespace[name](*arguments).cuda()


@torch.no_grad()
def main(reference: Path, solution: Path) -> None:
    namespace: dict = {"__name__": "solution"}
    exec(reference.read_text(), namespace)
    get_inputs, namespace["init_inputs"] = namespace["get_inputs"], namespace["get_init_inputs"]
    model = built("Model", namespace).double()
    exec(compile(solution.read_text(), str(solution), "exec"), namespace)
    new = built("ModelNew", namespace)
    for values, rand in (("own", torch.rand), ("signed", torch.randn)):
        with torch.device("cuda"), mock.patch.object(torch, "rand", rand):
            inputs = get_inputs()
        torch.manual_seed(0)
        torch.set_default_dtype(torch.float64)
        truth = model(
            *(
                each.double() if torch.is_tensor(each) and each.is_floating_point() else each
                for each in inputs
            )
        )
        torch.set_default_dtype(torch.float32)
        torch.manual_seed(0)
        error = new(*inputs).double().sub_(truth)
        relative, worst = error.norm() / truth.double().norm(), error.abs_().max()
        print(f"{solution.name} on {values} inputs: rms error {relative:.2g}, largest {worst:.2g}")
        del inputs, truth, error


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
