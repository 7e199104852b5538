#pragma once

#include <memory>

#include "engine/attention_tasks.hpp"
#include "engine/flash_attention.hpp"
#include "engine/operation.hpp"
#include "gpu/buffer.hpp"
#include "model/shard/layer_shard.hpp"

namespace assay::engine {

// One layer's keys and values, each [pages, kv_heads, kPageTokens, key_dim]. It starts as zeros. Latent attention has
// keys only.
struct KvCache {
  KvCache(int pages, const AttentionShape& shape);

  gpu::DeviceBuffer keys;
  gpu::DeviceBuffer values;
};

AttentionShape attention_shape(const model::LayerShard& shard, int layer);

// The part of latent attention's queries that is not absorbed; see LatentAttentionParams.
struct RopeQueries {
  const std::uint16_t* values = nullptr;
  const float* rotations = nullptr;
};

// One batch's attention, with its tasks on the GPU, for any number of layers of one shape.
class AttentionPlan {
 public:
  // Plans that never run at the same time may share `scratch`, which is replaced by a larger one when need be.
  AttentionPlan(KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape,
                std::shared_ptr<const gpu::DeviceBuffer>& scratch);

  // The queries and the output are [tokens, heads, head_dim]. The launches outlive this object.
  void add(Operations& operations, const std::uint16_t* queries, const KvCache& cache,
           const kernels::Activations& output, const RopeQueries& rope = {}) const;
  // The same after RoPE and the append to the cache, which a batch of only decodes may do within its attention.
  // `places` keeps RoPE's table of them alive.
  void add(Operations& operations, const kernels::RopeParams& rope, std::shared_ptr<const void> places,
           const KvCache& cache, const kernels::Activations& output) const;

  // For latent attention, add() takes absorbed queries, and leaves the prompts to add_expanded() where it can.
  bool has_absorbed_work() const;
  bool expands_prompts() const;
  void add_expanded(Operations& operations, const std::uint16_t* queries, const KvCache& cache,
                    const kernels::Activations& output, const ExpandLatent& expand) const;

 private:
  struct Tables;

  Operation portable(std::string_view phase, const kernels::AttentionParams& params, int tasks,
                     const RopeQueries& rope) const;
  kernels::AttentionOperands operands_of(const std::uint16_t* queries, const KvCache& cache,
                                         const kernels::Activations& output) const;
  Operation rotation(const kernels::RopeParams& rope) const;
  Operation hopper_decode(const kernels::AttentionParams& params, const KvCache& cache,
                          const kernels::RopeParams& rope) const;
  kernels::AttentionParams decode_params(const kernels::AttentionOperands& operands) const;
  void add_merge(Operations& operations, const kernels::AttentionParams& params) const;

  KernelCache* kernel_cache_;
  AttentionShape shape_;
  int tokens_;
  bool has_only_decodes_;
  bool uses_hopper_decode_;
  std::shared_ptr<const Tables> tables_;
};

}  // namespace assay::engine
