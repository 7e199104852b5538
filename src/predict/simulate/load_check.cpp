#include "predict/simulate/load_check.hpp"

#include "model/catalogue.hpp"
#include "predict/simulate/profiled_executor.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/summary.hpp"

namespace assay::predict {
namespace {

constexpr std::int32_t kEnginePageTokens = 64;

std::optional<schedule::Summary> replay_load(const record::Run& profile, const record::Record& record) {
  using namespace record::condition;
  const record::Conditions& conditions = record.conditions;
  const record::Detail& detail = record.detail;
  const model::LlmShape* model = model::find_model(conditions[kModel]);
  if (model == nullptr || !detail.has(record::detail::kHostStepS) || !conditions[kRequestRate] ||
      conditions.has(kTrace) || conditions.has(kKvCache) || conditions.has(kKernels) || conditions[kGpus] != 1)
    return std::nullopt;
  const auto count = [&](const auto& field) {
    const double value = detail[field].value_or(0);
    schedule::require_within(field.name, value, 1, 1e9);
    return static_cast<std::int32_t>(value);
  };
  const schedule::Traffic traffic{.load = schedule::Load::request_rate,
                                  .input = {conditions[kInputTokens].value_or(0)},
                                  .output = {conditions[kOutputTokens].value_or(0)},
                                  .requests_per_s = *conditions[kRequestRate],
                                  .requests = count(record::detail::kRequestsOk)};
  schedule::check_traffic(traffic);
  const schedule::Workload workload = schedule::draw_workload(traffic, traffic.requests);
  ProfiledExecutor executor(profile, *model, conditions[kDtype], detail[record::detail::kHostStepS].value_or(0));
  const schedule::Pool pool{.executor = &executor,
                            .cache = {1.0 * count(record::detail::kCacheTokens) / kEnginePageTokens, kEnginePageTokens},
                            .batching = {count(record::detail::kMaxSequences), count(record::detail::kMaxStepTokens)}};
  return schedule::summarise(workload, schedule::serve(workload, {.serving = pool}));
}

}  // namespace

std::vector<StepComparison> check_simulated_load(const record::Run& profile, const record::Run& load) {
  using enum record::Metric;
  std::vector<StepComparison> comparisons;
  for (const record::Record* throughput : record::select_records(load.records, serving_output_throughput)) {
    const auto summary = throughput->has_figure() ? replay_load(profile, *throughput) : std::nullopt;
    if (!summary || summary->served == 0) continue;
    comparisons.push_back(
        {throughput->id, throughput->conditions, 1 / *throughput->value, 1 / summary->output_tokens_per_s});
    for (const auto& [id, latency] : {std::pair(serving_ttft, summary->ttft),
                                      {serving_tpot, summary->tpot},
                                      {serving_latency, summary->end_to_end}}) {
      for (const auto& [statistic, seconds] : {std::pair("median", latency.p50_s), {"p99", latency.p99_s}}) {
        record::Conditions wanted = throughput->conditions;
        wanted.set(record::condition::kStatistic, statistic);
        for (const record::Record* record : record::select_records(load.records, id, wanted)) {
          if (record->has_figure() && record->conditions == wanted)
            comparisons.push_back({id, wanted, *record->value, seconds});
        }
      }
    }
  }
  return comparisons;
}

}  // namespace assay::predict
