#pragma once

#include <array>
#include <optional>
#include <string>

namespace assay::run {

// Holds a GPU's mean power at a share of its limit by resting between rounds of work. It changes no setting.
class Pacer {
 public:
  Pacer(double power_share, double limit_w) : share_(power_share), limit_w_(limit_w), duty_(power_share) {}

  void observe(double power_w, double time_s);
  double rest_after(double work_s) const { return work_s * (1 / duty_ - 1); }

 private:
  double share_;
  double limit_w_;
  double duty_;
  std::optional<double> observed_s_;
};

// The rate of work while busy, by fifths of a burn.
class RateHistory {
 public:
  explicit RateHistory(double duration_s) : duration_s_(duration_s) {}

  // Rounds may differ, so only whole laps of them are compared.
  void add(double elapsed_s, double flop, double busy_s, bool ends_lap);
  double flop() const { return total_.flop; }
  double busy_rate() const { return total_.rate(); }
  // The last fifth against the second, since the first is spent warming up: -0.1 is a tenth slower.
  std::optional<double> drift() const;

 private:
  struct Effort {
    double flop = 0;
    double busy_s = 0;

    double rate() const { return flop / busy_s; }
    void add(const Effort& more) { *this = {flop + more.flop, busy_s + more.busy_s}; }
  };

  double duration_s_;
  Effort total_;
  Effort lap_;
  std::array<Effort, 5> fifths_{};
};

// Empty unless the rate fell by more than 15%, or is more than 15% under the median of like GPUs.
std::string slowness(std::optional<double> drift, std::optional<double> share_of_siblings);

}  // namespace assay::run
