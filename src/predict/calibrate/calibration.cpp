#include "predict/calibrate/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "core/embedded.hpp"

namespace assay::predict {
namespace {

// Errors are fitted as Student's t with four degrees of freedom, 80% of which lies within this many scales.
constexpr double kStudent80 = 1.533;

// Factors on the interval for a set-up that the fit has not seen. These are by Metric, and are chosen so that about 80%
// of a held-out source's results fall inside it.
constexpr std::array<double, kFittedMetricCount> kNewSetUpWidth = {0.85, 0.78, 0.95, 1, 1.45};

// How far a residual factor of a new set-up strays. The fit allows it more, so that it takes up odd set-ups.
double new_set_up_spread(Knob knob) { return knob == Knob::first_token_factor ? 0.15 : 0.12; }

void add_uncertainty(Tuning& tuning, Knob knob, double spread) {
  if (knob == Knob::residual_factor) tuning.residual_variance += spread * spread;
  if (knob == Knob::first_token_factor) tuning.first_token_variance += spread * spread;
}

}  // namespace

Tuning tune(const Calibration& calibration, const std::vector<Scope>& scopes) {
  Tuning tuning;
  Knobs shifts;
  for (const Scope& scope : scopes) {
    const bool is_set_up = scope.kind->name == "set_up";
    if (const auto seen = calibration.offsets.find(scope.name); seen != calibration.offsets.end()) {
      for (const Offset& offset : seen->second) {
        shifts[offset.knob] += scope.weight * offset.shift;
        const double spread = is_set_up ? std::min(offset.spread, new_set_up_spread(offset.knob)) : offset.spread;
        add_uncertainty(tuning, offset.knob, scope.weight * spread);
      }
      continue;
    }
    if (is_set_up) {
      tuning.is_new_set_up = true;
      for (const Knob knob : {Knob::residual_factor, Knob::first_token_factor})
        add_uncertainty(tuning, knob, new_set_up_spread(knob));
      continue;
    }
    const auto learnt = calibration.spreads.find(scope.kind->name);
    for (const auto& [knob, spread] : learnt == calibration.spreads.end() ? scope.kind->knobs : learnt->second) {
      add_uncertainty(tuning, knob, scope.weight * spread);
    }
  }
  tuning.knobs = shifted_knobs(shifts);
  return tuning;
}

double half_interval(const Calibration& calibration, const Tuning& tuning, Metric metric) {
  const auto index = static_cast<std::size_t>(metric == Metric::itl_s ? Metric::tpot_s : metric);
  double variance = std::pow(calibration.noise.at(index), 2);
  if (metric != Metric::power_w) variance += tuning.residual_variance;
  if (metric == Metric::ttft_s) variance += tuning.first_token_variance;
  return kStudent80 * std::sqrt(variance) * (tuning.is_new_set_up ? kNewSetUpWidth.at(index) : 1);
}

const Calibration& builtin_calibration() {
  constexpr std::string_view kFile = "data/calibration.json";
  static const Calibration calibration = parse_calibration(embedded_file(kFile), std::string(kFile));
  return calibration;
}

}  // namespace assay::predict
