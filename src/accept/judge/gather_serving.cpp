#include <fmt/format.h>

#include <algorithm>

#include "accept/judge/screen.hpp"
#include "accept/plan/serving_case.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "model/catalogue.hpp"

namespace assay::accept {
namespace {

// Tokenisers add or drop a token or two, and tools report the mean of the requests that were in flight.
constexpr double kLengthTolerance = 0.02;
constexpr double kConcurrencyTolerance = 0.05;

// Never by substring: a draft model or a quantised copy often carries the full one's name.
bool names_model(std::string_view stated, const model::LlmShape& model) {
  while (stated.ends_with('/')) stated.remove_suffix(1);
  for (const std::string_view name : {stated, stated.substr(stated.rfind('/') + 1)}) {
    const model::LlmShape* known = model::find_model(name);
    if (name_key(known == nullptr ? name : known->name) == name_key(model.name)) return true;
  }
  return false;
}

// A quantisation outranks the type that the rest of the model is computed in.
std::string stated_precision(const record::Record& record) {
  const std::string quantization = record.conditions[record::condition::kQuantization];
  const bool is_quantised = !quantization.empty() && name_key(quantization) != "none";
  return is_quantised ? quantization : record.conditions[record::condition::kDtype];
}

void identify_serving(const Clause& clause, const ServingCase& wanted, const record::Record& record, Screen& screen) {
  const std::string model = record.conditions[record::condition::kModel];
  if (model.empty()) screen.lower_to(Standing::unproven, "it does not state model");
  if (!model.empty() && !names_model(model, wanted.model)) {
    screen.set_aside_for("model", fmt::format("it serves {}, not {}", in_quotes(model), wanted.model.name));
  }
  screen.require(record::condition::kGpus, wanted.cluster.gpus());
  screen.identify(record::condition::kConcurrency, wanted.concurrency, kConcurrencyTolerance);
  // Failed requests bend the mean lengths, and must not thereby hide the run that had them.
  screen.identify(record::condition::kInputTokens, wanted.input_tokens, screen.is_flawed() ? 0.5 : kLengthTolerance);
  screen.identify(record::condition::kOutputTokens, wanted.output_tokens, screen.is_flawed() ? 1 : kLengthTolerance);
  if (const auto& dtype = clause.plan.workload->dtype) {
    const std::string stated = stated_precision(record);
    if (stated.empty()) screen.lower_to(Standing::unproven, "it does not state dtype");
    if (!stated.empty() && model::find_weight_format(stated) != dtype) {
      screen.set_aside_for("dtype", fmt::format("it has dtype {}, not {}", in_quotes(stated), dtype->name));
    }
  }
  if (record.conditions[record::condition::kRoutingSkew] > 1)
    screen.lower_to(Standing::unproven, "its tokens were sent to fewer experts than an even spread visits");
  if (record.detail[record::detail::kFailuresUnknown]) {
    screen.lower_to(Standing::unproven, "it does not show that every request succeeded");
  }
  if (wanted.concurrency > 1 && record.conditions[record::condition::kRequestRate]) {
    screen.lower_to(Standing::unproven, "its requests were paced, so the batch need not have been full");
  }
}

// With no statistic named, the mean and the median must both hold.
void select_statistic(const Criterion& criterion, const record::Record& record, Screen& screen) {
  const std::string stated = record.conditions[record::condition::kStatistic];
  const std::string wanted = criterion.conditions[record::condition::kStatistic];
  if (wanted.empty() ? stated.empty() || stated == "mean" || stated == "median" : stated == wanted) return;
  screen.lower_to(Standing::irrelevant, "it gives no " + (wanted.empty() ? "mean or median" : wanted));
}

// The FLOP/s that the figure implies at the least.
double implied_flops(const ServingCase& served, const record::RecordId& id, double value) {
  if (id == record::Metric::serving_output_throughput) return value / served.output_tokens * served.request_flops();
  if (id == record::Metric::serving_total_throughput) {
    return value / (served.input_tokens + served.output_tokens) * served.request_flops();
  }
  if (id == record::Metric::serving_prefill_throughput) return value / served.input_tokens * served.prompt_flops();
  if (id == record::Metric::serving_user_throughput || id == record::Metric::serving_decode_throughput)
    return value * served.token_flops();
  if (id == record::Metric::serving_ttft) return served.prompt_flops() / value;
  return (id == record::Metric::serving_latency ? served.request_flops() : served.token_flops()) / value;
}

// A benchmark whose replies are one token long is all prefill, so its whole run gives that phase's MFU.
bool is_prefill_alone(const Criterion& criterion, const record::Record& record) {
  return criterion.is(record::Metric::serving_mfu) && mfu_phase(criterion) == "prefill" &&
         record.conditions[record::condition::kOutputTokens] == 1;
}

bool is_source_for(const Criterion& criterion, const record::Record& record) {
  const record::RecordId& id = record.id;
  if (!criterion.is(record::Metric::serving_mfu)) return id == criterion.metric->metric;
  if (mfu_phase(criterion) == "end_to_end" || is_prefill_alone(criterion, record))
    return id == record::Metric::serving_output_throughput;
  if (mfu_phase(criterion) == "prefill")
    return id == record::Metric::serving_prefill_throughput || id == record::Metric::serving_ttft;
  return id == record::Metric::serving_decode_throughput || id == record::Metric::serving_user_throughput;
}

Reading mfu_reading(const Limit& limit, const ServingCase& served, const record::Record& record, Screen& screen) {
  // Sixteen bits have the lowest peak of any serving precision, so this can only overstate the MFU.
  const auto weights = model::find_weight_format(stated_precision(record));
  if (!weights) screen.lower_to(Standing::unproven, "it does not state dtype");
  const double mfu = implied_flops(served, record.id, *record.value) /
                     served.peak_flops(weights.value_or(model::weight_format("bf16")));
  const bool is_of_one_request =
      record.id == record::Metric::serving_ttft || record.id == record::Metric::serving_user_throughput;
  if (served.concurrency == 1 || !is_of_one_request) return screen.finish_with(mfu);

  screen.lower_to(Standing::unproven, "one request's time gives only an upper bound on a batch's MFU by phase");
  Reading at_most = screen.finish_with(mfu * served.concurrency);
  if (limit.is_met(*at_most.value, limit.amount)) at_most.value.reset();
  return at_most;
}

void refuse_too_fast(const ServingCase& served, const record::Record& record, Screen& screen) {
  const auto weights = model::find_weight_format(stated_precision(record));
  const double peak = weights ? served.peak_flops(*weights) : served.fastest_peak_flops();
  if (*record.value >= 0 && implied_flops(served, record.id, *record.value) <= peak) return;
  screen.lower_to(Standing::blocking,
                  fmt::format("{} would take more than the GPUs' peak; a prefix cache or another model gave it",
                              format_quantity(*record.value, record.unit)));
}

}  // namespace

Gathered gather_serving(const Clause& clause) {
  const Criterion& criterion = clause.criterion;
  const ServingCase served(clause.plan, criterion);
  ServingCase prompts_alone = served;
  prompts_alone.output_tokens = 1;
  Gathered gathered;
  for (const Item* item : clause.evidence.in_group(record::Group::serving)) {
    const record::Record& record = item->record;
    Screen screen(clause.plan, *item);
    if (!screen.is_flawed() && !is_source_for(criterion, record)) continue;
    const ServingCase& wanted = is_prefill_alone(criterion, record) ? prompts_alone : served;
    identify_serving(clause, wanted, record, screen);
    if (screen.is_flawed() || !record.value) {
      gathered.add(screen.finish_with(std::nullopt));
      continue;
    }
    select_statistic(criterion, record, screen);
    refuse_too_fast(wanted, record, screen);
    gathered.add(criterion.is(record::Metric::serving_mfu) ? mfu_reading(criterion.limit, wanted, record, screen)
                                                           : screen.finish(*criterion.metric));
  }
  if (criterion.is(record::Metric::serving_mfu) && !gathered.readings.empty()) {
    gathered.notes.insert(
        fmt::format("MFU ({}) counts {} for a prompt and {} for each later token, over the dense "
                    "peak of {} GPUs in the run's precision",
                    replace_all(mfu_phase(criterion), "_", " "), format_quantity(served.prompt_flops(), "FLOP"),
                    format_quantity(served.token_flops(), "FLOP"), served.cluster.gpus()));
    if (!served.model.assumed.empty()) {
      gathered.notes.insert("Assumed in the model's shape: " + join(served.model.assumed, ", "));
    }
  }
  return gathered;
}

}  // namespace assay::accept
