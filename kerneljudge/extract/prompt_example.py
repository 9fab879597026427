"""The script inside every prompt. It shows the form of an answer, and is never taken for one."""

EXAMPLE_SCRIPT = '''\
import torch
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

__global__ void negate_kernel(const float* x, float* y, int64_t count) {
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = -x[i];
}

torch::Tensor negate(torch::Tensor x) {
    auto y = torch::empty_like(x);
    const int64_t count = x.numel();
    negate_kernel<<<(count + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), count);
    return y;
}
"""

extension = load_inline(
    name="negate",
    cpp_sources="torch::Tensor negate(torch::Tensor x);",
    cuda_sources=cuda_source,
    functions=["negate"],
)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        return extension.negate(x)
'''
