#include "engine/gemm.hpp"

#include <fmt/format.h>

#include "engine/tiling.hpp"
#include "gpu/tensor_map.hpp"
#include "kernels/rowwise/rowwise.hpp"

namespace assay::engine {
namespace {

GemmSize size_of(const Gemm& gemm) {
  const WeightMatrix& weights = *gemm.weights;
  return {gemm.tokens,
          weights.features,
          weights.slabs(),
          gemm.epilogue.gated,
          gemm.norm_epsilon.has_value(),
          gemm.norm_epsilon && weights.type == kernels::Element::bf16};
}

// Past its widest kernel, the skinny GEMM serves where the wide one, which cannot split its depth, has too few tiles.
bool suits_skinny_gemm(const GemmSize& size, int sm_count) {
  if (size.tokens <= kernels::kSkinnyMaxTokens) return true;
  return size.tokens <= 2 * kernels::kSkinnyMaxTokens && tile_wide_gemm(size, sm_count).blocks <= sm_count / 2;
}

kernels::TensorMap activation_map(const Gemm& gemm, std::uint32_t box_tokens) {
  const WeightMatrix& weights = *gemm.weights;
  const int value_bytes = kernels::element_bytes(weights.type);
  return gpu::make_tensor_map(
      {.data = gemm.input,
       .element_bytes = value_bytes,
       .extents = {static_cast<std::uint64_t>(weights.depth), static_cast<std::uint64_t>(gemm.tokens)},
       .strides_bytes = {static_cast<std::uint64_t>(weights.row_bytes())},
       .box = {static_cast<std::uint32_t>(kernels::kSlabBytes / value_bytes), box_tokens}});
}

kernels::TensorMap residual_map(const Gemm& gemm, std::uint32_t tile_features) {
  if (gemm.epilogue.residual == nullptr) return {};
  return gpu::make_tensor_map(
      {.data = gemm.epilogue.residual,
       .extents = {static_cast<std::uint64_t>(gemm.weights->features), static_cast<std::uint64_t>(gemm.tokens)},
       .strides_bytes = {sizeof(std::uint16_t) * gemm.epilogue.output_stride},
       .box = {tile_features, kernels::kWideResidualRows},
       .swizzle_bytes = 0});
}

std::string wgmma_mnemonic(bool is_fp8, int columns) {
  return is_fp8 ? fmt::format("QGMMA.64x{}x32.F32.E4M3.E4M3", columns)
                : fmt::format("HGMMA.64x{}x16.F32.BF16", columns);
}

}  // namespace

GemmPlanner::GemmPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens, bool is_quantised)
    : kernel_cache_(&kernel_cache),
      norm_epsilon_(static_cast<float>(shard.model.norm_epsilon)),
      inverse_rms_(sizeof(float) * max_tokens),
      wave_counters_(std::vector<kernels::WaveCounters>(1)) {
  const auto tokens = static_cast<std::size_t>(max_tokens);
  if (shard.is_fp8() || is_quantised)
    normalised_ = gpu::DeviceBuffer(tokens * shard.hidden * kernels::element_bytes(shard.weights));
  const int widest = std::max(shard.ffn, shard.shared_ffn);
  if (!kernel_cache.uses_hopper() && widest > 0)
    gate_up_ = gpu::DeviceBuffer(tokens * 2 * widest * sizeof(std::uint16_t));
}

const float* GemmPlanner::add(Operations& operations, Gemm gemm) {
  if (!gemm.weights->quantised.empty()) return add_quantised(operations, gemm);
  const bool is_fp8 = gemm.weights->type == kernels::Element::e4m3;
  const GemmSize size = size_of(gemm);
  const bool is_skinny = kernel_cache_->uses_hopper() && suits_skinny_gemm(size, kernel_cache_->device().sm_count);
  const float* factors = nullptr;
  if (gemm.norm_epsilon && is_fp8) {
    operations.push_back(norm(gemm, true));
    gemm.input = normalised_.data();
  } else if (gemm.norm_epsilon && !is_skinny) {
    operations.push_back(norm(gemm, false));
    factors = inverse_rms_.data<float>();
  }
  if (is_skinny) {
    operations.push_back(skinny(gemm));
  } else if (kernel_cache_->uses_hopper()) {
    operations.push_back(wide(gemm));
  } else {
    add_library(operations, gemm, factors);
  }
  return gemm.epilogue.gated ? nullptr : factors;
}

Operation GemmPlanner::norm(const Gemm& gemm, bool writes_input) const {
  const int width = gemm.weights->depth;
  const bool is_fp8 = gemm.weights->type == kernels::Element::e4m3;
  const kernels::NormParams params{.input = static_cast<const std::uint16_t*>(gemm.input),
                                   .rows = nullptr,
                                   .gains = gemm.weights->gains.data<float>(),
                                   .inverse_rms = inverse_rms_.data<float>(),
                                   .normalised = {writes_input ? normalised_.data() : nullptr, is_fp8},
                                   .width = width,
                                   .epsilon = *gemm.norm_epsilon};
  return launch_of("norm for " + gemm.name, kernel_cache_->get(kernels::kRmsNorm), {"LDG.E.128"},
                   {.grid = grid_of(gemm.tokens), .block = grid_of(kernels::kRowwiseThreads)}, params);
}

Operation GemmPlanner::skinny(const Gemm& gemm) const {
  const WeightMatrix& weights = *gemm.weights;
  const bool is_fp8 = weights.type == kernels::Element::e4m3;
  const GemmSize size = size_of(gemm);
  const SkinnyTiling tiling = tile_skinny_gemm(size, kernel_cache_->device().sm_count);
  const int tile_tokens = kernels::ceil_div(size.tokens, tiling.token_tiles);
  const kernels::SkinnyGemmParams params{
      .activations = activation_map(gemm, tile_tokens),
      .weights = weight_map(weights, tiling.tile_features),
      .epilogue = gemm.epilogue,
      .scale = weights.output_scale,
      .normalise = size.normalises,
      .epsilon = gemm.norm_epsilon.value_or(0),
      .tokens = size.tokens,
      .tile_tokens = tile_tokens,
      .features = size.features,
      .inverse_depth = 1.0F / static_cast<float>(weights.depth),
      .inverse_runs = kernels::ceil_div<std::uint32_t>(1U << 31, tiling.tile_features / (gemm.epilogue.gated ? 16 : 8)),
      .slabs = size.slabs,
      .tile_features = tiling.tile_features,
      .stages = tiling.stages,
      .prefetch_slabs = tiling.prefetch_slabs,
      .lead_slabs = tiling.lead_slabs,
      .consumers = tiling.consumers};
  const gpu::LaunchShape shape{
      .grid = grid_of(tiling.splits, kernels::ceil_div(size.features, tiling.tile_features), tiling.token_tiles),
      .block = grid_of(tiling.threads),
      .shared_bytes = tiling.shared_bytes,
      .cluster = grid_of(tiling.splits)};
  const auto& kernel =
      kernel_cache_->get(kernels::kSkinnyGemm, fmt::format("{}_{}", is_fp8 ? "fp8" : "bf16", tiling.padded_tokens));
  return launch_of(gemm.name, kernel, {wgmma_mnemonic(is_fp8, tiling.padded_tokens), "UTMALDG.2D"}, shape, params);
}

Operation GemmPlanner::wide(const Gemm& gemm) const {
  const WeightMatrix& weights = *gemm.weights;
  const bool is_fp8 = weights.type == kernels::Element::e4m3;
  const GemmSize size = size_of(gemm);
  const WideTiling tiling = tile_wide_gemm(size, kernel_cache_->device().sm_count);
  const kernels::WideGemmParams params{
      .activations = activation_map(gemm, tiling.tile_tokens),
      .last_activations = activation_map(gemm, (size.tokens - 1) % tiling.tile_tokens + 1),
      .weights = weight_map(weights, tiling.tile_features / 2),
      .residual = residual_map(gemm, tiling.tile_features),
      .epilogue = gemm.epilogue,
      .inverse_rms = inverse_rms_.data<float>(),
      .scale = weights.output_scale,
      .counters = wave_counters_.data<kernels::WaveCounters>(),
      .is_paced = tiling.is_paced,
      .tokens = size.tokens,
      .features = size.features,
      .slabs = std::max(size.slabs, kernels::wide_least_slabs(is_fp8)),
      .band_pairs = tiling.band_pairs};
  const int shared_bytes = kernels::wide_stages(tiling.tile_tokens, tiling.tile_features) *
                           kernels::wide_stage_bytes(tiling.tile_tokens, tiling.tile_features);
  const gpu::LaunchShape shape{.grid = grid_of(tiling.blocks),
                               .block = grid_of(kernels::kWideThreads),
                               .shared_bytes = static_cast<std::size_t>(shared_bytes),
                               .cluster = grid_of(2)};
  const auto& kernel = kernel_cache_->get(
      kernels::kWideGemm, fmt::format("{}_{}_{}x{}", is_fp8 ? "fp8" : "bf16", gemm.epilogue.gated ? "gated" : "plain",
                                      tiling.tile_tokens, tiling.tile_features));
  return launch_of(gemm.name, kernel, {wgmma_mnemonic(is_fp8, tiling.tile_features), "UTMALDG.2D.MULTICAST"}, shape,
                   params);
}

void GemmPlanner::add_library(Operations& operations, const Gemm& gemm, const float* factors) {
  const WeightMatrix& weights = *gemm.weights;
  const kernels::Epilogue& epilogue = gemm.epilogue;
  const gpu::MatmulShape shape{.m = gemm.tokens,
                               .n = weights.features,
                               .k = weights.depth,
                               .a_type = weights.type,
                               .b_type = weights.type,
                               .out_stride = epilogue.gated ? weights.features : epilogue.output_stride,
                               .fast_accumulation = weights.type == kernels::Element::e4m3};
  const gpu::Matmul& matmul =
      matmuls_
          .try_emplace({gemm.tokens, weights.features, weights.depth, shape.out_stride, weights.type},
                       kernel_cache_->device(), shape)
          .first->second;
  const gpu::MatmulOperands operands{.a = gemm.input,
                                     .b = weights.values.data(),
                                     .out = epilogue.gated ? gate_up_.data() : epilogue.output.data,
                                     .addend = epilogue.residual,
                                     .alpha = weights.output_scale};
  operations.push_back({.name = gemm.name, .enqueue = [&matmul, operands] { matmul.run(operands); }});
  if (!epilogue.gated) return;
  const kernels::SwigluParams params{gate_up_.data<std::uint16_t>(), factors, epilogue.output, weights.features / 2};
  const gpu::LaunchShape launch{
      .grid = grid_of(gemm.tokens, kernels::ceil_div(params.width, 8 * kernels::kRowwiseThreads)),
      .block = grid_of(kernels::kRowwiseThreads)};
  operations.push_back(
      launch_of("swiglu", kernel_cache_->get(kernels::kSwiglu), {"LDG.E.128", "MUFU.EX2"}, launch, params));
}

}  // namespace assay::engine
