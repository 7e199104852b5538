// The decode step as the batched engine's fast path. It reads that engine's matrices where they lie, so that one copy
// of the weights serves a prompt and then a lone sequence's decode.
#pragma once

#include "kernels/decode/step.hpp"
#include "kernels/gemm/weight_layout.hpp"

namespace assay::kernels::decode {

// The ring's chunks are a multiple of this, which is four slabs of a tile of BF16 or FP8 weights.
inline constexpr unsigned kChunkBytes = 8 << 10;
inline constexpr unsigned kTileSlabBytes = kTileRows * kSlabBytes;

// A piece of a block's stream: quantised tiles that lie end to end, or one tile of a matrix that lies by slabs.
struct alignas(16) Segment {
  const std::uint8_t* start;
  unsigned size_bytes;
  unsigned slab_stride_bytes;
};

inline constexpr int kSpareSegments = 2 * kLanes + 1;

// Gate and up are one matrix here, in alternate runs of kGateRun rows, and the logits are BF16.
struct InPlaceParams {
  StepParams step;            // Its `weights` is the embedding table, and it has no embedding_offsets.
  const Segment* segments;    // Every block's in turn, then kSpareSegments of any value.
  const int* first_segments;  // By block.

  // Only for matrices that lie by slabs. The embedding and the head are BF16.
  std::int64_t embedding_slab_stride_bytes;
  bool is_fp8;
  float scales[kLayerPhases + 1];  // Of each phase's weights.
};
inline constexpr Entry<InPlaceParams> kInPlaceStep{"decode/in_place_sm90a", "decode_in_place_"};

// Hands a prefilled sequence to the step: one layer's cache, and the token that comes next. The grid is the sequence's
// pages, by KV heads, by keys and values.
struct HandOverParams {
  const std::uint16_t* pages[2];  // BF16 keys and values, whose first pages are the sequence's.
  std::uint16_t* cache;           // The layer's part of StepParams::cache.
  int cache_tokens;
  int tokens;
  int head_dim;
  const std::int32_t* token;
  unsigned long long* choice;
};
inline constexpr Entry<HandOverParams> kHandOver{"decode/in_place_sm90a", "decode_hand_over"};

}  // namespace assay::kernels::decode
