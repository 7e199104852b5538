#pragma once

#include <functional>
#include <vector>

#include "predict/cost/step_check.hpp"
#include "schedule/traffic.hpp"

namespace assay::predict {

inline constexpr double kLoadCheckTolerance = 0.07;

// The first so many requests of the trace that was served, at this rate or else at its own.
using TraceRequests = std::function<schedule::Workload(std::optional<double> requests_per_s, std::int64_t requests)>;

// Replays the requests of a `measure generation --rate` or `--trace` run through the scheduler, with steps timed by the
// profile, and compares the medians, the p99s and the time for each output token. Several GPUs, an FP8 cache, models
// that are not in the built-in list, and traces when `trace` is empty, are passed over. Another trace is an InputError.
std::vector<StepComparison> check_simulated_load(const record::Run& profile, const record::Run& load,
                                                 const TraceRequests& trace = nullptr);

}  // namespace assay::predict
