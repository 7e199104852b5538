#include "predict/simulate/load_check.hpp"

#include <cmath>

#include "core/text.hpp"
#include "model/catalogue.hpp"
#include "predict/simulate/profiled_executor.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/summary.hpp"

namespace assay::predict {
namespace {

constexpr std::int32_t kEnginePageTokens = 64;

schedule::Workload drawn_requests(const record::Conditions& conditions, std::int64_t requests) {
  using namespace record::condition;
  const schedule::Traffic traffic{.load = schedule::Load::request_rate,
                                  .input = {conditions[kInputTokens].value_or(0)},
                                  .output = {conditions[kOutputTokens].value_or(0)},
                                  .requests_per_s = conditions[kRequestRate].value_or(0),
                                  .requests = requests};
  schedule::check_traffic(traffic);
  return schedule::draw_workload(traffic, requests);
}

// A record keeps only a trace's name and its mean lengths, so those tell whether this is the one.
schedule::Workload traced_requests(const TraceRequests& trace, const record::Conditions& conditions,
                                   std::int64_t requests) {
  using namespace record::condition;
  schedule::Workload workload = trace(conditions[kRequestRate], requests);
  const auto has_mean = [&](std::int32_t schedule::Request::* tokens, std::optional<double> mean) {
    double total = 0;
    for (const schedule::Request& request : workload.requests) total += request.*tokens;
    return std::round(total / static_cast<double>(requests)) == mean;
  };
  if (std::ssize(workload.requests) == requests &&
      has_mean(&schedule::Request::input_tokens, conditions[kInputTokens]) &&
      has_mean(&schedule::Request::output_tokens, conditions[kOutputTokens]))
    return workload;
  throw InputError({"--trace"}, "its requests are not those that were served",
                   "Give the file " + in_quotes(conditions[kTrace]));
}

std::optional<schedule::Summary> replay_load(const record::Run& profile, const record::Record& record,
                                             const TraceRequests& trace) {
  using namespace record::condition;
  const record::Conditions& conditions = record.conditions;
  const record::Detail& detail = record.detail;
  const model::LlmShape* model = model::find_model(conditions[kModel]);
  if (model == nullptr || !detail.has(record::detail::kHostStepS) ||
      (conditions.has(kTrace) ? !trace : !conditions[kRequestRate]) || conditions.has(kKvCache) ||
      conditions.has(kKernels) || conditions[kGpus] != 1)
    return std::nullopt;
  const auto count = [&](const auto& field) {
    const double value = detail[field].value_or(0);
    schedule::require_within(field.name, value, 1, 1e9);
    return static_cast<std::int32_t>(value);
  };
  const double failed = detail[record::detail::kRequestsFailed].value_or(0);
  schedule::require_within(record::detail::kRequestsFailed.name, failed, 0, 1e9);
  const std::int64_t requests = count(record::detail::kRequestsOk) + static_cast<std::int64_t>(failed);
  const schedule::Workload workload =
      conditions.has(kTrace) ? traced_requests(trace, conditions, requests) : drawn_requests(conditions, requests);
  ProfiledExecutor executor(profile, *model, conditions[kDtype], detail[record::detail::kHostStepS].value_or(0));
  const schedule::Pool pool{.executor = &executor,
                            .cache = {1.0 * count(record::detail::kCacheTokens) / kEnginePageTokens, kEnginePageTokens},
                            .batching = {count(record::detail::kMaxSequences), count(record::detail::kMaxStepTokens)}};
  return schedule::summarise(workload,
                             schedule::serve(workload, {.serving = pool, .context_tokens = model->max_context_tokens}));
}

}  // namespace

std::vector<StepComparison> check_simulated_load(const record::Run& profile, const record::Run& load,
                                                 const TraceRequests& trace) {
  using enum record::Metric;
  std::vector<StepComparison> comparisons;
  for (const record::Record* throughput : record::select_records(load.records, serving_output_throughput)) {
    const auto summary = throughput->has_figure() ? replay_load(profile, *throughput, trace) : std::nullopt;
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
