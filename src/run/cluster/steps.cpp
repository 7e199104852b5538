#include "run/cluster/steps.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay::run {
namespace {

std::vector<Round> rounds_of(const std::vector<Rank>& ranks, Reach reach) {
  if (reach == Reach::node_pair) return node_pair_rounds(ranks);
  if (reach == Reach::rail) return rail_rounds(ranks);
  return {reach == Reach::node ? each_node(ranks) : whole_job(ranks)};
}

std::size_t ranks_needed_by(const Json& workload) {
  return workload.at("tp").get<std::size_t>() * workload.at("pp").get<std::size_t>();
}

}  // namespace

std::vector<double> size_sweep(double largest_bytes) {
  constexpr double kSmallestBytes = 8192;
  std::vector<double> sizes = {largest_bytes};
  while (sizes.front() / 4 >= kSmallestBytes) sizes.insert(sizes.begin(), sizes.front() / 4);
  return sizes;
}

std::vector<Step> collective_steps(const std::vector<Rank>& ranks, Reach reach, const Collectives& wanted) {
  record::Conditions conditions = {{record::condition::kPlacement, "out_of_place"}};
  if (!wanted.algorithm.empty()) conditions.set(record::condition::kAlgorithm, to_lower(wanted.algorithm));
  const Json settings = {{"sizes_bytes", wanted.sizes_bytes},
                         {"tests_network", reach == Reach::node_pair || reach == Reach::rail}};
  std::vector<Step> steps;
  for (Round& round : rounds_of(ranks, reach)) {
    std::erase_if(round, [](const Group& group) { return group.size() < 2; });
    if (!round.empty()) steps.push_back({StepKind::collectives, wanted.ids, std::move(round), conditions, settings});
  }
  return steps;
}

std::vector<Step> peer_steps(const std::vector<Rank>& ranks) {
  Round firsts = each_node(ranks);
  for (Group& node : firsts) node.resize(1);
  return {{StepKind::peers,
           {record::Metric::p2p_bandwidth, record::Metric::p2p_latency, record::Metric::p2p_round_trip},
           firsts}};
}

std::vector<Step> link_steps(const std::vector<Rank>& ranks, double size_bytes, bool from_gpu_memory,
                             const std::vector<std::string>& ports) {
  const record::Conditions conditions = {{record::condition::kSizeBytes, static_cast<std::int64_t>(size_bytes)},
                                         {record::condition::kMemory, from_gpu_memory ? "gpu" : "host"}};
  std::vector<Step> steps;
  const Json settings = {{"ports", ports}};
  for (Round& round : partner_rounds(ranks))
    steps.push_back({StepKind::links, {record::Metric::rdma_write_bandwidth}, std::move(round), conditions, settings});
  return steps;
}

Step generation_step(const std::vector<Rank>& ranks, const Json& workload) {
  const std::size_t needed = ranks_needed_by(workload);
  Step step{StepKind::generation,
            {record::Metric::serving_output_throughput},
            whole_job(ranks),
            {{record::condition::kGpus, needed}},
            workload};
  for (const auto field : {record::condition::kModel, record::condition::kDtype})
    step.conditions.set(field, workload.at(field.name).get<std::string>());
  for (const auto field : {record::condition::kTp, record::condition::kPp, record::condition::kInputTokens,
                           record::condition::kOutputTokens})
    step.conditions.set(field, workload.at(field.name).get<std::int64_t>());
  if (workload.value("ep", 1) > 1) step.conditions.set(record::condition::kEp, workload.value("ep", 1));
  if (text_at(workload, "kv_cache") == "fp8") step.conditions.set(record::condition::kKvCache, "fp8");
  if (const auto skew = number_at(workload, "routing_skew"))
    step.conditions.set(record::condition::kRoutingSkew, *skew);
  if (workload.value("portable", false)) step.conditions.set(record::condition::kKernels, "portable");
  if (ranks.size() < needed) step.conditions.set(record::condition::kBound, true);
  step.groups[0].resize(ranks.size() < needed ? 1 : needed);
  return step;
}

Step burn_step(const std::vector<Rank>& ranks, double duration_s, double power_share, const Json& workload) {
  Step step{StepKind::burn,
            {record::Metric::burn_errors},
            whole_job(ranks),
            {{record::condition::kLoad, workload.is_null() ? "gemm" : "generation"},
             {record::condition::kPowerShare, power_share}},
            {{"duration_s", duration_s}, {"workload", workload}}};
  if (!workload.is_null() && ranks.size() != ranks_needed_by(workload))
    step.conditions.set(record::condition::kBound, true);
  return step;
}

}  // namespace assay::run
