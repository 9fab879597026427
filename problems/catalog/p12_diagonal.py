from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=12,
    title="Diagonal matrix times a matrix",
    kernelbench_file="12_Matmul_with_diagonal_matrices_.py",
    operands=(Operand("A", "M"), Operand("B", "MN")),
    output_axes="MN",
    reference="A.unsqueeze(1) * B",
    sizes={
        "full": {"M": 4096, "N": 4096},
        "v0": {"M": 4096, "N": 4096},
        "small": {"M": 512, "N": 512},
    },
)
