from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=5,
    title="Matrix times a scalar",
    kernelbench_file="5_Matrix_scalar_multiplication.py",
    operands=(Operand("A", "MN"),),
    output_axes="MN",
    reference="A * s",
    sizes={
        "full": {"M": 65536, "N": 16384},
        "v0": {"M": 16384, "N": 4096},
        "small": {"M": 1024, "N": 256},
    },
    scalar=3.14,
)
