#pragma once

#include <span>
#include <vector>

#include "reference/gemm.hpp"

// The transformer layer on the CPU, in the order of its definition and with nothing fused. Every kernel of the engine,
// the persistent one too, is held against it.
namespace assay::reference {

// Rotates a head in place.
void rotate_head(std::span<float> head, int position, const model::decode::Rope& rope);

// One KV head's keys and values, each [tokens, head_dim].
struct CachedHead {
  std::vector<float> keys;
  std::vector<float> values;
};

// One head's attention to the last `window_tokens` of its cache.
std::vector<float> attend(std::span<const float> query, const CachedHead& cache, int window_tokens);

struct LayerToken {
  std::vector<float> input;
  int position = 0;
  // This rank's KV heads. Only the tokens before `position` are read. It may be empty if the call also has every
  // earlier token of the sequence, in order, just before this one.
  std::vector<CachedHead> past;
  // The experts to use, so that a near tie cannot part the GPU from the reference. Empty takes the best.
  std::vector<int> experts;
  // Likewise what the output projection takes, so that FP8's roundings do not pile up. Empty takes the reference's own.
  std::vector<float> attention;
  std::vector<int> allowed_experts;  // Under a stated skew. Empty allows all.
};

struct LayerResult {
  std::vector<float> keys;  // As they go into the cache.
  std::vector<float> values;
  std::vector<float> attention;
  std::vector<float> activation;  // SwiGLU's output: of each chosen expert in turn, where there are experts.
  std::vector<float> output;      // With the residual, and no other rank's part.
  std::vector<int> experts;
  double routing_shortfall = 0;  // See routing.hpp.
};

// Weights are made as they are needed, on every core, so a few tokens of the largest layer take about a second.
std::vector<LayerResult> run_layer(const LayerDefinition& layer, const std::vector<LayerToken>& tokens);

// The layer's second half alone: from its norm to its residual.
std::vector<LayerResult> run_feed_forward(const LayerDefinition& layer, const std::vector<LayerToken>& tokens);

inline std::vector<LayerResult> run_layer(const model::LayerShard& shard, int layer,
                                          const std::vector<LayerToken>& tokens) {
  return run_layer(define_layer(shard, layer), tokens);
}

inline std::vector<LayerResult> run_feed_forward(const model::LayerShard& shard, int layer,
                                                 const std::vector<LayerToken>& tokens) {
  return run_feed_forward(define_layer(shard, layer), tokens);
}

}  // namespace assay::reference
