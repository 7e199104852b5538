#include "engine/tiling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "kernels/common/host_device.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/moe/moe.hpp"
#include "kernels/norm/qknorm.hpp"

namespace assay::engine {
namespace {

int skinny_blocks(const GemmSize& size, const SkinnyTiling& tiling) {
  return kernels::ceil_div(size.features, tiling.tile_features) * tiling.splits * tiling.token_tiles;
}

// A cluster must lie within one group of SMs, so large ones cannot cover the GPU.
int skinny_places(const SkinnyTiling& tiling, int sm_count) { return tiling.splits <= 2 ? sm_count : sm_count * 4 / 5; }

// Relative to streaming the weights at the full rate of memory.
double skinny_cost(const GemmSize& size, const SkinnyTiling& tiling, int sm_count) {
  constexpr double kSharesPerSm = 3;  // One SM can take this many times its share of the memory's bandwidth.
  constexpr int kLeastRows = 96;      // A smaller stage takes no less time.
  const int waves = kernels::ceil_div(skinny_blocks(size, tiling), skinny_places(tiling, sm_count));
  const double busiest_sm = static_cast<double>(waves) * kernels::ceil_div(size.slabs, tiling.splits) *
                            std::max(tiling.tile_features + tiling.padded_tokens, kLeastRows);
  const double shares = busiest_sm / (static_cast<double>(size.features) * size.slabs * tiling.token_tiles / sm_count);
  const double split_cost = tiling.padded_tokens == kernels::kSkinnyMaxTokens ? 0.05 : 0.02;
  return std::max(1.0, shares / kSharesPerSm) + 0.05 * shares + split_cost * tiling.splits + (waves > 1 ? 0.15 : 0);
}

void fill_ring(SkinnyTiling& tiling) {
  const int stage_rows = tiling.tile_features + tiling.padded_tokens;
  const int overrun_rows = std::max(0, 64 * tiling.consumers - stage_rows);
  tiling.stages = std::min((static_cast<int>(tiling.shared_bytes) / kernels::kSlabBytes - overrun_rows) / stage_rows,
                           kernels::kSkinnyMaxStages);
}

// With 128 tokens in each stage, half an SM would hold too few weights to keep memory busy.
void claim_whole_sm(SkinnyTiling& tiling) {
  tiling.shared_bytes = std::size_t{1024} * 226;
  tiling.threads = 608;
}

// A block should share its SM with one of the next GEMM, which then starts early, but not with one of its own,
// which would halve its bandwidth. So GEMMs alternate: one takes over half of the shared memory, the next over
// half of the registers. A GEMM of several waves takes under half of both.
void claim_sm(const GemmSize& size, SkinnyTiling& tiling) {
  tiling.shared_bytes = std::size_t{1024} * (!tiling.has_one_wave ? 112 : size.follows_norm ? 122 : 102);
  tiling.threads = tiling.has_one_wave && !size.follows_norm ? 480 : 416;
}

// In the time of one token by one feature, with what the tile's operands cost in power.
double wide_cost(const kernels::WideTile& tile, int waves) {
  return waves * (static_cast<double>(tile.tokens) * tile.features + 10 * (tile.tokens + tile.features));
}

}  // namespace

NormTiling tile_qknorm(int segment_width, bool is_in_whole_vectors, int vectors) {
  constexpr int kLeastThreads = 128;
  const auto lanes_for = [&](int values_each) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(kernels::ceil_div(segment_width, values_each))));
  };
  if (vectors == 0) vectors = segment_width > 2048 ? 4 : 2;
  const int lanes = lanes_for(vectors * kernels::kQkNormVectorValues);
  if (is_in_whole_vectors && lanes <= kernels::kQkNormMaxThreads)
    return {vectors, lanes, std::max(lanes, kLeastThreads)};
  const int threads = std::clamp(lanes_for(8), 32, kernels::kQkNormMaxThreads);
  return {0, threads, threads};
}

WideTiling tile_wide_gemm(const GemmSize& size, int sm_count) {
  constexpr int kBandTokens = 2048;
  WideTiling best;
  double least_cost = std::numeric_limits<double>::infinity();
  for (const kernels::WideTile& tile :
       size.gated ? std::span(kernels::kWideGatedTiles) : std::span(kernels::kWidePlainTiles)) {
    const int pairs = kernels::ceil_div(size.tokens, 2 * tile.tokens) * kernels::ceil_div(size.features, tile.features);
    const double cost = wide_cost(tile, kernels::ceil_div(pairs, sm_count / 2));
    if (cost >= least_cost) continue;
    least_cost = cost;
    best = {tile.tokens, tile.features, kBandTokens / (2 * tile.tokens), 2 * std::min(pairs, sm_count / 2),
            size.slabs >= kernels::kWideLeastSlabsToPace};
  }
  return best;
}

SkinnyTiling tile_skinny_gemm(const GemmSize& size, int sm_count) {
  constexpr int kFeatureStep = 2 * kernels::kGateRun;
  SkinnyTiling tiling{.padded_tokens = *std::ranges::lower_bound(kernels::kSkinnyTokens,
                                                                 std::min(size.tokens, kernels::kSkinnyMaxTokens)),
                      .token_tiles = kernels::ceil_div(size.tokens, kernels::kSkinnyMaxTokens),
                      .lead_slabs = 6};
  const bool is_largest = tiling.padded_tokens == kernels::kSkinnyMaxTokens;
  const int norm_rows = size.normalises && !is_largest ? tiling.padded_tokens : 0;
  // A router is over so soon that more blocks would cost more than they save.
  const bool is_router = size.features <= 256;
  const int most_splits = std::min(is_router ? 4 : kernels::kSkinnyMaxSplits, size.slabs);
  SkinnyTiling best;
  double least_cost = std::numeric_limits<double>::infinity();
  for (tiling.splits = 1; tiling.splits <= most_splits; ++tiling.splits) {
    for (tiling.tile_features = is_router ? 64 : kFeatureStep;
         tiling.tile_features + norm_rows <= kernels::skinny_max_rows(tiling.padded_tokens);
         tiling.tile_features += kFeatureStep) {
      const double cost = skinny_cost(size, tiling, sm_count);
      if (cost >= least_cost) continue;
      least_cost = cost;
      best = tiling;
    }
  }
  best.consumers = kernels::ceil_div(best.tile_features + norm_rows, 64);
  best.has_one_wave = skinny_blocks(size, best) <= skinny_places(best, sm_count);
  is_largest ? claim_whole_sm(best) : claim_sm(size, best);
  fill_ring(best);
  // The smaller ring holds too few weights to cover the wait for the kernels before it.
  constexpr int kPrefetchRows = 384;
  if (best.has_one_wave && !is_largest && !size.follows_norm) best.prefetch_slabs = kPrefetchRows / best.tile_features;
  return best;
}

QuantisedTiling tile_quantised_gemm(int tokens, const kernels::QuantisedMatrix& weights, int sm_count,
                                    std::size_t shared_bytes_per_sm) {
  constexpr int kDriverBytes = 1024;  // Of each block's shared memory.
  QuantisedTiling tiling{*std::ranges::lower_bound(kernels::kQuantisedTokens, std::min(tokens, 64))};
  const auto stages_for = [&](int blocks_per_sm) {
    const int room = static_cast<int>(shared_bytes_per_sm) / blocks_per_sm - kDriverBytes;
    return std::min(room / kernels::quantised_stage_bytes(weights.format, tiling.tile_tokens),
                    kernels::kQuantisedMaxStages);
  };
  if (tiling.tile_tokens == 64 && stages_for(2) < 2) tiling.tile_tokens = 32;
  if (stages_for(1) < 2) tiling.tile_tokens = 8;
  int blocks_per_sm = tiling.tile_tokens == 8 ? 3 : 2;
  while (blocks_per_sm > 1 && stages_for(blocks_per_sm) < 2) --blocks_per_sm;
  tiling.stages = stages_for(blocks_per_sm);
  // In units that a block multiplies. Starting a block costs about one, and a split's parts are written and read again.
  const int tiles = kernels::ceil_div(tokens, tiling.tile_tokens) *
                    kernels::ceil_div(weights.features, kernels::kQuantisedTileFeatures);
  const auto cost = [&](int splits) {
    const double blocks = static_cast<double>(tiles) * splits / (blocks_per_sm * sm_count);
    return std::ceil(blocks) * (kernels::ceil_div(weights.units_per_tile(), splits) + 1) +
           blocks * tiling.tile_tokens / 32;
  };
  // With a few tokens the parts are small, and more blocks load the SMs more evenly.
  if (tiling.tile_tokens == 8) tiling.splits = std::min(2, weights.units_per_tile());
  for (int splits = 2; splits <= std::min(weights.units_per_tile(), 16); ++splits) {
    if (cost(splits) < cost(tiling.splits)) tiling.splits = splits;
  }
  tiling.shared_bytes =
      static_cast<std::size_t>(tiling.stages) * kernels::quantised_stage_bytes(weights.format, tiling.tile_tokens);
  return tiling;
}

// For a few tokens two blocks share an SM, of this GEMM or of the next. The depth is split until the GPU is full.
QuantisedTiling tile_hopper_quantised_gemm(int tokens, const kernels::QuantisedMatrix& weights, bool is_gated,
                                           int sm_count) {
  QuantisedTiling tiling{
      *std::ranges::lower_bound(kernels::kSkinnyTokens, std::clamp(tokens, 32, kernels::kSkinnyMaxTokens))};
  const bool is_narrow = tiling.tile_tokens <= 32;
  // A gated GEMM that fills the GPU with one block to each SM needs no split, and loads them evenly.
  const int even_share = kernels::ceil_div(kernels::ceil_div(weights.features, 64), sm_count);
  const bool is_dealt_evenly =
      is_narrow && is_gated && even_share >= 3 && even_share <= kernels::kHopperQuantisedMaxConsumers;
  const int blocks_per_sm = is_narrow && !is_dealt_evenly ? 2 : 1;
  // A long GEMM takes every place, or else its blocks would double up on the SMs that are free first.
  const int places_per_sm = weights.units_per_tile() > 32 ? blocks_per_sm : 1;
  const int consumers = is_dealt_evenly ? even_share : places_per_sm > 1 ? 2 : 3;
  tiling.tile_features = 64 * consumers;
  tiling.threads = 128 * consumers + 32;
  const int room_bytes = (228 / blocks_per_sm - 2) * 1024;
  const int slab_bytes = tiling.tile_tokens * kernels::kSlabBytes;
  const int stage_bytes = 4 * consumers * kernels::decode::unit_bytes(weights.format);
  tiling.stages = std::clamp((room_bytes - 6 * slab_bytes) / stage_bytes, 1, kernels::kQuantisedMaxStages);
  tiling.slab_stages =
      std::min((room_bytes - tiling.stages * stage_bytes) / slab_bytes, kernels::kHopperQuantisedMaxSlabs);
  tiling.shared_bytes = room_bytes;
  const int tiles =
      kernels::ceil_div(tokens, tiling.tile_tokens) * kernels::ceil_div(weights.features, tiling.tile_features);
  const bool fills_gpu_whole = is_gated && 2 * tiles > sm_count;
  tiling.splits = fills_gpu_whole ? 1 : std::max(1, places_per_sm * sm_count / tiles);
  tiling.splits = std::min(tiling.splits, weights.units_per_tile());
  return tiling;
}

// Tiles hold half as much again as an expert's mean share, so that few experts need a second pass over their weights.
GroupedTiling tile_grouped_gemm(const GroupedSize& size, int sm_count, bool is_hopper) {
  const std::int64_t choices = std::int64_t{size.tokens} * size.per_token;
  const std::int64_t busy_expert = std::min<std::int64_t>(size.tokens, 8 + 3 * choices / (2 * size.experts));
  GroupedTiling tiling{kernels::kGroupedNarrowTokens, kernels::kPortableGroupedStages};
  if (is_hopper) {
    tiling.tile_tokens = busy_expert <= 8    ? 8
                         : busy_expert <= 32 ? 32
                         : busy_expert <= 64 ? 64
                                             : kernels::kGroupedWideTokens;
    tiling.stages = std::min((tiling.tile_tokens > kernels::kGroupedNarrowTokens ? 224 : 108) * 1024 /
                                 kernels::grouped_stage_bytes(tiling.tile_tokens),
                             kernels::kGroupedMaxStages);
  }
  tiling.tile_features = kernels::grouped_tile_features(tiling.tile_tokens);
  const std::int64_t most_runs = std::min<std::int64_t>(size.experts, choices) +
                                 (size.tokens > tiling.tile_tokens ? choices / tiling.tile_tokens : 0);
  const int places = (tiling.tile_tokens > kernels::kGroupedNarrowTokens ? 1 : 2) * sm_count;
  tiling.blocks = static_cast<int>(
      std::min<std::int64_t>(most_runs * kernels::ceil_div(size.features, tiling.tile_features), places));
  if (tiling.tile_tokens == kernels::kGroupedWideTokens) tiling.blocks = 2 * std::min(tiling.blocks, sm_count / 2);
  // A lone token's blocks have an SM each, and a ring this deep keeps the next GEMM's off it.
  if (is_hopper && size.gated && size.tokens == 1 && tiling.blocks <= sm_count)
    tiling.stages = kernels::kGroupedMaxStages;
  return tiling;
}

}  // namespace assay::engine
