#include "engine/gguf_weights.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "engine/decode/stream_layout.hpp"
#include "kernels/gemm/place_rows.hpp"
#include "model/gguf/dequantise.hpp"

namespace assay::engine {
namespace {

using model::decode::Weights;

// Rows of one type, as GGUF stores them.
struct HostRows {
  model::GgufType type;
  std::int64_t columns;
  std::string bytes;
};

void append_row(std::vector<HostRows>& runs, const Weights& weights, std::int64_t row) {
  if (runs.empty() || runs.back().type != weights.type) runs.push_back({weights.type, weights.columns, {}});
  runs.back().bytes += weights.rows_from(row, 1);
}

QuantisedRows repack(KernelCache& kernel_cache, const Weights& weights, int first_feature) {
  const int tiles = kernels::ceil_div(static_cast<int>(weights.rows), kernels::decode::kTileRows);
  kernels::QuantisedMatrix matrix{nullptr, decode::format_of(weights.type), tiles * kernels::decode::kTileRows,
                                  static_cast<int>(weights.columns)};
  gpu::DeviceBuffer units(matrix.offset_of(tiles, 0));
  matrix.units = units.data<std::uint8_t>();
  std::vector<std::uint64_t> tile_offsets(tiles);
  for (int tile = 0; tile < tiles; ++tile) tile_offsets[tile] = matrix.offset_of(tile, 0);
  const gpu::DeviceBuffer offsets(tile_offsets);
  const gpu::DeviceBuffer stored(weights.size_bytes());
  stored.write(weights.bytes.data(), weights.size_bytes());
  const kernels::decode::StoredRows source{stored.data<std::uint8_t>(),
                                           weights.row_bytes(),
                                           static_cast<int>(weights.rows),
                                           matrix.depth,
                                           matrix.format,
                                           kernels::decode::Placement::in_place};
  kernel_cache.get(kernels::decode::kRepackTiles)
      .launch({.grid = grid_of(tiles), .block = grid_of(16 * kernels::decode::kLanes)},
              {source, units.data<std::uint8_t>(), offsets.data<std::uint64_t>()});
  kernel_cache.device().synchronize();
  return {std::move(units), matrix, first_feature};
}

// Runs of rows, one below the other. In a model of 16 bits they become BF16 and take in the gains.
WeightMatrix matrix_of(KernelCache& kernel_cache, const model::decode::Model& model, const std::vector<Weights>& runs,
                       const Weights& gains = {}) {
  WeightMatrix matrix{.depth = static_cast<int>(runs.front().columns)};
  if (gains.is_present()) matrix.gains = gpu::DeviceBuffer(model::decode::row_values(gains));
  if (model.head.is_quantised()) {
    for (const Weights& run : runs)
      matrix.features += matrix.quantised.emplace_back(repack(kernel_cache, run, matrix.features)).matrix.features;
    return matrix;
  }
  int rows = 0;
  for (const Weights& run : runs) rows += static_cast<int>(run.rows);
  WeightMatrix placed = make_empty_matrix(
      kernel_cache, kernels::ceil_div(rows, kernels::decode::kTileRows) * kernels::decode::kTileRows, matrix.depth);
  placed.values.clear();
  std::int64_t first = 0;
  for (const Weights& run : runs) {
    const gpu::DeviceBuffer stored(run.size_bytes());
    stored.write(run.bytes.data(), run.size_bytes());
    kernel_cache.get(kernels::kPlaceRows)
        .launch({.grid = gpu::blocks(run.rows), .block = grid_of(256)},
                {stored.data<std::uint16_t>(),
                 run.type == model::GgufType::f16 ? kernels::Element::f16 : kernels::Element::bf16,
                 matrix.gains.data<float>(), matrix.depth,
                 placed.values.data<std::uint8_t>(placed.layout.offset_bytes(first, 0)), placed.layout});
    kernel_cache.device().synchronize();
    first += run.rows;
  }
  return placed;
}

std::vector<Weights> weights_of(const std::vector<HostRows>& runs) {
  std::vector<Weights> weights;
  for (const HostRows& run : runs) {
    const auto rows = static_cast<std::int64_t>(run.bytes.size() / model::layout_of(run.type).bytes_of(run.columns));
    weights.push_back({run.type, rows, run.columns, run.bytes});
  }
  return weights;
}

// The engine rotates a head's halves against each other. Where the file pairs neighbours, Q and K are put in that
// order, which leaves their products alone.
std::int64_t stored_row(const model::decode::Model& model, std::int64_t row) {
  const std::int64_t size = model.shape.attention().head_dim;
  return model.rope.rotates_halves ? row : row / size * size + row % (size / 2) * 2 + row % size / (size / 2);
}

void append_rotated(std::vector<float>& values, const model::decode::Model& model, const Weights& vector) {
  const std::vector<float> stored = model::decode::row_values(vector);
  for (std::int64_t i = 0; i < std::ssize(stored); ++i) values.push_back(stored[stored_row(model, i)]);
}

WeightMatrix load_qkv(KernelCache& kernel_cache, const model::decode::Model& model,
                      const model::decode::LayerWeights& layer) {
  std::vector<HostRows> runs;
  for (const Weights* weights : {&layer.query, &layer.key}) {
    for (std::int64_t row = 0; row < weights->rows; ++row) append_row(runs, *weights, stored_row(model, row));
  }
  for (std::int64_t row = 0; row < layer.value.rows; ++row) append_row(runs, layer.value, row);
  return matrix_of(kernel_cache, model, weights_of(runs), layer.attention_norm);
}

WeightMatrix load_gate_up(KernelCache& kernel_cache, const model::decode::Model& model,
                          const model::decode::LayerWeights& layer) {
  std::vector<HostRows> runs;
  for (std::int64_t first = 0; first < layer.gate.rows; first += kernels::kGateRun) {
    for (const Weights* weights : {&layer.gate, &layer.up}) {
      for (std::int64_t row = first; row < first + kernels::kGateRun; ++row) append_row(runs, *weights, row);
    }
  }
  return matrix_of(kernel_cache, model, weights_of(runs), layer.ffn_norm);
}

// Any of the three may be absent, and is then zeros.
gpu::DeviceBuffer load_qkv_bias(const model::decode::Model& model, const model::decode::LayerWeights& layer) {
  if (!layer.query_bias.is_present() && !layer.key_bias.is_present() && !layer.value_bias.is_present()) return {};
  std::vector<float> values;
  append_rotated(values, model, layer.query_bias);
  values.resize(layer.query.rows);
  append_rotated(values, model, layer.key_bias);
  values.resize(layer.query.rows + layer.key.rows);
  std::ranges::copy(model::decode::row_values(layer.value_bias), std::back_inserter(values));
  values.resize(layer.query.rows + layer.key.rows + layer.value.rows);
  std::vector<std::uint16_t> bias(values.size());
  std::ranges::transform(values, bias.begin(),
                         [](float value) { return kernels::encode_element(kernels::Element::bf16, value); });
  return gpu::DeviceBuffer(bias);
}

}  // namespace

LayerWeights load_layer_weights(KernelCache& kernel_cache, const model::decode::Model& model, int layer) {
  const model::decode::LayerWeights& stored = model.layers.at(layer);
  LayerWeights weights{.qkv = load_qkv(kernel_cache, model, stored),
                       .output = matrix_of(kernel_cache, model, {stored.output}),
                       .gate_up = load_gate_up(kernel_cache, model, stored),
                       .down = matrix_of(kernel_cache, model, {stored.down}),
                       .qkv_bias = load_qkv_bias(model, stored)};
  if (model.shape.attention().qk_norm) {
    std::vector<float> gains;
    append_rotated(gains, model, stored.query_norm);
    append_rotated(gains, model, stored.key_norm);
    weights.head_gains = gpu::DeviceBuffer(gains);
  }
  return weights;
}

WeightMatrix load_vocabulary_table(KernelCache& kernel_cache, const model::decode::Model& model, const Weights& table) {
  WeightMatrix matrix = matrix_of(kernel_cache, model, {table});
  matrix.gains = gpu::DeviceBuffer(model::decode::row_values(model.final_norm));
  return matrix;
}

}  // namespace assay::engine
