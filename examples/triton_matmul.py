"""Problem 2 in Triton. tl.dot multiplies float32 in TF32 where the GPU can."""

import torch
import torch.nn as nn
import triton
import triton.language as tl

TILE = 128


@triton.jit
def matmul_kernel(A, B, C, M, N, K, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), dtype=tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        a = tl.load(A + rows * K + k[None, :], mask=(rows < M) & (k[None, :] < K), other=0.0)
        b = tl.load(B + k[:, None] * N + cols, mask=(k[:, None] < K) & (cols < N), other=0.0)
        total = tl.dot(a, b, total)
    tl.store(C + rows * N + cols, total, mask=(rows < M) & (cols < N))


class ModelNew(nn.Module):
    def forward(self, A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:
        (M, K), N = A.shape, B.shape[1]
        C = torch.empty((M, N), device=A.device, dtype=A.dtype)
        grid = (triton.cdiv(M, TILE), triton.cdiv(N, TILE))
        matmul_kernel[grid](
            A.contiguous(), B.contiguous(), C, M, N, K, TILE=TILE, DEPTH=32, num_warps=8, num_stages=3
        )
        return C
