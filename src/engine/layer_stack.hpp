#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/attention.hpp"
#include "engine/experts.hpp"
#include "engine/gemm.hpp"
#include "engine/latent.hpp"
#include "model/gguf/decoder.hpp"

namespace assay::engine {

// Queues, on the device's stream, an in-place sum of `count` BF16 values over the tensor-parallel ranks.
using AllReduce = std::function<void(void* values, std::size_t count)>;

struct Layer {
  int index = 0;  // In the whole model.
  LayerWeights weights;
  KvCache cache;
};

// What every layer needs to know of a batch, on the GPU.
struct PreparedBatch {
  int tokens = 0;
  int sequences = 0;
  std::shared_ptr<const gpu::DeviceBuffer> places;       // A TokenPlace for each token.
  std::shared_ptr<const gpu::DeviceBuffer> last_rows;    // The int index of each sequence's last token.
  std::shared_ptr<const gpu::DeviceBuffer> head_counts;  // For latent attention.
  std::map<int, AttentionPlan> attention;                // By window.
};

// One rank's share of a run of layers: the launches of each fusion of their operations, and the memory between them.
// The weights are the same whatever the split.
class LayerStack {
 public:
  // Without `all_reduce` the rank runs alone, as if the other ranks' parts were zero. `stored` gives GGUF
  // weights in place of the synthetic ones, to a BF16 shard that is the whole model.
  LayerStack(KernelCache& kernel_cache, const model::LayerShard& shard, int first_layer, int layers,
             const Capacity& capacity, AllReduce all_reduce = nullptr, const model::decode::Model* stored = nullptr);
  LayerStack(const LayerStack&) = delete;
  LayerStack& operator=(const LayerStack&) = delete;

  // Throws std::out_of_range for a batch beyond the capacity.
  PreparedBatch prepare(const Batch& batch);

  // The launches of layers()[layer], from BF16 [tokens, hidden] at `input` to the same at `output`, which may be it.
  Operations plan(std::size_t layer, const PreparedBatch& batch, const void* input, void* output);
  // The same for its second half alone.
  Operations plan_feed_forward(std::size_t layer, int tokens, const void* input, void* output);

  void resize_cache(int pages);
  // Over all of its layers.
  double page_bytes() const;

  const model::LayerShard& shard() const { return shard_; }
  const Capacity& capacity() const { return capacity_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const model::decode::Rope& rope() const { return rope_; }
  GemmPlanner& gemms() { return gemms_; }

  // What the last layer left, in the weights' type, for checks.
  const gpu::DeviceBuffer& attention() const { return attention_; }
  const gpu::DeviceBuffer& activation() const { return activation_; }
  const ExpertPlanner& experts() const { return experts_.value(); }

 private:
  struct LayerPass;

  void add(LayerPass& pass, const model::Fusion& fusion);
  void add_attention(LayerPass& pass, bool is_latent);
  kernels::RopeParams rope_of(const Layer& layer, const PreparedBatch& batch, const float* norm_factors) const;
  const std::uint16_t* routing_bars(const Layer& layer) const;
  const void* own_residual(const void* stream) const;
  void add_all_reduce(Operations& operations, int tokens, void* output) const;

  KernelCache* kernel_cache_;
  model::LayerShard shard_;
  Capacity capacity_;
  AllReduce all_reduce_;
  GemmPlanner gemms_;
  std::optional<ExpertPlanner> experts_;
  std::optional<LatentPlanner> latent_;
  std::shared_ptr<const gpu::DeviceBuffer> attention_scratch_;
  std::vector<Layer> layers_;
  model::decode::Rope rope_;
  gpu::DeviceBuffer rotations_;
  gpu::DeviceBuffer routing_bars_;  // Only under a stated skew.
  gpu::DeviceBuffer qkv_;
  gpu::DeviceBuffer queries_;
  gpu::DeviceBuffer attention_;
  gpu::DeviceBuffer activation_;
};

}  // namespace assay::engine
