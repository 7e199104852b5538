// What the grouped GEMMs share: how they find their tiles, gather tokens and scatter results.
//
// The weights are the MMA's tall operand and the tokens its columns, so a tile can be as narrow as its expert's share.
#pragma once

#include "kernels/common/packed.cuh"
#include "kernels/moe/moe.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/mma.cuh"

namespace assay::kernels {

inline constexpr int kRowVectors = kSlabBytes / 16;
inline constexpr int kNoChoice = -1;

struct GroupedTile {
  const int* choices;
  int tokens;
  int first_feature;
  int first_weight_row;  // Of the first slab, among the rows of every expert and slab.

  // L1 may hold an earlier layer's list, since a block can start before the route has run.
  __device__ int choice(int token) const { return token < tokens ? __ldcg(choices + token) : kNoChoice; }
};

// Lives in shared memory. An expert's tokens are dealt evenly, in eights, to as few tiles as hold them. Tiles are
// numbered by expert, then tokens, then features, so that the blocks which run together share operands. kBlocks blocks
// share a tile's weights, and each takes some of its tokens.
template <int kBlocks = 1>
class GroupedTiles {
 public:
  // The whole block must call it, with a thread for each expert that there can be.
  __device__ void count(const GroupedGemmParams& p) {
    const int expert = threadIdx.x;
    const int lane = threadIdx.x % kWarpSize;
    const int tokens = expert < p.routing.experts ? __ldcg(p.routing.counts + expert * kCountStride) : 0;
    int end = ceil_div(tokens, kBlocks * p.tile_tokens);
#pragma unroll
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const int before = __shfl_up_sync(kAllLanes, end, distance);
      if (lane >= distance) end += before;
    }
    if (expert < kMostRoutedExperts && lane == kWarpSize - 1) warp_totals_[expert / kWarpSize] = end;
    __syncthreads();
    if (expert < kMostRoutedExperts) {
#pragma unroll
      for (int warp = 0; warp < kWarps; ++warp) end += warp < expert / kWarpSize ? warp_totals_[warp] : 0;
      tokens_[expert] = tokens;
      ends_[expert] = end;
    }
    __syncthreads();
  }

  __device__ int size(const GroupedGemmParams& p) const { return ends_[kMostRoutedExperts - 1] * columns(p); }

  // The whole warp must call it.
  __device__ GroupedTile at(const GroupedGemmParams& p, unsigned index) const {
    const int run = index / columns(p);
    unsigned passed = 0;
#pragma unroll
    for (int i = 0; i < kWarps; ++i) passed += ends_[i * kWarpSize + threadIdx.x % kWarpSize] <= run ? 1 : 0;
    const int expert = static_cast<int>(__reduce_add_sync(kAllLanes, passed));
    const int first_run = expert == 0 ? 0 : ends_[expert - 1];
    const unsigned eights = ceil_div(tokens_[expert], 8);
    const unsigned shares = kBlocks * (ends_[expert] - first_run);
    const unsigned share = kBlocks * (run - first_run) + blockIdx.x % kBlocks;
    const int first = 8 * (eights * share / shares);
    const int end = min(8 * (eights * (share + 1) / shares), tokens_[expert]);
    const int first_feature = (index - run * columns(p)) * grouped_tile_features(p.tile_tokens);
    return {p.routing.members + std::int64_t{expert} * p.routing.tokens + first, end - first, first_feature,
            expert * p.slabs * p.features + first_feature};
  }

 private:
  static constexpr int kWarps = kMostRoutedExperts / kWarpSize;

  __device__ static unsigned columns(const GroupedGemmParams& p) {
    return ceil_div(p.features, grouped_tile_features(p.tile_tokens));
  }

  int warp_totals_[kWarps];
  int tokens_[kMostRoutedExperts];
  int ends_[kMostRoutedExperts];  // Of each expert's runs of tokens.
};

// Where a row's 16-byte vector lies in a stage, under the 128-byte swizzle.
__device__ inline unsigned swizzled_offset(unsigned row, unsigned vector) {
  return row * kSlabBytes + (vector ^ row % 8) * 16;
}

// One of kThreads threads that copy a tile's tokens, a slab at a time. The stage's other rows keep whatever they held,
// and make columns of the result that nobody reads.
template <int kTokens, int kThreads, bool kGated>
class TokenGather {
 public:
  static constexpr int kPassRows = kThreads / kRowVectors;
  static constexpr int kPasses = kTokens / kPassRows;
  static_assert(kTokens % kPassRows == 0 && kPassRows % 8 == 0);

  // A type of its own, so that they can be asked for a tile ahead.
  struct Choices {
    __device__ Choices(const GroupedTile& tile) {
#pragma unroll
      for (int i = 0; i < kPasses; ++i) of_pass[i] = tile.choice(own_row() + i * kPassRows);
    }

    int of_pass[kPasses];
  };

  __device__ TokenGather(const GroupedGemmParams& p, const Choices& choices) : p_(p) {
#pragma unroll
    for (int i = 0; i < kPasses; ++i) {
      const unsigned choice = choices.of_pass[i];
      const unsigned row = kGated ? choice / p.routing.per_token : choice;
      vectors_[i] = choices.of_pass[i] == kNoChoice ? kAbsent : row * (p.input_stride_bytes / 16);
    }
  }

  __device__ void fetch(int slab, unsigned tokens_address) const {
    const int byte = slab * kSlabBytes + threadIdx.x % kRowVectors * 16;
    const bool is_inside = byte < p_.row_bytes;
    const uint4* from = reinterpret_cast<const uint4*>(p_.input + (is_inside ? byte : 0));
    const unsigned to = tokens_address + swizzled_offset(own_row(), threadIdx.x % kRowVectors);
#pragma unroll
    for (int i = 0; i < kPasses; ++i) {
      if (vectors_[i] != kAbsent) copy_or_zero(to + i * kPassRows * kSlabBytes, from + vectors_[i], is_inside);
    }
  }

 private:
  static constexpr unsigned kAbsent = ~0U;

  __device__ static int own_row() { return threadIdx.x % kThreads / kRowVectors; }

  const GroupedGemmParams& p_;
  unsigned vectors_[kPasses];  // Where each row starts.
};

// Stores a warp's 16 features of kTokens tokens. Each 8 by 8 block is transposed, and then each quad trades four of
// them, which leaves a thread 16 bytes of one token. Gate and up are a thread's upper and lower rows.
template <int kTokens, bool kGated, bool kFp8>
class ResultScatter {
 public:
  // Made before the GEMM, which hides the wait for the choices.
  __device__ explicit ResultScatter(const GroupedTile& tile) {
    const int lane = threadIdx.x % kWarpSize;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece)
      choices_[piece] = tile.choice(8 * ((4 * piece + lane % 4) / kBlocksPerGroup) + lane / 4);
  }

  __device__ void store(const GroupedGemmParams& p, int feature, const float (&sums)[kTokens / 2]) const {
    static_assert(kGateRun == 8);
    if (feature >= p.features) return;
    const float scale = kFp8 ? p.scale : 1.0F;
    const auto block = [&](int index) -> std::uint32_t {
      if (index >= kBlocks) return 0;
      const float* own = sums + 4 / kBlocksPerGroup * index;
      if constexpr (!kGated) return transpose_matrix(pack_bf16(own[0] * scale, own[1] * scale));
      return transpose_matrix(
          pack_bf16(swiglu(own[0] * scale, own[2] * scale), swiglu(own[1] * scale, own[3] * scale)));
    };
    const int width = kGated ? p.features / 2 : p.features;
    const int column = kGated ? feature / 2 : feature + threadIdx.x % 2 * 8;
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      const uint4 bits =
          transpose_quad({block(4 * piece), block(4 * piece + 1), block(4 * piece + 2), block(4 * piece + 3)});
      if (choices_[piece] == kNoChoice) continue;
      const std::int64_t index = std::int64_t{choices_[piece]} * width + column;
      if (kGated ? kFp8 : p.output.fp8) {
        store_activations({p.output.data, true}, index, unpack(bits));
      } else {
        *reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(p.output.data) + index) = bits;
      }
    }
  }

 private:
  static constexpr int kBlocksPerGroup = kGated ? 1 : 2;  // Of eight tokens.
  static constexpr int kBlocks = kTokens / 8 * kBlocksPerGroup;
  static constexpr int kPieces = ceil_div(kBlocks, 4);

  int choices_[kPieces];
};

// The plain GEMM follows the gated one, which lets it start only once the route is complete. So it may count its tiles
// and fetch weights early.
template <bool kGated>
__device__ void wait_for_route() {
  if constexpr (kGated) wait_for_predecessor();
  allow_dependents_to_launch();
}

}  // namespace assay::kernels
