#pragma once

#include <string_view>

#include "predict/cost/steady_state.hpp"
#include "schedule/summary.hpp"

namespace assay::predict {

// What a result measures. Rates are for one replica; MLPerf's, and power, are for one GPU.
enum class Metric { tokens_per_s, tpot_s, ttft_s, mlperf_tokens_per_s, power_w, itl_s, joules_per_token };
// The first so many are fitted.
inline constexpr std::size_t kFittedMetricCount = 5;

enum class Statistic { mean, p50, p90, p99 };

std::string_view name_of(Metric metric);
std::string_view name_of(Statistic statistic);

double statistic_of(const schedule::Latency& latency, Statistic statistic);

// The schedule's throughput or time, once the residual factors are applied.
double fitted_figure(const Schedule& schedule, const Knobs& knobs, Metric metric,
                     Statistic statistic = Statistic::mean);
double fitted_quantile(const Schedule& schedule, const Knobs& knobs, Metric metric, double quantile);

// The throughput of a fixed number of clients, which Little's law ties to their two fitted times.
double fitted_clients_rate(const Schedule& schedule, const Knobs& knobs, double output_tokens);

// The figure that it cannot beat.
double roofline_of(const Schedule& schedule, Metric metric, Statistic statistic = Statistic::mean);

bool beats(Metric metric, double value, double other);

}  // namespace assay::predict
