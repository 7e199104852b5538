#include "reference/decode/forward.hpp"

#include <algorithm>

#include "model/gguf/dequantise.hpp"
#include "reference/layer.hpp"
#include "reference/parallel.hpp"

namespace assay::reference::decode {
namespace {

std::vector<CachedHead> cached_heads(const CachedContext& cache, int layer, const LayerDefinition& definition) {
  std::vector<CachedHead> heads(definition.kv_heads);
  const std::size_t size = cache.tokens * definition.head_dim;
  parallel_for(2 * heads.size(), [&](std::size_t plane) {
    std::vector<float>& values = plane % 2 == 0 ? heads[plane / 2].keys : heads[plane / 2].values;
    values.resize(size);
    std::ranges::transform(cache.planes.subspan((layer * heads.size() * 2 + plane) * size, size), values.begin(),
                           [](std::uint16_t bits) { return kernels::Fp16::decode(bits); });
  });
  return heads;
}

}  // namespace

std::vector<float> reference_logits(const model::decode::Model& model, const CachedContext& cache,
                                    std::span<const int> tokens, Inputs inputs) {
  TokenRows stream;
  for (const int token : tokens) stream.push_back(model::decode::row_values(model.embedding, token));
  for (int layer = 0; layer < std::ssize(model.layers); ++layer) {
    const LayerDefinition definition = define_layer(model, layer, inputs);
    std::vector<LayerToken> given;
    for (std::vector<float>& row : stream)
      given.push_back({std::move(row), static_cast<int>(cache.tokens + std::ssize(given))});
    given.at(0).past = cached_heads(cache, layer, definition);
    std::ranges::transform(run_layer(definition, given), stream.begin(), &LayerResult::output);
  }
  std::vector<float> logits;
  for (const std::vector<float>& row :
       multiply(stream, stored_matrix(model.head, model.final_norm), model.shape.norm_epsilon, inputs))
    logits.insert(logits.end(), row.begin(), row.end());
  return logits;
}

}  // namespace assay::reference::decode
