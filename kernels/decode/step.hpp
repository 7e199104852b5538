// What one launch of the decode step takes. step.cu describes the kernel.
#pragma once

#include "kernels/common/entry.hpp"
#include "kernels/decode/schedule.hpp"

namespace assay::kernels::decode {

inline constexpr int kMaxLayers = 128;

// The ring is filled in chunks that pay no heed to units. Past its end is a copy of its start, the overhang, so that a
// worker's two units are always in one piece.
inline constexpr int kMaxRingChunks = 64;

struct RingShape {
  unsigned chunk_bytes;
  unsigned size_bytes;  // Whole chunks. Zero for decode_step_portable.
  unsigned overhang_bytes;
  unsigned in_flight_bytes;  // Deeper queues add nothing to bandwidth, and delay the exchanges.
  unsigned prefetch_bytes;   // How far the stream may run on into L2 when the ring is full.
  unsigned prefetch_cycles;  // Between those prefetches: a chunk's time at the block's share of DRAM's pace.
};

// The input of one unit, as 16-bit integers. Each is two signed byte digits, which take two columns of the MMA.
struct alignas(16) StagedInput {
  // By group % 4, digit (high, low), t and group / 4.
  std::uint32_t digits[4][2][4][2][2];
  struct alignas(16) Sums {
    std::int32_t of_group[2];  // Groups t and t + 4.
    float scale;
  } sums[4];
};

inline constexpr int kAttentionWarps = 8;
inline constexpr int kAttentionHeads = 8;     // Query heads that share one pass over a KV head.
inline constexpr int kCacheBlockTokens = 16;  // What a warp attends to at a time.
inline constexpr int kMaxSplits = kLanes;

// A head's unnormalised output over part of the context, then its largest score and its sum of weights.
ASSAY_HOST_DEVICE constexpr int partial_floats(int head_dim) { return head_dim + 4; }

ASSAY_HOST_DEVICE constexpr int head_sets(const Dimensions& size) {
  return ceil_div(size.heads / size.kv_heads, kAttentionHeads);
}

// Where a layer's small vectors lie among its floats. A missing bias is zeros. The final norm follows the last layer.
struct VectorOffsets {
  int attention_norm;
  int ffn_norm;
  int output_bias;
  int qkv_bias;
  int query_norm;
  int key_norm;
  int layer_floats;
};

ASSAY_HOST_DEVICE constexpr VectorOffsets vector_offsets(const Dimensions& size) {
  const int norms = 3 * size.hidden + size.qkv_size();
  return {0, size.hidden, 2 * size.hidden, 3 * size.hidden, norms, norms + size.head_dim, norms + 2 * size.head_dim};
}

// The vectors that pass between blocks, as tagged floats; see exchange.cuh. They start as zeros.
struct Exchanges {
  float* layer_input;
  float* qkv;
  float* partials;  // [heads][splits][partial_floats]
  float* attended;
  float* ffn_input;
  float* activated;
  float* head_input;
};

enum class Operation { qkv, attention, output, gate_up, down, head };
inline constexpr int kOperations = 6;

// SM cycles, summed over launches.
struct BlockProfile {
  struct {
    unsigned long long waiting;  // For the operation's input.
    unsigned long long working;
  } of[kOperations];
};

// The greedy choice is the largest of these keys: the logit's order, then the lower token.
ASSAY_HOST_DEVICE inline unsigned long long choice_key(float logit, int token) {
  const std::uint32_t bits = bits_of_float(logit);
  const unsigned long long order = bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
  return order << 32 | ~static_cast<std::uint32_t>(token);
}

ASSAY_HOST_DEVICE constexpr int token_of(unsigned long long key) {
  return static_cast<int>(~static_cast<std::uint32_t>(key));
}

struct StepParams {
  Dimensions size;
  float norm_epsilon;
  bool rotates_halves;  // RoPE pairs dimension i with i + head_dim / 2, and otherwise 2i with 2i + 1.
  bool has_qk_norm;
  Format embedding_format;

  const std::uint8_t* weights;
  const std::uint64_t* stream_offsets;     // Into `weights`: each block's start, then the last one's end.
  const std::uint64_t* embedding_offsets;  // Into `weights`, by tile.
  const LayerFormats* formats;
  const float* vectors;

  std::uint16_t* cache;  // FP16 [layers][kv_heads][key, value][cache_tokens][head_dim]
  int cache_tokens;      // A multiple of kCacheBlockTokens.
  int splits;            // Of the context, among blocks. Fixed until the exchanges are cleared.
  Exchanges exchanges;

  int step;  // Launches since the exchanges were cleared.
  int position;
  const float* rotations;       // Of this position: [head_dim / 2][cosine, sine]
  int token;                    // Negative takes the choice of the step before.
  unsigned long long* choices;  // By step; they start as zeros.
  void* logits;                 // FP32, or BF16 in place.
  BlockProfile* profile;        // By block.

  unsigned workspace_bytes;  // Dynamic shared memory is the workspace and then the ring.
  RingShape ring;
};
inline constexpr Entry<StepParams> kDecodeStep{"decode/step", "decode_step"};

}  // namespace assay::kernels::decode
