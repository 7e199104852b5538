#include "predict/cost/knobs.hpp"

#include <cmath>

namespace assay::predict {
namespace {

// In the order of Knob.
constexpr KnobInfo kKnobInfo[] = {
    {"weight_read", 0.1, 0.6, "", "extra time to stream weights, beside a plain read"},
    {"matrix", 1.0, 0.1, "", "time of a large GEMM, over a sustained GEMM's"},
    {"narrow_matrix", 0.1, 0.7, "", "extra time of a GEMM 4,096 wide"},
    {"fp8_matrix", 1.0, 0.1, "", "further factor for 8-bit GEMMs"},
    {"fp4_matrix", 1.1, 0.15, "", "further factor for 4-bit GEMMs"},
    {"widened_matrix", 1.15, 0.2, "", "further factor for weights that are widened before use"},
    {"widened_read", 0.2, 0.8, "", "extra time to stream such weights"},
    {"ridge", 0.35, 0.4, "", "extra time where reading and arithmetic take equally long"},
    {"expert_read", 0.15, 0.6, "", "extra time to stream experts"},
    {"expert_matrix", 0.3, 0.6, "", "extra time of a grouped GEMM 4,096 wide"},
    {"expert_skew", 1.0, 0.6, "", "how far routing favours some experts"},
    {"expert_imbalance", 0.5, 0.5, "", "wait for the busiest expert rank, over what chance would give"},
    {"cache_read", 0.1, 0.7, "", "extra time to read the KV cache"},
    {"narrow_cache_read", 0.1, 0.8, "", "further time for a cache of 8 bits or fewer"},
    {"cache_occupancy", 0.3, 0.7, "", "further time when too few sequences and heads fill the GPU"},
    {"decode_attention", 1.5, 0.3, "", "time of decode attention's arithmetic, over a GEMM's"},
    {"fp8_attention", 1.1, 0.2, "", "further factor in FP8, over an FP8 GEMM's"},
    {"prefill_attention", 1.3, 0.25, "", "time of prefill attention, over a GEMM's"},
    {"fp8_prefill_attention", 1.0, 0.2, "", "further factor with an FP8 cache"},
    {"sparse_attention", 1.0, 0.4, "", "further factor where an indexer picks the keys"},
    {"elementwise", 1.0, 0.5, "", "traffic of norms, residuals and activations, over the count"},
    {"layer_floor", 30e-6, 0.4, "s", "start and drain of a layer of ten kernels"},
    {"expert_floor", 25e-6, 0.5, "s", "the same for eight that route to experts"},
    {"special_attention_floor", 25e-6, 0.5, "s", "the same for latent, sparse or linear attention"},
    {"indexer_floor", 2.0, 0.5, "", "further factor for an indexer, which scores the keys and then ranks them"},
    {"recurrence_floor", 1.0, 0.5, "", "further factor for linear attention"},
    {"batch_floor", 0.05, 0.7, "", "growth of those floors for each doubling of the batch"},
    {"collective_latency", 4e-6, 0.5, "s", "the smallest collective between two GPUs"},
    {"collective_ramp", 50e-6, 0.5, "s", "what a large one loses before the links are full"},
    {"collective_transfer", 1.2, 0.25, "", "time to move a collective's bytes, over the link's"},
    {"pcie_transfer", 1.0, 0.5, "", "further factor over PCIe"},
    {"all_to_all_latency", 12e-6, 0.5, "s", "the smallest exchange of tokens between expert ranks"},
    {"pipeline_bubble", 0.07, 0.7, "", "idle share for each doubling of the stages"},
    {"host_step", 0.3e-3, 0.7, "s", "scheduling one step"},
    {"host_sequence", 5e-6, 0.7, "s", "sampling one token"},
    {"host_overlapped", 30e-6, 0.7, "s", "the host's work for one token, which a longer step hides"},
    {"eager_layer", 0.5e-3, 0.5, "s", "launching one layer outside a graph, as prefill does"},
    {"eager_experts", 0.2, 0.3, "", "extra launching for experts, in layers"},
    {"cache_pool", 1.0, 0.1, "", "requests that run at once, over the KV pool's count"},
    {"sequence_limit", 1.0, 0.3, "", "limit on running requests, over the engine's default"},
    {"bunching", 0.05, 1.0, "", "odds that prompts arrive in step with each other"},
    {"lockstep", 0.5, 0.7, "", "the same in a closed loop whose replies all have one length"},
    {"first_token_steps", 1.5, 0.4, "", "steps that a new request waits for"},
    {"first_token_host", 20e-3, 0.6, "s", "HTTP and tokenising, for a short prompt"},
    {"first_token_client", 0.2e-3, 0.8, "s", "the front end's delay for each 50 tokens a second that it streams"},
    {"front_end_request", 3e-3, 0.8, "s", "its work for one new request, which others wait for"},
    {"opening_burst", 0.1, 0.4, "", "share of requests that arrive together at the start"},
    {"rank_alignment", 0.3, 1.0, "", "odds that data-parallel ranks prefill in the same step"},
    {"draft_layers", 1.0, 0.5, "", "time of one pass of the draft model, in layers"},
    {"draft_floor", 0.6e-3, 0.7, "s", "launching and sampling one draft"},
    {"prefill_pool", 1.1, 0.3, "", "time that a prefill pool takes for a prompt, over that of full chunks"},
    {"handover", 0.1, 0.7, "s", "routing a request from a prefill worker to a decode worker"},
    {"waiting_power", 0.3, 0.3, "", "share of the power limit that a busy GPU draws while it waits"},
    {"memory_power", 0.65, 0.3, "", "what full use of its memory adds"},
    {"tensor_power", 1.85, 0.3, "", "what full use of its tensor cores would add at the boost clock"},
    {"quantised_power", 1.2, 0.3, "", "further factor on both for quantised weights, whose bits change more often"},
    {"token_tail", 1.1, 0.15, "", "99th percentile of the time per token, over its mean"},
    {"prompt_tail", 1.0, 0.6, "", "capacity held back so that 99% of first tokens are on time"},
    {"residual_factor", 1.0, 0.05, "", "what the terms leave unexplained of every time"},
    {"first_token_factor", 1.0, 0.05, "", "the same, for the first token alone"},
};
static_assert(std::size(kKnobInfo) == kKnobCount);

}  // namespace

const KnobInfo& info_of(Knob knob) { return kKnobInfo[static_cast<std::size_t>(knob)]; }

std::optional<Knob> find_knob(std::string_view name) {
  for (std::size_t index = 0; index < kKnobCount; ++index) {
    if (kKnobInfo[index].name == name) return static_cast<Knob>(index);
  }
  return std::nullopt;
}

Knobs shifted_knobs(const Knobs& shifts) {
  Knobs knobs;
  for (std::size_t index = 0; index < kKnobCount; ++index)
    knobs.values[index] = kKnobInfo[index].prior * std::exp(shifts.values[index]);
  return knobs;
}

}  // namespace assay::predict
