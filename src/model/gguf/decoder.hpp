#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/gguf/gguf.hpp"
#include "model/shape/llm.hpp"

namespace assay::model::decode {

// A matrix as GGUF stores it, a row for each output. A vector has one row, and an absent tensor none.
struct Weights {
  GgufType type = GgufType::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::string_view bytes;

  bool is_present() const { return rows > 0; }
  bool is_quantised() const { return layout_of(type).block_weights > 1; }
  bool has_16_bits() const { return type == GgufType::bf16 || type == GgufType::f16; }
  std::size_t row_bytes() const { return layout_of(type).bytes_of(columns); }
  std::size_t size_bytes() const { return rows * row_bytes(); }
  std::string_view rows_from(std::int64_t first, std::int64_t count) const {
    return bytes.substr(first * row_bytes(), count * row_bytes());
  }
};

struct LayerWeights {
  Weights attention_norm, query, key, value, output;
  Weights query_bias, key_bias, value_bias, output_bias, query_norm, key_norm;  // Each may be absent.
  Weights ffn_norm, gate, up, down;
};

struct Rope {
  bool rotates_halves = false;      // Pairs dimension i with i + head_dim / 2, and otherwise 2i with 2i + 1.
  std::vector<double> frequencies;  // Radians a position, for each pair, with any scaling applied.
  double magnitude = 1;             // YaRN lengthens queries and keys by this.
};

// A dense Llama-style model that is ready to run.
struct Model {
  LlmShape shape;
  std::string weights_name;  // "q4_k_m"
  Rope rope;
  Weights embedding, final_norm, head;  // When tied, `head` is `embedding`.
  std::vector<LayerWeights> layers;
  std::shared_ptr<const void> storage;  // Keeps the bytes alive.

  // What one token reads of the weights: all but the embedding table.
  std::uint64_t streamed_bytes() const;
  std::uint64_t stored_bytes() const;
  // With the bits that each part really takes, so that the operation list counts these tensors' own bytes.
  WeightFormat weight_format() const;
};

// One of a layer's tensors: its GGUF name after "blk.N.", and its size in a model of some shape.
struct LayerTensor {
  std::string_view name;
  Weights LayerWeights::* member;
  std::int64_t rows;
  std::int64_t columns;
  bool is_required;
};

// Every tensor that a layer may hold.
std::vector<LayerTensor> layer_tensors(const LlmShape& shape);

// Refuses, by name, whatever the engine cannot run.
void require_decodable(const LlmShape& shape, const Place& place);

// The same for what only the batched kernels cannot, such as matrices that are neither all quantised nor all of 16
// bits.
void require_batchable(const Model& model);

Rope plain_rope(const LlmShape& shape);

// Holds every tensor against the header's settings, and reads no matrix.
Model model_from_gguf(Gguf gguf);

}  // namespace assay::model::decode
