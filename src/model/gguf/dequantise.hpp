#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/gguf/decoder.hpp"

namespace assay::model::decode {

// The types that the engine runs.
std::vector<GgufType> supported_types();

// The values of whole blocks of one of those. `values` has room for exactly those.
void dequantise(GgufType type, std::string_view blocks, std::span<float> values);

// Empty for an absent tensor.
std::vector<float> row_values(const Weights& weights, std::int64_t row = 0);

}  // namespace assay::model::decode
