#include "run/burn/pacing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace assay::run {

// Integral control, slow enough for a sensor that reports a one-second average.
void Pacer::observe(double power_w, double time_s) {
  constexpr double kGainPerS = 0.7;
  constexpr double kLeastDuty = 0.02;
  const double interval_s = std::clamp(time_s - observed_s_.value_or(time_s), 0.0, 1.0);
  observed_s_ = time_s;
  if (share_ < 1)
    duty_ = std::clamp(duty_ * (1 + kGainPerS * interval_s * (share_ - power_w / limit_w_)), kLeastDuty, 1.0);
}

void RateHistory::add(double elapsed_s, double flop, double busy_s, bool ends_lap) {
  total_.add({flop, busy_s});
  lap_.add({flop, busy_s});
  if (!ends_lap) return;
  fifths_.at(std::min<std::size_t>(4, static_cast<std::size_t>(5 * elapsed_s / duration_s_)))
      .add(std::exchange(lap_, {}));
}

std::optional<double> RateHistory::drift() const {
  // In a shorter burn, the second fifth still runs faster than the power limit will allow.
  constexpr double kShortestS = 5;
  if (duration_s_ < kShortestS || fifths_[1].flop == 0 || fifths_[4].flop == 0) return std::nullopt;
  return fifths_[4].rate() / fifths_[1].rate() - 1;
}

std::string slowness(std::optional<double> drift, std::optional<double> share_of_siblings) {
  constexpr double kTolerated = 0.15;
  if (drift && *drift < -kTolerated) return fmt::format("its rate fell by {:.0f}% during the burn", -100 * *drift);
  if (!share_of_siblings || *share_of_siblings >= 1 - kTolerated) return "";
  return fmt::format("it ran at {:.0f}% of its siblings' median rate", 100 * *share_of_siblings);
}

}  // namespace assay::run
