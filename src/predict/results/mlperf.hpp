#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "predict/serving_case.hpp"

// MLPerf Inference results: the best that a vendor's own stack does with a fixed data set, in the best layout.
namespace assay::predict {

struct MlperfWorkload {
  double input_tokens = 0;
  double output_tokens = 0;
  double output_variation = 0;
  std::optional<double> ttft_limit_s;  // At the 99th percentile. Offline has neither.
  std::optional<double> tpot_limit_s;
  std::int32_t draft_tokens = 0;       // Where the rules allow speculation.
  double first_year = current_year();  // Of the first round that held the model.
};

// "Offline", "Server" or "Interactive", whatever the case. Anything else is an InputError.
std::string mlperf_scenario(std::string_view name);

// From data/mlperf_workloads.csv. Nothing for a model that has not been an MLPerf benchmark.
std::optional<MlperfWorkload> find_mlperf_workload(std::string_view model, std::string_view scenario);

// 2025.75 for "v5.1". Nothing for a name of another form.
std::optional<double> mlperf_round_year(std::string_view round);

struct MlperfCase {
  Deployment deployment;  // Its layout is chosen by the search.
  MlperfWorkload workload;
  Submission submission;
  std::int64_t gpus = 8;  // In the whole system.
};

// A system of eight in the latest round. A model that has not been a benchmark is an InputError.
MlperfCase mlperf_case(const model::LlmShape& model, const hardware::GpuSpec& gpu, std::string_view scenario,
                       const model::WeightFormat& weights);

// One way to lay the model out, in which it fits.
struct MlperfCandidate {
  Layout layout;
  SteadyStateModel steady_state;
  bool has_prefill_pool = false;  // Of workers with the same layout, as many as keep it fed.

  // For each GPU, before the residual factors.
  double tokens_per_s(const Knobs& knobs, const MlperfWorkload& workload) const;
};

// None when the model does not fit in the whole system.
std::vector<MlperfCandidate> mlperf_candidates(const MlperfCase& system);

const MlperfCandidate& best_candidate(const std::vector<MlperfCandidate>& candidates, const Knobs& knobs,
                                      const MlperfWorkload& workload);

struct MlperfPrediction {
  Estimate tokens_per_s_per_gpu;
  double roofline_tokens_per_s_per_gpu = 0;
  Layout layout;
  std::string published;  // The source, when that round has results for this GPU, model and scenario.
  double published_tokens_per_s_per_gpu = 0;
};

// Nothing when the model does not fit in the whole system.
std::optional<MlperfPrediction> predict_mlperf(const MlperfCase& system,
                                               const Calibration& calibration = builtin_calibration());

}  // namespace assay::predict
