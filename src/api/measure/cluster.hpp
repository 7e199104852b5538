#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/listener.hpp"
#include "api/measure/arrivals.hpp"
#include "api/measure/cluster_job.hpp"
#include "core/error.hpp"
#include "record/record.hpp"

// Each runs alone or as one task of a launcher's. Only the task that should report gets a result.
namespace assay::api {

struct ClusterRequest {
  JobRequest job;
  std::optional<std::string> file;
  bool overwrites = false;
};

struct ClusterResult {
  std::vector<record::Record> records;  // Of every task.
  bool was_cut_short = false;

  ExitCode exit_code() const;
};

enum class FabricPart { nodes, job, pairs, rails, peers, links };

struct FabricRequest {
  std::optional<FabricPart> only;         // By default, each that the job is large enough for.
  std::optional<std::string> collective;  // "all_reduce"
  std::string algorithm;                  // Empty leaves the choice to NCCL.
  double largest_bytes = 0x1p33;
  std::vector<std::string> ports;  // By default, each node finds its compute ports.
};

std::optional<ClusterResult> measure_fabric(const ClusterRequest& where, const FabricRequest& request,
                                            const Listener& listener = {});

std::optional<ClusterResult> measure_generation(const ClusterRequest& where, const GenerationRequest& request,
                                                const Listener& listener = {});

// Continuous batching of requests as they arrive. The last of the concurrencies is the most that run at once.
std::optional<ClusterResult> measure_serving(const ClusterRequest& where, const GenerationRequest& request,
                                             const run::Arrivals& arrivals, const Listener& listener = {});

// The most requests that run at once under real load, unless the user says otherwise.
inline constexpr std::int64_t kUsualSequences = 256;

// The models, batches and load that docs/results.md gives figures for, as one run.
std::optional<ClusterResult> measure_standard_generation(const ClusterRequest& where, const Listener& listener = {});

}  // namespace assay::api
