#include "engine/decode/fast_path.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/decode/stream_layout.hpp"

namespace assay::engine::decode {
namespace {

using kernels::decode::kTileRows;
using kernels::decode::Phase;

constexpr std::array kPhases = {Phase::qkv, Phase::output, Phase::gate_up, Phase::down, Phase::head};

const WeightMatrix& matrix_at(const Transformer& model, kernels::decode::Stage stage) {
  const LayerWeights& layer = model.stack().layers()[stage.layer].weights;
  const std::array matrices = {&layer.qkv, &layer.output, &layer.gate_up, &layer.down, &model.head()};
  return *matrices[static_cast<std::size_t>(stage.phase)];
}

bool has_units(const Transformer& model) { return !model.head().quantised.empty(); }

const QuantisedRows& rows_holding(const WeightMatrix& matrix, int feature) {
  return std::ranges::upper_bound(matrix.quantised, feature, {}, &QuantisedRows::first_feature)[-1];
}

// By slabs, the head's units are the widest.
std::size_t widest_unit_bytes(const Transformer& model) {
  if (!has_units(model)) return kernels::decode::unit_bytes(kernels::decode::Format::bf16);
  int widest = 0;
  for (int layer = 0; layer < std::ssize(model.stack().layers()); ++layer) {
    for (const Phase phase : kPhases) {
      for (const QuantisedRows& rows : matrix_at(model, {layer, phase}).quantised)
        widest = std::max(widest, kernels::decode::unit_bytes(rows.matrix.format));
    }
  }
  return widest;
}

bool tiles_fill_chunks(const Transformer& model, unsigned chunk_bytes) {
  return std::ranges::all_of(
      kPhases, [&](Phase phase) { return matrix_at(model, {0, phase}).row_bytes() * kTileRows % chunk_bytes == 0; });
}

// Scattered pieces take longer to arrive than one stream does. Slabs take several copies a chunk, so larger chunks
// spare the copying warp. Fetching FP8 slabs into L2 as well gains an H100 up to 1%, and costs an H200, with its
// faster memory, 3%.
RingTuning ring_tuning(const Transformer& model) {
  constexpr unsigned kLargeChunkBytes = 2 * kernels::decode::kChunkBytes;
  constexpr double kFastMemoryBytesPerS = 4e12;
  RingTuning tuning{.unit_bytes = widest_unit_bytes(model), .in_flight_s = 1.8e-6};
  if (has_units(model)) return tuning;
  if (tiles_fill_chunks(model, kLargeChunkBytes)) tuning.chunk_bytes = kLargeChunkBytes;
  tuning.prefetches = model.stack().shard().is_fp8() &&
                      model.device().pin_bandwidth().value_or(kFastMemoryBytesPerS) < kFastMemoryBytesPerS;
  return tuning;
}

bool runs_fused_layers(const Transformer& model) {
  using enum model::Fusion::Kind;
  constexpr std::array kLayer = {qkv, attend, output, gate_up, down};
  const model::LayerShard& shard = model.stack().shard();
  const auto is_usual = [&](const Layer& layer) {
    return std::ranges::equal(shard.fusions_of_layer(layer.index), kLayer, {}, &model::Fusion::kind) &&
           shard.window_tokens(layer.index) >= model.stack().capacity().context_tokens;
  };
  return model.is_first_stage() && model.is_last_stage() && shard.tp == 1 && !shard.has_fp8_cache() &&
         shard.model.layers.size() <= kernels::decode::kMaxLayers && (shard.head_dim == 64 || shard.head_dim == 128) &&
         std::ranges::all_of(model.stack().layers(), is_usual) &&
         (has_units(model) || tiles_fill_chunks(model, kernels::decode::kChunkBytes));
}

kernels::decode::Dimensions padded_dimensions(const model::LayerShard& shard) {
  kernels::decode::Dimensions size = dimensions_of(shard.model);
  size.ffn = shard.ffn;
  return size;
}

kernels::decode::StepParams model_params(const Transformer& model) {
  const model::LayerShard& shard = model.stack().shard();
  kernels::decode::StepParams params{.size = padded_dimensions(shard),
                                     .norm_epsilon = static_cast<float>(shard.model.norm_epsilon),
                                     .rotates_halves = true,
                                     .has_qk_norm = shard.model.attention().qk_norm,
                                     .weights = model.embedding().values.data<std::uint8_t>()};
  for (const QuantisedRows& rows : model.embedding().quantised) {
    params.embedding_format = rows.matrix.format;
    params.weights = rows.matrix.units;
  }
  return params;
}

// A matrix without gains of its own has taken in its norm's.
std::vector<float> vectors_of(const Transformer& model) {
  const kernels::decode::Dimensions size = padded_dimensions(model.stack().shard());
  const kernels::decode::VectorOffsets offsets = kernels::decode::vector_offsets(size);
  std::vector<float> floats(static_cast<std::size_t>(size.layers) * offsets.layer_floats + size.hidden);
  auto start = floats.begin();
  const auto put_gains = [&](const WeightMatrix& matrix, int offset) {
    std::ranges::copy(
        matrix.gains.size_bytes() > 0 ? matrix.gains.download<float>() : std::vector<float>(size.hidden, 1),
        start + offset);
  };
  for (const Layer& layer : model.stack().layers()) {
    const LayerWeights& weights = layer.weights;
    put_gains(weights.qkv, offsets.attention_norm);
    put_gains(weights.gate_up, offsets.ffn_norm);
    if (weights.head_gains.size_bytes() > 0)
      std::ranges::copy(weights.head_gains.download<float>(), start + offsets.query_norm);
    if (weights.qkv_bias.size_bytes() > 0) {
      std::ranges::transform(weights.qkv_bias.download<std::uint16_t>(), start + offsets.qkv_bias,
                             [](std::uint16_t bits) { return kernels::decode_element(kernels::Element::bf16, bits); });
    }
    start += offsets.layer_floats;
  }
  put_gains(model.head(), 0);
  return floats;
}

std::vector<kernels::decode::LayerFormats> formats_of(const Transformer& model) {
  const model::LayerShard& shard = model.stack().shard();
  std::vector<kernels::decode::LayerFormats> formats(model.stack().layers().size());
  for (int layer = 0; has_units(model) && layer < std::ssize(formats); ++layer) {
    const auto of = [&](Phase phase, int feature = 0) {
      return rows_holding(matrix_at(model, {layer, phase}), feature).matrix.format;
    };
    formats[layer] = {{of(Phase::qkv), of(Phase::qkv, shard.query_width()),
                       of(Phase::qkv, shard.query_width() + shard.kv_width()), of(Phase::output), of(Phase::gate_up),
                       of(Phase::gate_up), of(Phase::down), of(Phase::head)}};
  }
  return formats;
}

kernels::decode::Segment segment_of(const WeightMatrix& matrix, int tile) {
  if (matrix.quantised.empty()) {
    return {matrix.values.data<std::uint8_t>(matrix.layout.offset_bytes(tile * kTileRows, 0)),
            static_cast<unsigned>(matrix.row_bytes() * kTileRows),
            static_cast<unsigned>(matrix.layout.slab_stride_bytes)};
  }
  const QuantisedRows& rows = rows_holding(matrix, tile * kTileRows);
  return {rows.matrix.units + rows.matrix.offset_of(tile - rows.first_feature / kTileRows, 0),
          static_cast<unsigned>(rows.matrix.offset_of(1, 0)), 0};
}

}  // namespace

std::unique_ptr<FastPath> FastPath::of(const Transformer& model) {
  constexpr std::size_t kSpareBytes = std::size_t{512} << 20;
  if (!model.uses_hopper() || !runs_fused_layers(model)) return nullptr;
  const gpu::Device& device = model.device();
  const gpu::Kernel kernel(device, kernels::decode::kInPlaceStep, has_units(model) ? "units" : "slabs");
  const kernels::decode::Dimensions size = padded_dimensions(model.stack().shard());
  if (!fits_shared_memory(device, kernel, size, widest_unit_bytes(model)) ||
      cache_bytes_for(size, model.stack().capacity().context_tokens) + kSpareBytes > device.free_bytes())
    return nullptr;
  return std::make_unique<FastPath>(model, kernel);
}

FastPath::FastPath(const Transformer& model, gpu::Kernel<kernels::decode::InPlaceParams> kernel)
    : model_(&model),
      kernel_(std::move(kernel)),
      hand_over_(model.device(), kernels::decode::kHandOver),
      state_(model.device(), kernel_, model_params(model), model.stack().rope(),
             model.stack().capacity().context_tokens, ring_tuning(model)),
      vectors_(vectors_of(model)),
      formats_(formats_of(model)) {
  state_.cache().clear();
  lay_out_segments();
}

void FastPath::lay_out_segments() {
  const kernels::decode::Dimensions size = padded_dimensions(model_->stack().shard());
  const int blocks = model_->device().sm_count;
  std::vector<kernels::decode::Segment> segments;
  std::vector<int> firsts;
  std::vector<std::uint64_t> offsets = {0};
  for (int block = 0; block < blocks; ++block) {
    firsts.push_back(static_cast<int>(segments.size()));
    offsets.push_back(offsets.back());
    for (int index = 0; index < kernels::decode::stage_count(size); ++index) {
      const kernels::decode::Stage stage = kernels::decode::stage_at(size, index);
      const kernels::decode::TileRange tiles = kernels::decode::tiles_of(size, stage.phase, block, blocks);
      for (int tile = tiles.begin; tile < tiles.end; ++tile) {
        const kernels::decode::Segment next = segment_of(matrix_at(*model_, stage), tile);
        offsets.back() += next.size_bytes;
        const bool goes_on = tile > tiles.begin && next.slab_stride_bytes == 0 &&
                             segments.back().start + segments.back().size_bytes == next.start;
        goes_on ? void(segments.back().size_bytes += next.size_bytes) : segments.push_back(next);
      }
    }
  }
  segments.resize(segments.size() + kernels::decode::kSpareSegments);
  segments_ = gpu::DeviceBuffer(segments);
  first_segments_ = gpu::DeviceBuffer(firsts);
  stream_offsets_ = gpu::DeviceBuffer(offsets);
}

void FastPath::hand_over(int prompt_tokens) const {
  const kernels::decode::StepParams step = state_.params_at(0, prompt_tokens);
  state_.restart();
  for (const Layer& layer : model_->stack().layers()) {
    hand_over_.launch({.grid = grid_of(pages_for(prompt_tokens), step.size.kv_heads, 2), .block = grid_of(512)},
                      {{layer.cache.keys.data<std::uint16_t>(), layer.cache.values.data<std::uint16_t>()},
                       state_.cache().data<std::uint16_t>(state_.cache().size_bytes() / step.size.layers * layer.index),
                       step.cache_tokens,
                       prompt_tokens,
                       step.size.head_dim,
                       model_->tokens().data<std::int32_t>(),
                       step.choices - 1});
  }
}

Operations FastPath::plan(int prompt_tokens, int step) const {
  if (prompt_tokens < 1 || prompt_tokens + step >= model_->stack().capacity().context_tokens)
    throw std::out_of_range("a step is beyond the capacity that the layers were given");
  kernels::decode::InPlaceParams params{.step = state_.params_at(step, prompt_tokens + step),
                                        .segments = segments_.data<kernels::decode::Segment>(),
                                        .first_segments = first_segments_.data<int>(),
                                        .embedding_slab_stride_bytes = model_->embedding().layout.slab_stride_bytes,
                                        .is_fp8 = model_->stack().shard().is_fp8()};
  params.step.stream_offsets = stream_offsets_.data<std::uint64_t>();
  params.step.formats = formats_.data<kernels::decode::LayerFormats>();
  params.step.vectors = vectors_.data<float>();
  params.step.logits = model_->logits().data();
  for (const Phase phase : kPhases) {
    // The inputs are not scaled here, as the batched kernels' FP8 ones are.
    const WeightMatrix& matrix = matrix_at(*model_, {0, phase});
    params.scales[static_cast<int>(phase)] =
        matrix.type == kernels::Element::e4m3 ? matrix.output_scale * kernels::kFp8ActivationScale : 1;
  }
  Operations operations;
  if (step == 0)
    operations.push_back({.name = "hand over", .enqueue = [this, prompt_tokens] { hand_over(prompt_tokens); }});
  operations.push_back({"decode step", kernel_, {"UBLKCP", "HMMA.16816"}, [this, params] {
                          kernel_.launch(state_.launch_shape(), params);
                        }});
  return operations;
}

}  // namespace assay::engine::decode
