#pragma once

#include <optional>

#include "engine/decode/fast_path.hpp"
#include "gpu/timing.hpp"
#include "probes/cluster/communicator.hpp"
#include "probes/llm/moe_bench.hpp"

namespace assay::probes::cluster {

// Unrelated logits differ by 1.4. Rounding and near ties among experts add up over the layers to far less.
inline constexpr double kSameLogitsTolerance = 0.5;

std::optional<model::decode::Model> quantised_weights(const model::LlmShape& model, const run::Generation& generation);
// All but its capacity and its all-reduce. `stored` must last until the Transformer is made.
engine::TransformerSetup setup_for(const model::LlmShape& model, const std::optional<model::decode::Model>& stored,
                                   const run::Generation& generation, int rank);

// One rank's part in generating for a batch of seeded prompts, with tensor and pipeline parallelism over NCCL.
// Ranks are numbered with the tensor-parallel ones adjacent, so that they share a node.
class Generator {
 public:
  // One launch of the whole pipeline: part of the batch's prefill, or one decode step.
  struct Pass {
    engine::Step step;
    engine::Operations operations;
    double flop = 0;  // Of the whole model.
    bool is_on_fast_path = false;
    std::optional<gpu::Graph> graph;  // Of the operations.
    bool is_prefill() const { return step.cached_tokens == 0; }
  };

  // With `is_alone` it runs rank 0's share, and nothing is communicated.
  Generator(const gpu::Device& device, const run::Assignment& assignment, const Communicator& everyone,
            const model::LlmShape& model, bool is_alone);

  // The prefill, which gives each first token, and then a pass for each later token.
  std::vector<Pass> plan(int batch) { return plan_passes(batch, nullptr); }
  // The same, but a lone sequence decodes on the persistent kernel where it can.
  std::vector<Pass> plan_fastest(int batch);
  // The same step on the batched kernels.
  Pass batched(const Pass& pass) { return {pass.step, transformer_.plan(pass.step), pass.flop}; }
  // Makes graphs of the decode steps, as serving engines do, if they need no other rank and as far as memory allows.
  // One of them must have run already.
  void capture(std::span<Pass> passes) const;
  void enqueue(const Pass& pass) const;

  // For finding what the all-reduces cost. The results are then wrong.
  void skip_all_reduces(bool skips) { skips_all_reduces_ = skips; }

  bool is_synthetic() const { return !generation_.source.has_weights(); }
  int stage() const { return placement_.pp_rank; }
  int gpus() const { return generation_.gpus(); }
  // What the pass left on this rank, in BF16: logits on the last stage, and hidden states before it.
  std::span<const std::uint16_t> result_of(const Pass& pass) const;
  // Likewise how its last layer of experts spread the tokens, if it has one.
  std::optional<RoutingSpread> routing_of(const Pass& pass) const;

  // These two are the operation list's: what this rank holds of the weights and of the largest batch's cache, and what
  // a decode pass reads of them.
  double model_bytes() const;
  double streamed_bytes(const Pass& pass, const std::optional<RoutingSpread>& routing) const;

 private:
  std::vector<Pass> plan_passes(int batch, const engine::decode::FastPath* fast_path);
  engine::TransformerSetup setup_of(const std::optional<model::decode::Model>& stored);
  void copy_tokens(void* to, const void* from, int count) const;

  const gpu::Device& device_;
  const Communicator& everyone_;
  model::LlmShape model_;
  run::Generation generation_;
  bool is_alone_;
  bool skips_all_reduces_ = false;
  int most_sequences_;
  int sequences_per_prefill_;
  engine::Placement placement_;
  std::optional<Communicator> own_stage_;
  std::optional<model::Lowering> lowering_;  // Of this rank. It is made with the transformer.
  engine::Transformer transformer_;
  std::unique_ptr<engine::decode::FastPath> fast_path_;
  gpu::DeviceBuffer prompts_;
  gpu::DeviceBuffer next_tokens_;
};

}  // namespace assay::probes::cluster
