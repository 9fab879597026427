#include <torch/extension.h>

torch::Tensor loop(torch::Tensor A, torch::Tensor B) {
    A = A.contiguous();
    B = B.contiguous();
    const int64_t M = A.size(0), K = A.size(1), N = B.size(1);
    auto C = torch::zeros({M, N}, A.options());
    const float *a = A.data_ptr<float>(), *b = B.data_ptr<float>();
    float* c = C.data_ptr<float>();
    for (int64_t i = 0; i < M; i++)
        for (int64_t k = 0; k < K; k++)
            for (int64_t j = 0; j < N; j++) c[i * N + j] += a[i * K + k] * b[k * N + j];
    return C;
}

torch::Tensor upper(torch::Tensor A, torch::Tensor B) {
    const int64_t N = A.size(0);
    auto C = torch::zeros({N, N}, A.options());
    const float *a = A.data_ptr<float>(), *b = B.data_ptr<float>();
    float* c = C.data_ptr<float>();
    for (int64_t i = 0; i < N; i++)
        for (int64_t k = i; k < N; k++)
            for (int64_t j = k; j < N; j++) c[i * N + j] += a[i * N + k] * b[k * N + j];
    return C;
}

torch::Tensor library(torch::Tensor A, torch::Tensor B) { return torch::matmul(A, B); }

void nothing() {}
