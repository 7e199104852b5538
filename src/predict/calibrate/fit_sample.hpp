#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "predict/results/observation.hpp"

namespace assay::predict {

// The fit differentiates the formulas. For each result whose traffic needs the scheduler, this notes once, at the
// priors, how far the scheduler departs from them. Call it before fitting.
void correct_for_simulation(std::vector<Observation>& results);

using KnobSet = std::bitset<kKnobCount>;

// The results of one measured case, as functions of the knobs. It refers to the observations, which must outlive it.
class FitSample {
 public:
  struct Result {
    const Observation* observation = nullptr;
    double residual = 0;  // The logarithm of measured over modelled.
    Knobs slopes;         // How the logarithm of the modelled figure moves with that of each knob.
  };

  // Nothing for a row with no measurement, a duplicate, a percentile, one with no trust, or a case that does not fit in
  // memory.
  static std::optional<FitSample> of(const Observation& observation);

  // Takes in another figure of the same case, if this is one.
  bool absorb(const Observation& observation);

  const std::vector<Result>& results() const { return results_; }
  std::vector<Scope> scopes() const;

  // MLPerf does not record layouts, so the one that is best under these knobs is assumed until the next call.
  void choose_layout(const Knobs& knobs);

  void update_residuals(const Knobs& knobs);
  // Needs the residuals at the same knobs.
  void update_slopes(Knobs knobs, const KnobSet& wanted);

 private:
  FitSample(const Observation& observation, std::vector<MlperfCandidate> layouts);

  const Observation& first() const { return *results_.front().observation; }
  template <class Take>
  void for_each_residual(const Knobs& knobs, const Take& take);
  bool uses(Knob knob) const;

  std::vector<Result> results_;
  std::vector<MlperfCandidate> layouts_;
  std::size_t chosen_ = 0;
  Traffic traffic_;  // Of one replica.
};

}  // namespace assay::predict
