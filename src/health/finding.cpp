#include "health/finding.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

#include "core/text.hpp"

namespace assay::health {
namespace {

constexpr std::array<std::string_view, 3> kSeverityNames = {"note", "doubt", "fault"};
constexpr std::size_t kLongestFinding = 600;

using enum FindingKind;
using enum Severity;

constexpr auto kFindingKinds = std::to_array<FindingKindInfo>({
    {xid, "device.xid", fault, "Look it up in NVIDIA's Xid catalogue"},
    {gpu_lost, "device.lost", fault, "Reboot the node and have the GPU inspected"},
    {gpu_start, "device.start", fault, "Power-cycle the node, and have the GPU replaced if it still does not start"},
    {gpu_count, "device.count", fault,
     "Look for the missing GPU in `lspci` and the kernel log, and power-cycle the node"},
    {driver, "device.driver", doubt, "Try `nvidia-smi`, read the kernel log, and reboot if the driver has hung"},
    {amdgpu_error, "device.amdgpu", fault, "Read `amd-smi metric --ecc`, and have the GPU inspected"},
    {recovery_action, "device.recovery", fault, "Do what the driver asks, find the Xid behind it, and test again"},
    {ecc_uncorrected, "device.ecc", fault, "Reset the GPU, and have it replaced if this recurs"},
    {ecc_corrected, "device.ecc_corrected", doubt, "Run `dcgmi diag -r 4`, and see whether the count still rises"},
    {ecc_lifetime, "device.ecc_lifetime", doubt, "Ask for the GPU's history, and for NVIDIA's field diagnostic"},
    {ecc_off, "device.ecc_off", doubt, "Run `nvidia-smi -e 1`, reset the GPU, and test again"},
    {row_remaps, "device.row_remaps", fault, "Reset the GPU to apply a pending repair; return it if one failed"},
    {throttling, "device.throttling", fault, "Check the cooling and the power supply"},
    {clamped_clock, "device.clock", fault, "Check the chassis's power capping and supply"},
    {temperature, "device.temperature", fault, "Check the airflow or coolant, and how the heat sink is seated"},
    {power_limit, "device.power_limit", note,
     "Restore it with `nvidia-smi -pl`. If the cap is intended, waive it, or give --known-good a run under it"},
    {pcie_link, "device.pcie", fault, "Reseat the GPU or its riser, and check the BIOS's link settings"},
    {sm_count, "device.sm_count", fault, "Compare the GPU's part number with the order"},
    {memory_size, "device.memory", fault, "Compare the GPU's part number with the order"},
    {other_model, "device.model", doubt, "Supply evidence from the GPUs that were ordered, and no others"},
    {slow, "device.slow", fault, "Check its cooling and clocks, and have it replaced if it stays slow"},
    {busy, "device.other_processes", doubt, "Stop the other process, and test again"},
    {sxid, "link.sxid", fault, "Reset the GPUs and NVSwitches, and have the baseboard inspected if this recurs"},
    {fabric, "link.fabric", fault, "Read Fabric Manager's log, and check the NVLink switches and cables"},
    {nvlink_inactive, "link.nvlink", fault, "Reset the GPU, and have its links inspected if they stay down"},
    {link_errors, "link.errors", doubt, "Clean or replace the cable, clear the counters, and test again"},
    {link_flap, "link.flap", fault, "Reseat or replace the cable and its transceivers"},
    {port_down, "link.port_down", fault, "Check the cable, the switch port and the subnet manager"},
    {adapter_error, "link.adapter", fault, "Have the network adapter and its cable inspected"},
    {nccl_timeout, "link.nccl_timeout", fault, "Find the rank that lagged, and read its node's kernel log"},
    {nccl_error, "link.nccl_error", fault, "Read the port counters and the kernel log at both ends"},
    {pcie_error, "host.pcie_error", fault, "Reseat the device or its riser, and read the BMC's event log"},
    {machine_check, "host.machine_check", fault, "Find the DIMM or CPU in the BMC's event log, and have it replaced"},
    {kernel_crash, "host.kernel_crash", doubt, "Find the cause in the kernel log, and test again"},
    {reboot, "host.reboot", fault, "Find why the node restarted, and burn it again"},
    {dcgm, "test.dcgm", fault, "Follow DCGM's message, and run the diagnostic again"},
    {dcgm_skipped, "test.dcgm_skipped", doubt, "Find why DCGM skipped it, and run the diagnostic again"},
    {test_failed, "test.failed", fault, "Find the cause in the log, repair it, and test again"},
    {nothing_measured, "device.records", doubt, "Measure this GPU"},
    {unread_file, "evidence.unread", doubt, "Supply it in a form that assay reads"},
    {cut_off, "evidence.cut_off", doubt, "Supply the whole output, or test again"},
    {lost_messages, "evidence.lost_messages", doubt, "Boot with a larger log_buf_len, and test again"},
    {contradiction, "evidence.contradiction", doubt, "Supply the tool's unedited output"},
    {near_copy, "evidence.copy", doubt, "Run the test on each node and port, and supply each one's own output"},
    {stale, "evidence.stale", doubt, "Test again, or allow older evidence with `max_age` in the plan"},
    {future, "evidence.future", doubt, "Set the node's clock and test again, or check --as-of"},
    {time_zone, "evidence.time_zone", doubt,
     "Run the tool with TZ=UTC, or add `journalctl -k -o short-iso` of that node"},
    {plan_unconfirmed, "plan.unconfirmed", doubt, "Give --plan with your own copy of the agreed plan"},
});

static_assert([] {
  for (std::size_t i = 0; i < kFindingKinds.size(); ++i) {
    if (static_cast<std::size_t>(kFindingKinds[i].kind) != i) return false;
  }
  return true;
}());

const FindingKindInfo& row_of(FindingKind kind) { return kFindingKinds.at(static_cast<std::size_t>(kind)); }

}  // namespace

std::span<const FindingKindInfo> finding_kinds() { return kFindingKinds; }
std::string_view name_of(FindingKind kind) { return row_of(kind).name; }
std::string_view name_of(Severity severity) { return kSeverityNames.at(static_cast<std::size_t>(severity)); }

std::optional<FindingKind> find_finding_kind(std::string_view name) {
  const auto found = std::ranges::find(kFindingKinds, name, &FindingKindInfo::name);
  return found == kFindingKinds.end() ? std::nullopt : std::optional(found->kind);
}

Finding make_finding(FindingKind kind, std::string_view what, record::Subject subject, Place place) {
  return {.kind = kind,
          .severity = row_of(kind).severity,
          .what = printable(trim(what.substr(0, kLongestFinding))),
          .subject = std::move(subject),
          .place = std::move(place),
          .remedy = std::string(row_of(kind).remedy)};
}

Finding make_finding(FindingKind kind, Severity severity, std::string_view what) {
  Finding finding = make_finding(kind, what);
  finding.severity = severity;
  return finding;
}

void merge_repeats(std::vector<Finding>& findings) {
  std::set<std::tuple<FindingKind, std::string, std::string>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    return !seen.emplace(finding.kind, finding.what, record::describe_subject(finding.subject)).second;
  });
}

record::Record to_record(const Finding& finding) {
  record::Record event{.id = record::Metric::event_health, .subject = finding.subject, .value = 1, .unit = "count"};
  event.conditions.set(record::condition::kClass, name_of(finding.kind));
  event.conditions.set(record::condition::kSeverity, name_of(finding.severity));
  event.detail.set(record::detail::kMeaning, finding.what);
  return event;
}

Finding finding_from_record(const record::Record& event) {
  const std::string name = event.conditions[record::condition::kClass];
  const auto kind = find_finding_kind(name);
  // A later release may have written it, and nothing shows that it is harmless.
  if (!kind) return make_finding(unread_file, "a finding that this release does not know: " + name, event.subject);
  Finding finding = make_finding(*kind, event.detail[record::detail::kMeaning], event.subject);
  const auto stated = std::ranges::find(kSeverityNames, event.conditions[record::condition::kSeverity]);
  if (stated != kSeverityNames.end()) finding.severity = static_cast<Severity>(stated - kSeverityNames.begin());
  return finding;
}

}  // namespace assay::health
