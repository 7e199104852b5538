#pragma once

#include "engine/layer_stack.hpp"

namespace assay::engine {

// One rank's place in a model that is split by tensor and pipeline parallelism.
struct Placement {
  int tp = 1;
  int tp_rank = 0;
  int pp = 1;
  int pp_rank = 0;
};

struct TransformerSetup {
  model::LlmShape model;
  kernels::Element weights = kernels::Element::bf16;  // Or e4m3. The embedding and the head are always BF16.
  model::ShardOptions options;
  Placement placement;
  Capacity capacity;
  std::uint32_t seed = 1;
  KernelSet kernels = KernelSet::best;
  AllReduce all_reduce;  // Leave it empty for one rank, or to run one rank's share with no communication.
  // GGUF weights of the same model, in place of the synthetic ones. They are read only while it is being made.
  const model::decode::Model* stored = nullptr;
};

// One rank's share of a whole model: tokens in, logits and greedy tokens out.
//
//   first stage: fill tokens()            other stages: receive hidden()
//   enqueue_all(model.plan(step))
//   other stages: send hidden()           last stage: tokens() now starts with each sequence's next token
//
// So on a single stage, decode steps follow a prefill with no help from the host.
class Transformer {
 public:
  // Throws InputError for a model or split that cannot be run, and Unavailable when it does not fit.
  Transformer(const gpu::Device& device, const TransformerSetup& setup);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  // This stage's launches. Planning is work for the host, so plan steps before timing them. They may
  // be captured in a Graph once they have run once, and stay valid as long as this object.
  Operations plan(const Batch& batch);
  // The same, handed over layer by layer as they are planned. They must be kept until they have run.
  void plan(const Batch& batch, const std::function<void(Operation)>& take);
  Operations plan(const Step& step) { return plan(batch_of(step, stack_.capacity())); }

  // Empties the cache, and so ends every plan.
  void resize_cache(int pages) { stack_.resize_cache(pages); }

  const gpu::Device& device() const { return kernel_cache_.device(); }
  bool is_first_stage() const { return placement_.pp_rank == 0; }
  bool is_last_stage() const { return placement_.pp_rank == placement_.pp - 1; }
  const LayerStack& stack() const { return stack_; }
  bool uses_hopper() const { return kernel_cache_.uses_hopper(); }
  const WeightMatrix& embedding() const { return embedding_; }
  const WeightMatrix& head() const { return stack_.shard().model.tied_embeddings ? embedding_ : untied_head_; }

  // Each holds the batch's own sequences from its start, wherever they lie in the cache.
  const gpu::DeviceBuffer& tokens() const { return tokens_; }  // int32 [tokens]
  const gpu::DeviceBuffer& hidden() const { return hidden_; }  // BF16 [tokens, hidden_size]
  // BF16 [sequences, logits_stride()], whole on every rank.
  const gpu::DeviceBuffer& logits() const { return logits_; }
  int logits_stride() const { return placement_.tp * own_vocabulary_; }

 private:
  WeightMatrix make_vocabulary_table(model::LayerTensor tensor, const model::decode::Model* stored);
  Operations plan_group(int group, const PreparedBatch& batch);
  void add_embedding(Operations& operations, int tokens);
  void add_head(Operations& operations, const PreparedBatch& batch);
  void add_all_reduce(Operations& operations, const gpu::DeviceBuffer& buffer, std::size_t count) const;

  Placement placement_;
  AllReduce all_reduce_;
  KernelCache kernel_cache_;
  LayerStack stack_;
  int own_vocabulary_;  // Each rank holds this many rows of the embedding and of the head.
  WeightMatrix embedding_;
  WeightMatrix untied_head_;
  gpu::DeviceBuffer tokens_;
  gpu::DeviceBuffer hidden_;
  gpu::DeviceBuffer last_hidden_;
  gpu::DeviceBuffer logits_;
};

}  // namespace assay::engine
