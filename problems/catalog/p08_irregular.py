from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=8,
    title="Matrix product with irregular shapes",
    kernelbench_file="8_Matmul_with_irregular_shapes_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 8205, "K": 2949, "N": 5921},
        "v0": {"M": 8205, "K": 2949, "N": 5921},
        "small": {"M": 257, "K": 93, "N": 185},
    },
)
