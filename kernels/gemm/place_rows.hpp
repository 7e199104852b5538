#pragma once

#include <cstdint>

#include "kernels/common/element.hpp"
#include "kernels/common/entry.hpp"
#include "kernels/gemm/weight_layout.hpp"

namespace assay::kernels {

// Lays rows of 16-bit weights out as BF16 for the GEMMs. The grid has a block for each row.
struct PlaceRowsParams {
  const std::uint16_t* rows;
  Element type;        // bf16 or f16.
  const float* gains;  // [columns], of the norm before the GEMM. Or null.
  int columns;
  std::uint8_t* output;
  WeightLayout layout;
};
inline constexpr Entry<PlaceRowsParams> kPlaceRows{"gemm/place_rows", "place_rows"};

}  // namespace assay::kernels
