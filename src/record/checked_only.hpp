#pragma once

#include <string_view>

#include "record/record.hpp"

namespace assay::record {

inline constexpr std::string_view kCheckedOnlyReason = "the output is right; --check-only takes no timings";

// Of `measure --check-only`: its output was right, and no figure was asked for.
inline bool is_checked_only(const Record& record) {
  return record.status == Status::skipped && record.reason == kCheckedOnlyReason;
}

}  // namespace assay::record
