#include "reference/gemm.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/common/activations.hpp"
#include "reference/float_formats.hpp"
#include "reference/parallel.hpp"

namespace assay::reference {
namespace {

void round_to_integers(std::vector<float>& values) {
  constexpr std::size_t kRunColumns = 256;
  for (std::size_t first = 0; first < values.size(); first += kRunColumns) {
    const std::span run(&values[first], std::min(kRunColumns, values.size() - first));
    float step = 1e-30F;
    for (const float value : run) step = std::max(step, std::abs(value) / 32767);
    for (float& value : run) value = std::round(value / step) * step;
  }
}

// FP8 folds the norm's weight into the matrix before either operand is rounded.
void round_to_fp8_weights(std::span<float> rows, const LayerMatrix& matrix) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const float gain = matrix.gains.empty() ? 1 : matrix.gains[i % matrix.columns];
    rows[i] = round_to(kernels::Element::e4m3, rows[i] * gain * matrix.fp8_scale) / matrix.fp8_scale;
  }
}

}  // namespace

// Separate running sums keep the processor's adders busy.
float dot_product(const float* a, const float* b, std::size_t size) {
  using Four = float __attribute__((vector_size(16)));
  Four sums[8] = {};
  std::size_t i = 0;
  for (; i + 32 <= size; i += 32) {
#pragma GCC unroll 8
    for (std::size_t j = 0; j < 8; ++j) {
      Four left;
      Four right;
      std::memcpy(&left, a + i + 4 * j, sizeof left);
      std::memcpy(&right, b + i + 4 * j, sizeof right);
      sums[j] += left * right;
    }
  }
  const Four total = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
  float sum = (total[0] + total[1]) + (total[2] + total[3]);
  for (; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

std::vector<float> rms_norm(std::span<const float> x, double epsilon, float scale, std::span<const float> weight) {
  double squares = 0;
  for (const double value : x) squares += value * value;
  const double factor = scale / std::sqrt(squares / static_cast<double>(x.size()) + epsilon);
  std::vector<float> y(x.size());
  for (std::size_t i = 0; i < x.size(); ++i)
    y[i] = static_cast<float>(x[i] * factor * (weight.empty() ? 1 : weight[i]));
  return y;
}

void round_to_fp8_activations(std::vector<float>& values) {
  for (float& value : values)
    value = round_to(kernels::Element::e4m3, value * kernels::kFp8ActivationScale) / kernels::kFp8ActivationScale;
}

TokenRows multiply(TokenRows inputs, const LayerMatrix& matrix, double norm_epsilon, Inputs rounding) {
  // A few rows at a time, so that each token's input is read from the nearest cache.
  constexpr int kRowsTogether = 8;
  constexpr int kTaskRows = 64;
  const bool is_fp8 = matrix.fp8_scale != 0;
  for (std::vector<float>& input : inputs) {
    if (!matrix.gains.empty())
      input = rms_norm(input, norm_epsilon, 1, is_fp8 ? std::span<const float>() : matrix.gains);
    if (is_fp8) round_to_fp8_activations(input);
    if (rounding == Inputs::rounded) round_to_integers(input);
  }
  TokenRows outputs(inputs.size(), matrix.bias.empty() ? std::vector<float>(matrix.rows) : matrix.bias);
  const std::size_t columns = matrix.columns;
  parallel_for(kernels::ceil_div(matrix.rows, kTaskRows), [&](std::size_t task) {
    thread_local std::vector<float> weights;
    const int end = std::min(matrix.rows, static_cast<int>(task + 1) * kTaskRows);
    for (int first = static_cast<int>(task) * kTaskRows; first < end; first += kRowsTogether) {
      const int rows = std::min(kRowsTogether, end - first);
      weights.resize(rows * columns);
      matrix.read(first, weights);
      if (is_fp8) round_to_fp8_weights(weights, matrix);
      for (std::size_t token = 0; token < inputs.size(); ++token) {
        for (int i = 0; i < rows; ++i)
          outputs[token][first + i] += dot_product(&weights[i * columns], inputs[token].data(), columns);
      }
    }
  });
  return outputs;
}

}  // namespace assay::reference
