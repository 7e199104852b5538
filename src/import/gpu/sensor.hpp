#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace assay::importing {

enum class Sensor {
  power,
  temperature,
  memory_temperature,
  sm_clock,
  memory_clock,
  utilization,
  power_limit,
  memory_total,
  pcie_generation,
  pcie_width,
  ecc_corrected,
  ecc_uncorrected,
  row_remap_pending,
  row_remap_failed,
  ecc_lifetime,
  ecc_enabled,
  rows_remapped,
  default_power_limit,
  max_sm_clock,
  max_pcie_generation,
  max_pcie_width,
  thermal_slowdown_us,
  power_brake_us,
  power_cap,
  hardware_slowdown,
  software_thermal,
  hardware_thermal,
  power_brake,
};
inline constexpr std::size_t kSensorCount = static_cast<std::size_t>(Sensor::power_brake) + 1;

// One GPU at one moment, in nvidia-smi's units.
struct SensorSample {
  std::array<std::optional<double>, kSensorCount> readings;
  std::size_t line = 0;

  std::optional<double>& operator[](Sensor sensor) { return readings.at(static_cast<std::size_t>(sensor)); }
  std::optional<double> operator[](Sensor sensor) const { return readings.at(static_cast<std::size_t>(sensor)); }
};

}  // namespace assay::importing
