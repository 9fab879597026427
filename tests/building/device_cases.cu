// Uses all that the thin headers offer for CUDA, and what torch's headers bring without being asked.
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <mma.h>

#include <cfloat>

#define M 64
#define N 32
#define K 16

template <typename scalar_t>
__global__ void product(const scalar_t* a, const scalar_t* b, scalar_t* c) {
  const int row = blockIdx.x, col = threadIdx.x;
  scalar_t sum = 0;
  for (int k = 0; k < K; ++k) sum += a[row * K + k] * b[k * N + col];
  c[row * N + col] = sum;
}

__global__ void indexed(const torch::PackedTensorAccessor32<float, 2, torch::RestrictPtrTraits> in,
                        torch::PackedTensorAccessor64<float, 2> out) {
  if (threadIdx.x < in.size(1)) out[blockIdx.x][threadIdx.x] = 2 * in[blockIdx.x][threadIdx.x];
}

__global__ void maths(float* x, const half* h, const __nv_bfloat16* b) {
  const int i = threadIdx.x;
  x[i] = abs(x[i]) + sqrt(x[i + 1]) + std::max(x[i + 2], 0.f) + min(i, 3) + std::exp(x[i + 3]) + FLT_MIN +
         std::numeric_limits<float>::epsilon() + __half2float(h[i]) + __bfloat162float(b[i]);
}

__global__ void tensor_cores(const half* a, const half* b, float* c) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0.f);
  load_matrix_sync(left, a, K);
  load_matrix_sync(right, b, N);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, N, mem_row_major);
}

torch::Tensor run(torch::Tensor A, torch::Tensor B) {
  const at::cuda::OptionalCUDAGuard guard(device_of(A));
  auto C = torch::empty({M, N}, A.options());
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, A.scalar_type(), "run", [&] {
    product<scalar_t><<<M, N, 0, at::cuda::getCurrentCUDAStream()>>>(
        A.data_ptr<scalar_t>(), B.data_ptr<scalar_t>(), C.data_ptr<scalar_t>());
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return C;
}

torch::Tensor doubled(torch::Tensor A) {
  c10::cuda::CUDAGuard guard(A.device());
  auto C = torch::empty_like(A);
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream(A.get_device()).stream();
  indexed<<<M, K, 0, stream>>>(A.packed_accessor32<float, 2, torch::RestrictPtrTraits>(), C.packed_accessor64<float, 2>());
  at::cuda::getDefaultCUDAStream().synchronize();
  return C.cpu().cuda();
}

torch::Tensor centred(torch::Tensor A, c10::optional<torch::Tensor> bias, std::vector<int64_t> dims) {
  const auto largest = std::get<0>(torch::max(A, 1, true)), one = torch::tensor({1.f}, A.options());
  return torch::cat({A - A.mean(dims, true), largest * one}, 1).add(bias.value_or(one), 2);
}

torch::Tensor by_cublas(torch::Tensor A, torch::Tensor B) {
  auto C = torch::zeros({M, N}, torch::dtype(torch::kFloat32).device(torch::kCUDA));
  const float one = 1, zero = 0;
  const auto status = cublasSgemm(at::cuda::getCurrentCUDABlasHandle(), CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &one,
                                  B.data_ptr<float>(), N, A.data_ptr<float>(), K, &zero, C.data_ptr<float>(), N);
  TORCH_CHECK(status == CUBLAS_STATUS_SUCCESS, "cuBLAS said ", status);
  return C;
}

void launch_badly() {
  maths<<<1, 2 * at::cuda::getCurrentDeviceProperties()->maxThreadsPerBlock>>>(nullptr, nullptr, nullptr);
  AT_CUDA_CHECK(cudaGetLastError());
}
