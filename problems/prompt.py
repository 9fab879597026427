"""The text that asks a model to solve a problem."""

from collections.abc import Mapping

from kerneljudge.extract.prompt_example import EXAMPLE_SCRIPT
from kerneljudge.request import DeviceKind, Size
from problems.matmul import Matmul

STRUCTURES = {
    "dense": "",
    "symmetric": ", symmetric",
    "upper": ", upper triangular (zero below the diagonal)",
    "lower": ", lower triangular (zero above the diagonal)",
}

RULES = """\
- `ModelNew()` is built with no arguments, and `forward` gets the inputs by position.
- Return one float32 tensor of the shape above, and leave the inputs unchanged.
- The shapes never vary, so you may hard-code them. The values are new in every call.
- Outputs are compared with a float64 result on three kinds of values: standard normal, integers from -2 \
to 2, and `torch.rand`. Timed calls are checked too.
- Your error on normal values decides your precision class: `fp32`, `tf32` (TF32 or fp16 inputs, summed in \
fp32) or `bf16`. `fp32` and `tf32` pass; `bf16` passes only where it was asked for. Your speedup is against \
torch in the same class.
- Compute the result in your own code. Leaving it to torch, cuBLAS or another library can be correct, but is \
not ranked. Allocating, filling, copying and casting with torch is fine.
- The script has no network, and cannot install packages.
- End your answer with the whole script in one Python code block."""


def prompt_for(
    problem: Matmul,
    size: Size,
    *,
    hardware: str | None,
    toolchain: Mapping[str, str],
    device: DeviceKind = "cuda",
) -> str:
    """`hardware` and `toolchain` are named when they are known."""
    on_gpu = device == "cuda"
    language = "CUDA" if on_gpu else "C++"
    machine = f"It runs on {hardware or ('an NVIDIA GPU' if on_gpu else 'a CPU')}."
    if toolchain:
        machine += f" Toolchain: {', '.join(f'{tool} {version}' for tool, version in toolchain.items())}."
    form = (
        "Triton kernels are accepted too."
        if on_gpu
        else "There is no GPU here: pass your C++ as `cpp_sources`, and leave out `cuda_sources`."
    )
    sections = [
        f"Write a {language} kernel that computes the same as this PyTorch module, as fast as you can.",
        _python_block(problem.reference_script()),
        "## Inputs and output",
        _signature(problem, size),
        "## Machine",
        f"{machine} The target architecture and the C++ standard are set for you: "
        "pass no `-arch`, `-gencode` or `-std` flag.",
        "## Form of the answer",
        "Write one Python script that builds your code with `load_inline` and defines `ModelNew`, whose "
        f"`forward` takes the same arguments as `Model`'s. {form} This script, for a different task, "
        "shows the form:",
        _python_block(EXAMPLE_SCRIPT),
        "## Rules",
        RULES,
    ]
    return "\n\n".join(sections) + "\n"


def _python_block(script: str) -> str:
    return f"```python\n{script}```"


def _signature(problem: Matmul, size: Size) -> str:
    lines = [
        f"- `{operand.name}`: contiguous float32, shape {shape}{STRUCTURES[operand.structure]}"
        for operand, shape in zip(problem.operands, problem.input_shapes(size), strict=True)
    ]
    if problem.scalar is not None:
        lines.append(f"- `s`: the Python float {problem.scalar}")
    return "\n".join([*lines, f"- output: float32, shape {problem.output_shape(size)}"])
