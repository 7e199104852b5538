#include "gpu/cuda/cublas_library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/error.hpp"
#include "gpu/cuda/library_search.hpp"
#include "gpu/error.hpp"

namespace assay::gpu {
namespace {

// The newest first. cuBLASLt 13 loads under an older driver, and then fails every call.
std::vector<std::string> cublas_paths() {
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  std::vector<std::string> paths;
  if (driver_version >= 13000) paths = cuda_library_paths("libcublasLt.so.13");
  std::ranges::move(cuda_library_paths("libcublasLt.so.12"), std::back_inserter(paths));
  return paths;
}

}  // namespace

const CublasLt& CublasLt::get() {
  static const CublasLt functions{DynamicLibrary(cublas_paths())};
  return functions;
}

void check_cublas(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = fmt::format("cuBLASLt, {}: {}", action, CublasLt::get().GetStatusString(status));
  // An older library calls an attribute invalid if it came later, as NVFP4's did in 12.8.
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH ||
      status == CUBLAS_STATUS_INVALID_VALUE)
    throw Unsupported(message);
  // It fails to start when another process holds the memory.
  if (status == CUBLAS_STATUS_ALLOC_FAILED || status == CUBLAS_STATUS_NOT_INITIALIZED) throw Unavailable(message);
  throw GpuFault(message);
}

}  // namespace assay::gpu
