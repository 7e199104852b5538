#include "predict/results/metric.hpp"

#include <algorithm>
#include <array>

namespace assay::predict {
namespace {

// The wait for a slot is other requests' decoding, which has only the common factor.
double fitted_first_token_s(const FirstToken& first, const Knobs& knobs) {
  const double own_s = first.total_s() - first.slot_queue_s;
  return (own_s * knobs[Knob::first_token_factor] + first.slot_queue_s) * knobs[Knob::residual_factor];
}

bool is_time(Metric metric) { return metric == Metric::tpot_s || metric == Metric::ttft_s || metric == Metric::itl_s; }

}  // namespace

std::string_view name_of(Metric metric) {
  constexpr std::string_view kNames[] = {"tokens_per_s", "tpot_s", "ttft_s",          "mlperf_tokens_per_s",
                                         "power_w",      "itl_s",  "joules_per_token"};
  return kNames[static_cast<std::size_t>(metric)];
}

std::string_view name_of(Statistic statistic) {
  constexpr std::string_view kNames[] = {"mean", "p50", "p90", "p99"};
  return kNames[static_cast<std::size_t>(statistic)];
}

double statistic_of(const schedule::Latency& latency, Statistic statistic) {
  return std::array{latency.mean_s, latency.p50_s, latency.p90_s, latency.p99_s}[static_cast<std::size_t>(statistic)];
}

double fitted_figure(const Schedule& schedule, const Knobs& knobs, Metric metric, Statistic statistic) {
  if (!is_time(metric)) return schedule.tokens_per_s / knobs[Knob::residual_factor];
  if (statistic != Statistic::mean)
    return fitted_quantile(schedule, knobs, metric, statistic_of({0, 0.5, 0.9, 0.99}, statistic));
  if (metric == Metric::ttft_s) return fitted_first_token_s(schedule.first_token, knobs);
  return schedule.token_s * knobs[Knob::residual_factor] * (metric == Metric::itl_s ? schedule.tokens_per_step : 1);
}

double fitted_quantile(const Schedule& schedule, const Knobs& knobs, Metric metric, double quantile) {
  if (metric == Metric::ttft_s) return fitted_first_token_s(schedule.first_token_at(quantile), knobs);
  return (metric == Metric::itl_s ? schedule.gap_s_at(quantile) : schedule.token_s_at(quantile)) *
         knobs[Knob::residual_factor];
}

double fitted_clients_rate(const Schedule& schedule, const Knobs& knobs, double output_tokens) {
  const double later_s = (output_tokens - 1) * schedule.token_s;
  return schedule.tokens_per_s * (schedule.first_token.total_s() + later_s) /
         (fitted_first_token_s(schedule.first_token, knobs) + later_s * knobs[Knob::residual_factor]);
}

double roofline_of(const Schedule& schedule, Metric metric, Statistic statistic) {
  if (!is_time(metric)) return schedule.roofline_tokens_per_s;
  if (metric == Metric::ttft_s) return schedule.roofline_prefill_s;
  if (metric == Metric::itl_s) return schedule.decode_step.roofline_s();
  if (statistic == Statistic::mean) return schedule.roofline_token_s;
  return std::min(schedule.roofline_token_s, schedule.decode_step.roofline_s() / schedule.tokens_per_step);
}

bool beats(Metric metric, double value, double other) { return is_time(metric) ? value < other : value > other; }

}  // namespace assay::predict
