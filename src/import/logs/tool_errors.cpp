// What tools print in place of their output when the hardware fails them. Such a line counts wherever it stands, since
// the file that holds it may hold nothing else that assay knows.

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "import/events.hpp"
#include "import/format.hpp"
#include "import/indexed_text.hpp"
#include "import/logs/event_log.hpp"
#include "import/logs/kernel_messages.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

struct ToolError {
  std::string_view words;
  std::string_view other_words;  // Which the line must hold too.
  health::FindingKind kind;
  health::Severity severity;
  std::string_view meaning;
};

constexpr auto kToolErrors = [] {
  using enum health::FindingKind;
  using enum health::Severity;
  return std::to_array<ToolError>({
      // nvidia-smi.
      {"Unable to determine the device handle", "", gpu_lost, fault, "nvidia-smi could not reach a GPU"},
      {"GPU is lost", "", gpu_lost, fault, "a GPU fell off the bus"},
      {"NVIDIA-SMI has failed", "", driver, doubt, "nvidia-smi could not reach the driver"},
      {"Failed to initialize NVML", "", driver, doubt, "nvidia-smi could not reach the driver"},
      {"No devices were found", "", gpu_start, doubt, "the driver found no GPU"},
      {"infoROM is corrupted", "", ecc_lifetime, doubt, "the GPU's record of its errors (infoROM) is corrupted"},
      // CUDA and ROCm.
      {"uncorrectable ECC error encountered", "", ecc_uncorrected, fault, "a job met an uncorrectable ECC error"},
      {"cudaErrorECCUncorrectable", "", ecc_uncorrected, fault, "a job met an uncorrectable ECC error"},
      {"CUDA_ERROR_ECC_UNCORRECTABLE", "", ecc_uncorrected, fault, "a job met an uncorrectable ECC error"},
      {"uncorrectable NVLink error detected", "", link_errors, fault, "a job met an uncorrectable NVLink error"},
      {"cudaErrorNvlinkUncorrectable", "", link_errors, fault, "a job met an uncorrectable NVLink error"},
      {"CUDA_ERROR_NVLINK_UNCORRECTABLE", "", link_errors, fault, "a job met an uncorrectable NVLink error"},
      {"over nvlink or a hardware error", "", link_errors, doubt, "a job met an NVLink error, or made a bad access"},
      {"system not yet initialized", "", fabric, doubt, "CUDA could not start, as the NVLink fabric was not ready"},
      {"HW Exception by GPU", "", amdgpu_error, fault, "ROCm reports a hang or a memory error of a GPU"},
      // dcgmi health.
      {"Overall Health", "Failure", dcgm, fault, "DCGM's health watch reports a failure"},
      {"Overall Health", "Warning", dcgm, doubt, "DCGM's health watch gives a warning"},
      // RDMA, outside NCCL.
      {"ransport retry count", "exceeded", nccl_error, fault, "an RDMA transfer ended in a network error"},
      {"IBV_WC_RETRY_EXC_ERR", "", nccl_error, fault, "an RDMA transfer ended in a network error"},
      {"DistNetworkError", "", nccl_error, doubt, "the job died of a network error"},
      {"Unable to find the Infiniband/RoCE device", "", port_down, doubt, "perftest did not find its port"},
      {"Unable to init the socket connection", "", test_failed, doubt, "perftest could not reach its other end"},
      // Slurm.
      {"error: Node failure on", "", kernel_crash, doubt, "Slurm lost a node during a job"},
      {"DUE TO NODE FAILURE", "", kernel_crash, doubt, "Slurm lost a node during a job"},
      // The BMC's event log, from `ipmitool sel`.
      {"| Uncorrectable ECC", "| Asserted", machine_check, fault, "the BMC logged an uncorrected host memory error"},
      {"| Bus Fatal Error", "| Asserted", pcie_error, fault, "the BMC logged a fatal PCIe error"},
      {"| Bus Uncorrectable error", "| Asserted", pcie_error, doubt, "the BMC logged an uncorrected PCIe error"},
  });
}();

const ToolError* tool_error_in(std::string_view line) {
  // Rows of figures are most of any log.
  if (line.size() < 12 || (is_digit(line[0]) && !contains(line, "|") && !contains(line, ": "))) return nullptr;
  const IndexedText text(line);
  // Unrolled, each phrase's places in the index are constants.
#pragma GCC unroll 32
  for (const ToolError& error : kToolErrors) {
    // A script that searches for these words has not met them.
    if (text.holds(error.words) && text.holds(error.other_words)) return text.holds("grep ") ? nullptr : &error;
  }
  return nullptr;
}

bool is_tool_error(const Line& line) { return tool_error_in(line.text) != nullptr; }

class ToolErrorReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    const ToolError* error = tool_error_in(line.text);
    if (error == nullptr) return;
    health::Finding finding = health::make_finding(error->kind, error->severity, error->meaning);
    finding.subject.pci_address = pci_address_in(line.text);
    log_.count_finding(finding, line);
  }

  void finish() override {
    // nvidia-smi's own readers tell of a GPU that is lost in the midst of its output.
    if (std::ranges::count(out.collector->records(), record::Metric::event_gpu_lost, &record::Record::id) > 0) {
      std::erase_if(log_.events(), [](const auto& each) {
        return each.second.record.conditions[record::condition::kClass] == name_of(health::FindingKind::gpu_lost);
      });
    }
    log_.add_events(out);
  }

 private:
  EventLog log_;
};

}  // namespace

TextFormat tool_errors() { return {"error-message", is_tool_error, open_reader<ToolErrorReader>}; }

}  // namespace assay::importing
