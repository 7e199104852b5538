// Multi-head latent attention with mma.sync, for prefill and decode on any supported GPU.
//
// Mapping  A block takes 16 packed rows, and a page at a time; two blocks share an SM, so that one loads while the
//          other multiplies. Each warp scores a quarter of the page. They trade the scores, each runs the whole
//          softmax, and each adds up a quarter of the columns.
// Bound    Memory in decode, and L2 in prefill, where every 16 rows read the cache again.
// Numerics Scores and sums in FP32; the softmax weights are rounded to BF16.
#include "kernels/attention/softmax.cuh"
#include "kernels/attention/tasks.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/mma.cuh"
#include "kernels/rowwise/rope.cuh"

namespace assay::kernels {
namespace {

constexpr int kThreads = kWarpSize * kAttentionWarps;
constexpr int kRowVectors = kLatentRowBytes / 16;
constexpr int kRankVectors = kLatentRank / 8;
constexpr int kHalfRope = kLatentRopeDim / 2;
constexpr int kWarpColumns = kLatentRank / kAttentionWarps;
static_assert(kRowVectors % 8 == 0 && kPageTokens == 16 * kAttentionWarps && kRankVectors <= kThreads);

struct Tiles {
  uint4 page[kPageTokens][kRowVectors];
  uint4 queries[kAttentionWarpRows][kRowVectors];
  float scores[kAttentionWarpRows][kLatentScoreStride];
};
static_assert(sizeof(Tiles) == kLatentSharedBytes);

// The swizzle spreads ldmatrix's eight rows over all the banks.
__device__ uint4* vector_at(uint4 (*rows)[kRowVectors], unsigned row, unsigned vector) {
  return &rows[row][vector ^ row % 8];
}

// Eight values of the rope part from `column` on, which is in its first half, and their partners in the second.
__device__ void rotate_run(const std::uint16_t* rope, const float* rotations, int position, int column, float factor,
                           uint4* low_to, uint4* high_to) {
  const HeadSlice x = Rotation(rotations, kLatentRopeDim, position, column)
                          .of({load_bf16(rope + column), load_bf16(rope + kHalfRope + column)});
  *low_to = pack(x.low * factor);
  *high_to = pack(x.high * factor);
}

__device__ void load_queries(const LatentAttentionParams& p, const BlockWork& work, Tiles& tiles) {
  constexpr int kRowThreads = kThreads / kAttentionWarpRows;
  const int row = threadIdx.x / kRowThreads;
  const int part = threadIdx.x % kRowThreads;
  const PackedRow own(work, work.task.first_row + row);
#pragma unroll
  for (int first = 0; first < kRankVectors; first += kRowThreads) {
    copy_or_zero(shared_address(vector_at(tiles.queries, row, first + part)),
                 work.operands.queries + own.head_index * kLatentRank + 8 * (first + part), true);
  }
  if (8 * part >= kHalfRope) return;
  rotate_run(p.rope_queries + own.head_index * p.rope_stride, p.rotations, own.position, 8 * part, 1,
             vector_at(tiles.queries, row, kRankVectors + part),
             vector_at(tiles.queries, row, kRankVectors + kHalfRope / 8 + part));
}

// Rows past the last token are read too and get weights of zero, so the cache must be finite everywhere.
__device__ void load_page(const BlockWork& work, int tile, Tiles& tiles) {
  const std::int64_t page = work.operands.page_table[work.task.sequence.first_page + tile];
  const std::uint8_t* from = work.operands.keys + page * sizeof tiles.page;
#pragma unroll 6
  for (unsigned vector = threadIdx.x; vector < kPageTokens * kRowVectors; vector += kThreads)
    copy_or_zero(shared_address(vector_at(tiles.page, vector / kRowVectors, vector % kRowVectors)), from + 16 * vector,
                 true);
  commit_copies();
}

__device__ float2& score_pair(Tiles& tiles, int first_key, int index) {
  return reinterpret_cast<float2&>(
      tiles.scores[threadIdx.x % kWarpSize / 4 + 8 * accumulator_half(index)][first_key + accumulator_column(index)]);
}

__device__ void share_scores(Tiles& tiles) {
  const unsigned lane = threadIdx.x % kWarpSize;
  const int first_key = threadIdx.x / kWarpSize * 16;
  float scores[2][8] = {};  // Two sums, so that an MMA need not wait for the one before.
#pragma unroll
  for (int vector = 0; vector < kRowVectors; vector += 2) {
    std::uint32_t queries[4];
    std::uint32_t keys[4];
    load_matrices(queries, shared_address(vector_at(tiles.queries, lane % 16, vector + lane / 16)));
    load_matrices(keys,
                  shared_address(vector_at(tiles.page, first_key + lane / 16 * 8 + lane % 8, vector + lane / 8 % 2)));
    mma_bf16(scores[vector / 2 % 2], queries, keys);
    mma_bf16(scores[vector / 2 % 2] + 4, queries, keys + 2);
  }
#pragma unroll
  for (int i = 0; i < 8; i += 2)
    score_pair(tiles, first_key, i) = {scores[0][i] + scores[1][i], scores[0][i + 1] + scores[1][i + 1]};
}

struct WarpSums {
  float sums[kWarpColumns / 2] = {};
  RunningSoftmax softmax;
  int first_column = threadIdx.x / kWarpSize * kWarpColumns;

  __device__ void add_page(const AttentionOperands& operands, Tiles& tiles, int last_upper, int last_lower) {
    const unsigned lane = threadIdx.x % kWarpSize;
    float scores[kPageTokens / 2];
#pragma unroll
    for (int i = 0; i < kPageTokens / 2; i += 2) {
      const float2 pair = score_pair(tiles, 0, i);
      scores[i] = pair.x;
      scores[i + 1] = pair.y;
    }
    mask_scores(scores, last_upper, last_lower, operands.window_tokens);
    std::uint32_t weights[kPageTokens / 4];
    softmax.weigh(scores, operands.score_scale);
    pack_weights(scores, weights);
    softmax.rescale(sums);
#pragma unroll
    for (int key = 0; key < kPageTokens; key += 16) {
#pragma unroll
      for (int d = 0; d < kWarpColumns; d += 16) {
        std::uint32_t values[4];
        load_matrices_transposed(
            values, shared_address(vector_at(tiles.page, key + lane % 16, (first_column + d) / 8 + lane / 16)));
        mma_bf16(sums + d / 2, weights + key / 4, values);
        mma_bf16(sums + d / 2 + 4, weights + key / 4, values + 2);
      }
    }
  }

  // As the output, or as this task's part for layer_attention_merge. The whole warp must call it.
  __device__ void store(const AttentionParams& p, const AttentionTask& task, const PackedRow& row, int half) const {
    if (task.part == kWholeSequence) {
      store_attention_row(p.operands.output, row.head_index * kLatentRank + first_column, row.present, sums, half,
                          softmax);
      return;
    }
    const float total = softmax.total_weight(half);
    if (!row.present) return;
    const std::int64_t index = row.head_index + std::int64_t{task.part - task.sequence.first_token} * p.operands.heads;
    if (first_column == 0 && threadIdx.x % 4 == 0)
      reinterpret_cast<float2*>(p.partial_scales)[index] = {softmax.largest[half], total};
#pragma unroll
    for (int i = 0; i < kWarpColumns / 2; i += 4) {
      *reinterpret_cast<float2*>(p.partial_sums + index * kLatentRank + first_column + accumulator_column(i)) = {
          sums[i + 2 * half], sums[i + 2 * half + 1]};
    }
  }
};

}  // namespace

ASSAY_KERNEL(kLatentAttention, latent_attention, __launch_bounds__(kThreads)) {
  extern __shared__ __align__(128) Tiles latent_tiles[];
  Tiles& tiles = latent_tiles[0];
  const BlockWork work(p.attention);
  const int row = work.task.first_row + threadIdx.x % kWarpSize / 4;
  const PackedRow rows[2] = {{work, row}, {work, row + 8}};
  wait_for_predecessor();
  allow_dependents_to_launch();
  load_queries(p, work, tiles);
  WarpSums warp;
#pragma unroll 1
  for (int tile = work.task.first_tile; tile < work.task.end_tile; ++tile) {
    load_page(work, tile, tiles);
    wait_for_copies<0>();
    __syncthreads();
    share_scores(tiles);
    __syncthreads();
    warp.add_page(work.operands, tiles, rows[0].position - tile * kPageTokens, rows[1].position - tile * kPageTokens);
    __syncthreads();
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) warp.store(p.attention, work.task, rows[half], half);
}

// One warp takes the query, one the latent vector, and one the rotated key.
ASSAY_KERNEL(kLatentAppend, latent_append, __launch_bounds__(3 * kWarpSize)) {
  allow_dependents_to_launch();
  const std::int64_t token = blockIdx.x;
  const auto [position, page] = p.places[token];
  const int warp = threadIdx.x / kWarpSize;
  const int first = threadIdx.x % kWarpSize * 8;
  const std::uint16_t* query = p.input + token * (p.query_width + kLatentRank + kLatentRopeDim);
  std::uint16_t* cached = p.cache + (std::int64_t{page} * kPageTokens + position % kPageTokens) * (kLatentRowBytes / 2);
  wait_for_predecessor();
  float factor = p.inverse_rms != nullptr ? p.inverse_rms[token] : 1.0F;
  if (warp == 2) {
    auto* rotated = reinterpret_cast<uint4*>(cached + kLatentRank + first);
    if (first < kHalfRope)
      rotate_run(query + p.query_width + kLatentRank, p.rotations, position, first, factor, rotated,
                 rotated + kHalfRope / 8);
    return;
  }
  const std::uint16_t* row = warp == 0 ? query : query + p.query_width;
  const int width = warp == 0 ? p.query_width : kLatentRank;
  float squares = 0;
#pragma unroll 6
  for (int column = first; column < width; column += 8 * kWarpSize) squares += sum_of_squares(load_bf16(row + column));
  squares = warp_sum(squares);
  if (warp == 1 || p.normalises_query) factor *= rsqrtf(squares * factor * factor / width + p.epsilon);
  for (int column = first; column < width; column += 8 * kWarpSize) {
    const Float8 x = load_bf16(row + column) * factor;
    if (warp == 0) store_activations(p.queries, token * width + column, x);
    if (warp == 1) store_bf16(cached + column, x * load_floats(p.gains + column));
  }
}

}  // namespace assay::kernels
