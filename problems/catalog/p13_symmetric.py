from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=13,
    title="Product of symmetric matrices",
    kernelbench_file="13_Matmul_for_symmetric_matrices.py",
    operands=(Operand("A", "MK", "symmetric"), Operand("B", "KN", "symmetric")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 4096, "K": 4096, "N": 4096},
        "v0": {"M": 4096, "K": 4096, "N": 4096},
        "small": {"M": 256, "K": 256, "N": 256},
    },
)
