// Joins the parts of a quantised GEMM whose depth was split. The grid's first dimension is the tokens.
#pragma once

#include "kernels/common/packed.cuh"
#include "kernels/gemm/quantised.hpp"

namespace assay::kernels {

__device__ inline float4 sum_of_parts(const SumPartsParams& p, int feature) {
  constexpr int kInFlight = 16;
  float4 sum = {0, 0, 0, 0};
#pragma unroll 1
  for (int first = 0; first < p.splits; first += kInFlight) {
    float4 parts[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::int64_t row = std::int64_t{first + i} * gridDim.x + blockIdx.x;
      if (first + i < p.splits) parts[i] = *reinterpret_cast<const float4*>(p.parts + row * p.features + feature);
    }
#pragma unroll
    for (const float4& part : parts) sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
  }
  return sum;
}

// Waits for the GEMM, and writes four outputs from `column` on. Returns them as BF16, or zeros past the last feature.
__device__ inline uint2 finish_four(const SumPartsParams& p, int column) {
  const Epilogue& epilogue = p.epilogue;
  const int feature = epilogue.gated ? column + column / kGateRun * kGateRun : column;
  const std::int64_t index = blockIdx.x * epilogue.output_stride + column;
  wait_for_predecessor();
  if (feature >= p.features) return {};
  const uint2 residual =
      epilogue.residual != nullptr ? *reinterpret_cast<const uint2*>(epilogue.residual + index) : uint2{};
  float4 x = sum_of_parts(p, feature);
  if (epilogue.gated) {
    const float4 up = sum_of_parts(p, feature + kGateRun);
    x = {swiglu(x.x, up.x), swiglu(x.y, up.y), swiglu(x.z, up.z), swiglu(x.w, up.w)};
  }
  const uint2 bits = {pack_bf16(x.x + low_bf16(residual.x), x.y + high_bf16(residual.x)),
                      pack_bf16(x.z + low_bf16(residual.y), x.w + high_bf16(residual.y))};
  *reinterpret_cast<uint2*>(static_cast<std::uint16_t*>(epilogue.output.data) + index) = bits;
  return bits;
}

}  // namespace assay::kernels
