#include "predict/simulate/profiled_executor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/stats.hpp"
#include "model/ops/counts.hpp"

namespace assay::predict {
namespace {

// These four come from the times of single steps on an H200, serving 1,024 tokens in and 128 out at 16 a second, and
// 2,500 and 50 at 4 a second. The clock falls once heavy steps have taken some share of the last moments.
constexpr double kHeavyStepTokens = 256;
constexpr double kPowerMemoryS = 0.25;
constexpr double kHeavyShareAtLimit = 0.6;
// Attention takes longer between two GEMMs than it does launch after launch.
constexpr double kLayerGapS = 4.5e-6;

double heavy_share_after(double share, bool is_heavy, double seconds) {
  return std::lerp(is_heavy ? 1.0 : 0.0, share, std::exp(-seconds / kPowerMemoryS));
}

double quickest_sample_s(const record::Record& record) {
  double least_s = *record.value;
  for (const std::vector<double>* samples : {&record.samples.warmup, &record.samples.timed}) {
    for (const double time_s : *samples) least_s = std::min(least_s, time_s);
  }
  return least_s;
}

// A GEMM takes as long as its whole tiles do. Up to one tile, its kernels are made for the sizes that are measured.
double padded_tokens(const Curve& measured, double tokens) {
  constexpr double kTileTokens = 128;
  const double whole_tiles = std::ceil(tokens / kTileTokens) * kTileTokens;
  const auto next = measured.lower_bound(tokens);
  return next != measured.end() && next->first <= whole_tiles ? next->first
         : tokens > kTileTokens                               ? whole_tiles
                                                              : tokens;
}

// Past the largest size, time grows as the work does.
double gemms_time_s(const Curve& measured, double tokens) {
  const double padded = padded_tokens(measured, tokens);
  const auto& [most_tokens, longest_s] = *measured.rbegin();
  return padded > most_tokens ? longest_s * padded / most_tokens : value_at(measured, padded);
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
  burst_gemms_s_ = curve_of(
      record::Metric::layer_gemms, {{condition::kDtype, dtype}, {condition::kTp, 1}},
      [](const record::Record& record, double, double tokens) { return std::pair{tokens, quickest_sample_s(record)}; });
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
  double layer_s = gemms_time_s(gemms_s_, tokens);
  is_heavy_ = tokens > kHeavyStepTokens;
  if (is_heavy_) {
    const double limited = heavy_share_after(heavy_share_, true, layers_ * layer_s / 2) / kHeavyShareAtLimit;
    layer_s = std::lerp(gemms_time_s(burst_gemms_s_, tokens), layer_s, std::min(limited, 1.0));
  }
  return {host_step_s_ + layers_ * (layer_s + attention_s + decode_s + kLayerGapS) + head_s,
          decodes > 0 ? layers_ * (value_at(decode_s_, cached_tokens + decodes) - decode_s) : 0};
}

void ProfiledExecutor::finished(std::int32_t /*worker*/, std::int64_t /*steps*/, double seconds) {
  heavy_share_ = heavy_share_after(heavy_share_, is_heavy_, seconds);
}

void ProfiledExecutor::idled(std::int32_t /*worker*/, double seconds) {
  heavy_share_ = heavy_share_after(heavy_share_, false, seconds);
}

}  // namespace assay::predict
