from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=14,
    title="Product of upper triangular matrices",
    kernelbench_file="14_Matmul_for_upper_triangular_matrices.py",
    operands=(Operand("A", "MK", "upper"), Operand("B", "KN", "upper")),
    output_axes="MN",
    reference="torch.triu(torch.matmul(A, B))",
    sizes={
        "full": {"M": 4096, "K": 4096, "N": 4096},
        "v0": {"M": 4096, "K": 4096, "N": 4096},
        "small": {"M": 256, "K": 256, "N": 256},
    },
)
