// Whether a figure has fallen from its own past, by a step or a drift. docs/fleet.md gives the method.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "fleet/status/tracks.hpp"

namespace assay::fleet {

// A smaller loss is not reported, however sure. It leaves room for a loss of 3% to be measured a little low.
inline constexpr double kLeastLoss = 0.02;

// What a kind of figure does on healthy GPUs, as shares of it. They stand in until a fleet has shown its own.
struct UsualSpread {
  double between_checks = 0;
  double between_gpus = 0;
  bool depends_on_host = false;  // So a low figure is only a note.
};

UsualSpread usual_spread_of(const Series& series);

struct Noise {
  double deviation = 0;  // A standard deviation, as a share of the figure.
  double tail = 1;       // How many times further than that suggests a single check can stray.
};

// Learns a figure's noise from check to check, over all the GPUs of one model.
class NoisePool {
 public:
  void add(std::span<const Point> points);
  Noise noise(const UsualSpread& usual) const;

 private:
  static constexpr std::size_t kChecksBack = 52;
  std::array<std::vector<double>, kChecksBack> changes_;  // By how many checks ago.
};

struct Loss {
  double share = 0;
  double before = 0;
  double now = 0;
  std::size_t first_low = 0;  // Where the low points that end the track begin.
  bool is_confirmed = false;  // By a second check.
};

// A cheap test that most tracks fail, after which find_loss would give nothing.
bool could_hold_loss(std::span<const Point> points);

std::optional<Loss> find_loss(std::span<const Point> points, Noise noise);

// The median of some points, of which there is at least one.
double level_of(std::span<const Point> points);

}  // namespace assay::fleet
