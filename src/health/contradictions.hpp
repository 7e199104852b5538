#pragma once

#include <optional>
#include <vector>

#include "health/finding.hpp"
#include "record/run.hpp"

namespace assay::health {

// How a record's figure disagrees with the rest of that record, as one that was edited does.
std::optional<Finding> contradiction_in(const record::Record& record);

// The first such record of each GPU, node or link. None of the run's figures can then be trusted.
std::vector<Finding> contradictions_in(const record::Run& run);

}  // namespace assay::health
