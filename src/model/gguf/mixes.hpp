#pragma once

#include <string>
#include <vector>

#include "model/gguf/type.hpp"

// What synthetic GGUF weights are made from. A type that is only read from files needs nothing here.
namespace assay::model::decode {

// One of llama.cpp's mixes of types.
struct Mix {
  std::string_view name;
  GgufType usual;
  GgufType sensitive;  // For V and the down projection, in about half of the layers.
  GgufType head;
};

inline constexpr Mix kMixes[] = {
    {"q4_k_m", GgufType::q4_k, GgufType::q6_k, GgufType::q6_k},
    {"q5_k_m", GgufType::q5_k, GgufType::q6_k, GgufType::q6_k},
    {"q6_k", GgufType::q6_k, GgufType::q6_k, GgufType::q6_k},
    {"q4_0", GgufType::q4_0, GgufType::q4_0, GgufType::q6_k},
    {"q5_0", GgufType::q5_0, GgufType::q5_0, GgufType::q6_k},
    {"q8_0", GgufType::q8_0, GgufType::q8_0, GgufType::q8_0},
    {"bf16", GgufType::bf16, GgufType::bf16, GgufType::bf16},
    {"f16", GgufType::f16, GgufType::f16, GgufType::f16},
    {"f32", GgufType::f32, GgufType::f32, GgufType::f32},
};

// Random codes and scales have the deviation `spread` before the FP16 factor, which goes at `factor_at`.
struct BlockRecipe {
  GgufType type;
  double spread;
  std::size_t factor_at = 0;
  double mean_code = 0;  // Where the block has minima, they take this away again.
};

inline constexpr BlockRecipe kBlockRecipes[] = {
    {GgufType::q4_k, 260, 0, 7.5}, {GgufType::q5_k, 527, 0, 15.5}, {GgufType::q6_k, 1370, 208},
    {GgufType::q4_0, 4.6},         {GgufType::q5_0, 9.2},          {GgufType::q8_0, 74},
};

inline std::vector<std::string> quantised_mix_names() {
  std::vector<std::string> names;
  for (const Mix& mix : kMixes) {
    if (layout_of(mix.usual).block_weights > 1) names.emplace_back(mix.name);
  }
  return names;
}

}  // namespace assay::model::decode
