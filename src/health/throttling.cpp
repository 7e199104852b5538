#include "health/throttling.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.hpp"

namespace assay::health {

bool is_harmful_throttle(std::string_view reason) { return std::ranges::count(kHarmfulThrottles, reason) > 0; }

Severity severity_by_duration(const Occurrence& seen) {
  constexpr double kFewestLastingSamples = 3;
  constexpr double kLastingShare = 0.01;
  constexpr double kLastingS = 60;
  constexpr double kMomentS = 2;
  constexpr double kSuspectShare = 0.25;
  const double share = seen.samples / std::max(1.0, seen.of_samples);
  if (seen.span_s > 0 && share * seen.span_s < kMomentS) return Severity::note;
  const bool lasts = share >= kLastingShare || share * seen.span_s >= kLastingS;
  if (lasts && seen.samples >= kFewestLastingSamples) return Severity::fault;
  return (lasts && seen.samples > 1) || share >= kSuspectShare || share * seen.span_s >= kLastingS ? Severity::doubt
                                                                                                   : Severity::note;
}

std::optional<Finding> throttle_finding(std::string_view reason, const Occurrence& seen) {
  if (seen.samples <= 0 || !is_harmful_throttle(reason)) return std::nullopt;
  // These two halve the clock to protect the hardware. The others also show for a moment when the clock changes.
  const bool is_emergency = reason == "hardware_thermal" || reason == "power_brake";
  return make_finding(FindingKind::throttling, is_emergency ? Severity::fault : severity_by_duration(seen),
                      fmt::format("throttled by {} in {} of {} samples", reason, format_number(seen.samples, 9),
                                  format_number(seen.of_samples, 9)));
}

std::optional<Finding> past_throttle_finding(std::string_view reason, double total_s) {
  if (total_s < 1) return std::nullopt;
  return make_finding(
      FindingKind::throttling, Severity::doubt,
      fmt::format("throttled by {} for {} since the driver loaded", reason, format_quantity(total_s, "s")));
}

bool is_clamped(const ClockReading& reading) {
  constexpr double kNearLowestClockHz = 450e6;
  constexpr double kLowClockShare = 0.5;
  constexpr double kLowPowerShare = 0.75;
  if (!reading.is_working || !reading.sm_clock_hz) return false;
  if (*reading.sm_clock_hz < kNearLowestClockHz) return true;
  return reading.max_clock_hz && reading.power_w && reading.power_limit_w &&
         *reading.sm_clock_hz < kLowClockShare * *reading.max_clock_hz &&
         *reading.power_w < kLowPowerShare * *reading.power_limit_w;
}

double clamped_samples(const record::SensorHistory& history, double start_s, double end_s,
                       const record::Device& device) {
  double samples = 0;
  for (const record::SensorSummary& slot : history.slots()) {
    const record::SensorRange& clock = slot.throttled_clock_hz;
    if (clock.count == 0 || slot.last_s < start_s || slot.first_s > end_s) continue;
    if (is_clamped({clock.mean(), device.sm_clock_max_hz, slot.mean_power_w(), device.power_limit_w, true})) {
      samples += clock.count;
    } else if (is_clamped({.sm_clock_hz = clock.least, .is_working = true})) {
      ++samples;
    }
  }
  return samples;
}

std::optional<Finding> clamp_finding(const Occurrence& seen) {
  if (seen.samples <= 0) return std::nullopt;
  return make_finding(FindingKind::clamped_clock, severity_by_duration(seen),
                      fmt::format("its clock was held far down while it worked, in {} of {} samples",
                                  format_number(seen.samples, 9), format_number(seen.of_samples, 9)));
}

std::optional<Finding> power_limit_finding(std::optional<double> limit_w, std::optional<double> default_w) {
  if (!limit_w || !default_w || *limit_w >= kSamePowerLimitShare * *default_w) return std::nullopt;
  // The clock under load goes about as the square root of the power, so at 80% it nears the check's failing margin.
  const double share = *limit_w / *default_w;
  const Severity severity = share < 0.6 ? Severity::fault : share < 0.8 ? Severity::doubt : Severity::note;
  return make_finding(FindingKind::power_limit, severity,
                      fmt::format("the power limit is {}, under the default of {}", format_quantity(*limit_w, "W"),
                                  format_quantity(*default_w, "W")));
}

}  // namespace assay::health
