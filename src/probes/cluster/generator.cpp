#include "probes/cluster/generator.hpp"

#include <algorithm>

#include "kernels/common/random.hpp"
#include "model/gguf/mixes.hpp"
#include "model/ops/counts.hpp"
#include "reference/decode/synthetic_model.hpp"
#include "run/cluster/rank_channel.hpp"

namespace assay::probes::cluster {
namespace {

// Enough to fill a GPU, and few enough that a batch has several parts to keep a pipeline busy.
constexpr int kPrefillTokensPerPass = 4096;
constexpr std::size_t kTokenBytes = sizeof(std::int32_t);

std::vector<std::int32_t> seeded_prompts(std::size_t count, std::int64_t vocabulary) {
  std::vector<std::int32_t> tokens(count);
  for (std::size_t i = 0; i < count; ++i)
    tokens[i] = static_cast<std::int32_t>(kernels::random_bits(5, i) % vocabulary);
  return tokens;
}

engine::Placement placement_of(const run::Generation& generation, int rank) {
  return {.tp = generation.tp, .tp_rank = rank % generation.tp, .pp = generation.pp, .pp_rank = rank / generation.tp};
}

}  // namespace

std::optional<model::decode::Model> quantised_weights(const model::LlmShape& model, const run::Generation& generation) {
  run::report_progress(run::kLongPhaseS);
  if (generation.source.has_weights()) return model::decode::model_from_gguf(model::read_gguf(generation.source.name));
  if (std::ranges::count(model::decode::quantised_mix_names(), generation.dtype) == 0) return std::nullopt;
  model::decode::Model synthetic = reference::decode::plan_synthetic_model(model, generation.dtype);
  reference::decode::fill_synthetic_model(synthetic, 1);
  return synthetic;
}

engine::TransformerSetup setup_for(const model::LlmShape& model, const std::optional<model::decode::Model>& stored,
                                   const run::Generation& generation, int rank) {
  run::report_progress(run::kLongPhaseS);
  return {.model = stored ? stored->shape : model,
          .weights = generation.dtype == "fp8" ? kernels::Element::e4m3 : kernels::Element::bf16,
          .options = {generation.kv_cache == "fp8" ? kernels::Element::e4m3 : kernels::Element::bf16, generation.ep > 1,
                      generation.routing_skew},
          .placement = placement_of(generation, rank),
          .kernels = generation.is_portable ? engine::KernelSet::portable : engine::KernelSet::best,
          .stored = stored ? &*stored : nullptr};
}

Generator::Generator(const gpu::Device& device, const run::Assignment& assignment, const Communicator& everyone,
                     const model::LlmShape& model, bool is_alone)
    : device_(device),
      everyone_(everyone),
      model_(model),
      generation_(assignment.settings.generation.value()),
      is_alone_(is_alone),
      most_sequences_(std::ranges::max(generation_.concurrencies)),
      sequences_per_prefill_(std::clamp(kPrefillTokensPerPass / generation_.input_tokens, 1, most_sequences_)),
      placement_(placement_of(generation_, is_alone ? 0 : everyone.rank())),
      transformer_(device, setup_of(quantised_weights(model, generation_))),
      prompts_(seeded_prompts(static_cast<std::size_t>(most_sequences_) * generation_.input_tokens, model.vocab_size)),
      next_tokens_(kTokenBytes * most_sequences_) {
  next_tokens_.clear();
  if (is_alone || placement_.tp == 1 || placement_.pp == 1) return;
  own_stage_.emplace(device, assignment, "stage." + std::to_string(stage()), placement_.tp_rank, placement_.tp);
}

engine::TransformerSetup Generator::setup_of(const std::optional<model::decode::Model>& stored) {
  engine::TransformerSetup setup = setup_for(model_, stored, generation_, is_alone_ ? 0 : everyone_.rank());
  setup.capacity = {most_sequences_, generation_.input_tokens + generation_.output_tokens,
                    std::max(most_sequences_, sequences_per_prefill_ * generation_.input_tokens)};
  const model::Precision precision{stored ? stored->weight_format() : model::weight_format(generation_.dtype),
                                   model::kv_format(generation_.kv_cache)};
  lowering_.emplace(setup.model, precision, model::Parallelism{placement_.tp, placement_.pp, generation_.ep},
                    placement_.pp_rank);
  if (is_alone_ || placement_.tp == 1) return setup;
  setup.all_reduce = [this](void* values, std::size_t count) {
    if (!skips_all_reduces_) (own_stage_ ? *own_stage_ : everyone_).all_reduce(values, values, count, NcclType::bf16);
  };
  return setup;
}

std::vector<Generator::Pass> Generator::plan_fastest(int batch) {
  if (batch == 1 && !fast_path_) fast_path_ = engine::decode::FastPath::of(transformer_);
  return plan_passes(batch, batch == 1 ? fast_path_.get() : nullptr);
}

std::vector<Generator::Pass> Generator::plan_passes(int batch, const engine::decode::FastPath* fast_path) {
  std::vector<Pass> passes;
  const auto add = [&](const engine::Step& step, double flop_per_sequence) {
    const bool is_fast = fast_path != nullptr && step.cached_tokens > 0;
    passes.push_back({step,
                      is_fast ? fast_path->plan(generation_.input_tokens, step.cached_tokens - generation_.input_tokens)
                              : transformer_.plan(step),
                      step.sequences * flop_per_sequence, is_fast});
  };
  for (int first = 0; first < batch; first += sequences_per_prefill_) {
    add({std::min(sequences_per_prefill_, batch - first), generation_.input_tokens, 0, first},
        model::prefill_flops(model_, generation_.input_tokens));
  }
  for (int cached = generation_.input_tokens; cached < generation_.input_tokens + generation_.output_tokens - 1;
       ++cached) {
    add({batch, 1, cached, 0}, model::decode_flops(model_, cached));
  }
  return passes;
}

std::optional<RoutingSpread> Generator::routing_of(const Pass& pass) const {
  const engine::LayerStack& stack = transformer_.stack();
  const auto has_experts = [&](const engine::Layer& layer) { return stack.shard().has_experts(layer.index); };
  if (std::ranges::none_of(stack.layers(), has_experts)) return std::nullopt;
  return routing_spread(stack, pass.step.tokens());
}

double Generator::model_bytes() const {
  return lowering_->weight_bytes() +
         most_sequences_ * lowering_->cache_bytes(generation_.input_tokens + generation_.output_tokens);
}

double Generator::streamed_bytes(const Pass& pass, const std::optional<RoutingSpread>& routing) const {
  model::Lowering sized = lowering_.value();
  double bytes = 0;
  for (const model::Operation& operation :
       sized.lower({.count = 1.0 * pass.step.sequences, .cached_tokens = 1.0 * pass.step.cached_tokens})) {
    const bool is_routed = routing && operation.as<model::ExpertGemm>() != nullptr;
    const double weight_bytes =
        is_routed ? operation.held_bytes * routing->visited_experts / static_cast<double>(model_.experts().count)
                  : operation.weight_bytes;
    bytes += static_cast<double>(operation.repeats) * (weight_bytes + operation.cache_bytes);
  }
  return bytes;
}

void Generator::copy_tokens(void* to, const void* from, int count) const {
  device_.stream().copy(to, from, kTokenBytes * count);
}

void Generator::capture(std::span<Pass> passes) const {
  // Each step has its own graph, and what one takes of the GPU's memory depends on the driver.
  constexpr double kMostShareOfModel = 0.03;
  if (gpus() > 1 && !is_alone_) return;
  const auto free_bytes = [&] { return static_cast<double>(device_.free_bytes()); };
  const double least_free_bytes = std::max(free_bytes() - kMostShareOfModel * model_bytes(), 0x1p30);
  for (Pass& pass : passes) {
    if (pass.is_prefill() || pass.is_on_fast_path) continue;
    if (free_bytes() < least_free_bytes) return;
    run::report_progress();
    pass.graph.emplace(device_, [&] { engine::enqueue_all(pass.operations); });
  }
}

void Generator::enqueue(const Pass& pass) const {
  const engine::Step& step = pass.step;
  if (pass.is_on_fast_path) {
    if (step.cached_tokens == generation_.input_tokens)
      copy_tokens(transformer_.tokens().data(), next_tokens_.data(), 1);
    return engine::enqueue_all(pass.operations);
  }
  const bool is_first = transformer_.is_first_stage();
  const bool is_last = transformer_.is_last_stage();
  const bool is_piped = placement_.pp > 1 && !is_alone_;
  const int rank = everyone_.rank();
  const int first_to_last = (placement_.pp - 1) * placement_.tp;
  const std::size_t hidden_bytes = sizeof(std::uint16_t) * step.tokens() * model_.hidden_size;
  if (is_piped && !pass.is_prefill()) {
    if (is_last) everyone_.send(next_tokens_.data(), kTokenBytes * step.sequences, rank - first_to_last);
    if (is_first) everyone_.receive(next_tokens_.data(), kTokenBytes * step.sequences, rank + first_to_last);
  }
  // On one stage, a decode step leaves its tokens where the next takes them.
  const bool keeps_tokens = is_first && is_last && !pass.is_prefill();
  if (is_first) {
    const void* tokens = pass.is_prefill() ? prompts_.data(kTokenBytes * step.first_sequence * generation_.input_tokens)
                                           : next_tokens_.data();
    if (!keeps_tokens || step.cached_tokens == generation_.input_tokens)
      copy_tokens(transformer_.tokens().data(), tokens, step.tokens());
  } else {
    everyone_.receive(transformer_.hidden().data(), hidden_bytes, rank - placement_.tp);
  }
  pass.graph ? pass.graph->launch() : engine::enqueue_all(pass.operations);
  if (keeps_tokens) return;
  if (is_last) {
    copy_tokens(next_tokens_.data(kTokenBytes * step.first_sequence), transformer_.tokens().data(), step.sequences);
  } else if (is_piped) {
    everyone_.send(transformer_.hidden().data(), hidden_bytes, rank + placement_.tp);
  }
}

std::span<const std::uint16_t> Generator::result_of(const Pass& pass) const {
  if (transformer_.is_last_stage()) {
    return {transformer_.logits().data<std::uint16_t>(),
            static_cast<std::size_t>(pass.step.sequences) * transformer_.logits_stride()};
  }
  return {transformer_.hidden().data<std::uint16_t>(),
          static_cast<std::size_t>(pass.step.tokens() * model_.hidden_size)};
}

}  // namespace assay::probes::cluster
