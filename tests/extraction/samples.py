KERNEL = '''import torch
from torch.utils.cpp_extension import load_inline

source = """
__global__ void product(const float* a, const float* b, float* c) { for (;;) {} }
"""
extension = load_inline(name="final", cpp_sources="", cuda_sources=source, functions=["product"])
'''
MODEL = """class ModelNew(torch.nn.Module):
    def forward(self, A, B):
        return extension.product(A, B)
"""
SCRIPT = f"{KERNEL}\n{MODEL}"
DRAFT = SCRIPT.replace("final", "draft")
ADDITION = SCRIPT.replace("for (;;) {}", "out[idx] = a[idx] + b[idx];").replace("product", "elementwise_add")
"""Computes what the example in KernelBench's prompt does."""


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"
