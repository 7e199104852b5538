#include "import/logs/kernel_messages.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "core/text.hpp"
#include "health/rules.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

using health::FindingKind;
using health::Severity;

// Written in lower case with "|" between them, and split when assay is compiled.
class Phrases {
 public:
  consteval Phrases(const char* written) {  // NOLINT(google-explicit-constructor)
    for (std::string_view rest = written; !rest.empty(); ++count_) {
      phrases_.at(count_) = rest.substr(0, rest.find('|'));
      rest.remove_prefix(std::min(rest.size(), phrases_.at(count_).size() + 1));
    }
  }

  std::span<const std::string_view> all() const { return std::span(phrases_).first(count_); }

 private:
  std::array<std::string_view, 10> phrases_;
  std::size_t count_ = 0;
};

struct KernelFault {
  FindingKind kind;
  Severity severity;
  std::string_view meaning;
  Phrases phrases;
};

// In each table the first match stands, so "uncorrect" comes before "correct". A corrected error is a note until there
// is a storm of them.
constexpr auto kNvidiaFaults = std::to_array<KernelFault>({
    {FindingKind::gpu_start, Severity::fault, "the GPU's firmware failed to start",
     "cannot initialize gsp|cannot proceed with booting gsp|failed to wait for gfw|gsp firmware failed|"
     "gsp failed to halt|fsp boot cmds failed"},
    {FindingKind::gpu_start, Severity::fault, "the GPU failed to start",
     "rminitadapter|rm_init_adapter failed|probe routine failed|none of the nvidia devices were init|probe of |"
     "probe with driver |probe routine was not called|assigned to your nvidia device is invalid|"
     "necessary power cables|failed to initialize the nvidia"},
    {FindingKind::fabric, Severity::fault, "an NVSwitch or a GPU failed to start", "failed to initialize device"},
    {FindingKind::gpu_lost, Severity::fault, "a GPU fell off the bus",
     "gpu lost from the bus|nv_err_gpu_is_lost|device inaccessible"},
    {FindingKind::recovery_action, Severity::fault, "the driver says that the GPU needs a reset or a reboot",
     "nv_err_reset_required|global fatal error|may need to be reset"},
    {FindingKind::recovery_action, Severity::doubt, "the GPU crashed or stopped responding",
     "crash dump has been created|error while waiting for gpu progress"},
    {FindingKind::ecc_uncorrected, Severity::fault, "the driver met an uncorrectable ECC error",
     "nv_err_ecc_error|uncorrectable ecc|double bit error"},
    {FindingKind::nvlink_inactive, Severity::doubt, "NVLinks failed to train",
     "failed to update rx detect link mask|postrxdetlinkmask failed|failed to train"},
});

constexpr auto kAmdFaults = std::to_array<KernelFault>({
    {FindingKind::amdgpu_error, Severity::fault, "amdgpu had an uncorrectable error",
     "uncorrectable hardware error|deferred hardware error|uncorrectable error|poison is |poison consumption"},
    {FindingKind::ecc_corrected, Severity::note, "amdgpu corrected an error", "correctable hardware error"},
    {FindingKind::amdgpu_error, Severity::doubt, "amdgpu logged a machine check", "[hardware error]"},
    {FindingKind::amdgpu_error, Severity::fault, "amdgpu reset the GPU",
     "gpu reset|reset failed|gpu recovery failed|ring reset|vram is lost"},
    {FindingKind::amdgpu_error, Severity::fault, "an AMD GPU hung",
     "timeout, signaled seq|timeout, but soft recovered|fence wait loop timeout|unrecoverable state|"
     "failed to respond to msg|not done with your previous command|hws hang|gpu hang"},
    {FindingKind::gpu_lost, Severity::fault, "a GPU fell off the bus", "device lost from bus|device inaccessible"},
    {FindingKind::gpu_start, Severity::fault, "the GPU failed to start",
     "fatal error during gpu init|amdgpu_device_ip_init failed|init of ip block|probe of |probe with driver "},
    {FindingKind::row_remaps, Severity::fault, "amdgpu has retired too many pages",
     "exceeds threshold|reaches threshold"},
    {FindingKind::temperature, Severity::fault, "the GPU overheated", "over temperature|critical temperature"},
    {FindingKind::throttling, Severity::doubt, "amdgpu reports thermal throttling", "thermal throttl"},
    {FindingKind::amdgpu_error, Severity::doubt, "amdgpu logged an error", "*error*|fatal|test failed"},
});

constexpr auto kAdapterFaults = std::to_array<KernelFault>({
    {FindingKind::adapter_error, Severity::fault, "the network adapter stopped responding",
     "health compromised|health recovery|pci_err_detected|pci slot is unavailable|device inaccessible"},
    {FindingKind::adapter_error, Severity::fault, "the network adapter had a fatal error",
     "fatal error|catastrophic error"},
    {FindingKind::adapter_error, Severity::doubt, "the network adapter's firmware had an error",
     "health issue observed|firmware internal error|timeout. will cause a leak"},
    {FindingKind::adapter_error, Severity::doubt, "the network adapter could not send", "transmit timeout|tx timeout"},
    {FindingKind::adapter_error, Severity::doubt, "a cable or transceiver has an error", "cable error"},
    {FindingKind::adapter_error, Severity::doubt, "the network adapter overheated", "high temperature"},
});

constexpr auto kPcieFaults = std::to_array<KernelFault>({
    {FindingKind::pcie_error, Severity::fault, "fatal PCIe error",
     "(fatal)|err_fatal|containment event|recovery failed|can't recover|(serr)"},
    {FindingKind::pcie_error, Severity::doubt, "a PCIe slot lost its link", "): link down"},
    {FindingKind::pcie_error, Severity::doubt, "uncorrected PCIe error", "uncorrect|aer_uncor_severity"},
    {FindingKind::pcie_error, Severity::note, "corrected PCIe error",
     "severity=correct|corrected error|correctable error"},
});

constexpr auto kMachineCheckFaults = std::to_array<KernelFault>({
    {FindingKind::machine_check, Severity::fault, "uncorrected host memory or CPU error",
     "uncorrected|uncorrectable| ue |memory failure: 0x|machine check exception|hardware memory corruption"},
    {FindingKind::machine_check, Severity::fault, "the firmware reports a fatal hardware error",
     "severity: fatal|type: fatal"},
    {FindingKind::machine_check, Severity::fault, "the firmware reports an uncorrected hardware error",
     "severity: recoverable|type: recoverable"},
    {FindingKind::machine_check, Severity::doubt, "deferred host memory error", "deferred error"},
    {FindingKind::machine_check, Severity::doubt, "the host logged a machine check",
     "machine check events logged|machine check: |cmci storm"},
    {FindingKind::machine_check, Severity::note, "corrected hardware error", "severity: corrected| ce "},
});

constexpr std::string_view kMessagesLost = "kernel messages were lost, and could hold an Xid";

// These name no driver, so other programs can print the same words.
constexpr auto kOtherFaults = std::to_array<KernelFault>({
    {FindingKind::kernel_crash, Severity::doubt, "the kernel panicked", "kernel panic - "},
    {FindingKind::kernel_crash, Severity::doubt, "a CPU locked up", "soft lockup - |hard lockup on"},
    {FindingKind::kernel_crash, Severity::doubt, "the kernel crashed",
     "oops: |kernel bug at|bug: kernel null pointer|bug: unable to handle"},
    {FindingKind::lost_messages, Severity::doubt, kMessagesLost,
     "messages lost|begin to drop messages|messages dropped|messages suppressed| kernel messages|"
     "messages from kernel|forwarding to syslog missed"},
});

bool is_adapter_line(const IndexedText& text) {
  if (text.holds(" NCCL ")) return false;
  return text.holds_any("mlx5_", "mlx4_", "bnxt_", "ionic ", "hfi1 ", " efa 0") || begins(text.view(), "infiniband ") ||
         (begins(text.view(), "ib") && until(text.view(), ":").size() < text.view().size() &&
          !contains(until(text.view(), ":"), " "));
}

// By the mark of the driver that wrote the line.
std::span<const KernelFault> driver_faults(const IndexedText& text) {
  if (text.holds_any("AER:", "PCIe Bus Error", "DPC:", "pciehp:", "NMI: PCI")) return kPcieFaults;
  if (text.holds_any("amdgpu:", "amdgpu 0", "[amdgpu]", "drm:amdgpu")) return kAmdFaults;
  if (text.holds_any("NVRM:", "nvidia 0", "nvidia-nvswitch",
                     "nvidia-nvlink:", "nvidia-uvm:", "nvidia-modeset:", "nvidia: probe of"))
    return kNvidiaFaults;
  if (text.holds_any("mce:", "MCE:", "[Hardware Error]", "EDAC ", "Memory failure:")) return kMachineCheckFaults;
  return is_adapter_line(text) ? kAdapterFaults : std::span<const KernelFault>();
}

// amdgpu and EDAC put a count before what they saw, even a zero: "0 new uncorrectable hardware errors detected".
std::optional<double> count_before(std::string_view before) {
  if (before.ends_with("un")) before.remove_suffix(2);
  if (before.ends_with("new ")) before.remove_suffix(4);
  before = strip_blanks(before);
  return whole_number(before.substr(before.rfind(' ') + 1));
}

std::optional<health::Finding> first_fault_in(const IndexedText& text, std::span<const KernelFault> faults) {
  for (const KernelFault& fault : faults) {
    for (const std::string_view phrase : fault.phrases.all()) {
      if (!text.may_hold(phrase)) continue;
      const std::string lower = to_lower(text.view());
      const std::size_t at = lower.find(phrase);
      if (at == std::string::npos) continue;
      const auto count = count_before(std::string_view(lower).substr(0, at));
      if (count == 0.0 && contains(phrase, "error")) continue;
      health::Finding finding = health::make_finding(fault.kind, fault.severity, fault.meaning);
      if (fault.severity == Severity::note && count >= health::kManyCorrections) {
        finding = health::make_finding(fault.kind, Severity::doubt, "a storm of corrected memory errors");
      }
      finding.subject.pci_address =
          pci_address_in(text.holds("received") ? after(text.view(), "received") : text.view());
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace

bool may_be_driver_message(std::string_view text) { return contains(text, ": ") || begins(text, "[drm"); }

std::optional<health::Finding> finding_in_driver_message(const IndexedText& text) {
  return may_be_driver_message(text.view()) ? first_fault_in(text, driver_faults(text)) : std::nullopt;
}

std::optional<health::Finding> finding_in_kernel_message(const IndexedText& text) {
  if (auto finding = finding_in_driver_message(text)) return finding;
  // Most lines hold none of these, which spares them the table.
  if (!text.holds_any("essages", "panic", "lockup", "LOCKUP", "Oops", "BUG")) return std::nullopt;
  // journald's "Missed 5812 kernel messages" is a loss, and its "Collecting kernel messages" is not.
  if (text.holds(" kernel messages") && !text.holds_any("issed", "ost", "ropped")) return std::nullopt;
  return first_fault_in(text, kOtherFaults);
}

std::optional<health::Finding> finding_in_unplugging(const IndexedText& text) {
  const bool is_slot = text.holds("): Card not present");
  if (!is_slot && !text.holds("Cable unplugged")) return std::nullopt;
  health::Finding finding =
      is_slot ? health::make_finding(FindingKind::pcie_error, Severity::doubt, "a PCIe slot lost its card")
              : health::make_finding(FindingKind::adapter_error, Severity::doubt, "a network cable was unplugged");
  finding.subject.pci_address = pci_address_in(text.view());
  return finding;
}

bool is_port_going_down(const IndexedText& text) {
  constexpr auto kPhrases = std::to_array<std::string_view>({"link down", "link is down", "port error", "port_err"});
  const auto says = [&](std::string_view phrase) {
    return text.may_hold(phrase) && contains(to_lower(text.view()), phrase);
  };
  return std::ranges::any_of(kPhrases, says) && (is_adapter_line(text) || begins(text.view(), "ice "));
}

std::string pci_address_in(std::string_view text) {
  for (const std::string_view word : split_words(text)) {
    // A time of day has two colons and a point too, but more than one digit after the point.
    const std::string_view function = until(after(word, "."), ":),");
    if (std::ranges::count(word, ':') < 2 || function.size() != 1) continue;
    if (std::string address = pci_address_of(word); !address.empty()) return address;
  }
  return "";
}

}  // namespace assay::importing
