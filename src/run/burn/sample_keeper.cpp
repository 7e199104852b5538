#include "run/burn/sample_keeper.hpp"

#include <algorithm>
#include <utility>

namespace assay::run {

std::optional<record::Telemetry> SampleKeeper::offer(record::Telemetry sample, double interval_s) {
  if (sample.time_s <= kept_s_) return std::nullopt;
  hottest_c_ = std::max(hottest_c_, sample.temperature_c);
  // Only a reason's first sighting is stored out of turn, so the share of samples is still the share of time.
  const std::uint64_t new_events = sample.clock_events.value_or(0) & ~clock_events_kept_;
  if (new_events == 0 && sample.time_s < kept_s_ + interval_s) return std::nullopt;
  clock_events_kept_ |= new_events;
  kept_s_ = sample.time_s;
  sample.temperature_c = std::exchange(hottest_c_, std::nullopt);
  return sample;
}

}  // namespace assay::run
