#include <gtest/gtest.h>

#include "accept/evidence/sensor_history.hpp"

namespace assay::acceptance {
namespace {

std::uint32_t slowdowns_in(double clock_hz, std::uint64_t clock_events) {
  SensorHistory history;
  history.add({.time_s = 100, .sm_clock_hz = clock_hz, .clock_events = clock_events});
  return history.touching(0, 200).throttled[0];
}

TEST(ClampedClock, APowerCapNearTheLowestClockIsASlowdown) {
  EXPECT_EQ(slowdowns_in(345e6, 0x4), 1);
  EXPECT_EQ(slowdowns_in(1380e6, 0x4), 0);
  EXPECT_EQ(slowdowns_in(345e6, 0x1), 0) << "an idle GPU";
}

}  // namespace
}  // namespace assay::acceptance
