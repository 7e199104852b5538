#pragma once

#include <vector>

#include "kernels/common/tensor_map.hpp"

namespace assay::gpu {

// Dimensions run from the contiguous one outward. Reads past an extent give zeros, and writes are dropped.
struct TensorLayout {
  const void* data = nullptr;
  int element_bytes = 2;
  std::vector<std::uint64_t> extents;
  std::vector<std::uint64_t> strides_bytes;  // Of each dimension but the first; multiples of 16.
  std::vector<std::uint32_t> box;            // The tile that one copy moves, in elements.
  int swizzle_bytes = 128;                   // 0, 32, 64 or 128. A box's rows may be no longer, unless it is 0.
  bool fetches_line_pairs = false;           // L2 asks memory for 256 bytes at a time, and not 128.
};

kernels::TensorMap make_tensor_map(const TensorLayout& layout);

}  // namespace assay::gpu
