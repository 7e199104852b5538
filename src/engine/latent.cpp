#include "engine/latent.hpp"

#include "engine/grouped_gemm.hpp"

namespace assay::engine {

LatentPlanner::LatentPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens)
    : kernel_cache_(&kernel_cache), shard_(&shard), max_tokens_(max_tokens) {
  const model::LatentAttention& latent = *shard.latent();
  std::vector<int> members;
  for (int head = 0; head < shard.heads; ++head) {
    for (int token = 0; token < max_tokens; ++token) members.push_back(token * shard.heads + head);
  }
  members_ = gpu::DeviceBuffer(members);
  if (latent.q_rank > 0) compressed_queries_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * max_tokens * latent.q_rank);
  expanded_queries_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * members.size() * latent.head_dim);
  absorbed_queries_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * members.size() * latent.kv_rank);
  latent_sums_ = gpu::DeviceBuffer(absorbed_queries_.size_bytes());
  if (kernel_cache.uses_hopper())
    key_value_up_ = make_empty_matrix(kernel_cache, 2 * kernels::kFlashHeadDim * shard.heads, kernels::kLatentRank);
}

std::shared_ptr<const gpu::DeviceBuffer> LatentPlanner::head_counts(int tokens) const {
  return std::make_shared<gpu::DeviceBuffer>(
      std::vector<int>(std::size_t{kernels::kCountStride} * shard_->heads, tokens));
}

void LatentPlanner::add(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights,
                        const AttentionPlan& attention, const KvCache& cache, const Step& step) const {
  const model::LatentAttention& latent = *shard_->latent();
  const bool is_compressed = latent.q_rank > 0;
  const kernels::LatentAppendParams append{
      .input = step.compressed,
      .inverse_rms = step.norm_factors,
      .rotations = step.rotations,
      .places = step.places,
      .gains = weights.head_gains.data<float>(),
      .queries = {(is_compressed ? compressed_queries_ : expanded_queries_).data(), is_compressed && shard_->is_fp8()},
      .cache = cache.keys.data<std::uint16_t>(),
      .query_width = shard_->qkv_width() - shard_->key_dim(),
      .normalises_query = is_compressed,
      .epsilon = static_cast<float>(shard_->model.norm_epsilon)};
  operations.push_back(launch_of("rope and cache", kernel_cache_->get(kernels::kLatentAppend),
                                 {"LDG.E.128", "STG.E.128"}, {.grid = grid_of(step.tokens), .block = grid_of(3 * 32)},
                                 append));
  if (is_compressed) {
    gemms.add(operations, {.name = "expand queries",
                           .input = compressed_queries_.data(),
                           .tokens = step.tokens,
                           .weights = &weights.query_up,
                           .epilogue = {{expanded_queries_.data(), false}, weights.query_up.features, nullptr, false}});
  }
  if (attention.has_absorbed_work()) add_absorbed(operations, weights, attention, cache, step);
  // These go last, since they rotate the queries in place and overwrite their own rows of the output.
  if (attention.expands_prompts()) add_expanded(operations, gemms, weights, attention, cache, step);
}

void LatentPlanner::add_expanded(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights,
                                 const AttentionPlan& attention, const KvCache& cache, const Step& step) const {
  const gpu::Dim3 block = grid_of(kernels::kUnpackThreads);
  operations.push_back(launch_of("expand keys and values", kernel_cache_->get(kernels::kStackLatent), {"STG.E.128"},
                                 {.grid = grid_of(shard_->heads, key_value_up_.slabs()), .block = block},
                                 kernels::StackLatentParams{weights.key_up.values.data<std::uint8_t>(),
                                                            weights.value_up.values.data<std::uint8_t>(),
                                                            key_value_up_.values.data<std::uint8_t>()}));
  auto* queries = expanded_queries_.data<std::uint16_t>();
  operations.push_back(launch_of("attention", kernel_cache_->get(kernels::kRotateQueries), {"STG.E.128"},
                                 {.grid = grid_of(step.tokens), .block = block},
                                 kernels::RotateQueriesParams{queries, step.rotations, step.places, shard_->heads}));
  attention.add_expanded(operations, queries, cache, step.output, [&](const void* latent, int rows, void* expanded) {
    gemms.add(operations, {.name = "expand keys and values",
                           .input = latent,
                           .tokens = rows,
                           .weights = &key_value_up_,
                           .epilogue = {{expanded, false}, key_value_up_.features, nullptr, false}});
  });
}

void LatentPlanner::add_absorbed(Operations& operations, const LayerWeights& weights, const AttentionPlan& attention,
                                 const KvCache& cache, const Step& step) const {
  const model::LatentAttention& latent = *shard_->latent();
  const kernels::Routing heads{step.head_counts->data<int>(), members_.data<int>(), shard_->heads, shard_->heads,
                               max_tokens_};
  const auto add_by_head = [&](const char* name, const WeightMatrix& matrix, const gpu::DeviceBuffer& input,
                               std::int64_t input_stride, const kernels::Activations& output) {
    operations.push_back(plan_grouped_gemm(
        *kernel_cache_,
        {name, &matrix, input.data(), static_cast<int>(2 * input_stride), output, heads, step.tokens, shard_->heads}));
    operations.back().tables = step.head_counts;
  };
  add_by_head("absorb queries", weights.key_up, expanded_queries_, latent.head_dim, {absorbed_queries_.data(), false});
  attention.add(operations, absorbed_queries_.data<std::uint16_t>(), cache, {latent_sums_.data(), false},
                {expanded_queries_.data<std::uint16_t>() + weights.key_up.depth, step.rotations});
  add_by_head("expand values", weights.value_up, latent_sums_, latent.kv_rank, step.output);
}

}  // namespace assay::engine
