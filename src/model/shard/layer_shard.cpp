#include "model/shard/layer_shard.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "kernels/attention/attention.hpp"
#include "kernels/common/synthetic.hpp"
#include "kernels/moe/moe.hpp"
#include "model/shard/stated_routing.hpp"

namespace assay::model {
namespace {

constexpr int kWidthMultiple = 16;
constexpr std::int64_t kWidestMatrix = 1 << 20;

// The operations say what is multiplied, but not every detail of the arithmetic. Each of these names such a detail that
// the engine would have to leave out or change, if any. It also sizes its buffers for one shape of each kind.
std::string missing_feature(const FfnStyle& style) {
  return style.activation == Activation::silu ? "" : "another activation than SiLU";
}

std::string missing_feature(const Attention& attention, const LlmShape& model) {
  if (attention.wide_qk_norm) return "a norm over all of its heads at once";
  if (attention.keys_are_values) return "one projection for keys and values";
  if (attention.qk_norm && !std::has_single_bit(static_cast<std::uint64_t>(attention.head_dim)))
    return "a per-head norm on a head_dim that is no power of two";
  Attention like_first = attention;
  like_first.reach = model.attention().reach;
  return like_first == model.attention() && !model.is_mla() ? "" : "attention of several shapes";
}

std::string missing_feature(const LatentAttention& attention, const LlmShape& model) {
  const std::int64_t unrotated = attention.head_dim - attention.rope_dim;
  const bool has_known_sizes = attention.kv_rank == kernels::kLatentRank &&
                               attention.rope_dim == kernels::kLatentRopeDim &&
                               attention.heads <= kernels::kMostRoutedExperts && unrotated > 0 &&
                               (unrotated | attention.value_dim | attention.q_rank) % kWidthMultiple == 0;
  if (!has_known_sizes) return "latent attention of other sizes than DeepSeek's";
  const auto* first = model.layers[0].find<LatentAttention>();
  return first != nullptr && attention == *first ? "" : "attention of several shapes";
}

template <class Kind>
std::string missing_feature(const Kind&, const LlmShape&) {
  return "a layer that lacks attention or an FFN";
}

std::string missing_feature(const DenseFfn& ffn, const LlmShape& model) {
  return ffn == model.dense_ffn() ? missing_feature(ffn.style) : "FFNs of several shapes";
}

std::string missing_feature(const Experts& experts, const LlmShape& model) {
  if (experts.count > kernels::kMostRoutedExperts) return fmt::format("over {} experts", kernels::kMostRoutedExperts);
  if (experts.per_token > kernels::kMostChoicesPerToken)
    return fmt::format("over {} experts a token", kernels::kMostChoicesPerToken);
  if (experts.shared_gate && experts.shared_size > 0) return "a gate on its shared expert";
  if (const Router& router = experts.router; router.top_groups < router.groups) {
    const std::int64_t size = experts.count / router.groups;
    if (router.groups > kernels::kMostExpertGroups || experts.count % router.groups != 0 || size < 2 ||
        size * router.top_groups < experts.per_token)
      return "such groups of experts";
  }
  if (experts.router.scoring == Router::Scoring::sqrt_softplus) return "softplus routing";
  return experts == model.experts() ? missing_feature(experts.style) : "experts of several shapes";
}

std::string missing_feature(const Layer& layer, const LlmShape& model) {
  const auto of_kind = [&](const auto& kind) { return missing_feature(kind, model); };
  if (std::string feature = std::visit(of_kind, layer.mixer); !feature.empty()) return feature;
  return std::visit(of_kind, layer.ffn);
}

Lowering lower_for_engine(const LlmShape& model, int tp, kernels::Element weights, const ShardOptions& options) {
  for (const std::string& problem : {layer_problem(model, tp), options_problem(model, tp, options)}) {
    if (!problem.empty()) throw InputError(fmt::format("{} cannot be run on {} ranks: {}", model.name, tp, problem));
  }
  const auto name_of_type = [](kernels::Element type) { return type == kernels::Element::e4m3 ? "fp8" : "bf16"; };
  return {model,
          {weight_format(name_of_type(weights)), kv_format(name_of_type(options.cache))},
          {.tp = tp, .ep = options.deals_out_experts ? tp : 1}};
}

int padded_width(std::int64_t width) {
  return kernels::ceil_div(static_cast<int>(width), kWidthMultiple) * kWidthMultiple;
}

// A rank's run of one dimension of a matrix.
struct Span {
  int first;
  int size;
  std::int64_t all;
};

// A deviation of 1 / sqrt(depth) keeps every activation near 1.
MatrixBlock block_of(std::uint32_t key, Span rows, Span columns, std::optional<std::uint32_t> gain_key = std::nullopt) {
  return {.key = key,
          .deviation = static_cast<float>(1 / std::sqrt(static_cast<double>(columns.all))),
          .has_gain = gain_key.has_value(),
          .gain_key = gain_key.value_or(0),
          .first_row = rows.first,
          .rows = rows.size,
          .first_column = columns.first,
          .columns = columns.size,
          .all_rows = static_cast<int>(rows.all),
          .all_columns = static_cast<int>(columns.all)};
}

MatrixBlock ffn_block(const LayerShard& shard, int layer, LayerTensor tensor, std::uint32_t key, Span ffn_span) {
  const Span model_span{0, shard.hidden, shard.hidden};
  if (tensor == LayerTensor::down) return block_of(key, model_span, ffn_span);
  return block_of(key, ffn_span, model_span, tensor_key(shard.seed, layer, LayerTensor::ffn_gain));
}

Span whole_span(std::int64_t size) { return {0, static_cast<int>(size), size}; }

// For query_down, latent_down and query.
MatrixBlock latent_block(const LayerShard& shard, int layer, LayerTensor tensor) {
  using enum LayerTensor;
  const LatentAttention& latent = *shard.latent();
  const int own_width = shard.heads * static_cast<int>(latent.head_dim);
  const Span rows = tensor == query ? Span{shard.rank * own_width, own_width, latent.heads * latent.head_dim}
                                    : whole_span(tensor == query_down ? latent.q_rank : shard.key_dim());
  const bool expands = tensor == query && latent.q_rank > 0;
  return block_of(tensor_key(shard.seed, layer, tensor), rows, whole_span(expands ? latent.q_rank : shard.hidden),
                  tensor_key(shard.seed, layer, expands ? query_gain : attention_gain));
}

}  // namespace

std::uint32_t tensor_key(std::uint32_t seed, int layer, LayerTensor tensor) {
  return kernels::derive_key(kernels::derive_key(seed, layer), static_cast<std::uint32_t>(tensor));
}

std::string layer_problem(const LlmShape& model, std::int64_t tp) {
  if (std::string problem = fuse(Lowering(model, {}).operations()).problem; !problem.empty()) return problem;
  for (const LayerGroup& group : model.layers.groups()) {
    if (const std::string feature = missing_feature(group.layer, model); !feature.empty())
      return fmt::format("it has {}, which assay's engine lacks", feature);
  }
  if (!model.quirks.empty()) return fmt::format("it has {}, which assay's engine lacks", fmt::join(model.quirks, ", "));
  if (model.hidden_size % kWidthMultiple != 0) {
    return fmt::format("its hidden_size of {} is not a multiple of {}", model.hidden_size, kWidthMultiple);
  }
  if (std::max({model.hidden_size, model.dense_ffn().size, model.experts().size, model.experts().shared_size,
                model.attention().heads * model.attention().head_dim}) > kWidestMatrix) {
    return fmt::format("a matrix is more than {} wide", kWidestMatrix);
  }
  return tensor_parallel_problem(model, tp);
}

std::string options_problem(const LlmShape& model, std::int64_t tp, const ShardOptions& options) {
  if (options.cache != kernels::Element::bf16 && model.is_mla()) return "latent attention has a BF16 cache only";
  if (options.routing_skew) {
    if (std::string problem = skew_problem(model.experts(), *options.routing_skew); !problem.empty()) return problem;
  }
  if (!options.deals_out_experts) return "";
  if (!model.is_moe()) return "it has no experts to deal out";
  return model.experts().count % tp == 0 ? ""
                                         : fmt::format("{} experts do not divide by {}", model.experts().count, tp);
}

LayerShard::LayerShard(const LlmShape& whole, int ranks, int own_rank, kernels::Element weight_type,
                       std::uint32_t weight_seed, const ShardOptions& chosen)
    : model(whole),
      weights(weight_type),
      seed(weight_seed),
      tp(ranks),
      rank(own_rank),
      options(chosen),
      hidden(static_cast<int>(whole.hidden_size)),
      lowering_(lower_for_engine(whole, ranks, weight_type, chosen)) {
  for (int group = Operation::kAfterLayers; group < std::ssize(model.layers.groups()); ++group) {
    FusedOperations fused = fuse(lowering_.operations_of(group));
    if (!fused.problem.empty()) throw InputError(fmt::format("{} cannot be run: {}", model.name, fused.problem));
    for (const Fusion& fusion : fused.fusions) take_sizes(fusion);
    fusions_[group] = std::move(fused.fusions);
  }
  first_kv_head = static_cast<int>(rank * model.attention().kv_heads / tp);
  first_expert = options.deals_out_experts ? rank * own_experts : 0;
}

void LayerShard::take_sizes(const Fusion& fusion) {
  if (fusion.find(Role::attend) != nullptr) {
    const auto& attend = fusion.shape_of<Attend>(Role::attend);
    heads = static_cast<int>(attend.heads);
    kv_heads = static_cast<int>(attend.kv_heads);
    head_dim = static_cast<int>(attend.value_dim);
  } else if (fusion.kind == Fusion::Kind::down) {
    const bool is_shared = fusion.operations.front().part == Part::shared_experts;
    (is_shared ? shared_ffn : ffn) = padded_width(fusion.shape_of<Gemm>(Role::down).k);
  } else if (fusion.kind == Fusion::Kind::experts) {
    own_experts = static_cast<int>(fusion.shape_of<ExpertGemm>(Role::down).experts);
    expert_ffn = padded_width(fusion.shape_of<ExpertGemm>(Role::down).k);
  }
}

Router LayerShard::router() const {
  Router router = model.experts().router;
  if (options.routing_skew) router.groups = router.top_groups = 0;
  return router;
}

int LayerShard::qkv_width() const {
  if (latent() == nullptr) return query_width() + 2 * kv_width();
  return static_cast<int>(latent()->q_rank > 0 ? latent()->q_rank : heads * latent()->head_dim) + key_dim();
}

MatrixBlock LayerShard::block(int layer, LayerTensor tensor) const {
  using enum LayerTensor;
  const std::uint32_t own_key = tensor_key(seed, layer, tensor);
  const Span model_span{0, hidden, hidden};
  const Span query_span{rank * attention_width(), attention_width(), std::int64_t{tp} * attention_width()};
  const Span kv_span{first_kv_head * head_dim, kv_width(), model.attention().kv_heads * head_dim};
  if (latent() != nullptr && (tensor == query || tensor == query_down || tensor == latent_down))
    return latent_block(*this, layer, tensor);
  if (tensor == query || tensor == key || tensor == value)
    return block_of(own_key, tensor == query ? query_span : kv_span, model_span,
                    tensor_key(seed, layer, attention_gain));
  if (tensor == output) return block_of(own_key, model_span, query_span);
  if (tensor == gate || tensor == up || tensor == down) {
    return ffn_block(*this, layer, tensor, own_key,
                     {rank * dense_width(layer), dense_width(layer),
                      has_experts(layer) ? model.experts().shared_size : model.dense_ffn().size});
  }
  if (tensor == LayerTensor::router) {
    const std::int64_t experts = model.experts().count;
    const Span expert_span{0, padded_width(experts), experts};
    return block_of(own_key, expert_span, model_span, tensor_key(seed, layer, ffn_gain));
  }
  MatrixBlock bias = block_of(own_key, {0, 1, 1}, tensor == query_bias ? query_span : kv_span);
  bias.deviation = kBiasDeviation;
  return bias;
}

MatrixBlock LayerShard::expert_block(int layer, int expert, LayerTensor tensor) const {
  // Scrambled first, or an expert would have the key of a row of the shared one.
  const std::uint32_t key = kernels::derive_key(kernels::scramble(tensor_key(seed, layer, tensor)), expert);
  return ffn_block(*this, layer, tensor, key,
                   {options.deals_out_experts ? 0 : rank * expert_ffn, expert_ffn, model.experts().size});
}

MatrixBlock LayerShard::head_block(int layer, int head, LayerTensor tensor) const {
  const bool is_key = tensor == LayerTensor::key_up;
  const auto rows = static_cast<int>(is_key ? head_dim : latent()->value_dim);
  MatrixBlock block =
      block_of(tensor_key(seed, layer, tensor), {(rank * heads + head) * rows, rows, latent()->heads * rows},
               whole_span(is_key ? latent()->head_dim - latent()->rope_dim : head_dim));
  block.deviation = static_cast<float>(1 / std::sqrt(head_dim));
  return block;
}

int LayerShard::window_tokens(int layer) const {
  for (const Fusion& fusion : fusions_of_layer(layer)) {
    if (fusion.find(Role::attend) == nullptr) continue;
    if (const std::int64_t tokens = fusion.shape_of<Attend>(Role::attend).window_tokens; tokens > 0)
      return static_cast<int>(tokens);
  }
  return kernels::kNoWindow;
}

LayerWork LayerShard::work(std::span<const Sequences> batch,
                           const std::function<bool(const Operation&)>& counts) const {
  Lowering sized = lowering_;
  sized.lower(batch);
  LayerWork work;
  for (const Operation& operation : sized.operations_of(0)) {
    if (counts && !counts(operation)) continue;
    work.flop += operation.flop;
    work.cache_bytes += operation.cache_bytes;
    if (const auto* gemm = operation.as<Gemm>())
      work.matrix_bytes += gemm->weights.bits / 8 * operation.matrix_parameters;
    if (operation.as<ExpertGemm>() != nullptr) work.expert_bytes += operation.held_bytes;
  }
  return work;
}

double LayerShard::flop(int sequences, int new_tokens, int cached_tokens) const {
  const Sequences batch{1.0 * sequences, new_tokens > 1 ? Phase::prefill : Phase::decode, 1.0 * cached_tokens,
                        1.0 * new_tokens};
  return work({&batch, 1}).flop;
}

double LayerShard::streamed_bytes(int sequences, int context_tokens) const {
  const Sequences batch{.count = 1.0 * sequences, .cached_tokens = 1.0 * context_tokens};
  const LayerWork all = work({&batch, 1});
  return all.matrix_bytes + all.cache_bytes;
}

}  // namespace assay::model
