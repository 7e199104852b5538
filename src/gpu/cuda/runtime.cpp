#include "gpu/cuda/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"

namespace assay::gpu {

void check_cuda(cudaError_t result, std::string_view action) {
  if (result == cudaSuccess) return;
  cudaGetLastError();
  const std::string message = fmt::format("{}: {} ({})", action, cudaGetErrorString(result), cudaGetErrorName(result));
  // Another process, the driver's age or the host's set-up: none says anything of the GPU's health.
  constexpr std::array kNoFaults = {cudaErrorMemoryAllocation,
                                    cudaErrorDevicesUnavailable,
                                    cudaErrorCallRequiresNewerDriver,
                                    cudaErrorNoKernelImageForDevice,
                                    cudaErrorInvalidKernelImage,
                                    cudaErrorNotSupported,
                                    cudaErrorNotPermitted,
                                    cudaErrorSystemDriverMismatch,
                                    cudaErrorSystemNotReady,
                                    cudaErrorInsufficientDriver,
                                    cudaErrorCompatNotSupportedOnDevice,
                                    cudaErrorInvalidSource,
                                    cudaErrorStreamCaptureUnsupported};
  if (std::ranges::count(kNoFaults, result) > 0) throw Unavailable(message);
  throw GpuFault(message);
}

int device_attribute(int device_index, cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, device_index), "reading a device attribute");
  return value;
}

void* driver_entry_point(const char* name) {
  void* function = nullptr;
  check_cuda(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr), name);
  if (function == nullptr) throw Unsupported(fmt::format("the driver lacks {}", name));
  return function;
}

}  // namespace assay::gpu
