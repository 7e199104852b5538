// Decode's GEMM of a few tokens with a weight matrix, with the norm before it and SwiGLU or the residual after.
//
// Bound    Memory: each weight is read once. What is lost is lost between kernels, so a block leaves room on its SM:
//          the next GEMM's blocks move in beside it and fetch their first weights while this one finishes.
// Mapping  The weights are wgmma's tall operand, a warpgroup to each 64 rows; one more warp feeds the ring by TMA.
//          The blocks of a cluster split the depth and add up their parts through distributed shared memory.
// Norm     A stage holds the tokens right below the weights, so the same wgmma also multiplies them by themselves,
//          and the diagonal of that block is each token's sum of squares. That is nearly free for a few tokens. For 64
//          it would cost a warpgroup's worth of tensor power, so the last warpgroup adds up the squares itself.
//          For 128, two warps beside the one that feeds the ring do.
// Numerics Sums in FP32, in an order that does not vary; FP8 sums stay in the tensor core's shorter accumulator.
// Hazard   The last warpgroup's rows may run past its stage. They make rows of the result that nobody reads,
//          as the rows of a stage past its last token make columns.
#include "kernels/common/packed.cuh"
#include "kernels/gemm/gemm.hpp"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

constexpr int kSquaringThreads = 2 * kWarpSize;  // For 128 tokens.

template <int kTokens, bool kFp8>
struct SkinnyGemm {
  static constexpr int kSlabValues = kFp8 ? kSlabBytes : kSlabBytes / 2;
  static constexpr bool kIsLargest = kTokens == kSkinnyMaxTokens;
  static constexpr bool kAddsSquares = kTokens >= 64 && !kFp8;
  static constexpr int kPartStride = skinny_part_stride(kTokens);
  static constexpr int kSecondHalf = skinny_max_rows(kTokens) / 2 + 4;
  static_assert(kSecondHalf % 8 == 4 && kPartStride % 16 == 4 && kPartStride >= 2 * kSecondHalf);

  const SkinnyGemmParams& p;
  std::uint8_t* ring;
  Mbarrier* full;
  Mbarrier* empty;
  int first_slab = p.slabs * blockIdx.x / gridDim.x;
  int slabs = p.slabs * (blockIdx.x + 1) / gridDim.x - first_slab;
  int first_feature = blockIdx.y * p.tile_features;
  int first_token = kIsLargest ? blockIdx.z * p.tile_tokens : 0;
  int tokens = kIsLargest ? min(p.tile_tokens, p.tokens - first_token) : p.tokens;
  int early_slabs = min(p.stages, slabs);  // Their weights are fetched before the input is ready.

  __device__ int stage_bytes() const { return (p.tile_features + kTokens) * kSlabBytes; }
  __device__ std::uint8_t* weights(int stage) const { return ring + stage * stage_bytes(); }
  __device__ std::uint8_t* activations(int stage) const { return weights(stage) + p.tile_features * kSlabBytes; }

  // The ring, once it is idle. Each run of eight rows is kept as two halves apart, so that a warp reads neighbouring
  // runs from neighbouring addresses and writes to every bank.
  __device__ float* part(int token, int row) const {
    return reinterpret_cast<float*>(ring) + token * kPartStride + row / 8 * 4 + row % 8 / 4 * kSecondHalf + row % 4;
  }

  __device__ static Float8 load_run(const float* first_half) {
    const float4 low = *reinterpret_cast<const float4*>(first_half);
    const float4 high = *reinterpret_cast<const float4*>(first_half + kSecondHalf);
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  }

  // The threads that read the ring.
  __device__ int readers() const {
    return p.consumers * kWarpgroupSize + (kIsLargest && p.normalise ? kSquaringThreads : 0);
  }

  __device__ void release(int stage) const {
    if (threadIdx.x % kWarpSize == 0) empty[stage].arrive();
  }

  __device__ int row_of(int slab) const { return (first_slab + slab) * p.features + first_feature; }

  __device__ void load_weights(int slab, int stage) const {
    full[stage].arrive_expecting((p.tile_features + p.tile_tokens) * kSlabBytes);
    if (kIsLargest && gridDim.z > 1) return tma_load(weights(stage), p.weights, 0, row_of(slab), full[stage]);
    tma_load_once(weights(stage), p.weights, 0, row_of(slab), full[stage]);
  }

  __device__ void load_activations(int slab, int stage) const {
    tma_load(activations(stage), p.activations, (first_slab + slab) * kSlabValues, first_token, full[stage]);
  }

  // The consumers' warps share these, since one thread would be slow to ask for them all.
  __device__ void load_early_activations(int warp) const {
#pragma unroll 1
    for (int slab = warp; slab < early_slabs; slab += 4 * p.consumers) load_activations(slab, slab);
  }

  __device__ void produce() const {
#pragma unroll 1
    for (int slab = 0; slab < early_slabs; ++slab) load_weights(slab, slab);
#pragma unroll 1
    for (int slab = early_slabs; slab < min(slabs, early_slabs + p.prefetch_slabs); ++slab)
      tma_prefetch(p.weights, 0, row_of(slab));
    wait_for_predecessor();
    RingPosition at;
#pragma unroll 1
    for (int slab = early_slabs; slab < slabs; ++slab, at.advance(p.stages)) {
      if (slab >= slabs - p.lead_slabs) allow_dependents_to_launch();
      empty[at.stage].wait(at.parity);
      load_weights(slab, at.stage);
      load_activations(slab, at.stage);
    }
    allow_dependents_to_launch();
  }

  __device__ void multiply(float (&sums)[kTokens / 2], int warpgroup) const {
    const std::uint64_t first_a = swizzled_tile_descriptor(weights(0) + warpgroup * 64 * kSlabBytes);
    const std::uint64_t first_b = swizzled_tile_descriptor(activations(0));
    const unsigned stage_step = stage_bytes() / 16;
    RingPosition at;
#pragma unroll 1
    for (int slab = 0; slab < slabs; ++slab, at.advance(p.stages)) {
      const unsigned offset = at.stage * stage_step;
      full[at.stage].wait(at.parity);
      wgmma_fence();
#pragma unroll
      for (int k = 0; k < kSlabBytes / kWgmmaDepthBytes; ++k) {
        wgmma_of<kFp8>(sums, first_a + offset + k * kDescriptorStep, first_b + offset + k * kDescriptorStep,
                       k > 0 || slab > 0);
      }
      wgmma_commit();
      wgmma_wait<0>();
      release(at.stage);
    }
    pin_registers(sums);
  }

  // Each thread adds up the squares of kRuns runs of kVectors vectors in every slab. Threads start at different
  // vectors to spread over the banks.
  template <int kVectors, int kRuns>
  __device__ void add_squares(float (&squares)[kRuns], int thread) const {
    constexpr int kThreads = kTokens * kSlabBytes / sizeof(uint4) / kVectors / kRuns;
    RingPosition at;
    for (int slab = 0; slab < slabs; ++slab, at.advance(p.stages)) {
      const uint4* first = reinterpret_cast<const uint4*>(activations(at.stage)) + kVectors * thread;
      full[at.stage].wait(at.parity);
#pragma unroll
      for (int vector = 0; vector < kVectors; ++vector) {
#pragma unroll
        for (int run = 0; run < kRuns; ++run)
          squares[run] +=
              sum_of_squares(unpack(first[run * kThreads * kVectors + (vector + thread * kVectors / 8) % kVectors]));
      }
      __syncwarp();
      release(at.stage);
    }
  }

  // Every reader must be done with the ring before any overwrites it.
  __device__ void leave_ring() const { sync_named(1, readers()); }

  __device__ bool is_squaring(int warpgroup) const {
    if (!kAddsSquares || !p.normalise) return false;
    if (!kIsLargest) return warpgroup == p.consumers - 1;
    return warpgroup == p.consumers && threadIdx.x % kWarpgroupSize - kWarpSize < kSquaringThreads;
  }

  // A thread takes two tokens of 128, or half a token of 64.
  __device__ void share_squares() const {
    const int thread = threadIdx.x % kWarpgroupSize - (kIsLargest ? kWarpSize : 0);
    float squares[kIsLargest ? 2 : 1] = {};
    add_squares<kIsLargest ? 8 : 4>(squares, thread);
    leave_ring();
    if constexpr (kIsLargest) {
      *squares_of(thread) = squares[0];
      *squares_of(thread + kSquaringThreads) = squares[1];
    } else {
      const float total = warp_sum<2>(squares[0]);
      if (thread % 2 == 0) *squares_of(thread / 2) = total;
    }
  }

  // On the diagonal, or else in the padding between a token's halves.
  __device__ float* squares_of(int token) const {
    return kAddsSquares || !p.normalise ? part(token, 0) + kSecondHalf - 1 : part(token, p.tile_features + token);
  }

  __device__ void share(const float (&sums)[kTokens / 2], int warpgroup) const {
    float* first = part(accumulator_column(0), 64 * warpgroup + accumulator_row());
#pragma unroll
    for (int i = 0; i < kTokens / 2; ++i) first[(i / 4 * 8 + i % 2) * kPartStride + 4 * accumulator_half(i)] = sums[i];
  }

  // Eight outputs of one token. The cluster's warps take the tile's items in turn.
  struct Item {
    int token;
    int row;
    bool present;
    std::int64_t index;
  };

  __device__ Item item_of(unsigned round) const {
    const unsigned item =
        ((round * blockDim.x + threadIdx.x) / kWarpSize * gridDim.x + blockIdx.x) * kWarpSize + threadIdx.x % kWarpSize;
    const int gated = p.epilogue.gated ? 1 : 0;
    const int token = __umulhi(2 * item, p.inverse_runs);
    const int row = (item << (3 + gated)) - token * p.tile_features;
    return {token, row, token < tokens && first_feature + row < p.features,
            (first_token + token) * p.epilogue.output_stride + ((first_feature + row) >> gated)};
  }

  __device__ uint4 residual_of(const Item& item) const {
    return p.epilogue.residual != nullptr && item.present ? load_bits(p.epilogue.residual + item.index) : uint4{};
  }

  __device__ void finish_item(const Item& item, uint4 residual) const {
    const float* run = part(item.token, item.row);
    const float* own_squares = squares_of(item.token);
    Float8 sum{};
    Float8 up{};
    float squares = 0;
#pragma unroll 2
    for (unsigned rank = 0; rank < gridDim.x; ++rank) {
      sum = sum + load_run(in_block(run, rank));
      if (p.epilogue.gated) up = up + load_run(in_block(run, rank) + kGateRun / 2);
      squares += *in_block(own_squares, rank);
    }
    const float factor = p.normalise ? rsqrtf(squares * p.inverse_depth + p.epsilon) : p.scale;
    store_activations(p.epilogue.output, item.index,
                      p.epilogue.gated ? swiglu(sum * factor, up * factor) : sum * factor + unpack(residual));
  }

  __device__ void finish(uint4 residual, uint4 next_residual) const {
#pragma unroll 1
    for (unsigned round = 0; item_of(round).token < tokens; ++round) {
      if (const Item item = item_of(round); item.present) finish_item(item, residual);
      residual = next_residual;
      next_residual = residual_of(item_of(round + 2));
    }
  }
};

template <int kTokens, bool kFp8>
__device__ void skinny_gemm(const SkinnyGemmParams& p) {
  extern __shared__ __align__(1024) std::uint8_t ring[];
  __shared__ Mbarrier full[kSkinnyMaxStages];
  __shared__ Mbarrier empty[kSkinnyMaxStages];
  const SkinnyGemm<kTokens, kFp8> gemm{p, ring, full, empty};
  if (threadIdx.x == 0) prefetch_tensor_map(p.weights);
  if (threadIdx.x == kWarpSize) prefetch_tensor_map(p.activations);
  if (threadIdx.x < p.stages) {
    full[threadIdx.x].init(1);
    empty[threadIdx.x].init(gemm.readers() / kWarpSize);
    fence_async_proxy();
  }
  __syncthreads();
  const int warpgroup = warpgroup_index();
  const int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  if (warp == 4 * p.consumers && is_elected()) gemm.produce();
  __syncwarp();
  wait_for_predecessor();
  if (warpgroup < p.consumers && is_elected()) gemm.load_early_activations(warp);
  __syncwarp();
  const uint4 residuals[2] = {gemm.residual_of(gemm.item_of(0)), gemm.residual_of(gemm.item_of(1))};
  if (gemm.is_squaring(warpgroup)) {
    gemm.share_squares();
  } else if (warpgroup < p.consumers) {
    float sums[kTokens / 2];
    gemm.multiply(sums, warpgroup);
    gemm.leave_ring();
    gemm.share(sums, warpgroup);
  }
  gridDim.x > 1 ? share_with_cluster() : __syncthreads();
  gemm.finish(residuals[0], residuals[1]);
  if (gridDim.x > 1) leave_cluster_together();
}

}  // namespace

#define ASSAY_SKINNY_GEMM(type, tokens, fp8)                                                         \
  ASSAY_KERNEL(kSkinnyGemm, layer_skinny_##type##_##tokens, __maxnreg__((tokens) < 128 ? 72 : 96)) { \
    skinny_gemm<tokens, fp8>(p);                                                                     \
  }
ASSAY_SKINNY_GEMM(bf16, 8, false)
ASSAY_SKINNY_GEMM(bf16, 32, false)
ASSAY_SKINNY_GEMM(bf16, 64, false)
ASSAY_SKINNY_GEMM(bf16, 128, false)
ASSAY_SKINNY_GEMM(fp8, 8, true)
ASSAY_SKINNY_GEMM(fp8, 32, true)
ASSAY_SKINNY_GEMM(fp8, 64, true)
ASSAY_SKINNY_GEMM(fp8, 128, true)

}  // namespace assay::kernels
