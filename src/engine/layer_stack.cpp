#include "engine/layer_stack.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "engine/gguf_weights.hpp"
#include "kernels/rowwise/rowwise.hpp"
#include "model/shard/stated_routing.hpp"

namespace assay::engine {
namespace {

// In double precision: in float, the angle at a long context is off by more than BF16 can hide.
std::vector<float> rotation_table(int positions, const model::decode::Rope& rope) {
  const auto half = static_cast<int>(rope.frequencies.size());
  const int head_dim = 2 * half;
  std::vector<float> table(static_cast<std::size_t>(positions) * head_dim);
  for (int i = 0; i < half; ++i) {
    const double frequency = rope.frequencies[i];
    for (int position = 0; position < positions; ++position) {
      const std::size_t index = static_cast<std::size_t>(position) * head_dim + i;
      table[index] = static_cast<float>(rope.magnitude * std::cos(position * frequency));
      table[index + half] = static_cast<float>(rope.magnitude * std::sin(position * frequency));
    }
  }
  return table;
}

model::decode::Rope synthetic_rope(const model::LayerShard& shard) {
  const int size = shard.latent() != nullptr ? kernels::kLatentRopeDim : shard.head_dim;
  model::decode::Rope rope;
  for (int pair = 0; pair < size / 2; ++pair)
    rope.frequencies.push_back(std::pow(shard.model.rope_theta, -2.0 * pair / size));
  return rope;
}

gpu::DeviceBuffer token_buffer(std::size_t tokens, int width, kernels::Element type) {
  return gpu::DeviceBuffer(tokens * width * kernels::element_bytes(type));
}

// BF16 [draws, the router's features], to add to its logits: zero for a draw's experts, and kBarredLogit for the rest.
gpu::DeviceBuffer make_routing_bars(const model::LayerShard& shard, int max_tokens) {
  const model::StatedRouting routing(shard.model.experts(), *shard.options.routing_skew);
  const std::size_t width = shard.block(0, model::LayerTensor::router).rows;
  const int draws = model::StatedRouting::draw_of(static_cast<int>(shard.model.layers.size()), max_tokens);
  std::vector<std::uint16_t> bars(draws * width, kernels::encode_element(kernels::Element::bf16, model::kBarredLogit));
  for (int draw = 0; draw < draws; ++draw) {
    for (const int expert : routing.experts_of(draw)) bars[draw * width + expert] = 0;
  }
  return gpu::DeviceBuffer(bars);
}

}  // namespace

// A layer's launches so far, and where they have left the tokens.
struct LayerStack::LayerPass {
  const Layer& layer;
  const PreparedBatch& batch;
  const void* stream;  // The residual stream, before the half of the layer that is being planned.
  void* output;
  const WeightMatrix* next_qkv = nullptr;  // Of the layer that follows, if that is run too.
  Operations operations;
  const float* norm_factors = nullptr;  // That the first GEMM left for the next kernel to apply.
  bool has_partial_output = false;      // The residual and the shared expert's part.
};

LayerStack::LayerStack(KernelCache& kernel_cache, const model::LayerShard& shard, int first_layer, int layers,
                       const Capacity& capacity, AllReduce all_reduce, const model::decode::Model* stored)
    : kernel_cache_(&kernel_cache),
      shard_(shard),
      capacity_(capacity),
      all_reduce_(std::move(all_reduce)),
      gemms_(kernel_cache, shard, capacity.step_tokens, stored != nullptr),
      rope_(stored != nullptr ? stored->rope : synthetic_rope(shard)),
      rotations_(rotation_table(capacity.context_tokens, rope_)),
      qkv_(token_buffer(capacity.step_tokens, shard.qkv_width(), kernels::Element::bf16)),
      attention_(token_buffer(capacity.step_tokens, shard.attention_width(), shard.weights)),
      activation_(token_buffer(capacity.step_tokens, std::max(shard.ffn, shard.shared_ffn), shard.weights)) {
  if (shard.latent() != nullptr) {
    latent_.emplace(kernel_cache, shard_, capacity.step_tokens);
  } else {
    queries_ = token_buffer(capacity.step_tokens, shard.query_width(), kernels::Element::bf16);
  }
  if (shard.model.is_moe()) experts_.emplace(kernel_cache, shard_, capacity.step_tokens);
  if (shard.options.routing_skew) routing_bars_ = make_routing_bars(shard, capacity.step_tokens);
  for (int index = first_layer; index < first_layer + layers; ++index) {
    layers_.push_back({index,
                       stored != nullptr ? load_layer_weights(kernel_cache, *stored, index)
                                         : make_layer_weights(kernel_cache, shard, index),
                       KvCache(capacity.pages(), attention_shape(shard, index))});
  }
  // Kernels fetch weights before they wait for their predecessor, so the fills must be over.
  kernel_cache.device().synchronize();
}

void LayerStack::resize_cache(int pages) {
  capacity_.cache_pages = pages;
  for (Layer& layer : layers_) layer.cache = KvCache(pages, attention_shape(shard_, layer.index));
  kernel_cache_->device().synchronize();
}

double LayerStack::page_bytes() const {
  const KvCache& cache = layers_.front().cache;
  return static_cast<double>((cache.keys.size_bytes() + cache.values.size_bytes()) * layers_.size()) /
         capacity_.pages();
}

PreparedBatch LayerStack::prepare(const Batch& batch) {
  require_within(batch, capacity_);
  std::vector<kernels::TokenPlace> places;
  std::vector<int> last_rows;
  for (const Sequence& sequence : batch) {
    last_rows.push_back(static_cast<int>(places.size()) + sequence.new_tokens - 1);
    for (int position = sequence.cached_tokens; position < sequence.context_tokens(); ++position)
      places.push_back({position, sequence.pages[position / kernels::kPageTokens]});
  }
  PreparedBatch prepared{tokens_in(batch), static_cast<int>(batch.size()), std::make_shared<gpu::DeviceBuffer>(places),
                         std::make_shared<gpu::DeviceBuffer>(last_rows)};
  if (latent_) prepared.head_counts = latent_->head_counts(prepared.tokens);
  for (const Layer& layer : layers_) {
    const AttentionShape shape = attention_shape(shard_, layer.index);
    prepared.attention.try_emplace(shape.window_tokens, *kernel_cache_, batch, shape, attention_scratch_);
  }
  return prepared;
}

Operations LayerStack::plan(std::size_t layer, const PreparedBatch& batch, const void* input, void* output) {
  LayerPass pass{layers_.at(layer), batch, input, output,
                 layer + 1 < layers_.size() ? &layers_[layer + 1].weights.qkv : nullptr};
  for (const model::Fusion& fusion : shard_.fusions_of_layer(pass.layer.index)) add(pass, fusion);
  return std::move(pass.operations);
}

Operations LayerStack::plan_feed_forward(std::size_t layer, int tokens, const void* input, void* output) {
  const PreparedBatch batch{tokens};
  LayerPass pass{layers_.at(layer), batch, input, output};
  bool has_begun = false;
  for (const model::Fusion& fusion : shard_.fusions_of_layer(pass.layer.index)) {
    has_begun = has_begun || fusion.find(model::Role::ffn_norm) != nullptr;
    if (has_begun) add(pass, fusion);
  }
  return std::move(pass.operations);
}

void LayerStack::add(LayerPass& pass, const model::Fusion& fusion) {
  using enum model::Fusion::Kind;
  Operations& operations = pass.operations;
  const LayerWeights& weights = pass.layer.weights;
  const int tokens = pass.batch.tokens;
  const auto epsilon = static_cast<float>(shard_.model.norm_epsilon);
  const auto add_projection = [&](const char* name, const gpu::DeviceBuffer& input, const WeightMatrix& matrix,
                                  const WeightMatrix* next) {
    const auto* residual = static_cast<const std::uint16_t*>(own_residual(pass.stream));
    gemms_.add(operations,
               {name, input.data(), tokens, &matrix, {}, {{pass.output, false}, shard_.hidden, residual, false}, next});
  };
  switch (fusion.kind) {
    case qkv:
    case compress:
      pass.norm_factors = gemms_.add(operations, {"qkv",
                                                  pass.stream,
                                                  tokens,
                                                  &weights.qkv,
                                                  epsilon,
                                                  {{qkv_.data(), false}, shard_.qkv_width(), nullptr, false}});
      return;
    case attend:
    case attend_latent:
      return add_attention(pass, fusion.kind == attend_latent);
    case output:
      add_projection("output", attention_, weights.output, &weights.gate_up);
      pass.stream = pass.output;
      return;
    case route:
      return experts_->add_routing(operations, gemms_, weights, tokens, pass.stream, routing_bars(pass.layer));
    case gate_up:
      gemms_.add(operations, {"gate and up",
                              pass.stream,
                              tokens,
                              &weights.gate_up,
                              epsilon,
                              {{activation_.data(), shard_.is_fp8()}, weights.gate_up.features / 2, nullptr, true}});
      return;
    case down:
      pass.has_partial_output = true;
      return add_projection("down", activation_, weights.down, pass.next_qkv);
    case model::Fusion::Kind::experts:
      return experts_->add_experts(operations, weights, tokens, pass.next_qkv);
    case combine:
      return operations.push_back(
          experts_->combine(tokens, pass.has_partial_output ? pass.output : own_residual(pass.stream), pass.output));
    case all_reduce:
      return add_all_reduce(operations, tokens, pass.output);
    case embed:
    case head:
      break;
  }
  throw std::logic_error("a layer has an operation of the whole model's");
}

void LayerStack::add_attention(LayerPass& pass, bool is_latent) {
  const PreparedBatch& batch = pass.batch;
  const AttentionPlan& attention = batch.attention.at(shard_.window_tokens(pass.layer.index));
  const kernels::Activations output{attention_.data(), shard_.is_fp8()};
  if (!is_latent) {
    return attention.add(pass.operations, rope_of(pass.layer, batch, pass.norm_factors), batch.places, pass.layer.cache,
                         output);
  }
  const std::size_t first = pass.operations.size();
  latent_->add(pass.operations, gemms_, pass.layer.weights, attention, pass.layer.cache,
               {batch.tokens, qkv_.data<std::uint16_t>(), pass.norm_factors, rotations_.data<float>(),
                batch.places->data<kernels::TokenPlace>(), batch.head_counts, output});
  pass.operations[first].tables = batch.places;
}

const std::uint16_t* LayerStack::routing_bars(const Layer& layer) const {
  if (!shard_.options.routing_skew) return nullptr;
  const std::size_t draw = model::StatedRouting::draw_of(static_cast<int>(layer.index % shard_.model.layers.size()), 0);
  return routing_bars_.data<std::uint16_t>() + draw * layer.weights.router.features;
}

kernels::RopeParams LayerStack::rope_of(const Layer& layer, const PreparedBatch& batch,
                                        const float* norm_factors) const {
  return {.qkv = qkv_.data<std::uint16_t>(),
          .inverse_rms = norm_factors,
          .bias = layer.weights.qkv_bias.data<std::uint16_t>(),
          .head_gains = layer.weights.head_gains.data<float>(),
          .rotations = rotations_.data<float>(),
          .places = batch.places->data<kernels::TokenPlace>(),
          .queries = queries_.data<std::uint16_t>(),
          .keys = layer.cache.keys.data(),
          .values = layer.cache.values.data(),
          .has_fp8_cache = shard_.has_fp8_cache(),
          .heads = shard_.heads,
          .kv_heads = shard_.kv_heads,
          .head_dim = shard_.head_dim,
          .epsilon = static_cast<float>(shard_.model.norm_epsilon)};
}

// The first rank alone adds the residual, so the all-reduce leaves the new stream on every rank with no further pass.
const void* LayerStack::own_residual(const void* stream) const {
  return shard_.rank == 0 || !all_reduce_ ? stream : nullptr;
}

void LayerStack::add_all_reduce(Operations& operations, int tokens, void* output) const {
  if (!all_reduce_) return;
  const std::size_t count = static_cast<std::size_t>(tokens) * shard_.hidden;
  operations.push_back({.name = "all-reduce", .enqueue = [this, output, count] { all_reduce_(output, count); }});
}

}  // namespace assay::engine
