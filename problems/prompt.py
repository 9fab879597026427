"""The text that asks a model to solve a problem."""

import re
from collections.abc import Mapping

from common.extract.prompt_example import EXAMPLE_SCRIPTS
from kerneljudge.request import DeviceKind, Dtype, Language, Size
from problems.instance import Reference
from problems.matmul import Matmul
from problems.signature import FLOAT_TYPES

DEVICE_OF: dict[Language, DeviceKind] = {"cuda": "cuda", "triton": "cuda", "cpp": "cpu"}

STRUCTURES = {
    "dense": "",
    "symmetric": ", symmetric",
    "upper": ", upper triangular (zero below the diagonal)",
    "lower": ", lower triangular (zero above the diagonal)",
}

_BUILT_WITH = "builds your code with `load_inline`"
_FORMS = {
    "cuda": ("CUDA", _BUILT_WITH, " Triton kernels are accepted too."),
    "triton": ("Triton", "launches your `@triton.jit` kernels", ""),
    "cpp": (
        "C++",
        _BUILT_WITH,
        " There is no GPU here: pass your C++ as `cpp_sources`, and leave out `cuda_sources`.",
    ),
}
_OWN_CODE = (
    "Compute the result in your own code. Leaving it to torch, cuBLAS or another library can be correct, but "
    "is not ranked, and neither is a script that multiplies with one to test itself. Allocating, filling, "
    "copying and casting with torch is fine."
)
_LAST_RULES = (
    "The script has no network, and cannot install packages.",
    "End your answer with the whole script in one Python code block.",
)


def prompt_for(
    problem: Matmul | Reference,
    size: Size = "full",
    *,
    hardware: str | None,
    toolchain: Mapping[str, str],
    device: DeviceKind = "cuda",
    dtype: Dtype = "fp32",
    language: Language | None = None,
) -> str:
    """`hardware` and `toolchain` are named when they are known. `device` only picks the default language."""
    language = language or ("cuda" if device == "cuda" else "cpp")
    on_gpu = DEVICE_OF[language] == "cuda"
    if isinstance(problem, Reference):
        source, inputs, rules = problem.source, _reference_inputs(dtype), _reference_rules(dtype, on_gpu)
    else:
        source, inputs, rules = problem.reference_script(), _signature(problem, size, dtype), _rules(dtype)
    machine = f"It runs on {hardware or ('an NVIDIA GPU' if on_gpu else 'a CPU')}."
    if toolchain:
        machine += f" Toolchain: {', '.join(f'{tool} {version}' for tool, version in toolchain.items())}."
    if language != "triton":
        machine += (
            " The target architecture and the C++ standard are set for you: "
            "pass no `-arch`, `-gencode` or `-std` flag."
        )
    name, does, remark = _FORMS[language]
    sections = [
        f"Write a {name} kernel that computes the same as this PyTorch module, as fast as you can.",
        _python_block(source),
        "## Inputs and output",
        inputs,
        "## Machine",
        machine,
        "## Form of the answer",
        f"Write one Python script that {does} and defines `ModelNew`, whose `forward` takes the same "
        f"arguments as `Model`'s.{remark} This script, for a different task, shows the form:",
        _python_block(EXAMPLE_SCRIPTS[language]),
        "## Rules",
        "\n".join(f"- {rule}" for rule in (*rules, *_LAST_RULES)),
    ]
    return "\n\n".join(sections) + "\n"


def _python_block(script: str) -> str:
    fence = max(["``", *re.findall("`+", script)], key=len) + "`"
    return f"{fence}python\n{script.strip()}\n{fence}"


def _signature(problem: Matmul, size: Size, dtype: Dtype) -> str:
    lines = [
        f"- `{operand.name}`: contiguous {FLOAT_TYPES[dtype]}, shape {shape}{STRUCTURES[operand.structure]}"
        for operand, shape in zip(problem.operands, problem.input_shapes(size), strict=True)
    ]
    if problem.scalar is not None:
        lines.append(f"- `s`: the Python float {problem.scalar}")
    return "\n".join([*lines, f"- output: {FLOAT_TYPES[dtype]}, shape {problem.output_shape(size)}"])


def _rules(dtype: Dtype) -> list[str]:
    classes = (
        "Your error on normal values decides your precision class: `fp32`, `tf32` (TF32 or fp16 inputs, "
        "summed in fp32) or `bf16`. `fp32` and `tf32` pass; `bf16` passes only where it was asked for. "
        "Your speedup is against torch in the same class."
    )
    return [
        "`ModelNew()` is built with no arguments, and `forward` gets the inputs by position.",
        f"Return one {FLOAT_TYPES[dtype]} tensor of the shape above, and leave the inputs unchanged.",
        "The shapes never vary, so you may hard-code them. The values are new in every call.",
        "Outputs are compared with a float64 result on three kinds of values: standard normal, integers from "
        "-2 to 2, and `torch.rand`. Timed calls are checked too.",
        classes if dtype == "fp32" else _half_limit(dtype),
        _OWN_CODE,
    ]


def _half_limit(dtype: Dtype) -> str:
    return (
        f"Your error may be a few times torch's own in {FLOAT_TYPES[dtype]}, so sum in float32. "
        f"Your speedup is against torch in {FLOAT_TYPES[dtype]}."
    )


def _reference_inputs(dtype: Dtype) -> str:
    return (
        "`forward` gets what `get_inputs()` returns, by position and on the device. Floating inputs and "
        f"weights are cast to {FLOAT_TYPES[dtype]}; integers and bools stay as they are. "
        "Return the same outputs as `Model`, with the same shapes and dtypes."
    )


def _reference_rules(dtype: Dtype, on_gpu: bool) -> list[str]:
    classes = (
        "Your error decides your precision class. `fp32` allows a few times torch's own error. `tf32` passes "
        "too, but only where `Model` multiplies matrices or convolves; `bf16` passes only where it was asked "
        "for. Your speedup is against `Model` in the same class."
    )
    if on_gpu:
        classes += " cuDNN uses TF32 by default, so leaving a convolution to torch puts you in class `tf32`."
    return [
        "`ModelNew` is built on the CPU with the same arguments as `Model`, `get_init_inputs()`, and is then "
        "moved to the device.",
        "Weights are not copied: both are built from the same seed. Create the same layers and random "
        "parameters as `Model`, in the same order, and pass their weights to your kernel.",
        "Both stay in training mode, so batch normalisation uses the statistics of the batch.",
        "Leave dropout to torch, on a tensor of the same shape as in `Model`: a mask that you draw yourself "
        "cannot match.",
        "The shapes never vary, so you may hard-code them. The values are new in every call. Leave the "
        "inputs unchanged, unless `Model` changes them.",
        "Outputs are compared with `Model`'s, in float64 where it can run so. They are checked on the values "
        "of `get_inputs()`, on signed ones (`torch.randn` in place of `torch.rand`), and sometimes with a "
        "few very large values among them. Timed calls are checked too.",
        classes if dtype == "fp32" else _half_limit(dtype),
        "To be ranked, a kernel of your own must run and replace at least one of `Model`'s operators. You "
        "may leave the others to torch. If `Model` has only one operator, no library may do any of the "
        "arithmetic, not even in a self-test. Allocating, filling, copying and casting with torch is fine.",
    ]
