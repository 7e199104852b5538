#pragma once

#include <optional>
#include <vector>

#include "model/shape/llm.hpp"
#include "predict/cost/curve.hpp"
#include "record/run.hpp"
#include "schedule/executor.hpp"

namespace assay::predict {

// Times each step of assay's own engine on one GPU from a card's kernel profile:
// layer.gemms by the step's tokens, attention.decode by its cached tokens, and attention.prefill by its causal pairs.
class ProfiledExecutor final : public schedule::Executor {
 public:
  // Throws InputError for a run that lacks those records for this model and dtype.
  ProfiledExecutor(const record::Run& profile, const model::LlmShape& model, const std::string& dtype,
                   double host_step_s);

  schedule::StepTime run(const schedule::Batch& batch) override;
  void finished(std::int32_t worker, std::int64_t steps, double seconds) override;
  void idled(std::int32_t worker, double seconds) override;

 private:
  double layers_;
  double head_layers_;  // The head's weights, in layers.
  double host_step_s_;
  bool is_heavy_ = false;   // The last step.
  double heavy_share_ = 0;  // Of the recent past.
  Curve burst_gemms_s_;     // Before the power limit acts.
  Curve gemms_s_;           // By tokens.
  Curve decode_s_;          // By the cached tokens of all the sequences.
  Curve prefill_token_s_;   // By the mean of the keys that a query sees.
};

}  // namespace assay::predict
