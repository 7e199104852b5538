#include "import/logs/rhythm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace assay::importing {
namespace {

// Enough to tell apart the nodes of any cluster. Later lines are left out.
constexpr double kMostRhythmBits = 64;

// Nodes with one clock can log one event in the same second, but not in the same millisecond.
double bits_in_gap(double gap_us) {
  if (std::fmod(gap_us, 1e3) != 0) return 6;
  return std::fmod(gap_us, 1e6) != 0 ? 1 : gap_us != 0 ? 0.5 : 0;
}

}  // namespace

void Rhythm::add(const Line& line) {
  if (bits_ >= kMostRhythmBits || line.stamp.clock == Clock::none) return;
  std::uint64_t start = 0;
  for (const unsigned char letter : line.text.substr(0, sizeof start)) start = start << 8U | letter;
  const double time_s = line.uptime_s.value_or(line.stamp.seconds);
  const double gap_us = std::round(1e6 * (time_s - last_s_.value_or(time_s)));
  // A message that a timer repeats comes at the same gaps on every node.
  if (start != last_start_) bits_ += bits_in_gap(gap_us);
  // Stored runs hold the digest, so it cannot rest on std::hash.
  for (const std::uint64_t word : {start, std::bit_cast<std::uint64_t>(gap_us)})
    digest_ = std::rotl((digest_ ^ word) * 0x9E3779B97F4A7C15U, 29);
  last_s_ = time_s;
  last_start_ = start;
}

void Rhythm::describe(record::Detail& detail) const {
  if (bits_ == 0) return;
  detail.set(kRhythm, fmt::format("{:016x}", digest_));
  detail.set(kRhythmBits, bits_);
}

}  // namespace assay::importing
