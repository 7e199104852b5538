#pragma once

#include <optional>

#include "predict/cost/knobs.hpp"
#include "predict/request.hpp"

namespace assay::predict {

// A rate as the datasheet gives it, which nothing may beat, and as the best plain kernel holds it.
struct Ceiling {
  double peak = 0;
  double sustained = 0;
};

Ceiling memory_ceiling(const Deployment& deployment);

// The type in which GEMMs of this format run: its own where the GPU has such units, and 16 bits otherwise.
hardware::NumberType arithmetic_type(const hardware::GpuSpec& gpu, const model::WeightFormat& format);

// For a type from arithmetic_type, or BF16.
Ceiling matrix_ceiling(const Deployment& deployment, hardware::NumberType type);

// The power limit for each FLOP/s of the 16-bit peak, over an H100 SXM's. 1 when the limit is unknown.
double power_headroom(const hardware::GpuSpec& gpu);

// The share of the power limit that a plain read at the memory ceiling draws.
double read_power_share(const Deployment& deployment);

// Of its power limit, that a GPU draws with a model loaded and no requests.
inline constexpr double kIdlePowerShare = 0.15;

// What one GPU draws at these shares of its peak and its bandwidth. Nothing when its power limit is unknown.
std::optional<double> gpu_power_w(const Deployment& deployment, const Knobs& knobs, double mfu, double bandwidth_use);

// What joins the ranks of one tensor-parallel group.
struct Fabric {
  enum class Kind { direct, pcie, network };

  Kind kind = Kind::direct;
  double bandwidth = 0;  // B/s out of each rank.
};

// B/s from one GPU to another in a different node.
double adapter_bandwidth();

Fabric fabric_between(const hardware::GpuSpec& gpu, std::int64_t ranks);

}  // namespace assay::predict
