#include "reference/decode/synthetic_model.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <stdexcept>

#include "kernels/common/element.hpp"
#include "kernels/common/random.hpp"
#include "model/gguf/mixes.hpp"
#include "reference/parallel.hpp"

namespace assay::reference::decode {
namespace {

using model::decode::kMixes;
using model::decode::Mix;

// The first and last eighth of the layers, and every third between.
bool is_sensitive_layer(std::int64_t layer, std::int64_t layers) {
  return layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
}

// Rows that k-quant blocks do not fill fall back to blocks of 32.
model::decode::Weights planned(model::GgufType type, std::int64_t rows, std::int64_t columns) {
  if (columns % model::layout_of(type).block_weights != 0)
    type = type == model::GgufType::q4_k ? model::GgufType::q5_0 : model::GgufType::q8_0;
  return {type, rows, columns};
}

void fill_random_block(model::GgufType type, std::span<char> block, std::uint64_t seed, std::uint64_t index,
                       float deviation) {
  const auto put = [&](std::size_t offset, std::uint64_t bits, std::size_t size) {
    std::memcpy(&block[offset], &bits, size);
  };
  const auto put_half = [&](std::size_t offset, double value) {
    put(offset, kernels::Fp16::encode(static_cast<float>(value)), 2);
  };
  if (type == model::GgufType::f32)
    return put(0, kernels::bits_of_float(deviation * kernels::random_normal(seed, index)), 4);
  if (type == model::GgufType::f16) return put_half(0, deviation * kernels::random_normal(seed, index));
  if (type == model::GgufType::bf16)
    return put(0, kernels::bits_of_float(deviation * kernels::random_normal(seed, index)) >> 16, 2);
  for (std::size_t offset = 0; offset < block.size(); offset += 8) {
    put(std::min(offset, block.size() - 8), kernels::random_bits(seed, index * 256 + offset), 8);
  }
  // Factors differ in size and sign, as real ones do, so that a misplaced one shows and the weights centre on zero.
  const auto& recipe = *std::ranges::find(model::decode::kBlockRecipes, type, &model::decode::BlockRecipe::type);
  const std::uint64_t draw = kernels::random_bits(seed, index * 256 + 255);
  const double factor =
      deviation / recipe.spread * (0.75 + static_cast<double>(draw % 256) / 512) * (draw >> 63 != 0 ? -1 : 1);
  put_half(recipe.factor_at, factor);
  if (recipe.mean_code > 0) put_half(2, factor * recipe.mean_code);
}

struct SyntheticStorage {
  std::vector<std::unique_ptr<char[]>> pools;
  std::vector<std::vector<float>> vectors;
};

// Matrices of one type are windows on one pool of blocks, each starting a little further in, so that a 70B model needs
// the host memory of only its largest matrix. The GPU still holds, and streams, a separate copy of each.
void fill_matrices(const std::vector<model::decode::Weights*>& matrices, model::GgufType type, std::uint64_t seed,
                   float deviation, SyntheticStorage& storage) {
  constexpr std::size_t kWindowStepBlocks = 1009;
  constexpr std::size_t kTaskBytes = 1 << 20;
  const std::size_t block_bytes = model::layout_of(type).block_bytes;
  std::size_t largest = 0;
  for (const model::decode::Weights* matrix : matrices) largest = std::max<std::size_t>(largest, matrix->size_bytes());
  const std::size_t blocks = largest / block_bytes + matrices.size() * kWindowStepBlocks;
  char* pool = storage.pools.emplace_back(std::make_unique_for_overwrite<char[]>(blocks * block_bytes)).get();
  const std::size_t task_blocks = kTaskBytes / block_bytes;
  parallel_for(kernels::ceil_div(blocks, task_blocks), [&](std::size_t task) {
    for (std::size_t i = task * task_blocks; i < std::min(blocks, (task + 1) * task_blocks); ++i) {
      fill_random_block(type, {pool + i * block_bytes, block_bytes}, seed, i, deviation);
    }
  });
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    matrices[i]->bytes = {pool + i * kWindowStepBlocks * block_bytes, matrices[i]->size_bytes()};
  }
}

void fill_vector(model::decode::Weights& vector, float mean, std::uint64_t seed, SyntheticStorage& storage) {
  std::vector<float>& values = storage.vectors.emplace_back(vector.columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = mean + 0.1F * kernels::random_normal(seed, (storage.vectors.size() << 32) + i);
  vector.bytes = {reinterpret_cast<const char*>(values.data()), vector.size_bytes()};
}

}  // namespace

std::vector<std::string> synthetic_weights_names() {
  std::vector<std::string> names;
  for (const Mix& mix : kMixes) names.emplace_back(mix.name);
  return names;
}

model::decode::Model plan_synthetic_model(const model::LlmShape& shape, const std::string& weights_name) {
  const Mix* mix = std::ranges::find(kMixes, weights_name, &Mix::name);
  if (mix == std::end(kMixes)) throw std::logic_error("no synthetic weights are called " + weights_name);
  model::decode::require_decodable(shape, {"--model"});
  model::decode::Model model{.shape = shape, .weights_name = weights_name, .rope = model::decode::plain_rope(shape)};
  model.head = planned(mix->head, shape.vocab_size, shape.hidden_size);
  model.embedding = shape.tied_embeddings ? model.head : planned(mix->usual, shape.vocab_size, shape.hidden_size);
  model.final_norm = planned(model::GgufType::f32, 1, shape.hidden_size);
  model.layers.resize(shape.layers.size());
  for (const model::decode::LayerTensor& tensor : model::decode::layer_tensors(shape)) {
    const bool may_be_sensitive =
        tensor.member == &model::decode::LayerWeights::value || tensor.member == &model::decode::LayerWeights::down;
    for (std::int64_t layer = 0; tensor.is_required && layer < shape.layers.size(); ++layer) {
      const model::GgufType type =
          may_be_sensitive && is_sensitive_layer(layer, shape.layers.size()) ? mix->sensitive : mix->usual;
      model.layers[layer].*tensor.member =
          planned(tensor.rows == 1 ? model::GgufType::f32 : type, tensor.rows, tensor.columns);
    }
  }
  return model;
}

void fill_synthetic_model(model::decode::Model& model, std::uint64_t seed) {
  const auto storage = std::make_shared<SyntheticStorage>();
  std::map<model::GgufType, std::vector<model::decode::Weights*>> matrices = {{model.head.type, {&model.head}}};
  if (!model.shape.tied_embeddings) matrices[model.embedding.type].push_back(&model.embedding);
  fill_vector(model.final_norm, 1, seed, *storage);
  for (model::decode::LayerWeights& layer : model.layers) {
    for (const model::decode::LayerTensor& tensor : model::decode::layer_tensors(model.shape)) {
      model::decode::Weights& weights = layer.*tensor.member;
      if (weights.rows > 1) matrices[weights.type].push_back(&weights);
      if (weights.rows == 1) fill_vector(weights, tensor.name.ends_with(".bias") ? 0 : 1, seed, *storage);
    }
  }
  const float deviation = 1 / std::sqrt(static_cast<float>(model.shape.hidden_size));
  for (const auto& [type, of_type] : matrices) fill_matrices(of_type, type, ++seed, deviation, *storage);
  if (model.shape.tied_embeddings) model.embedding = model.head;
  model.storage = storage;
}

}  // namespace assay::reference::decode
