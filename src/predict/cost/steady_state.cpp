#include "predict/cost/steady_state.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/normal.hpp"
#include "schedule/scheduler.hpp"

namespace assay::predict {
namespace {

constexpr double kDeviationsToP99 = 2.326;
// From the simulation, in which tests hold the percentiles that these give.
constexpr double kSteadyBatchScatter = 0.5;
constexpr double kMostFeedback = 0.8;
constexpr double kMostTokenDeviation = 0.8;
constexpr int kRootIterations = 40;
// The prompt length whose tokenising and transfer take as long as the rest of the front end.
constexpr double kFrontEndTokens = 4096;
// The unit of Knob::first_token_client.
constexpr double kStreamTokensPerS = 50;

// The x in [low, high] at which a rising function reaches `target`, by the Illinois method.
template <class Function>
double solve_rising(Function function, double target, double low, double high) {
  double low_error = function(low) - target;
  if (low_error >= 0) return low;
  double high_error = function(high) - target;
  if (high_error <= 0) return high;
  double x = low;
  int last_side = 0;
  for (int iteration = 0; iteration < kRootIterations; ++iteration) {
    x = (low * high_error - high * low_error) / (high_error - low_error);
    const double error = function(x) - target;
    if (std::abs(error) < 1e-6 * target) break;
    const int side = error > 0 ? 1 : -1;
    (side > 0 ? high : low) = x;
    (side > 0 ? high_error : low_error) = error;
    if (side == last_side) (side > 0 ? low_error : high_error) /= 2;
    last_side = side;
  }
  return x;
}

// A quantile of the waits in a queue, where `chance` of them are above 0 and those are exponential.
double queue_wait_at(double mean_s, double chance, double quantile) {
  return chance > 1 - quantile ? mean_s / chance * std::log(chance / (1 - quantile)) : 0;
}

double share_of_odds(double odds) { return odds / (1 + odds); }

double cached_tokens_of(const Traffic& traffic) {
  return std::min(traffic.input.mean - 1, traffic.input.mean * traffic.prefix_hit.value_or(traffic.repeated_share));
}

// Long replies run for longer, so the mean running sequence has one of (1 + variation^2) times the mean.
double running_reply_of(const Traffic& traffic) {
  return traffic.output.mean * (1 + traffic.output.variation * traffic.output.variation);
}

StepModel steps_for(const Deployment& deployment, const Traffic& traffic) {
  return {deployment, traffic.input.mean, traffic.input.mean + running_reply_of(traffic) / 2, cached_tokens_of(traffic),
          traffic.input.variation};
}

}  // namespace

FirstToken Schedule::first_token_at(double quantile) const {
  FirstToken first = first_token;
  // The rest of one step, and all of the next.
  first.step_wait_s *= (1 + quantile) / 1.5;
  if (arrives_at_random) {
    first.prompt_queue_s = queue_wait_at(first.prompt_queue_s, prompt_wait_chance, quantile);
    first.slot_queue_s = queue_wait_at(first.slot_queue_s, slot_wait_chance, quantile);
  } else if (prompt_wait_chance > 0) {
    // The opening burst's waits are spread evenly, from none to twice their mean.
    const double place = std::max(0.0, 1 - (1 - quantile) / prompt_wait_chance);
    first.prompt_queue_s *= 2 * place / prompt_wait_chance;
  }
  return first;
}

double Schedule::token_s_at(double quantile) const {
  return token_s * std::exp(token_deviation * (schedule::normal_quantile(quantile) - token_deviation / 2));
}

double Schedule::gap_s_at(double quantile) const {
  const double mean_step_s = std::lerp(decode_step.total_s, prefill_step.total_s, interrupted_share);
  const StepCost& step = quantile > 1 - interrupted_share ? prefill_step : decode_step;
  return token_s * tokens_per_step * step.total_s / mean_step_s;
}

double request_front_end_s(const Knobs& knobs, double input_tokens) {
  return knobs[Knob::first_token_host] * (1 + input_tokens / kFrontEndTokens);
}

double cache_transfer_bandwidth(const Deployment& deployment) {
  const Fabric fabric = fabric_between(deployment.gpu, deployment.gpus());
  return fabric.kind == Fabric::Kind::network ? std::min(fabric.bandwidth, adapter_bandwidth()) : fabric.bandwidth;
}

SteadyStateModel::SteadyStateModel(const Deployment& deployment, const Traffic& traffic)
    : engine_(&find_engine(deployment.engine)),
      layout_(deployment.layout),
      speculation_(deployment.speculation),
      ranks_(layout_.attention_ranks()),
      input_(traffic.input.mean),
      prompt_(input_ - cached_tokens_of(traffic)),
      output_(traffic.output.mean),
      later_steps_(std::max(output_ - 1, 1e-9) / speculation_.accept_length),
      accept_deviation_(schedule::accept_length_deviation(speculation_) / speculation_.accept_length),
      may_lockstep_(traffic.load == Load::closed_loop && traffic.output.variation == 0 &&
                    speculation_.draft_tokens == 0 && !deployment.prefill),
      limits_(batch_limits_of(deployment)),
      chunk_tokens_(limits_.chunk_tokens),
      memory_(fit_memory(deployment, input_, output_)),
      steps_(steps_for(deployment, traffic)) {
  if (traffic.output.variation > 0 && memory_.fits())
    memory_.max_running = std::max(1.0, fit_memory(deployment, input_, running_reply_of(traffic)).max_running);
  if (traffic.requests > 0) opening_share_ = std::min(1.0, traffic.concurrency / traffic.requests);
  if (!deployment.prefill) return;
  const Deployment pool = prefill_pool_of(deployment);
  const MemoryFit pool_memory = fit_memory(pool, input_, 1);
  if (memory_.fits() && !pool_memory.fits()) memory_ = pool_memory;
  prefill_ = {pool.layout, steps_for(pool, traffic),
              pool_memory.kv_bytes_per_request / cache_transfer_bandwidth(deployment)};
}

// A pipeline holds one micro-batch a stage, and each passes through every layer for each token.
double SteadyStateModel::stages_in_use(double running) const {
  return engine_->splits_by_layer ? 1 : std::clamp<double>(running, 1, layout_.pp);
}

// Micro-batches of unequal length wait for one another. A single one waits for nothing.
double SteadyStateModel::bubble(const Knobs& knobs, double running) const {
  return layout_.pp == 1 ? 1 : 1 + knobs[Knob::pipeline_bubble] * std::log2(stages_in_use(running));
}

// Replies of one length that start together end together, so their clients keep sending together.
double SteadyStateModel::lockstep_share(const Knobs& knobs) const {
  return may_lockstep_ ? share_of_odds(knobs[Knob::lockstep]) : 0;
}

std::pair<double, Schedule::Cap> SteadyStateModel::running_limit(const Knobs& knobs) const {
  using enum Schedule::Cap;
  const double schedulers = stages_in_use(layout_.pp) * ranks_;
  const double slots = limits_.slots(knobs);
  std::pair limit = std::min(std::pair(std::max(1.0, memory_.max_running * knobs[Knob::cache_pool]), kv_cache),
                             std::pair(slots * schedulers, sequences));
  // Requests start no faster than one chunk of prompts a step.
  if (!prefill_)
    return std::min(limit, std::pair(schedulers * (1 + chunk_tokens_ * (later_steps_ + 1) / prompt_), chunk));

  // Those that are being prefilled hold nothing on this worker.
  const Schedule full = pooled(knobs, limit.first);
  limit.first *= std::min(2.0, full.service_s / (full.service_s - full.first_token.prefill_s));
  const auto use = [&](double running) { return running / pooled(knobs, running).service_s * full.prompt_cost_s; };
  const double most = solve_rising(use, 1, 1, limit.first);
  return most < limit.first ? std::pair(most, prefill_pool) : limit;
}

StepCost SteadyStateModel::decode_step(const Knobs& knobs, double batch) const {
  const double own = std::max(1.0, batch / ranks_);
  return steps_.cost(knobs, own, 0, (batch - own) * steps_.tokens_per_sequence());
}

Schedule SteadyStateModel::steady_state(const Knobs& knobs, double running) const {
  return prefill_ ? pooled(knobs, running) : colocated(knobs, running);
}

// In one request's life every other slot of its rank is refilled once, so it sits through all of their prefills.
// Prompts that arrive in step, or by chance in the same one, form a group that shares its chunks. Under data-parallel
// attention a prompt runs on its own rank alone, and a step in which any rank prefills is slow for all of them.
Schedule SteadyStateModel::colocated(const Knobs& knobs, double running) const {
  const double stages = stages_in_use(running);
  const double batch = running / stages;
  const double own = std::max(1.0, batch / ranks_);
  const double lockstep = lockstep_share(knobs);
  const double in_step = 1 + std::lerp(share_of_odds(knobs[Knob::bunching]), 1.0, lockstep) *
                                 (std::clamp(chunk_tokens_ / prompt_, 1.0, own) - 1);
  const double groups = 1 - later_steps_ * std::expm1(-(own / in_step - 1) / (later_steps_ + 1));
  const double group_size = own / groups;
  const double chunks = std::max(1.0, group_size * prompt_ / chunk_tokens_);
  const double chunk = group_size * prompt_ / chunks;
  double interruptions = (groups - 1) * chunks;
  if (batch > own && interruptions < later_steps_) {
    const double other_ranks = std::pow(batch / own, 1 / (1 + knobs[Knob::rank_alignment])) - 1;
    const double other_is_free = std::max(0.0, 1 - groups * chunks / (later_steps_ + chunks));
    interruptions = later_steps_ - (later_steps_ - interruptions) * std::pow(other_is_free, other_ranks);
  }
  const double prefilling_ranks = std::max(1.0, batch * prompt_ / (chunks + interruptions) / chunk);
  const double width = steps_.tokens_per_sequence();
  const double peer_tokens = (batch - own) * width + (prefilling_ranks - 1) * (chunk - group_size * width);

  Schedule schedule;
  schedule.running = running;
  schedule.decode_step = decode_step(knobs, batch);
  schedule.prefill_step = steps_.cost(knobs, own - group_size, chunk, std::max(0.0, peer_tokens));
  schedule.prefill_steps = chunks + interruptions;
  schedule.decode_steps = std::max(0.0, later_steps_ - interruptions);
  schedule.interrupted_share = std::min(1.0, interruptions / later_steps_);
  add_totals(schedule, knobs, chunks, batch);
  // In lockstep the steps that a request waits for hold the prompts of the group before its own.
  const double longer_s = std::max(0.0, schedule.prefill_step.total_s - schedule.token_s);
  schedule.lockstep_wait_s = lockstep * (1 - 1 / groups) * longer_s;
  schedule.first_token.step_wait_s += schedule.lockstep_wait_s;

  // In a burst of prompts every rank has a chunk.
  const StepCost step = ranks_ > 1 ? steps_.cost(knobs, 0, chunk, (ranks_ - 1) * chunk) : schedule.prefill_step;
  const double work_s = step.total_s - step[Term::launch] - step[Term::host] - step[Term::decode_attention];
  schedule.prompt_cost_s =
      work_s * prompt_ / (step.prompt_tokens + step.sequences * width) / ranks_ / stages_in_use(layout_.pp);
  // The count of interruptions in one life is about Poisson, and evener than that when the batch is held steady.
  const double interruption_s = (schedule.prefill_step.total_s - schedule.decode_step.total_s) * chunks;
  const double life_s = later_steps_ * speculation_.accept_length * schedule.token_s;
  const double scatter = kSteadyBatchScatter * std::sqrt(interruptions / chunks) * interruption_s / life_s;
  schedule.token_deviation = std::hypot(schedule.token_deviation, std::clamp(scatter, 0.0, kMostTokenDeviation));
  return schedule;
}

double SteadyStateModel::prefill_worker_rate(const Knobs& knobs) const {
  const PrefillPool& pool = prefill_.value();
  const double ranks = pool.layout.attention_ranks();
  const double step_s = pool.steps.cost(knobs, 0, chunk_tokens_, (ranks - 1) * chunk_tokens_).total_s *
                        (1 + knobs[Knob::pipeline_bubble] * std::log2(pool.layout.pp));
  return pool.layout.pp * ranks * chunk_tokens_ / prompt_ / step_s / knobs[Knob::prefill_pool];
}

// The replica is one decode worker and its share of the prefill pool. `running` counts the requests in both.
Schedule SteadyStateModel::pooled(const Knobs& knobs, double running) const {
  const PrefillPool& pool = prefill_.value();
  const double chunks = std::max(1.0, prompt_ / chunk_tokens_);
  const double chunk = prompt_ / chunks;
  const double stages = stages_in_use(running);

  Schedule schedule;
  schedule.running = running;
  schedule.prefill_steps = chunks;
  schedule.decode_steps = later_steps_;
  schedule.prompt_cost_s = 1.0 * layout_.replicas / pool.layout.replicas / prefill_worker_rate(knobs);
  schedule.first_token.transfer_s = knobs[Knob::handover] + pool.transfer_s;
  // A first guess has the pool idle and everyone decoding; it gives the pool's load and the decode batch.
  const double decode_s = later_steps_ * decode_step(knobs, running / stages).total_s;
  const double service_s = decode_s + chunks * pool.steps.cost(knobs, 0, chunk).total_s;
  const double use = std::min(1.0, running / service_s * schedule.prompt_cost_s);
  const double batch = std::max(1.0, running / stages * decode_s / service_s);
  schedule.prefill_step = pool.steps.cost(knobs, 0, chunk, use * (pool.layout.attention_ranks() - 1) * chunk);
  schedule.decode_step = decode_step(knobs, batch);
  add_totals(schedule, knobs, chunks, batch);
  schedule.first_token.step_wait_s += use * schedule.prefill_step.total_s;

  const double pool_gpus = 1.0 * pool.layout.gpus() / layout_.replicas;
  const double all_gpus = pool_gpus + layout_.tp * layout_.pp;
  const double prefill_gpu_share = chunks * pool.layout.tp / (1 + use * (pool.layout.attention_ranks() - 1));
  const auto per_token = [&](double StepCost::* at_peak_s) {
    return (prefill_gpu_share * schedule.prefill_step.*at_peak_s +
            later_steps_ * layout_.tp / batch * schedule.decode_step.*at_peak_s) /
           (all_gpus * output_);
  };
  schedule.flop_at_peak_s = per_token(&StepCost::mean_flop_at_peak_s);
  schedule.bytes_at_peak_s = per_token(&StepCost::bytes_at_peak_s);
  schedule.input_share = pool_gpus / all_gpus;
  return schedule;
}

// From the two kinds of step and their counts. A request is prefilled in `own_prefill_steps`, and sits through the
// rest.
void SteadyStateModel::add_totals(Schedule& schedule, const Knobs& knobs, double own_prefill_steps,
                                  double batch) const {
  const double running = schedule.running;
  const double later_tokens = later_steps_ * speculation_.accept_length;
  const auto token_time = [&](double prefill_s, double decode_s) {
    return ((schedule.prefill_steps - own_prefill_steps) * prefill_s + schedule.decode_steps * decode_s) / later_tokens;
  };
  const StepCost& prefill = schedule.prefill_step;
  const StepCost& decode = schedule.decode_step;
  const double delay = bubble(knobs, running);
  schedule.tokens_per_step = speculation_.accept_length;
  schedule.token_s = token_time(prefill.total_s, decode.total_s) * delay;
  schedule.token_deviation = accept_deviation_ / std::sqrt(std::max(1.0, later_steps_));
  FirstToken& first = schedule.first_token;
  first.front_end_s = request_front_end_s(knobs, input_) +
                      knobs[Knob::first_token_client] * running / schedule.token_s / kStreamTokensPerS;
  first.step_wait_s = knobs[Knob::first_token_steps] * schedule.token_s * schedule.tokens_per_step * (1 - 1 / running);
  first.prefill_s = own_prefill_steps * prefill.total_s * delay;
  schedule.service_s = first.prefill_s + later_tokens * schedule.token_s;
  schedule.tokens_per_s = running * output_ / schedule.service_s;

  schedule.roofline_prefill_s = own_prefill_steps * prefill.roofline_s();
  schedule.roofline_token_s = token_time(prefill.roofline_s(), decode.roofline_s());
  schedule.roofline_tokens_per_s =
      running * output_ / (schedule.roofline_prefill_s + later_tokens * schedule.roofline_token_s);

  const auto over_life = [&](double StepCost::* time_s) {
    return schedule.prefill_steps * prefill.*time_s + schedule.decode_steps * decode.*time_s;
  };
  schedule.flop_at_peak_s = over_life(&StepCost::mean_flop_at_peak_s) / (batch * output_ * layout_.pp);
  schedule.bytes_at_peak_s = over_life(&StepCost::bytes_at_peak_s) / (batch * output_ * layout_.pp);
  schedule.input_share = std::max(0.0, 1 - later_steps_ * decode.total_s / over_life(&StepCost::total_s));
}

Schedule SteadyStateModel::saturated(const Knobs& knobs) const {
  const auto [limit, cap] = running_limit(knobs);
  Schedule schedule = steady_state(knobs, limit);
  schedule.cap = cap;
  return schedule;
}

// The clients all start at once, so that `opening_share` of a benchmark's requests wait behind half of the others.
Schedule SteadyStateModel::closed_loop(const Knobs& knobs, double clients, double opening_share) const {
  const auto [limit, cap] = running_limit(knobs);
  Schedule schedule = steady_state(knobs, std::min(clients, limit));
  if (clients > limit) schedule.cap = cap;
  FirstToken& first = schedule.first_token;
  schedule.prompt_wait_chance = std::min(1.0, opening_share);
  first.prompt_queue_s = opening_share * std::max(0.0, schedule.running - ranks_) / 2 * schedule.prompt_cost_s;
  first.slot_queue_s = (clients / schedule.running - 1) * schedule.service_s;
  // A prompt that a request waited for before its first token does not interrupt it afterwards.
  const double later_tokens = later_steps_ * speculation_.accept_length;
  const double interrupted_s =
      std::max(0.0, schedule.token_s -
                        schedule.decode_step.total_s * bubble(knobs, schedule.running) / schedule.tokens_per_step);
  const double waited_s = (first.prompt_queue_s + schedule.lockstep_wait_s) / later_tokens;
  const double kept = 1 - std::min(waited_s, interrupted_s / 2) / schedule.token_s;
  schedule.token_s *= kept;
  schedule.roofline_token_s *= kept;
  // Little's law.
  schedule.tokens_per_s = clients * output_ / (first.total_s() + (output_ - 1) * schedule.token_s);
  return schedule;
}

// Only a rough guide, by which the fit finds its slopes: a burst is always simulated. The front end takes the requests
// in turn while the GPU prefills them, and the slower of the two sets the wait.
Schedule SteadyStateModel::burst(const Knobs& knobs, double requests) const {
  Schedule schedule = closed_loop(knobs, requests, 1);
  FirstToken& first = schedule.first_token;
  first.front_end_s = request_front_end_s(knobs, input_);
  first.slot_queue_s /= 2;
  const double in_turn_s = knobs[Knob::front_end_request] * requests / ranks_ / 2;
  const double queued_s = first.prompt_queue_s + first.slot_queue_s;
  first.front_end_s += std::hypot(in_turn_s, queued_s) - queued_s;
  const double last_start_s = 2 * (first.front_end_s + queued_s);
  schedule.tokens_per_s =
      requests * output_ / (last_start_s + first.prefill_s + later_steps_ * schedule.decode_step.total_s);
  return schedule;
}

Schedule SteadyStateModel::open_loop(const Knobs& knobs, double requests_per_s) const {
  const Schedule full = saturated(knobs);
  const double tokens_per_s = requests_per_s * output_;
  if (tokens_per_s >= full.tokens_per_s) return full;
  // A request finds the mean number of others there, so it runs in a batch of one more.
  const auto others_rate = [&](double running) { return (running - 1) / steady_state(knobs, running).service_s; };
  Schedule schedule = steady_state(knobs, solve_rising(others_rate, requests_per_s, 1, full.running));
  schedule.tokens_per_s = tokens_per_s;
  schedule.arrives_at_random = true;

  // Prompts queue as in M/D/1, and slots as in Sakasegawa's approximation of M/D/c.
  const double use = tokens_per_s / full.tokens_per_s;
  const double prompt_use = std::min(use, requests_per_s * schedule.prompt_cost_s);
  const double sharers = prefill_ ? std::max(1.0, 1.0 * layout_.replicas / prefill_->layout.replicas) : 1;
  schedule.prompt_wait_chance = prompt_use;
  schedule.first_token.prompt_queue_s = schedule.prompt_cost_s / sharers * prompt_use / (2 * (1 - prompt_use));
  schedule.slot_wait_chance = std::pow(use, std::sqrt(2 * (full.running + 1)) - 1);
  schedule.first_token.slot_queue_s = full.service_s * schedule.slot_wait_chance / (2 * full.running * (1 - use));

  // The number of others is Poisson, and wider because a fuller batch is slower and so fills further.
  const double others = schedule.running - 1;
  const double feedback = others * std::log(steady_state(knobs, schedule.running + 1).token_s / schedule.token_s);
  const double deviation = std::sqrt(others / (1 - std::clamp(feedback, 0.0, kMostFeedback)));
  const double crowded = std::min(full.running, schedule.running + kDeviationsToP99 * deviation);
  const double spread = std::log(steady_state(knobs, crowded).token_s / schedule.token_s) / kDeviationsToP99;
  schedule.token_deviation = std::min(std::hypot(schedule.token_deviation, spread), kMostTokenDeviation);
  return schedule;
}

Schedule SteadyStateModel::static_batch(const Knobs& knobs, double requests) const {
  const double pool = std::max(1.0, memory_.max_running * knobs[Knob::cache_pool]);
  const double running = std::min(requests, pool);
  const double batch = running / stages_in_use(running);
  const double own = std::max(1.0, batch / ranks_);
  const double chunks = std::max(1.0, own * prompt_ / chunk_tokens_);

  Schedule schedule;
  schedule.running = running;
  if (requests > pool) schedule.cap = Schedule::Cap::kv_cache;
  schedule.decode_step = decode_step(knobs, batch);
  schedule.prefill_step = steps_.cost(knobs, 0, own * prompt_ / chunks, (batch - own) * prompt_ / chunks);
  schedule.prefill_steps = chunks;
  schedule.decode_steps = later_steps_;
  add_totals(schedule, knobs, chunks, batch);
  schedule.first_token = {.prefill_s = schedule.first_token.prefill_s,
                          .slot_queue_s = (requests / running - 1) / 2 * schedule.service_s};
  return schedule;
}

Schedule SteadyStateModel::run(const Knobs& knobs, Load load, double concurrency, double requests_per_s) const {
  if (load == Load::closed_loop)
    return closed_loop(knobs, concurrency, opening_share_.value_or(knobs[Knob::opening_burst]));
  if (load == Load::steady_batch) return closed_loop(knobs, concurrency, 0);
  if (load == Load::burst) return burst(knobs, concurrency);
  if (load == Load::request_rate || load == Load::trace) return open_loop(knobs, requests_per_s);
  if (load == Load::static_batch) return static_batch(knobs, concurrency);
  return saturated(knobs);
}

double SteadyStateModel::throughput_within(const Knobs& knobs, double first_token_limit_s, double token_limit_s) const {
  const auto token_s = [&](double running) { return steady_state(knobs, running).token_s * knobs[Knob::token_tail]; };
  const Schedule schedule = steady_state(knobs, solve_rising(token_s, token_limit_s, 1, running_limit(knobs).first));
  // The longer a prompt takes beside the limit, the fewer may queue, and the more capacity must stand idle.
  const double headroom = knobs[Knob::prompt_tail] * schedule.prompt_cost_s * layout_.pp / first_token_limit_s;
  return schedule.tokens_per_s / (1 + headroom);
}

}  // namespace assay::predict
