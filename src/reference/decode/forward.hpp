#pragma once

#include <span>
#include <vector>

#include "reference/layer_definition.hpp"

namespace assay::reference::decode {

// The keys and values of the tokens that come first: FP16 [layers][kv_heads][key, value][tokens][head_dim].
struct CachedContext {
  std::int64_t tokens = 0;
  std::span<const std::uint16_t> planes;
};

// The logits after each of `tokens`, which follow the cache's: [tokens][vocab_size].
// All arithmetic is FP32, on dequantised weights; only the cache is rounded, to FP16.
std::vector<float> reference_logits(const model::decode::Model& model, const CachedContext& cache,
                                    std::span<const int> tokens, Inputs inputs = Inputs::exact);

}  // namespace assay::reference::decode
