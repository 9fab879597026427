from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=10,
    title="3-D tensor times a matrix",
    kernelbench_file="10_3D_tensor_matrix_multiplication.py",
    operands=(Operand("A", "BMK"), Operand("B", "KN")),
    output_axes="BMN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"B": 16, "M": 1024, "K": 2048, "N": 768},
        "v0": {"B": 16, "M": 1024, "K": 2048, "N": 768},
        "small": {"B": 4, "M": 64, "K": 128, "N": 96},
    },
)
