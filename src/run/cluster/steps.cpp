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
  const StepSettings settings{.sizes_bytes = wanted.sizes_bytes,
                              .tests_network = reach == Reach::node_pair || reach == Reach::rail};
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
  const StepSettings settings{.ports = ports};
  for (Round& round : partner_rounds(ranks))
    steps.push_back({StepKind::links, {record::Metric::rdma_write_bandwidth}, std::move(round), conditions, settings});
  return steps;
}

Step generation_step(const std::vector<Rank>& ranks, const Generation& generation) {
  namespace condition = record::condition;
  Step step{StepKind::generation,
            {record::Metric::serving_output_throughput},
            whole_job(ranks),
            {{condition::kGpus, generation.gpus()},
             {condition::kModel, generation.model},
             {condition::kDtype, generation.dtype},
             {condition::kTp, generation.tp},
             {condition::kPp, generation.pp},
             {condition::kInputTokens, generation.input_tokens},
             {condition::kOutputTokens, generation.output_tokens}},
            {.generation = generation}};
  if (generation.ep > 1) step.conditions.set(condition::kEp, generation.ep);
  if (generation.kv_cache == "fp8") step.conditions.set(condition::kKvCache, "fp8");
  if (generation.routing_skew) step.conditions.set(condition::kRoutingSkew, *generation.routing_skew);
  if (generation.is_portable) step.conditions.set(condition::kKernels, "portable");
  const bool is_bound = std::ssize(ranks) < generation.gpus();
  if (is_bound) step.conditions.set(condition::kBound, true);
  step.groups[0].resize(is_bound ? 1 : generation.gpus());
  return step;
}

Step burn_step(const std::vector<Rank>& ranks, double duration_s, double power_share,
               const std::optional<Generation>& generation) {
  Step step{
      StepKind::burn,
      {record::Metric::burn_errors},
      whole_job(ranks),
      {{record::condition::kLoad, generation ? "generation" : "gemm"}, {record::condition::kPowerShare, power_share}},
      {.generation = generation, .duration_s = duration_s}};
  if (generation && std::ssize(ranks) != generation->gpus()) step.conditions.set(record::condition::kBound, true);
  return step;
}

}  // namespace assay::run
