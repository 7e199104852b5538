// The passes that let Hopper's prefill attention take an FP8 cache, or latent attention's.
//
// Bound    Memory. Each moves far fewer bytes than the attention that follows has arithmetic.
// Hazard   A GEMM may fetch its weights early. So `split` lets its successor start only once all before it is complete.
#include "kernels/rowwise/rope.cuh"

namespace assay::kernels {
namespace {

__device__ uint4 widen_eight(uint2 bytes) {
  const auto pair = [](std::uint32_t two) {
    const float2 values = __half22float2(__nv_cvt_fp8x2_to_halfraw2(static_cast<std::uint16_t>(two), __NV_E4M3));
    return pack_bf16(values.x, values.y);
  };
  return {pair(bytes.x), pair(bytes.x >> 16), pair(bytes.y), pair(bytes.y >> 16)};
}

}  // namespace

ASSAY_KERNEL(kUnpackPages, attention_pages_widen, __launch_bounds__(kUnpackThreads)) {
  constexpr int kRuns = kPageTokens * kFlashHeadDim / 8;
  const std::int64_t from = (std::int64_t{p.pages[blockIdx.x]} * gridDim.y + blockIdx.y) * kRuns + threadIdx.x;
  const std::int64_t to = (std::int64_t{blockIdx.x} * gridDim.y + blockIdx.y) * kRuns + threadIdx.x;
  wait_for_predecessor();
#pragma unroll
  for (int run = 0; run < kRuns; run += kUnpackThreads) {
    const uint2 keys = reinterpret_cast<const uint2*>(p.keys)[from + run];
    const uint2 values = reinterpret_cast<const uint2*>(p.values)[from + run];
    reinterpret_cast<uint4*>(p.first)[to + run] = widen_eight(keys);
    reinterpret_cast<uint4*>(p.second)[to + run] = widen_eight(values);
  }
}

// The grid's second dimension shares out a page's rows.
ASSAY_KERNEL(kUnpackPages, attention_pages_split, __launch_bounds__(kUnpackThreads)) {
  constexpr int kRowVectors = kLatentRowBytes / 16;
  const uint4* page =
      reinterpret_cast<const uint4*>(p.keys) + std::int64_t{p.pages[blockIdx.x]} * kPageTokens * kRowVectors;
  wait_for_predecessor();
  allow_dependents_to_launch();
  for (int i = blockIdx.y * kUnpackThreads + threadIdx.x; i < kPageTokens * kRowVectors;
       i += gridDim.y * kUnpackThreads) {
    const std::int64_t row = std::int64_t{blockIdx.x} * kPageTokens + i / kRowVectors;
    const int column = i % kRowVectors * 8;
    std::uint16_t* to = column < kLatentRank ? p.first + row * kLatentRank + column
                                             : p.second + row * kLatentRopeDim + column - kLatentRank;
    *reinterpret_cast<uint4*>(to) = page[i];
  }
}

// The grid's second dimension is the result's slabs.
ASSAY_KERNEL(kStackLatent, attention_stack_latent, __launch_bounds__(kUnpackThreads)) {
  static_assert(kUnpackThreads == 2 * kFlashHeadDim, "A thread takes one row.");
  const std::int64_t head = std::int64_t{blockIdx.x} * 2 * kFlashHeadDim * kLatentRank;
  const int row = threadIdx.x % kFlashHeadDim;
  const WeightLayout stacked = WeightLayout::by_slabs(gridDim.x * kUnpackThreads);
  wait_for_predecessor();
#pragma unroll 2
  for (int byte = blockIdx.y * kSlabBytes; byte < (blockIdx.y + 1) * kSlabBytes; byte += 16) {
    uint4 bits;
    if (threadIdx.x < kFlashHeadDim) {
      const auto at = [&](int i) -> std::uint32_t {
        return *reinterpret_cast<const std::uint16_t*>(
            p.key_up + head + WeightLayout::by_slabs(kLatentRank).offset_bytes(byte / 2 + i, 2 * row));
      };
      bits = {at(0) | at(1) << 16, at(2) | at(3) << 16, at(4) | at(5) << 16, at(6) | at(7) << 16};
    } else {
      bits = *reinterpret_cast<const uint4*>(p.value_up + head +
                                             WeightLayout::by_slabs(kFlashHeadDim).offset_bytes(row, byte));
    }
    *reinterpret_cast<uint4*>(p.stacked + stacked.offset_bytes(blockIdx.x * kUnpackThreads + threadIdx.x, byte)) = bits;
  }
}

ASSAY_KERNEL(kRotateQueries, attention_rotate_queries, __launch_bounds__(kUnpackThreads)) {
  constexpr int kLanes = kLatentRopeDim / 16;
  const int column = threadIdx.x % kLanes * 8;
  const Rotation rotation(p.rotations, kLatentRopeDim, p.places[blockIdx.x].position, column);
  wait_for_predecessor();
  for (int head = threadIdx.x / kLanes; head < p.heads; head += kUnpackThreads / kLanes) {
    std::uint16_t* low =
        p.queries + (std::int64_t{blockIdx.x} * p.heads + head) * flash_key_dim(true) + kFlashHeadDim + column;
    rotation.of({load_bf16(low), load_bf16(low + kLatentRopeDim / 2)}).store({low, false}, 0, kLatentRopeDim);
  }
}

}  // namespace assay::kernels
