// Receives a phase's input and turns it into 16-bit integers in shared memory.
//
// Mapping  Worker w multiplies the wth pair of units of every tile, and every kWorkers-th after it. It stages only
//          their inputs, so no warp waits for another.
// Numerics One scale for 256 columns. An RMS norm's weights are applied here; its divisor is the same for every row,
//          so the finisher applies that to the sums.
#pragma once

#include "kernels/decode/block.cuh"

namespace assay::kernels::decode {

// The most that two signed digits can hold, rounded down.
inline constexpr float kLargestInteger = 127 * 256;

__device__ inline std::uint32_t bytes_at(const int (&values)[4], int byte) {
  const int pair = 0x40 + 0x11 * byte;
  return __byte_perm(__byte_perm(values[0], values[1], pair), __byte_perm(values[2], values[3], pair), 0x5410);
}

// `values` are the lane's four columns of each half of the unit.
template <Placement kPlacement>
__device__ void stage_unit(const float (&values)[2][4], unsigned lane, bool exists, StagedInput& staged) {
  // Compared as integers, a NaN is the largest, and so reaches the output.
  unsigned largest_bits = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) largest_bits = max(largest_bits, __float_as_uint(values[i / 4][i % 4]) & 0x7FFFFFFF);
  const float largest = __uint_as_float(__reduce_max_sync(kAllLanes, largest_bits));
  const float inverse = __fdividef(kLargestInteger, fmaxf(largest, 1e-30F));

  // Adding 1.5 * 2^23 rounds to an integer in the low bits. The 128 rounds the high digit, so the low one is signed.
  constexpr float kRounder = 12582912.0F + 128;
  unsigned sums[2] = {};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    int biased[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[half] += biased[i] = __float_as_int(fmaf(values[half][i], inverse, kRounder));
    if (!exists) continue;
#pragma unroll
    for (int digit = 0; digit < 2; ++digit) {
      const std::uint32_t bytes = digit == 0 ? bytes_at(biased, 1) : bytes_at(biased, 0) ^ 0x80808080;
      auto& by_lane = staged.digits[lane / 8][digit];
      if constexpr (kPlacement == Placement::streams) {
        by_lane[lane % 8 / 2][half][lane % 2] = bytes;
      } else {
#pragma unroll
        for (int pair = 0; pair < 2; ++pair)
          reinterpret_cast<std::uint16_t*>(by_lane[lane % 2 * 2 + pair][half])[lane % 8 / 2] = bytes >> 16 * pair;
      }
    }
  }
  // Even lanes go on with the first half's sum, and odd lanes with the second's.
  unsigned sum = (lane % 2 == 0 ? sums[0] : sums[1]) + __shfl_xor_sync(kAllLanes, lane % 2 == 0 ? sums[1] : sums[0], 1);
  sum += __shfl_xor_sync(kAllLanes, sum, 2);
  sum += __shfl_xor_sync(kAllLanes, sum, 4);
  if (!exists) return;
  staged.sums[lane / 8].of_group[lane % 2] = sum - 32 * __float_as_uint(kRounder);
  staged.sums[lane / 8].scale = largest * (1 / kLargestInteger);
}

// One worker's part in multiplying a tile.
struct TileWork {
  Phase phase;
  Format format;
  int units;
  const StagedInput* inputs;
  int warp;
  unsigned lane;
};

struct PhaseInput {
  Phase phase;
  const float* values;
  const float* norm_weights;  // Null when the phase has no norm.
  int columns;
  unsigned version;
};

// The loads of kPairs pairs of units are in flight at once. Returns the sum of the squares of the warp's inputs.
template <int kPairs, bool kMayBeNormed, class Weights>
__device__ float stage_input(const Weights& matrices, const PhaseInput& input, int warp, unsigned lane,
                             StagedInput* staged) {
  constexpr std::uint32_t kOne = 0x3F800000;
  float squares = 0;
  for (int first = 2 * warp; first * kUnitColumns < input.columns; first += 2 * kPairs * kWorkers) {
    const auto unit_at = [&](int n) { return first + n / 2 * 2 * kWorkers + n % 2; };
    Awaited parts[4 * kPairs];
    uint4 weights[4 * kPairs];
#pragma unroll
    for (int i = 0; i < 4 * kPairs; ++i) {
      const int column = unit_at(i / 2) * kUnitColumns + i % 2 * (kUnitColumns / 2) + 4 * lane;
      parts[i] = {input.values + column, column < input.columns};
      const bool is_normed = kMayBeNormed && input.norm_weights != nullptr && parts[i].is_wanted;
      weights[i] = is_normed ? load_streaming(input.norm_weights + column) : uint4{kOne, kOne, kOne, kOne};
    }
    receive(parts, input.version);
#pragma unroll
    for (int n = 0; n < 2 * kPairs; ++n) {
      float values[2][4];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float value = parts[2 * n + i / 4][i % 4];
        squares += value * value;
        values[i / 4][i % 4] = kMayBeNormed ? value * __uint_as_float(word_of(weights[2 * n + i / 4], i % 4)) : value;
      }
      matrices.stage(input.phase, values, lane, unit_at(n) * kUnitColumns < input.columns, staged[unit_at(n)]);
    }
  }
  __syncwarp();
  return kMayBeNormed ? warp_sum(squares) : 0;
}

}  // namespace assay::kernels::decode
