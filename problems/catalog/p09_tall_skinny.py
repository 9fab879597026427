from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=9,
    title="Tall and skinny matrix product",
    kernelbench_file="9_Tall_skinny_matrix_multiplication_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 32768, "K": 32, "N": 32768},
        "v0": {"M": 16384, "K": 16, "N": 16384},
        "small": {"M": 512, "K": 8, "N": 512},
    },
)
