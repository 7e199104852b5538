#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accept/plan/limit.hpp"
#include "accept/plan/waivers.hpp"
#include "core/json.hpp"
#include "hardware/gpu_catalogue.hpp"
#include "model/shape/llm.hpp"

// A contract as docs/plans.md describes it.
namespace assay::accept {

inline constexpr int kPlanFormat = 1;

enum class PortRole { compute, storage, management };

struct Cluster {
  hardware::GpuSpec gpu;
  std::int64_t nodes = 1;
  std::int64_t gpus_per_node = 1;
  std::int64_t nics_per_node = 0;
  std::optional<double> nic_speed;  // B/s, one direction.
  std::vector<std::string> hosts;   // One for each node, or none.

  std::map<std::string, PortRole> port_roles;  // By device, such as mlx5_0. Empty unless the plan names them.
  std::int64_t gpus_per_domain = 0;            // In one NVLink domain, where that spans nodes.

  // Empty unless the plan names them.
  std::vector<std::string> compute_ports() const;
  std::int64_t gpus() const { return nodes * gpus_per_node; }
  std::int64_t nodes_per_domain() const { return std::clamp<std::int64_t>(gpus_per_domain / gpus_per_node, 1, nodes); }
};

// What the serving criteria run, on every GPU of the cluster.
struct Workload {
  model::LlmShape model;
  std::optional<model::WeightFormat> dtype;  // Absent when the contract leaves the precision open.
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
};

// The burn-in to which the burn and fault criteria refer.
struct BurnIn {
  double duration_s = 0;
  std::optional<double> power_share;  // What to aim for when assay runs it. Absent means full power.
  std::string load;                   // "generation", "gemm", or empty for any.
  bool continuous = true;
};

struct Warning {
  Limit trigger;
  std::string text;
};

struct Criterion {
  std::string id;
  std::string title;
  std::string stage;
  Place place;
  const Metric* metric = nullptr;
  Limit limit;
  std::optional<Warning> warning;
  Scope scope = Scope::cluster;
  record::Conditions conditions;
  std::string reading;  // How the plan's author reads what the contract leaves open.

  bool is(record::Metric wanted) const { return metric->metric == wanted; }
  // The nodes that one of its collectives runs on.
  std::int64_t nodes_in_run(const Cluster& cluster) const;
  // A figure with its unit, in bits where the limit is written in bits.
  std::string show(double value) const;
};

struct Plan {
  std::string file;
  std::string bytes;  // As stored, for hashing and export.
  std::string name;
  std::string document;
  std::string description;
  Cluster cluster;
  std::optional<Workload> workload;
  std::optional<BurnIn> burn;
  std::optional<double> not_before_s;  // Unix time. Evidence must be shown to be this recent.
  std::optional<double> max_age_s;     // Absent means 30 days, or any age since not_before.
  std::vector<Waiver> waivers;
  std::string proof_of_authorship;
  std::vector<Criterion> criteria;  // In the plan's order, with a list of concurrencies expanded.
};

Plan parse_plan(std::string bytes, const std::string& file);

// A path, or the name of a plan that is built in.
Plan load_plan(const std::string& name);
std::vector<std::string> builtin_plan_names();

}  // namespace assay::accept
