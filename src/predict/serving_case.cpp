#include "predict/serving_case.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "predict/calibrate/source_habits.hpp"

namespace assay::predict {
namespace {

// Engines and their settings move the KV pool by about this much.
constexpr double kPoolUncertainty = 1.12;
// A queue's mean wait has no bound as its load nears 1, so the slow end of an interval stops here.
constexpr double kHighestUse = 0.98;
// Of the logarithm of a 99th percentile, beyond that of the mean: warm-up, compilation and pauses land in the tail.
constexpr double kTailHalfInterval = 0.45;
// Of a longer trace, only so many requests are run again for the interval.
constexpr std::size_t kMostRequestsRepeated = 50'000;

constexpr Statistic kStatistics[] = {Statistic::mean, Statistic::p50, Statistic::p90, Statistic::p99};

struct LatencyKind {
  Metric metric;
  LatencyEstimates ServingEstimates::* estimates;
  schedule::Latency schedule::Summary::* simulated;
};

constexpr LatencyKind kLatencyKinds[] = {{Metric::ttft_s, &ServingEstimates::ttft_s, &schedule::Summary::ttft},
                                         {Metric::tpot_s, &ServingEstimates::tpot_s, &schedule::Summary::tpot},
                                         {Metric::itl_s, &ServingEstimates::itl_s, &schedule::Summary::itl}};

void widen_to(Estimate& estimate, double figure) {
  estimate.low = std::min(estimate.low, figure);
  estimate.high = std::max(estimate.high, figure);
}

// The stretch of so many requests that arrives in the least time.
Traffic busiest_part_of(const schedule::Trace& trace, std::size_t count, const Traffic& whole) {
  const std::vector<schedule::Request>& requests = trace.workload.requests;
  const auto span_s = [&](std::size_t first) {
    return requests[first + count - 1].arrival_s - requests[first].arrival_s;
  };
  std::size_t busiest = 0;
  for (std::size_t first = 0; first + count <= requests.size(); ++first) {
    if (span_s(first) < span_s(busiest)) busiest = first;
  }
  auto part = std::make_shared<schedule::Trace>(schedule::Trace{.longest = trace.longest});
  schedule::Workload& workload = part->workload;
  for (schedule::Request request : std::span(requests).subspan(busiest, count)) {
    const std::span<const std::uint32_t> ids = trace.workload.prefix_of(request);
    request.arrival_s -= requests[busiest].arrival_s;
    request.first_prefix_id = workload.prefix_ids.size();
    workload.prefix_ids.insert(workload.prefix_ids.end(), ids.begin(), ids.end());
    workload.requests.push_back(request);
  }
  Traffic traffic = whole;
  traffic.trace = std::move(part);
  return traffic;
}

}  // namespace

const Estimate& LatencyEstimates::operator[](Statistic statistic) const {
  return *std::array{&mean, &p50, &p90, &p99}[static_cast<std::size_t>(statistic)];
}

Estimate& LatencyEstimates::operator[](Statistic statistic) {
  return *std::array{&mean, &p50, &p90, &p99}[static_cast<std::size_t>(statistic)];
}

// The two uncertainties are independent, so their logarithms add in quadrature.
Estimate ServingEstimates::joules_per_token(double gpus_in_replica) const {
  const Estimate& power = gpu_power_w.value();
  const Estimate& rate = tokens_per_s;
  const auto margin = [](double first, double second) {
    return std::exp(std::hypot(std::log(first), std::log(second)));
  };
  const double value = power.value * gpus_in_replica / rate.value;
  return {value, value / margin(rate.high / rate.value, power.value / power.low),
          value * margin(rate.value / rate.low, power.high / power.value)};
}

Traffic true_traffic(const Deployment& deployment, Traffic traffic, const Provenance& provenance) {
  const SourceHabits habits = habits_of(provenance.source, deployment.engine);
  if (traffic.trace || habits.length_share == 1 || std::ranges::count(habits.fixed_inputs, traffic.input.mean) > 0)
    return traffic;
  for (Lengths* lengths : {&traffic.input, &traffic.output}) {
    if (lengths->variation > 0) continue;
    *lengths = Lengths::between(std::max(1.0, (2 * habits.length_share - 1) * lengths->mean), lengths->mean);
  }
  return traffic;
}

Traffic replica_traffic(const Traffic& traffic, const Layout& layout) {
  Traffic share = traffic;
  share.concurrency = traffic.has_concurrency() ? std::max(1.0, traffic.concurrency / layout.replicas) : 0;
  share.requests_per_s = traffic.requests_per_s / layout.replicas;
  return share;
}

double busy_replicas(const Traffic& traffic, const Layout& layout) {
  return traffic.has_concurrency() ? std::min<double>(traffic.concurrency, layout.replicas) : layout.replicas;
}

ServingCase::ServingCase(const Deployment& deployment, const Traffic& traffic, const Provenance& provenance,
                         const Calibration& calibration)
    : deployment_(deployment),
      calibration_(calibration),
      traffic_(true_traffic(deployment, traffic, provenance)),
      steady_state_(deployment, traffic_),
      memory_(steady_state_.memory()),
      tuning_(tune(calibration, serving_scopes(deployment, traffic.load, provenance))) {
  if (!memory_.fits() || (traffic.input.variation == 0 && traffic.output.variation == 0)) return;
  const schedule::Request longest = schedule::longest_request(traffic_, deployment.model.max_context_tokens);
  MemoryFit tightest = fit_memory(deployment, longest.input_tokens, longest.output_tokens);
  if (tightest.fits() && deployment.prefill)
    tightest = fit_memory(prefill_pool_of(deployment), longest.input_tokens, 1);
  if (!tightest.fits()) memory_ = tightest;
}

double ServingCase::most_running() const { return steady_state_.run(tuning_.knobs, Load::max_throughput, 0).running; }

double ServingCase::prefill_worker_rate() const {
  return steady_state_.prefill_worker_rate(tuning_.knobs) / tuning_.knobs[Knob::residual_factor];
}

// Running slower by some factor is the same as taking requests faster by it.
Schedule ServingCase::run(const Knobs& knobs, double concurrency, double requests_per_s) const {
  return steady_state_.run(knobs, traffic_.load, concurrency, requests_per_s * knobs[Knob::residual_factor]);
}

double ServingCase::margin(Metric metric, Statistic statistic) const {
  const double tail = statistic == Statistic::p99 ? 1 : (statistic == Statistic::p90 ? 0.5 : 0);
  return std::exp(std::hypot(half_interval(calibration_, tuning_, metric), tail * kTailHalfInterval));
}

// The roofline is that of the formulas' own steps. It bounds the means, and the percentiles of requests of one length.
Estimate ServingCase::with_interval(const Schedule& schedule, Metric metric, Statistic statistic, double value) const {
  const double roofline = roofline_of(schedule, metric, statistic);
  const auto bounded = [&](double figure) { return beats(metric, figure, roofline) ? roofline : figure; };
  const double factor = margin(metric, statistic);
  value = bounded(value);
  return {value, bounded(value / factor), bounded(value * factor)};
}

void ServingCase::add_power(ServingEstimates& estimates) const {
  Knobs knobs = estimates.knobs;
  if (traffic_.has_rate() && !estimates.overloaded) {
    // The count of running requests is about Poisson, and a replica that has none is idle.
    const double running = estimates.simulation
                               ? estimates.simulation->summary.mean_running / deployment_.layout.replicas
                               : estimates.schedule.running - 1;
    knobs[Knob::waiting_power] = std::lerp(knobs[Knob::waiting_power], kIdlePowerShare, std::exp(-running));
  }
  const auto power_w = gpu_power_w(deployment_, knobs, estimates.mfu, estimates.bandwidth_use);
  if (!power_w) return;
  const double factor = margin(Metric::power_w);
  estimates.gpu_power_w = {*power_w, *power_w / factor, std::min(*power_w * factor, deployment_.gpu.tdp_w.value())};
}

// Near a full KV pool or a full load, a small error in either makes a large one in the wait.
void ServingCase::widen_for_queues(ServingEstimates& estimates, double concurrency, double requests_per_s) const {
  for (const bool slow : {false, true}) {
    Knobs knobs = estimates.knobs;
    knobs[Knob::cache_pool] *= slow ? 1 / kPoolUncertainty : kPoolUncertainty;
    knobs[Knob::prefill_pool] *= slow ? kPoolUncertainty : 1 / kPoolUncertainty;
    double rate = requests_per_s;
    if (traffic_.has_rate()) {
      knobs[Knob::residual_factor] *= slow ? margin(Metric::tpot_s) : 1 / margin(Metric::tpot_s);
      const Schedule full = steady_state_.run(knobs, Load::max_throughput, 0);
      const double capacity = full.running / full.service_s / knobs[Knob::residual_factor];
      estimates.may_overload = slow && rate >= capacity;
      rate = std::min(rate, kHighestUse * capacity);
    }
    const Schedule schedule = run(knobs, concurrency, rate);
    for (const LatencyKind& kind : kLatencyKinds) {
      for (const Statistic statistic : kStatistics) {
        widen_to((estimates.*kind.estimates)[statistic],
                 std::max(fitted_figure(schedule, knobs, kind.metric, statistic),
                          roofline_of(schedule, kind.metric, statistic)));
      }
    }
  }
}

ServingEstimates ServingCase::steady_estimate(double concurrency, double requests_per_s) const {
  ServingEstimates result{.schedule = run(tuning_.knobs, concurrency, requests_per_s), .knobs = tuning_.knobs};
  const Schedule& schedule = result.schedule;
  for (const LatencyKind& kind : kLatencyKinds) {
    for (const Statistic statistic : kStatistics) {
      (result.*kind.estimates)[statistic] = with_interval(
          schedule, kind.metric, statistic, fitted_figure(schedule, result.knobs, kind.metric, statistic));
    }
  }
  double rate = fitted_figure(schedule, result.knobs, Metric::tokens_per_s);
  if (traffic_.has_concurrency()) {
    // Little's law again, so that the three figures agree.
    const double later_tokens = steady_state_.output_tokens() - 1;
    const double scheduled_s = schedule.first_token.total_s() + later_tokens * schedule.token_s;
    rate = schedule.tokens_per_s * scheduled_s / (result.ttft_s.mean.value + later_tokens * result.tpot_s.mean.value);
  }
  result.tokens_per_s = with_interval(schedule, Metric::tokens_per_s, Statistic::mean, rate);
  result.overloaded = traffic_.has_rate() && schedule.cap != Schedule::Cap::none;
  if (traffic_.has_rate() && !result.overloaded) result.tokens_per_s = {rate, rate, rate};
  result.mfu = std::min(1.0, result.tokens_per_s.value * schedule.flop_at_peak_s);
  result.bandwidth_use = std::min(1.0, result.tokens_per_s.value * schedule.bytes_at_peak_s);
  add_power(result);
  if (traffic_.load != Load::max_throughput && !result.overloaded)
    widen_for_queues(result, concurrency, requests_per_s);
  return result;
}

ServingEstimates ServingCase::steady_estimate() const {
  const Traffic share = replica_traffic(traffic_, deployment_.layout);
  // A trace whose requests all arrive at one moment has no rate.
  return steady_estimate(share.concurrency, std::max(1e-9, share.requests_per_s));
}

void ServingCase::widen_by_simulation(ServingEstimates& estimates, const SimulationOptions& options) const {
  const bool is_long = traffic_.trace && traffic_.trace->workload.requests.size() > kMostRequestsRepeated;
  const Traffic traffic = is_long ? busiest_part_of(*traffic_.trace, kMostRequestsRepeated, traffic_) : traffic_;
  const auto summary_at = [&](double slowdown, double pool) {
    Knobs knobs = estimates.knobs;
    knobs[Knob::residual_factor] *= slowdown;
    knobs[Knob::cache_pool] *= pool;
    return simulate(deployment_, traffic, knobs, estimates.schedule, {.poll = options.poll}).summary;
  };
  const schedule::Summary central = is_long ? summary_at(1, 1) : estimates.simulation.value().summary;
  const double slow = margin(Metric::tpot_s);
  for (const schedule::Summary& end :
       {summary_at(slow, 1 / kPoolUncertainty), summary_at(1 / slow, kPoolUncertainty)}) {
    for (const LatencyKind& kind : kLatencyKinds) {
      for (const Statistic statistic : kStatistics) {
        Estimate& estimate = (estimates.*kind.estimates)[statistic];
        const double central_s = statistic_of(central.*kind.simulated, statistic);
        if (central_s > 0)
          widen_to(estimate, estimate.value * statistic_of(end.*kind.simulated, statistic) / central_s);
      }
    }
  }
}

ServingEstimates ServingCase::simulated_estimate(const SimulationOptions& options, bool widens_intervals) const {
  ServingEstimates result = steady_estimate();
  // A stated number of requests ends, however fast it arrives.
  if (traffic_.load == Load::request_rate && traffic_.requests > 0) result.overloaded = false;
  if (result.overloaded) return result;
  const Simulation& simulation =
      result.simulation.emplace(simulate(deployment_, traffic_, result.knobs, result.schedule, options));
  const schedule::Summary& summary = simulation.summary;
  for (const LatencyKind& kind : kLatencyKinds) {
    for (const Statistic statistic : kStatistics) {
      Estimate& estimate = (result.*kind.estimates)[statistic];
      const double value = statistic_of(summary.*kind.simulated, statistic);
      const double factor = margin(kind.metric, statistic);
      // Replies of one token have no later ones to time.
      if (value > 0) estimate = {value, value / factor, value * factor};
    }
  }
  const double rate = summary.output_tokens_per_s / busy_replicas(traffic_, deployment_.layout);
  if (!traffic_.has_rate()) {
    result.tokens_per_s = {rate, rate / margin(Metric::tokens_per_s), rate * margin(Metric::tokens_per_s)};
  } else if (traffic_.requests > 0) {
    result.tokens_per_s = {rate, rate, rate};
  }
  const double busy_share = busy_replicas(traffic_, deployment_.layout) / deployment_.layout.replicas;
  result.mfu = std::min(1.0, simulation.mfu / busy_share);
  result.bandwidth_use = std::min(1.0, simulation.bandwidth_use / busy_share);
  add_power(result);
  if (widens_intervals) widen_by_simulation(result, options);
  return result;
}

double ServingCase::share_within(const ServingEstimates& estimates, const schedule::RequestLimits& limits) const {
  const auto share_below = [&](Metric metric, const std::optional<double>& limit_s) {
    if (!limit_s) return 1.0;
    double low = 0;
    double high = 1;
    for (int halving = 0; halving < 12; ++halving) {
      const double middle = (low + high) / 2;
      (fitted_quantile(estimates.schedule, estimates.knobs, metric, middle) <= *limit_s ? low : high) = middle;
    }
    return high == 1 ? high : low;
  };
  return share_below(Metric::ttft_s, limits.ttft_s) * share_below(Metric::tpot_s, limits.tpot_s);
}

}  // namespace assay::predict
