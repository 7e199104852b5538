#include "engine/experts.hpp"

#include "engine/grouped_gemm.hpp"

namespace assay::engine {

ExpertPlanner::ExpertPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens)
    : kernel_cache_(&kernel_cache), shard_(&shard) {
  const model::Experts& experts = shard.model.experts();
  const std::size_t tokens = max_tokens;
  const std::size_t choices = tokens * experts.per_token;
  const std::size_t value_bytes = kernels::element_bytes(shard.weights);
  logits_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * tokens * shard.block(0, model::LayerTensor::router).rows);
  normalised_ = gpu::DeviceBuffer(value_bytes * tokens * shard.hidden);
  counts_ = gpu::DeviceBuffer(sizeof(int) * kernels::kCountStride * experts.count);
  members_ = gpu::DeviceBuffer(sizeof(int) * tokens * experts.count);
  chosen_ = gpu::DeviceBuffer(sizeof(int) * choices);
  choice_weights_ = gpu::DeviceBuffer(sizeof(float) * choices);
  activation_ = gpu::DeviceBuffer(value_bytes * choices * shard.expert_ffn);
  results_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * choices * shard.hidden);
  counts_.clear();
}

kernels::Routing ExpertPlanner::routing(int tokens) const {
  const model::Experts& experts = shard_->model.experts();
  return {counts_.data<int>(), members_.data<int>(), shard_->own_experts, static_cast<int>(experts.per_token), tokens};
}

void ExpertPlanner::add_routing(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights, int tokens,
                                const void* input, const std::uint16_t* bars) const {
  gemms.add(operations, {.name = "route",
                         .input = input,
                         .tokens = tokens,
                         .weights = &weights.router,
                         .epilogue = {{logits_.data(), false}, weights.router.features, bars, false}});
  operations.push_back(route(tokens, input, weights.router.features));
}

void ExpertPlanner::add_experts(Operations& operations, const LayerWeights& weights, int tokens,
                                const WeightMatrix* upcoming) const {
  const kernels::Routing choices = routing(tokens);
  const int mean_choices =
      kernels::ceil_div(choices.per_token * choices.experts, static_cast<int>(shard_->model.experts().count));
  operations.push_back(plan_grouped_gemm(*kernel_cache_, {"experts' gate and up",
                                                          &weights.expert_gate_up,
                                                          normalised_.data(),
                                                          weights.expert_gate_up.row_bytes(),
                                                          {activation_.data(), shard_->is_fp8()},
                                                          choices,
                                                          tokens,
                                                          mean_choices,
                                                          true,
                                                          upcoming}));
  operations.push_back(plan_grouped_gemm(*kernel_cache_, {"experts' down",
                                                          &weights.expert_down,
                                                          activation_.data(),
                                                          weights.expert_down.row_bytes(),
                                                          {results_.data(), false},
                                                          choices,
                                                          tokens,
                                                          mean_choices,
                                                          false}));
}

Operation ExpertPlanner::route(int tokens, const void* input, int logit_stride) const {
  const model::Router router = shard_->router();
  const kernels::RouteParams params{.input = static_cast<const std::uint16_t*>(input),
                                    .logits = logits_.data<std::uint16_t>(),
                                    .normalised = {normalised_.data(), shard_->is_fp8()},
                                    .routing = routing(tokens),
                                    .chosen = chosen_.data<int>(),
                                    .weights = choice_weights_.data<float>(),
                                    .all_experts = static_cast<int>(shard_->model.experts().count),
                                    .first_expert = shard_->first_expert,
                                    .groups = static_cast<int>(router.groups),
                                    .top_groups = static_cast<int>(router.top_groups),
                                    .hidden = shard_->hidden,
                                    .logit_stride = logit_stride,
                                    .epsilon = static_cast<float>(shard_->model.norm_epsilon),
                                    .is_sigmoid = router.scoring == model::Router::Scoring::sigmoid,
                                    .normalises = router.normalises,
                                    .scale = static_cast<float>(router.scale)};
  // One warp chooses. So with many tokens, small blocks keep more of them going.
  const int threads = tokens > 1024 ? 64 : kernels::kRouteThreads;
  return launch_of("route", kernel_cache_->get(kernels::kRoute), {"ATOMG", "MUFU.EX2"},
                   {.grid = grid_of(tokens), .block = grid_of(threads)}, params);
}

Operation ExpertPlanner::combine(int tokens, const void* residual, void* output) const {
  const kernels::CombineParams params{.results = results_.data<std::uint16_t>(),
                                      .weights = choice_weights_.data<float>(),
                                      .residual = static_cast<const std::uint16_t*>(residual),
                                      .output = static_cast<std::uint16_t*>(output),
                                      .routing = routing(tokens),
                                      .hidden = shard_->hidden};
  const gpu::LaunchShape shape{.grid = grid_of(tokens, kernels::ceil_div(shard_->hidden, 8 * kernels::kRouteThreads)),
                               .block = grid_of(kernels::kRouteThreads)};
  return launch_of("combine", kernel_cache_->get(kernels::kCombine), {"STG.E.128"}, shape, params);
}

}  // namespace assay::engine
