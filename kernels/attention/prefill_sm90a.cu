// Causal flash attention for prefill on Hopper, for heads of 128, or latent attention's of 192 and 128.
//
// Layout   A tile is 128 tokens, two pages of the cache, stored as swizzled chunks of 64 values a row.
// Bound    Tensor cores.
// Mapping  Persistent blocks, each on 128 queries of one head at a time. Three warps feed Q, K and V by TMA, and two
//          warpgroups take 64 queries each. The softmax weights go into the second GEMM from registers.
// Numerics Scores and sums in FP32; the softmax weights are rounded to BF16.
// Hazard   Whole pages are read, and the rows past the last token get weights of zero. So the cache must be finite
//          everywhere. Queries past the last token are the next sequence's, and their results are dropped.
#include "kernels/attention/flash_rings.cuh"
#include "kernels/attention/softmax.cuh"

namespace assay::kernels::flash {
namespace {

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

// One warpgroup's part. Each turn takes the scores of one tile and the sums of the one before.
template <bool kLatent>
struct Consumer {
  // What a task still needs once its last scores are weighed.
  struct Output {
    std::int64_t index;
    int queries_left;  // Of the sequence, from this thread's first.
    RunningSoftmax softmax;
  };

  const AttentionOperands& operands;
  Tiles<kLatent>& tiles;
  Barriers<kLatent>& barriers;
  int warpgroup;
  int row = warpgroup * 64 + accumulator_row();
  RingPosition queries_at;
  RingPosition keys_at;
  RingPosition values_at;
  float sums[kFlashHeadDim / 2] = {};
  float scores[kFlashTile / 2];
  std::uint32_t weights[kFlashTile / 4];
  RunningSoftmax softmax;

  __device__ void start_next_scores() {
    start_scores(scores, tiles.queries[queries_at.stage], warpgroup, tiles.keys[keys_at.stage]);
  }

  __device__ void weigh(const FlashTask& task, int tile) {
    pin_registers(scores);
    barriers.keys.release(keys_at);
    // To the tile's first query.
    const int last_visible = task.sequence.cached_tokens + task.first_query - tile * kFlashTile;
    if (last_visible + kFlashTile > operands.window_tokens) {
      mask_scores(scores, last_visible + row, last_visible + row + 8, operands.window_tokens);
    } else if (last_visible < kFlashTile - 1) {
      mask_later_scores(scores, last_visible + row);
    }
    softmax.weigh(scores, operands.score_scale);
    pin_registers(scores);
  }

  __device__ void weigh_first_tile(const FlashTask& task) {
    barriers.queries.await_full(queries_at);
    barriers.keys.await_full(keys_at);
    take_turn(warpgroup, [&] { start_next_scores(); });
    wgmma_wait<0>();
    weigh(task, task.first_tile);
    pack_weights(scores, weights);
    pin_registers(sums);
  }

  // Adds up the tile that was weighed last, and weighs this one.
  __device__ void advance_to(const FlashTask& task, int tile) {
    barriers.keys.await_full(keys_at);
    barriers.values.await_full(values_at);
    take_turn(warpgroup, [&] {
      start_next_scores();
      wgmma_commit();
      start_sums(sums, weights, tiles.values[values_at.stage]);
    });
    wgmma_wait<1>();
    weigh(task, tile);
    // This passes at once. Without its loop, ptxas moves the next wait above the softmax.
    barriers.values.await_full(values_at);
    wgmma_wait<0>();
    pin_registers(sums);
    barriers.values.release(values_at);
    pack_weights(scores, weights);
  }

  __device__ void add_last_tile() {
    barriers.values.await_full(values_at);
    take_turn(warpgroup, [&] { start_sums(sums, weights, tiles.values[values_at.stage]); });
    wgmma_wait<0>();
    pin_registers(sums);
    barriers.values.release(values_at);
  }

  __device__ Output leave(const FlashTask& task) {
    barriers.queries.release(queries_at);
    const int query = task.first_query + row;
    const Output output{(std::int64_t{task.sequence.first_token + query} * operands.heads + task.head) * kFlashHeadDim,
                        task.sequence.new_tokens - query, softmax};
    softmax = {};
    return output;
  }

  // Unlike store_attention_row, it does all the shuffles before any branch, so that they overlap.
  __device__ void store(const Output& output) const {
    constexpr int kPieces = kFlashHeadDim / 32;
    uint4 pieces[2][kPieces];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float factor = __fdividef(1, output.softmax.total_weight(half));
#pragma unroll
      for (int i = 0; i < kPieces; ++i) pieces[half][i] = row_piece(sums, 16 * i, half, factor);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (8 * half >= output.queries_left) return;
      const std::int64_t index = output.index + 8 * half * operands.heads * kFlashHeadDim + threadIdx.x % 4 * 8;
      if (operands.output.fp8) {
#pragma unroll
        for (int i = 0; i < kPieces; ++i)
          store_activations({operands.output.data, true}, index + 32 * i, unpack(pieces[half][i]));
      } else {
        auto* to = reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(operands.output.data) + index);
#pragma unroll
        for (int i = 0; i < kPieces; ++i) to[4 * i] = pieces[half][i];
      }
    }
  }

  __device__ void advance_through(const FlashTask& task) {
    for (int tile = task.first_tile + 1; tile < task.end_tile; ++tile) {
      advance_to(task, tile);
      softmax.rescale(sums);
      pin_registers(sums);
    }
  }

  __device__ void clear_sums() {
#pragma unroll
    for (float& sum : sums) sum = 0;
  }

  // A task's first scores share a turn with the last sums of the task before. A block has at least one task.
  __device__ void run_overlapped(const FlashTask* next) {
    FlashTask task = *next;
    weigh_first_tile(task);
    for (;;) {
      next += gridDim.x;
      prefetch_to_l1(next);
      advance_through(task);
      const Output output = leave(task);
      task = *next;
      if (task.end_tile <= task.first_tile) {
        add_last_tile();
        store(output);
        break;
      }
      barriers.queries.await_full(queries_at);
      advance_to(task, task.first_tile);
      store(output);
      clear_sums();
      pin_registers(sums);
    }
  }

  __device__ void run(const FlashParams& p) {
    if (warpgroup == 1) pass_turn(warpgroup);
    // With one stage of queries, the next cannot arrive in time to overlap.
    if constexpr (flash_query_stages(kLatent) == 1) {
      for_each_task(p, [&](const FlashTask& task) {
        clear_sums();
        weigh_first_tile(task);
        advance_through(task);
        const Output output = leave(task);
        add_last_tile();
        store(output);
      });
    } else {
      run_overlapped(p.tasks + blockIdx.x);
    }
    if (warpgroup == 0) await_turn(warpgroup);
  }
};

template <bool kLatent>
__device__ void attend(const FlashParams& p) {
  extern __shared__ __align__(1024) std::uint8_t stages[];
  static_assert(sizeof(Tiles<kLatent>) == flash_shared_bytes(kLatent));
  auto& tiles = *reinterpret_cast<Tiles<kLatent>*>(stages);
  __shared__ Barriers<kLatent> barriers;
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
    Consumer<kLatent>{p.operands, tiles, barriers, warpgroup}.run(p);
  } else {
    shrink_registers<40>();
    produce(p, tiles, barriers);
  }
}

}  // namespace

ASSAY_KERNEL(kFlashAttention, layer_flash, __launch_bounds__(kFlashThreads, 1)) { attend<false>(p); }
ASSAY_KERNEL(kFlashAttention, layer_flash_latent, __launch_bounds__(kFlashThreads, 1)) { attend<true>(p); }

}  // namespace assay::kernels::flash
