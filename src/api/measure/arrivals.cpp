#include "api/measure/arrivals.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "schedule/trace.hpp"

namespace assay::api {

constexpr double kDefaultArrivalsS = 30;

schedule::Workload requests_of(const run::Arrivals& arrivals, std::int64_t input_tokens, std::int64_t output_tokens) {
  if (!arrivals.trace) {
    const schedule::Traffic traffic{.load = schedule::Load::request_rate,
                                    .input = {static_cast<double>(input_tokens)},
                                    .output = {static_cast<double>(output_tokens)},
                                    .requests_per_s = arrivals.requests_per_s.value()};
    schedule::check_traffic(traffic);
    return schedule::draw_workload(
        traffic, arrivals.requests.value_or(std::llround(std::ceil(traffic.requests_per_s * kDefaultArrivalsS))));
  }
  schedule::Traffic traffic =
      schedule::traffic_of(std::make_shared<schedule::Trace>(schedule::read_trace(*arrivals.trace)));
  if (arrivals.requests_per_s) {
    if (traffic.requests_per_s == 0)
      throw InputError({"--rate"}, "cannot scale a trace whose requests all arrive at once", "Leave it out");
    traffic = schedule::at_rate(traffic, *arrivals.requests_per_s);
  }
  schedule::Workload workload = traffic.trace->workload;
  const auto early = std::ranges::count_if(
      workload.requests, [](const schedule::Request& request) { return request.arrival_s <= kDefaultArrivalsS; });
  workload.requests.resize(std::min<std::int64_t>(std::ssize(workload.requests), arrivals.requests.value_or(early)));
  return workload;
}

}  // namespace assay::api
