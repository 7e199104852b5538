#include "health/contradictions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/stats.hpp"
#include "core/units.hpp"
#include "health/expectation.hpp"
#include "record/traits.hpp"

namespace assay::health {
namespace {

// nccl-tests prints bandwidths to 0.01 GB/s, and times to three figures or more.
constexpr double kPrintedBandwidthStep = 0.02e9;
constexpr double kPrintedShare = 0.01;
// From 100 us to a second, a time has four figures or more.
constexpr double kFinePrintedShare = 0.002;

bool is_near(double one, double other, double share, double step = 0) {
  return std::abs(one - other) <= share * std::abs(other) + step;
}

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
std::optional<double> bus_factor(const record::Record& record) {
  using enum record::Metric;
  const auto ranks = record.conditions[record::condition::kRanks];
  if (record.id == nccl_send_recv || record.id == nccl_broadcast || record.id == nccl_reduce) return 1;
  // Versions differ in whether a split job's figure is of one group or of all.
  if (!(ranks > 0) || record.conditions.has(record::condition::kGroups)) return std::nullopt;
  if (record.id == nccl_all_reduce) return 2 * (*ranks - 1) / *ranks;
  const bool deals_out =
      record.id == nccl_all_gather || record.id == nccl_reduce_scatter || record.id == nccl_all_to_all;
  return deals_out ? std::optional((*ranks - 1) / *ranks) : std::nullopt;
}

std::string collective_contradiction(const record::Record& record) {
  const auto size_bytes = record.conditions[record::condition::kSizeBytes];
  const auto time_s = record.detail[record::detail::kTimeS];
  const auto algorithm = record.detail[record::detail::kAlgorithmBandwidth];
  if (!algorithm || record.conditions.has(record::condition::kGroups)) return "";
  const auto show = [](double bandwidth) { return format_quantity(bandwidth, "B/s"); };
  const double time_share = time_s >= 1e-4 && time_s < 1 ? kFinePrintedShare : kPrintedShare;
  if (size_bytes && time_s > 0 && !is_near(*algorithm, *size_bytes / *time_s, time_share, kPrintedBandwidthStep)) {
    return fmt::format("its algbw of {} contradicts its size and time, which give {}", show(*algorithm),
                       show(*size_bytes / *time_s));
  }
  const auto factor = bus_factor(record);
  const double expected = factor.value_or(2) * *algorithm;
  if (is_near(*record.value, expected, kFinePrintedShare, kPrintedBandwidthStep) ||
      (!factor && *record.value < expected))
    return "";
  return fmt::format("its busbw of {} contradicts its time and algbw, which give {}{}", show(*record.value),
                     factor ? "" : "at most ", show(expected));
}

// A figure is the median of its samples, or their total work over their total time.
std::string samples_contradiction(const record::Record& record) {
  const std::vector<double>& samples = record.samples.timed;
  const bool is_rate_or_time = record.unit.ends_with("/s") || record.unit == "s" || record.unit == "Hz";
  if (samples.empty() && is_judged(record))
    return fmt::format("{} has no samples, though assay stores them with every figure", record::record_name(record));
  const std::string statistic = record.conditions[record::condition::kStatistic];
  if (samples.empty() || !is_rate_or_time || !(statistic.empty() || statistic == "median")) return "";
  double time = 0;
  for (const double rate : samples) time += 1 / rate;
  const double middle = median(samples);
  const auto [least, most] = std::minmax({middle, mean(samples), static_cast<double>(samples.size()) / time});
  if (*record.value >= (1 - kPrintedShare) * least && *record.value <= (1 + kPrintedShare) * most) return "";
  return fmt::format("{} is {}, which contradicts its own samples, whose median is {}", record::record_name(record),
                     format_quantity(*record.value, record.unit), format_quantity(middle, record.unit));
}

std::string duration_contradiction(const record::Record& burn) {
  constexpr double kStampErrorS = 2;
  const auto start_s = burn.detail[record::detail::kStartS];
  const auto end_s = burn.detail[record::detail::kEndS];
  if (!start_s || !end_s || *burn.value <= (1 + kPrintedShare) * (*end_s - *start_s) + kStampErrorS) return "";
  return fmt::format("its burn of {} contradicts its own start and end, which are {} apart",
                     format_quantity(*burn.value, "s"), format_quantity(*end_s - *start_s, "s"));
}

std::string throughput_contradiction(const record::Record& record) {
  const auto requests = record.detail[record::detail::kRequestsOk];
  const auto duration_s = record.detail[record::detail::kDurationS];
  const auto tokens = record.conditions[record::condition::kOutputTokens];
  if (!requests || !(duration_s > 0) || !tokens) return "";
  // The mean length is rounded, and tools differ a little in where a run starts and ends.
  const double most = 1.05 * *requests * (*tokens + 0.5) / std::max(*duration_s - 0.005, 0.5 * *duration_s);
  if (*record.value <= most) return "";
  return fmt::format("its {} contradicts its requests, lengths and duration, which give {}",
                     format_quantity(*record.value, record.unit),
                     format_quantity(*requests * *tokens / *duration_s, record.unit));
}

std::string contradiction_text(const record::Record& record) {
  if (!record.has_figure()) return "";
  if (record.id == record::Metric::burn_duration) return duration_contradiction(record);
  if (record.id == record::Metric::serving_output_throughput)
    return record.source || !record.subject.endpoint.empty() ? throughput_contradiction(record) : "";
  if (!record.source) return record.id.group() == record::Group::dissect ? "" : samples_contradiction(record);
  return record.id.group() == record::Group::nccl ? collective_contradiction(record) : "";
}

}  // namespace

std::optional<Finding> contradiction_in(const record::Record& record) {
  const std::string what = contradiction_text(record);
  if (what.empty()) return std::nullopt;
  return make_finding(FindingKind::contradiction, what, record.subject);
}

std::vector<Finding> contradictions_in(const record::Run& run) {
  std::vector<Finding> findings;
  std::set<std::string> subjects;
  for (std::size_t i = 0; i < run.records.size(); ++i) {
    auto finding = contradiction_in(run.records[i]);
    if (!finding || !subjects.insert(record::describe_subject(finding->subject)).second) continue;
    finding->place = {run.file, i < run.record_lines.size() ? run.record_lines[i] : 0};
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace assay::health
