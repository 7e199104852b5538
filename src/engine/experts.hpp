#pragma once

#include "engine/gemm.hpp"
#include "kernels/moe/moe.hpp"

namespace assay::engine {

// Chooses the kernels of a layer's routed experts, and owns the memory between them.
class ExpertPlanner {
 public:
  // The shard must outlive it.
  ExpertPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens);

  // Normalises and routes BF16 [tokens, hidden]. `bars`, if not null, are added to the router's logits.
  void add_routing(Operations& operations, GemmPlanner& gemms, const LayerWeights& weights, int tokens,
                   const void* input, const std::uint16_t* bars) const;
  // Must follow. Runs each token through its experts. `upcoming`, if not null, is the first matrix that is read after
  // them.
  void add_experts(Operations& operations, const LayerWeights& weights, int tokens, const WeightMatrix* upcoming) const;
  // Must follow. Adds their weighted results to `residual`, which may be null or the output.
  Operation combine(int tokens, const void* residual, void* output) const;

  // What the last layer left, by token and then by slot: the int experts, and SwiGLU's output in the weights' type.
  const gpu::DeviceBuffer& chosen() const { return chosen_; }
  const gpu::DeviceBuffer& activation() const { return activation_; }

 private:
  kernels::Routing routing(int tokens) const;
  Operation route(int tokens, const void* input, int logit_stride) const;

  KernelCache* kernel_cache_;
  const model::LayerShard* shard_;
  gpu::DeviceBuffer logits_;
  gpu::DeviceBuffer normalised_;
  gpu::DeviceBuffer counts_;
  gpu::DeviceBuffer members_;
  gpu::DeviceBuffer chosen_;
  gpu::DeviceBuffer choice_weights_;
  gpu::DeviceBuffer activation_;
  gpu::DeviceBuffer results_;
};

}  // namespace assay::engine
