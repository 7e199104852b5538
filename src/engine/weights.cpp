#include "engine/weights.hpp"

#include <tuple>
#include <utility>

#include "gpu/tensor_map.hpp"
#include "kernels/common/synthetic.hpp"

namespace assay::engine {
namespace {

void fill_in_runs(KernelCache& kernel_cache, void* output, const kernels::WeightLayout& layout, kernels::Element type,
                  const model::MatrixBlock& block, std::uint32_t run_rows, std::uint32_t run_stride) {
  const auto index = [](int value) { return static_cast<std::uint32_t>(value); };
  const kernels::SyntheticParams params{.output = static_cast<std::uint8_t*>(output),
                                        .layout = layout,
                                        .fp8_scale = type == kernels::Element::e4m3 ? block.fp8_scale() : 0,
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
  kernel_cache.get(kernels::kFillSynthetic).launch({.grid = grid_of(block.rows), .block = grid_of(128)}, params);
}

WeightMatrix allocate_matrices(int count, bool is_by_slabs, kernels::Element type, int features,
                               const model::MatrixBlock& like) {
  WeightMatrix matrix{.type = type, .features = features, .depth = like.columns};
  matrix.layout =
      is_by_slabs ? kernels::WeightLayout::by_slabs(features) : kernels::WeightLayout::by_rows(matrix.row_bytes());
  matrix.values = gpu::DeviceBuffer(count * matrix.stored_bytes());
  // The last slab's padding is multiplied too.
  if (matrix.row_bytes() % kernels::kSlabBytes != 0) matrix.values.clear();
  if (type == kernels::Element::e4m3) matrix.output_scale = 1 / (like.fp8_scale() * kernels::kFp8ActivationScale);
  return matrix;
}

void fill_rows(KernelCache& kernel_cache, const WeightMatrix& matrix, int expert, int first_row,
               const model::MatrixBlock& block, std::uint32_t run_rows = 1, std::uint32_t run_stride = 1) {
  void* first = matrix.values.data(expert * matrix.stored_bytes() + matrix.layout.offset_bytes(first_row, 0));
  fill_in_runs(kernel_cache, first, matrix.layout, matrix.type, block, run_rows, run_stride);
}

// Gate and up, and down, of `count` networks. `block_of` takes a network's index and a tensor.
template <class BlockOf>
std::pair<WeightMatrix, WeightMatrix> make_networks(KernelCache& kernel_cache, int count, bool is_by_slabs,
                                                    kernels::Element type, BlockOf block_of) {
  using enum model::LayerTensor;
  constexpr int kRun = kernels::kGateRun;
  WeightMatrix gate_ups = allocate_matrices(count, is_by_slabs, type, 2 * block_of(0, gate).rows, block_of(0, gate));
  WeightMatrix downs = allocate_matrices(count, is_by_slabs, type, block_of(0, down).rows, block_of(0, down));
  for (int index = 0; index < count; ++index) {
    fill_rows(kernel_cache, gate_ups, index, 0, block_of(index, gate), kRun, 2 * kRun);
    fill_rows(kernel_cache, gate_ups, index, kRun, block_of(index, up), kRun, 2 * kRun);
    fill_rows(kernel_cache, downs, index, 0, block_of(index, down));
  }
  return {std::move(gate_ups), std::move(downs)};
}

gpu::DeviceBuffer make_qkv_bias(KernelCache& kernel_cache, const model::LayerShard& shard, int layer) {
  gpu::DeviceBuffer bias(sizeof(std::uint16_t) * shard.qkv_width());
  auto* next = bias.data<std::uint16_t>();
  for (const model::LayerTensor tensor :
       {model::LayerTensor::query_bias, model::LayerTensor::key_bias, model::LayerTensor::value_bias}) {
    const model::MatrixBlock block = shard.block(layer, tensor);
    fill_synthetic(kernel_cache, next, block);
    next += block.columns;
  }
  return bias;
}

gpu::DeviceBuffer make_head_gains(const model::LayerShard& shard, int layer) {
  std::vector<float> gains;
  for (const model::LayerTensor tensor : {model::LayerTensor::query_gain, model::LayerTensor::key_gain}) {
    if (shard.latent() != nullptr && tensor == model::LayerTensor::query_gain) continue;
    for (int i = 0; i < shard.head_dim; ++i)
      gains.push_back(kernels::synthetic_gain(model::tensor_key(shard.seed, layer, tensor), i));
  }
  return gpu::DeviceBuffer(gains);
}

WeightMatrix make_head_matrices(KernelCache& kernel_cache, const model::LayerShard& shard, int layer,
                                model::LayerTensor tensor) {
  const model::MatrixBlock first = shard.head_block(layer, 0, tensor);
  WeightMatrix matrices = allocate_matrices(shard.heads, true, kernels::Element::bf16, first.rows, first);
  for (int head = 0; head < shard.heads; ++head)
    fill_rows(kernel_cache, matrices, head, 0, shard.head_block(layer, head, tensor));
  return matrices;
}

void make_weights_of(const model::Fusion& fusion, KernelCache& kernel_cache, const model::LayerShard& shard, int layer,
                     LayerWeights& weights) {
  using enum model::LayerTensor;
  using Kind = model::Fusion::Kind;
  const auto block = [&](model::LayerTensor tensor) { return shard.block(layer, tensor); };
  const bool has_latent_query = shard.latent() != nullptr && shard.latent()->q_rank > 0;
  if (fusion.kind == Kind::qkv) {
    weights.qkv = make_stacked_matrix(kernel_cache, shard.weights, {block(query), block(key), block(value)});
    if (fusion.find(model::Role::qkv)->vector_parameters > 0)
      weights.qkv_bias = make_qkv_bias(kernel_cache, shard, layer);
  } else if (fusion.kind == Kind::attend) {
    if (fusion.find(model::Role::qk_norm) != nullptr) weights.head_gains = make_head_gains(shard, layer);
  } else if (fusion.kind == Kind::compress) {
    weights.qkv = make_stacked_matrix(kernel_cache, shard.weights,
                                      {block(has_latent_query ? query_down : query), block(latent_down)});
  } else if (fusion.kind == Kind::attend_latent) {
    if (has_latent_query) weights.query_up = make_stacked_matrix(kernel_cache, shard.weights, {block(query)});
    weights.key_up = make_head_matrices(kernel_cache, shard, layer, key_up);
    weights.value_up = make_head_matrices(kernel_cache, shard, layer, value_up);
    weights.head_gains = make_head_gains(shard, layer);
  } else if (fusion.kind == Kind::output) {
    weights.output = make_stacked_matrix(kernel_cache, shard.weights, {block(output)});
  } else if (fusion.kind == Kind::route) {
    weights.router = make_stacked_matrix(kernel_cache, kernels::Element::bf16, {block(router)});
  } else if (fusion.kind == Kind::gate_up) {
    std::tie(weights.gate_up, weights.down) =
        make_networks(kernel_cache, 1, kernel_cache.uses_hopper(), shard.weights,
                      [&](int, model::LayerTensor tensor) { return block(tensor); });
  } else if (fusion.kind == Kind::experts) {
    std::tie(weights.expert_gate_up, weights.expert_down) =
        make_networks(kernel_cache, shard.own_experts, true, shard.weights, [&](int expert, model::LayerTensor tensor) {
          return shard.expert_block(layer, shard.first_expert + expert, tensor);
        });
  }
}

}  // namespace

WeightMatrix make_empty_matrix(const KernelCache& kernel_cache, int features, int depth) {
  return allocate_matrices(1, kernel_cache.uses_hopper(), kernels::Element::bf16, features, {.columns = depth});
}

kernels::TensorMap weight_map(const WeightMatrix& weights, std::uint32_t box_features) {
  return gpu::make_tensor_map({.data = weights.values.data(),
                               .element_bytes = 1,
                               .extents = {kernels::kSlabBytes, weights.values.size_bytes() / kernels::kSlabBytes},
                               .strides_bytes = {kernels::kSlabBytes},
                               .box = {kernels::kSlabBytes, box_features}});
}

void fill_synthetic(KernelCache& kernel_cache, void* output, const model::MatrixBlock& block) {
  fill_in_runs(kernel_cache, output, kernels::WeightLayout::by_rows(std::int64_t{2} * block.columns),
               kernels::Element::bf16, block, 1, 1);
}

WeightMatrix make_stacked_matrix(KernelCache& kernel_cache, kernels::Element type,
                                 const std::vector<model::MatrixBlock>& blocks) {
  int features = 0;
  for (const model::MatrixBlock& block : blocks) features += block.rows;
  WeightMatrix matrix = allocate_matrices(1, kernel_cache.uses_hopper(), type, features, blocks.front());
  int first_row = 0;
  for (const model::MatrixBlock& block : blocks) {
    fill_rows(kernel_cache, matrix, 0, first_row, block);
    first_row += block.rows;
  }
  return matrix;
}

LayerWeights make_layer_weights(KernelCache& kernel_cache, const model::LayerShard& shard, int layer) {
  LayerWeights weights;
  for (const model::Fusion& fusion : shard.fusions_of_layer(layer))
    make_weights_of(fusion, kernel_cache, shard, layer, weights);
  return weights;
}

}  // namespace assay::engine
