from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=6,
    title="Matrix product with a large K",
    kernelbench_file="6_Matmul_with_large_K_dimension_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 256, "K": 524288, "N": 256},
        "v0": {"M": 256, "K": 131072, "N": 256},
        "small": {"M": 32, "K": 4096, "N": 32},
    },
)
