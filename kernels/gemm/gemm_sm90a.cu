// Prefill's BF16 or FP8 GEMM, with SwiGLU or the residual applied before the result leaves the registers.
//
// Bound    Tensor cores, and in a long run the power limit, so bytes moved cost time even when they are hidden.
// Mapping  Persistent pairs of blocks. A pair shares its weights, each block fetching half and multicasting it. One
//          thread feeds a ring by TMA, and two warpgroups take half of the tile's tokens each.
// L2       Tiles are visited in bands of tokens, so that the blocks running together share operands. Each wave runs
//          back along the depth that the last ran forward, and no block may get far ahead of the rest.
// Output   A finished tile is packed into spare registers and stored a piece at a time during the next. Tiles of 256
//          tokens move fewer bytes but have no registers to spare, and store at once.
// Numerics Sums in FP32; FP8 sums stay in the tensor core's shorter accumulator. The GEMM is rounded to BF16 before
//          its epilogue, as it is on the portable path.
// Hazard   A stage is written by both blocks, so it is free only when the consumers of both have released it.
#include <algorithm>

#include "kernels/common/packed.cuh"
#include "kernels/gemm/gemm.hpp"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/memory.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

constexpr int kConsumers = 2;
static_assert(kGateRun == 8);

__device__ uint4 add_packed(uint4 x, uint4 y) {
  return {add_bf16_pairs(x.x, y.x), add_bf16_pairs(x.y, y.y), add_bf16_pairs(x.z, y.z), add_bf16_pairs(x.w, y.w)};
}

struct Tile {
  int first_token;
  int first_feature;
};

// Holds a block back until every block is near the end of the wave before. Blocks that drift apart no longer find
// each other's operands in L2. Only speed depends on it, so a block gives up waiting for one that is not running.
struct Pacer {
  static constexpr int kSlackSlabs = 16;
  static constexpr int kMostPolls = 256;

  WaveCounters* counters;

  __device__ void report(int slabs_left) const {
    if (slabs_left == kSlackSlabs) atomicAdd(&counters->tiles_nearly_done, 1);
  }

  __device__ void await(unsigned waves) const {
    const volatile unsigned& done = counters->tiles_nearly_done;
    for (int poll = 0; waves > 0 && poll < kMostPolls && done < waves * gridDim.x; ++poll) {
    }
  }

  // The last block out leaves the counters at zero for the next launch.
  __device__ void leave() const {
    __threadfence();
    if (atomicInc(&counters->blocks_done, gridDim.x - 1) == gridDim.x - 1) counters->tiles_nearly_done = 0;
  }
};
static_assert(Pacer::kSlackSlabs < kWideLeastSlabsToPace);

// 64 tokens of a finished tile, rounded to BF16, on their way out a piece at a time. A piece is 16 bytes a thread.
template <int kFeatures, bool kGated, bool kFp8>
struct Drain {
  static constexpr int kRuns = kFeatures / 8;
  static constexpr int kRunsPerPiece = kGated ? 8 : 4;
  static constexpr int kPieces = 2 * ceil_div(kRuns, kRunsPerPiece);
  static constexpr int kAhead = 2;  // Pieces between asking for a residual and using it.
  static constexpr int kSteps = kPieces + kAhead;

  const WideGemmParams& p;
  int token = p.tokens;  // Past the end, so an empty drain stores nothing.
  int first_feature = 0;
  std::uint32_t pairs[kFeatures / 4];
  uint4 residuals[kAhead];
  float factors[2];

  __device__ void take(const float (&sums)[kFeatures / 2], int own_token, int tile_feature) {
    token = own_token;
    first_feature = tile_feature;
    const float scale = kFp8 ? p.scale : 1.0F;
#pragma unroll
    for (int i = 0; i < kFeatures / 4; ++i) pairs[i] = pack_bf16(sums[2 * i] * scale, sums[2 * i + 1] * scale);
  }

  __device__ int feature_of(int piece) const {
    return 8 * (piece / 2 * kRunsPerPiece + threadIdx.x % 4 * kRunsPerPiece / 4);
  }

  __device__ bool is_inside(int piece) const {
    return token + piece % 2 * 8 < p.tokens && feature_of(piece) < min(kFeatures, p.features - first_feature);
  }

  __device__ std::int64_t index_of(int piece) const {
    return (token + piece % 2 * 8) * p.epilogue.output_stride + (first_feature + feature_of(piece)) / (kGated ? 2 : 1);
  }

  __device__ std::uint32_t output_pair(int piece, int lane) const {
    const int run = piece / 2 * kRunsPerPiece + lane * kRunsPerPiece / 4;
    if (run >= kRuns) return 0;
    const std::uint32_t pair = pairs[2 * run + piece % 2];
    if constexpr (!kGated) return pair;
    const std::uint32_t up = pairs[2 * run + 2 + piece % 2];
    const float factor = kFp8 ? 1.0F : factors[piece % 2];
    return pack_bf16(swiglu(low_bf16(pair) * factor, low_bf16(up) * factor),
                     swiglu(high_bf16(pair) * factor, high_bf16(up) * factor));
  }

  __device__ void store(std::int64_t index, uint4 bits) const {
    if constexpr (kGated && kFp8) {
      store_activations({p.epilogue.output.data, true}, index, unpack(bits));
    } else {
      store_streaming(static_cast<std::uint16_t*>(p.epilogue.output.data) + index, bits);
    }
  }

  __device__ void step(int index) {
    if (const int piece = index - kAhead; piece >= 0) {
      uint4 bits =
          transpose_quad({output_pair(piece, 0), output_pair(piece, 1), output_pair(piece, 2), output_pair(piece, 3)});
      if constexpr (!kGated) bits = add_packed(bits, residuals[piece % kAhead]);
      if (is_inside(piece)) store(index_of(piece), bits);
    }
    if constexpr (kGated) {
      if (!kFp8 && index < 2) factors[index] = token + 8 * index < p.tokens ? p.inverse_rms[token + 8 * index] : 0;
    } else if (index < kPieces) {
      const bool has_residual = p.epilogue.residual != nullptr && is_inside(index);
      residuals[index % kAhead] =
          has_residual ? __ldcs(reinterpret_cast<const uint4*>(p.epilogue.residual + index_of(index))) : uint4{};
    }
  }

  // One of kParts even parts of the steps.
  template <int kParts>
  __device__ void advance(int part) {
#pragma unroll
    for (int index = 0; index < kSteps; ++index) {
      if (index * kParts / kSteps == part) step(index);
    }
  }

  __device__ void finish() { advance<1>(0); }
};

template <int kTokens, int kFeatures, bool kGated, bool kFp8>
struct WideGemm {
  static constexpr int kStages = wide_stages(kTokens, kFeatures);
  static constexpr int kBlocks = kTokens / kConsumers / 64;
  static constexpr int kSlabValues = kFp8 ? kSlabBytes : kSlabBytes / 2;

  struct Stage {
    std::uint8_t activations[kTokens * kSlabBytes];
    std::uint8_t weights[2][kFeatures / 2 * kSlabBytes];
  };
  static_assert(sizeof(Stage) == wide_stage_bytes(kTokens, kFeatures) && kFeatures % 16 == 0);

  const WideGemmParams& p;
  Stage* stages;
  Mbarrier* full;
  Mbarrier* empty;

  template <class Use>
  __device__ void for_each_tile(Use use) const {
    const int pairs = ceil_div(p.tokens, 2 * kTokens);
    const int columns = ceil_div(p.features, kFeatures);
    for (int tile = blockIdx.x / 2; tile < pairs * columns; tile += gridDim.x / 2) {
      const int first_pair = tile / (p.band_pairs * columns) * p.band_pairs;
      const int band = min(p.band_pairs, pairs - first_pair);
      const int within = tile - first_pair * columns;
      use(Tile{static_cast<int>(2 * (first_pair + within % band) + blockIdx.x % 2) * kTokens,
               within / band * kFeatures});
    }
  }

  __device__ void load_slab(const Tile& tile, int slab, const RingPosition& at) const {
    const int half = blockIdx.x % 2;
    empty[at.stage].wait(at.parity ^ 1);
    // The other rows keep whatever they held, and make rows of the result that nobody reads.
    const int rows = max(0, min(p.tokens - tile.first_token, kTokens));
    full[at.stage].arrive_expecting((rows + kFeatures) * kSlabBytes);
    if (rows > 0) {
      tma_load(stages[at.stage].activations, rows == kTokens ? p.activations : p.last_activations, slab * kSlabValues,
               tile.first_token, full[at.stage]);
    }
    tma_load_for_blocks(stages[at.stage].weights[half], p.weights, 0,
                        slab * p.features + tile.first_feature + half * kFeatures / 2, full[at.stage], 0b11);
  }

  __device__ void produce() const {
    const Pacer pacer{p.counters};
    RingPosition at;
    unsigned wave = 0;
    for_each_tile([&](Tile tile) {
      if (p.is_paced) pacer.await(wave);
#pragma unroll 1
      for (int left = p.slabs - 1; left >= 0; --left, at.advance(kStages)) {
        load_slab(tile, wave % 2 == 0 ? p.slabs - 1 - left : left, at);
        pacer.report(left);
        if (!kGated && p.epilogue.residual != nullptr && left * kWideResidualRows < kTokens) {
          tma_prefetch(p.residual, tile.first_feature, tile.first_token + left * kWideResidualRows);
        }
      }
      ++wave;
    });
    allow_dependents_to_launch();
    pacer.leave();
  }

  __device__ void release(int stage) const {
    if (threadIdx.x % 64 == 0) arrive_in_block(empty[stage], threadIdx.x / 64 % 2);
  }

  __device__ void release_before(const RingPosition& at) const { release(at.stage == 0 ? kStages - 1 : at.stage - 1); }

  __device__ void multiply_slab(float (&sums)[kBlocks][kFeatures / 2], int consumer, RingPosition& at,
                                bool is_first) const {
    const std::uint64_t a =
        swizzled_tile_descriptor(stages[at.stage].activations + consumer * kBlocks * 64 * kSlabBytes);
    const std::uint64_t b = swizzled_tile_descriptor(stages[at.stage].weights);
    full[at.stage].wait(at.parity);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < kSlabBytes / kWgmmaDepthBytes; ++k) {
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        wgmma_of<kFp8>(sums[block], a + block * 64 * kSlabBytes / 16 + k * kDescriptorStep, b + k * kDescriptorStep,
                       k > 0 || !is_first);
      }
    }
    wgmma_commit();
    wgmma_wait<1>();
    if (!is_first) release_before(at);
    at.advance(kStages);
  }

  __device__ void consume(int consumer) const {
    using OwnDrain = Drain<kFeatures, kGated, kFp8>;
    constexpr int kDrainSlabs = kBlocks == 1 ? std::min(OwnDrain::kSteps, wide_least_slabs(kFp8)) : 1;
    RingPosition at;
    OwnDrain drain{p};
    for_each_tile([&](Tile tile) {
      float sums[kBlocks][kFeatures / 2];
#pragma unroll
      for (int slab = 0; slab < kDrainSlabs; ++slab) {
        multiply_slab(sums, consumer, at, slab == 0);
        if constexpr (kBlocks == 1) drain.template advance<kDrainSlabs>(slab);
      }
#pragma unroll 1
      for (int slab = kDrainSlabs; slab < p.slabs; ++slab) multiply_slab(sums, consumer, at, false);
      wgmma_wait<0>();
      release_before(at);
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) pin_registers(sums[block]);
#pragma unroll
      for (int block = 0; block < kBlocks; ++block) {
        drain.take(sums[block], tile.first_token + 64 * (consumer * kBlocks + block) + accumulator_row(),
                   tile.first_feature);
        if constexpr (kBlocks > 1) drain.finish();
      }
    });
    if constexpr (kBlocks == 1) drain.finish();
  }
};

template <int kTokens, int kFeatures, bool kGated, bool kFp8>
__device__ void wide_gemm(const WideGemmParams& p) {
  using Gemm = WideGemm<kTokens, kFeatures, kGated, kFp8>;
  extern __shared__ __align__(1024) std::uint8_t stages[];
  __shared__ Mbarrier full[Gemm::kStages];
  __shared__ Mbarrier empty[Gemm::kStages];
  if (threadIdx.x == 0) {
    prefetch_tensor_map(p.activations);
    prefetch_tensor_map(p.weights);
    for (int stage = 0; stage < Gemm::kStages; ++stage) {
      full[stage].init(1);
      empty[stage].init(2 * kConsumers);
    }
    fence_async_proxy();
  }
  sync_cluster();
  wait_for_predecessor();
  const Gemm gemm{p, reinterpret_cast<Gemm::Stage*>(stages), full, empty};
  const int warpgroup = warpgroup_index();
  if (warpgroup == kConsumers) {
    shrink_registers<40>();
    if (threadIdx.x % kWarpgroupSize == 0) gemm.produce();
    __syncwarp();
  } else {
    grow_registers<232>();
    gemm.consume(warpgroup);
  }
  leave_cluster_together();
}

}  // namespace

#define ASSAY_WIDE_GEMM_IN(type, fp8, name, tokens, features, gated)                                                \
  ASSAY_KERNEL(kWideGemm, layer_wide_##type##_##name##_##tokens##x##features, __launch_bounds__(kWideThreads, 1)) { \
    wide_gemm<tokens, features, gated, fp8>(p);                                                                     \
  }
#define ASSAY_WIDE_GEMM(...) ASSAY_WIDE_GEMM_IN(bf16, false, __VA_ARGS__) ASSAY_WIDE_GEMM_IN(fp8, true, __VA_ARGS__)
ASSAY_WIDE_GEMM(plain, 128, 128, false)
ASSAY_WIDE_GEMM(plain, 128, 224, false)
ASSAY_WIDE_GEMM(plain, 128, 256, false)
ASSAY_WIDE_GEMM(gated, 128, 208, true)
ASSAY_WIDE_GEMM(gated, 128, 256, true)
ASSAY_WIDE_GEMM(gated, 256, 192, true)

}  // namespace assay::kernels
