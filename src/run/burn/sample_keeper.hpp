#pragma once

#include <optional>

#include "record/telemetry.hpp"

namespace assay::run {

// Thins one GPU's telemetry to a sample each interval, and loses neither a peak of heat nor a kind of throttling.
class SampleKeeper {
 public:
  // The sample to store, if one is due. It has the highest temperature since the last.
  std::optional<record::Telemetry> offer(record::Telemetry sample, double interval_s);

 private:
  double kept_s_ = 0;
  std::optional<double> hottest_c_;
  std::uint64_t clock_events_kept_ = 0;
};

}  // namespace assay::run
