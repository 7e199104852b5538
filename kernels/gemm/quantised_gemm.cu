// A few tokens times quantised weights, which are decoded in registers, with mma.sync.
//
// Bound    Memory up to about 32 tokens, and then the tensor cores and shared memory together.
// Mapping  A stage holds one unit of each of the block's tiles, and the same 256 columns of its tokens. A warp takes
//          two tiles, so that each load of tokens feeds four MMAs. Blocks split the depth, and sum_parts joins them.
// Numerics Weights are rounded to BF16; sums in FP32, in an order that does not vary.
#include "kernels/gemm/quantised.hpp"
#include "kernels/gemm/unit_decoder.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/mma.cuh"

namespace assay::kernels {
namespace {

constexpr int kWarpTiles = 2;
static_assert(kQuantisedThreads / kWarpSize * kWarpTiles * decode::kTileRows == kQuantisedTileFeatures);

extern __shared__ uint4 quantised_ring[];

template <decode::Format kFormat, int kTokens>
struct QuantisedGemm {
  static constexpr int kUnitBytes = decode::unit_bytes(kFormat);
  static constexpr int kWeightBytes = quantised_stage_bytes(kFormat, 0);

  const QuantisedGemmParams& p;
  int warp = threadIdx.x / kWarpSize;
  int lane = threadIdx.x % kWarpSize;
  int first_token = blockIdx.x * kTokens;
  int first_unit = p.weights.units_per_tile() * blockIdx.y / gridDim.y;
  int end_unit = p.weights.units_per_tile() * (blockIdx.y + 1) / gridDim.y;
  int first_tile = blockIdx.z * kQuantisedTileFeatures / decode::kTileRows + warp * kWarpTiles;
  float sums[kWarpTiles][kTokens / 2] = {};

  __device__ static std::uint8_t* stage_at(int stage) {
    return reinterpret_cast<std::uint8_t*>(quantised_ring) + stage * quantised_stage_bytes(kFormat, kTokens);
  }

  __device__ std::uint8_t* own_unit(int stage, int tile) const {
    return stage_at(stage) + (warp * kWarpTiles + tile) * kUnitBytes;
  }
  __device__ bool has_tile(int tile) const { return (first_tile + tile) * decode::kTileRows < p.weights.features; }

  __device__ void fetch_weights(int unit, int stage) const {
    if (unit >= end_unit) return;
#pragma unroll
    for (int tile = 0; tile < kWarpTiles; ++tile) {
      if (!has_tile(tile)) break;
      const std::uint8_t* from =
          p.weights.units + (std::int64_t{first_tile + tile} * p.weights.units_per_tile() + unit) * kUnitBytes;
#pragma unroll
      for (int first = 0; first < kUnitBytes; first += 16 * kWarpSize) {
        const int byte = first + 16 * lane;
        if (byte < kUnitBytes) copy_chunk(own_unit(stage, tile) + byte, from + byte);
      }
    }
  }

  // A warp copies a token's 512 bytes at a time. This also closes the stage's group of copies.
  __device__ void fetch_tokens(int unit, int stage) const {
    const int column = unit * decode::kUnitColumns + 8 * lane;
    if (unit < end_unit) {
#pragma unroll
      for (int first = 0; first < kTokens; first += kQuantisedThreads / kWarpSize) {
        const int token = first + warp;
        const bool present = first_token + token < p.tokens && column < p.weights.depth;
        copy_or_zero(shared_address(stage_at(stage) + kWeightBytes + token * kQuantisedTokenBytes + 16 * lane),
                     p.input + (present ? (first_token + token) * p.weights.depth + column : 0), present);
      }
    }
    commit_copies();
  }

  // A tile past the last feature multiplies whatever its stage holds, and is not stored.
  __device__ void multiply(int stage) {
    const UnitDecoder<kFormat> units[kWarpTiles] = {UnitDecoder<kFormat>(own_unit(stage, 0)),
                                                    UnitDecoder<kFormat>(own_unit(stage, 1))};
    const unsigned tokens =
        shared_address(stage_at(stage)) + kWeightBytes + lane % 8 * kQuantisedTokenBytes + lane / 8 * 16;
#pragma unroll
    for (int group = 0; group < kUnitGroups; ++group) {
      std::uint32_t rows[kWarpTiles][2][4];
#pragma unroll
      for (int tile = 0; tile < kWarpTiles; ++tile) units[tile].expand(group, rows[tile]);
#pragma unroll
      for (int token = 0; token < kTokens; token += 8) {
        std::uint32_t b[4];
        load_matrices(b, tokens + token * kQuantisedTokenBytes + 64 * group);
#pragma unroll
        for (int pair = 0; pair < 4; pair += 2) {
#pragma unroll
          for (int tile = 0; tile < kWarpTiles; ++tile) {
            const std::uint32_t a[4] = {rows[tile][0][pair], rows[tile][1][pair], rows[tile][0][pair + 1],
                                        rows[tile][1][pair + 1]};
            mma_bf16(sums[tile] + token / 2, a, b + pair);
          }
        }
      }
    }
  }

  __device__ void store() const {
    float* parts = p.parts + (std::int64_t{blockIdx.y} * p.tokens + first_token) * p.part_stride +
                   first_tile * decode::kTileRows + lane / 4;
#pragma unroll
    for (int tile = 0; tile < kWarpTiles; ++tile) {
#pragma unroll
      for (int i = 0; i < kTokens / 2; ++i) {
        if (has_tile(tile) && first_token + accumulator_column(i) < p.tokens)
          parts[accumulator_column(i) * p.part_stride + tile * decode::kTileRows + 8 * accumulator_half(i)] =
              sums[tile][i];
      }
    }
  }

  __device__ void run() {
    static_assert(kQuantisedMaxStages == 4);
    const int ahead = p.stages - 1;
#pragma unroll 1
    for (int stage = 0; stage < ahead; ++stage) fetch_weights(first_unit + stage, stage);
    if (!p.has_sibling) wait_for_predecessor();
    allow_dependents_to_launch();
#pragma unroll 1
    for (int stage = 0; stage < ahead; ++stage) fetch_tokens(first_unit + stage, stage);
#pragma unroll 1
    for (int unit = first_unit, stage = 0, spare = ahead; unit < end_unit;
         ++unit, spare = stage, stage = stage < ahead ? stage + 1 : 0) {
      if (ahead == 3) wait_for_copies<2>();
      if (ahead == 2) wait_for_copies<1>();
      if (ahead == 1) wait_for_copies<0>();
      __syncthreads();
      fetch_weights(unit + ahead, spare);
      fetch_tokens(unit + ahead, spare);
      multiply(stage);
    }
    store();
    wait_for_predecessor();
  }
};

}  // namespace

#define ASSAY_QUANTISED_GEMM(format, tokens)                                  \
  ASSAY_KERNEL(kQuantisedGemm, quantised_gemm_##format##_##tokens,            \
               __launch_bounds__(kQuantisedThreads, (tokens) == 8 ? 3 : 2)) { \
    QuantisedGemm<decode::Format::format, tokens>{p}.run();                   \
  }
#define ASSAY_QUANTISED_GEMMS(format, ...) \
  ASSAY_QUANTISED_GEMM(format, 8) ASSAY_QUANTISED_GEMM(format, 32) ASSAY_QUANTISED_GEMM(format, 64)
ASSAY_QUANTISED_FORMATS(ASSAY_QUANTISED_GEMMS)

}  // namespace assay::kernels
