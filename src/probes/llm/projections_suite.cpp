#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "probes/llm/layer_bench.hpp"
#include "probes/llm/layer_request.hpp"

namespace assay::probes {
namespace {

void measure_gemms(const ProbeContext& context, const LayerRequest& request, int tokens) {
  namespace condition = record::condition;
  constexpr double kMostLayers = 512;
  const model::LayerShard& shard = request.shard;
  const double weight_bytes = shard.streamed_bytes(0, 0);
  const double to_stay_cold =
      std::max(2.0, std::ceil(16 * static_cast<double>(context.device.l2_bytes) / weight_bytes));
  if (to_stay_cold > kMostLayers && !context.sampling.check_only)
    throw Unavailable("such small layers would stay in L2");
  const int layers = context.sampling.check_only ? 1 : static_cast<int>(to_stay_cold);
  LayerBench bench(context.device, shard, request.kernels, {1, tokens, 0}, layers);
  bench.omit_attention();
  Trial trial = bench.trial();
  trial.id = record::Metric::layer_gemms;
  trial.conditions = {{condition::kModel, shard.model.name},
                      {condition::kDtype, request.dtype()},
                      {condition::kTp, shard.tp},
                      {condition::kTokens, tokens}};
  if (request.kernels == engine::KernelSet::portable) trial.conditions.set(condition::kKernels, "portable");
  const model::Sequences batch{.count = 1.0 * tokens};
  const auto is_gemm = [](const model::Operation& operation) { return operation.as<model::Gemm>() != nullptr; };
  trial.work = {.flop = shard.work({&batch, 1}, is_gemm).flop, .bytes = weight_bytes};
  // Launched one by one as a server's steps are, and for long enough that the power limit acts as it does on those.
  constexpr int kLeastCalls = 12;
  trial.use_graph = false;
  trial.calls_per_sample = context.sampling.check_only ? 1 : layers * kernels::ceil_div(kLeastCalls, layers);
  trial.detail = {{record::detail::kSynthetic, true},
                  {record::detail::kCounting, "a layer's four GEMMs, with its norms, RoPE and residuals"},
                  {record::detail::kPlot, record::PlotRequest{.title = "One layer without its attention",
                                                              .x = "tokens",
                                                              .series = request.dtype(),
                                                              .log_x = true,
                                                              .log_y = true}}};
  context.report(run_trial(context, trial));
}

std::vector<Probe> gemms_probes(const Settings& settings) {
  const model::LlmShape model = read_dense_model(settings, "llama3.1-8b");
  const auto tp = static_cast<int>(within(settings, &Settings::tp, 1, 1024).value_or(1));
  const bool is_fp8 = one_of(settings, &Settings::dtype, {"bf16", "fp8"}) == "fp8";
  LayerRequest request{.shard = {model, tp, 0, is_fp8 ? kernels::Element::e4m3 : kernels::Element::bf16, 1},
                       .batches = within(settings, &Settings::batches, 1, 1 << 16),
                       .kernels = read_kernel_set(settings)};
  if (request.batches.empty()) {
    request.batches = {1, 8, 16, 32, 64, 96, 4096, 6144, 8192};
    // Time rises in uneven steps with the count of tiles, so each count of the usual steps is taken.
    for (int tokens = 128; tokens <= 3328; tokens += 128) request.batches.push_back(tokens);
  }
  std::ranges::sort(request.batches);
  request.batches.erase(std::unique(request.batches.begin(), request.batches.end()), request.batches.end());
  const auto run = [request](ProbeContext& context) {
    const std::vector<std::int64_t> checked = {100};
    for (const std::int64_t tokens : context.sampling.check_only ? checked : request.batches)
      measure_gemms(context, request, static_cast<int>(tokens));
  };
  return {{.key = "layer.gemms",
           .ids = {record::Metric::layer_gemms},
           .summary = "One layer without its attention, by the tokens in the step",
           .deadline_s = 120 + 30.0 * static_cast<double>(request.batches.size()),
           .run = run}};
}

}  // namespace

Suite projections_suite() {
  return {.name = "projections",
          .summary = "The time of one layer's GEMMs, by the tokens in the step",
          .options = {{"--model", "A dense model (default: llama3.1-8b)", "MODEL"},
                      {"--tp", "Run one of this many tensor-parallel ranks (default: 1)", "N"},
                      {"--dtype", "bf16 (default) or fp8", "TYPE"},
                      {.name = "--batch",
                       .help = "Tokens in the step (default: 35 from 1 to 8192)",
                       .value_name = "N,...",
                       .repeats = true},
                      {"--portable", "Use the kernels that every GPU has"}},
          .probes = gemms_probes,
          .in_default = false};
}

}  // namespace assay::probes
