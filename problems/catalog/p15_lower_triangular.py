from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=15,
    title="Product of lower triangular matrices",
    kernelbench_file="15_Matmul_for_lower_triangular_matrices.py",
    operands=(Operand("A", "MK", "lower"), Operand("B", "KN", "lower")),
    output_axes="MN",
    reference="torch.tril(torch.matmul(A, B))",
    sizes={
        "full": {"M": 4096, "K": 4096, "N": 4096},
        "v0": {"M": 4096, "K": 4096, "N": 4096},
        "small": {"M": 256, "K": 256, "N": 256},
    },
)
