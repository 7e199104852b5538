#pragma once

#include <cstdint>
#include <vector>

// What the decode engine is asked and what it answers, which its CPU reference reads too.
namespace assay::model::decode {

// How the cache comes by its context. Seeded values are quick, but trained weights never see their like, and amplify
// rounding a hundredfold on them. Decoded ones come from running seeded token ids through the model.
enum class CacheFill { seeded, decoded };

struct Request {
  int cached_tokens = 0;
  std::vector<int> prompt{1};  // The inputs of the first steps. Each later step takes the choice of the one before.
  int steps = 1;
  int checked_steps = 1;  // The first ones.
  CacheFill cache_fill = CacheFill::seeded;
};

struct Generation {
  std::vector<int> choices;   // Of every step.
  std::vector<float> logits;  // Of the checked steps.
  std::vector<std::uint16_t>
      cache;  // As it was before the first step: FP16 [layers][kv_heads][key, value][tokens][head_dim].
};

}  // namespace assay::model::decode
