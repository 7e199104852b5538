#include "sensors/gpu_state.hpp"

#include "core/error.hpp"

#ifdef ASSAY_WITH_NVML
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sensors/nvml.hpp"
#include "sensors/nvml_calls.hpp"
#endif

namespace assay::sensors {

#ifdef ASSAY_WITH_NVML
namespace {

// nvidia-smi calls a GPU lost whenever it cannot get its handle.
GpuState::Access access_after(nvmlReturn_t result, bool has_handle) {
  switch (result) {
    case NVML_SUCCESS:
      return GpuState::Access::open;
    case NVML_ERROR_NO_PERMISSION:
    case NVML_ERROR_OPERATING_SYSTEM:
      return GpuState::Access::hidden;
    case NVML_ERROR_GPU_IS_LOST:
      return GpuState::Access::lost;
    case NVML_ERROR_INSUFFICIENT_POWER:
      return GpuState::Access::unpowered;
    case NVML_ERROR_RESET_REQUIRED:
      return GpuState::Access::needs_reset;
    default:
      return !has_handle && result == NVML_ERROR_UNKNOWN ? GpuState::Access::lost : GpuState::Access::failed;
  }
}

void add_identity(nvmlDevice_t handle, record::Device& device) {
  device.uuid = nvml_text(ASSAY_NVML(nvmlDeviceGetUUID), handle);
  device.name = nvml_text(ASSAY_NVML(nvmlDeviceGetName), handle);
  if (nvmlPciInfo_t pci{}; succeeds(ASSAY_NVML(nvmlDeviceGetPciInfo_v3), handle, &pci))
    device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

// The driver answers much from its own memory. The clock has to come from the GPU.
nvmlReturn_t ask_the_gpu(nvmlDevice_t handle) {
  unsigned clock_mhz = 0;
  const nvmlReturn_t result = result_of(ASSAY_NVML(nvmlDeviceGetClockInfo), handle, NVML_CLOCK_SM, &clock_mhz);
  return result == NVML_ERROR_NOT_SUPPORTED ? NVML_SUCCESS : result;
}

const char* yes_or_no(unsigned flag) { return flag != 0 ? "Yes" : "No"; }

void add_repairs(nvmlDevice_t handle, GpuState& state) {
  constexpr std::array kActions = {"None", "Reset", "Reboot", "Drain P2P", "Drain and Reset"};
  static_assert(NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET == kActions.size() - 1);
  // Asked for alone, since driver 535 does not know this field.
  if (const auto code = nvml_fields(handle, {{.fieldId = NVML_FI_DEV_GET_GPU_RECOVERY_ACTION}}).front()) {
    const auto action = static_cast<std::size_t>(*code);
    state.conditions["GPU Recovery Action"] =
        action < kActions.size() ? kActions.at(action) : fmt::format("action {}", action);
  }
  const auto values =
      nvml_fields(handle, {{.fieldId = NVML_FI_DEV_RETIRED_PENDING}, {.fieldId = NVML_FI_DEV_MEMORY_TEMP}});
  if (values[0]) state.conditions["Retired Pages Pending"] = yes_or_no(static_cast<unsigned>(*values[0]));
  // A card with no such sensor gives zero.
  if (values[1] > 0) state.memory_temperature_c = values[1];

  nvmlEccSramErrorStatus_t sram{.version = nvmlEccSramErrorStatus_v1};
  if (succeeds(ASSAY_NVML(nvmlDeviceGetSramEccErrorStatus), handle, &sram))
    state.conditions["SRAM Threshold Exceeded"] = yes_or_no(sram.bThresholdExceeded);
#ifdef nvmlRepairStatus_v1
  nvmlRepairStatus_t repair{.version = nvmlRepairStatus_v1};
  if (succeeds(ASSAY_NVML(nvmlDeviceGetRepairStatus), handle, &repair)) {
    state.conditions["Channel Repair Pending"] = yes_or_no(repair.bChannelRepairPending);
    state.conditions["TPC Repair Pending"] = yes_or_no(repair.bTpcRepairPending);
  }
#endif
}

// Each version only adds to the end of the one before. Drivers before 550 know only the unversioned call.
std::optional<nvmlGpuFabricInfoV_t> fabric_of(nvmlDevice_t handle) {
  const std::vector<unsigned> versions = {
#ifdef nvmlGpuFabricInfo_v3
      nvmlGpuFabricInfo_v3,
#endif
      nvmlGpuFabricInfo_v2};
  for (const unsigned version : versions) {
    nvmlGpuFabricInfoV_t fabric{.version = version};
    if (succeeds(ASSAY_NVML(nvmlDeviceGetGpuFabricInfoV), handle, &fabric)) return fabric;
  }
  nvmlGpuFabricInfo_t old{};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  if (!succeeds(ASSAY_NVML(nvmlDeviceGetGpuFabricInfo), handle, &old)) return std::nullopt;
#pragma GCC diagnostic pop
  return nvmlGpuFabricInfoV_t{.status = old.status, .state = old.state};
}

void add_fabric(nvmlDevice_t handle, std::map<std::string, std::string>& conditions) {
  const auto fabric = fabric_of(handle);
  if (!fabric || fabric->state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED) return;
  if (fabric->state != NVML_GPU_FABRIC_STATE_COMPLETED) {
    conditions["Fabric State"] = fabric->state == NVML_GPU_FABRIC_STATE_IN_PROGRESS ? "In Progress" : "Not Started";
    return;
  }
  conditions["Fabric State"] = "Completed";
  conditions["Fabric Status"] = nvml_error_text(fabric->status);
  const unsigned mask = fabric->healthMask;
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _DEGRADED_BW, _TRUE)) conditions["Fabric Bandwidth"] = "Degraded";
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ROUTE_UNHEALTHY, _TRUE)) conditions["Fabric Route Unhealthy"] = "Yes";
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ROUTE_RECOVERY, _TRUE))
    conditions["Fabric Route Recovery in progress"] = "Yes";
  if (NVML_GPU_FABRIC_HEALTH_TEST(mask, _ACCESS_TIMEOUT_RECOVERY, _TRUE))
    conditions["Fabric Access Timeout Recovery"] = "Yes";
#ifdef nvmlGpuFabricInfo_v3
  if (NVML_GPU_FABRIC_HEALTH_GET(mask, _INCORRECT_CONFIGURATION) >
      NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE)
    conditions["Fabric Incorrect Configuration"] = "Yes";
  if (fabric->healthSummary > NVML_GPU_FABRIC_HEALTH_SUMMARY_HEALTHY) {
    conditions["Fabric Summary"] =
        fabric->healthSummary == NVML_GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY ? "Limited Capacity" : "Unhealthy";
  }
#endif
}

std::optional<std::vector<GpuProcess>> processes_on(nvmlDevice_t handle) {
  std::vector<nvmlProcessInfo_t> listed(1024);
  auto count = static_cast<unsigned>(listed.size());
  if (!succeeds(ASSAY_NVML(nvmlDeviceGetComputeRunningProcesses_v3), handle, &count, listed.data()))
    return std::nullopt;
  listed.resize(std::min<std::size_t>(count, listed.size()));
  std::vector<GpuProcess> processes(listed.size());
  std::ranges::transform(listed, processes.begin(), [](const nvmlProcessInfo_t& each) {
    return GpuProcess{each.pid, nvml_text(ASSAY_NVML(nvmlSystemGetProcessName), each.pid)};
  });
  return processes;
}

void add_readings(nvmlDevice_t handle, GpuState& state) {
  if (nvmlMemory_v2_t memory{.version = nvmlMemory_v2};
      succeeds(ASSAY_NVML(nvmlDeviceGetMemoryInfo_v2), handle, &memory)) {
    state.device.memory_bytes = static_cast<std::int64_t>(memory.total);
    state.used_memory_bytes = static_cast<double>(memory.used);
  }
  if (unsigned mhz = 0; succeeds(ASSAY_NVML(nvmlDeviceGetMaxClockInfo), handle, NVML_CLOCK_SM, &mhz))
    state.device.sm_clock_max_hz = mhz * 1e6;
  if (nvmlUtilization_t use{}; succeeds(ASSAY_NVML(nvmlDeviceGetUtilizationRates), handle, &use))
    state.utilization_percent = use.gpu;
  if (unsigned long long errors = 0; succeeds(ASSAY_NVML(nvmlDeviceGetTotalEccErrors), handle,
                                              NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_AGGREGATE_ECC, &errors))
    state.ecc_lifetime = static_cast<double>(errors);
}

}  // namespace

unsigned count_gpus() {
  unsigned count = 0;
  const nvmlReturn_t result = result_of(ASSAY_NVML(nvmlDeviceGetCount_v2), &count);
  if (result != NVML_SUCCESS) throw Unavailable(nvml_error_text(result));
  return count;
}

GpuState read_gpu_state(unsigned index) {
  GpuState state{.device = {.index = index}};
  nvmlDevice_t handle = nullptr;
  nvmlReturn_t result = result_of(ASSAY_NVML(nvmlDeviceGetHandleByIndex_v2), index, &handle);
  const bool has_handle = result == NVML_SUCCESS;
  if (has_handle) {
    add_identity(handle, state.device);
    result = ask_the_gpu(handle);
  }
  const auto opened = result == NVML_SUCCESS ? NvmlDevice::of_index(index, state.device.uuid) : nullptr;
  if (result == NVML_SUCCESS && (!opened || state.device.uuid.empty())) result = NVML_ERROR_NOT_FOUND;
  state.access = access_after(result, has_handle);
  if (result != NVML_SUCCESS) {
    state.error = nvml_error_text(result);
    return state;
  }
  state.device = opened->describe(std::move(state.device));
  state.sensors = opened->sample();
  state.links = opened->links();
  state.processes = processes_on(handle);
  add_readings(handle, state);
  add_repairs(handle, state);
  add_fabric(handle, state.conditions);
  return state;
}
#else
unsigned count_gpus() { throw Unavailable("this assay was built without CUDA, and cannot read NVML"); }
GpuState read_gpu_state(unsigned) { return {.access = GpuState::Access::failed}; }
#endif

}  // namespace assay::sensors
