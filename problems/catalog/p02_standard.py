from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=2,
    title="Matrix product",
    kernelbench_file="2_Standard_matrix_multiplication_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 2048, "K": 8192, "N": 4096},
        "v0": {"M": 1024, "K": 4096, "N": 2048},
        "small": {"M": 128, "K": 512, "N": 256},
    },
)
