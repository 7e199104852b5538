#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/listener.hpp"
#include "core/json.hpp"
#include "predict/calibrate/accuracy.hpp"
#include "predict/cost/step_check.hpp"

namespace assay::api {

struct AccuracyRequest {
  std::optional<std::string> holdout;  // One of predict::holdout_names(). By default, each in turn.
  std::optional<std::string> plots_folder;
};

struct HoldoutScore {
  std::string holdout;
  predict::Score score;
};

struct AccuracyResult {
  std::vector<HoldoutScore> scores;
};

// Scores the predictor on published results, refitted without what each fold holds out.
AccuracyResult score_accuracy(const AccuracyRequest& request, const Listener& listener = {});

Json to_json(const AccuracyResult& result);

struct StepCheckResult {
  std::vector<predict::StepComparison> steps;  // Never empty.
  double tolerance = predict::kStepCheckTolerance;

  bool is_near(const predict::StepComparison& step) const;
  std::size_t near_steps() const;
};

// Holds the step model to a run's own layer and decode times. A run with none is Unavailable.
StepCheckResult check_steps(const std::string& run_file, const Listener& listener = {});

// Holds the simulator, given the kernel times of one run, to the real load of another.
StepCheckResult check_load(const std::string& profile_file, const std::string& load_file,
                           const std::optional<std::string>& trace_file, const Listener& listener = {});

Json to_json(const StepCheckResult& result);

}  // namespace assay::api
