from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=3,
    title="Batched matrix product",
    kernelbench_file="3_Batched_matrix_multiplication.py",
    operands=(Operand("A", "BMK"), Operand("B", "BKN")),
    output_axes="BMN",
    reference="torch.bmm(A, B)",
    sizes={
        "full": {"B": 128, "M": 512, "K": 1024, "N": 2048},
        "v0": {"B": 128, "M": 128, "K": 256, "N": 512},
        "small": {"B": 8, "M": 32, "K": 64, "N": 128},
    },
)
