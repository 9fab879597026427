from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=17,
    title="Matrix product with B transposed",
    kernelbench_file="17_Matmul_with_transposed_B.py",
    operands=(Operand("A", "MK"), Operand("B", "NK")),
    output_axes="MN",
    reference="torch.matmul(A, B.T)",
    sizes={
        "full": {"M": 2048, "K": 8192, "N": 4096},
        "v0": {"M": 1024, "K": 4096, "N": 2048},
        "small": {"M": 128, "K": 512, "N": 256},
    },
)
