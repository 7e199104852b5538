#pragma once

#include <vector>

#include "reference/layer_definition.hpp"

namespace assay::reference {

using TokenRows = std::vector<std::vector<float>>;

float dot_product(const float* a, const float* b, std::size_t size);

// x * rsqrt(mean(x^2) + epsilon) * scale * weight. An empty weight is all ones.
std::vector<float> rms_norm(std::span<const float> x, double epsilon, float scale = 1,
                            std::span<const float> weight = {});

void round_to_fp8_activations(std::vector<float>& values);

// With the matrix's norm and bias, in FP32 and on every core. Values past its depth are ignored. The tokens go
// together, so that a row of weights is made once for all of them.
TokenRows multiply(TokenRows inputs, const LayerMatrix& matrix, double norm_epsilon, Inputs rounding = Inputs::exact);

}  // namespace assay::reference
