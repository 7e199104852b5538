// The experts' grouped GEMMs on Hopper when each has few tokens, in BF16 or FP8.
//
// Bound    Memory.
// Mapping  Persistent blocks. One warpgroup feeds the ring: weights by TMA, and tokens by cp.async from wherever they
//          lie. Two more take half of the features each, with the narrowest wgmma that holds the tile's tokens.
//          A block takes half an SM, so that the second GEMM can fetch weights while the first runs.
// Numerics Sums in FP32; FP8 sums stay in the tensor core's shorter accumulator.
// Hazard   A stage is full once its weights and every feeding thread's copies have landed.
#include "kernels/moe/grouped_tiles.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

constexpr int kConsumers = 2;
static_assert(kGroupedThreads == (kConsumers + 1) * kWarpgroupSize && kGroupedThreads >= kMostRoutedExperts);

template <bool kGated, bool kFp8>
struct GroupedGemm {
  static constexpr int kWeightBytes = grouped_tile_features(kGroupedNarrowTokens) * kSlabBytes;
  static_assert(kWeightBytes == kConsumers * 64 * kSlabBytes);

  const GroupedGemmParams& p;
  const GroupedTiles<>& tiles;
  std::uint8_t* ring;
  Mbarrier* full;
  Mbarrier* empty;

  __device__ std::uint8_t* weights(int stage) const { return ring + stage * grouped_stage_bytes(p.tile_tokens); }

  __device__ void load_weights(const GroupedTile& tile, int slab, int stage) const {
    full[stage].arrive_expecting(kWeightBytes);
    tma_load_once(weights(stage), p.weight_map, 0, tile.first_weight_row + slab * p.features, full[stage]);
  }

  __device__ void produce() const {
    const bool loads_weights = threadIdx.x % kWarpgroupSize == 0;
    RingPosition at;
    for (int index = blockIdx.x, count = tiles.size(p); index < count; index += gridDim.x) {
      const GroupedTile tile = tiles.at(p, index);
      const int early = index == blockIdx.x ? min(p.stages, p.slabs) : 0;
#pragma unroll 1
      for (int slab = 0; loads_weights && slab < early; ++slab) load_weights(tile, slab, slab);
      const TokenGather<kGroupedNarrowTokens, kWarpgroupSize, kGated> gather(p, tile);
      if (early > 0) wait_for_predecessor();
#pragma unroll 1
      for (int slab = 0; slab < p.slabs; ++slab, at.advance(p.stages)) {
        empty[at.stage].wait(at.parity ^ 1);
        if (loads_weights && slab >= early) load_weights(tile, slab, at.stage);
        gather.fetch(slab, shared_address(weights(at.stage) + kWeightBytes));
        full[at.stage].arrive_after_copies();
      }
    }
    commit_copies();
    wait_for_copies<0>();
  }

  __device__ void release(int stage) const {
    if (threadIdx.x % kWarpSize == 0) empty[stage].arrive();
  }

  template <int kTokens>
  __device__ void multiply(const GroupedTile& tile, int warpgroup, RingPosition& at) const {
    const ResultScatter<kTokens, kGated, kFp8> scatter(tile);
    // Left unset, the sums of every width would count as live at once.
    float sums[kTokens / 2] = {};
#pragma unroll 1
    for (int slab = 0; slab < p.slabs; ++slab, at.advance(p.stages)) {
      const std::uint64_t a = swizzled_tile_descriptor(weights(at.stage) + warpgroup * 64 * kSlabBytes);
      const std::uint64_t b = swizzled_tile_descriptor(weights(at.stage) + kWeightBytes);
      full[at.stage].wait(at.parity);
      wgmma_fence();
#pragma unroll
      for (int k = 0; k < kSlabBytes / kWgmmaDepthBytes; ++k)
        wgmma_of<kFp8>(sums, a + k * kDescriptorStep, b + k * kDescriptorStep, true);
      wgmma_commit();
      wgmma_wait<0>();
      release(at.stage);
    }
    pin_registers(sums);
    scatter.store(p, tile.first_feature + 64 * warpgroup + accumulator_row() / 16 * 16, sums);
  }

  __device__ void consume(int warpgroup) const {
    RingPosition at;
    for (int index = blockIdx.x, count = __shfl_sync(kAllLanes, tiles.size(p), 0); index < count; index += gridDim.x) {
      GroupedTile tile = tiles.at(p, index);
      tile.tokens = __shfl_sync(kAllLanes, tile.tokens, 0);
      if (tile.tokens <= 8) {
        multiply<8>(tile, warpgroup, at);
      } else if (tile.tokens <= 32) {
        multiply<32>(tile, warpgroup, at);
      } else {
        multiply<kGroupedNarrowTokens>(tile, warpgroup, at);
      }
    }
  }
};

// One warp of each block calls it.
__device__ void prefetch_upcoming(const GroupedGemmParams& p) {
  const unsigned first = threadIdx.x % kWarpSize * gridDim.x + blockIdx.x;
  for (unsigned run = first; run < p.upcoming_runs; run += kWarpSize * gridDim.x)
    bulk_prefetch_to_l2(p.upcoming + std::size_t{run} * kUpcomingRunBytes, kUpcomingRunBytes);
}

template <bool kGated, bool kFp8>
__device__ void grouped_gemm(const GroupedGemmParams& p) {
  extern __shared__ __align__(1024) std::uint8_t ring[];
  __shared__ Mbarrier full[kGroupedMaxStages];
  __shared__ Mbarrier empty[kGroupedMaxStages];
  __shared__ GroupedTiles<> tiles;
  if (threadIdx.x == kWarpSize) prefetch_tensor_map(p.weight_map);
  if (threadIdx.x < p.stages) {
    full[threadIdx.x].init(kWarpgroupSize + 1);
    empty[threadIdx.x].init(kConsumers * kWarpgroupSize / kWarpSize);
    fence_async_proxy();
  }
  if (kGated && threadIdx.x / kWarpSize == 2) prefetch_upcoming(p);
  wait_for_route<kGated>();
  tiles.count(p);
  const GroupedGemm<kGated, kFp8> gemm{p, tiles, ring, full, empty};
  const int warpgroup = warpgroup_index();
  if (warpgroup == kConsumers) {
    gemm.produce();
  } else {
    gemm.consume(warpgroup);
  }
}

}  // namespace

#define ASSAY_GROUPED_GEMM(name, gated, fp8) \
  ASSAY_KERNEL(kGroupedGemm, moe_gemm_##name, __launch_bounds__(kGroupedThreads, 2)) { grouped_gemm<gated, fp8>(p); }
ASSAY_GROUPED_GEMM(bf16_gated, true, false)
ASSAY_GROUPED_GEMM(bf16_plain, false, false)
ASSAY_GROUPED_GEMM(fp8_gated, true, true)
ASSAY_GROUPED_GEMM(fp8_plain, false, true)

}  // namespace assay::kernels
