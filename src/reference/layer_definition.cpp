#include "reference/layer_definition.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/attention/attention.hpp"
#include "kernels/common/synthetic.hpp"
#include "model/gguf/dequantise.hpp"
#include "reference/float_formats.hpp"

namespace assay::reference {
namespace {

std::vector<float> gain_vector(std::uint32_t key, int size) {
  std::vector<float> gains(size);
  for (int i = 0; i < size; ++i) gains[i] = kernels::synthetic_gain(key, i);
  return gains;
}

LayerMatrix synthetic_matrix(const model::LayerShard& shard, int layer, model::LayerTensor tensor,
                             std::optional<int> index) {
  using enum model::LayerTensor;
  const bool is_of_head = tensor == key_up || tensor == value_up;
  const model::MatrixBlock block = is_of_head ? shard.head_block(layer, index.value(), tensor)
                                   : index    ? shard.expert_block(layer, *index, tensor)
                                              : shard.block(layer, tensor);
  LayerMatrix matrix{block.rows, block.columns, [block](int first_row, std::span<float> rows) {
                       for (int row = 0; row < std::ssize(rows) / block.columns; ++row)
                         std::ranges::copy(synthetic_row(block, first_row + row), rows.begin() + row * block.columns);
                     }};
  if (block.has_gain) matrix.gains = gain_vector(block.gain_key, block.columns);
  if (shard.is_fp8() && !is_of_head && tensor != router) matrix.fp8_scale = block.fp8_scale();
  for (const auto& [biased, bias] : {std::pair(query, query_bias), {key, key_bias}, {value, value_bias}}) {
    if (tensor == biased && shard.model.attention().qkv_bias) matrix.bias = synthetic_row(shard.block(layer, bias), 0);
  }
  return matrix;
}

LayerMatrix stored_layer_matrix(const model::decode::LayerWeights& layer, model::LayerTensor tensor) {
  using enum model::LayerTensor;
  if (tensor == query) return stored_matrix(layer.query, layer.attention_norm, layer.query_bias);
  if (tensor == key) return stored_matrix(layer.key, layer.attention_norm, layer.key_bias);
  if (tensor == value) return stored_matrix(layer.value, layer.attention_norm, layer.value_bias);
  if (tensor == output) return stored_matrix(layer.output, {}, layer.output_bias);
  if (tensor == gate || tensor == up) return stored_matrix(tensor == gate ? layer.gate : layer.up, layer.ffn_norm);
  if (tensor == down) return stored_matrix(layer.down);
  throw std::logic_error("a GGUF model has no such matrix");
}

}  // namespace

LayerDefinition define_layer(const model::LayerShard& shard, int layer) {
  const auto gains_of = [&](model::LayerTensor tensor) {
    return gain_vector(model::tensor_key(shard.seed, layer, tensor), shard.head_dim);
  };
  LayerDefinition defined{
      .heads = shard.heads,
      .kv_heads = shard.kv_heads,
      .head_dim = shard.head_dim,
      .key_dim = shard.key_dim(),
      .window_tokens = shard.window_tokens(layer),
      .norm_epsilon = shard.model.norm_epsilon,
      .rope = {.rotates_halves = true},
      .latent = shard.latent(),
      .has_dense_network = shard.dense_width(layer) > 0,
      .expert_shard = shard.has_experts(layer) ? &shard : nullptr,
      .matrix = [&shard, layer](model::LayerTensor tensor,
                                std::optional<int> index) { return synthetic_matrix(shard, layer, tensor, index); },
      .cache = shard.has_fp8_cache() ? kernels::Element::e4m3 : kernels::Element::f32,
      .stream = kernels::Element::bf16,
      .has_fp8_activations = shard.is_fp8()};
  const std::int64_t pairs = (defined.latent != nullptr ? defined.latent->rope_dim : shard.head_dim) / 2;
  for (std::int64_t pair = 0; pair < pairs; ++pair)
    defined.rope.frequencies.push_back(
        std::pow(shard.model.rope_theta, -static_cast<double>(pair) / static_cast<double>(pairs)));
  if (shard.model.attention().qk_norm) defined.query_gains = gains_of(model::LayerTensor::query_gain);
  if (shard.model.attention().qk_norm || defined.latent != nullptr)
    defined.key_gains = gains_of(model::LayerTensor::key_gain);
  return defined;
}

LayerDefinition define_layer(const model::decode::Model& model, int layer, Inputs inputs) {
  const model::Attention& attention = model.shape.attention();
  const model::decode::LayerWeights& weights = model.layers.at(layer);
  return {.heads = static_cast<int>(attention.heads),
          .kv_heads = static_cast<int>(attention.kv_heads),
          .head_dim = static_cast<int>(attention.head_dim),
          .key_dim = static_cast<int>(attention.head_dim),
          .window_tokens = kernels::kNoWindow,
          .norm_epsilon = model.shape.norm_epsilon,
          .rope = model.rope,
          .query_gains = model::decode::row_values(weights.query_norm),
          .key_gains = model::decode::row_values(weights.key_norm),
          .matrix = [&weights](model::LayerTensor tensor,
                               std::optional<int>) { return stored_layer_matrix(weights, tensor); },
          .cache = kernels::Element::f16,
          .inputs = inputs};
}

LayerMatrix stored_matrix(const model::decode::Weights& weights, const model::decode::Weights& norm,
                          const model::decode::Weights& bias) {
  return {static_cast<int>(weights.rows), static_cast<int>(weights.columns),
          [weights](int first_row, std::span<float> rows) {
            model::decode::dequantise(weights.type, weights.rows_from(first_row, std::ssize(rows) / weights.columns),
                                      rows);
          },
          model::decode::row_values(norm), model::decode::row_values(bias)};
}

std::vector<float> synthetic_row(const model::MatrixBlock& block, int row) {
  std::vector<float> values(block.columns);
  if (block.first_row + row >= block.all_rows) return values;
  const std::uint32_t row_key = kernels::derive_key(block.key, block.first_row + row);
  const int present = std::min(block.columns, block.all_columns - block.first_column);
  for (int i = 0; i < present; ++i) {
    values[i] =
        round_to(kernels::Element::bf16, kernels::synthetic_normal(row_key, block.first_column + i) * block.deviation);
  }
  return values;
}

}  // namespace assay::reference
