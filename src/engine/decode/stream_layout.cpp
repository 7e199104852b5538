#include "engine/decode/stream_layout.hpp"

#include <stdexcept>

namespace assay::engine::decode {
namespace {

// In the order of Matrix.
constexpr std::array kLayerMatrices = {&model::decode::LayerWeights::query, &model::decode::LayerWeights::key,
                                       &model::decode::LayerWeights::value, &model::decode::LayerWeights::output,
                                       &model::decode::LayerWeights::gate,  &model::decode::LayerWeights::up,
                                       &model::decode::LayerWeights::down};

void add_matrix(StreamLayout& layout, const model::decode::Weights& weights) {
  layout.matrices.push_back(
      {weights, std::vector<std::uint64_t>(kernels::ceil_div<std::int64_t>(weights.rows, kernels::decode::kTileRows))});
}

void append_tile(StreamLayout& layout, PlacedMatrix& matrix, std::size_t tile) {
  matrix.tile_offsets.at(tile) = layout.size_bytes;
  layout.size_bytes += kernels::ceil_div<std::int64_t>(matrix.weights.columns, kernels::decode::kUnitColumns) *
                       kernels::decode::unit_bytes(format_of(matrix.weights.type));
}

void append_stream(StreamLayout& layout, const kernels::decode::Dimensions& size, int block, int blocks) {
  for (int index = 0; index < kernels::decode::stage_count(size); ++index) {
    const kernels::decode::Stage stage = kernels::decode::stage_at(size, index);
    const kernels::decode::TileRange tiles = kernels::decode::tiles_of(size, stage.phase, block, blocks);
    for (int tile = tiles.begin; tile < tiles.end; ++tile) {
      // The head's stage counts as the last layer's, and it follows that layer's matrices.
      const kernels::decode::TilePlace place = kernels::decode::place_of(size, stage.phase, tile);
      append_tile(layout,
                  layout.matrices.at(stage.layer * kLayerMatrices.size() + static_cast<std::size_t>(place.matrix)),
                  place.tile);
    }
  }
}

}  // namespace

kernels::decode::Format format_of(model::GgufType type) {
#define ASSAY_CASE(name, ...) \
  if (type == model::GgufType::name) return kernels::decode::Format::name;
  ASSAY_QUANTISED_FORMATS(ASSAY_CASE)
  ASSAY_CASE(bf16, 16)
  ASSAY_CASE(f16, 16)
  ASSAY_CASE(f32, 32)
#undef ASSAY_CASE
  throw std::logic_error("decode has no format for this type");
}

kernels::decode::Dimensions dimensions_of(const model::LlmShape& shape) {
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  return {narrow(shape.layers.size()),
          narrow(shape.hidden_size),
          narrow(shape.attention().heads),
          narrow(shape.attention().kv_heads),
          narrow(shape.attention().head_dim),
          narrow(shape.dense_ffn().size),
          narrow(shape.vocab_size)};
}

StreamLayout lay_out_streams(const model::decode::Model& model, int blocks) {
  StreamLayout layout;
  for (const model::decode::LayerWeights& layer : model.layers) {
    kernels::decode::LayerFormats& formats = layout.formats.emplace_back();
    for (std::size_t i = 0; i < kLayerMatrices.size(); ++i) {
      add_matrix(layout, layer.*kLayerMatrices[i]);
      formats.of[i] = format_of((layer.*kLayerMatrices[i]).type);
    }
    formats.of[static_cast<int>(kernels::decode::Matrix::head)] = format_of(model.head.type);
  }
  add_matrix(layout, model.head);

  layout.stream_offsets = {0};
  for (int block = 0; block < blocks; ++block) {
    append_stream(layout, dimensions_of(model.shape), block, blocks);
    layout.stream_offsets.push_back(layout.size_bytes);
  }
  if (!model.shape.tied_embeddings) {
    add_matrix(layout, model.embedding);
    PlacedMatrix& embedding = layout.matrices.back();
    for (std::size_t tile = 0; tile < embedding.tile_offsets.size(); ++tile) append_tile(layout, embedding, tile);
  }
  return layout;
}

}  // namespace assay::engine::decode
