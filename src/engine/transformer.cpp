#include "engine/transformer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "core/error.hpp"
#include "engine/gguf_weights.hpp"
#include "kernels/rowwise/rowwise.hpp"

namespace assay::engine {
namespace {

LayerStack make_stage(KernelCache& kernel_cache, const TransformerSetup& setup) {
  const Placement& at = setup.placement;
  if (at.pp > setup.model.layers.size()) {
    throw InputError(fmt::format("{} has {} layers, too few for {} pipeline stages", setup.model.name,
                                 setup.model.layers.size(), at.pp));
  }
  if (setup.stored != nullptr) {
    if (at.tp > 1)
      throw InputError({"--gpus"}, "GGUF weights cannot be split by tensor parallelism",
                       "Use one GPU, or --pp with a stage for each");
    model::decode::require_batchable(*setup.stored);
  }
  const auto first_layer_of = [&](int stage) { return static_cast<int>(setup.model.layers.size() * stage / at.pp); };
  const int first = first_layer_of(at.pp_rank);
  return {kernel_cache,   model::LayerShard(setup.model, at.tp, at.tp_rank, setup.weights, setup.seed, setup.options),
          first,          first_layer_of(at.pp_rank + 1) - first,
          setup.capacity, setup.all_reduce,
          setup.stored};
}

gpu::LaunchShape block_for_each(int rows) {
  return {.grid = grid_of(rows), .block = grid_of(kernels::kRowwiseThreads)};
}

}  // namespace

Transformer::Transformer(const gpu::Device& device, const TransformerSetup& setup)
    : placement_(setup.placement),
      all_reduce_(setup.all_reduce),
      kernel_cache_(device, setup.kernels),
      stack_(make_stage(kernel_cache_, setup)),
      own_vocabulary_(kernels::ceil_div(static_cast<int>(setup.model.vocab_size), 16 * placement_.tp) * 16),
      tokens_(sizeof(std::int32_t) * setup.capacity.step_tokens),
      hidden_(sizeof(std::uint16_t) * setup.capacity.step_tokens * setup.model.hidden_size) {
  const bool is_tied = setup.model.tied_embeddings;
  if (is_first_stage() || (is_last_stage() && is_tied))
    embedding_ = make_vocabulary_table(model::LayerTensor::embedding, setup.stored);
  if (is_last_stage()) {
    if (!is_tied) untied_head_ = make_vocabulary_table(model::LayerTensor::head, setup.stored);
    last_hidden_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * setup.capacity.sequences * setup.model.hidden_size);
    logits_ = gpu::DeviceBuffer(sizeof(std::uint16_t) * setup.capacity.sequences * logits_stride());
    logits_.clear();
  }
  device.synchronize();
}

WeightMatrix Transformer::make_vocabulary_table(model::LayerTensor tensor, const model::decode::Model* stored) {
  if (stored != nullptr)
    return load_vocabulary_table(kernel_cache_, *stored,
                                 tensor == model::LayerTensor::head ? stored->head : stored->embedding);
  const model::LayerShard& shard = stack_.shard();
  return make_stacked_matrix(kernel_cache_, kernels::Element::bf16,
                             {{.key = model::tensor_key(shard.seed, 0, tensor),
                               .deviation = static_cast<float>(1 / std::sqrt(shard.hidden)),
                               .first_row = shard.rank * own_vocabulary_,
                               .rows = own_vocabulary_,
                               .columns = shard.hidden,
                               .all_rows = static_cast<int>(shard.model.vocab_size),
                               .all_columns = shard.hidden}});
}

Operations Transformer::plan(const Batch& batch) {
  Operations operations;
  plan(batch, [&](Operation operation) { operations.push_back(std::move(operation)); });
  return operations;
}

void Transformer::plan(const Batch& batch, const std::function<void(Operation)>& take) {
  const auto take_all = [&](Operations operations) {
    for (Operation& operation : operations) take(std::move(operation));
  };
  const PreparedBatch prepared = stack_.prepare(batch);
  if (is_first_stage()) take_all(plan_group(model::Operation::kBeforeLayers, prepared));
  for (std::size_t layer = 0; layer < stack_.layers().size(); ++layer)
    take_all(stack_.plan(layer, prepared, hidden_.data(), hidden_.data()));
  if (is_last_stage()) take_all(plan_group(model::Operation::kAfterLayers, prepared));
}

Operations Transformer::plan_group(int group, const PreparedBatch& batch) {
  Operations operations;
  for (const model::Fusion& fusion : stack_.shard().fusions_of_group(group)) {
    if (fusion.kind == model::Fusion::Kind::embed) {
      add_embedding(operations, batch.tokens);
    } else if (fusion.kind == model::Fusion::Kind::all_reduce) {
      add_all_reduce(operations, hidden_, static_cast<std::size_t>(batch.tokens) * stack_.shard().hidden);
    } else if (fusion.kind == model::Fusion::Kind::head) {
      add_head(operations, batch);
    } else {
      throw std::logic_error("a layer's operation lies outside the layers");
    }
  }
  return operations;
}

void Transformer::add_embedding(Operations& operations, int tokens) {
  if (!embedding_.quantised.empty()) {
    const kernels::QuantisedMatrix& table = embedding_.quantised.front().matrix;
    operations.push_back(
        launch_of("embedding", kernel_cache_.get(kernels::kLookUp), {"STG"},
                  {.grid = grid_of(tokens, table.units_per_tile()), .block = grid_of(kernels::kQuantisedThreads)},
                  kernels::LookUpParams{table, tokens_.data<std::int32_t>(), hidden_.data<std::uint16_t>()}));
    return;
  }
  const kernels::EmbedParams params{
      .tokens = tokens_.data<std::int32_t>(),
      .table = embedding_.values.data<std::uint16_t>(),
      .layout = embedding_.layout,
      .output = hidden_.data<std::uint16_t>(),
      .first_row = placement_.tp_rank * own_vocabulary_,
      .rows = std::min(own_vocabulary_, static_cast<int>(stack_.shard().model.vocab_size)),
      .width = embedding_.depth,
      .wraps = !all_reduce_};
  operations.push_back(
      launch_of("embedding", kernel_cache_.get(kernels::kEmbed), {"LDG.E.128"}, block_for_each(tokens), params));
}

// Each rank writes its own columns among zeros, so the all-reduce gathers them exactly.
void Transformer::add_head(Operations& operations, const PreparedBatch& batch) {
  const int sequences = batch.sequences;
  const model::LayerShard& shard = stack_.shard();
  const std::size_t logit_count = static_cast<std::size_t>(sequences) * logits_stride();
  if (all_reduce_) {
    operations.push_back({.name = "head", .enqueue = [this, logit_count] {
                            kernel_cache_.device().stream().fill(logits_.data(), 0,
                                                                 logit_count * sizeof(std::uint16_t));
                          }});
  }
  const kernels::NormParams last_tokens{.input = hidden_.data<std::uint16_t>(),
                                        .rows = batch.last_rows->data<int>(),
                                        .gains = head().gains.data<float>(),
                                        .inverse_rms = nullptr,
                                        .normalised = {last_hidden_.data(), false},
                                        .width = shard.hidden,
                                        .epsilon = static_cast<float>(shard.model.norm_epsilon)};
  operations.push_back(
      launch_of("head", kernel_cache_.get(kernels::kRmsNorm), {"LDG.E.128"}, block_for_each(sequences), last_tokens));
  operations.back().tables = batch.last_rows;
  stack_.gemms().add(
      operations,
      {.name = "head",
       .input = last_hidden_.data(),
       .tokens = sequences,
       .weights = &head(),
       .epilogue = {
           {logits_.data<std::uint16_t>() + shard.rank * own_vocabulary_, false}, logits_stride(), nullptr, false}});
  add_all_reduce(operations, logits_, logit_count);
  const kernels::ArgmaxParams params{logits_.data<std::uint16_t>(), tokens_.data<std::int32_t>(), logits_stride(),
                                     static_cast<int>(shard.model.vocab_size)};
  operations.push_back(launch_of("head", kernel_cache_.get(kernels::kArgmax), {"LDG.E.128"},
                                 {.grid = grid_of(sequences), .block = grid_of(kernels::kArgmaxThreads)}, params));
}

void Transformer::add_all_reduce(Operations& operations, const gpu::DeviceBuffer& buffer, std::size_t count) const {
  if (all_reduce_)
    operations.push_back(
        {.name = "all-reduce", .enqueue = [this, data = buffer.data(), count] { all_reduce_(data, count); }});
}

}  // namespace assay::engine
