#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/units.hpp"
#include "probes/compute/rates.hpp"
#include "probes/llm/layer_request.hpp"
#include "probes/llm/moe_bench.hpp"

namespace assay::probes {
namespace {

struct MoeRequest {
  model::LayerShard shard;
  engine::KernelSet kernels = engine::KernelSet::best;
  std::vector<std::int64_t> token_counts;

  std::string dtype() const { return shard.is_fp8() ? "fp8" : "bf16"; }
};

// Enough that even one token's experts, over all of them, are several times the size of L2.
int expert_layers_to_stay_cold(const gpu::Device& device, const model::LayerShard& shard, int tokens) {
  constexpr int kMostLayers = 256;
  const model::Experts& experts = shard.model.experts();
  const auto count = static_cast<double>(experts.count);
  // A skewed step may visit as few as one token does.
  const double visited = count * (1 - std::pow(1 - static_cast<double>(experts.per_token) / count,
                                               shard.options.routing_skew > 1 ? 1 : tokens));
  const double expert_bytes = 3.0 * shard.hidden * shard.expert_ffn * kernels::element_bytes(shard.weights);
  const double layers = std::ceil(6 * static_cast<double>(device.l2_bytes) / (visited * expert_bytes));
  if (layers > kMostLayers) throw Unavailable("such small experts would stay in L2");
  return static_cast<int>(layers);
}

void measure_experts(const ProbeContext& context, const MoeRequest& request, int tokens) {
  namespace condition = record::condition;
  constexpr int kLeastCalls = 10;
  const bool is_timed = !context.sampling.check_only;
  const int layers = is_timed ? expert_layers_to_stay_cold(context.device, request.shard, tokens) : 1;
  const MoeBench bench(context.device, request.shard, request.kernels, tokens, layers);
  Trial trial = bench.trial();
  trial.id = record::Metric::moe;
  trial.conditions = {{condition::kModel, request.shard.model.name},
                      {condition::kDtype, request.dtype()},
                      {condition::kTokens, tokens}};
  if (request.kernels == engine::KernelSet::portable) trial.conditions.set(condition::kKernels, "portable");
  if (const auto skew = request.shard.options.routing_skew) trial.conditions.set(condition::kRoutingSkew, *skew);
  trial.metric = Metric::flop_per_second;
  trial.calls_per_sample = is_timed ? kernels::ceil_div(kLeastCalls, layers) * layers : 1;
  // Whichever roof is lower bounds it.
  const auto per_clock = operations_per_sm_per_clock(context.device.capability, "tensor", request.dtype());
  if (const auto pins = context.device.pin_bandwidth()) trial.limit = *pins * trial.work.flop / trial.work.bytes;
  if (per_clock &&
      (!trial.limit || *per_clock * context.device.sm_count * context.device.sm_clock_max_hz < *trial.limit))
    trial.limit_per_sm_per_clock = per_clock;
  trial.detail = {
      {record::detail::kSynthetic, true},
      {record::detail::kCounting,
       "the experts' GEMMs, and the weights of those visited; the norm, routing and combining are timed too"},
      {record::detail::kPlot,
       record::PlotRequest{
           .title = "A layer of experts", .x = "tokens", .series = request.dtype(), .log_x = true, .log_y = true}},
      {"visited_experts", bench.spread().visited_experts},
      {"routing_skew", bench.spread().skew}};
  record::Record record = run_trial(context, trial);
  if (record.has_figure()) {
    const double time_s = trial.work.flop / *record.value;
    record.detail.note("time_s", time_s);
    record.detail.set(
        record::detail::kFinding,
        fmt::format(
            "Experts in {}, tokens {}: {}, reading {:.0f} experts at {}. The busiest has {:.1f} times the mean load.",
            request.dtype(), tokens, format_quantity(time_s, "s"), bench.spread().visited_experts,
            format_quantity(trial.work.bytes / time_s, "B/s"), bench.spread().skew));
  }
  context.report(std::move(record));
}

// Every layer becomes its first layer of experts.
model::LlmShape read_expert_model(const Settings& settings) {
  model::LlmShape model = read_runnable_model(settings, "qwen3-30b-a3b");
  if (!model.is_moe()) throw InputError({"--model"}, model.name + " has no experts", "Use `assay measure layer`");
  model.layers = {{model.layers[0].mixer, model.experts()}, model.layers.size()};
  return model;
}

std::vector<Probe> moe_probes(const Settings& settings) {
  const model::LlmShape model = read_expert_model(settings);
  if (const std::string problem = model::options_problem(model, 1, {.routing_skew = settings.routing_skew});
      !problem.empty())
    throw InputError({"--routing-skew"}, fmt::format("{} cannot be run so: {}", model.name, problem),
                     "Change it, or leave it out");
  const auto dtype = one_of(settings, &Settings::dtype, {"bf16", "fp8"});
  std::vector<std::int64_t> token_counts = within(settings, &Settings::batches, 1, 1 << 16);
  if (token_counts.empty()) token_counts = {1, 8, 128, 1024, 8192};
  std::ranges::sort(token_counts);
  token_counts.erase(std::unique(token_counts.begin(), token_counts.end()), token_counts.end());
  std::vector<Probe> probes;
  for (const kernels::Element weights : {kernels::Element::bf16, kernels::Element::e4m3}) {
    const MoeRequest request{
        {model, 1, 0, weights, 1, {.routing_skew = settings.routing_skew}}, read_kernel_set(settings), token_counts};
    if (dtype && *dtype != request.dtype()) continue;
    const auto run = [request](ProbeContext& context) {
      // One size for each kernel.
      const std::vector<std::int64_t> checked = {3, 700};
      for (const std::int64_t tokens : context.sampling.check_only ? checked : request.token_counts)
        measure_experts(context, request, static_cast<int>(tokens));
    };
    probes.push_back({.key = "moe." + request.dtype(),
                      .ids = {record::Metric::moe},
                      .summary = "One layer's experts in " + request.dtype(),
                      .deadline_s = 120 + 60.0 * static_cast<double>(token_counts.size()),
                      .run = run});
  }
  return probes;
}

}  // namespace

Suite moe_suite() {
  return {
      .name = "moe",
      .summary = "One layer's mixture of experts: routing, grouped GEMMs and combining",
      .options = {{"--model", "A mixture of experts (default: qwen3-30b-a3b)", "MODEL"},
                  {"--dtype", "bf16 or fp8 (default: both)", "TYPE"},
                  {.name = "--batch",
                   .help = "Tokens in the step (default: 1,8,128,1024,8192)",
                   .value_name = "N,...",
                   .repeats = true},
                  {"--routing-skew", "Route tokens so that the busiest expert has this many times the mean load", "X"},
                  {"--portable", "Use the kernels that every GPU has"}},
      .probes = moe_probes,
      .in_default = false};
}

}  // namespace assay::probes
