// Maximum a posteriori by Gauss-Newton. Results and learnt scopes both follow Student's t, so that one mislabelled run
// or one odd series moves nothing else. The noise of each source and the spread of each kind of scope are estimated
// as the fit goes (MacKay's update), from the training results only.
#include "predict/calibrate/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "core/stats.hpp"
#include "predict/calibrate/fit_sample.hpp"
#include "predict/calibrate/normal_equations.hpp"
#include "predict/calibrate/published.hpp"

namespace assay::predict {
namespace {

constexpr int kFitIterations = 7;
constexpr int kSetUpIterations = 4;
constexpr int kIterationsPerSpreadUpdate = 3;
constexpr double kTailDegrees = 4;
// A stated spread counts for as much as this many fitted scopes, and the starting noise as this many results.
constexpr double kPriorScopes = 4;
constexpr double kPriorResults = 2;
constexpr double kStartingNoise = 0.1;
constexpr double kLeastNoise = 0.03;
// The results of one series share most of their errors, so a long series counts for no more than this many.
constexpr double kResultsPerSeries = 6;
// The terms are only so true; without this the knobs would bend out of their meaning to chase the last few percent.
constexpr double kModelUncertainty = 0.04;

double tail_weight(double squared_deviations) { return (kTailDegrees + 1) / (kTailDegrees + squared_deviations); }

// The logarithm of one scope's factor on one knob.
struct Unknown {
  const ScopeKind* kind = nullptr;
  std::size_t slot = 0;  // In kind->knobs.
  double spread = 0;
  double variance = 0;  // Of the estimate, when spreads were last learnt.
  double tail = 1;      // Below 1 for a scope that strays far.

  Knob knob() const { return kind->knobs[slot].knob; }
  double precision() const { return tail / (spread * spread); }
};

// Results that fall in the same scopes, and so share their knobs.
struct SampleGroup {
  struct Weighting {
    double* noise = nullptr;
    double weight = 0;
  };

  // Calls `visit` with each result and its weighting.
  template <class Visit>
  void for_each(const Visit& visit) {
    auto weighting = weightings.begin();
    for (const FitSample& sample : samples) {
      for (const FitSample::Result& result : sample.results()) visit(result, *weighting++);
    }
  }

  std::vector<std::pair<NormalEquations::Run, double>> scopes;  // With their weights.
  Knobs known_shifts;                                           // Of the scopes that are not fitted.
  KnobSet fitted_knobs;
  std::vector<FitSample> samples;
  std::vector<Weighting> weightings;                // One for each result.
  std::array<double, kFittedMetricCount> counts{};  // Of results, by metric.
};

using ScopesOf = std::vector<Scope> (*)(const FitSample&);

std::vector<Scope> own_scopes(const FitSample& sample) { return sample.scopes(); }

std::vector<Scope> loose_scopes(const FitSample& sample) {
  static const ScopeKind& loose = *std::ranges::find(scope_kinds(), "loose_set_up", &ScopeKind::name);
  std::vector<Scope> scopes = sample.scopes();
  for (Scope& scope : scopes) {
    if (scope.kind->name == "set_up") scope.kind = &loose;
  }
  return scopes;
}

class Fitter {
 public:
  Fitter(const std::vector<const Observation*>& results, const Calibration& base, ScopesOf scopes_of = own_scopes)
      : base_(base), scopes_of_(scopes_of) {
    std::vector<FitSample> samples;
    for (const Observation* result : results) {
      if (!samples.empty() && samples.back().absorb(*result)) continue;
      if (std::optional<FitSample> sample = FitSample::of(*result)) samples.push_back(std::move(*sample));
    }
    std::map<std::string, std::size_t> group_by_scopes;
    for (FitSample& sample : samples) add(std::move(sample), group_by_scopes);
    shifts_.resize(unknowns_.size());
  }

  Calibration run(int iterations = kFitIterations) {
    if (unknowns_.empty()) return {};
    NormalEquations equations(unknowns_.size());
    for (int iteration = 1; iteration <= iterations; ++iteration) {
      reweigh();
      step(equations);
      if (iteration % kIterationsPerSpreadUpdate == 0) learn_spreads(equations);
      loosen_strays();
    }
    reweigh();
    return calibration(equations);
  }

 private:
  void add(FitSample sample, std::map<std::string, std::size_t>& group_by_scopes) {
    const std::vector<Scope> scopes = scopes_of_(sample);
    std::string key;
    for (const Scope& scope : scopes) key += fmt::format("|{}*{}", scope.name, scope.weight);
    const auto [place, is_new] = group_by_scopes.try_emplace(key, groups_.size());
    if (is_new) {
      SampleGroup& group = groups_.emplace_back();
      for (const Scope& scope : scopes) {
        const auto known = base_.offsets.find(scope.name);
        if (known == base_.offsets.end()) {
          group.scopes.emplace_back(run_of(scope), scope.weight);
          for (const KnobSpread& fitted : scope.kind->knobs)
            group.fitted_knobs.set(static_cast<std::size_t>(fitted.knob));
          continue;
        }
        for (const Offset& offset : known->second) group.known_shifts[offset.knob] += scope.weight * offset.shift;
      }
    }
    SampleGroup& group = groups_[place->second];
    for (const FitSample::Result& result : sample.results()) {
      const Observation& row = *result.observation;
      const std::string source = row.serving() != nullptr ? row.serving()->provenance.source : "";
      group.weightings.push_back({&noises_[{row.metric, source + "/" + row.deployment().engine}]});
      ++group.counts.at(static_cast<std::size_t>(row.metric));
    }
    group.samples.push_back(std::move(sample));
  }

  NormalEquations::Run run_of(const Scope& scope) {
    const std::vector<KnobSpread>& knobs = scope.kind->knobs;
    const auto [place, is_new] = runs_.try_emplace(scope.name, NormalEquations::Run{unknowns_.size(), knobs.size()});
    for (std::size_t slot = 0; is_new && slot < knobs.size(); ++slot)
      unknowns_.push_back({scope.kind, slot, knobs[slot].spread});
    return place->second;
  }

  Knobs knobs_of(const SampleGroup& group, const std::vector<double>& shifts) const {
    Knobs total = group.known_shifts;
    for (const auto& [run, weight] : group.scopes) {
      for (std::size_t index = run.first; index < run.first + run.size; ++index) {
        total[unknowns_[index].knob()] += weight * shifts[index];
      }
    }
    return shifted_knobs(total);
  }

  void reweigh() {
    std::map<double*, std::vector<double>> errors;
    for (SampleGroup& group : groups_) {
      const Knobs knobs = knobs_of(group, shifts_);
      for (FitSample& sample : group.samples) {
        sample.choose_layout(knobs);
        sample.update_residuals(knobs);
      }
      group.for_each([&](const FitSample::Result& result, const SampleGroup::Weighting& weighting) {
        errors[weighting.noise].push_back(std::abs(result.residual));
      });
    }
    for (const auto& [noise, sizes] : errors) {
      // Half of Student's t with four degrees of freedom lies within 0.741 scales.
      const double count = sizes.size();
      const double seen = std::max(kLeastNoise, median(sizes) / 0.741);
      *noise = (count * seen + kPriorResults * kStartingNoise) / (count + kPriorResults);
    }
    for (SampleGroup& group : groups_) {
      group.for_each([&](const FitSample::Result& result, SampleGroup::Weighting& weighting) {
        const Observation& row = *result.observation;
        const double share = std::min(1.0, kResultsPerSeries / group.counts[static_cast<std::size_t>(row.metric)]);
        const double variance = std::pow(*weighting.noise, 2) + std::pow(kModelUncertainty, 2);
        weighting.weight = row.trust * share * tail_weight(result.residual * result.residual / variance) / variance;
      });
    }
  }

  // With the residuals as they were last updated.
  double loss(const std::vector<double>& shifts) {
    double total = 0;
    for (std::size_t index = 0; index < shifts.size(); ++index)
      total += unknowns_[index].precision() * shifts[index] * shifts[index];
    for (SampleGroup& group : groups_) {
      group.for_each([&](const FitSample::Result& result, const SampleGroup::Weighting& weighting) {
        total += weighting.weight * result.residual * result.residual;
      });
    }
    return total;
  }

  // Sums the group's equations over its few knobs first, and only then spreads them over its many unknowns.
  void add_equations(SampleGroup& group, NormalEquations& equations, std::vector<double>& gradient) const {
    std::array<Knobs, kKnobCount> products{};
    Knobs pull;
    group.for_each([&](const FitSample::Result& result, const SampleGroup::Weighting& weighting) {
      for (std::size_t row = 0; row < kKnobCount; ++row) {
        const double weighted = weighting.weight * result.slopes.values[row];
        if (weighted == 0) continue;
        pull.values[row] += weighted * result.residual;
        for (std::size_t column = 0; column < kKnobCount; ++column)
          products[row].values[column] += weighted * result.slopes.values[column];
      }
    });
    for (const auto& [rows, row_weight] : group.scopes) {
      for (std::size_t row = rows.first; row < rows.first + rows.size; ++row)
        gradient[row] += row_weight * pull[unknowns_[row].knob()];
      for (const auto& [columns, column_weight] : group.scopes) {
        if (columns.first > rows.first) continue;
        double* entry = equations.block(rows, columns).data();
        for (const KnobSpread& row : unknowns_[rows.first].kind->knobs) {
          const Knobs& line = products[static_cast<std::size_t>(row.knob)];
          for (const KnobSpread& column : unknowns_[columns.first].kind->knobs)
            *entry++ += row_weight * column_weight * line[column.knob];
        }
      }
    }
  }

  void step(NormalEquations& equations) {
    std::vector<double> precisions(shifts_.size());
    std::vector<double> gradient(shifts_.size());
    for (std::size_t index = 0; index < shifts_.size(); ++index) {
      precisions[index] = unknowns_[index].precision();
      gradient[index] = -precisions[index] * shifts_[index];
    }
    for (SampleGroup& group : groups_) {
      const Knobs knobs = knobs_of(group, shifts_);
      for (FitSample& sample : group.samples) sample.update_slopes(knobs, group.fitted_knobs);
      add_equations(group, equations, gradient);
    }
    equations.factorise(precisions);
    const std::vector<double> direction = equations.solve(gradient);
    const double before = loss(shifts_);
    for (const double length : {1.0, 0.5, 0.2, 0.05, 0.01}) {
      std::vector<double> trial = shifts_;
      for (std::size_t index = 0; index < trial.size(); ++index) trial[index] += length * direction[index];
      for (SampleGroup& group : groups_) {
        const Knobs knobs = knobs_of(group, trial);
        for (FitSample& sample : group.samples) sample.update_residuals(knobs);
      }
      if (loss(trial) < before) {
        shifts_ = std::move(trial);
        return;
      }
    }
  }

  void learn_spreads(const NormalEquations& equations) {
    struct Evidence {
      double squares = 0;
      double count = 0;  // Of scopes, each in the measure that the results determine it.
    };
    std::map<const KnobSpread*, Evidence> evidence;
    for (std::size_t index = 0; index < unknowns_.size(); ++index) {
      Unknown& unknown = unknowns_[index];
      if (unknown.kind->is_fixed) continue;
      unknown.variance = equations.inverse_diagonal_entry(index);
      Evidence& sum = evidence[&unknown.kind->knobs[unknown.slot]];
      sum.squares += unknown.tail * shifts_[index] * shifts_[index];
      sum.count += 1 - unknown.variance * unknown.precision();
    }
    for (Unknown& unknown : unknowns_) {
      if (unknown.kind->is_fixed) continue;
      const KnobSpread& stated = unknown.kind->knobs[unknown.slot];
      const Evidence& sum = evidence[&stated];
      unknown.spread =
          std::sqrt((sum.squares + kPriorScopes * stated.spread * stated.spread) / (sum.count + kPriorScopes));
    }
  }

  void loosen_strays() {
    for (std::size_t index = 0; index < unknowns_.size(); ++index) {
      Unknown& unknown = unknowns_[index];
      const double square = shifts_[index] * shifts_[index] + unknown.variance;
      if (!unknown.kind->is_fixed) unknown.tail = tail_weight(square / (unknown.spread * unknown.spread));
    }
  }

  Calibration calibration(const NormalEquations& equations) const {
    Calibration result;
    for (const auto& [name, run] : runs_) {
      std::vector<Offset>& offsets = result.offsets[name];
      std::vector<KnobSpread> spreads;
      for (std::size_t index = run.first; index < run.first + run.size; ++index) {
        const Knob knob = unknowns_[index].knob();
        spreads.push_back({knob, unknowns_[index].spread});
        // No result moves many of them, and only the residual factors' uncertainty is used.
        if (shifts_[index] != 0 || knob == Knob::residual_factor || knob == Knob::first_token_factor)
          offsets.push_back({knob, shifts_[index], 1 / std::sqrt(equations.diagonal_entry(index))});
      }
      const ScopeKind& kind = *unknowns_[run.first].kind;
      if (!kind.is_fixed) result.spreads[std::string(kind.name)] = std::move(spreads);
    }
    std::map<Metric, std::vector<double>> noises_by_metric;
    for (const auto& [key, noise] : noises_) noises_by_metric[key.first].push_back(noise);
    for (const auto& [metric, noises] : noises_by_metric)
      result.noise[static_cast<std::size_t>(metric)] = median(noises);

    std::vector<FittedResult> fitted;
    for (const SampleGroup& group : groups_) {
      for (const FitSample& sample : group.samples) {
        for (const FitSample::Result& some : sample.results()) fitted.push_back({some.observation, some.residual});
      }
    }
    result.results = fitted.size();
    result.published = index_published(fitted);
    return result;
  }

  const Calibration& base_;
  ScopesOf scopes_of_;
  std::vector<Unknown> unknowns_;
  std::vector<double> shifts_;
  std::map<std::string, NormalEquations::Run> runs_;         // By scope.
  std::map<std::pair<Metric, std::string>, double> noises_;  // By metric, source and engine.
  std::vector<SampleGroup> groups_;
};

bool is_fitted_again(std::string_view scope) {
  constexpr std::string_view kKinds[] = {"set_up", "source_gpu", "source_model", "series"};
  return std::ranges::count(kKinds, scope.substr(0, scope.find(':'))) > 0;
}

Calibration joined(Calibration base, Calibration added) {
  base.results += added.results;
  base.offsets.merge(added.offsets);
  for (auto& [name, list] : added.published) std::ranges::move(list, std::back_inserter(base.published[name]));
  return base;
}

}  // namespace

// MLPerf's layouts and lengths are guessed and its stacks tuned by hand, so its results would bend the knobs of stock
// engines. They are fitted second, and reach those engines only through hardware that no serving result covers.
Calibration fit_calibration(const std::vector<const Observation*>& results) {
  std::vector<const Observation*> serving;
  std::vector<const Observation*> mlperf;
  for (const Observation* result : results) (result->mlperf() != nullptr ? mlperf : serving).push_back(result);
  // Set-ups first get room to take up all that is peculiar to them, so that it stays out of the knobs that all share.
  // So much room would let one model's quirks pass for its set-up's, so they are then fitted again with less.
  Calibration calibration = Fitter(serving, {}, loose_scopes).run();
  std::erase_if(calibration.offsets, [](const auto& entry) { return is_fitted_again(entry.first); });
  calibration.offsets.merge(Fitter(serving, calibration).run(kSetUpIterations).offsets);
  Calibration second = Fitter(mlperf, calibration).run();
  constexpr auto kMlperfNoise = static_cast<std::size_t>(Metric::mlperf_tokens_per_s);
  calibration.noise[kMlperfNoise] = second.noise[kMlperfNoise];
  calibration.spreads.merge(second.spreads);
  return joined(std::move(calibration), std::move(second));
}

Calibration extend_calibration(Calibration base, const std::vector<const Observation*>& results) {
  Calibration added = Fitter(results, base, loose_scopes).run();
  return joined(std::move(base), std::move(added));
}

}  // namespace assay::predict
