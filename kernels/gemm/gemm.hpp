#pragma once

#include <cstdint>

#include "kernels/common/activations.hpp"
#include "kernels/common/entry.hpp"
#include "kernels/common/tensor_map.hpp"
#include "kernels/gemm/weight_layout.hpp"

// Hopper's GEMMs of activations [tokens, depth] with weights [features, depth]. The weights lie by slabs, and their
// map is [slabs x features, a slab]. So a tile past the last feature holds other weights, whose results nobody reads.
namespace assay::kernels {

// What becomes of a GEMM on its way out.
struct Epilogue {
  Activations output;  // [tokens, features], or half as wide if gated.
  std::int64_t output_stride;
  const std::uint16_t* residual;  // Added if not null. Laid out as the output, and may be it.
  bool gated;                     // The features are gate and up in alternate runs, and the output is their SwiGLU.
};

// Zero before a launch, and again after it.
struct WaveCounters {
  unsigned tiles_nearly_done;
  unsigned blocks_done;
};

// Prefill, in BF16 or FP8.
struct WideGemmParams {
  TensorMap activations;  // In boxes of a tile.
  // In boxes of the last tile's tokens, which spares TMA filling rows that are out of bounds.
  TensorMap last_activations;
  TensorMap weights;   // In boxes of half a tile.
  TensorMap residual;  // In boxes of kWideResidualRows rows of a tile, to be prefetched.
  Epilogue epilogue;
  const float* inverse_rms;  // The norm's factor for each token. Gated BF16 GEMMs only.
  float scale;               // FP8 only.
  WaveCounters* counters;
  bool is_paced;
  int tokens;
  int features;
  int slabs;
  int band_pairs;  // Pairs of token tiles that go through the weights together.
};
inline constexpr Entry<WideGemmParams> kWideGemm{"gemm/gemm_sm90a", "layer_wide_"};

struct WideTile {
  int tokens;
  int features;
};

inline constexpr WideTile kWidePlainTiles[] = {{128, 256}, {128, 224}, {128, 128}};
inline constexpr WideTile kWideGatedTiles[] = {{256, 192}, {128, 256}, {128, 208}};
inline constexpr int kWideResidualRows = 8;
inline constexpr int kWideThreads = 3 * 128;
// A shallower GEMM is padded with zeros, because a tile is stored during this many slabs of the next.
constexpr int wide_least_slabs(bool is_fp8) { return is_fp8 ? 12 : 18; }
// A shallow tile is over before blocks can drift, and its operands stay in L2 in any case.
inline constexpr int kWideLeastSlabsToPace = 64;

constexpr int wide_stage_bytes(int tokens, int features) { return (tokens + features) * kSlabBytes; }
constexpr int wide_stages(int tokens, int features) { return 226 * 1024 / wide_stage_bytes(tokens, features); }

// Decode, in BF16 or FP8. The grid is splits of the depth, which form a cluster, by tiles of features, by tiles
// of tokens, of which only the widest kernel can have more than one.
struct SkinnyGemmParams {
  TensorMap activations;  // In boxes of tile_tokens rows.
  TensorMap weights;      // In boxes of tile_features rows.
  Epilogue epilogue;
  float scale;
  bool normalise;  // BF16 only. Divides each token by its RMS.
  float epsilon;
  int tokens;
  int tile_tokens;
  int features;
  float inverse_depth;
  std::uint32_t inverse_runs;  // 2^31 over a token's runs of eight outputs in a tile, rounded up.
  int slabs;
  int tile_features;  // A multiple of 2 kGateRun.
  int stages;
  int prefetch_slabs;  // Fetched into L2, beyond the stages, while the kernels before this one finish.
  int lead_slabs;      // The next kernel may start when this many slabs are still to be asked for.
  int consumers;       // Warpgroups. One more warp feeds them, and any beyond it help only with the output.
};
inline constexpr Entry<SkinnyGemmParams> kSkinnyGemm{"gemm/skinny_gemm_sm90a", "layer_skinny_"};

inline constexpr int kSkinnyTokens[] = {8, 32, 64, 128};
inline constexpr int kSkinnyMaxTokens = 128;
// Of features, and up to 64 tokens of the tokens too when it normalises.
constexpr int skinny_max_rows(int tokens) { return tokens == kSkinnyMaxTokens ? 256 : 192; }
// Floats of the ring that each token's result takes at the end.
constexpr int skinny_part_stride(int tokens) { return skinny_max_rows(tokens) + 20; }
inline constexpr int kSkinnyMaxStages = 16;
inline constexpr int kSkinnyMaxSplits = 8;

}  // namespace assay::kernels
