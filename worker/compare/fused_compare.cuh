// One pass over a block of an output and its truth. errors.py has the same arithmetic in torch's operators.

enum { FLOAT64, FLOAT32, FLOAT16, BFLOAT16 };
enum { WORST, CHANGED, FAR, ERROR_SQUARE, ALONG_TRUTH, TRUTH_SQUARE };  // The row's columns.

__device__ double load(const void *values, long long type, long long at) {
    if (type == FLOAT32) return ((const float *)values)[at];
    if (type == FLOAT64) return ((const double *)values)[at];
    unsigned short bits = ((const unsigned short *)values)[at];
    float value = __uint_as_float((unsigned)bits << 16);
    if (type == FLOAT16) asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// Without their sign, doubles are ordered like their bits, with NaN above infinity.
__device__ unsigned long long magnitude(double value) { return __double_as_longlong(value) & ~(1ull << 63); }

// The row comes zeroed, but for its TRUTH_SQUARE.
extern "C" __global__ void compare(const void *got, long long type, const double *truth, long long length,
                                   const long long *positions, const void *sampled, long long samples,
                                   long long start, double least_size, double tolerance, double *row) {
    const long long first = blockIdx.x * (long long)blockDim.x + threadIdx.x, step = gridDim.x * blockDim.x;
    const double usual_size = sqrt(row[TRUTH_SQUARE] / length) + least_size;
    double error_square = 0, along_truth = 0;
    unsigned long long worst = 0;
    bool far = false;
#pragma unroll 4
    for (long long at = first; at < length; at += step) {
        const double wanted = truth[at], error = load(got, type, at) - wanted;
        error_square += error * error;
        along_truth += error * wanted;
        worst = max(worst, magnitude(error / (fabs(wanted) + usual_size)));
        far |= !(fabs(error) <= tolerance + tolerance * fabs(wanted));
    }
    for (long long sample = first; sample < samples; sample += step) {
        const long long at = positions[sample] - start;
        if (0 <= at && at < length && load(got, type, at) != load(sampled, type, sample)) row[CHANGED] = 1;
    }
    for (int distance = 16; distance; distance /= 2) {
        error_square += __shfl_down_sync(~0u, error_square, distance);
        along_truth += __shfl_down_sync(~0u, along_truth, distance);
        worst = max(worst, __shfl_down_sync(~0u, worst, distance));
    }
    far = __any_sync(~0u, far);
    if (threadIdx.x % 32 == 0) {
        atomicAdd(row + ERROR_SQUARE, error_square);
        atomicAdd(row + ALONG_TRUTH, along_truth);
        atomicMax((unsigned long long *)(row + WORST), worst);
        if (far) row[FAR] = 1;
    }
}
