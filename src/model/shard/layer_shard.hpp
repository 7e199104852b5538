#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "kernels/common/element.hpp"
#include "model/ops/lowering.hpp"
#include "model/shard/fusion.hpp"

// What the GPU's forward pass and its CPU reference must agree on: the split of a layer and its synthetic weights.
namespace assay::model {

// The numbers are part of each tensor's key, so add only at the end. scripts/compare_layer.py has the same list.
enum class LayerTensor : std::uint32_t {
  query,
  key,
  value,
  output,
  gate,
  up,
  down,
  attention_gain,
  ffn_gain,
  query_bias,
  key_bias,
  value_bias,
  query_gain,
  key_gain,
  embedding,
  head,
  input,
  cached_keys,
  cached_values,
  router,
  query_down,  // From here on, latent attention's. Its `query` expands the compressed one, under `query_gain`.
  latent_down,
  key_up,
  value_up,
};

std::uint32_t tensor_key(std::uint32_t seed, int layer, LayerTensor tensor);

inline constexpr float kBiasDeviation = 0.25F;

// A block of a synthetic matrix, [rows, columns] with the GEMM's depth along the columns.
struct MatrixBlock {
  std::uint32_t key = 0;
  float deviation = 1;
  bool has_gain = false;  // Whether a norm's weight scales its input.
  std::uint32_t gain_key = 0;
  int first_row = 0;
  int rows = 0;
  int first_column = 0;
  int columns = 0;
  int all_rows = 0;  // Of the whole matrix. A block that runs past it is padded with zeros.
  int all_columns = 0;

  // What FP8 weights are multiplied by before they are rounded: it brings the largest to 277, of E4M3's 448.
  float fp8_scale() const { return 64 / deviation; }
};

// Why this model cannot be run as it is over `tp` ranks, or nothing when it can.
std::string layer_problem(const LlmShape& model, std::int64_t tp);

struct ShardOptions {
  kernels::Element cache = kernels::Element::bf16;  // Or e4m3.
  bool deals_out_experts = false;      // Each rank has whole experts of its own, in place of a run of every one.
  std::optional<double> routing_skew;  // Tokens then go where StatedRouting sends them.
};

// Sums over operations. Padding is not counted.
struct LayerWork {
  double flop = 0;
  double matrix_bytes = 0;  // But for the routed experts,
  double expert_bytes = 0;  // which these are, visited or not.
  double cache_bytes = 0;
};

// Why a model that can be run cannot be run so, or nothing.
std::string options_problem(const LlmShape& model, std::int64_t tp, const ShardOptions& options);

// One tensor-parallel rank's share of a layer: whole heads, and a run of the FFN or of every expert. KV heads are
// copied when there are more ranks than heads. Its sizes, its work and its launches all come from the operation list.
class LayerShard {
 public:
  // Throws InputError for a layer_problem. `weights` is bf16 or e4m3.
  LayerShard(const LlmShape& model, int tp, int rank, kernels::Element weights, std::uint32_t seed,
             const ShardOptions& options = {});

  // For the matrices, the three biases and the router. In a layer of experts the FFN is the shared one.
  MatrixBlock block(int layer, LayerTensor tensor) const;
  // For gate, up and down.
  MatrixBlock expert_block(int layer, int expert, LayerTensor tensor) const;

  // For key_up, which is [kv_rank, a key's unrotated part], and value_up, of one of this rank's heads.
  MatrixBlock head_block(int layer, int head, LayerTensor tensor) const;

  // Past the last layer they start again, for benchmarks that need more weights than the model has.
  const Layer& layer_at(int layer) const { return model.layers[layer % model.layers.size()]; }
  std::span<const Fusion> fusions_of_layer(int layer) const {
    return fusions_of_group(model.layers.group_of(layer % model.layers.size()));
  }
  // Also given Operation::kBeforeLayers or kAfterLayers.
  std::span<const Fusion> fusions_of_group(int group) const { return fusions_.at(group); }
  // A stated skew lifts the limit on a token's groups.
  Router router() const;
  int window_tokens(int layer) const;  // Or kNoWindow.
  bool has_experts(int layer) const { return layer_at(layer).find<Experts>() != nullptr; }
  // Of the network that every token goes through. Zero for experts without a shared one.
  int dense_width(int layer) const { return has_experts(layer) ? shared_ffn : ffn; }

  int query_width() const { return heads * head_dim; }
  int kv_width() const { return kv_heads * head_dim; }
  // Null for grouped-query attention. Otherwise there is one KV head, and head_dim is the latent vector's size.
  const LatentAttention* latent() const { return model.layers[0].find<LatentAttention>(); }
  int key_dim() const { return head_dim + (latent() != nullptr ? static_cast<int>(latent()->rope_dim) : 0); }
  // Of the layer's first GEMM's output, and of the output projection's input.
  int qkv_width() const;
  int attention_width() const {
    return latent() != nullptr ? heads * static_cast<int>(latent()->value_dim) : query_width();
  }
  bool owns_expert(int expert) const { return expert >= first_expert && expert < first_expert + own_experts; }
  bool has_fp8_cache() const { return options.cache == kernels::Element::e4m3; }
  bool is_fp8() const { return weights == kernels::Element::e4m3; }

  // Of the first layer, on the rank with the largest share: of the operations that `counts` picks, or of all.
  LayerWork work(std::span<const Sequences> batch, const std::function<bool(const Operation&)>& counts = nullptr) const;
  double flop(int sequences, int new_tokens, int cached_tokens) const;
  // A dense layer's matrices, and the keys and values of `context_tokens`.
  double streamed_bytes(int sequences, int context_tokens) const;

  LlmShape model;
  kernels::Element weights;
  std::uint32_t seed;
  int tp;
  int rank;
  ShardOptions options;
  int hidden = 0;
  int head_dim = 0;
  int heads = 0;
  int kv_heads = 0;
  int first_kv_head = 0;
  int first_expert = 0;
  int own_experts = 0;
  // Padded to whole 16-byte vectors of FP8.
  int ffn = 0;
  int shared_ffn = 0;
  int expert_ffn = 0;

 private:
  void take_sizes(const Fusion& fusion);

  Lowering lowering_;
  std::map<int, std::vector<Fusion>> fusions_;  // By group.
};

}  // namespace assay::model
