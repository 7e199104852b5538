#pragma once

#include "reference/decode/synthetic_model.hpp"
#include "support/gguf_writer.hpp"

namespace assay::test {

inline model::decode::Model tiny_model(const std::string& architecture, const std::string& weights) {
  model::decode::Model model = reference::decode::plan_synthetic_model(tiny_shape(architecture), weights);
  reference::decode::fill_synthetic_model(model, 3);
  return model;
}

// Gives `change` a copy of each of a matrix's blocks, which `owner` then keeps.
template <class Change>
void change_blocks(model::decode::Model& owner, model::decode::Weights& weights, Change change) {
  const auto kept = std::make_shared<std::pair<std::shared_ptr<const void>, std::string>>(owner.storage, weights.bytes);
  for (std::size_t at = 0; at < kept->second.size(); at += model::layout_of(weights.type).block_bytes)
    change(&kept->second[at]);
  weights.bytes = kept->second;
  owner.storage = kept;
}

// Random minima give each group of weights a large mean, and a small model then amplifies BF16's rounding several
// times. Here each minimum is its group's scale, which centres the group on zero as quantising a trained model does.
inline model::decode::Model centred_model(const model::LlmShape& shape, const std::string& mix) {
  model::decode::Model model = reference::decode::plan_synthetic_model(shape, mix);
  reference::decode::fill_synthetic_model(model, 3);
  const auto centre = [&](model::decode::Weights& weights) {
    if (weights.type != model::GgufType::q4_k && weights.type != model::GgufType::q5_k) return;
    change_blocks(model, weights, [](char* block) {
      for (int i = 4; i < 8; ++i) {
        block[i + 4] = block[i];
        block[i + 8] = static_cast<char>((block[i + 8] & 15) * 17);
      }
    });
  };
  centre(model.embedding);
  for (model::decode::LayerWeights& layer : model.layers) {
    for (const model::decode::LayerTensor& tensor : model::decode::layer_tensors(shape)) centre(layer.*tensor.member);
  }
  return model;
}

// A tiny F32 file of an architecture, with "plain", "linear", "yarn" or "llama3" RoPE.
inline std::string variant_gguf(const std::string& architecture, const std::string& rope) {
  GgufWriter writer = gguf_of(tiny_model(architecture, "f32"));
  if (rope == "linear" || rope == "yarn") {
    writer.metadata[architecture + ".rope.scaling.type"] = rope;
    writer.metadata[architecture + ".rope.scaling.factor"] = 4.0;
    writer.metadata[architecture + ".rope.scaling.original_context_length"] = 256;
  } else if (rope == "llama3") {
    writer.tensors.push_back({"rope_freqs.weight", {32}});
    for (int pair = 0; pair < 32; ++pair) writer.tensors.back().bytes += GgufWriter::raw(pair < 4 ? 1.0F : 8.0F);
  }
  return writer.bytes();
}

inline std::vector<int> variant_tokens() {
  std::vector<int> tokens(24);
  for (int i = 0; i < 24; ++i) tokens[i] = (7 * i + 3) % 50;
  return tokens;
}

}  // namespace assay::test
