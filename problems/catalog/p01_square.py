from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=1,
    title="Square matrix product",
    kernelbench_file="1_Square_matrix_multiplication_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 4096, "K": 4096, "N": 4096},
        "v0": {"M": 2048, "K": 2048, "N": 2048},
        "small": {"M": 256, "K": 256, "N": 256},
    },
)
