#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "hardware/number_type.hpp"
#include "predict/cost/kernel_times.hpp"
#include "record/run.hpp"

namespace assay::predict {

// What one card was measured to deliver. Whatever is absent comes from its datasheet.
struct Profile {
  std::string file;
  std::string gpu_name;  // As the driver reports it.
  std::optional<double> memory_bytes;
  std::optional<double> read_bandwidth;               // B/s
  std::map<hardware::NumberType, double> gemm_rates;  // Sustained dense FLOP/s.
  std::optional<double> graph_node_s;
  std::optional<double> kernel_ramp_s;     // What one read kernel takes beyond its bytes at the read bandwidth.
  std::optional<double> read_power_share;  // Of the power limit, with DRAM streaming flat out.
  std::shared_ptr<const KernelTimes> kernel_times;  // Null for a run that has none.
};

// The slowest GPU's figures, since a tensor-parallel step waits for it. A run with no usable ceiling, or with an
// injected fault, is an InputError. GEMM rates that were taken before power had settled are brought down to settled
// ones.
Profile profile_of(const record::Run& run);

// With those rates as recorded, to set beside other times that the same run took in the same way.
Profile recorded_profile_of(const record::Run& run);

}  // namespace assay::predict
