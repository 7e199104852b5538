#pragma once

#include <cstdint>

#include "kernels/common/activations.hpp"
#include "kernels/common/entry.hpp"
#include "kernels/common/tensor_map.hpp"
#include "kernels/gemm/weight_layout.hpp"

// A mixture of experts in four launches: route, two grouped GEMMs, and combine.
//
// A choice is one token's visit to one expert, and its number is token * per_token + slot. What lies between the
// launches is stored by choice, so nothing is ever sorted or copied into the experts' order.
namespace assay::kernels {

inline constexpr int kMostRoutedExperts = 256;
inline constexpr int kMostChoicesPerToken = 32;
// Each count has a line of L2 to itself, since atomics on one line take turns.
inline constexpr int kCountStride = 32;

inline constexpr int kMostExpertGroups = 16;

// Of this rank's own experts.
struct Routing {
  int* counts;   // [experts, kCountStride]. Zero before the route, and again after the combine.
  int* members;  // [experts, tokens]: each expert's choices, in an order that varies and that no result depends on.
  int experts;
  int per_token;
  int tokens;
};

inline constexpr int kRouteThreads = 256;

// A block for each token, of a power of two of warps.
struct RouteParams {
  const std::uint16_t* input;   // [tokens, hidden]
  const std::uint16_t* logits;  // [tokens, logit_stride], of the input before its norm.
  Activations normalised;       // [tokens, hidden]
  Routing routing;
  int* chosen;     // [choices]: the expert.
  float* weights;  // [choices]. Zero for another rank's expert.
  int all_experts;
  int first_expert;  // Of this rank's own.
  int groups;        // A token's experts all lie in its best `top_groups` of these. Zero for no such limit.
  int top_groups;
  int hidden;
  int logit_stride;
  float epsilon;
  bool is_sigmoid;  // Else the scores are a softmax over all the experts.
  bool normalises;
  float scale;
};
inline constexpr Entry<RouteParams> kRoute{"moe/routing", "moe_route"};

// The grid is tokens by runs of kRouteThreads threads, each of which writes eight values.
struct CombineParams {
  const std::uint16_t* results;   // [choices, hidden]
  const float* weights;           // [choices]
  const std::uint16_t* residual;  // Added if not null. May be the output.
  std::uint16_t* output;          // [tokens, hidden]
  Routing routing;
  int hidden;
};
inline constexpr Entry<CombineParams> kCombine{"moe/routing", "moe_combine"};

inline constexpr unsigned kUpcomingRunBytes = 8192;

// Each choice times its expert's weights. The gated GEMM reads a row for each token, and the plain one for each choice.
struct GroupedGemmParams {
  TensorMap weight_map;         // Hopper only: [a slab, experts x slabs x features], in boxes of 128 features.
  const std::uint8_t* weights;  // Expert by expert, each by slabs.
  const std::uint8_t* input;
  Activations output;  // [choices, features], or half as wide if gated.
  Routing routing;
  float scale;   // FP8 only.
  int features;  // A multiple of 16.
  int row_bytes;
  int input_stride_bytes;
  int slabs;
  int tile_tokens;  // The most that a tile holds.
  int stages;
  // Weights of a later GEMM, which Hopper's narrow gated GEMM fetches into L2 while it waits for the route.
  const std::uint8_t* upcoming;
  unsigned upcoming_runs;
};
inline constexpr Entry<GroupedGemmParams> kGroupedGemm{"moe/grouped_gemm_sm90a", "moe_gemm_"};
inline constexpr Entry<GroupedGemmParams> kWideGroupedGemm{"moe/wide_gemm_sm90a", "moe_wide_gemm_"};
inline constexpr Entry<GroupedGemmParams> kPortableGroupedGemm{"moe/grouped_gemm_portable", "moe_portable_gemm_"};

inline constexpr int kGroupedNarrowTokens = 64;  // Up to here, two blocks share an SM.
inline constexpr int kGroupedWideTokens = 160;   // For each block of a pair.
inline constexpr int kGroupedWideStages = 4;
inline constexpr int kGroupedThreads = 3 * 128;
inline constexpr int kGroupedMaxStages = 8;
inline constexpr int kPortableGroupedThreads = 256;
inline constexpr int kPortableGroupedStages = 3;

constexpr int grouped_tile_features(int tile_tokens) { return tile_tokens > kGroupedNarrowTokens ? 256 : 128; }
constexpr int grouped_stage_bytes(int tile_tokens) {
  return (grouped_tile_features(tile_tokens) + tile_tokens) * kSlabBytes;
}

}  // namespace assay::kernels
