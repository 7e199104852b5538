// The experts' grouped GEMMs on Hopper when each has many tokens, in BF16 or FP8.
//
// Bound    Tensor cores and the power limit, once few enough bytes come from L2.
// Mapping  Persistent pairs of blocks. A pair shares its weights, each block fetching half and multicasting it, and
//          each gathers its own tokens by cp.async. Two warpgroups take half of the features each, with the narrowest
//          wgmma that holds the tokens.
// Output   A warpgroup's two wgmmas take alternate runs of eight rows. So a warp has 32 neighbouring features, writes
//          whole sectors, and has the gate in one sum and up in the other.
// Numerics Sums in FP32; FP8 sums stay in the tensor core's shorter accumulator.
// Hazard   A stage is written by both blocks, so it is free only when the consumers of both have released it.
#include <type_traits>

#include "kernels/moe/grouped_tiles.cuh"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/memory.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

constexpr int kConsumers = 2;
constexpr int kMostTokens = kGroupedWideTokens;
constexpr int kStages = kGroupedWideStages;
constexpr int kHalfFeatures = grouped_tile_features(kMostTokens) / 2;
constexpr int kRunBytes = kGateRun * kSlabBytes;
static_assert(kGroupedThreads == (kConsumers + 1) * kWarpgroupSize && kGateRun == 8 && kMostTokens % kWarpSize == 0);

struct Stage {
  std::uint8_t weights[2][kHalfFeatures * kSlabBytes];
  std::uint8_t tokens[kMostTokens * kSlabBytes];
};
static_assert(sizeof(Stage) == grouped_stage_bytes(kMostTokens));

struct Shared {
  uint4 pieces[kConsumers * kWarpgroupSize / kWarpSize][4][kWarpSize];  // Where each warp transposes its results.
  Mbarrier full[kStages];
  Mbarrier empty[kStages];
  GroupedTiles<2> tiles;
};

using Sums = float[2][kMostTokens / 2];

template <bool kGated, bool kFp8>
struct WideGroupedGemm {
  const GroupedGemmParams& p;
  Stage* stages;
  Shared& shared;
  int first_tile = blockIdx.x / 2;
  int tile_step = gridDim.x / 2;
  int tile_count = __shfl_sync(kAllLanes, shared.tiles.size(p), 0);

  __device__ GroupedTile tile_at(int index) const {
    return index < tile_count ? shared.tiles.at(p, index) : GroupedTile{};
  }

  __device__ void load_weights(const GroupedTile& tile, int slab, int stage) const {
    const int half = blockIdx.x % 2;
    const int row = tile.first_weight_row + slab * p.features + half * kHalfFeatures;
    shared.full[stage].arrive_expecting(sizeof(Stage::weights));
    tma_load_for_blocks(stages[stage].weights[half], p.weight_map, 0, row, shared.full[stage], 0b11);
  }

  __device__ void produce() const {
    using Gather = TokenGather<kMostTokens, kWarpgroupSize, kGated>;
    RingPosition at;
    GroupedTile next = tile_at(first_tile);
    typename Gather::Choices choices(next);
    wait_for_predecessor();
    for (int index = first_tile; index < tile_count; index += tile_step) {
      const GroupedTile tile = next;
      const Gather gather(p, choices);
      next = tile_at(index + tile_step);
      choices = next;
#pragma unroll 1
      for (int slab = 0; slab < p.slabs; ++slab, at.advance(kStages)) {
        shared.empty[at.stage].wait(at.parity ^ 1);
        if (threadIdx.x % kWarpgroupSize == 0) load_weights(tile, slab, at.stage);
        gather.fetch(slab, shared_address(stages[at.stage].tokens));
        shared.full[at.stage].arrive_after_copies();
      }
    }
    commit_copies();
    wait_for_copies<0>();
  }

  __device__ void release_before(const RingPosition& at) const {
    if (threadIdx.x % 64 == 0)
      arrive_in_block(shared.empty[at.stage == 0 ? kStages - 1 : at.stage - 1], threadIdx.x / 64 % 2);
  }

  template <int kTokens>
  __device__ void multiply(Sums& sums, int warpgroup, RingPosition& at) const {
    using Narrower = float[kTokens / 2];
#pragma unroll 1
    for (int slab = 0; slab < p.slabs; ++slab, at.advance(kStages)) {
      const std::uint64_t a = swizzled_tile_descriptor(stages[at.stage].weights[warpgroup], 2 * kRunBytes);
      const std::uint64_t b = swizzled_tile_descriptor(stages[at.stage].tokens);
      shared.full[at.stage].wait(at.parity);
      wgmma_fence();
#pragma unroll
      for (int k = 0; k < kSlabBytes / kWgmmaDepthBytes; ++k) {
#pragma unroll
        for (int odd = 0; odd < 2; ++odd) {
          wgmma_of<kFp8>(reinterpret_cast<Narrower&>(sums[odd]), a + odd * kRunBytes / 16 + k * kDescriptorStep,
                         b + k * kDescriptorStep, k > 0 || slab > 0);
        }
      }
      wgmma_commit();
      wgmma_wait<1>();
      if (slab > 0) release_before(at);
    }
    wgmma_wait<0>();
    pin_registers(reinterpret_cast<Narrower&>(sums[0]));
    pin_registers(reinterpret_cast<Narrower&>(sums[1]));
    release_before(at);
  }

  template <int kTokens, int... kWider>
  __device__ void multiply_in_narrowest(int tokens, Sums& sums, int warpgroup, RingPosition& at) const {
    if constexpr (sizeof...(kWider) > 0) {
      if (tokens > kTokens) return multiply_in_narrowest<kWider...>(tokens, sums, warpgroup, at);
    }
    multiply<kTokens>(sums, warpgroup, at);
  }

  // A piece is four blocks of 8 outputs by 8 tokens. Transposed, it leaves each lane 16 bytes of one token.
  template <bool kFp8Output>
  __device__ void store(const GroupedTile& tile, const int (&choices)[kMostTokens / kWarpSize],
                        const Sums& sums) const {
    constexpr int kRuns = kGated ? 2 : 4;  // Of eight outputs in a warp, and also the pieces of 32 tokens.
    constexpr int kPieceTokens = kWarpSize / kRuns;
    using Run = std::conditional_t<kFp8Output, uint2, uint4>;
    const unsigned lane = threadIdx.x % kWarpSize;
    auto& pieces = shared.pieces[threadIdx.x / kWarpSize];
    const auto swizzled = [](unsigned vector) { return vector ^ vector / 8 % kRuns; };
    const unsigned written = swizzled((lane / 8 / kRuns * 8 + lane % 8) * kRuns + lane / 8 % kRuns);
    const unsigned feature = tile.first_feature + threadIdx.x / kWarpSize * 32 + lane % kRuns * (32 / kRuns);
    Run* output = static_cast<Run*>(p.output.data) + feature / (32 / kRuns);
    const unsigned row_runs = static_cast<unsigned>(p.features) / (32 / kRuns);
    const float scale = kFp8 ? p.scale : 1.0F;
#pragma unroll
    for (int first = 0; first < kMostTokens; first += kWarpSize) {
      if (first >= tile.tokens) break;
      int own[kRuns];
#pragma unroll
      for (int piece = 0; piece < kRuns; ++piece) {
        const int index = (first + piece * kPieceTokens) / 2;
        std::uint32_t blocks[4];
#pragma unroll
        for (int block = 0; block < 4; ++block) {
          const auto value = [&](int i) {
            if constexpr (!kGated) return sums[block % 2][index + block / 2 * 2 + i] * scale;
            return swiglu(sums[0][index + 2 * block + i] * scale, sums[1][index + 2 * block + i] * scale);
          };
          blocks[block] = pack_bf16(value(0), value(1));
        }
        store_matrices_transposed(shared_address(&pieces[piece][written]), blocks);
        own[piece] = __shfl_sync(kAllLanes, choices[first / kWarpSize], piece * kPieceTokens + lane / kRuns);
      }
      __syncwarp();
      uint4 runs[kRuns];
#pragma unroll
      for (int piece = 0; piece < kRuns; ++piece) runs[piece] = load_slot(pieces[piece][swizzled(lane)]);
      __syncwarp();
#pragma unroll
      for (int piece = 0; piece < kRuns; ++piece) {
        Run* to = output + static_cast<unsigned>(own[piece]) * row_runs;
        if (own[piece] == kNoChoice || feature >= p.features) continue;
        if constexpr (kFp8Output) {
          store_activations({to, true}, 0, unpack(runs[piece]));
        } else {
          store_streaming(to, runs[piece]);
        }
      }
    }
  }

  __device__ void consume(int warpgroup) const {
    RingPosition at;
    Sums sums = {};
    for (int index = first_tile; index < tile_count; index += tile_step) {
      GroupedTile tile = shared.tiles.at(p, index);
      tile.tokens = __shfl_sync(kAllLanes, tile.tokens, 0);
      int choices[kMostTokens / kWarpSize];
#pragma unroll
      for (int i = 0; i < kMostTokens / kWarpSize; ++i)
        choices[i] = tile.choice(i * kWarpSize + threadIdx.x % kWarpSize);
      multiply_in_narrowest<32, 64, 96, 120, 128, 136, kMostTokens>(tile.tokens, sums, warpgroup, at);
      if (kGated ? kFp8 : p.output.fp8) {
        store<true>(tile, choices, sums);
      } else {
        store<false>(tile, choices, sums);
      }
    }
  }
};

template <bool kGated, bool kFp8>
__device__ void wide_grouped_gemm(const GroupedGemmParams& p) {
  extern __shared__ __align__(1024) Stage stages[];
  __shared__ Shared shared;
  if (threadIdx.x == kWarpSize) prefetch_tensor_map(p.weight_map);
  if (threadIdx.x < kStages) {
    shared.full[threadIdx.x].init(kWarpgroupSize + 1);
    shared.empty[threadIdx.x].init(2 * kConsumers);
    fence_async_proxy();
  }
  sync_cluster();
  wait_for_route<kGated>();
  shared.tiles.count(p);
  const WideGroupedGemm<kGated, kFp8> gemm{p, stages, shared};
  const int warpgroup = warpgroup_index();
  if (warpgroup == kConsumers) {
    shrink_registers<72>();
    gemm.produce();
  } else {
    grow_registers<216>();
    gemm.consume(warpgroup);
  }
  leave_cluster_together();
}

}  // namespace

#define ASSAY_WIDE_GROUPED_GEMM(name, gated, fp8)                                               \
  ASSAY_KERNEL(kWideGroupedGemm, moe_wide_gemm_##name, __launch_bounds__(kGroupedThreads, 1)) { \
    wide_grouped_gemm<gated, fp8>(p);                                                           \
  }
ASSAY_WIDE_GROUPED_GEMM(bf16_gated, true, false)
ASSAY_WIDE_GROUPED_GEMM(bf16_plain, false, false)
ASSAY_WIDE_GROUPED_GEMM(fp8_gated, true, true)
ASSAY_WIDE_GROUPED_GEMM(fp8_plain, false, true)

}  // namespace assay::kernels
