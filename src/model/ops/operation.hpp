#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>

#include "model/shape/formats.hpp"

// The operations of one step on one rank. A multiply-add is two FLOPs, and activations are 16 bits wide.
// Counts of tokens are real numbers, because planners pass means.
namespace assay::model {

enum class Phase { prefill, decode };

// What an operation is for. An all-reduce has the role of the GEMM whose partial sums it adds.
enum class Role {
  embed,  // Also a layer's own embedding, and the GEMMs that add it in.
  mixer_norm,
  qkv,  // With the output gate's projection, if any.
  qk_norm,
  compress,  // Latent attention: the hidden state to the query's and the cache's ranks.
  latent_norm,
  expand_query,
  expand_cache,
  rotate,  // Also writes the new tokens to the cache.
  index_query,
  index_key,
  index_scores,
  attend,
  convolve,
  recur,
  output_gate,
  output,
  output_norm,
  ffn_norm,
  router,
  choose_experts,
  narrow,  // To and from the space in which routed experts work.
  widen,
  dispatch,
  up,  // With the gate, if any. The operation's part tells dense, shared and routed networks apart.
  activate,
  down,
  combine,
  down_norm,
  pass_on,  // To the next pipeline stage.
  final_norm,
  head,
  sample,
};

struct RoleName {
  std::string_view name;
  std::string_view meaning;
};

inline const RoleName& name_of(Role role) {
  static constexpr auto kNames = std::to_array<RoleName>({
      {"embed", "looking a token up"},
      {"mixer_norm", "the norm before attention"},
      {"qkv", "the projection to queries, keys and values"},
      {"qk_norm", "the norm of queries and keys"},
      {"compress", "the projection to latent vectors"},
      {"latent_norm", "the norm of latent vectors"},
      {"expand_query", "the projection from latent queries"},
      {"expand_cache", "the projection from the latent cache"},
      {"rotate", "RoPE"},
      {"index_query", "the queries of sparse attention's indexer"},
      {"index_key", "the keys of sparse attention's indexer"},
      {"index_scores", "the scores of sparse attention's indexer"},
      {"attend", "attention"},
      {"convolve", "linear attention's convolution"},
      {"recur", "linear attention's recurrence"},
      {"output_gate", "the gate of gated attention"},
      {"output", "attention's output projection"},
      {"output_norm", "a norm after attention"},
      {"ffn_norm", "the norm before the FFN"},
      {"router", "the router's projection"},
      {"choose_experts", "the choice of experts"},
      {"narrow", "the projection to the experts' narrower space"},
      {"widen", "the projection from the experts' narrower space"},
      {"dispatch", "sending tokens to their experts"},
      {"up", "the FFN's first projection"},
      {"activate", "the FFN's activation"},
      {"down", "the FFN's last projection"},
      {"combine", "adding up the experts' results"},
      {"down_norm", "a norm after the FFN"},
      {"pass_on", "sending to the next pipeline stage"},
      {"final_norm", "the norm before the head"},
      {"head", "the projection to logits"},
      {"sample", "the choice of a token"},
  });
  static_assert(kNames.size() == static_cast<std::size_t>(Role::sample) + 1);
  return kNames[static_cast<std::size_t>(role)];
}

// [m, k] activations times [n, k] weights.
struct Gemm {
  double m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  WeightFormat weights;
};

// A grouped GEMM: `m` rows in all, dealt out over this rank's experts, each with its own [n, k] weights.
struct ExpertGemm {
  double m = 0;
  std::int64_t experts = 0;
  double visit_chance = 0;     // That one token goes to one given expert.
  double visited_experts = 0;  // Expected in this step, if routing is uniform. Only these are read.
  std::int64_t n = 0;
  std::int64_t k = 0;
  WeightFormat weights;
};

// Scores and weighted sums for the step's sequences of one phase. An indexer has scores alone, and no value_dim.
struct Attend {
  Phase phase = Phase::prefill;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t key_dim = 0;
  std::int64_t value_dim = 0;
  std::int64_t window_tokens = 0;  // Neither held nor seen beyond this many. 0 means no limit.
  std::int64_t top_k = 0;          // All are held, but a query sees only this many. 0 means no limit.
  bool is_latent = false;
  std::int64_t cached_values = 0;  // For each token, on this rank.
  double cached_bits = 0;
  std::int64_t tokens_per_key = 1;  // More where the cache is compressed. cached_values and top_k then count keys.
  bool is_shared = false;           // The cache is an earlier layer's: read here, but neither held nor written.

  double sequences = 0;
  double queries = 0;
  double pairs = 0;  // Of a query and a key that it sees, for each head.

  double key_bytes() const { return static_cast<double>(cached_values) * cached_bits / 8; }
  // What each token adds to this operation's own cache.
  double token_bytes() const { return is_shared ? 0 : key_bytes() / static_cast<double>(tokens_per_key); }
};

// Linear attention's update of a [key_dim, value_dim] state for each head.
struct Recurrence {
  std::int64_t heads = 0;
  std::int64_t key_dim = 0;
  std::int64_t value_dim = 0;
  double state_bytes = 0;  // Of one sequence, with the convolution's.

  double sequences = 0;
  double tokens = 0;
};

// A norm, an activation, a lookup or a copy: bound by memory, and counted as no FLOPs.
struct Elementwise {
  double rows = 0;
  std::int64_t values_read = 0;  // For each row.
  std::int64_t values_written = 0;
};

struct Collective {
  enum class Kind { all_reduce, all_gather, reduce_scatter, all_to_all, send };

  Kind kind = Kind::all_reduce;
  std::int64_t ranks = 0;
  double size_bytes = 0;  // As nccl-tests gives a size: the larger of one rank's input and output.
};

// The tokens that an operation's size follows.
enum class Rows {
  own_tokens,
  all_tokens,    // With those of the other data-parallel attention ranks.
  logit_tokens,  // Those of its own whose next token is wanted.
};

struct Operation {
  static constexpr int kBeforeLayers = -1;
  static constexpr int kAfterLayers = -2;

  Role role = Role::embed;
  Part part = Part::other;
  int group = kBeforeLayers;  // Or an index into the model's layers.groups().
  std::int64_t repeats = 1;   // How often a step runs it. Every other figure is for one run.
  Rows rows = Rows::own_tokens;
  double rows_per_token = 1;  // Or the values that a collective moves for each token.
  std::variant<Elementwise, Gemm, ExpertGemm, Attend, Recurrence, Collective> shape;

  // What the rank holds for it.
  std::int64_t matrix_parameters = 0;
  std::int64_t vector_parameters = 0;  // Gains, biases and the like, which are never quantised.
  double held_bytes = 0;

  // Its work in this step: all 0 when it has no tokens, as prefill attention in a step that only decodes.
  bool is_idle = true;
  double flop = 0;
  double weight_bytes = 0;
  double cache_bytes = 0;  // Cached tokens read, and recurrent state read and written.
  double activation_bytes = 0;

  double bytes() const { return weight_bytes + cache_bytes + activation_bytes; }

  template <class Shape>
  const Shape* as() const {
    return std::get_if<Shape>(&shape);
  }
};

}  // namespace assay::model
