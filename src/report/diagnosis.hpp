#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/health.hpp"

namespace assay::health {

// What the inventory and the sensors show to be wrong. A reading that is absent raises nothing.
std::vector<Check> check_device(const MeasuredGpu& gpu);

// Says how, if the GPU's clock was held far down while the record was measured.
std::optional<std::string> clock_clamp(const Json& inventory, const Record& record);

// Why the record's figure may be low, from what was seen while it was measured.
std::string likely_cause(const MeasuredGpu& gpu, const Record& record);

// The throttle reasons in the record's sensors.
std::vector<std::string> throttles_of(const Record& record);

}  // namespace assay::health
