"""Recognises the parts of a prompt that a response may begin with or repeat: ours, and KernelBench's."""

import re

from kerneljudge.extract.prompt_example import EXAMPLE_SCRIPT

_EXAMPLES_START = re.compile(r"example to show you the syntax|examples showing how to embed")
_EXAMPLES_END = re.compile(r"You are given the following architecture")
_NOISE = re.compile(r"#[ \t][^\n]*|\s+")
_ADDITION = re.compile(r"out\[idx\]=a\[idx\]\+b\[idx\];|defadd_kernel\(")
_PRODUCT = re.compile(r"\bfor ?\(|\bfor \w+ in\b|matmul|gemm|einsum|\.b?mm\(|\.dot\(| @ ", re.IGNORECASE)


def without_prompt(text: str) -> str:
    """Drops KernelBench's worked examples, however many there are, from a text that includes its prompt."""
    start = _EXAMPLES_START.search(text)
    end = _EXAMPLES_END.search(text, start.end()) if start else None
    return text[end.start() :] if end else text


def is_example(code: str) -> bool:
    """Whether this is a prompt's example, comments and spacing apart, and not an answer modelled on it."""
    bare = _NOISE.sub("", code)
    if bare == _NOISE.sub("", EXAMPLE_SCRIPT):
        return True
    # KernelBench's element-wise addition changed between releases, so it is known by what it computes.
    kernels = code.count("__global__") + code.count("@triton.jit")
    return kernels == 1 and _ADDITION.search(bare) is not None and not _PRODUCT.search(_uncommented(code))


def _uncommented(code: str) -> str:
    return re.sub(r"#[ \t][^\n]*", "", code)
