"""One extension for each device, with many kernels in it, so that all the tests share two builds."""

import re
from pathlib import Path


def extension(device):
    """Python source that builds it as `ext`."""
    if device == "cpu":
        source = Path(__file__).with_name("cpu_kernels.cpp").read_text()
    else:
        source = Path(__file__).with_name("gpu_kernels.cu").read_text()
    exported = re.findall(r"^((?:torch::Tensor|void) (\w+)\(.*?\)) {", source, re.MULTILINE)
    names = [name for _, name in exported]
    if device == "cpu":
        arguments = f"{source!r}, extra_cflags=['-O3']"
    else:
        declarations = "\n".join(f"{declaration};" for declaration, _ in exported)
        arguments = (
            f"{declarations!r}, {source!r}, extra_cuda_cflags=['--use_fast_math'], extra_ldflags=['-lcublas']"
        )
    call = f"load_inline('kernels', {arguments}, functions={names})"
    return f"from torch.utils.cpp_extension import load_inline\next = {call}\n"
