// How decode joins the results of warps and blocks that each took some of a cache. An item is four values of a head.
#pragma once

#include "kernels/attention/tasks.cuh"
#include "kernels/common/packed.cuh"

namespace assay::kernels {

// Attention over some of the keys, for one item, that other parts can still be joined to.
struct Part {
  float2 scale = {-1e30F, 0};  // An exponent near the largest, and the total weight relative to it.
  float4 sum = {0, 0, 0, 0};

  template <int kCount>
  __device__ void join(const Part (&others)[kCount]) {
    float top = scale.x;
#pragma unroll
    for (const Part& other : others) top = fmaxf(top, other.scale.x);
    const float own = fast_exp2(scale.x - top);
    scale = {top, own * scale.y};
    sum = {own * sum.x, own * sum.y, own * sum.z, own * sum.w};
#pragma unroll
    for (const Part& other : others) {
      const float its = fast_exp2(other.scale.x - top);
      scale.y += its * other.scale.y;
      sum = {sum.x + its * other.sum.x, sum.y + its * other.sum.y, sum.z + its * other.sum.z,
             sum.w + its * other.sum.w};
    }
  }

  // For a part that covers every key.
  __device__ void store(const Activations& output, std::int64_t index) const {
    const float factor = __fdividef(1, scale.y);
    store_activations(output, index, sum.x * factor, sum.y * factor);
    store_activations(output, index + 2, sum.z * factor, sum.w * factor);
  }
};

// `row_of` gives a warp's kDim sums for the item's head, which its scale follows.
template <int kDim, class RowOf>
__device__ Part join_warps(RowOf row_of, unsigned item) {
  Part parts[kAttentionWarps];
#pragma unroll
  for (int warp = 0; warp < kAttentionWarps; ++warp) {
    const float* row = row_of(warp);
    parts[warp] = {*reinterpret_cast<const float2*>(row + kDim),
                   reinterpret_cast<const float4*>(row)[item % (kDim / 4)]};
  }
  Part whole;
  whole.join(parts);
  return whole;
}

// Writes an item as the output, or as the task's part for layer_attention_merge.
template <int kDim>
__device__ void store_part(const AttentionParams& p, const BlockWork& work, unsigned item, const Part& part) {
  const AttentionTask& task = work.task;
  const int head = work.kv_head * work.group() + task.first_row + item / (kDim / 4);
  const int column = item % (kDim / 4) * 4;
  if (task.part == kWholeSequence) {
    part.store(p.operands.output, (std::int64_t{task.sequence.first_token} * p.operands.heads + head) * kDim + column);
    return;
  }
  const std::int64_t index = std::int64_t{task.part} * p.operands.heads + head;
  if (column == 0) reinterpret_cast<float2*>(p.partial_scales)[index] = part.scale;
  *reinterpret_cast<float4*>(p.partial_sums + index * kDim + column) = part.sum;
}

}  // namespace assay::kernels
