// Tokens times quantised weights on Hopper. The weights are decoded in registers, from where wgmma takes them.
//
// Bound    Memory up to about 32 tokens, and then the tensor cores.
// Mapping  A warp has one tile of weights, and fetches its own units. One more warp feeds a ring of the tokens' slabs
//          by TMA. A warpgroup waits for each slab's wgmmas, and the others keep the tensor cores busy meanwhile.
// Numerics Weights are rounded to BF16; sums in FP32, in an order that does not vary.
// Hazard   A warp past the last tile repeats that tile, since wgmma needs its whole warpgroup, and stores nothing.
#include "kernels/gemm/quantised.hpp"
#include "kernels/gemm/unit_decoder.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

struct Barriers {
  Mbarrier full[kHopperQuantisedMaxSlabs];
  Mbarrier empty[kHopperQuantisedMaxSlabs];
  Mbarrier units[4 * kHopperQuantisedMaxConsumers][kQuantisedMaxStages];
};

template <decode::Format kFormat, int kTokens>
struct HopperQuantisedGemm {
  static constexpr int kUnitBytes = decode::unit_bytes(kFormat);
  static constexpr int kTokenBytes = kTokens * kSlabBytes;

  const HopperQuantisedParams& p;
  std::uint8_t* ring;
  Barriers& barriers;
  int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  int first_unit = p.gemm.weights.units_per_tile() * blockIdx.y / gridDim.y;
  int end_unit = p.gemm.weights.units_per_tile() * (blockIdx.y + 1) / gridDim.y;

  __device__ int consumer_warps() const { return blockDim.x / kWarpSize - 1; }
  __device__ int tile() const { return blockIdx.z * consumer_warps() + warp; }
  __device__ std::uint8_t* own_unit(int stage) const {
    return ring + p.slab_stages * kTokenBytes + (warp * p.gemm.stages + stage) * kUnitBytes;
  }

  __device__ void produce() const {
    if (!p.gemm.has_sibling) wait_for_predecessor();
    allow_dependents_to_launch();
    RingPosition at;
#pragma unroll 1
    for (int slab = first_unit * kUnitSlabs; slab < end_unit * kUnitSlabs; ++slab, at.advance(p.slab_stages)) {
      barriers.empty[at.stage].wait(at.parity ^ 1);
      barriers.full[at.stage].arrive_expecting(kTokenBytes);
      tma_load(ring + at.stage * kTokenBytes, p.activations, slab * kSlabBytes / 2, blockIdx.x * kTokens,
               barriers.full[at.stage]);
    }
    wait_for_predecessor();
  }

  __device__ void fetch_unit(int unit, int stage) const {
    if (unit >= end_unit || threadIdx.x % kWarpSize != 0) return;
    const QuantisedMatrix& weights = p.gemm.weights;
    const std::int64_t own = min(tile(), weights.features / decode::kTileRows - 1);
    barriers.units[warp][stage].arrive_expecting(kUnitBytes);
    bulk_load_with(evict_first_policy(), own_unit(stage),
                   weights.units + (own * weights.units_per_tile() + unit) * kUnitBytes, kUnitBytes,
                   barriers.units[warp][stage]);
  }

  __device__ void multiply_slab(float (&sums)[kTokens / 2], const UnitDecoder<kFormat>& unit, int slab,
                                const RingPosition& at) const {
    int operands[16];
#pragma unroll
    for (int group = 0; group < 2; ++group) {
      std::uint32_t rows[2][4];
      unit.expand(2 * slab + group, rows);
#pragma unroll
      for (int i = 0; i < 8; ++i) operands[8 * group + i] = static_cast<int>(rows[i % 2][i / 2]);
    }
    const std::uint64_t tokens = swizzled_tile_descriptor(ring + at.stage * kTokenBytes);
    barriers.full[at.stage].wait(at.parity);
    pin_registers(operands);
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < 4; ++k) wgmma_bf16_from_registers(sums, operands + 4 * k, tokens + k * kDescriptorStep);
    wgmma_commit();
    wgmma_wait<0>();
    pin_registers(sums);
    if (threadIdx.x % kWarpSize == 0) barriers.empty[at.stage].arrive();
  }

  // Gate and up are a thread's upper and lower rows.
  __device__ void store(const float (&sums)[kTokens / 2]) const {
    static_assert(2 * kGateRun == decode::kTileRows);
    const QuantisedGemmParams& gemm = p.gemm;
    const int lane = threadIdx.x % kWarpSize;
    const int first_token = blockIdx.x * kTokens;
    if (tile() * decode::kTileRows >= gemm.weights.features) return;
    if (p.gated_output != nullptr) {
#pragma unroll
      for (int i = 0; i < kTokens / 2; i += 4) {
        const std::uint32_t pair =
            transpose_matrix(pack_bf16(swiglu(sums[i], sums[i + 2]), swiglu(sums[i + 1], sums[i + 3])));
        const int token = first_token + 2 * i + lane / 4;
        if (token < gemm.tokens)
          *reinterpret_cast<std::uint32_t*>(p.gated_output + token * (gemm.part_stride / 2) + tile() * kGateRun +
                                            lane % 4 * 2) = pair;
      }
      return;
    }
    float* parts = gemm.parts + (std::int64_t{blockIdx.y} * gemm.tokens + first_token) * gemm.part_stride +
                   tile() * decode::kTileRows + lane / 4;
#pragma unroll
    for (int i = 0; i < kTokens / 2; ++i) {
      if (first_token + accumulator_column(i) < gemm.tokens)
        parts[accumulator_column(i) * gemm.part_stride + 8 * accumulator_half(i)] = sums[i];
    }
  }

  __device__ void consume() const {
#pragma unroll 1
    for (int stage = 0; stage < p.gemm.stages; ++stage) fetch_unit(first_unit + stage, stage);
    float sums[kTokens / 2] = {};
    RingPosition unit_at;
    RingPosition at;
#pragma unroll 1
    for (int unit = first_unit; unit < end_unit; ++unit, unit_at.advance(p.gemm.stages)) {
      barriers.units[warp][unit_at.stage].wait(unit_at.parity);
      const UnitDecoder<kFormat> decoder(own_unit(unit_at.stage));
#pragma unroll
      for (int slab = 0; slab < kUnitSlabs; ++slab, at.advance(p.slab_stages)) {
        multiply_slab(sums, decoder, slab, at);
        // By now every lane has the whole unit in its registers.
        if (slab == 0) fetch_unit(unit + p.gemm.stages, unit_at.stage);
      }
    }
    store(sums);
  }
};

template <decode::Format kFormat, int kTokens>
__device__ void quantised_gemm(const HopperQuantisedParams& p) {
  extern __shared__ __align__(1024) std::uint8_t ring[];
  __shared__ Barriers barriers;
  const HopperQuantisedGemm<kFormat, kTokens> gemm{p, ring, barriers};
  const int lane = threadIdx.x % kWarpSize;
  const bool is_producer = gemm.warp == gemm.consumer_warps();
  if (is_producer && lane == 0) prefetch_tensor_map(p.activations);
  if (is_producer && lane < p.slab_stages) {
    barriers.full[lane].init(1);
    barriers.empty[lane].init(gemm.consumer_warps());
  }
  if (!is_producer && lane < p.gemm.stages) barriers.units[gemm.warp][lane].init(1);
  fence_async_proxy();
  __syncthreads();
  if (!is_producer) {
    gemm.consume();
  } else if (lane == 0) {
    gemm.produce();
  }
}

}  // namespace

#define ASSAY_QUANTISED_GEMM(format, tokens)                              \
  ASSAY_KERNEL(kHopperQuantisedGemm, quantised_wgmma_##format##_##tokens, \
               __maxnreg__(hopper_quantised_registers(tokens))) {         \
    quantised_gemm<decode::Format::format, tokens>(p);                    \
  }
#define ASSAY_QUANTISED_GEMMS(format, ...) \
  ASSAY_QUANTISED_GEMM(format, 32) ASSAY_QUANTISED_GEMM(format, 64) ASSAY_QUANTISED_GEMM(format, 128)
ASSAY_QUANTISED_FORMATS(ASSAY_QUANTISED_GEMMS)

}  // namespace assay::kernels
