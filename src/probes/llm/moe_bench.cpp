#include "probes/llm/moe_bench.hpp"

#include <algorithm>

#include "probes/llm/layer_check.hpp"

namespace assay::probes {

RoutingSpread routing_spread(const engine::LayerStack& stack, int tokens) {
  const model::Experts& experts = stack.shard().model.experts();
  const std::vector<int> chosen = stack.experts().chosen().download<int>(tokens * experts.per_token);
  std::vector<double> counts(experts.count);
  for (const int expert : chosen) ++counts.at(expert);
  return {.visited_experts = static_cast<double>(std::ssize(counts) - std::ranges::count(counts, 0)),
          .skew = std::ranges::max(counts) * static_cast<double>(counts.size()) / static_cast<double>(chosen.size())};
}

MoeBench::MoeBench(const gpu::Device& device, const model::LayerShard& shard, engine::KernelSet kernels, int tokens,
                   int layers)
    : kernel_cache_(device, kernels),
      tokens_(tokens),
      stack_(kernel_cache_, shard, 0, layers, {.step_tokens = tokens}),
      input_(sizeof(std::uint16_t) * tokens * shard.hidden),
      output_(input_.size_bytes()),
      plans_(layers) {
  fill_input(kernel_cache_, shard, input_);
  for (int layer = 0; layer < layers; ++layer) {
    plans_[layer] = stack_.plan_feed_forward(layer, tokens, input_.data(), output_.data());
    engine::enqueue_all(plans_[layer]);
    const RoutingSpread own = routing_spread(stack_, tokens);
    spread_.visited_experts += own.visited_experts / layers;
    spread_.skew += own.skew / layers;
  }
}

// The router's own work is timed and not counted, and neither is padding.
Trial MoeBench::trial() const {
  const model::LayerShard& shard = stack_.shard();
  const model::Sequences batch{.count = 1.0 * tokens_};
  const model::LayerWork work = shard.work({&batch, 1}, [](const model::Operation& operation) {
    return operation.part == model::Part::routed_experts || operation.part == model::Part::shared_experts;
  });
  return {.work = {.flop = work.flop,
                   .bytes = work.matrix_bytes + work.expert_bytes * spread_.visited_experts / shard.own_experts},
          .reset =
              [this] {
                output_.poison();
                stack_.experts().activation().poison();
              },
          .enqueue = [this](int call) { engine::enqueue_all(plans_[call % plans_.size()]); },
          .check = [this] { return check(); },
          .code = expected_code(plans_[0])};
}

Fault MoeBench::check() const {
  constexpr int kCheckedTokens = 6;
  if (Fault fault = fault_unless_all_finite(kernel_cache_.device(), output_)) return fault;
  return first_fault(
      check_feed_forward(stack_, plans_.size() - 1, input_, output_, spread_tokens(tokens_, kCheckedTokens)));
}

}  // namespace assay::probes
