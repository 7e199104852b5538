#include "report/roofline/recorded_kernels.hpp"

#include <fmt/format.h>

#include "core/units.hpp"
#include "record/traits.hpp"
#include "report/roofline/roofs.hpp"

namespace assay::report::roofline {
namespace {

double seconds_per_call(const record::Record& record) {
  if (record.unit == "s") return *record.value;
  if (record.unit == "B/s") return record.work.bytes / *record.value;
  if (record.unit == "token/s") return record.detail[record::detail::kTokens].value_or(1) / *record.value;
  return record.unit.ends_with("OP/s") ? record.work.flop / *record.value : 0;
}

std::pair<std::string, std::string> step_along(const record::Record& record, record::condition::Key<double> field) {
  return {std::string(field.name), format_number(record.conditions[field].value_or(0), 7)};
}

std::optional<importing::Kernel> own_kernel(const record::Record& record) {
  importing::Kernel kernel{.name = record::record_name(record),
                           .group = record.id.text(),
                           .time_s = seconds_per_call(record),
                           .bytes = record.work.bytes,
                           .flop = record.work.flop,
                           .type = importing::compute_type_named(record::compute_type_of(record)).value_or("bf16"),
                           .note = record::caveats_of(record)};
  const auto timing = record.conditions[record::condition::kTiming];
  if (record.id.group() == record::Group::gemm && record::is_headline(record) && timing != record::Timing::sustained) {
    kernel.group = "cuBLASLt GEMM";
    kernel.label = record.id.leaf();
  } else if (record.id == record::Metric::qknorm && timing != record::Timing::replay) {
    // Replay is left out: it is a view of latency, from a warm cache.
    kernel.label = record.conditions[record::condition::kPath];
    kernel.bytes_written = kernel.bytes / 2;
    kernel.step = step_along(record, record::condition::kM);
  } else if (record.id.group() == record::Group::layer) {
    kernel.label = record.conditions[record::condition::kDtype];
    const bool is_by_tokens = record.id == record::Metric::layer_gemms;
    kernel.step = step_along(record, is_by_tokens ? record::condition::kTokens : record::condition::kBatch);
  } else if (record.id == record::Metric::moe || record.id == record::Metric::attention_prefill) {
    kernel.label = record.conditions[record::condition::kDtype];
    kernel.step = step_along(record, record::condition::kTokens);
  } else if (record.id == record::Metric::attention_decode && !record.conditions.has(record::condition::kShape)) {
    kernel.label = record.conditions[record::condition::kDtype];
    const double cached = record.conditions[record::condition::kBatch].value_or(1) *
                          record.conditions[record::condition::kContext].value_or(0);
    kernel.step = {"cached tokens", format_number(cached, 7)};
  } else if (record.id == record::Metric::decode) {
    kernel.label = record.conditions[record::condition::kWeights];
    kernel.step = step_along(record, record::condition::kContext);
  } else {
    return std::nullopt;
  }
  return kernel;
}

// llama-bench gives only the file's size, which includes an embedding table of which a token reads one row.
std::optional<importing::Kernel> llama_bench_kernel(const record::Record& record) {
  const auto bytes = record.detail[record::detail::kModelBytes];
  const auto parameters = record.detail[record::detail::kParameters];
  const bool is_prefill = record.id == record::Metric::llama_prefill;
  if (!bytes || !parameters || (!is_prefill && record.id != record::Metric::llama_decode)) return std::nullopt;
  const double prompt = record.conditions[record::condition::kInputTokens].value_or(0);
  const double tokens = is_prefill ? std::min(prompt, record.conditions[record::condition::kNUbatch].value_or(512)) : 1;
  const std::string test = fmt::format(
      "{}{} context={}", is_prefill ? "pp" : "tg",
      record.conditions.text(is_prefill ? record::condition::kInputTokens : record::condition::kOutputTokens),
      record.conditions.text(record::condition::kContext));
  return importing::Kernel{.name = fmt::format("llama.cpp {} {}", record.conditions[record::condition::kModel], test),
                           .group = "llama.cpp",
                           .label = test,
                           .time_s = tokens / *record.value,
                           .bytes = *bytes,
                           .flop = 2 * *parameters * tokens,
                           .type = "fp16",
                           .gpu = record.subject.name,
                           .note = "by file size, as a dense model"};
}

}  // namespace

std::vector<importing::Kernel> kernels_in(const std::vector<const record::Record*>& records) {
  std::vector<importing::Kernel> kernels;
  for (const record::Record* record : records) {
    if (!record->has_figure() || *record->value <= 0) continue;
    const auto kernel = record->id.group() == record::Group::llama ? llama_bench_kernel(*record) : own_kernel(*record);
    if (kernel && importing::is_plausible(*kernel)) kernels.push_back(*kernel);
  }
  return kernels;
}

}  // namespace assay::report::roofline
