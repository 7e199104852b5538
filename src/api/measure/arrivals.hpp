#pragma once

#include <cstdint>

#include "run/cluster/step_settings.hpp"
#include "schedule/traffic.hpp"

namespace assay::api {

// The same requests every time. Without a trace, each has these lengths. Throws InputError.
schedule::Workload requests_of(const run::Arrivals& arrivals, std::int64_t input_tokens, std::int64_t output_tokens);

}  // namespace assay::api
