#include "predict/simulate/profiled_executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/stats.hpp"
#include "model/ops/counts.hpp"

namespace assay::predict {
namespace {

// A GEMM takes as long as its whole tiles do. Up to one tile, its kernels are made for the sizes that are measured.
double padded_tokens(const Curve& measured, double tokens) {
  constexpr double kTileTokens = 128;
  const double whole_tiles = std::ceil(tokens / kTileTokens) * kTileTokens;
  const auto next = measured.lower_bound(tokens);
  return next != measured.end() && next->first <= whole_tiles ? next->first
         : tokens > kTileTokens                               ? whole_tiles
                                                              : tokens;
}

}  // namespace

ProfiledExecutor::ProfiledExecutor(const record::Run& profile, const model::LlmShape& model, const std::string& dtype,
                                   double host_step_s)
    : layers_(static_cast<double>(model.layers.size())), host_step_s_(host_step_s) {
  namespace condition = record::condition;
  const model::TokenFlops flops = model::flops_per_token(model);
  head_layers_ = layers_ * flops.head / flops.layers();
  const auto curve_of = [&](record::Metric id, record::Conditions wanted, const auto& point_of) {
    wanted.set(condition::kModel, model.name);
    std::map<double, std::vector<double>> samples;
    for (const record::Record* record : record::select_records(profile.records, id, wanted)) {
      if (!record->has_figure() || *record->value <= 0 || record->conditions.has(condition::kKernels) ||
          record->conditions.has(condition::kKvCache) || record->conditions.has(condition::kShape))
        continue;
      const double batch = record->conditions[condition::kBatch].value_or(1);
      const double tokens =
          record->conditions[condition::kTokens].value_or(record->conditions[condition::kContext].value_or(1));
      const auto [x, y] = point_of(*record, batch, tokens);
      samples[x].push_back(y);
    }
    if (samples.size() < 2) {
      throw InputError(
          {profile.file}, fmt::format("this run lacks {} of {} at several sizes", record::info_of(id).id, model.name),
          fmt::format("Use a run of `assay measure projections attention --model {} --dtype {}`", model.name, dtype));
    }
    Curve curve;
    for (const auto& [x, ys] : samples) curve[x] = mean(ys);
    return curve;
  };
  gemms_s_ =
      curve_of(record::Metric::layer_gemms, {{condition::kDtype, dtype}, {condition::kTp, 1}},
               [](const record::Record& record, double, double tokens) { return std::pair{tokens, *record.value}; });
  decode_s_ =
      curve_of(record::Metric::attention_decode, {}, [](const record::Record& record, double batch, double tokens) {
        return std::pair{batch * tokens, record.work.bytes / *record.value};
      });
  prefill_token_s_ =
      curve_of(record::Metric::attention_prefill, {}, [](const record::Record& record, double batch, double tokens) {
        return std::pair{tokens / 2, record.work.flop / *record.value / (batch * tokens)};
      });
}

schedule::StepTime ProfiledExecutor::run(const schedule::Batch& batch) {
  double tokens = 0;
  double decodes = 0;
  double cached_tokens = 0;
  double attention_s = 0;
  for (const schedule::SequenceStep& step : batch.sequences) {
    tokens += step.new_tokens;
    if (step.new_tokens > 1) {
      attention_s += step.new_tokens * value_at(prefill_token_s_, step.cached_tokens + step.new_tokens / 2.0);
    } else {
      ++decodes;
      cached_tokens += step.cached_tokens + 1;
    }
  }
  const double decode_s = decodes > 0 ? value_at(decode_s_, cached_tokens) : 0;
  const double head_s = head_layers_ * value_at(gemms_s_, static_cast<double>(batch.sequences.size()));
  return {
      host_step_s_ + layers_ * (value_at(gemms_s_, padded_tokens(gemms_s_, tokens)) + attention_s + decode_s) + head_s,
      decodes > 0 ? layers_ * (value_at(decode_s_, cached_tokens + decodes) - decode_s) : 0};
}

}  // namespace assay::predict
