#include "engine/grouped_gemm.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/tiling.hpp"

namespace assay::engine {
namespace {

// About what memory can deliver while one token's experts are chosen. Those of more would push it out of L2 again.
unsigned upcoming_runs(const GroupedGemm& gemm) {
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  if (gemm.upcoming == nullptr || gemm.tokens > 1) return 0;
  return static_cast<unsigned>(std::min(gemm.upcoming->values.size_bytes(), kMostBytes) / kernels::kUpcomingRunBytes);
}

}  // namespace

Operation plan_grouped_gemm(KernelCache& kernel_cache, const GroupedGemm& gemm) {
  const WeightMatrix& weights = *gemm.weights;
  const bool is_fp8 = weights.type == kernels::Element::e4m3;
  const bool is_hopper = kernel_cache.uses_hopper();
  const GroupedTiling tiling =
      tile_grouped_gemm({gemm.tokens, gemm.routing.experts, gemm.mean_choices, weights.features, gemm.is_gated},
                        kernel_cache.device().sm_count, is_hopper);
  const bool is_wide = tiling.tile_tokens == kernels::kGroupedWideTokens;
  const int sharers = is_wide ? 2 : 1;  // Of a tile's weights.
  const unsigned early_runs = upcoming_runs(gemm);
  const kernels::GroupedGemmParams params{
      .weight_map = is_hopper ? weight_map(weights, tiling.tile_features / sharers) : kernels::TensorMap{},
      .weights = weights.values.data<std::uint8_t>(),
      .input = static_cast<const std::uint8_t*>(gemm.input),
      .output = gemm.output,
      .routing = gemm.routing,
      .scale = weights.output_scale,
      .features = weights.features,
      .row_bytes = weights.row_bytes(),
      .input_stride_bytes = gemm.input_stride_bytes,
      .slabs = weights.slabs(),
      .tile_tokens = tiling.tile_tokens,
      .stages = tiling.stages,
      .upcoming = early_runs > 0 ? gemm.upcoming->values.data<std::uint8_t>() : nullptr,
      .upcoming_runs = early_runs};
  const gpu::LaunchShape shape{
      .grid = grid_of(tiling.blocks),
      .block = grid_of(is_hopper ? kernels::kGroupedThreads : kernels::kPortableGroupedThreads),
      .shared_bytes = static_cast<std::size_t>(tiling.stages) * kernels::grouped_stage_bytes(tiling.tile_tokens),
      .cluster = grid_of(sharers)};
  const std::string variant = fmt::format("{}_{}", is_fp8 ? "fp8" : "bf16", gemm.is_gated ? "gated" : "plain");
  if (!is_hopper) {
    return launch_of(gemm.name, kernel_cache.get(kernels::kPortableGroupedGemm, variant),
                     {"HMMA.16816.F32.BF16", "LDGSTS"}, shape, params);
  }
  if (is_wide) {
    return launch_of(gemm.name, kernel_cache.get(kernels::kWideGroupedGemm, variant),
                     {is_fp8 ? "QGMMA" : "HGMMA.64x128x16.F32.BF16", "UTMALDG.2D.MULTICAST", "LDGSTS"}, shape, params);
  }
  return launch_of(gemm.name, kernel_cache.get(kernels::kGroupedGemm, variant),
                   {is_fp8 ? "QGMMA" : "HGMMA.64x64x16.F32.BF16", "UTMALDG.2D", "LDGSTS"}, shape, params);
}

}  // namespace assay::engine
