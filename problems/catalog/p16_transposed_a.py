from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=16,
    title="Matrix product with A transposed",
    kernelbench_file="16_Matmul_with_transposed_A.py",
    operands=(Operand("A", "KM"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A.T, B)",
    sizes={
        "full": {"M": 2048, "K": 8192, "N": 4096},
        "v0": {"M": 1024, "K": 4096, "N": 2048},
        "small": {"M": 128, "K": 512, "N": 256},
    },
)
