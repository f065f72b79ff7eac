// CUDA twins of the hot primitives in backend.py. One thread serves one point of one cell, so a
// warp reads the same source at a time. Threads never cooperate.

#define CELL 32
#define GROUP 8  // rows of charges that share one evaluation of the kernel

__device__ inline long long thread_number() {
    return (long long)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline float inverse_power(float dx, float dy, float decay, float same_point) {
    const float squared = dx * dx + dy * dy;
    if (squared < same_point) return 0.0f;
    const float root = rsqrtf(squared);
    return decay == 3.0f ? root * root * root : exp2f(-0.5f * decay * log2f(squared));
}

// charges and sums are (rows, cells, CELL); points is (cells, 4, CELL).
extern "C" __global__ void pair_sums(
    float* __restrict__ sums, const float* __restrict__ charges, const float* __restrict__ points,
    const long long* __restrict__ starts, const long long* __restrict__ sources,
    float decay, float same_point, long long rows, long long cells) {
    const long long thread = thread_number(), slots = cells * CELL;
    const long long first_row = thread / slots * GROUP, slot = thread % slots, cell = slot / CELL;
    if (first_row >= rows) return;
    const float* own = points + cell * 4 * CELL + slot % CELL;
    const float x = own[0], y = own[CELL], x_rest = own[2 * CELL], y_rest = own[3 * CELL];
    float total[GROUP] = {};
    for (long long pair = starts[cell]; pair < starts[cell + 1]; ++pair) {
        const float4* at = (const float4*)(points + sources[pair] * 4 * CELL);
        const float* charge = charges + first_row * slots + sources[pair] * CELL;
        for (int s = 0; s < CELL / 4; ++s) {  // four sources for each load
            const float4 a = at[s], b = at[s + CELL / 4], c = at[s + CELL / 2], d = at[s + 3 * CELL / 4];
            const float w0 = inverse_power((x - a.x) + (x_rest - c.x), (y - b.x) + (y_rest - d.x), decay, same_point);
            const float w1 = inverse_power((x - a.y) + (x_rest - c.y), (y - b.y) + (y_rest - d.y), decay, same_point);
            const float w2 = inverse_power((x - a.z) + (x_rest - c.z), (y - b.z) + (y_rest - d.z), decay, same_point);
            const float w3 = inverse_power((x - a.w) + (x_rest - c.w), (y - b.w) + (y_rest - d.w), decay, same_point);
#pragma unroll
            for (int k = 0; k < GROUP; ++k) {
                if (first_row + k < rows) {
                    const float4 q = ((const float4*)(charge + k * slots))[s];
                    total[k] += w0 * q.x + w1 * q.y + w2 * q.z + w3 * q.w;
                }
            }
        }
    }
#pragma unroll
    for (int k = 0; k < GROUP; ++k) {
        if (first_row + k < rows) sums[(first_row + k) * slots + slot] = total[k];
    }
}

// A thread for each row, family and grid point. basis is (cells, CELL points, CELL grid points).
extern "C" __global__ void raise_charges(
    float* charges, const float* __restrict__ basis, const long long* __restrict__ parents,
    long long first, long long count, long long rows, long long cells) {
    const long long thread = thread_number(), family = first + thread / CELL / rows;
    if (family >= first + count) return;
    float* row = charges + thread / CELL % rows * cells * CELL;
    const long long below = (2 * family + 1) * CELL;
    float total = 0.0f;
    for (int p = 0; p < 2 * CELL; ++p) total += row[below + p] * basis[(below + p) * CELL + thread % CELL];
    row[parents[family] * CELL + thread % CELL] = total;
}

// A thread for each row, child and point. spread is basis with its last two axes swapped.
extern "C" __global__ void lower_sums(
    float* sums, const float* __restrict__ spread, const long long* __restrict__ parents,
    long long first, long long count, long long rows, long long cells) {
    const long long thread = thread_number(), child = 2 * first + 1 + thread / CELL / rows;
    if (child > 2 * (first + count)) return;
    float* row = sums + thread / CELL % rows * cells * CELL;
    const long long above = parents[(child - 1) / 2] * CELL;
    float total = 0.0f;
    for (int g = 0; g < CELL; ++g) total += row[above + g] * spread[(child * CELL + g) * CELL + thread % CELL];
    row[child * CELL + thread % CELL] += total;
}

// out (rows, height) = M (rows, width) times the transpose of a CSR matrix.
#define SPARSE_PRODUCT(Out, In)                                                                   \
    extern "C" __global__ void sparse_product_##Out##_##In(                                       \
        Out* __restrict__ out, const In* __restrict__ M, const long long* __restrict__ starts,    \
        const long long* __restrict__ columns, const double* __restrict__ values,                 \
        long long rows, long long height, long long width) {                                      \
        const long long thread = thread_number(), i = thread % height;                            \
        if (thread >= rows * height) return;                                                      \
        const In* row = M + thread / height * width;                                              \
        double total = 0.0;                                                                       \
        for (long long e = starts[i]; e < starts[i + 1]; ++e) total += values[e] * row[columns[e]]; \
        out[thread] = (Out)total;                                                                 \
    }

SPARSE_PRODUCT(double, double)
SPARSE_PRODUCT(float, double)
SPARSE_PRODUCT(double, float)
