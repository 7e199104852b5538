#include "predict/cost/step_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace assay::predict {
namespace {

constexpr std::string_view kTermNames[kTermCount] = {
    "weights", "experts", "decode_attention", "prefill_attention", "elementwise", "collectives", "launch",
    "drafts",  "host"};

// A collective of this many bytes a rank has paid half of its ramp.
constexpr double kHalfRampBytes = 8e6;
// Decode attention gives each sequence and KV head its own thread blocks; this many are a few waves of a large GPU.
constexpr double kHalfOccupancyStreams = 512;
constexpr double kSlowFabricLatencyFactor = 3;
// The GEMM that sets the ceiling keeps the memory this busy, so that much reading is already in its power.
constexpr double kGemmMemoryUse = 0.22;
constexpr double kKernelsPerExpertFloor = 8;
// Latent, sparse and linear attention each take this many times the launching that experts do.
constexpr double kSpecialAttentionLaunching = 4;
// Wider groups run a load balancer, whose copies of popular experts keep them about as even as this many ranks.
constexpr double kMostUnbalancedRanks = 8;

double smooth_max(double first, double second) {
  return std::sqrt(std::sqrt(first * first * first * first + second * second * second * second));
}

double type_factor(const Knobs& knobs, double arithmetic_bits, bool widened) {
  const double narrow = arithmetic_bits == 4 ? knobs[Knob::fp4_matrix] : knobs[Knob::fp8_matrix];
  return knobs[Knob::matrix] * (arithmetic_bits < 16 ? narrow : 1) * (widened ? knobs[Knob::widened_matrix] : 1);
}

constexpr std::size_t index_of(model::Rows rows) { return static_cast<std::size_t>(rows); }

}  // namespace

std::string_view name_of(Term term) { return kTermNames[static_cast<std::size_t>(term)]; }

// A kernel takes the longer of its reading and its arithmetic, and more near the ridge, where neither hides the other.
// Both also draw on one power limit, which the arithmetic alone reaches and the reading nearly does.
double StepModel::add_work(StepCost& step, Term term, double bytes, double read_factor, double flop,
                           const Ceiling& rate, double flop_factor, double ridge) const {
  const double read_s = bytes * read_factor / memory_.sustained;
  const double flop_s = flop * flop_factor / rate.sustained;
  const double powered_s = read_power_share_ * read_s + (1 - kGemmMemoryUse * read_power_share_) * flop_s;
  const double time_s = std::max(std::max(read_s, flop_s) + ridge * std::min(read_s, flop_s), powered_s);
  step[term] += time_s;
  (read_s > flop_s ? step.memory_bound_s : step.compute_bound_s) += time_s;
  step.bytes += bytes;
  step.flop += flop;
  step.bytes_at_peak_s += bytes / memory_.peak;
  step.flop_at_peak_s += flop / rate.peak;
  return time_s;
}

double StepModel::add_dense(StepCost& step, const Knobs& knobs, const Gemms& gemms, double tokens) const {
  const double flop_factor =
      type_factor(knobs, gemms.arithmetic_bits, gemms.widened) * (1 + knobs[Knob::narrow_matrix] * gemms.narrowness);
  return add_work(step, Term::weights, gemms.bytes,
                  1 + knobs[Knob::weight_read] + (gemms.widened ? knobs[Knob::widened_read] : 0),
                  gemms.flop_per_token * tokens, gemms.rate, flop_factor, knobs[Knob::ridge]);
}

void StepModel::add_routed(StepCost& step, const Knobs& knobs, const Gemms& gemms, double tokens) const {
  // With experts' popularity gamma-distributed, of variance `skew`, this share is missed by every token but the first.
  const double skew = knobs[Knob::expert_skew];
  const double missed = std::pow(1 + skew * visit_chance_ * std::max(0.0, tokens - 1), -1 / skew);
  const double visited = 1 - (1 - visit_chance_) * missed;
  // The largest of n normal draws lies about sqrt(2 ln n) deviations above their mean.
  const double ranks = std::min<double>(layout_.ep, kMostUnbalancedRanks);
  const double experts = experts_per_rank_ * layout_.ep / ranks;
  const double busiest = knobs[Knob::expert_imbalance] * std::sqrt(2 * std::log(ranks) / experts);
  const double read_imbalance = 1 + busiest * std::sqrt((1 - visited) / visited);
  const double flop_imbalance = 1 + busiest * std::sqrt(skew + 1 / (visit_chance_ * tokens));
  const double flop_factor = type_factor(knobs, gemms.arithmetic_bits, gemms.widened) *
                             (1 + (knobs[Knob::narrow_matrix] + knobs[Knob::expert_matrix]) * gemms.narrowness);
  add_work(step, Term::experts, gemms.bytes * visited,
           (1 + knobs[Knob::expert_read] + (gemms.widened ? knobs[Knob::widened_read] : 0)) * read_imbalance,
           gemms.flop_per_token * tokens, gemms.rate, flop_factor * flop_imbalance, knobs[Knob::ridge]);
}

void StepModel::add_attention(StepCost& step, const Knobs& knobs, const StepLoad& load) const {
  const double idle_share = 1 / (1 + load.sequences * cache_streams_per_sequence_ / kHalfOccupancyStreams);
  const double read_factor = 1 + knobs[Knob::cache_read] + (narrow_cache_ ? knobs[Knob::narrow_cache_read] : 0) +
                             knobs[Knob::cache_occupancy] * idle_share;
  add_work(step, Term::decode_attention, load.decode_attention.bytes, read_factor, load.decode_attention.flop,
           decode_attention_rate_, knobs[Knob::decode_attention] * (decodes_in_fp8_ ? knobs[Knob::fp8_attention] : 1),
           knobs[Knob::ridge]);
  const double prefill_factor = knobs[Knob::prefill_attention] *
                                (decodes_in_fp8_ ? knobs[Knob::fp8_prefill_attention] : 1) *
                                (indexer_layers_ > 0 ? knobs[Knob::sparse_attention] : 1);
  add_work(step, Term::prefill_attention, 0, 1, load.prefill_attention_flop, attention_rate_, prefill_factor, 0);
}

double StepModel::collectives_s(const Knobs& knobs, const PerToken& tokens) const {
  double total_s = 0;
  for (const Collectives& some : collectives_) {
    const bool is_send = some.kind == model::Collective::Kind::send;
    const Fabric& fabric = is_send ? stage_fabric_ : fabric_;
    const double ranks = is_send ? 2 : layout_.tp;
    const double bytes = some.bytes_per_token * tokens[index_of(some.rows)];
    const double transfer =
        knobs[Knob::collective_transfer] * (fabric.kind == Fabric::Kind::pcie ? knobs[Knob::pcie_transfer] : 1);
    // Each rank writes straight to its peers in an all-to-all, so there is no ring to go round or to fill.
    const bool is_direct = some.kind == model::Collective::Kind::all_to_all;
    const double latency_s =
        (is_direct ? knobs[Knob::all_to_all_latency] : knobs[Knob::collective_latency] * std::sqrt(ranks / 2)) *
        (fabric.kind == Fabric::Kind::direct ? 1 : kSlowFabricLatencyFactor);
    const double ramp_s =
        is_direct ? 0 : knobs[Knob::collective_ramp] * (ranks - 1) / ranks * bytes / (bytes + kHalfRampBytes);
    total_s += some.count * (latency_s + ramp_s + bytes * transfer / fabric.bandwidth);
  }
  return total_s;
}

void StepModel::add_overheads(StepCost& step, const Knobs& knobs, const PerToken& tokens, double head_s) const {
  const double elementwise_bytes = std::inner_product(tokens.begin(), tokens.end(), elementwise_bytes_.begin(), 0.0);
  step[Term::elementwise] = elementwise_bytes * knobs[Knob::elementwise] / memory_.sustained;
  step.memory_bound_s += step[Term::elementwise];
  step[Term::collectives] = collectives_s(knobs, tokens);
  const double batch = std::clamp(tokens[index_of(model::Rows::all_tokens)], 1.0, 256.0);
  const double special_floors =
      latent_layers_ + indexer_layers_ * knobs[Knob::indexer_floor] + recurrent_layers_ * knobs[Knob::recurrence_floor];
  step[Term::launch] = (layer_kernels_ / kKernelsPerLayerFloor * knobs[Knob::layer_floor] +
                        routing_kernels_ / kKernelsPerExpertFloor * knobs[Knob::expert_floor] +
                        special_floors * knobs[Knob::special_attention_floor]) *
                       (1 + knobs[Knob::batch_floor] * std::log2(batch));
  double device_s = std::accumulate(step.terms_s.begin(), step.terms_s.end(), 0.0);
  if (draft_tokens_ > 0) {
    // Drafts are made one after another, each by about one layer and the head. Only the first pass sees the prompts.
    const double layer_s = knobs[Knob::draft_layers] * (device_s - head_s) / layers_;
    const double decoding = 1 - step.prompt_tokens / tokens[index_of(model::Rows::own_tokens)];
    step[Term::drafts] =
        layer_s * (1 + (draft_tokens_ - 1) * decoding) + draft_tokens_ * (head_s + knobs[Knob::draft_floor]);
    device_s += step[Term::drafts];
  }
  // The host prepares the next step while the GPU runs this one, so only what it takes longer shows. Prefill runs
  // outside CUDA graphs, where the host must also launch every kernel.
  const double special_layers = latent_layers_ + indexer_layers_ + recurrent_layers_;
  const double launched_layers =
      layers_ + knobs[Knob::eager_experts] * (expert_layers_ + kSpecialAttentionLaunching * special_layers);
  const double host_s = step.sequences * knobs[Knob::host_overlapped] +
                        (step.prompt_tokens > 0 ? launched_layers * knobs[Knob::eager_layer] : 0);
  step[Term::host] = smooth_max(device_s, host_s) - device_s + knobs[Knob::host_step] +
                     step.sequences * tokens_per_sequence() * knobs[Knob::host_sequence];
}

// Zero where the profile has not timed such weights.
double StepModel::measured_s(const Gemms& gemms, double tokens, double bytes) const {
  const auto& curves = gemms.is_routed ? kernel_times_->expert_byte_s : kernel_times_->gemm_byte_s;
  const auto curve = curves.find(gemms.type == hardware::NumberType::fp16 ? hardware::NumberType::bf16 : gemms.type);
  if (gemms.widened || curve == curves.end() || bytes <= 0) return 0;
  const double x = gemms.is_routed ? gemms.flop_per_token * tokens / bytes : tokens;
  // Past the largest size, time is never taken to grow faster than the work.
  const auto& [last_x, last_s] = *curve->second.rbegin();
  return bytes * std::min(value_at(curve->second, x), last_s * std::max(1.0, x / last_x));
}

// The fit knows how far an engine's kernels fall short of the ceilings on the cards that it has seen. It is not trusted
// to promise more than this card's own kernels gave.
void StepModel::raise_to_measured(StepCost& step, const StepLoad& load, double dense_s, double routed_s) const {
  const double before_s = step.memory_bound_s + step.compute_bound_s;
  double added_s = 0;
  for (const auto& [term, least_s] :
       {std::pair(Term::weights, dense_s),
        {Term::experts, routed_s},
        {Term::decode_attention, load.decode_attention.bytes * kernel_times_->cache_byte_s.value_or(0)},
        {Term::prefill_attention, load.prefill_attention_flop * kernel_times_->prefill_attention_flop_s.value_or(0)}}) {
    added_s += std::max(0.0, least_s - step[term]);
    step[term] = std::max(step[term], least_s);
  }
  for (double* bound_s : {&step.memory_bound_s, &step.compute_bound_s}) *bound_s *= 1 + added_s / before_s;
}

StepCost StepModel::cost(const Knobs& knobs, const StepLoad& load) const {
  const double verified = load.sequences * tokens_per_sequence();
  PerToken tokens{};
  const double own = tokens[index_of(model::Rows::own_tokens)] = verified + load.prompt_tokens;
  const double all = tokens[index_of(model::Rows::all_tokens)] = std::max(own, load.all_tokens);
  tokens[index_of(model::Rows::logit_tokens)] = verified + load.prompts_ended;

  StepCost step{.sequences = load.sequences, .prompt_tokens = load.prompt_tokens};
  double head_s = 0;
  double routed_flop_s = 0;
  double measured_dense_s = 0;
  double measured_routed_s = 0;
  for (const Gemms& gemms : gemms_) {
    const double bytes_before = step.bytes;
    if (gemms.is_routed) {
      add_routed(step, knobs, gemms, all);
      routed_flop_s += gemms.flop_per_token * all / gemms.rate.peak;
    } else {
      const double time_s = add_dense(step, knobs, gemms, tokens[index_of(gemms.rows)]);
      if (gemms.rows == model::Rows::logit_tokens) head_s += time_s;
    }
    if (kernel_times_) {
      (gemms.is_routed ? measured_routed_s : measured_dense_s) +=
          measured_s(gemms, tokens[index_of(gemms.rows)], step.bytes - bytes_before);
    }
  }
  add_attention(step, knobs, load);
  if (kernel_times_) raise_to_measured(step, load, measured_dense_s, measured_routed_s);
  add_overheads(step, knobs, tokens, head_s);
  step.total_s = std::accumulate(step.terms_s.begin(), step.terms_s.end(), 0.0);
  const double balance = std::min(1.0, all / (own * layout_.attention_ranks()));
  step.mean_flop_at_peak_s = routed_flop_s + (step.flop_at_peak_s - routed_flop_s) * balance;
  return step;
}

StepCost StepModel::cost(const Knobs& knobs, double sequences, double prompt_tokens, double peer_tokens) const {
  return cost(knobs, {.sequences = sequences,
                      .prompt_tokens = prompt_tokens,
                      .prompts_ended = prompt_tokens / new_prompt_tokens_,
                      .decode_attention = {sequences * decode_attention_.bytes, sequences * decode_attention_.flop},
                      .prefill_attention_flop = prompt_tokens * attention_flop_per_prompt_token_,
                      .all_tokens = sequences * tokens_per_sequence() + prompt_tokens + peer_tokens});
}

}  // namespace assay::predict
