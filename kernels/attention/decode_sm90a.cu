// Decode's attention on Hopper, with RoPE and the append to the cache before it.
//
// Bound    Memory, or at a small batch the latency of one warp's instructions, so a page takes as few as can be.
// Mapping  Each warp takes a quarter of every page, and feeds its own ring by TMA. Its 16 keys are the rows of an
//          mma.sync, and the query heads that share them the columns. The blocks of a cluster split a task, and join
//          their parts through distributed shared memory.
// Numerics Scores and sums in FP32; the softmax weights are rounded to BF16.
// Hazard   The cache is fetched before the previous kernel has finished. That is safe because the QKV GEMM lets its
//          successor start only once everything before it is complete. The new token's row is then put in by hand.
//          The rows after it get weights of zero, so the cache must be finite everywhere.
#include <math_constants.h>

#include "kernels/attention/parts.cuh"
#include "kernels/ptx/cluster.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/rowwise/rope.cuh"

namespace assay::kernels {
namespace {

constexpr int kThreads = kWarpSize * kAttentionWarps;
constexpr int kHeads = kHopperDecodeMaxGroup;
static_assert(kDecodeWarpKeys == 16 && kHeads == 8, "These are an MMA's rows and columns.");

// Where a key's 16-byte vector lies in a warp's quarter of a page, under TMA's 128-byte swizzle.
__device__ unsigned quarter_offset(unsigned key, unsigned vector) {
  return (vector / 8 * kDecodeWarpKeys + key) * 128 + (vector ^ key) % 8 * 16;
}

// One warp's running result, transposed: a thread has two heads, 2 * (lane % 4) and the next.
template <int kDim>
class QuarterAttention {
 public:
  static constexpr int kPartStride = kDim + 4;  // The padding holds a head's scale, and spreads the banks.

  __device__ QuarterAttention(const AttentionOperands& operands, unsigned own_query) : operands_(operands) {
#pragma unroll
    for (int step = 0; step < kSteps; step += 2)
      load_matrices(queries_[step / 2], own_query + 32 * step + lane() / 8 * 16);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      key_offsets_[step] = quarter_offset(lane() % 16, 2 * step + lane() / 16);
      value_offsets_[step] = quarter_offset(lane() / 16 * 8 + lane() % 8, 2 * step + lane() / 8 % 2);
    }
  }

  // `newest` is the query's own place, counted from the first of these keys.
  __device__ void attend(unsigned keys, unsigned values, int newest) {
    float halves[2][4] = {};  // Two sums, so that an MMA need not wait for the one before.
    std::uint32_t operands[kSteps][4];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) load_matrices(operands[step], keys + key_offsets_[step]);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      mma_bf16(halves[step % 2], operands[step], queries_[step / 2] + step % 2 * 2);
      load_matrices_transposed(operands[step], values + value_offsets_[step]);
    }
    float scores[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // A later key's age wraps round, past any window.
      const unsigned age = newest - (lane() / 4 + i / 2 * 8);
      scores[i] = age < static_cast<unsigned>(operands_.window_tokens)
                      ? (halves[0][i] + halves[1][i]) * operands_.score_scale
                      : -CUDART_INF_F;
    }
    follow_largest(scores);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      scores[i] = fast_exp2(scores[i] - exponents_[i % 2]);
      weights_[i % 2] += scores[i];
    }
    const std::uint32_t weights[2] = {transpose_matrix(pack_bf16(scores[0], scores[1])),
                                      transpose_matrix(pack_bf16(scores[2], scores[3]))};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) mma_bf16(sums_[step], operands[step], weights);
  }

  // As [kHeads, kPartStride].
  __device__ void share(float* to) const {
#pragma unroll
    for (int head = 0; head < 2; ++head) {
      float* row = to + (lane() % 4 * 2 + head) * kPartStride;
      float total = weights_[head];
#pragma unroll
      for (int distance = 4; distance < kWarpSize; distance *= 2) total += __shfl_xor_sync(kAllLanes, total, distance);
#pragma unroll
      for (int i = 0; i < 2 * kSteps; ++i) row[8 * i + lane() / 4] = sums_[i / 2][i % 2 * 2 + head];
      if (lane() < 4) *reinterpret_cast<float2*>(row + kDim) = {exponents_[head], total};
    }
  }

 private:
  static constexpr int kSteps = kDim / 16;

  __device__ static unsigned lane() { return threadIdx.x % kWarpSize; }

  // A weight's precision does not depend on its size. So the exponent that scores are taken from moves only when one
  // passes it by far, which spares most pages the shuffles and the rescaling.
  __device__ void follow_largest(const float (&scores)[4]) {
    constexpr float kSlack = 8;
    float tops[2] = {fmaxf(scores[0], scores[2]), fmaxf(scores[1], scores[3])};
    if (!__any_sync(kAllLanes, fmaxf(tops[0] - exponents_[0], tops[1] - exponents_[1]) > kSlack)) return;
#pragma unroll
    for (int head = 0; head < 2; ++head) {
      float top = fmaxf(tops[head], exponents_[head]);
#pragma unroll
      for (int distance = 4; distance < kWarpSize; distance *= 2)
        top = fmaxf(top, __shfl_xor_sync(kAllLanes, top, distance));
      const float shrink = fast_exp2(exponents_[head] - top);
      exponents_[head] = top;
      weights_[head] *= shrink;
#pragma unroll
      for (int i = 0; i < 2 * kSteps; ++i) sums_[i / 2][i % 2 * 2 + head] *= shrink;
    }
  }

  const AttentionOperands& operands_;
  std::uint32_t queries_[kSteps / 2][4];
  unsigned key_offsets_[kSteps];
  unsigned value_offsets_[kSteps];
  float sums_[kSteps][4] = {};
  float exponents_[2] = {-1e30F, -1e30F};
  float weights_[2] = {};  // Of this thread's keys only.
};

template <int kDim>
struct Decode {
  static constexpr int kQuarterBytes = 2 * kDecodeWarpKeys * kDim;
  static constexpr int kHeadLanes = kDim / 16;

  struct Shared {
    alignas(16) std::uint16_t heads[kHeads + 2][kDim + 8];  // The queries, and then the new key and value.
    Mbarrier full[kAttentionWarps][kHopperDecodeMaxStages];
  };

  const HopperDecodeParams& p;
  std::uint8_t* ring;
  Shared& shared;
  BlockWork work{p.attention, __clusterIdx().x};
  int group = work.group();
  int rank = __clusterRelativeBlockRank();
  int warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpSize, 0);
  int lane = threadIdx.x % kWarpSize;
  int position = work.task.sequence.cached_tokens;
  // The block's tiles in which this warp has a key that is seen.
  int first_tile = tile_of_split(rank) + (is_seen(tile_of_split(rank)) ? 0 : 1);
  int end_tile = tile_of_split(rank + 1) - (is_seen(tile_of_split(rank + 1) - 1) ? 0 : 1);
  int own_row = 0;  // The lanes hold where the warp's next kWarpSize quarters start in the cache.

  __device__ int tile_of_split(unsigned split) const {
    return work.task.first_tile + (work.task.end_tile - work.task.first_tile) * split / p.splits;
  }

  __device__ bool rotates() const { return p.rope.qkv != nullptr; }

  __device__ int first_row_of(int tile) const {
    const int page = work.operands.page_table[work.task.sequence.first_page + tile];
    return (page * work.operands.kv_heads + work.kv_head) * kPageTokens;
  }

  __device__ std::uint8_t* keys_in(int stage, int of_warp) const {
    return ring + (stage * kAttentionWarps + of_warp) * 2 * kQuarterBytes;
  }

  __device__ int newest_in(int tile) const { return position - tile * kPageTokens - warp * kDecodeWarpKeys; }
  __device__ bool is_seen(int tile) const {
    return newest_in(tile) >= 0 && newest_in(tile) - (kDecodeWarpKeys - 1) < work.operands.window_tokens;
  }

  // For each tile in turn.
  __device__ void fetch(int tile, int stage) {
    if (tile >= end_tile) return;
    const unsigned held = static_cast<unsigned>(tile - first_tile) % kWarpSize;
    if (held == 0) own_row = first_row_of(min(tile + lane, end_tile - 1)) + warp * kDecodeWarpKeys;
    const int row = __shfl_sync(kAllLanes, own_row, held);
    if (!rotates() && newest_in(tile) < kDecodeWarpKeys) wait_for_predecessor();
    if (!is_elected()) return;
    Mbarrier& full = shared.full[warp][stage];
    full.arrive_expecting(2 * kQuarterBytes);
    tma_load_once(keys_in(stage, warp), p.keys, {0, row, 0}, full);
    tma_load_once(keys_in(stage, warp) + kQuarterBytes, p.values, {0, row, 0}, full);
  }

  // The cluster's last block also takes the new key and value, if the task has their page. Spare threads repeat the
  // last head.
  __device__ void rotate_heads() const {
    const RopeParams& rope = p.rope;
    const int heads = group + (rank == p.splits - 1 && work.task.end_tile * kPageTokens > position ? 2 : 0);
    const int column = threadIdx.x % kHeadLanes * 8;
    const std::int64_t cache_row = first_row_of(position / kPageTokens) + position % kPageTokens;
#pragma unroll 1
    for (int first = 0; first < heads; first += kThreads / kHeadLanes) {
      const int own = first + threadIdx.x / kHeadLanes;
      const int cached = min(own, heads - 1) - group;  // 0 for the key and 1 for the value.
      const int head =
          cached < 0 ? (work.kv_head + 1) * group + cached : rope.heads + cached * rope.kv_heads + work.kv_head;
      const RopeLane rope_lane(rope, kDim, head, column, position);
      wait_for_predecessor();
      const HeadSlice x = rope_lane.finish(work.task.sequence.first_token);
      if (own >= heads) continue;
      x.store({shared.heads[cached < 0 ? own : kHeads + cached], false}, column, kDim);
      if (cached >= 0) x.store({cached == 0 ? rope.keys : rope.values, false}, cache_row * kDim + column, kDim);
    }
  }

  __device__ void copy_queries() const {
    const std::int64_t head = std::int64_t{work.task.sequence.first_token} * work.operands.heads + work.kv_head * group;
    wait_for_predecessor();
#pragma unroll 1
    for (unsigned value = 8 * threadIdx.x; value < group * kDim; value += 8 * kThreads) {
      reinterpret_cast<uint4&>(shared.heads[value / kDim][value % kDim]) =
          load_bits(work.operands.queries + head * kDim + value);
    }
  }

  __device__ void put_in_newest(int stage, int key) const {
    if (lane < kDim / 8) {
#pragma unroll
      for (int which = 0; which < 2; ++which) {
        *reinterpret_cast<uint4*>(keys_in(stage, warp) + which * kQuarterBytes + quarter_offset(key, lane)) =
            reinterpret_cast<const uint4*>(shared.heads[kHeads + which])[lane];
      }
    }
    __syncwarp();
  }

  // Each warp has left its result in its first stage.
  __device__ Part join_block(unsigned item) const {
    const auto row_of = [&](int of_warp) {
      return reinterpret_cast<const float*>(keys_in(0, of_warp)) +
             item / (kDim / 4) * QuarterAttention<kDim>::kPartStride;
    };
    return join_warps<kDim>(row_of, item);
  }

  __device__ void finish() const {
    const int items = group * kDim / 4;
    Part* own = reinterpret_cast<Part*>(keys_in(1, 0));
    static_assert(2 * kAttentionWarps * kQuarterBytes + sizeof(Part) * kHeads * kDim / 4 <= kHopperDecodeRingBytes);
#pragma unroll 1
    for (int item = threadIdx.x; item < items; item += kThreads) {
      const Part part = join_block(item);
      if (p.splits > 1) own[item] = part;
      if (p.splits == 1) store_part<kDim>(p.attention, work, item, part);
    }
    if (p.splits == 1) return;
    share_with_cluster();
#pragma unroll 1
    for (int item = (warp * p.splits + rank) * kWarpSize + lane; item < items; item += kThreads * p.splits) {
      Part others[kHopperDecodeMaxSplits];
#pragma unroll
      for (int split = 0; split < kHopperDecodeMaxSplits; ++split) {
        if (split < p.splits) others[split] = *in_block(own + item, split);
      }
      Part whole;
      whole.join(others);
      store_part<kDim>(p.attention, work, item, whole);
    }
    leave_cluster_together();
  }

  __device__ void run() {
    const int stages = p.attention.stages;
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage) fetch(first_tile + stage, stage);
    allow_dependents_to_launch();
    rotates() ? rotate_heads() : copy_queries();
    __syncthreads();
    QuarterAttention<kDim> attention(work.operands, shared_address(shared.heads[min(lane % 8, group - 1)]));
    RingPosition at;
#pragma unroll 1
    for (int tile = first_tile; tile < end_tile; ++tile, at.advance(stages)) {
      const int newest = newest_in(tile);
      const unsigned keys = shared_address(keys_in(at.stage, warp));
      shared.full[warp][at.stage].wait(at.parity);
      if (rotates() && newest < kDecodeWarpKeys) put_in_newest(at.stage, newest);
      attention.attend(keys, keys + kQuarterBytes, newest);
      __syncwarp();
      fetch(tile + stages, at.stage);
    }
    attention.share(reinterpret_cast<float*>(keys_in(0, warp)));
    __syncthreads();
    finish();
  }
};

template <int kDim>
__device__ void decode(const HopperDecodeParams& p) {
  extern __shared__ __align__(1024) std::uint8_t ring[];
  __shared__ typename Decode<kDim>::Shared shared;
  if (threadIdx.x == 0) prefetch_tensor_map(p.keys);
  if (threadIdx.x == kWarpSize) prefetch_tensor_map(p.values);
  Decode<kDim> block{p, ring, shared};
  if (block.lane < kHopperDecodeMaxStages) {
    shared.full[block.warp][block.lane].init(1);
    fence_async_proxy();
  }
  __syncwarp();
  block.run();
}

}  // namespace

ASSAY_KERNEL(kHopperDecode, layer_decode_64, __launch_bounds__(kThreads, 4)) { decode<64>(p); }
ASSAY_KERNEL(kHopperDecode, layer_decode_128, __launch_bounds__(kThreads, 4)) { decode<128>(p); }
ASSAY_KERNEL(kHopperDecode, layer_decode_256, __launch_bounds__(kThreads, 2)) { decode<256>(p); }

}  // namespace assay::kernels
