#include "api/measure/burn_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "accept/judge/reliability.hpp"
#include "core/units.hpp"
#include "health/device_findings.hpp"
#include "health/gpu_count.hpp"
#include "health/rules.hpp"
#include "record/run.hpp"
#include "run/burn/burn_status.hpp"

namespace assay::api {

void BurnResults::add(const std::string& file) {
  record::Run run = record::read_run(file, [](const record::Telemetry&) {});
  for (const health::MeasuredGpu& gpu : health::gpus_of(run, hardware::builtin_gpus())) {
    std::ranges::move(health::device_findings(gpu, run), std::back_inserter(device_findings_));
  }
  if (auto missing = health::gpu_count_finding(run.header, hardware::builtin_gpus()))
    device_findings_.push_back(std::move(*missing));
  is_whole_ = is_whole_ && run.is_complete();
  // Ranks that share a GPU burn it at the same time, so their times must not be added.
  const bool is_shared = std::ranges::any_of(
      run.records, [](const record::Record& record) { return record.conditions.has(record::condition::kSharedGpu); });
  const std::string sharer = is_shared && run.header.job ? " " + record::index_text(run.header.job->task) : "";
  for (const record::Device& device : run.header.devices) {
    Gpu& gpu = gpus_[device.uuid + sharer];
    gpu.subject = record::device_subject(run.header.host.name, device);
    gpu.limit_w = device.power_limit_w.value_or(0);
  }
  for (record::Record& record : run.records) {
    const std::string uuid = record.subject.gpu;
    if (gpus_.contains(uuid + sharer)) gpus_[uuid + sharer].tally(record, run.histories[uuid]);
    records_.push_back(std::move(record));
  }
}

void BurnResults::Gpu::tally(const record::Record& record, const record::SensorHistory& history) {
  const double start_s = record.detail[record::detail::kStartS].value_or(0);
  const double end_s = record.detail[record::detail::kEndS].value_or(0);
  if (record.id == record::Metric::log_xid) watched_s += record.value.value_or(0);
  if (record.id == record::Metric::burn_compute) flop += record.value.value_or(0) * (end_s - start_s);
  results += record.detail[record::detail::kResultsChecked].value_or(0);
  if (record.id != record::Metric::burn_duration) return;
  load_s += record.value.value_or(0);
  power_share = record.conditions[record::condition::kPowerShare].value_or(1);
  sensors.absorb(history.touching(start_s, end_s));
  if (const auto power_w = history.within(start_s, end_s).mean_power_w()) {
    energy_j += *power_w * (end_s - start_s);
    metered_s += end_s - start_s;
  }
}

// Pacing can only lower the power, and only as far as a sensor guides it.
std::string BurnResults::Gpu::missed_power() const {
  constexpr double kSettledS = 20;
  constexpr double kToleratedShare = 0.03;
  if (power_share >= 1 || limit_w <= 0 || load_s < kSettledS) return "";
  if (metered_s == 0) return "its power could not be read, so it was not held";
  const double share = energy_j / metered_s / limit_w;
  if (std::abs(share - power_share) <= kToleratedShare) return "";
  return fmt::format("it drew {:.0f}% of its power limit, not {:.0f}%", 100 * share, 100 * power_share);
}

double BurnResults::least(double Gpu::* time_s) const {
  double least_s = gpus_.empty() ? 0 : INFINITY;
  for (const auto& entry : gpus_) least_s = std::min(least_s, entry.second.*time_s);
  return least_s;
}

Table BurnResults::table() const {
  const auto rate = [](double amount, double time_s, const char* unit) {
    return time_s > 0 ? format_quantity(amount / time_s, unit) : "unknown";
  };
  Table table{.columns = {{"Host"},
                          {"GPU"},
                          {"Under load", true},
                          {"Rate", true},
                          {"Mean power", true},
                          {"Hottest", true},
                          {"Results checked", true}}};
  for (const auto& [uuid, gpu] : gpus_) {
    const auto hottest_c = gpu.sensors.highest_temperature_c();
    table.rows.push_back({gpu.subject.host, record::index_text(gpu.subject.index), format_quantity(gpu.load_s, "s"),
                          rate(gpu.flop, gpu.load_s, "FLOP/s"), rate(gpu.energy_j, gpu.metered_s, "W"),
                          hottest_c ? format_quantity(*hottest_c, "C") : "unknown",
                          fmt::format("{:.0f}", gpu.results)});
  }
  return table;
}

std::vector<std::string> BurnResults::findings(health::Severity severity, std::string_view label) const {
  std::vector<const record::Record*> records(records_.size());
  std::ranges::transform(records_, records.begin(), [](const record::Record& record) { return &record; });
  std::vector<health::Finding> all = health::findings_in(records);
  all.insert(all.end(), device_findings_.begin(), device_findings_.end());
  health::merge_repeats(all);
  std::vector<std::string> lines;
  for (const health::Finding& finding : all) {
    if (finding.severity == severity)
      lines.push_back(std::string(label) + run::about_gpu(finding.subject, finding.what));
  }
  return lines;
}

std::vector<std::string> BurnResults::warnings() const {
  std::vector<std::string> found = findings(health::Severity::note, "");
  for (const auto& [uuid, gpu] : gpus_) {
    if (const std::string miss = gpu.missed_power(); !miss.empty()) found.push_back(run::about_gpu(gpu.subject, miss));
  }
  return found;
}

BurnResults::Conclusion BurnResults::conclude(double duration_s) const {
  if (const auto faults = findings(health::Severity::fault, "FAIL "); !faults.empty())
    return {ExitCode::failed, faults};
  if (const auto doubts = findings(health::Severity::doubt, "INCONCLUSIVE "); !doubts.empty())
    return {ExitCode::inconclusive, doubts};
  if (load_s() < duration_s || !is_whole_) {
    return {ExitCode::inconclusive,
            {fmt::format("INCONCLUSIVE: {} of {} on every GPU. Add --resume to burn the rest.",
                         format_quantity(load_s(), "s"), format_quantity(duration_s, "s"))}};
  }
  if (least(&Gpu::watched_s) < load_s()) {
    return {ExitCode::inconclusive,
            {"INCONCLUSIVE: every result was right, but the driver did not report Xids throughout."}};
  }
  return {ExitCode::ok,
          {fmt::format("No wrong result and no hardware Xid. At 95% confidence the MTBF is at least {}.",
                       format_quantity(accept::mtbf_lower_bound_s(load_s(), 0, 0.95), "s"))}};
}

}  // namespace assay::api
