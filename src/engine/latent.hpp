#pragma once

#include "engine/attention.hpp"
#include "engine/gemm.hpp"
#include "kernels/moe/moe.hpp"

namespace assay::engine {

// Chooses the kernels of latent attention between a layer's first GEMM and its output projection, and owns the memory
// between them. Each head's two small matrices are grouped GEMMs, in which every token visits every head.
class LatentPlanner {
 public:
  struct Step {
    int tokens = 0;
    const std::uint16_t* compressed = nullptr;  // What the first GEMM left.
    const float* norm_factors = nullptr;
    const float* rotations = nullptr;
    const kernels::TokenPlace* places = nullptr;
    std::shared_ptr<const gpu::DeviceBuffer> head_counts;
    kernels::Activations output{};
  };

  // The shard must outlive it.
  LatentPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens);

  std::shared_ptr<const gpu::DeviceBuffer> head_counts(int tokens) const;
  void add(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights, const AttentionPlan& attention,
           const KvCache& cache, const Step& step) const;

 private:
  void add_absorbed(Operations& operations, const LayerWeights& weights, const AttentionPlan& attention,
                    const KvCache& cache, const Step& step) const;
  void add_expanded(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights,
                    const AttentionPlan& attention, const KvCache& cache, const Step& step) const;

  KernelCache* kernel_cache_;
  const model::LayerShard* shard_;
  int max_tokens_;
  gpu::DeviceBuffer members_;
  gpu::DeviceBuffer compressed_queries_;
  gpu::DeviceBuffer expanded_queries_;
  gpu::DeviceBuffer absorbed_queries_;
  gpu::DeviceBuffer latent_sums_;
  WeightMatrix key_value_up_;  // Hopper only. Every layer takes its turn in it.
};

}  // namespace assay::engine
