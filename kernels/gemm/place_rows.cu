// Runs once for each matrix, when a model is loaded.
#include "kernels/gemm/place_rows.hpp"

namespace assay::kernels {

ASSAY_KERNEL(kPlaceRows, place_rows) {
  for (int column = threadIdx.x; column < p.columns; column += blockDim.x) {
    const float value = decode_element(p.type, p.rows[std::int64_t{p.columns} * blockIdx.x + column]);
    *reinterpret_cast<std::uint16_t*>(p.output + p.layout.offset_bytes(blockIdx.x, 2 * column)) =
        encode_element(Element::bf16, p.gains != nullptr ? value * p.gains[column] : value);
  }
}

}  // namespace assay::kernels
