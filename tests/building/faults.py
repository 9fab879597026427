"""Faulty lines that the fast path reports by itself, each with words from its error."""

HOST_FAULTS = {
    "undeclared": ("int h1() { return rows; }", "'rows' was not declared"),
    "undeclared size": ("int h2() { return 2 * N; }", "'N' was not declared"),
    "unknown function": ("int h3() { return launch_it(1); }", "'launch_it' was not declared"),
    "semicolon": ("int h4() { return 1 }", "expected ';'"),
    "semicolon after a call": ("int h12(at::Tensor x) { x.zero_() return 1; }", "expected ';'"),
    "semicolon after a variable": ("void h13(at::Tensor x) { auto y = torch::relu(x) y.zero_(); }", "or ';'"),
    "semicolon after a prototype": ("torch::Tensor h14(torch::Tensor x) int h15;", "expected initializer"),
    "unclosed brace": ("void h16(at::Tensor x) { x.zero_(); void h17() {} }", "function-definition is not"),
    "redeclared": ("void h5() { int x; int x; }", "redeclaration of 'int x'"),
    "assert": ('void h6() { assert(1, "why"); }', 'macro "assert" passed 2 arguments'),
    "stray": ("int h7 = 1 @ 2;", "stray '@'"),
    "operand": ("int h8(int k) { return 1 + dilation * k; }", "'dilation' was not declared"),
    "no function": ("void h9() { torch::no_such_op(); }", "'no_such_op' is not a member"),
    "no method": ("void h10(torch::Tensor x) { x.no_such_op(); }", "no member named 'no_such_op'"),
    "CUDA in C++": ("__global__ void h11() {}", "'__global__' does not name a type"),
}
DEVICE_FAULTS = {
    "undeclared": ("__global__ void k1(float* x) { x[0] = TILE; }", 'identifier "TILE" is undefined'),
    "semicolon": ("void f15(at::Tensor x) { auto y = torch::empty_like(x) y.zero_(); }", 'expected a ";"'),
    "semicolon in a kernel": ("__global__ void k16(float* y) { *y = expf(threadIdx.x) }", 'expected a ";"'),
    "no context": ("void f2() { at::cuda::getCurrentCUDAStream(); }", 'no member "getCurrentCUDAStream"'),
    "type()": (
        'void f3(at::Tensor x) { AT_DISPATCH_FLOATING_TYPES(x.type(), "f", [&] {}); }',
        "no suitable conv",
    ),
    "shared size": ("__global__ void k4(int n) { __shared__ float s[n]; }", "variable length array"),
    "not a pointer": ("__global__ void k5(int b, float* y) { *y = b[0]; }", "pointer-to-object type"),
    "not a tensor": (
        "__global__ void k6(const float* __restrict__ b) { b.numel(); }",
        "must have class type",
    ),
    "pointer type": ("void f7(at::Tensor x) { k1<<<1, 1>>>(x.data_ptr<int>()); }", "is incompatible with"),
    "lost const": ("void f8(const float* x) { float* y = x; }", "cannot be used to initialize"),
    "named result": ("void f9(at::Tensor x) { torch::max(x, 1).values; }", 'has no member "values"'),
    "grid": ("void f10(dim3 one) { dim3 grid(one, one); }", "dim3::dim3"),
    "mixed min": ("int f11(at::Tensor x) { return std::min(x.size(0), 1024); }", "std::min"),
    "null tensor": ("bool f12(at::Tensor bias) { return bias != nullptr; }", 'no operator "!="'),
    "no member": ("void f13(at::Tensor x) { x. += x; }", "expected a member name"),
    "wrong side": ("__device__ int our_size(); int f14() { return our_size(); }", "calling a __device__"),
}
