// Sums a model's operations into the few figures that StepModel::cost needs.
#include <algorithm>
#include <cmath>

#include "predict/cost/engine.hpp"
#include "predict/cost/step_model.hpp"

namespace assay::predict {
namespace {

// Choosing experts is followed by counting and sorting their tokens.
constexpr double kKernelsToChooseExperts = 3;
// Shared experts run on a second stream beside the routed ones, which hides most of their kernels' floors.
constexpr double kSharedExpertFloorShare = 0.3;

// Their launches are in Knob::special_attention_floor.
bool is_special_attention(model::Role role) {
  using enum model::Role;
  constexpr model::Role kRoles[] = {compress,  latent_norm,  expand_cache, index_query,
                                    index_key, index_scores, output_gate};
  return std::ranges::count(kRoles, role) > 0;
}

}  // namespace

model::Lowering lowering_of(const Deployment& deployment) {
  return {deployment.model, deployment.precision, deployment.layout.parallelism()};
}

AttentionWork attention_work(model::Lowering& lowering, const model::Sequences& sequences) {
  AttentionWork work;
  for (const model::Operation& operation : lowering.lower(sequences)) {
    if (operation.as<model::Attend>() == nullptr && operation.as<model::Recurrence>() == nullptr) continue;
    work.bytes += operation.repeats * operation.cache_bytes;
    work.flop += operation.repeats * operation.flop;
  }
  return work;
}

StepModel::StepModel(const Deployment& deployment) : StepModel(deployment, 1, 1) {}

StepModel::StepModel(const Deployment& deployment, double prompt_tokens, double context_tokens, double cached_tokens,
                     double length_variation)
    : kernel_times_(deployment.profile ? deployment.profile->kernel_times : nullptr),
      layout_(deployment.layout),
      draft_tokens_(deployment.speculation.draft_tokens),
      layers_(deployment.model.layers.size()),
      memory_(memory_ceiling(deployment)),
      read_power_share_(read_power_share(deployment)),
      attention_rate_(matrix_ceiling(deployment, hardware::NumberType::bf16)),
      decodes_in_fp8_(deployment.precision.kv.name == "fp8" && deployment.gpu.peak(hardware::NumberType::fp8)),
      decode_attention_rate_(decodes_in_fp8_ ? matrix_ceiling(deployment, hardware::NumberType::fp8) : attention_rate_),
      fabric_(fabric_between(deployment.gpu, layout_.tp)),
      stage_fabric_(fabric_between(deployment.gpu, layout_.tp * layout_.pp)),
      narrow_cache_(deployment.precision.kv.bits < 16),
      new_prompt_tokens_(prompt_tokens - cached_tokens) {
  model::Lowering lowering = lowering_of(deployment);
  count_operations(deployment, lowering);
  decode_attention_ = attention_work(lowering, {.cached_tokens = context_tokens, .new_tokens = tokens_per_sequence()});
  // Long prompts hold more than their share of the tokens: the mean token is in one of (1 + variation^2) times the
  // mean.
  const double stretch = 1 + length_variation * length_variation;
  const model::Sequences prompt{.phase = model::Phase::prefill,
                                .cached_tokens = stretch * cached_tokens,
                                .new_tokens = stretch * new_prompt_tokens_};
  attention_flop_per_prompt_token_ = attention_work(lowering, prompt).flop / prompt.new_tokens;
}

// A step of one token gives each operation's work for one row.
void StepModel::count_operations(const Deployment& deployment, model::Lowering& lowering) {
  for (const model::Operation& operation : lowering.lower(model::Sequences{})) {
    if (const auto* gemm = operation.as<model::Gemm>()) {
      count_gemm(deployment, operation, gemm->weights, 1.0 * gemm->n * gemm->k);
    } else if (const auto* routed = operation.as<model::ExpertGemm>()) {
      count_gemm(deployment, operation, routed->weights, 1.0 * routed->n * routed->k);
      visit_chance_ = routed->visit_chance;
      experts_per_rank_ = routed->experts;
    } else if (const auto* collective = operation.as<model::Collective>()) {
      count_collective(deployment, operation, *collective);
    } else if (operation.as<model::Elementwise>() != nullptr) {
      elementwise_bytes_[static_cast<std::size_t>(operation.rows)] += operation.repeats * operation.activation_bytes;
    }
    count_kernels(operation);
  }
  const Engine& engine = find_engine(deployment.engine);
  for (Gemms& gemms : gemms_) {
    gemms.narrowness /= gemms.flop_per_token;
    if (gemms.arithmetic_bits < 16) gemms.rate.sustained /= engine.narrow_gemm_time;
  }
  for (double& bytes : elementwise_bytes_) bytes *= engine.activation_traffic;
}

void StepModel::count_gemm(const Deployment& deployment, const model::Operation& operation,
                           const model::WeightFormat& format, double area) {
  if (area == 0) return;
  const hardware::NumberType type = arithmetic_type(deployment.gpu, format);
  const double bits = std::min(bits_of(type), 16);
  const bool is_routed = operation.as<model::ExpertGemm>() != nullptr;
  const bool widened = format.bits < bits;
  auto like = std::ranges::find_if(gemms_, [&](const Gemms& known) {
    return known.rows == operation.rows && known.is_routed == is_routed && known.type == type &&
           known.widened == widened;
  });
  if (like == gemms_.end())
    like = gemms_.insert(like, {operation.rows, is_routed, widened, type, bits, matrix_ceiling(deployment, type)});
  const double flop = operation.repeats * operation.flop;
  like->bytes += operation.repeats * operation.held_bytes;
  like->flop_per_token += flop;
  like->narrowness += flop * 4096 / std::sqrt(area);

  // A norm quantises its own output, but those of attention and of an activation take a kernel each.
  if (bits == 16 || operation.group < 0) return;
  const bool is_expert = is_routed || operation.part == model::Part::shared_experts;
  if (is_expert) routing_kernels_ += operation.repeats * (is_routed ? 1 : kSharedExpertFloorShare);
  if (!is_expert && (operation.role == model::Role::output || operation.role == model::Role::down))
    layer_kernels_ += operation.repeats;
}

// In a ring, each rank sends all but its own share of the data: once to gather or scatter, and twice to reduce.
void StepModel::count_collective(const Deployment& deployment, const model::Operation& operation,
                                 const model::Collective& collective) {
  using Kind = model::Collective::Kind;
  const bool is_send = collective.kind == Kind::send;
  const double passes = (collective.kind == Kind::all_reduce ? 2 : 1) * (1 - 1.0 / collective.ranks);
  double bytes = collective.size_bytes * (is_send ? 1 : passes);
  // Tokens travel to their experts already quantised, and come back in 16 bits.
  if (operation.role == model::Role::dispatch)
    bytes *= std::min(bits_of(arithmetic_type(deployment.gpu, deployment.precision.weights)), 16) / 16.0;
  auto like = std::ranges::find_if(collectives_, [&](const Collectives& known) {
    return known.rows == operation.rows && known.bytes_per_token == bytes && known.kind == collective.kind;
  });
  if (like == collectives_.end()) like = collectives_.insert(like, {operation.rows, bytes, collective.kind});
  like->count += operation.repeats;
}

void StepModel::count_kernels(const model::Operation& operation) {
  using enum model::Role;
  const auto* attention = operation.as<model::Attend>();
  const bool runs_in_decode = attention == nullptr || attention->phase == model::Phase::decode;
  if (operation.group < 0 || !runs_in_decode || operation.as<model::Collective>() != nullptr) return;
  const double repeats = operation.repeats;
  if (operation.role == attend) {
    cache_streams_per_sequence_ = std::max<double>(cache_streams_per_sequence_, attention ? attention->kv_heads : 1);
    if (attention != nullptr && attention->is_latent) latent_layers_ += repeats;
  }
  if (operation.role == recur) recurrent_layers_ += repeats;
  if (operation.role == index_scores) indexer_layers_ += repeats;

  if (operation.role == choose_experts) {
    expert_layers_ += repeats;
    routing_kernels_ += kKernelsToChooseExperts * repeats;
  } else if (operation.role == router || operation.role == dispatch || operation.role == combine ||
             operation.part == model::Part::shared_experts) {
    routing_kernels_ += repeats * (operation.part == model::Part::shared_experts ? kSharedExpertFloorShare : 1);
  } else if (!is_special_attention(operation.role)) {
    layer_kernels_ += repeats;
  }
}

}  // namespace assay::predict
