#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "api/listener.hpp"
#include "import/kernels/kernel.hpp"
#include "import/kernels/profile.hpp"
#include "import/kernels/triton_report.hpp"

namespace assay::api {

// Kernels with their work, a whole program's time, or rates with no work.
using KernelSource = std::variant<std::vector<importing::Kernel>, importing::Profile, importing::TritonReport>;

// Whichever format the file is in, compressed or not. A file with no kernels is an InputError. Warns of kernels that
// ran on another GPU than `roofs_gpu`. `unit` serves a Triton report whose headings have none.
KernelSource read_kernel_source(const std::string& path, const std::string& roofs_gpu,
                                const std::optional<std::string>& unit, const Listener& listener);

// The kernels in tables, nvbench JSON, Nsight Compute CSV, llama-bench results or runs.
std::vector<importing::Kernel> read_kernel_files(const std::vector<std::string>& paths, const std::string& roofs_gpu,
                                                 const Listener& listener);

// The GPUs that the source says it was measured on, other than the roofs'.
std::vector<std::string> other_gpus_in(const KernelSource& source, const std::string& roofs_gpu);

}  // namespace assay::api
