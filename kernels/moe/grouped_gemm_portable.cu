// The experts' grouped GEMMs with mma.sync, on any supported GPU.
//
// Bound    Memory in decode; shared memory and the tensor cores in prefill.
// Mapping  A block takes a tile at a time through a ring of cp.async stages. Each warp has 16 features of all its
//          tokens.
// FP8      Both operands are widened to BF16, exactly. A thread's four bytes stand for other places along the depth
//          than the MMA takes them for, but in both operands alike.
// Numerics Sums in FP32.
#include "kernels/moe/grouped_tiles.cuh"

namespace assay::kernels {
namespace {

constexpr int kTokens = kGroupedNarrowTokens;
constexpr int kThreads = kPortableGroupedThreads;
constexpr int kStages = kPortableGroupedStages;
constexpr int kFeatures = grouped_tile_features(kTokens);
constexpr int kWeightBytes = kFeatures * kSlabBytes;
static_assert(kThreads / kWarpSize * 16 == kFeatures && kThreads >= kMostRoutedExperts);

extern __shared__ uint4 grouped_ring[];

__device__ unsigned weights_in(int slab) {
  return shared_address(grouped_ring) + slab % kStages * grouped_stage_bytes(kTokens);
}

__device__ void fetch_weights(const GroupedGemmParams& p, const GroupedTile& tile, int slab) {
  const std::uint8_t* first = p.weights + (std::int64_t{tile.first_weight_row} + slab * p.features) * kSlabBytes;
#pragma unroll
  for (int round = 0; round < kWeightBytes / 16 / kThreads; ++round) {
    const int vector = round * kThreads + threadIdx.x;
    const bool is_inside = tile.first_feature + vector / kRowVectors < p.features;
    copy_or_zero(weights_in(slab) + swizzled_offset(vector / kRowVectors, vector % kRowVectors),
                 first + (is_inside ? 16 * vector : 0), is_inside);
  }
}

__device__ std::uint32_t widen_e4m3(std::uint32_t pair) {
  const float2 values = __half22float2(__nv_cvt_fp8x2_to_halfraw2(static_cast<std::uint16_t>(pair), __NV_E4M3));
  return pack_bf16(values.x, values.y);
}

// Over 32 bytes of the depth.
template <bool kFp8>
__device__ void multiply_fragments(float* sums, const std::uint32_t (&a)[4], const std::uint32_t* b) {
  if constexpr (!kFp8) {
    mma_bf16(sums, a, b);
  } else {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const std::uint32_t upper = a[2 * half];
      const std::uint32_t lower = a[2 * half + 1];
      const std::uint32_t wide_a[4] = {widen_e4m3(upper), widen_e4m3(lower), widen_e4m3(upper >> 16),
                                       widen_e4m3(lower >> 16)};
      const std::uint32_t wide_b[2] = {widen_e4m3(b[half]), widen_e4m3(b[half] >> 16)};
      mma_bf16(sums, wide_a, wide_b);
    }
  }
}

template <bool kFp8>
__device__ void multiply_slab(float (&sums)[kTokens / 2], unsigned weights, int tokens) {
  const unsigned lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int vector = 0; vector < kRowVectors; vector += 2) {
    std::uint32_t a[4];
    load_matrices(a, weights + swizzled_offset(threadIdx.x / kWarpSize * 16 + lane % 16, vector + lane / 16));
#pragma unroll
    for (int token = 0; token < kTokens; token += 16) {
      if (token >= tokens) break;
      std::uint32_t b[4];
      load_matrices(b,
                    weights + kWeightBytes + swizzled_offset(token + lane / 16 * 8 + lane % 8, vector + lane / 8 % 2));
      multiply_fragments<kFp8>(sums + token / 2, a, b);
      multiply_fragments<kFp8>(sums + token / 2 + 4, a, b + 2);
    }
  }
}

template <bool kGated, bool kFp8>
__device__ void grouped_gemm(const GroupedGemmParams& p) {
  __shared__ GroupedTiles<> tiles;
  wait_for_route<kGated>();
  tiles.count(p);
  wait_for_predecessor();
  for (int index = blockIdx.x; index < tiles.size(p); index += gridDim.x) {
    const GroupedTile tile = tiles.at(p, index);
    const TokenGather<kTokens, kThreads, kGated> gather(p, tile);
    const ResultScatter<kTokens, kGated, kFp8> scatter(tile);
    const auto fetch = [&](int slab) {
      if (slab < p.slabs) {
        fetch_weights(p, tile, slab);
        gather.fetch(slab, weights_in(slab) + kWeightBytes);
      }
      commit_copies();
    };
    for (int slab = 0; slab < kStages - 1; ++slab) fetch(slab);
    float sums[kTokens / 2] = {};
#pragma unroll 1
    for (int slab = 0; slab < p.slabs; ++slab) {
      wait_for_copies<kStages - 2>();
      __syncthreads();
      fetch(slab + kStages - 1);
      multiply_slab<kFp8>(sums, weights_in(slab), tile.tokens);
    }
    scatter.store(p, tile.first_feature + threadIdx.x / kWarpSize * 16, sums);
    __syncthreads();
  }
}

}  // namespace

#define ASSAY_GROUPED_GEMM(name, gated, fp8)                                                  \
  ASSAY_KERNEL(kPortableGroupedGemm, moe_portable_gemm_##name, __launch_bounds__(kThreads)) { \
    grouped_gemm<gated, fp8>(p);                                                              \
  }
ASSAY_GROUPED_GEMM(bf16_gated, true, false)
ASSAY_GROUPED_GEMM(bf16_plain, false, false)
ASSAY_GROUPED_GEMM(fp8_gated, true, true)
ASSAY_GROUPED_GEMM(fp8_plain, false, true)

}  // namespace assay::kernels
