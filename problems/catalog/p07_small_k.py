from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=7,
    title="Matrix product with a small K",
    kernelbench_file="7_Matmul_with_small_K_dimension_.py",
    operands=(Operand("A", "MK"), Operand("B", "KN")),
    output_axes="MN",
    reference="torch.matmul(A, B)",
    sizes={
        "full": {"M": 32768, "K": 64, "N": 32768},
        "v0": {"M": 16384, "K": 32, "N": 16384},
        "small": {"M": 512, "K": 16, "N": 512},
    },
)
