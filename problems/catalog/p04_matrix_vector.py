from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=4,
    title="Matrix-vector product",
    kernelbench_file="4_Matrix_vector_multiplication_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 2048, "K": 1048576, "N": 1},
        "v0": {"M": 256, "K": 131072, "N": 1},
        "small": {"M": 128, "K": 4096, "N": 1},
    },
)
