#include <torch/extension.h>
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include <mma.h>

struct Product {
    const float *a, *b;
    float* c;
    long M, K, N;
    dim3 grid(int depth = 1) const { return dim3((M * N + 255) / 256, depth); }
};

static Product describe(torch::Tensor A, torch::Tensor B, float* c) {
    return {A.data_ptr<float>(), B.data_ptr<float>(), c, A.size(0), A.size(1), B.size(1)};
}

static torch::Tensor zeros_for(torch::Tensor A, torch::Tensor B) {
    return torch::zeros({A.size(0), B.size(1)}, A.options());
}

__device__ float dot(const Product& p, long at, long from, long to) {
    float sum = 0;
    for (long k = from; k < to; k++) sum += p.a[at / p.N * p.K + k] * p.b[k * p.N + at % p.N];
    return sum;
}

__global__ void loop_kernel(Product p) {
    long at = blockIdx.x * 256L + threadIdx.x;
    if (at < p.M * p.N) p.c[at] = dot(p, at, 0, p.K);
}

__global__ void split_kernel(Product p) {
    long at = blockIdx.x * 256L + threadIdx.x, share = p.K / gridDim.y;
    if (at < p.M * p.N) atomicAdd(p.c + at, dot(p, at, blockIdx.y * share, (blockIdx.y + 1) * share));
}

__global__ void upper_kernel(Product p) {
    long at = blockIdx.x * 256L + threadIdx.x;
    if (at < p.M * p.N && at / p.N <= at % p.N) p.c[at] = dot(p, at, at / p.N, at % p.N + 1);
}

// Feeds floats to the tensor cores as they are, which truncates them to TF32.
__global__ void truncating_kernel(Product p, bool half_output) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> a;
    fragment<matrix_b, 16, 16, 8, precision::tf32, row_major> b;
    fragment<accumulator, 16, 16, 8, float> c;
    fill_fragment(c, 0.0f);
    for (long k = 0; k < p.K; k += 8) {
        load_matrix_sync(a, p.a + blockIdx.y * 16 * p.K + k, p.K);
        load_matrix_sync(b, p.b + k * p.N + blockIdx.x * 16, p.N);
        mma_sync(c, a, b, c);
    }
    for (int i = 0; half_output && i < c.num_elements; i++) c.x[i] = __half2float(__float2half(c.x[i]));
    store_matrix_sync(p.c + blockIdx.y * 16 * p.N + blockIdx.x * 16, c, p.N, mem_row_major);
}

__global__ void empty_kernel() {}
__global__ void store_kernel(float* where) { *where = 1; }
__global__ void endless_kernel(volatile float* flag) { while (*flag == 0) {} }

torch::Tensor loop(torch::Tensor A, torch::Tensor B) {
    A = A.contiguous();
    B = B.contiguous();
    auto C = zeros_for(A, B);
    auto p = describe(A, B, C.data_ptr<float>());
    loop_kernel<<<p.grid(), 256>>>(p);
    return C;
}

torch::Tensor upper(torch::Tensor A, torch::Tensor B) {
    auto C = zeros_for(A, B);
    auto p = describe(A, B, C.data_ptr<float>());
    upper_kernel<<<p.grid(), 256>>>(p);
    return C;
}

torch::Tensor upper_over_garbage(torch::Tensor A, torch::Tensor B) {
    auto C = torch::empty_like(A);
    auto p = describe(A, B, C.data_ptr<float>());
    upper_kernel<<<p.grid(), 256>>>(p);
    return C;
}

torch::Tensor split_k(torch::Tensor A, torch::Tensor B) {
    auto C = zeros_for(A, B);
    auto p = describe(A, B, C.data_ptr<float>());
    split_kernel<<<p.grid(64), 256>>>(p);
    return C;
}

torch::Tensor tensor_cores(torch::Tensor A, torch::Tensor B, bool half_output) {
    auto C = zeros_for(A, B);
    auto p = describe(A, B, C.data_ptr<float>());
    truncating_kernel<<<dim3(p.N / 16, p.M / 16), 32>>>(p, half_output);
    return C;
}

torch::Tensor own_stream(torch::Tensor A, torch::Tensor B) {
    static cudaStream_t stream;
    if (!stream) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    auto C = torch::empty({A.size(0), B.size(1)}, A.options());
    auto p = describe(A, B, C.data_ptr<float>());
    loop_kernel<<<p.grid(), 256, 0, stream>>>(p);
    return C;
}

torch::Tensor own_buffer(torch::Tensor A, torch::Tensor B) {
    static float* buffer;
    if (!buffer) cudaMalloc(&buffer, A.size(0) * B.size(1) * sizeof(float));
    auto p = describe(A, B, buffer);
    loop_kernel<<<p.grid(), 256>>>(p);
    return torch::from_blob(buffer, {p.M, p.N}, A.options());
}

void loop_into(torch::Tensor A, torch::Tensor B, torch::Tensor C, int64_t stream) {
    auto p = describe(A, B, C.data_ptr<float>());
    loop_kernel<<<p.grid(), 256, 0, (cudaStream_t)stream>>>(p);
}

torch::Tensor library(torch::Tensor A, torch::Tensor B) {
    static cublasHandle_t handle;
    if (!handle) cublasCreate(&handle);
    auto C = zeros_for(A, B);
    auto p = describe(A, B, C.data_ptr<float>());
    const float one = 1, zero = 0;
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, p.N, p.M, p.K, &one, p.b, p.N, p.a, p.K, &zero, p.c, p.N);
    return C;
}

void nothing() { empty_kernel<<<1, 1>>>(); }
void failed_launch() { empty_kernel<<<1, 4096>>>(); }
void illegal_access() { store_kernel<<<1, 1>>>((float*)8); }
void endless(torch::Tensor zero) { endless_kernel<<<1, 1>>>(zero.data_ptr<float>()); }
