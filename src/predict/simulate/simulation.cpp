#include "predict/simulate/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "predict/simulate/modelled_executor.hpp"
#include "schedule/scheduler.hpp"

namespace assay::predict {
namespace {

// Past this many, more replicas even out random arrivals little more, so drawn traffic is run on a share of them.
constexpr std::int64_t kEnoughReplicas = 8;
constexpr double kEnoughInFlight = 2000;
// So that twenty requests lie beyond the 99th percentile.
constexpr double kFewestRequests = 2000;
constexpr double kRequestsPerSlot = 6;
constexpr double kRequestsPerClient = 10;

// How many of the deployment's equal parts there are, of which one is simulated.
double parts_of(const Deployment& deployment, const Traffic& traffic, const Schedule& steady) {
  if (traffic.trace || traffic.requests > 0) return 1;
  const std::int64_t replicas = deployment.layout.replicas;
  if (deployment.prefill) return std::gcd(replicas, deployment.prefill->replicas);
  const double wanted = std::clamp<double>(std::floor(kEnoughInFlight / steady.running), 1, kEnoughReplicas);
  const double clients = traffic.has_concurrency() ? traffic.concurrency : replicas;
  return clients >= replicas ? std::max(1.0, replicas / wanted) : 1;
}

struct DrawnRun {
  schedule::Workload workload;
  schedule::SummaryOptions summary;
};

// A stated count of requests, a closed loop and a burst are measured whole, as a benchmark measures them. The other
// loads stand for a steady state, so their start and end are left out.
DrawnRun draw_run(Traffic traffic, double parts, double running, std::int64_t context_tokens) {
  DrawnRun run;
  traffic.concurrency = std::max(1.0, std::round(traffic.concurrency / parts));
  traffic.requests_per_s /= parts;
  if (traffic.load == Load::max_throughput) {
    traffic.load = Load::steady_batch;
    traffic.concurrency = std::ceil(1.5 * running);
    run.summary.counts_queue = false;
  }
  double requests = traffic.requests;
  if (requests == 0 && traffic.load == Load::burst) requests = traffic.concurrency;
  if (requests == 0 && traffic.load == Load::closed_loop) requests = kRequestsPerClient * traffic.concurrency;
  if (requests == 0) {
    const double slots = traffic.has_concurrency() ? traffic.concurrency : running;
    // Bursts come fewer and larger, so it takes more requests to see as many.
    const double fewest = kFewestRequests / std::clamp(traffic.burstiness, 0.2, 1.0);
    requests = std::min<double>(std::max(fewest, kRequestsPerSlot * slots), kMaxSimulatedRequests);
    run.summary.warm_up = run.summary.cool_down = std::clamp(1.5 * slots / requests, 0.05, 0.3);
  }
  if (requests > kMaxSimulatedRequests) {
    throw InputError(fmt::format("This needs {:.0f} requests to be simulated, and the limit is {}. Give fewer.",
                                 requests, kMaxSimulatedRequests));
  }
  run.workload = schedule::draw_workload(traffic, std::llround(requests), context_tokens);
  return run;
}

// A pipeline runs as one worker for each micro-batch, with a share of the cache and the time of the whole pass.
class ModelledPool {
 public:
  ModelledPool(const Deployment& deployment, std::int64_t replicas, const schedule::Request& longest,
               const Knobs& knobs, double slowdown, const SimulationOptions& options)
      : cache_(rank_cache_of(deployment, longest.input_tokens, longest.output_tokens)),
        micro_batches_(micro_batches_of(deployment, longest)),
        executor_(deployment, knobs, workers_of(deployment, replicas), slowdown, options.poll) {
    const Engine& engine = find_engine(deployment.engine);
    const BatchLimits limits = batch_limits_of(deployment);
    pool_ = {.executor = &executor_,
             .workers = workers_of(deployment, replicas),
             .ranks = static_cast<std::int32_t>(deployment.layout.attention_ranks()),
             .cache = cache_.size,
             .batching = {.max_sequences = static_cast<std::int32_t>(std::max(1.0, std::round(limits.slots(knobs)))),
                          .max_step_tokens = static_cast<std::int32_t>(limits.chunk_tokens),
                          .admission = engine.reserved_output >= 1 ? schedule::Admission::whole_request
                                                                   : schedule::Admission::prompt,
                          .mixes_phases = engine.mixes_phases,
                          .plans_ahead = true}};
    // The fit may find the pool smaller, but never too small for a request that fits in memory.
    const double longest_tokens = longest.input_tokens + longest.output_tokens + kMaxDraftTokens;
    const double one_request = schedule::blocks_for(cache_.size, static_cast<std::int32_t>(longest_tokens));
    pool_.cache.blocks = std::max(one_request, cache_.size.blocks * knobs[Knob::cache_pool] / micro_batches_);
  }

  ModelledPool(const ModelledPool&) = delete;
  ModelledPool& operator=(const ModelledPool&) = delete;

  const schedule::Pool& pool() const { return pool_; }
  const ModelledExecutor& executor() const { return executor_; }
  double block_bytes() const { return cache_.block_bytes; }

 private:
  static std::int32_t micro_batches_of(const Deployment& deployment, const schedule::Request& longest) {
    if (deployment.layout.pp == 1 || find_engine(deployment.engine).splits_by_layer) return 1;
    const double held = fit_memory(deployment, longest.input_tokens, longest.output_tokens).max_requests /
                        deployment.layout.attention_ranks();
    return static_cast<std::int32_t>(std::clamp<double>(held, 1, deployment.layout.pp));
  }

  std::int32_t workers_of(const Deployment& deployment, std::int64_t replicas) const {
    if (replicas * micro_batches_ * deployment.layout.attention_ranks() > kMaxSimulatedRanks)
      throw InputError(fmt::format("At most {} workers can be simulated. Give fewer replicas.", kMaxSimulatedRanks));
    return static_cast<std::int32_t>(replicas * micro_batches_);
  }

  RankCache cache_;
  std::int32_t micro_batches_;
  ModelledExecutor executor_;
  schedule::Pool pool_;
};

// What the fit finds first tokens to take beyond their steps is spent here too.
schedule::FrontEnd front_end_of(const Knobs& knobs, const Traffic& traffic, const Schedule& steady, double ranks) {
  // It also streams every running request's tokens. In a burst none runs yet, and requests queue for it in turn.
  const double host_s =
      traffic.load == Load::burst ? request_front_end_s(knobs, traffic.input.mean) : steady.first_token.front_end_s;
  const double unexplained_s =
      (knobs[Knob::first_token_factor] - 1) * (host_s + steady.first_token.prefill_s + steady.first_token.step_wait_s);
  return {.latency_s = std::max(0.0, host_s + unexplained_s) * knobs[Knob::residual_factor],
          .request_s = knobs[Knob::front_end_request] / ranks};
}

}  // namespace

bool needs_simulation(const Traffic& traffic) {
  if (traffic.load == Load::static_batch) return false;
  return traffic.load == Load::trace || traffic.load == Load::burst || traffic.input.variation > 0 ||
         traffic.output.variation > 0 || traffic.requests > 0 ||
         (traffic.load == Load::request_rate && traffic.burstiness != 1);
}

Simulation simulate(const Deployment& deployment, const Traffic& traffic, const Knobs& knobs, const Schedule& steady,
                    const SimulationOptions& options) {
  const std::int64_t context_tokens = deployment.model.max_context_tokens;
  const double parts = parts_of(deployment, traffic, steady);
  const std::int64_t replicas = std::llround(deployment.layout.replicas / parts);
  const schedule::Request longest = schedule::longest_request(traffic, context_tokens);
  DrawnRun drawn;
  if (!traffic.trace) {
    drawn = draw_run(traffic, parts, steady.running * replicas, longest.input_tokens + longest.output_tokens + 1);
  }
  const schedule::Workload& workload = traffic.trace ? traffic.trace->workload : drawn.workload;

  const double stages = find_engine(deployment.engine).splits_by_layer ? 1 : deployment.layout.pp;
  const double bubble = 1 + knobs[Knob::pipeline_bubble] * std::log2(std::clamp(steady.running, 1.0, stages));
  const ModelledPool serving(deployment, replicas, longest, knobs, bubble, options);
  const Layout entry = deployment.prefill.value_or(deployment.layout);
  schedule::Cluster cluster{.serving = serving.pool(),
                            .front_end = front_end_of(knobs, traffic, steady, entry.attention_ranks()),
                            .routing = deployment.routing,
                            .speculation = deployment.speculation,
                            .prefix_hit = traffic.prefix_hit,
                            .seed = traffic.seed};
  if (traffic.trace) {
    cluster.early_stop = {options.stops_past.ttft_s.value_or(HUGE_VAL), options.stops_past.tpot_s.value_or(HUGE_VAL),
                          std::ssize(workload.requests) / 100 + 2};
  }
  std::optional<ModelledPool> prefill;
  if (deployment.prefill) {
    const double slowdown = knobs[Knob::prefill_pool] * (1 + knobs[Knob::pipeline_bubble] * std::log2(entry.pp));
    prefill.emplace(prefill_pool_of(deployment), std::llround(entry.replicas / parts),
                    schedule::Request{.input_tokens = longest.input_tokens + longest.output_tokens}, knobs, slowdown,
                    options);
    cluster.prefill = prefill->pool();
    cluster.transfer = {knobs[Knob::handover],
                        prefill->block_bytes() / entry.pp / cache_transfer_bandwidth(deployment)};
  }

  const schedule::Outcome outcome = schedule::serve(workload, cluster);
  drawn.summary.limits = options.limits;
  Simulation result{.summary = schedule::summarise(workload, outcome, drawn.summary),
                    .requests = std::ssize(workload.requests),
                    .preemptions = outcome.preemptions,
                    .peak_cache_use = std::min(1.0, outcome.peak_cache_use),
                    .cache_bound_share = outcome.cache_bound_s / (outcome.end_s * cluster.serving.workers),
                    .timeline = schedule::timeline_of(workload, outcome, options.timeline_slices)};
  schedule::Summary& summary = result.summary;
  for (double* figure : {&summary.requests_per_s, &summary.input_tokens_per_s, &summary.output_tokens_per_s,
                         &summary.goodput_tokens_per_s, &summary.mean_in_flight, &summary.mean_running}) {
    *figure *= parts;
  }
  // The whole run's work for each request, at the rate of the part that is measured.
  const auto use = [&](double (ModelledExecutor::*at_peak_s)() const) {
    const double gpu_s = (serving.executor().*at_peak_s)() + (prefill ? (prefill->executor().*at_peak_s)() : 0);
    return std::min(1.0, gpu_s / result.requests * summary.requests_per_s / deployment.gpus());
  };
  result.mfu = use(&ModelledExecutor::flop_at_peak_s);
  result.bandwidth_use = use(&ModelledExecutor::bytes_at_peak_s);
  return result;
}

}  // namespace assay::predict
