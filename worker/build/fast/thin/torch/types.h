// What load_inline puts before every CUDA source.
#pragma once

#include <ATen/ATen.h>

namespace torch {
using namespace at;
using Dtype = at::ScalarType;
constexpr Dtype kUInt8 = at::kByte, kInt8 = at::kChar, kInt16 = at::kShort, kInt32 = at::kInt, kInt64 = at::kLong,
                kFloat16 = at::kHalf, kFloat32 = at::kFloat, kFloat64 = at::kDouble, kF16 = at::kHalf,
                kF32 = at::kFloat, kF64 = at::kDouble;

// Hides at::cuda, as torch's own does.
namespace cuda {}
}  // namespace torch
