#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "health/finding.hpp"
#include "record/sensor_history.hpp"

// When a low clock is a fault. A healthy GPU lowers its clock only to hold its power limit.
namespace assay::health {

inline constexpr std::array<std::string_view, 4> kHarmfulThrottles = {"hardware_slowdown", "software_thermal",
                                                                      "hardware_thermal", "power_brake"};

inline constexpr double kNearThermalLimitC = 83;
inline constexpr double kSamePowerLimitShare = 0.99;

bool is_harmful_throttle(std::string_view reason);

// How much of a series of samples showed something.
struct Occurrence {
  double samples = 0;
  double of_samples = 0;
  double span_s = 0;  // Of the whole series; zero when it is unknown.
};

// For a state that a healthy GPU can pass through: a fault when it lasts, a doubt when there are too few samples to
// tell, and otherwise a note.
Severity severity_by_duration(const Occurrence& seen);

// Nothing for a harmless reason, or one that was never seen.
std::optional<Finding> throttle_finding(std::string_view reason, const Occurrence& seen);

// Of the driver's count of the time that the reason has held since it loaded.
std::optional<Finding> past_throttle_finding(std::string_view reason, double total_s);

// One moment, or the mean of a few. What the source does not give is empty.
struct ClockReading {
  std::optional<double> sm_clock_hz;
  std::optional<double> max_clock_hz;
  std::optional<double> power_w;
  std::optional<double> power_limit_w;
  bool is_working = false;  // It is busy or gives a throttle reason, so a low clock is not idleness.
};

// A chassis or a fault that holds the clock down can give "power cap" as its reason, but the GPU then draws far less.
bool is_clamped(const ClockReading& reading);
double clamped_samples(const record::SensorHistory& history, double start_s, double end_s,
                       const record::Device& device);
std::optional<Finding> clamp_finding(const Occurrence& seen);

// A small cap saves power at little cost. Under a deep one the GPU cannot give the figures that it was sold with.
std::optional<Finding> power_limit_finding(std::optional<double> limit_w, std::optional<double> default_w);

}  // namespace assay::health
