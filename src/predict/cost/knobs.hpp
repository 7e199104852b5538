#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace assay::predict {

// The fitted quantities. knobs.cpp says what each means. All are positive, and are fitted as logarithms.
enum class Knob {
  weight_read,
  matrix,
  narrow_matrix,
  fp8_matrix,
  fp4_matrix,
  widened_matrix,
  widened_read,
  ridge,
  expert_read,
  expert_matrix,
  expert_skew,
  expert_imbalance,
  cache_read,
  narrow_cache_read,
  cache_occupancy,
  decode_attention,
  fp8_attention,
  prefill_attention,
  fp8_prefill_attention,
  sparse_attention,
  elementwise,
  layer_floor,
  expert_floor,
  special_attention_floor,
  indexer_floor,
  recurrence_floor,
  batch_floor,
  collective_latency,
  collective_ramp,
  collective_transfer,
  pcie_transfer,
  all_to_all_latency,
  pipeline_bubble,
  host_step,
  host_sequence,
  host_overlapped,
  eager_layer,
  eager_experts,
  cache_pool,
  sequence_limit,
  bunching,
  lockstep,
  first_token_steps,
  first_token_host,
  first_token_client,
  front_end_request,
  opening_burst,
  rank_alignment,
  draft_layers,
  draft_floor,
  prefill_pool,
  handover,
  waiting_power,
  memory_power,
  tensor_power,
  quantised_power,
  token_tail,
  prompt_tail,
  residual_factor,
  first_token_factor,
};

inline constexpr std::size_t kKnobCount = static_cast<std::size_t>(Knob::first_token_factor) + 1;

struct KnobInfo {
  std::string_view name;
  double prior;
  double spread;  // The prior's standard deviation, in natural logarithms.
  std::string_view unit;
  std::string_view meaning;
};

const KnobInfo& info_of(Knob knob);
std::optional<Knob> find_knob(std::string_view name);

struct Knobs {
  std::array<double, kKnobCount> values{};

  double operator[](Knob knob) const { return values[static_cast<std::size_t>(knob)]; }
  double& operator[](Knob knob) { return values[static_cast<std::size_t>(knob)]; }
};

// Each prior times the exponential of its shift.
Knobs shifted_knobs(const Knobs& shifts = {});

}  // namespace assay::predict
