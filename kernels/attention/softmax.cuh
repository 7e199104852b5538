// The running softmax of flash attention, on the accumulators of mma.sync or wgmma.
#pragma once

#include <math_constants.h>

#include "kernels/common/packed.cuh"

namespace assay::kernels {

// Hides the keys after `last_visible`, which counts from the tile's first key, and those before its window.
template <int kScores>
__device__ void mask_scores(float (&scores)[kScores], int last_visible_upper, int last_visible_lower,
                            int window_tokens) {
#pragma unroll
  for (int i = 0; i < kScores; ++i) {
    // A later key's age wraps round, past any window.
    const unsigned age = (accumulator_half(i) == 0 ? last_visible_upper : last_visible_lower) - accumulator_column(i);
    if (age >= static_cast<unsigned>(window_tokens)) scores[i] = -CUDART_INF_F;
  }
}

// The same in fewer instructions, where the window hides nothing and the lower row is the eighth query after the upper.
template <int kScores>
__device__ void mask_later_scores(float (&scores)[kScores], int last_visible_upper) {
  const int last_offset = last_visible_upper - accumulator_column(0);
#pragma unroll
  for (int i = 0; i < kScores; ++i) {
    if (i / 4 * 8 + i % 2 - 8 * accumulator_half(i) > last_offset) scores[i] = -CUDART_INF_F;
  }
}

// Rounds a tile's weights to BF16, laid out as the next GEMM's A operand.
template <int kScores>
__device__ void pack_weights(const float (&weights)[kScores], std::uint32_t (&packed)[kScores / 2]) {
#pragma unroll
  for (int i = 0; i < kScores; i += 2) packed[i / 2] = pack_bf16(weights[i], weights[i + 1]);
}

struct RunningSoftmax {
  // Finite, so that a row with no visible key yet has weights of zero and not NaN.
  float largest[2] = {-1e30F, -1e30F};
  float weight[2] = {0, 0};  // This thread's columns only.
  float shrink[2];           // What the last tile did to the weights of those before it.

  // Turns a tile's scores into its weights. The sums must be rescaled before the tile is added to them.
  template <int kScores>
  __device__ void weigh(float (&scores)[kScores], float scale) {
    float tops[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
    for (int i = 4; i < kScores; ++i) tops[i % 4] = fmaxf(tops[i % 4], scores[i]);
    float top[2] = {fmaxf(tops[0], tops[1]), fmaxf(tops[2], tops[3])};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      top[half] = fmaxf(top[half], __shfl_xor_sync(kAllLanes, top[half], 1));
      top[half] = fmaxf(top[half], __shfl_xor_sync(kAllLanes, top[half], 2));
      top[half] = fmaxf(top[half] * scale, largest[half]);
      shrink[half] = fast_exp2(largest[half] - top[half]);
      largest[half] = top[half];
      weight[half] *= shrink[half];
    }
#pragma unroll
    for (int i = 0; i < kScores; i += 2) {
      const int half = accumulator_half(i);
      scores[i] = fast_exp2(fmaf(scores[i], scale, -top[half]));
      scores[i + 1] = fast_exp2(fmaf(scores[i + 1], scale, -top[half]));
      weight[half] += scores[i] + scores[i + 1];
    }
  }

  template <int kSums>
  __device__ void rescale(float (&sums)[kSums]) const {
#pragma unroll
    for (int i = 0; i < kSums; ++i) sums[i] *= shrink[accumulator_half(i)];
  }

  // The whole warp must call it.
  __device__ float total_weight(int half) const {
    const float pair = weight[half] + __shfl_xor_sync(kAllLanes, weight[half], 1);
    return pair + __shfl_xor_sync(kAllLanes, pair, 2);
  }
};

// Eight neighbouring values of one of a thread's two rows, in BF16, from the 16 sums that start at `first`. The whole
// warp must call it.
template <int kSums>
__device__ uint4 row_piece(const float (&sums)[kSums], int first, int half, float factor) {
  const auto pair = [&](int i) { return pack_bf16(sums[i + 2 * half] * factor, sums[i + 2 * half + 1] * factor); };
  return transpose_quad({pair(first), pair(first + 4), pair(first + 8), pair(first + 12)});
}

// Writes one of a thread's two rows, which starts at `index`, if it is present. The whole warp must call it.
template <int kSums>
__device__ void store_attention_row(const Activations& output, std::int64_t index, bool present,
                                    const float (&sums)[kSums], int half, const RunningSoftmax& softmax) {
  const float factor = __fdividef(1, softmax.total_weight(half));
#pragma unroll
  for (int i = 0; i < kSums; i += 16) {
    const uint4 bits = row_piece(sums, i, half, factor);
    if (present) store_activations(output, index + 2 * i + threadIdx.x % 4 * 8, unpack(bits));
  }
}

}  // namespace assay::kernels
