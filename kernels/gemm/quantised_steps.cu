// The passes around a quantised GEMM: joining its parts, expanding its weights, and looking up a token's row.
//
// Bound    Memory, or launch latency when small.
#include "kernels/gemm/sum_parts.cuh"
#include "kernels/gemm/unit_decoder.cuh"

namespace assay::kernels {
namespace {

// Calls `use` with a row, a column, and eight values from there on. The whole warp must call it.
template <decode::Format kFormat, class Use>
__device__ void decode_unit_as(const QuantisedMatrix& matrix, int tile, int unit, Use use) {
  const UnitDecoder<kFormat> decoder(matrix.units + matrix.offset_of(tile, unit));
#pragma unroll
  for (int group = 0; group < kUnitGroups; ++group) {
    std::uint32_t rows[2][4];
    decoder.expand(group, rows);
    const int column = unit * decode::kUnitColumns + 32 * group + threadIdx.x % 4 * 8;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4 bits = transpose_quad({rows[half][0], rows[half][1], rows[half][2], rows[half][3]});
      if (column < matrix.depth) use(tile * decode::kTileRows + threadIdx.x % kWarpSize / 4 + 8 * half, column, bits);
    }
  }
}

template <class Use>
__device__ void decode_unit(const QuantisedMatrix& matrix, int tile, int unit, Use use) {
#define ASSAY_CASE(name, ...) \
  if (matrix.format == decode::Format::name) decode_unit_as<decode::Format::name>(matrix, tile, unit, use);
  ASSAY_QUANTISED_FORMATS(ASSAY_CASE)
#undef ASSAY_CASE
}

}  // namespace

ASSAY_KERNEL(kSumParts, quantised_sum_parts, __launch_bounds__(kQuantisedThreads)) {
  allow_dependents_to_launch();
  finish_four(p, 4 * (blockIdx.y * kQuantisedThreads + threadIdx.x));
}

ASSAY_KERNEL(kExpand, quantised_expand, __launch_bounds__(kQuantisedThreads)) {
  wait_for_predecessor();
  const int unit = (blockIdx.y * kQuantisedThreads + threadIdx.x) / kWarpSize;
  if (unit >= p.weights.units_per_tile()) return;
  decode_unit(p.weights, blockIdx.x, unit, [&](int row, int column, uint4 bits) {
    if (p.gains != nullptr) bits = pack(unpack(bits) * load_floats(p.gains + column));
    *reinterpret_cast<uint4*>(p.output + p.layout.offset_bytes(row, 2 * column)) = bits;
  });
}

ASSAY_KERNEL(kLookUp, quantised_look_up, __launch_bounds__(kQuantisedThreads)) {
  static_assert(2 * kQuantisedThreads == decode::kUnitColumns);
  wait_for_predecessor();
  const int row = p.tokens[blockIdx.x];
  if (!decode::is_float(p.table.format)) {
    if (threadIdx.x >= kWarpSize) return;
    decode_unit(p.table, row / decode::kTileRows, blockIdx.y, [&](int decoded_row, int column, uint4 bits) {
      if (decoded_row == row)
        *reinterpret_cast<uint4*>(p.output + std::int64_t{blockIdx.x} * p.table.depth + column) = bits;
    });
    return;
  }
  const std::uint8_t* unit = p.table.units + p.table.offset_of(row / decode::kTileRows, blockIdx.y);
  const auto weight = [&](int column) {
    return decode::unit_weight(p.table.format, unit, row % decode::kTileRows, column);
  };
  const int column = blockIdx.y * decode::kUnitColumns + 2 * threadIdx.x;
  if (column < p.table.depth)
    store_activations({p.output, false}, std::int64_t{blockIdx.x} * p.table.depth + column, weight(2 * threadIdx.x),
                      weight(2 * threadIdx.x + 1));
}

}  // namespace assay::kernels
