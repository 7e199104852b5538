// Flash attention with mma.sync: prefill and decode on any supported GPU.
//
// Mapping  The query heads that share a KV head are packed as rows, token by token, so the cache is read once for the
//          group. Pages of 64 keys arrive by cp.async. In prefill each warp has its own 16 rows and takes every key.
//          In decode the warps have the same rows and a quarter of each page. Blocks may split a cache, and
//          layer_attention_merge then joins the parts.
// FP8      An FP8 cache is widened to BF16 in registers, exactly. A thread's four bytes then stand for other columns
//          than the MMA takes them for: the queries are loaded to match, and the sums are put in order at the end.
// Bound    Tensor cores in prefill; memory, or latency at a small batch, in decode.
// Numerics Scores and sums in FP32; the softmax weights are rounded to BF16.
// Hazard   Decode fetches pages of old tokens before the previous kernel has finished. That is safe because the QKV
//          GEMM, two kernels back, lets its successor start only once everything before it is complete.
#include "kernels/attention/attention.hpp"
#include "kernels/attention/parts.cuh"
#include "kernels/attention/softmax.cuh"
#include "kernels/attention/tasks.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/ptx/thread.cuh"

namespace assay::kernels {
namespace {

constexpr int kThreads = 32 * kAttentionWarps;

// Where a row's 16-byte vector lies in a tile. The swizzle spreads ldmatrix's eight rows over all the banks.
template <int kHeadBytes>
__device__ unsigned tile_offset(unsigned row, unsigned vector) {
  return row * attention_row_bytes(kHeadBytes) + (vector ^ row % 8) * 16;
}

extern __shared__ uint4 attention_ring[];

__device__ void wait_for_oldest_copies(int stages) {
  static_assert(kAttentionMaxStages == 3);
  if (stages == 3) wait_for_copies<2>();
  if (stages == 2) wait_for_copies<1>();
  if (stages == 1) wait_for_copies<0>();
}

// The odd or the even two of four E4M3 values. Moved into BF16's fields, they are too small by the exponents' biases.
__device__ std::uint32_t widen_alternate(std::uint32_t bytes, int odd) {
  const std::uint32_t high = odd == 0 ? bytes << 8 : bytes;
  const std::uint32_t moved = (high & 0x80008000) | (high & 0x7F007F00) >> 4;
  const __nv_bfloat162 values = __hmul2(reinterpret_cast<const __nv_bfloat162&>(moved), __float2bfloat162_rn(0x1p120F));
  return reinterpret_cast<const std::uint32_t&>(values);
}

// One warp's 16 rows of queries and their running result.
template <int kDim, bool kFp8>
struct WarpAttention {
  static constexpr int kHeadBytes = kFp8 ? kDim : 2 * kDim;
  static constexpr int kVectorValues = kFp8 ? 16 : 8;

  std::uint32_t queries[kDim / 4];
  float sums[kDim / 2] = {};
  RunningSoftmax softmax;

  __device__ void load_queries(const std::uint16_t* upper, const std::uint16_t* lower) {
#pragma unroll
    for (int i = 0; i < kDim / 4; ++i) {
      const std::uint16_t* row = i % 2 == 0 ? upper : lower;
      if constexpr (kFp8) {
        const uint2 four = *reinterpret_cast<const uint2*>(row + i / 4 * 16 + threadIdx.x % 4 * 4);
        queries[i] = __byte_perm(four.x, four.y, i % 4 < 2 ? 0x5410 : 0x7632);
      } else {
        queries[i] = *reinterpret_cast<const std::uint32_t*>(row + accumulator_column(2 * i));
      }
    }
  }

  // For 16 keys, and two vectors of each from `d` on.
  __device__ void add_scores(float* scores, int d, const std::uint32_t (&keys)[4]) const {
    if constexpr (kFp8) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const std::uint32_t wide[2] = {widen_alternate(keys[i], 0), widen_alternate(keys[i], 1)};
        mma_bf16(scores + i / 2 * 4, queries + d / 4 + i % 2 * 4, wide);
      }
    } else {
      mma_bf16(scores, queries + d / 4, keys);
      mma_bf16(scores + 4, queries + d / 4, keys + 2);
    }
  }

  __device__ void add_values(const std::uint32_t* weights, int d, const std::uint32_t (&values)[4]) {
    if constexpr (kFp8) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const std::uint32_t wide[2] = {widen_alternate(values[i / 2 * 2], i % 2),
                                       widen_alternate(values[i / 2 * 2 + 1], i % 2)};
        mma_bf16(sums + d / 2 + 4 * i, weights, wide);
      }
    } else {
      mma_bf16(sums + d / 2, weights, values);
      mma_bf16(sums + d / 2 + 4, weights, values + 2);
    }
  }

  template <int kKeys>
  __device__ void attend(const AttentionOperands& operands, unsigned keys, unsigned values, int last_upper,
                         int last_lower) {
    const unsigned lane = threadIdx.x % 32;
    std::uint32_t operand[4];
    float scores[kKeys / 2] = {};
#pragma unroll
    for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
      for (int d = 0; d < kDim; d += 2 * kVectorValues) {
        load_matrices(operand,
                      keys + tile_offset<kHeadBytes>(key + lane / 16 * 8 + lane % 8, d / kVectorValues + lane / 8 % 2));
        add_scores(scores + key / 2, d, operand);
      }
    }
    if (last_upper < kKeys - 1 || last_lower >= operands.window_tokens)
      mask_scores(scores, last_upper, last_lower, operands.window_tokens);
    std::uint32_t weights[kKeys / 4];
    softmax.weigh(scores, operands.score_scale);
    pack_weights(scores, weights);
    softmax.rescale(sums);
#pragma unroll
    for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
      for (int d = 0; d < kDim; d += 2 * kVectorValues) {
        load_matrices_transposed(operand,
                                 values + tile_offset<kHeadBytes>(key + lane % 16, d / kVectorValues + lane / 16));
        add_values(weights + key / 4, d, operand);
      }
    }
  }

  // With FP8, lane t of a quad has columns 4t and 4t + 2 of each 16 in its first block, and the odd ones in its second.
  __device__ void put_sums_in_order() {
    const int lane = threadIdx.x % 4;
#pragma unroll
    for (int first = 0; kFp8 && first < kDim / 2; first += 8) {
      float ordered[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const float* pair = sums + first + i % 2 * 4 + 2 * accumulator_half(i);
        const float low = __shfl_sync(kAllLanes, pair[0], i / 4 * 2 + lane / 2, 4);
        const float high = __shfl_sync(kAllLanes, pair[1], i / 4 * 2 + lane / 2, 4);
        ordered[i] = lane % 2 == 0 ? low : high;
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) sums[first + i] = ordered[i];
    }
  }
};

// Streams the task's run of pages through shared memory.
template <int kHeadBytes>
struct CacheStream {
  static constexpr int kTileBytes = attention_stage_bytes(kHeadBytes) / 2;

  const BlockWork& work;
  int stages;

  __device__ static unsigned keys_in(int stage) { return shared_address(attention_ring) + stage * 2 * kTileBytes; }

  __device__ int page_of(int tile) const {
    return work.operands.page_table[work.task.sequence.first_page + min(tile, work.task.end_tile - 1)];
  }

  __device__ void fetch(int tile, int page, int stage) const {
    constexpr unsigned kRowVectors = kHeadBytes / 16;
    const SequenceSpan& sequence = work.task.sequence;
    const std::int64_t first = (std::int64_t{page} * work.operands.kv_heads + work.kv_head) * kPageTokens * kHeadBytes;
    const unsigned present = (sequence.cached_tokens + sequence.new_tokens - tile * kPageTokens) * kRowVectors;
    if (tile < work.task.end_tile) {
#pragma unroll
      for (int round = 0; round < kPageTokens * kRowVectors / kThreads; ++round) {
        const unsigned vector = round * kThreads + threadIdx.x % kThreads;
        const unsigned from = vector < present ? 16 * vector : 0;
        const unsigned to = keys_in(stage) + tile_offset<kHeadBytes>(vector / kRowVectors, vector % kRowVectors);
        copy_or_zero(to, work.operands.keys + first + from, vector < present);
        copy_or_zero(to + kTileBytes, work.operands.values + first + from, vector < present);
      }
    }
    commit_copies();
  }

  // Ends with the previous kernel complete.
  __device__ void start() const {
    const SequenceSpan& sequence = work.task.sequence;
#pragma unroll 1
    for (int stage = 0; stage < stages; ++stage) {
      const int tile = work.task.first_tile + stage;
      const int page = page_of(tile);
      if (sequence.new_tokens > 1 || (tile + 1) * kPageTokens > sequence.cached_tokens) wait_for_predecessor();
      fetch(tile, page, stage);
    }
    wait_for_predecessor();
  }

  template <class Use>
  __device__ void for_each_tile(Use use) const {
    int stage = 0;
    for (int tile = work.task.first_tile; tile < work.task.end_tile;
         ++tile, stage = stage + 1 < stages ? stage + 1 : 0) {
      const int next_page = page_of(tile + stages);
      wait_for_oldest_copies(stages);
      __syncthreads();
      use(tile * kPageTokens, keys_in(stage), keys_in(stage) + kTileBytes);
      __syncthreads();
      fetch(tile + stages, next_page, stage);
    }
  }
};

template <int kDim, bool kFp8>
__device__ void prefill(const AttentionParams& p) {
  constexpr int kKeys = kDim <= 128 ? kPageTokens : 16;  // Wide heads leave few registers for scores.
  const BlockWork work(p);
  const int row = work.task.first_row + threadIdx.x / 32 * kAttentionWarpRows + threadIdx.x % 32 / 4;
  const PackedRow rows[2] = {{work, row}, {work, row + 8}};
  constexpr int kHeadBytes = WarpAttention<kDim, kFp8>::kHeadBytes;
  const CacheStream<kHeadBytes> cache{work, p.stages};
  cache.start();
  WarpAttention<kDim, kFp8> warp;
  warp.load_queries(p.operands.queries + rows[0].head_index * kDim, p.operands.queries + rows[1].head_index * kDim);
  cache.for_each_tile([&](int first_key, unsigned keys, unsigned values) {
#pragma unroll 1
    for (int key = 0; key < kPageTokens; key += kKeys) {
      const int offset = key * attention_row_bytes(kHeadBytes);
      warp.template attend<kKeys>(p.operands, keys + offset, values + offset, rows[0].position - first_key - key,
                                  rows[1].position - first_key - key);
    }
  });
  warp.put_sums_in_order();
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    store_attention_row(p.operands.output, rows[half].head_index * kDim, rows[half].present, warp.sums, half,
                        warp.softmax);
  }
}

// Joins the warps' results in the idle ring, and writes them as the output or as this task's part.
template <int kDim, bool kFp8>
__device__ void store_parts(const AttentionParams& p, const BlockWork& work, const WarpAttention<kDim, kFp8>& warp) {
  constexpr int kStride = attention_part_floats(kDim);
  const auto row_of = [](int from, int row) {
    return reinterpret_cast<float*>(attention_ring) + (from * kAttentionWarpRows + row) * kStride;
  };
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float* row = row_of(threadIdx.x / 32, threadIdx.x % 32 / 4 + 8 * half);
    const float total = warp.softmax.total_weight(half);
    if (threadIdx.x % 4 == 0) *reinterpret_cast<float2*>(row + kDim) = {warp.softmax.largest[half], total};
#pragma unroll
    for (int i = 0; i < kDim / 2; i += 4)
      *reinterpret_cast<float2*>(row + accumulator_column(i)) = {warp.sums[i + 2 * half], warp.sums[i + 2 * half + 1]};
  }
  __syncthreads();
  const int rows = min(kAttentionWarpRows, work.group() - work.task.first_row);
  for (int item = threadIdx.x; item < rows * kDim / 4; item += kThreads) {
    const auto row = [&](int from) { return row_of(from, item / (kDim / 4)); };
    store_part<kDim>(p, work, item, join_warps<kDim>(row, item));
  }
}

template <int kDim, bool kFp8>
__device__ void decode(const AttentionParams& p) {
  constexpr int kKeys = kPageTokens / kAttentionWarps;
  allow_dependents_to_launch();
  const BlockWork work(p);
  const int row = work.task.first_row + threadIdx.x % 32 / 4;
  const PackedRow rows[2] = {{work, row}, {work, row + 8}};
  constexpr int kHeadBytes = WarpAttention<kDim, kFp8>::kHeadBytes;
  const CacheStream<kHeadBytes> cache{work, p.stages};
  cache.start();
  WarpAttention<kDim, kFp8> warp;
  warp.load_queries(p.operands.queries + rows[0].head_index * kDim, p.operands.queries + rows[1].head_index * kDim);
  const int own_key = threadIdx.x / 32 * kKeys;
  cache.for_each_tile([&](int first_key, unsigned keys, unsigned values) {
    const int offset = own_key * attention_row_bytes(kHeadBytes);
    const int last = work.task.sequence.cached_tokens - first_key - own_key;
    warp.template attend<kKeys>(p.operands, keys + offset, values + offset, last, last);
  });
  warp.put_sums_in_order();
  store_parts(p, work, warp);
}

}  // namespace

#define ASSAY_ATTENTION_PHASE(phase, dim)                                                                \
  ASSAY_KERNEL(kPortableAttention, layer_attention_##phase##_##dim, __launch_bounds__(kThreads)) {       \
    phase<dim, false>(p);                                                                                \
  }                                                                                                      \
  ASSAY_KERNEL(kPortableAttention, layer_attention_##phase##_##dim##_fp8, __launch_bounds__(kThreads)) { \
    phase<dim, true>(p);                                                                                 \
  }
#define ASSAY_ATTENTION(dim) ASSAY_ATTENTION_PHASE(prefill, dim) ASSAY_ATTENTION_PHASE(decode, dim)
ASSAY_ATTENTION(64)
ASSAY_ATTENTION(96)
ASSAY_ATTENTION(128)
ASSAY_ATTENTION(256)

// A thread for each four values of the output.
ASSAY_KERNEL(kPortableAttention, layer_attention_merge, __launch_bounds__(kThreads)) {
  constexpr int kInFlight = 8;
  allow_dependents_to_launch();
  const AttentionMerge merge = p.merges[blockIdx.x];
  const int heads = p.operands.heads;
  const int width = heads * p.operands.head_dim;
  const int first_value = 4 * (blockIdx.y * kThreads + threadIdx.x);
  const float2* scales = reinterpret_cast<const float2*>(p.partial_scales) + std::int64_t{merge.first_part} * heads +
                         first_value / p.operands.head_dim;
  const float* sums = p.partial_sums + std::int64_t{merge.first_part} * width + first_value;
  wait_for_predecessor();
  if (first_value >= width) return;
  Part whole;
#pragma unroll 1
  for (int first = 0; first < merge.parts; first += kInFlight) {
    Part parts[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (first + i < merge.parts)
        parts[i] = {scales[(first + i) * heads], *reinterpret_cast<const float4*>(sums + (first + i) * width)};
    }
    whole.join(parts);
  }
  whole.store(p.operands.output, std::int64_t{merge.token} * width + first_value);
}

}  // namespace assay::kernels
