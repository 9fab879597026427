from problems.problem import Operand, Problem

PROBLEM = Problem(
    number=11,
    title="4-D tensor times a matrix",
    kernelbench_file="11_4D_tensor_matrix_multiplication.py",
    operands=(Operand("A", "BIJL"), Operand("B", "LK")),
    output_axes="BIJK",
    reference='torch.einsum("bijl,lk->bijk", A, B)',
    sizes={
        "full": {"B": 8, "I": 256, "J": 512, "L": 256, "K": 768},
        "v0": {"B": 16, "I": 256, "J": 512, "L": 256, "K": 768},
        "small": {"B": 2, "I": 16, "J": 32, "L": 32, "K": 96},
    },
)
