// What the warps of one block share.
#pragma once

#include "kernels/decode/exchange.cuh"
#include "kernels/decode/step.hpp"

namespace assay::kernels::decode {

inline constexpr int kWorkers = 8;  // Warps that multiply. The finisher and the three streamers follow them.
inline constexpr int kWorkerThreads = kWorkers * kLanes;
inline constexpr int kBlockThreads = kWorkerThreads + 4 * kLanes;
static_assert(kWorkers == kAttentionWarps);

inline constexpr int kSumSlots = 4;
inline constexpr int kMaxHeadDim = 128;

// Each worker's sums over its own units of one tile. The last row is the sum of the squares of its inputs.
struct alignas(16) TileSums {
  float of[kTileRows + 1][kWorkers];
};

// The new token's heads in FP16. A query is the sum of two halves, so that it keeps its precision.
struct alignas(16) NewHeads {
  static constexpr int kStride = kMaxHeadDim + 32;  // Puts neighbouring heads in different banks.
  std::uint16_t query[2][kAttentionHeads][kStride];
  std::uint16_t key[kMaxHeadDim];
  std::uint16_t value[kMaxHeadDim];
};

// One KV head, up to eight of its query heads, and every `splits`th block of the cache.
struct AttentionShare {
  int split;
  int kv_head;
  int first_head;
  int heads;
  bool has_new_token;
};

struct BlockState {
  // What is worked out from the kernel's own parameters is hoisted out of the loop over layers, and then spilled.
  StepParams params;
  Mbarrier chunk_landed[kMaxRingChunks];
  volatile unsigned landed_bytes;           // Of the stream.
  volatile unsigned needed_from[kWorkers];  // Each worker has finished with the stream before this.
  Mbarrier sums_written[kSumSlots];
  Mbarrier sums_read[kSumSlots];
  TileSums sums[kSumSlots];
  NewHeads heads;
  TileRange tiles[kLayerPhases + 1];
  LayerFormats formats[kMaxLayers];

  __device__ TileRange tiles_in(Phase phase) const { return tiles[static_cast<int>(phase)]; }
};

__device__ inline void initialise(const StepParams& params, BlockState& state) {
  const int thread = threadIdx.x;
  static_assert(kBlockThreads >= kMaxLayers && kBlockThreads >= kMaxRingChunks);
  if (thread < params.size.layers) state.formats[thread] = params.formats[thread];
  if (thread <= kLayerPhases)
    state.tiles[thread] = tiles_of(params.size, static_cast<Phase>(thread), blockIdx.x, gridDim.x);
  if (thread < kMaxRingChunks) state.chunk_landed[thread].init(1);
  if (thread < kWorkers) state.needed_from[thread] = 0;
  if (thread == 0) {
    state.params = params;
    state.landed_bytes = 0;
  }
  if (thread < kSumSlots) {
    state.sums_written[thread].init(kWorkers);
    state.sums_read[thread].init(1);
  }
#if __CUDA_ARCH__ >= 900
  fence_async_proxy();
#endif
  __syncthreads();
}

// The compiler cannot see through the shuffle, so it keeps what depends on the lane only while it is in use.
__device__ inline unsigned lane_index() { return __shfl_sync(kAllLanes, threadIdx.x, threadIdx.x) % kLanes; }

// The shuffle tells the compiler that the whole warp has one value.
__device__ inline int warp_index() { return __shfl_sync(kAllLanes, threadIdx.x / kLanes, 0); }

// Of the vectors that each layer exchanges. The head's input has one version a step.
__device__ inline unsigned version_of(const StepParams& params, int layer) {
  return params.step * params.size.layers + layer + 1;
}

__device__ inline unsigned head_version(const StepParams& params) { return params.step + 1; }

__device__ inline const float* vectors_of(const StepParams& params, int layer) {
  return params.vectors + layer * vector_offsets(params.size).layer_floats;
}

// Charges the time since the last mark, as the block's first thread sees it.
class Stopwatch {
 public:
  __device__ explicit Stopwatch(BlockProfile* profiles) : profile_(profiles + blockIdx.x), last_(clock()) {}

  __device__ void waited(Operation operation) { charge(profile_->of[static_cast<int>(operation)].waiting); }
  __device__ void worked(Operation operation) { charge(profile_->of[static_cast<int>(operation)].working); }

 private:
  __device__ void charge(unsigned long long& cycles) {
    const unsigned now = clock();
    if (threadIdx.x == 0) atomicAdd(&cycles, now - last_);
    last_ = now;
  }

  BlockProfile* profile_;
  unsigned last_;
};

}  // namespace assay::kernels::decode
