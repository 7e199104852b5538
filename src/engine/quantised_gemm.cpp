// The part of GemmPlanner that takes quantised weights.
#include <fmt/format.h>

#include <array>

#include "engine/gemm.hpp"
#include "engine/tiling.hpp"
#include "gpu/tensor_map.hpp"

namespace assay::engine {
namespace {

// Past this, decoding the weights once for each tile of tokens costs more than writing them out.
constexpr int kMostTokensOnCodes = 256;

// Up to here mma.sync is the faster on Hopper too, since its warps do not wait for one another.
constexpr int kMostTokensForMma = 8;

const char* variant_of(kernels::decode::Format format) {
#define ASSAY_NAME(name, ...) #name,
  constexpr std::array kNames = {ASSAY_QUANTISED_FORMATS(ASSAY_NAME)};
#undef ASSAY_NAME
  return kNames.at(static_cast<std::size_t>(format));
}

Operation launch_on_codes(KernelCache& kernel_cache, const Gemm& gemm, const kernels::QuantisedGemmParams& params,
                          const QuantisedTiling& tiling, void* gated_output) {
  const std::string variant = fmt::format("{}_{}", variant_of(params.weights.format), tiling.tile_tokens);
  const gpu::LaunchShape shape{.grid = grid_of(kernels::ceil_div(gemm.tokens, tiling.tile_tokens), tiling.splits,
                                               kernels::ceil_div(params.weights.features, tiling.tile_features)),
                               .block = grid_of(tiling.threads),
                               .shared_bytes = tiling.shared_bytes};
  if (tiling.slab_stages == 0) {
    return launch_of(gemm.name, kernel_cache.get(kernels::kQuantisedGemm, variant), {"HMMA.16816.F32.BF16", "LDGSTS"},
                     shape, params);
  }
  const auto depth = static_cast<std::uint64_t>(params.weights.depth);
  const kernels::TensorMap activations =
      gpu::make_tensor_map({.data = gemm.input,
                            .extents = {depth, static_cast<std::uint64_t>(gemm.tokens)},
                            .strides_bytes = {sizeof(std::uint16_t) * depth},
                            .box = {kernels::kSlabBytes / 2, static_cast<std::uint32_t>(tiling.tile_tokens)}});
  return launch_of(gemm.name, kernel_cache.get(kernels::kHopperQuantisedGemm, variant), {"HGMMA", "UTMALDG.2D"}, shape,
                   kernels::HopperQuantisedParams{activations, params, static_cast<std::uint16_t*>(gated_output),
                                                  tiling.slab_stages});
}

}  // namespace

const float* GemmPlanner::add_quantised(Operations& operations, Gemm gemm) {
  const bool has_norm_taken = std::exchange(norm_taken_for_, {}) == std::pair(gemm.weights, gemm.input);
  if (gemm.tokens > kMostTokensOnCodes) {
    gemm.weights = &add_expansion(operations, gemm);
    return add(operations, gemm);
  }
  if (gemm.norm_epsilon) {
    if (!has_norm_taken) operations.push_back(norm(gemm, true));
    gemm.input = normalised_.data();
  }
  add_on_codes(operations, gemm);
  return nullptr;
}

const WeightMatrix& GemmPlanner::add_expansion(Operations& operations, const Gemm& gemm) {
  const WeightMatrix& weights = *gemm.weights;
  WeightMatrix& expanded = expanded_[{weights.features, weights.depth}];
  if (expanded.features == 0) expanded = make_empty_matrix(*kernel_cache_, weights.features, weights.depth);
  for (const QuantisedRows& rows : weights.quantised) {
    const kernels::ExpandParams params{
        rows.matrix, gemm.norm_epsilon ? weights.gains.data<float>() : nullptr,
        expanded.values.data<std::uint8_t>(expanded.layout.offset_bytes(rows.first_feature, 0)), expanded.layout};
    operations.push_back(
        launch_of("expand " + gemm.name, kernel_cache_->get(kernels::kExpand), {"STG.E.128"},
                  {.grid = grid_of(rows.matrix.features / kernels::decode::kTileRows,
                                   kernels::ceil_div(32 * rows.matrix.units_per_tile(), kernels::kQuantisedThreads)),
                   .block = grid_of(kernels::kQuantisedThreads)},
                  params));
  }
  return expanded;
}

void GemmPlanner::add_on_codes(Operations& operations, const Gemm& gemm) {
  const WeightMatrix& weights = *gemm.weights;
  const gpu::Device& device = kernel_cache_->device();
  const auto tiling_of = [&](const QuantisedRows& rows) {
    return kernel_cache_->uses_hopper() && gemm.tokens > kMostTokensForMma
               ? tile_hopper_quantised_gemm(gemm.tokens, rows.matrix, gemm.epilogue.gated, device.sm_count)
               : tile_quantised_gemm(gemm.tokens, rows.matrix, device.sm_count, device.limits.shared_bytes_per_sm);
  };
  const QuantisedTiling first = tiling_of(weights.quantised.front());
  const int splits = first.splits;
  const bool is_fused = first.slab_stages > 0 && splits == 1 && gemm.epilogue.gated;
  const std::size_t parts_bytes = sizeof(float) * (is_fused ? 1 : splits * gemm.tokens) * weights.features;
  if (!parts_ || parts_->size_bytes() < parts_bytes) parts_ = std::make_shared<gpu::DeviceBuffer>(parts_bytes);
  for (const QuantisedRows& rows : weights.quantised) {
    QuantisedTiling tiling = tiling_of(rows);
    tiling.splits = splits;
    operations.push_back(launch_on_codes(
        *kernel_cache_, gemm,
        {rows.matrix, static_cast<const std::uint16_t*>(gemm.input), parts_->data<float>() + rows.first_feature,
         weights.features, gemm.tokens, tiling.stages, rows.first_feature > 0},
        tiling, is_fused ? gemm.epilogue.output.data : nullptr));
  }
  if (is_fused) return;
  operations.push_back(sum_parts(gemm, splits));
  operations.back().tables = parts_;
}

Operation GemmPlanner::sum_parts(const Gemm& gemm, int splits) {
  const int outputs = gemm.epilogue.gated ? gemm.weights->features / 2 : gemm.weights->features;
  const kernels::SumPartsParams sum{parts_->data<float>(), gemm.epilogue, gemm.weights->features, splits};
  const int norm_threads = 32 * kernels::ceil_div(outputs, 4 * 32 * kernels::kSumAndNormBlocks);
  const bool takes_norm = kernel_cache_->uses_hopper() && gemm.next != nullptr && gemm.next->gains.size_bytes() > 0 &&
                          gemm.next->depth == outputs && norm_threads <= kernels::kSumAndNormMaxThreads;
  if (!takes_norm) {
    return launch_of(gemm.name, kernel_cache_->get(kernels::kSumParts), {"LDG.E.128"},
                     {.grid = grid_of(gemm.tokens, kernels::ceil_div(outputs, 4 * kernels::kQuantisedThreads)),
                      .block = grid_of(kernels::kQuantisedThreads)},
                     sum);
  }
  norm_taken_for_ = {gemm.next, gemm.epilogue.output.data};
  return launch_of(
      gemm.name, kernel_cache_->get(kernels::kSumAndNorm), {"LDG.E.128", "MUFU.RSQ"},
      {.grid = grid_of(gemm.tokens, kernels::kSumAndNormBlocks),
       .block = grid_of(norm_threads),
       .cluster = grid_of(1, kernels::kSumAndNormBlocks)},
      kernels::SumAndNormParams{sum, gemm.next->gains.data<float>(), normalised_.data<std::uint16_t>(), norm_epsilon_});
}

}  // namespace assay::engine
