#include "health/device_findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/units.hpp"
#include "health/contradictions.hpp"
#include "health/diagnosis.hpp"
#include "health/expectation.hpp"
#include "health/gpu_count.hpp"
#include "health/identity.hpp"
#include "health/rules.hpp"
#include "health/throttling.hpp"
#include "record/traits.hpp"

namespace assay::health {
namespace {

// One GPU's findings, which all take its subject.
struct GpuFindings {
  const MeasuredGpu& gpu;
  std::vector<Finding> list;

  void add(std::optional<Finding> finding, std::optional<double> time_s = std::nullopt) {
    if (!finding) return;
    finding->subject = gpu.subject;
    finding->time_s = time_s;
    list.push_back(std::move(*finding));
  }

  template <class Value>
  void judge(record::Metric metric, const std::optional<Value>& value) {
    if (value) add(reading_finding(metric, static_cast<double>(*value), gpu.subject));
  }

  bool has(FindingKind kind, Severity severity) const {
    return std::ranges::any_of(list,
                               [&](const Finding& each) { return each.kind == kind && each.severity >= severity; });
  }
};

// An idle link drops to a lower generation, so a low one counts only if no transfer was too fast for it.
std::optional<Finding> pcie_finding(const MeasuredGpu& gpu) {
  const record::PcieLink& link = gpu.inventory.pcie;
  if (!link.width || !uses_pcie(gpu.name)) return std::nullopt;
  std::optional<double> fastest;
  for (const record::Record* record : gpu.records) {
    const bool is_pinned = record->conditions[record::condition::kHostMemory] != "pageable";
    if (record::is_host_transfer(*record) && record::is_ceiling(*record) && is_pinned) {
      fastest = std::max(fastest, record->value);
    }
  }
  const bool is_confirmed = fastest && link.generation && *fastest <= pcie_bandwidth(*link.generation, *link.width);
  const std::string proof = is_confirmed ? ", and host transfers reach only " + format_quantity(*fastest, "B/s") : "";
  if (link.width < link.max_width) {
    return make_finding(FindingKind::pcie_link, is_confirmed ? Severity::fault : Severity::doubt,
                        fmt::format("the PCIe link is x{} of x{}{}", *link.width, *link.max_width, proof));
  }
  if (!is_confirmed || link.generation >= link.max_generation) return std::nullopt;
  return make_finding(FindingKind::pcie_link, fmt::format("the PCIe link is at generation {} of {}{}", *link.generation,
                                                          *link.max_generation, proof));
}

// A record lists every reason that was seen even once, so its median readings must bear out one that can flicker.
bool held_throughout(const std::string& reason, const record::Sensors& sensors, const record::Device& device) {
  const auto clock_is_under = [&](double share) {
    return sensors.sm_clock_hz && *sensors.sm_clock_hz < share * device.sm_clock_max_hz.value_or(0);
  };
  if (reason == "hardware_slowdown") return sensors.readings >= 3 && clock_is_under(0.55);
  if (reason != "software_thermal") return is_harmful_throttle(reason);
  const bool is_power_capped = std::ranges::count(*sensors.throttle, "power_cap") > 0;
  return sensors.temperature_c >= kNearThermalLimitC || (!is_power_capped && clock_is_under(0.9));
}

void add_sensors_of_records(GpuFindings& found) {
  const MeasuredGpu& gpu = found.gpu;
  for (const record::Record* record : gpu.records) {
    const record::Sensors& sensors = record->sensors;
    for (const std::string& reason : throttles_of(*record)) {
      if (found.has(FindingKind::throttling, Severity::fault) || !held_throughout(reason, sensors, gpu.inventory))
        continue;
      const std::string heat = sensors.temperature_c ? " at " + format_quantity(*sensors.temperature_c, "C") : "";
      found.add(
          make_finding(FindingKind::throttling, fmt::format("throttled by {} during {}{}", reason, record->id, heat)),
          sensors.from_s);
    }
    const auto clamp =
        found.has(FindingKind::clamped_clock, Severity::fault) ? std::nullopt : clock_clamp(gpu.inventory, *record);
    if (clamp) {
      found.add(make_finding(FindingKind::clamped_clock, *clamp + ", so that figure and later ones may be low"),
                sensors.from_s);
    }
  }
}

// What one record shows may be a moment's, but not what several do.
void add_repeated_sensors(GpuFindings& found) {
  std::optional<double> hottest_c;
  std::size_t slowed = 0;
  for (const record::Record* record : found.gpu.records) {
    hottest_c = std::max(hottest_c, record->sensors.temperature_c);
    if (record->sensors.throttle) slowed += std::ranges::count(*record->sensors.throttle, "hardware_slowdown");
  }
  if (!found.has(FindingKind::temperature, Severity::doubt)) found.judge(record::Metric::gpu_temperature, hottest_c);
  if (slowed > 1 && !found.has(FindingKind::throttling, Severity::doubt)) {
    found.add(make_finding(FindingKind::throttling, Severity::doubt,
                           fmt::format("throttled by hardware_slowdown during {} of its probes", slowed)));
  }
}

void add_telemetry(const record::SensorHistory& history, GpuFindings& found) {
  const record::SensorSummary whole = history.touching(0, history.last_s());
  const auto add_if_lasting = [&](std::optional<Finding> finding) {
    if (finding && finding->severity > Severity::note && !found.has(finding->kind, finding->severity))
      found.add(std::move(finding));
  };
  const auto seen = [&](double samples) {
    return Occurrence{samples, static_cast<double>(whole.throttle_samples), whole.last_s - whole.first_s};
  };
  for (const std::string_view reason : kHarmfulThrottles)
    add_if_lasting(throttle_finding(reason, seen(whole.throttled_by(reason))));
  add_if_lasting(clamp_finding(seen(clamped_samples(history, whole.first_s, whole.last_s, found.gpu.inventory))));
  found.judge(record::Metric::gpu_temperature, whole.highest_temperature_c());
}

// The ranks of a job may open each other's GPUs.
bool was_busy(const MeasuredGpu& gpu, const record::Run& run) {
  return !run.header.job &&
         (gpu.inventory.other_processes > 0 ||
          std::ranges::any_of(gpu.records, [&](const record::Record* each) { return was_shared(gpu, *each); }));
}

}  // namespace

bool was_shared(const MeasuredGpu& gpu, const record::Record& record) {
  return record.sensors.other_processes.value_or(gpu.inventory.other_processes.value_or(0)) > 0;
}

std::vector<Finding> inventory_findings(const MeasuredGpu& gpu) {
  const record::Device& device = gpu.inventory;
  GpuFindings found{gpu, {}};
  found.judge(record::Metric::gpu_ecc_enabled, device.ecc.enabled);
  found.judge(record::Metric::gpu_ecc_uncorrected, device.ecc.uncorrected);
  found.judge(record::Metric::gpu_ecc_corrected, device.ecc.corrected);
  found.judge(record::Metric::gpu_row_remap_failed, device.row_remaps.failed);
  found.judge(record::Metric::gpu_row_remap_pending, device.row_remaps.pending);
  found.judge(record::Metric::gpu_rows_remapped, device.row_remaps.uncorrectable);
  found.add(pcie_finding(gpu));
  found.add(power_limit_finding(device.power_limit_w, device.power_limit_default_w));
  if (gpu.spec && !gpu.is_slice()) {
    found.add(architecture_finding(device.compute_capability, *gpu.spec));
    if (device.sm_count) found.add(sm_count_finding(static_cast<double>(*device.sm_count), *gpu.spec));
    if (device.memory_bytes) found.add(memory_size_finding(static_cast<double>(*device.memory_bytes), *gpu.spec));
  }
  return std::move(found.list);
}

std::vector<Finding> device_findings(const MeasuredGpu& gpu, const record::Run& run) {
  GpuFindings found{gpu, inventory_findings(gpu)};
  if (was_busy(gpu, run)) found.add(make_finding(FindingKind::busy, "another process was using the GPU"));
  add_sensors_of_records(found);
  if (const auto history = run.histories.find(gpu.uuid); history != run.histories.end())
    add_telemetry(history->second, found);
  add_repeated_sensors(found);
  for (Finding& finding : found.list) finding.place = {run.file, 1};
  return std::move(found.list);
}

std::vector<Finding> findings_of(const record::Run& run, const hardware::GpuCatalogue& catalogue) {
  std::vector<const record::Record*> records;
  records.reserve(run.records.size());
  for (const record::Record& record : run.records) records.push_back(&record);
  std::vector<Finding> findings = findings_in(records);
  std::ranges::move(contradictions_in(run), std::back_inserter(findings));
  for (const MeasuredGpu& gpu : gpus_of(run, catalogue))
    std::ranges::move(device_findings(gpu, run), std::back_inserter(findings));
  const bool is_listing_whole = std::ranges::count(findings, FindingKind::driver, &Finding::kind) == 0;
  if (auto count = gpu_count_finding(run.header, catalogue, is_listing_whole)) {
    count->place = {run.file, 1};
    findings.push_back(std::move(*count));
  }
  merge_repeats(findings);
  return findings;
}

}  // namespace assay::health
