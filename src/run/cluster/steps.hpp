#pragma once

#include <optional>

#include "run/cluster/step.hpp"

// The steps that a job can take on the ranks that it has. Work that needs more GPUs or nodes gives no step.
namespace assay::run {

inline const std::vector<record::RecordId> kCollectiveIds = {
    record::Metric::nccl_all_reduce, record::Metric::nccl_all_gather, record::Metric::nccl_reduce_scatter,
    record::Metric::nccl_all_to_all, record::Metric::nccl_send_recv};

enum class Reach { node, node_pair, rail, job };

struct Collectives {
  std::vector<record::RecordId> ids = kCollectiveIds;
  std::vector<double> sizes_bytes;
  std::string algorithm;  // Empty leaves the choice to NCCL.
};

// From 8 KiB up to `largest_bytes`, in steps of four.
std::vector<double> size_sweep(double largest_bytes);

std::vector<Step> collective_steps(const std::vector<Rank>& ranks, Reach reach, const Collectives& wanted);
std::vector<Step> peer_steps(const std::vector<Rank>& ranks);
// `ports` names the compute ports, such as mlx5_0. Without any, each node finds its own.
std::vector<Step> link_steps(const std::vector<Rank>& ranks, double size_bytes, bool from_gpu_memory,
                             const std::vector<std::string>& ports);

// With fewer ranks than it needs, rank 0 runs its share alone, as a bound.
Step generation_step(const std::vector<Rank>& ranks, const Generation& generation);

// Without a `generation`, the load is GEMMs.
Step burn_step(const std::vector<Rank>& ranks, double duration_s, double power_share,
               const std::optional<Generation>& generation = std::nullopt);

}  // namespace assay::run
