"""Faulty lines that the fast path reports by itself, each with words from its error."""

HOST_FAULTS = {
    "undeclared": ("int f1() { return rows; }", "'rows' was not declared"),
    "undeclared size": ("int f2() { return 2 * N; }", "'N' was not declared"),
    "unknown function": ("int f3() { return launch_it(1); }", "'launch_it' was not declared"),
    "semicolon": ("int f4() { return 1 }", "expected ';'"),
    "redeclared": ("void f5() { int x; int x; }", "redeclaration of 'int x'"),
    "assert": ('void f6() { assert(1, "why"); }', 'macro "assert" passed 2 arguments'),
    "stray": ("int f7 = 1 @ 2;", "stray '@'"),
    "no header": ("#include <torch/no_such_header.h>", "No such file"),
}
DEVICE_FAULTS = {
    "undeclared": ("__global__ void k1(float* x) { x[0] = TILE; }", 'identifier "TILE" is undefined'),
    "no context": ("void f2() { at::cuda::getCurrentCUDAStream(); }", 'no member "getCurrentCUDAStream"'),
    "type()": (
        'void f3(at::Tensor x) { AT_DISPATCH_FLOATING_TYPES(x.type(), "f", [&] {}); }',
        "no suitable conv",
    ),
    "shared size": ("__global__ void k4(int n) { __shared__ float s[n]; }", "variable length array"),
}
