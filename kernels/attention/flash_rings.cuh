// The rings of queries, keys and values of Hopper's prefill attention, and the warps that fill them by TMA.
#pragma once

#include "kernels/attention/attention.hpp"
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/memory.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace assay::kernels::flash {

inline constexpr int kConsumers = 2;
inline constexpr int kRowBytes = 128;
inline constexpr int kTilePages = kFlashTile / kPageTokens;
inline constexpr int kChunkValues = kRowBytes / 2;
inline constexpr int kChunkBytes = kFlashTile * kRowBytes;
static_assert(kFlashTile == 64 * kConsumers && kFlashHeadDim == 2 * kChunkValues && kLatentRopeDim == kChunkValues);

template <int kDim>
struct Tile {
  std::uint8_t chunks[kDim / kChunkValues][kChunkBytes];
};

template <int kStages>
struct Ring {
  Mbarrier full[kStages];
  Mbarrier empty[kStages];

  __device__ void init() {
    for (Mbarrier& barrier : full) barrier.init(1);
    for (Mbarrier& barrier : empty) barrier.init(kConsumers * kWarpgroupSize / kWarpSize);
  }

  __device__ void await_full(const RingPosition& at) { full[at.stage].wait(at.parity); }

  __device__ void release(RingPosition& at) {
    if (threadIdx.x % kWarpSize == 0) empty[at.stage].arrive();
    at.advance(kStages);
  }

  // Waits for a free stage, and gives it to `load` with the barrier that its copies must signal.
  template <class Stage, class Load>
  __device__ void fill(Stage (&stages)[kStages], RingPosition& at, Load load) {
    empty[at.stage].wait(at.parity ^ 1);
    full[at.stage].arrive_expecting(sizeof(Stage));
    load(stages[at.stage], full[at.stage]);
    at.advance(kStages);
  }
};

template <bool kLatent>
struct Tiles {
  Tile<flash_key_dim(kLatent)> queries[flash_query_stages(kLatent)];
  Tile<flash_key_dim(kLatent)> keys[kFlashStages];
  Tile<kFlashHeadDim> values[kFlashStages];
};

template <bool kLatent>
struct Barriers {
  Ring<flash_query_stages(kLatent)> queries;
  Ring<kFlashStages> keys;
  Ring<kFlashStages> values;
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

template <int kDim, int kStages>
__device__ void load_queries(const FlashParams& p, Tile<kDim> (&stages)[kStages], Ring<kStages>& ring) {
  RingPosition at;
  for_each_task(p, [&](const FlashTask& task) {
    ring.fill(stages, at, [&](Tile<kDim>& tile, Mbarrier& full) {
#pragma unroll
      for (int column = 0; column < kDim; column += kChunkValues) {
        tma_load(tile.chunks[column / kChunkValues], p.queries, task.head * kDim + column,
                 task.sequence.first_token + task.first_query, full);
      }
    });
  });
}

// If latent, `offset` is where the key or value starts in a head's columns, and a third chunk is the rotated key.
template <bool kLatent, int kDim, int kStages>
__device__ void load_pages(const FlashParams& p, const TensorMap& map, int offset, Tile<kDim> (&stages)[kStages],
                           Ring<kStages>& ring) {
  const AttentionOperands& operands = p.operands;
  RingPosition at;
  for_each_task(p, [&](const FlashTask& task) {
    const int kv_head = task.head / (operands.heads / operands.kv_heads);
    const int last_page = (task.sequence.cached_tokens + task.sequence.new_tokens - 1) / kPageTokens;
    const int first_column = kLatent ? task.head * 2 * kFlashHeadDim + offset : 0;
#pragma unroll 1
    for (int index = task.first_tile; index < task.end_tile; ++index) {
      int first_rows[kTilePages];
#pragma unroll
      for (int i = 0; i < kTilePages; ++i) {
        const int page = operands.page_table[task.sequence.first_page + min(kTilePages * index + i, last_page)];
        first_rows[i] = (kLatent ? page : page * operands.kv_heads + kv_head) * kPageTokens;
      }
      ring.fill(stages, at, [&](Tile<kDim>& tile, Mbarrier& full) {
#pragma unroll
        for (int page = 0; page < kTilePages; ++page) {
#pragma unroll
          for (int column = 0; column < kDim; column += kChunkValues) {
            const bool is_rotated = column == kFlashHeadDim;
            tma_load(tile.chunks[column / kChunkValues] + page * kPageTokens * kRowBytes,
                     is_rotated ? p.rotated_keys : map, is_rotated ? 0 : first_column + column, first_rows[page], full);
          }
        }
      });
    }
  });
}

// Each ring has a warp of its own, so that a stage is refilled as soon as it is free, whatever the others wait for.
template <bool kLatent>
__device__ void produce(const FlashParams& p, Tiles<kLatent>& tiles, Barriers<kLatent>& barriers) {
  const int warp = __shfl_sync(kAllLanes, threadIdx.x % kWarpgroupSize / kWarpSize, 0);
  if (!is_elected()) return;
  if (warp == 0) load_queries(p, tiles.queries, barriers.queries);
  if (warp == 1) load_pages<kLatent>(p, p.keys, 0, tiles.keys, barriers.keys);
  if (warp == 2) {
    load_pages<kLatent>(p, p.values, kFlashHeadDim, tiles.values, barriers.values);
    allow_dependents_to_launch();
  }
}

}  // namespace assay::kernels::flash
