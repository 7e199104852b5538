#pragma once

#include <map>
#include <optional>

#include "hardware/number_type.hpp"
#include "predict/cost/curve.hpp"
#include "record/run.hpp"

namespace assay::predict {

// What a card's attention, moe and layer.gemms records say of each kind of work, less the ramps of their launches.
// They are by the byte and the FLOP, and so carry over to other models. Each is the slowest GPU's.
struct KernelTimes {
  std::map<hardware::NumberType, Curve> gemm_byte_s;    // For a byte of weights, by the step's tokens.
  std::map<hardware::NumberType, Curve> expert_byte_s;  // For a byte of visited experts, by the FLOPs for each byte.
  std::optional<double> cache_byte_s;
  std::optional<double> prefill_attention_flop_s;

  bool empty() const {
    return gemm_byte_s.empty() && expert_byte_s.empty() && !cache_byte_s && !prefill_attention_flop_s;
  }
};

KernelTimes kernel_times_of(const record::Run& run, double ramp_s);

}  // namespace assay::predict
