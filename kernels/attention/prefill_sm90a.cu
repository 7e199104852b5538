// Causal flash attention for prefill on Hopper, for heads of 128, or latent attention's of 192 and 128.
//
// Layout   A tile is 128 tokens, two pages of the cache, stored as swizzled chunks of 64 values a row.
// Bound    Tensor cores.
// Mapping  Persistent blocks, each on 128 queries of one head at a time. One thread feeds Q, K and V by TMA, and two
//          warpgroups take 64 queries each. The softmax weights go into the second GEMM from registers.
// Numerics Scores and sums in FP32; the softmax weights are rounded to BF16.
// Hazard   Whole pages are read, and the rows past the last token get weights of zero. So the cache must be finite
//          everywhere. Queries past the last token are the next sequence's, and their results are dropped.
#include "kernels/attention/attention.hpp"
#include "kernels/attention/softmax.cuh"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/memory.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels {
namespace {

constexpr int kConsumers = 2;
constexpr int kRowBytes = 128;
constexpr int kTilePages = kFlashTile / kPageTokens;
constexpr int kChunkValues = kRowBytes / 2;
constexpr int kChunkBytes = kFlashTile * kRowBytes;
static_assert(kFlashTile == 64 * kConsumers && kFlashHeadDim == 2 * kChunkValues && kLatentRopeDim == kChunkValues);

template <int kDim>
struct Tile {
  std::uint8_t chunks[kDim / kChunkValues][kChunkBytes];
};

struct Ring {
  Mbarrier full[kFlashStages];
  Mbarrier empty[kFlashStages];

  __device__ void init() {
    for (Mbarrier& barrier : full) barrier.init(1);
    for (Mbarrier& barrier : empty) barrier.init(kConsumers * kWarpgroupSize / kWarpSize);
  }
};

template <bool kLatent>
struct Tiles {
  Tile<flash_key_dim(kLatent)> queries[flash_query_stages(kLatent)];
  Tile<flash_key_dim(kLatent)> keys[kFlashStages];
  Tile<kFlashHeadDim> values[kFlashStages];
};

struct Barriers {
  Ring queries;
  Ring keys;
  Ring values;
};

// Each task is fetched while the one before it runs.
template <class Use>
__device__ void for_each_task(const FlashParams& p, Use use) {
  const FlashTask* next = p.tasks + blockIdx.x;
  for (FlashTask task = *next; task.end_tile > task.first_tile; task = *next) {
    next += gridDim.x;
    prefetch_to_l1(next);
    use(task);
  }
}

template <int kDim>
__device__ void load_queries(const FlashParams& p, const FlashTask& task, Tile<kDim>& tile, Mbarrier& full) {
  full.arrive_expecting(sizeof tile);
#pragma unroll
  for (int column = 0; column < kDim; column += kChunkValues) {
    tma_load(tile.chunks[column / kChunkValues], p.queries, task.head * kDim + column,
             task.sequence.first_token + task.first_query, full);
  }
}

// A third chunk is the rotated key.
template <int kDim>
__device__ void load_pages(const FlashParams& p, Tile<kDim>& tile, Ring& ring, const RingPosition& at,
                           const TensorMap& map, int first_column, const int (&first_rows)[kTilePages]) {
  ring.empty[at.stage].wait(at.parity ^ 1);
  ring.full[at.stage].arrive_expecting(sizeof tile);
#pragma unroll
  for (int page = 0; page < kTilePages; ++page) {
#pragma unroll
    for (int column = 0; column < kDim; column += kChunkValues) {
      const bool is_rotated = column == kFlashHeadDim;
      tma_load(tile.chunks[column / kChunkValues] + page * kPageTokens * kRowBytes, is_rotated ? p.rotated_keys : map,
               is_rotated ? 0 : first_column + column, first_rows[page], ring.full[at.stage]);
    }
  }
}

template <bool kLatent>
__device__ void produce(const FlashParams& p, Tiles<kLatent>& tiles, Barriers& barriers) {
  const AttentionOperands& operands = p.operands;
  RingPosition queries_at;
  RingPosition at;
  for_each_task(p, [&](const FlashTask& task) {
    const int kv_head = task.head / (operands.heads / operands.kv_heads);
    const int last_page = (task.sequence.cached_tokens + task.sequence.new_tokens - 1) / kPageTokens;
    barriers.queries.empty[queries_at.stage].wait(queries_at.parity ^ 1);
    load_queries(p, task, tiles.queries[queries_at.stage], barriers.queries.full[queries_at.stage]);
    queries_at.advance(flash_query_stages(kLatent));
    for (int tile = task.first_tile; tile < task.end_tile; ++tile, at.advance(kFlashStages)) {
      int first_rows[kTilePages];
#pragma unroll
      for (int i = 0; i < kTilePages; ++i) {
        const int page = operands.page_table[task.sequence.first_page + min(kTilePages * tile + i, last_page)];
        first_rows[i] = (kLatent ? page : page * operands.kv_heads + kv_head) * kPageTokens;
      }
      const int column = kLatent ? task.head * 2 * kFlashHeadDim : 0;
      load_pages(p, tiles.keys[at.stage], barriers.keys, at, p.keys, column, first_rows);
      load_pages(p, tiles.values[at.stage], barriers.values, at, p.values, kLatent ? column + kFlashHeadDim : 0,
                 first_rows);
    }
  });
  allow_dependents_to_launch();
}

// The warpgroups take turns at the tensor cores, so that one's softmax runs during the other's GEMMs.
__device__ void await_turn(int warpgroup) { sync_named(1 + warpgroup, kConsumers * kWarpgroupSize); }
__device__ void pass_turn(int warpgroup) { arrive_at_named(2 - warpgroup, kConsumers * kWarpgroupSize); }

template <int kDim>
__device__ void start_scores(float (&scores)[kFlashTile / 2], const Tile<kDim>& queries, int warpgroup,
                             const Tile<kDim>& keys) {
#pragma unroll
  for (int chunk = 0; chunk < kDim / kChunkValues; ++chunk) {
    const std::uint64_t a = swizzled_tile_descriptor(queries.chunks[chunk] + warpgroup * 64 * kRowBytes);
    const std::uint64_t b = swizzled_tile_descriptor(keys.chunks[chunk]);
#pragma unroll
    for (int k = 0; k < kRowBytes / kWgmmaDepthBytes; ++k) {
      wgmma_bf16(scores, a + k * kDescriptorStep, b + k * kDescriptorStep, chunk + k > 0);
    }
  }
}

__device__ void start_sums(float (&sums)[kFlashHeadDim / 2], const std::uint32_t (&weights)[kFlashTile / 4],
                           const Tile<kFlashHeadDim>& values) {
  const std::uint64_t b = swizzled_tile_descriptor(values.chunks[0], 8 * kRowBytes, kChunkBytes);
#pragma unroll
  for (int key = 0; key < kFlashTile; key += 16) wgmma_bf16_by_rows(sums, weights + key / 4, b + key * kRowBytes / 16);
}

template <class Start>
__device__ void take_turn(int warpgroup, Start start_gemms) {
  await_turn(warpgroup);
  wgmma_fence();
  start_gemms();
  wgmma_commit();
  pass_turn(warpgroup);
}

__device__ void release(Ring& ring, const RingPosition& at) {
  if (threadIdx.x % kWarpSize == 0) ring.empty[at.stage].arrive();
}

template <bool kLatent>
__device__ void attend(const AttentionOperands& operands, const FlashTask& task, int warpgroup,
                       const RingPosition& queries_at, Tiles<kLatent>& tiles, Barriers& barriers, RingPosition& at) {
  const auto& queries = tiles.queries[queries_at.stage];
  const int first_position = task.sequence.cached_tokens + task.first_query;
  const int row = warpgroup * 64 + accumulator_row();
  float sums[kFlashHeadDim / 2] = {};
  float scores[kFlashTile / 2];
  std::uint32_t weights[kFlashTile / 4];
  RunningSoftmax softmax;
  const auto weigh = [&](int tile) {
    pin_registers(scores);
    release(barriers.keys, at);
    const int last_visible = first_position - tile * kFlashTile;  // To the tile's first query.
    if (last_visible < kFlashTile - 1 || last_visible + kFlashTile > operands.window_tokens)
      mask_scores(scores, last_visible + row, last_visible + row + 8, operands.window_tokens);
    softmax.weigh(scores, operands.score_scale);
    pin_registers(scores);
  };

  barriers.keys.full[at.stage].wait(at.parity);
  take_turn(warpgroup, [&] { start_scores(scores, queries, warpgroup, tiles.keys[at.stage]); });
  wgmma_wait<0>();
  weigh(task.first_tile);
  pack_weights(scores, weights);
  pin_registers(sums);
  for (int tile = task.first_tile + 1; tile < task.end_tile; ++tile) {
    const RingPosition previous = at;
    at.advance(kFlashStages);
    barriers.keys.full[at.stage].wait(at.parity);
    barriers.values.full[previous.stage].wait(previous.parity);
    take_turn(warpgroup, [&] {
      start_scores(scores, queries, warpgroup, tiles.keys[at.stage]);
      wgmma_commit();
      start_sums(sums, weights, tiles.values[previous.stage]);
    });
    wgmma_wait<1>();
    weigh(tile);
    // This passes at once. Without its loop, ptxas moves the next wait above the softmax.
    barriers.values.full[previous.stage].wait(previous.parity);
    wgmma_wait<0>();
    pin_registers(sums);
    release(barriers.values, previous);
    pack_weights(scores, weights);
    softmax.rescale(sums);
    pin_registers(sums);
  }
  release(barriers.queries, queries_at);
  barriers.values.full[at.stage].wait(at.parity);
  take_turn(warpgroup, [&] { start_sums(sums, weights, tiles.values[at.stage]); });
  wgmma_wait<0>();
  pin_registers(sums);
  release(barriers.values, at);
  at.advance(kFlashStages);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int query = task.first_query + row + 8 * half;
    const std::int64_t token = task.sequence.first_token + query;
    store_attention_row(operands.output, (token * operands.heads + task.head) * kFlashHeadDim,
                        query < task.sequence.new_tokens, sums, half, softmax);
  }
}

template <bool kLatent>
__device__ void consume(const FlashParams& p, int warpgroup, Tiles<kLatent>& tiles, Barriers& barriers) {
  RingPosition queries_at;
  RingPosition at;
  if (warpgroup == 1) pass_turn(warpgroup);
  for_each_task(p, [&](const FlashTask& task) {
    barriers.queries.full[queries_at.stage].wait(queries_at.parity);
    attend(p.operands, task, warpgroup, queries_at, tiles, barriers, at);
    queries_at.advance(flash_query_stages(kLatent));
  });
  if (warpgroup == 0) await_turn(warpgroup);
}

template <bool kLatent>
__device__ void flash(const FlashParams& p) {
  extern __shared__ __align__(1024) std::uint8_t stages[];
  static_assert(sizeof(Tiles<kLatent>) == flash_shared_bytes(kLatent));
  auto& tiles = *reinterpret_cast<Tiles<kLatent>*>(stages);
  __shared__ Barriers barriers;
  if (threadIdx.x == 0) {
    barriers.queries.init();
    barriers.keys.init();
    barriers.values.init();
    fence_async_proxy();
  }
  __syncthreads();
  wait_for_predecessor();
  const int warpgroup = warpgroup_index();
  if (warpgroup < kConsumers) {
    grow_registers<232>();
    consume(p, warpgroup, tiles, barriers);
  } else {
    shrink_registers<40>();
    if (threadIdx.x % kWarpgroupSize == 0) produce(p, tiles, barriers);
  }
}

}  // namespace

ASSAY_KERNEL(kFlashAttention, layer_flash, __launch_bounds__(kFlashThreads, 1)) { flash<false>(p); }
ASSAY_KERNEL(kFlashAttention, layer_flash_latent, __launch_bounds__(kFlashThreads, 1)) { flash<true>(p); }

}  // namespace assay::kernels
