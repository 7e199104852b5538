#pragma once

#include <cstdint>

#include "kernels/common/entry.hpp"
#include "kernels/decode/unit_format.hpp"
#include "kernels/gemm/gemm.hpp"

// GEMMs of BF16 activations with GGUF's quantised weights, on any GPU. The weights lie in the decode kernel's units,
// tile by tile, except that lane t of a quad has columns 2t and 2t + 1 of every eight, as a BF16 MMA takes them.
// A few tokens multiply them as they are; for many, they are first expanded for an ordinary GEMM.
namespace assay::kernels {

// Rows of one type. Whole tiles and whole units, padded with zeros.
struct QuantisedMatrix {
  const std::uint8_t* units;
  decode::Format format;
  int features;
  int depth;

  constexpr int units_per_tile() const { return ceil_div(depth, decode::kUnitColumns); }
  constexpr std::int64_t offset_of(int tile, int unit) const {
    return (std::int64_t{tile} * units_per_tile() + unit) * decode::unit_bytes(format);
  }
};

// The grid is tiles of tokens, by splits of the depth, by kQuantisedTileFeatures features.
struct QuantisedGemmParams {
  QuantisedMatrix weights;
  const std::uint16_t* input;  // [tokens, depth]
  float* parts;                // [splits, tokens, part_stride]
  int part_stride;
  int tokens;
  int stages;
  // The launch before has other rows of the same matrix, and let this one start only once the input was complete. So
  // the two run side by side, and this one waits for it only at its end.
  bool has_sibling;
};
inline constexpr Entry<QuantisedGemmParams> kQuantisedGemm{"gemm/quantised_gemm", "quantised_gemm_"};

inline constexpr int kQuantisedTokens[] = {8, 32, 64};
inline constexpr int kQuantisedTileFeatures = 128;
inline constexpr int kQuantisedThreads = 128;
inline constexpr int kQuantisedMaxStages = 4;
// The padding puts neighbouring tokens in different banks.
inline constexpr int kQuantisedTokenBytes = 2 * decode::kUnitColumns + 16;

constexpr int quantised_stage_bytes(decode::Format format, int tokens) {
  return kQuantisedTileFeatures / decode::kTileRows * decode::unit_bytes(format) + tokens * kQuantisedTokenBytes;
}

// Hopper's, on the same grid but with 64 features for each warpgroup of the block. One more warp feeds them.
struct HopperQuantisedParams {
  TensorMap activations;  // In boxes of a slab of the kernel's tokens.
  QuantisedGemmParams gemm;
  std::uint16_t* gated_output;  // With one split, takes the SwiGLU in place of the parts. Or null.
  int slab_stages;
};
inline constexpr Entry<HopperQuantisedParams> kHopperQuantisedGemm{"gemm/quantised_sm90a", "quantised_wgmma_"};

inline constexpr int kUnitSlabs = 2 * decode::kUnitColumns / kSlabBytes;
inline constexpr int kHopperQuantisedMaxSlabs = 16;
inline constexpr int kHopperQuantisedMaxConsumers = 5;
constexpr int hopper_quantised_registers(int tokens) { return tokens <= 32 ? 72 : 128; }

// Adds up the parts in order. The grid is tokens by runs of kQuantisedThreads threads, each of which writes 4 values.
struct SumPartsParams {
  const float* parts;  // [splits, tokens, features]
  Epilogue epilogue;
  int features;
  int splits;
};
inline constexpr Entry<SumPartsParams> kSumParts{"gemm/quantised_steps", "quantised_sum_parts"};

// The same on Hopper, and then the norm before the next GEMM. The grid is tokens by a cluster of kSumAndNormBlocks.
struct SumAndNormParams {
  SumPartsParams sum;  // Not gated.
  const float* gains;
  std::uint16_t* normalised;  // [tokens, features]
  float epsilon;
};
inline constexpr Entry<SumAndNormParams> kSumAndNorm{"gemm/sum_and_norm_sm90a", "quantised_sum_and_norm"};

inline constexpr int kSumAndNormBlocks = 8;
inline constexpr int kSumAndNormMaxThreads = 512;

// Writes the weights as BF16. The grid is tiles by runs of units, a warp to each.
struct ExpandParams {
  QuantisedMatrix weights;
  const float* gains;  // [depth], of the norm before the GEMM. Or null.
  std::uint8_t* output;
  WeightLayout layout;
};
inline constexpr Entry<ExpandParams> kExpand{"gemm/quantised_steps", "quantised_expand"};

// Writes each token's row as BF16, with a grid of tokens by units. The table may be of any of GGUF's types.
struct LookUpParams {
  QuantisedMatrix table;
  const std::int32_t* tokens;
  std::uint16_t* output;
};
inline constexpr Entry<LookUpParams> kLookUp{"gemm/quantised_steps", "quantised_look_up"};

}  // namespace assay::kernels
