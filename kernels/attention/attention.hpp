#pragma once

#include <cstdint>
#include <limits>

#include "kernels/common/activations.hpp"
#include "kernels/common/entry.hpp"
#include "kernels/common/tensor_map.hpp"
#include "kernels/rowwise/rowwise.hpp"

// Causal grouped-query attention of a ragged batch, whose new keys and values are already in the paged cache.
// The host cuts the batch into tasks, so that no kernel has to search for its work.
namespace assay::kernels {

inline constexpr int kPageTokens = 64;
inline constexpr int kNoWindow = std::numeric_limits<int>::max();

struct AttentionOperands {
  const std::uint16_t* queries;  // [tokens, heads, head_dim]
  const std::uint8_t* keys;      // [pages, kv_heads, kPageTokens, head_dim], in BF16 or unscaled E4M3.
  const std::uint8_t* values;
  Activations output;     // Shaped as the queries.
  const int* page_table;  // Each sequence's pages in turn.
  int heads;
  int kv_heads;
  int head_dim;
  int window_tokens;  // The most keys that a query sees, with its own.
  float score_scale;  // log2(e) / sqrt(head_dim), since the exponentials are in base 2.
};

// Where one sequence lies in its batch.
struct alignas(16) SequenceSpan {
  int first_token;
  int new_tokens;
  int cached_tokens;
  int first_page;  // In the page table.
};

inline constexpr int kWholeSequence = -1;

// A block for each KV head runs these packed rows, token by token and then head by head, over a run of pages.
struct AttentionTask {
  SequenceSpan sequence;
  int first_row;
  int first_tile;  // A tile is one of the sequence's pages.
  int end_tile;
  int part;  // Decode only: where its result waits for the merge, or kWholeSequence.
};

// A decoded token whose cache was split among several tasks.
struct alignas(16) AttentionMerge {
  int token;
  int first_part;
  int parts;
};

struct AttentionParams {
  AttentionOperands operands;
  const AttentionTask* tasks;
  const AttentionMerge* merges;  // The merge's grid is these by runs of 4 values a thread.
  float* partial_sums;           // [parts, heads, head_dim], not yet divided by their weights.
  float* partial_scales;         // [parts, heads, 2]: the largest exponent and the total weight.
  int stages;                    // Of the ring.
};
inline constexpr Entry<AttentionParams> kPortableAttention{"attention/portable", "layer_attention_"};

inline constexpr int kAttentionHeadDims[] = {64, 96, 128, 256};
inline constexpr int kAttentionWarps = 4;
inline constexpr int kAttentionWarpRows = 16;
inline constexpr int kAttentionMaxStages = 3;

// In shared memory. A power of two, for the swizzle.
constexpr int attention_row_bytes(int head_bytes) { return head_bytes <= 128 ? 128 : head_bytes <= 256 ? 256 : 512; }
constexpr int attention_stage_bytes(int head_bytes) { return 2 * kPageTokens * attention_row_bytes(head_bytes); }

// A warp's result for one row, as decode leaves it in the ring. The padding holds its scale and spreads the banks.
constexpr int attention_part_floats(int head_dim) { return head_dim + 8; }

constexpr int attention_shared_bytes(int head_dim, int ring_bytes) {
  const int part_bytes = 4 * kAttentionWarps * kAttentionWarpRows * attention_part_floats(head_dim);
  return ring_bytes > part_bytes ? ring_bytes : part_bytes;
}

// Hopper's decode, for a BF16 cache. The blocks of a cluster split a task's pages.
struct HopperDecodeParams {
  TensorMap keys;  // [64 values, every row of the cache, head_dim / 64], in boxes of kDecodeWarpKeys whole rows.
  TensorMap values;
  AttentionParams attention;
  RopeParams rope;  // If its qkv is not null, this kernel also does kRope's work, and reads no other queries.
  int splits;
};
inline constexpr Entry<HopperDecodeParams> kHopperDecode{"attention/decode_sm90a", "layer_decode_"};

inline constexpr int kDecodeWarpKeys = kPageTokens / kAttentionWarps;
inline constexpr int kHopperDecodeMaxGroup = 8;           // Query heads for each KV head.
inline constexpr int kHopperDecodeRingBytes = 96 * 1024;  // Two blocks share an SM, or one and a GEMM's.
inline constexpr int kHopperDecodeMaxStages = 6;
inline constexpr int kHopperDecodeMaxSplits = 8;

// Latent attention, with the keys' matrix absorbed into the queries. All heads share one cached BF16 row a token, which
// is kLatentRank values that serve as both key and value, and then the rotated key. The operands' head_dim is the rank.
struct LatentAttentionParams {
  AttentionParams attention;
  const std::uint16_t* rope_queries;  // [tokens, heads, rope_stride]: the first kLatentRopeDim, not yet rotated.
  const float* rotations;             // As in RopeParams.
  int rope_stride;
};
inline constexpr Entry<LatentAttentionParams> kLatentAttention{"attention/latent", "latent_attention"};

inline constexpr int kLatentRank = 512;
inline constexpr int kLatentRopeDim = 64;
inline constexpr int kLatentRowBytes = 2 * (kLatentRank + kLatentRopeDim);
inline constexpr int kLatentScoreStride = kPageTokens + 8;
inline constexpr int kLatentSharedBytes =
    (kPageTokens + kAttentionWarpRows) * kLatentRowBytes + 4 * kAttentionWarpRows * kLatentScoreStride;

// A block for each token. Normalises the compressed query, and appends the token's row to the cache.
struct LatentAppendParams {
  const std::uint16_t* input;  // [tokens, query_width + kLatentRank + kLatentRopeDim]
  const float* inverse_rms;    // These three are as in RopeParams.
  const float* rotations;
  const TokenPlace* places;
  const float* gains;   // [kLatentRank]. The query's are in the next matrix.
  Activations queries;  // [tokens, query_width]
  std::uint16_t* cache;
  int query_width;
  bool normalises_query;
  float epsilon;
};
inline constexpr Entry<LatentAppendParams> kLatentAppend{"attention/latent", "latent_append"};

// kFlashTile queries of one head, over a run of tiles of as many keys.
struct FlashTask {
  SequenceSpan sequence;
  int first_query;
  int head;
  int first_tile;
  int end_tile;
};

// Hopper's prefill. The variant `_latent` is for latent attention once its keys and values are expanded: each head has
// its own, and all share the rotated key.
struct FlashParams {
  TensorMap queries;  // [values of a token, tokens], in boxes of 64 by kFlashTile.
  TensorMap keys;     // [head_dim, every row of the cache], in boxes of 64 by kPageTokens.
  TensorMap values;   // If latent, the first two have each head's key and then its value in a token's row.
  TensorMap rotated_keys;
  AttentionOperands operands;
  const FlashTask* tasks;  // [rounds, blocks]. Each block's column ends with a task that has no tiles.
};
inline constexpr Entry<FlashParams> kFlashAttention{"attention/prefill_sm90a", "layer_flash"};

inline constexpr int kFlashHeadDim = 128;
inline constexpr int kFlashTile = 128;  // Of queries and of keys.
inline constexpr int kFlashStages = 2;
inline constexpr int kFlashThreads = 3 * 128;

// The longer keys of latent attention leave room for only one stage of queries.
constexpr int flash_query_stages(bool is_latent) { return is_latent ? 1 : kFlashStages; }
constexpr int flash_key_dim(bool is_latent) { return kFlashHeadDim + (is_latent ? kLatentRopeDim : 0); }
constexpr int flash_shared_bytes(bool is_latent) {
  return 2 * kFlashTile *
         ((flash_query_stages(is_latent) + kFlashStages) * flash_key_dim(is_latent) + kFlashStages * kFlashHeadDim);
}

inline constexpr int kUnpackThreads = 256;

// Copies pages of a cache that Hopper's prefill cannot read as it is. The grid is pages by KV heads.
// `widen` makes BF16 of FP8 keys and values. `split` parts latent rows into their kLatentRank values and their rotated
// key.
struct UnpackPagesParams {
  const int* pages;
  const std::uint8_t* keys;
  const std::uint8_t* values;
  std::uint16_t* first;  // The pages in turn, for each of the two results.
  std::uint16_t* second;
};
inline constexpr Entry<UnpackPagesParams> kUnpackPages{"attention/unpack_sm90a", "attention_pages_"};

// Makes the matrix that expands a latent row into every head's key and value. A block for each head.
struct StackLatentParams {
  const std::uint8_t* key_up;    // Each head's [kLatentRank, kFlashHeadDim], by slabs.
  const std::uint8_t* value_up;  // Each head's [kFlashHeadDim, kLatentRank], likewise.
  std::uint8_t* stacked;         // [heads x 2 kFlashHeadDim, kLatentRank], likewise.
};
inline constexpr Entry<StackLatentParams> kStackLatent{"attention/unpack_sm90a", "attention_stack_latent"};

// Rotates the end of each head of latent attention's queries, in place. A block for each token.
struct RotateQueriesParams {
  std::uint16_t* queries;  // [tokens, heads, flash_key_dim(true)]
  const float* rotations;  // These two are as in RopeParams.
  const TokenPlace* places;
  int heads;
};
inline constexpr Entry<RotateQueriesParams> kRotateQueries{"attention/unpack_sm90a", "attention_rotate_queries"};

}  // namespace assay::kernels
