#include "llm/weights.hpp"

#include "kernels/layer/synthetic.hpp"

namespace assay::llm {
namespace {

void fill_in_runs(KernelShelf& shelf, void* output, const kernels::WeightLayout& layout, Element type,
                  const MatrixBlock& block, std::uint32_t run_rows, std::uint32_t run_stride) {
  const auto index = [](int value) { return static_cast<std::uint32_t>(value); };
  const kernels::SyntheticParams params{.output = static_cast<std::uint8_t*>(output),
                                        .layout = layout,
                                        .fp8_scale = type == Element::e4m3 ? block.fp8_scale() : 0,
                                        .key = block.key,
                                        .deviation = block.deviation,
                                        .fold_gain = block.has_gain,
                                        .gain_key = block.gain_key,
                                        .first_row = index(block.first_row),
                                        .first_column = index(block.first_column),
                                        .end_row = index(block.all_rows),
                                        .end_column = index(block.all_columns),
                                        .columns = index(block.columns),
                                        .run_rows = run_rows,
                                        .run_stride = run_stride};
  shelf.get("layer/synthetic", "layer_synthetic").launch({.grid = grid_of(block.rows), .block = grid_of(128)}, params);
}

WeightMatrix allocate_matrix(const KernelShelf& shelf, Element type, int features, const MatrixBlock& like) {
  WeightMatrix matrix{.type = type, .features = features, .depth = like.columns};
  matrix.layout = shelf.uses_hopper() ? kernels::WeightLayout::by_slabs(features)
                                      : kernels::WeightLayout::by_rows(matrix.row_bytes());
  matrix.values = DeviceBuffer(std::size_t{kernels::kSlabBytes} * features * matrix.slabs());
  // The last slab's padding is multiplied too.
  if (matrix.row_bytes() % kernels::kSlabBytes != 0) matrix.values.clear();
  if (type == Element::e4m3) matrix.product_scale = 1 / (like.fp8_scale() * kernels::kFp8ActivationScale);
  return matrix;
}

void fill_rows(KernelShelf& shelf, const WeightMatrix& matrix, int first_row, const MatrixBlock& block,
               std::uint32_t run_rows = 1, std::uint32_t run_stride = 1) {
  fill_in_runs(shelf, matrix.values.data(matrix.layout.offset_bytes(first_row, 0)), matrix.layout, matrix.type, block,
               run_rows, run_stride);
}

WeightMatrix make_gate_up(KernelShelf& shelf, Element type, const MatrixBlock& gate, const MatrixBlock& up) {
  constexpr int kRun = kernels::kGateRun;
  WeightMatrix matrix = allocate_matrix(shelf, type, 2 * gate.rows, gate);
  fill_rows(shelf, matrix, 0, gate, kRun, 2 * kRun);
  fill_rows(shelf, matrix, kRun, up, kRun, 2 * kRun);
  return matrix;
}

DeviceBuffer make_qkv_bias(KernelShelf& shelf, const LayerShard& shard, int layer) {
  DeviceBuffer bias(sizeof(std::uint16_t) * shard.qkv_width());
  auto* next = bias.data<std::uint16_t>();
  for (const LayerTensor tensor : {LayerTensor::query_bias, LayerTensor::key_bias, LayerTensor::value_bias}) {
    const MatrixBlock block = shard.block(layer, tensor);
    fill_synthetic(shelf, next, block);
    next += block.columns;
  }
  return bias;
}

DeviceBuffer make_head_gains(const LayerShard& shard, int layer) {
  std::vector<float> gains;
  for (const LayerTensor tensor : {LayerTensor::query_gain, LayerTensor::key_gain}) {
    for (int i = 0; i < shard.head_dim; ++i)
      gains.push_back(kernels::synthetic_gain(tensor_key(shard.seed, layer, tensor), i));
  }
  return DeviceBuffer(gains);
}

}  // namespace

void fill_synthetic(KernelShelf& shelf, void* output, const MatrixBlock& block) {
  fill_in_runs(shelf, output, kernels::WeightLayout::by_rows(std::int64_t{2} * block.columns), Element::bf16, block, 1,
               1);
}

WeightMatrix make_stacked_matrix(KernelShelf& shelf, Element type, const std::vector<MatrixBlock>& blocks) {
  int features = 0;
  for (const MatrixBlock& block : blocks) features += block.rows;
  WeightMatrix matrix = allocate_matrix(shelf, type, features, blocks.front());
  int first_row = 0;
  for (const MatrixBlock& block : blocks) {
    fill_rows(shelf, matrix, first_row, block);
    first_row += block.rows;
  }
  return matrix;
}

LayerWeights make_layer_weights(KernelShelf& shelf, const LayerShard& shard, int layer) {
  using enum LayerTensor;
  const auto block = [&](LayerTensor tensor) { return shard.block(layer, tensor); };
  return {.qkv = make_stacked_matrix(shelf, shard.weights, {block(query), block(key), block(value)}),
          .output = make_stacked_matrix(shelf, shard.weights, {block(output)}),
          .gate_up = make_gate_up(shelf, shard.weights, block(gate), block(up)),
          .down = make_stacked_matrix(shelf, shard.weights, {block(down)}),
          .qkv_bias = shard.model.qkv_bias ? make_qkv_bias(shelf, shard, layer) : DeviceBuffer(),
          .head_gains = shard.model.qk_norm ? make_head_gains(shard, layer) : DeviceBuffer()};
}

}  // namespace assay::llm
