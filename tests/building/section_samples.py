"""One answer in three sections, in both bindings, for a GPU and for the CPU."""

REFERENCE = """\
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return x * x + 0.5

def get_inputs():
    return [torch.randn(512, 512)]

def get_init_inputs():
    return []
"""
_LAUNCH = 'extern "C" void launch(const float* x, float* y, int n, float by, void* stream)'
KERNELS = f"""\
#include <cuda_runtime.h>

__global__ void shift_kernel(const float* x, float* y, int n, float by) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i] + by;
}}

{_LAUNCH} {{
    shift_kernel<<<(n + 255) / 256, 256, 0, static_cast<cudaStream_t>(stream)>>>(x, y, n, by);
}}
"""
BINDINGS = {
    "pybind": f"""\
#include <torch/types.h>
#include <torch/csrc/utils/pybind.h>
#include <c10/cuda/CUDAStream.h>
#include "../binding_registry.h"

{_LAUNCH};

torch::Tensor shifted(torch::Tensor x, double by) {{
    auto y = torch::empty_like(x);
    void* stream = c10::cuda::getCurrentCUDAStream().stream();
    launch(x.data_ptr<float>(), y.data_ptr<float>(), x.numel(), by, stream);
    return y;
}}

void bind(pybind11::module& m) {{
    m.def("shifted", &shifted, "Squares and shifts.", py::arg("x"), py::arg("by") = 0.5);
}}

REGISTER_BINDING(shifted, bind);
""",
    "tvm_ffi": f"""\
#include <tvm/ffi/tvm_ffi.h>
#include <tvm/ffi/extra/c_env_api.h>

{_LAUNCH};

void shifted(tvm::ffi::TensorView x, tvm::ffi::TensorView y, double by) {{
    void* stream = TVMFFIEnvGetStream(x.device().device_type, x.device().device_id);
    launch(static_cast<const float*>(x.data_ptr()), static_cast<float*>(y.data_ptr()), x.numel(), by, stream);
}}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(shifted, shifted);
""",
}
_MODELS = {
    "pybind": ("cuda_extension", "return cuda_extension.shifted(x=x)"),
    "tvm_ffi": (
        "tvm_ffi_extension",
        "y = torch.empty_like(x)\n        tvm_ffi_extension.shifted(x, y, 0.5)\n        return y",
    ),
}


def answer(binding, on_gpu=True):
    kernels, bindings, (module, body) = KERNELS, BINDINGS[binding], _MODELS[binding]
    if not on_gpu:
        loop = "{ for (int i = 0; i < n; ++i) y[i] = x[i] * x[i] + by; }"
        kernels, bindings = "// None.\n", bindings.replace(f"{_LAUNCH};", f"{_LAUNCH} {loop}")
        bindings = bindings.replace("#include <c10/cuda/CUDAStream.h>\n", "")
        bindings = bindings.replace("c10::cuda::getCurrentCUDAStream().stream()", "nullptr")
    model = f"import torch\nimport {module}\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, x):\n"
    return (
        f"Here.\n\n### CUDA_KERNELS\n```cpp\n{kernels}```\n\n### APPLY_BINDINGS\n```cpp\n{bindings}```\n\n"
        f"### MODEL_NEW\n```python\n{model}        {body}\n```\nThat is all."
    )
