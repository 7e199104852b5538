// Joins the parts of a quantised GEMM, and takes the norm that the next one needs, in one launch.
//
// Bound    Launch latency.
// Mapping  A cluster has a token, since one block alone would be slow to read all of its parts.
#include "kernels/gemm/sum_parts.cuh"
#include "kernels/ptx/cluster.cuh"

namespace assay::kernels {

ASSAY_KERNEL(kSumAndNorm, quantised_sum_and_norm, __launch_bounds__(kSumAndNormMaxThreads)) {
  __shared__ float warp_squares[kSumAndNormMaxThreads / kWarpSize];
  allow_dependents_to_launch();
  const int width = p.sum.features;
  const int column = 4 * (blockIdx.y * blockDim.x + threadIdx.x);
  const float4 gains = column < width ? *reinterpret_cast<const float4*>(p.gains + column) : float4{};
  const uint2 bits = finish_four(p.sum, column);
  const float4 x = {low_bf16(bits.x), high_bf16(bits.x), low_bf16(bits.y), high_bf16(bits.y)};
  const float own = warp_sum(x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w);
  if (threadIdx.x % kWarpSize == 0) warp_squares[threadIdx.x / kWarpSize] = own;
  share_with_cluster();
  float squares = 0;
  for (unsigned warp = threadIdx.x % kWarpSize; warp < kSumAndNormBlocks * blockDim.x / kWarpSize; warp += kWarpSize)
    squares += *in_block(warp_squares + warp / kSumAndNormBlocks, warp % kSumAndNormBlocks);
  const float factor = rsqrtf(warp_sum(squares) / width + p.epsilon);
  if (column < width) {
    *reinterpret_cast<uint2*>(p.normalised + std::int64_t{blockIdx.x} * width + column) = {
        pack_bf16(x.x * factor * gains.x, x.y * factor * gains.y),
        pack_bf16(x.z * factor * gains.z, x.w * factor * gains.w)};
  }
  leave_cluster_together();
}

}  // namespace assay::kernels
