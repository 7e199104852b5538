#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "kernels/common/random.hpp"
#include "probes/compute/rates.hpp"
#include "probes/llm/attention_bench.hpp"
#include "probes/llm/layer_request.hpp"

namespace assay::probes {
namespace {

constexpr std::int64_t kMostAttentionTokens = 1 << 22;
constexpr int kPrefillBatchTokens = 16384;

struct AttentionCase {
  int sequences = 1;
  int tokens = 0;  // Of each prompt, or of each context with its new token. The mean, if ragged.
  bool is_ragged = false;
};

struct AttentionRequest {
  model::LayerShard shard;
  engine::AttentionShape shape;
  engine::KernelSet kernels = engine::KernelSet::best;
  bool is_prefill = true;
  std::vector<AttentionCase> cases;

  record::RecordId id() const {
    return is_prefill ? record::Metric::attention_prefill : record::Metric::attention_decode;
  }
};

// Ragged lengths are even draws from nearly none to nearly twice the mean, in pairs that keep the mean exact.
engine::Batch batch_for(const AttentionCase& each, bool is_prefill) {
  engine::Batch batch;
  for (int i = 0; i < each.sequences; ++i) {
    const bool varies = each.is_ragged && (i | 1) < each.sequences;
    const int change = varies ? static_cast<int>(kernels::random_bits(11, i / 2) % (each.tokens - 1)) : 0;
    const int tokens = each.tokens + (i % 2 == 0 ? change : -change);
    batch.push_back(is_prefill ? engine::Sequence{0, tokens} : engine::Sequence{tokens - 1, 1});
  }
  return batch;
}

void describe_attention(Trial& trial, const AttentionRequest& request, const AttentionCase& each) {
  namespace condition = record::condition;
  trial.id = request.id();
  trial.conditions = {{condition::kModel, request.shard.model.name},
                      {condition::kDtype, "bf16"},
                      {condition::kBatch, each.sequences},
                      {request.is_prefill ? condition::kTokens : condition::kContext, each.tokens}};
  if (request.shape.cache == kernels::Element::e4m3) trial.conditions.set(condition::kKvCache, "fp8");
  if (each.is_ragged) trial.conditions.set(condition::kShape, "ragged");
  if (request.kernels == engine::KernelSet::portable) trial.conditions.set(condition::kKernels, "portable");
  trial.detail = {{record::detail::kSynthetic, true},
                  {record::detail::kCounting,
                   request.is_prefill ? "4 x heads x head_dim for each pair of a query and a key that it sees"
                                      : "the keys and values that the queries see, each read once from DRAM"},
                  {"shape",
                   {{"heads", request.shape.heads},
                    {"kv_heads", request.shape.kv_heads},
                    {"head_dim", request.shape.head_dim},
                    {"page_tokens", kernels::kPageTokens}}}};
  if (request.shape.window_tokens != kernels::kNoWindow)
    trial.detail.note("window_tokens", request.shape.window_tokens);
}

void measure_attention(const ProbeContext& context, const AttentionRequest& request, const AttentionCase& each) {
  constexpr double kMostCaches = 1024;
  constexpr int kPrefillCalls = 10;
  const engine::Batch batch = batch_for(each, request.is_prefill);
  const record::Work work = attention_work(request.shard, batch);
  const double to_stay_cold = std::max(2.0, std::ceil(12 * static_cast<double>(context.device.l2_bytes) / work.bytes));
  const bool is_cold = !request.is_prefill && !context.sampling.check_only;
  if (is_cold && to_stay_cold > kMostCaches)
    throw Unavailable("so small a cache would stay in L2; raise --batch or --length");
  const int caches = is_cold ? static_cast<int>(to_stay_cold) : 1;
  const AttentionBench bench(context.device, request.shape, request.kernels, batch, caches);
  Trial trial = bench.trial(work);
  describe_attention(trial, request, each);
  if (request.is_prefill) {
    trial.metric = Metric::flop_per_second;
    trial.calls_per_sample = context.sampling.check_only ? 1 : kPrefillCalls;
    trial.limit_per_sm_per_clock = operations_per_sm_per_clock(context.device.capability, "tensor", "bf16");
  } else {
    trial.metric = Metric::bytes_per_second;
    trial.calls_per_sample = 2 * caches;
    trial.limit = context.device.pin_bandwidth();
  }
  context.report(run_trial(context, trial));
}

std::vector<AttentionCase> attention_cases(const Settings& settings, bool is_prefill) {
  const auto length = within(settings, &Settings::length, 2, 1 << 17);
  std::vector<std::int64_t> batches = within(settings, &Settings::batches, 1, 4096);
  const bool is_ragged = settings.ragged;
  if (!length && batches.empty() && !is_ragged) {
    if (is_prefill) return {{16, 1024}, {4, 4096}, {1, 16384}};
    return {{1, 1024}, {8, 1024}, {1, 32768}, {8, 4096}, {32, 1024}, {128, 1024}, {64, 8192}, {128, 1024, true}};
  }
  const auto tokens = static_cast<int>(length.value_or(1024));
  if (batches.empty()) batches = {is_prefill ? std::max(1, kPrefillBatchTokens / tokens) : 32};
  std::ranges::sort(batches);
  batches.erase(std::unique(batches.begin(), batches.end()), batches.end());
  if (batches.back() * tokens > kMostAttentionTokens) {
    throw InputError(
        {"--batch"},
        fmt::format("{} sequences of {} tokens are more than {} in all", batches.back(), tokens, kMostAttentionTokens),
        "Lower --batch or --length");
  }
  std::vector<AttentionCase> cases(batches.size());
  std::ranges::transform(batches, cases.begin(),
                         [&](std::int64_t batch) { return AttentionCase{static_cast<int>(batch), tokens, is_ragged}; });
  return cases;
}

std::vector<Probe> attention_probes(const Settings& settings) {
  const model::LlmShape model = read_runnable_model(settings, "llama3.1-8b");
  refuse_latent_attention(model);
  const bool has_fp8_cache = one_of(settings, &Settings::kv_cache, {"bf16", "fp8"}) == "fp8";
  const model::LayerShard shard(model, 1, 0, kernels::Element::bf16, 1,
                                {has_fp8_cache ? kernels::Element::e4m3 : kernels::Element::bf16});
  for (int layer = 1; layer < shard.model.layers.size(); ++layer) {
    if (shard.window_tokens(layer) == shard.window_tokens(0)) continue;
    throw InputError({"--model"}, fmt::format("the layers of {} have different windows", shard.model.name),
                     fmt::format("Add :window_layers=0 or :window_layers={} to its name", shard.model.layers.size()));
  }
  std::vector<Probe> probes;
  for (const bool is_prefill : {false, true}) {
    const AttentionRequest request{shard, engine::attention_shape(shard, 0), read_kernel_set(settings), is_prefill,
                                   attention_cases(settings, is_prefill)};
    const auto run = [request](ProbeContext& context) {
      if (context.sampling.check_only) return measure_attention(context, request, {3, 200, true});
      for (const AttentionCase& each : request.cases) measure_attention(context, request, each);
    };
    probes.push_back({.key = request.id().text(),
                      .ids = {request.id()},
                      .summary = is_prefill ? "Causal attention over whole prompts"
                                            : "One decode step's attention over a paged cache",
                      .deadline_s = 120 + 60.0 * static_cast<double>(request.cases.size()),
                      .run = run});
  }
  return probes;
}

}  // namespace

Suite attention_suite() {
  return {.name = "attention",
          .summary = "Grouped-query attention over a paged cache, in prefill and decode",
          .options = {{"--model", "Take its heads and window (default: llama3.1-8b)", "MODEL"},
                      {.name = "--batch",
                       .help = "Sequences, in place of the usual shapes",
                       .value_name = "N,...",
                       .repeats = true},
                      {"--length", "Tokens of each prompt or context, likewise", "N"},
                      {"--ragged", "Spread the lengths from nearly none to nearly twice --length"},
                      {"--kv", "bf16 (default) or fp8", "TYPE"},
                      {"--portable", "Use the kernels that every GPU has"}},
          .probes = attention_probes,
          .in_default = false};
}

}  // namespace assay::probes
