#include "predict/calibrate/fit_sample.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay::predict {

namespace {

bool is_fitted(const Observation& observation) {
  return observation.measured && !observation.duplicate && observation.trust > 0 && observation.is_of_fitted_kind() &&
         (observation.metric != Metric::power_w || observation.deployment().gpu.tdp_w);
}

}  // namespace

void correct_for_simulation(std::vector<Observation>& results) {
  const Calibration priors;
  std::optional<std::size_t> last_case;
  ServingEstimates steady;
  ServingEstimates simulated;
  for (Observation& result : results) {
    const ServingTest* test = result.serving();
    if (test == nullptr || !is_fitted(result) || !needs_simulation(test->traffic)) continue;
    if (result.case_key != last_case) {
      const ServingCase serving(test->deployment, test->traffic, test->provenance, priors);
      if (!serving.memory().fits()) continue;
      steady = serving.steady_estimate();
      simulated = serving.simulated_estimate({}, false);
      last_case = result.case_key;
    }
    result.simulated_over_steady = figure_of(simulated, result).value / figure_of(steady, result).value;
  }
}

std::optional<FitSample> FitSample::of(const Observation& observation) {
  if (!is_fitted(observation)) return std::nullopt;
  std::vector<MlperfCandidate> layouts;
  if (const ServingTest* test = observation.serving()) {
    const SteadyStateModel model(test->deployment, true_traffic(test->deployment, test->traffic, test->provenance));
    if (model.memory().fits()) layouts.push_back({test->deployment.layout, model});
  } else {
    layouts = mlperf_candidates(*observation.mlperf());
  }
  if (layouts.empty()) return std::nullopt;
  return FitSample(observation, std::move(layouts));
}

FitSample::FitSample(const Observation& observation, std::vector<MlperfCandidate> layouts)
    : results_{{&observation}}, layouts_(std::move(layouts)) {
  if (const ServingTest* test = observation.serving())
    traffic_ = replica_traffic(test->traffic, test->deployment.layout);
}

bool FitSample::absorb(const Observation& observation) {
  if (observation.serving() == nullptr || observation.case_key != first().case_key || !is_fitted(observation))
    return false;
  results_.push_back({&observation});
  return true;
}

std::vector<Scope> FitSample::scopes() const {
  const ServingTest* test = first().serving();
  if (test != nullptr) return serving_scopes(test->deployment, test->traffic.load, test->provenance);
  return mlperf_scopes(first().deployment(), first().mlperf()->submission, first().mlperf()->gpus);
}

void FitSample::choose_layout(const Knobs& knobs) {
  if (layouts_.size() > 1) chosen_ = &best_candidate(layouts_, knobs, first().mlperf()->workload) - layouts_.data();
}

template <class Take>
void FitSample::for_each_residual(const Knobs& knobs, const Take& take) {
  const MlperfCandidate& layout = layouts_[chosen_];
  if (const MlperfCase* system = first().mlperf()) {
    const double rate = layout.tokens_per_s(knobs, system->workload) / knobs[Knob::residual_factor];
    take(results_.front(), std::log(first().measured_metric() / rate));
    return;
  }
  const Schedule schedule = layout.steady_state.run(knobs, traffic_.load, traffic_.concurrency,
                                                    traffic_.requests_per_s * knobs[Knob::residual_factor]);
  for (Result& result : results_) {
    const Observation& row = *result.observation;
    double figure = fitted_figure(schedule, knobs, row.metric);
    if (row.metric == Metric::tokens_per_s && traffic_.has_concurrency())
      figure = fitted_clients_rate(schedule, knobs, layout.steady_state.output_tokens());
    if (row.metric == Metric::power_w) {
      figure = gpu_power_w(row.deployment(), knobs, figure * schedule.flop_at_peak_s, figure * schedule.bytes_at_peak_s)
                   .value();
    }
    take(result, std::log(row.measured_metric() / (figure * row.simulated_over_steady)));
  }
}

void FitSample::update_residuals(const Knobs& knobs) {
  for_each_residual(knobs, [](Result& result, double residual) { result.residual = residual; });
}

// Only to save time: a knob that is not used has no slope.
bool FitSample::uses(Knob knob) const {
  using enum Knob;
  const auto is_among = [&](std::initializer_list<Knob> knobs) { return std::ranges::count(knobs, knob) > 0; };
  const Deployment& deployment = first().deployment();
  const Layout& layout = layouts_[chosen_].layout;
  const MlperfCase* system = first().mlperf();
  if (is_among({waiting_power, memory_power, tensor_power, quantised_power}))
    return std::ranges::any_of(results_,
                               [](const Result& some) { return some.observation->metric == Metric::power_w; });
  if (is_among({token_tail, prompt_tail})) return system != nullptr;
  if (is_among({draft_layers, draft_floor}))
    return deployment.speculation.draft_tokens > 0 || (system != nullptr && system->workload.draft_tokens > 0);
  if (is_among({prefill_pool, handover})) return deployment.prefill || layouts_[chosen_].has_prefill_pool;
  if (is_among({bunching, lockstep, first_token_steps, first_token_host, first_token_client, opening_burst})) {
    const bool is_queued = system == nullptr && traffic_.load != Load::max_throughput;
    return is_queued || knob == bunching;
  }
  if (is_among({collective_latency, collective_ramp, collective_transfer, pcie_transfer, all_to_all_latency}))
    return layout.tp * layout.pp > 1 || deployment.prefill;
  if (is_among({narrow_cache_read, fp8_attention, fp8_prefill_attention})) return deployment.precision.kv.bits < 16;
  if (is_among({expert_read, expert_matrix, expert_skew, expert_imbalance, expert_floor}))
    return deployment.model.is_moe();
  if (knob == front_end_request) return traffic_.load == Load::burst;
  if (knob == rank_alignment) return layout.attention_dp;
  return knob != pipeline_bubble || layout.pp > 1;
}

void FitSample::update_slopes(Knobs knobs, const KnobSet& wanted) {
  // Wide enough to see across the corner where a KV pool fills.
  constexpr double kStep = 0.01;
  const double factor = std::exp(kStep);
  for (Result& result : results_) result.slopes = {};
  for (std::size_t index = 0; index < kKnobCount; ++index) {
    if (!wanted[index] || !uses(static_cast<Knob>(index))) continue;
    const double value = std::exchange(knobs.values[index], knobs.values[index] * factor);
    for_each_residual(knobs, [&](Result& result, double residual) {
      result.slopes.values[index] = (result.residual - residual) / kStep;
    });
    knobs.values[index] = value;
  }
}

}  // namespace assay::predict
