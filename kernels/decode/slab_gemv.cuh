// Multiplies BF16 or FP8 weights that reach the ring by slabs: a unit is [slabs][16 rows][128 bytes].
//
// Mapping  Lane 4r + t loads 16 bytes of rows r and r + 8, and the inputs of the same columns as column r of the MMA's
//          second operand. Odd rows start on the other half of a slab, which keeps the loads out of each other's
//          banks, so a row's sums are right only in the columns of its own parity.
#pragma once

#include <cuda_fp8.h>

#include "kernels/decode/in_place.hpp"
#include "kernels/decode/staging.cuh"

namespace assay::kernels::decode {

// Two E4M3 values, which FP16 holds exactly.
__device__ inline std::uint32_t widen_e4m3(std::uint16_t pair) {
  const __half2_raw halves = __nv_cvt_fp8x2_to_halfraw2(pair, __NV_E4M3);
  return reinterpret_cast<const std::uint32_t&>(halves);
}

// A worker's Weights. A unit's inputs are 16-bit floats in the order of their columns.
struct SlabWeights {
  const InPlaceParams& params;

  __device__ float embedding(const StepParams& step, int token, int column) const {
    const WeightLayout layout{kSlabBytes, params.embedding_slab_stride_bytes};
    return decode_element(Element::bf16, view_as<std::uint16_t>(step.weights + layout.offset_bytes(token, 2 * column)));
  }

  __device__ bool is_fp8(Phase phase) const { return params.is_fp8 && phase != Phase::head; }

  __device__ void stage(Phase phase, const float (&values)[2][4], unsigned lane, bool exists,
                        StagedInput& staged) const {
    static_assert(sizeof(StagedInput) >= 2 * kUnitColumns);
    const auto pack = [&](float low, float high) {
      return is_fp8(phase) ? pack_halves(low, high) : pack_bf16(low, high);
    };
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float (&four)[4] = values[half];
      if (exists)
        reinterpret_cast<uint2*>(&staged)[half * kLanes + lane] = {pack(four[0], four[1]), pack(four[2], four[3])};
    }
  }

  template <class Reader>
  __device__ float2 multiply_tile(Reader& reader, const TileWork& tile) const {
    const float2 sums = is_fp8(tile.phase) ? multiply_as<1>(reader, tile) : multiply_as<2>(reader, tile);
    // Each lane of a quad has the whole sums, and the worker adds up the quad's.
    const float scale = params.scales[static_cast<int>(tile.phase)] / 4;
    return {sums.x * scale, sums.y * scale};
  }

 private:
  template <int kValueBytes, class Reader>
  __device__ static float2 multiply_as(Reader& reader, const TileWork& tile) {
    constexpr int kUnitBytes = kTileRows * kUnitColumns * kValueBytes;
    float sums[2][4] = {};
#pragma unroll 1
    for (int unit = 2 * tile.warp; unit < tile.units; unit += 2 * kWorkers) {
      const bool has_second = unit + 1 < tile.units;
      const std::uint8_t* bytes = reader.template fetch<kUnitBytes>(unit, has_second, tile.lane);
      accumulate<kValueBytes>(sums, bytes, tile.inputs[unit], tile.lane);
      if (has_second) accumulate<kValueBytes>(sums, bytes + kUnitBytes, tile.inputs[unit + 1], tile.lane);
    }
    reader.finish_tile(tile.units * kUnitBytes);
    const bool is_odd = tile.lane / 4 % 2 == 1;
    const auto total = [&](int i) { return is_odd ? sums[0][i + 1] + sums[1][i + 1] : sums[0][i] + sums[1][i]; };
    return {total(0), total(2)};
  }

  template <int kValueBytes>
  __device__ static void accumulate(float (&sums)[2][4], const std::uint8_t* unit, const StagedInput& staged,
                                    unsigned lane) {
    const auto* inputs = reinterpret_cast<const std::uint8_t*>(&staged);
    const unsigned row = lane / 4;
#pragma unroll
    for (unsigned half_slab = 0; half_slab < 2 * kUnitColumns * kValueBytes / kSlabBytes; ++half_slab) {
      const unsigned byte = ((half_slab ^ row) % 2 * 4 + lane % 4) * 16;
      const std::uint8_t* own = unit + half_slab / 2 * kTileSlabBytes + row * kSlabBytes + byte;
      const uint4 upper = view_as<uint4>(own);
      const uint4 lower = view_as<uint4>(own + 8 * kSlabBytes);
      const auto* x = &view_as<uint4>(inputs + (half_slab / 2 * kSlabBytes + byte) * (2 / kValueBytes));
#pragma unroll
      for (int i = 0; i < 4 / kValueBytes; ++i) {
        const uint4 eight = x[i / 2];
        const std::uint32_t b[2] = {word_of(eight, i % 2 * 2), word_of(eight, i % 2 * 2 + 1)};
        if constexpr (kValueBytes == 2) {
          const std::uint32_t a[4] = {word_of(upper, 2 * i), word_of(lower, 2 * i), word_of(upper, 2 * i + 1),
                                      word_of(lower, 2 * i + 1)};
          mma_bf16(sums[i % 2], a, b);
        } else {
          const std::uint32_t high = word_of(upper, i);
          const std::uint32_t low = word_of(lower, i);
          mma_fp16(sums[i % 2], {widen_e4m3(high), widen_e4m3(low), widen_e4m3(high >> 16), widen_e4m3(low >> 16)},
                   b[0], b[1]);
        }
      }
    }
  }
};

}  // namespace assay::kernels::decode
