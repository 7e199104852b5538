#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gemm/quantised.hpp"

// How each GEMM and norm is cut up. These depend on sizes alone and never on a timing, so equal GPUs give
// equal bits.
namespace assay::engine {

struct NormTiling {
  int vectors = 0;  // That each thread holds. Zero means the kernel that takes any width and alignment.
  int lanes = 0;    // Threads to a segment.
  int threads = 0;
};

// `vectors` is 1, 2, 4, or zero to have it chosen.
NormTiling tile_qknorm(int segment_width, bool is_in_whole_vectors, int vectors = 0);

struct GemmSize {
  int tokens = 0;
  int features = 0;
  int slabs = 0;  // Of the depth; see kSlabBytes.
  bool gated = false;
  bool follows_norm = false;  // As QKV and the gate do. Such GEMMs alternate with the others.
  bool normalises = false;    // Within the kernel, in BF16.
};

struct WideTiling {
  int tile_tokens = 0;
  int tile_features = 0;
  int band_pairs = 0;
  int blocks = 0;
  bool is_paced = false;
};

WideTiling tile_wide_gemm(const GemmSize& size, int sm_count);

struct SkinnyTiling {
  int padded_tokens = 0;
  int token_tiles = 1;
  int tile_features = 0;
  int splits = 1;
  int consumers = 0;
  int threads = 0;
  int stages = 0;
  std::size_t shared_bytes = 0;
  int prefetch_slabs = 0;
  int lead_slabs = 0;
  bool has_one_wave = true;
};

SkinnyTiling tile_skinny_gemm(const GemmSize& size, int sm_count);

struct QuantisedTiling {
  int tile_tokens = 0;
  int stages = 0;
  int splits = 1;
  int tile_features = kernels::kQuantisedTileFeatures;
  int threads = kernels::kQuantisedThreads;
  std::size_t shared_bytes = 0;
  int slab_stages = 0;  // Hopper's kernel only.
};

QuantisedTiling tile_hopper_quantised_gemm(int tokens, const kernels::QuantisedMatrix& weights, bool is_gated,
                                           int sm_count);
QuantisedTiling tile_quantised_gemm(int tokens, const kernels::QuantisedMatrix& weights, int sm_count,
                                    std::size_t shared_bytes_per_sm);

struct GroupedTiling {
  int tile_tokens = 0;
  int stages = 0;
  int blocks = 0;
  int tile_features = 0;
};

struct GroupedSize {
  int tokens = 0;
  int experts = 0;
  int per_token = 0;
  int features = 0;
  bool gated = false;
};

GroupedTiling tile_grouped_gemm(const GroupedSize& size, int sm_count, bool is_hopper);

}  // namespace assay::engine
