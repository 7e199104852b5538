// Moves the codes and scales of GGUF blocks into units, changing none of them.
#pragma once

#include "kernels/common/entry.hpp"
#include "kernels/decode/unit_format.hpp"

namespace assay::kernels::decode {

// Rows as GGUF stores them. Whatever lies outside them reads as zero, which pads the last tile and the last unit.
struct StoredRows {
  const std::uint8_t* bytes;
  std::uint64_t row_bytes;
  int rows;
  int columns;
  Format format;
  Placement placement = Placement::streams;

  ASSAY_HOST_DEVICE int block_weights() const {
    if (is_float(format)) return 1;
    return has_minima(format) || format == Format::q6_k ? 256 : 32;
  }

  // Byte `index` of the block that holds this weight.
  ASSAY_HOST_DEVICE std::uint32_t byte(int row, int column, int index) const {
    if (row >= rows || column >= columns) return 0;
    const int block_bytes = unit_bytes(format) * block_weights() / (kTileRows * kUnitColumns);
    return bytes[row * row_bytes + column / block_weights() * block_bytes + index];
  }

  ASSAY_HOST_DEVICE std::uint16_t half(int row, int column, int index) const {
    return byte(row, column, index) | byte(row, column, index + 1) << 8;
  }

  ASSAY_HOST_DEVICE std::uint32_t code(int row, int column) const {
    const auto at = [&](int index) { return byte(row, column, index); };
    const int i = column % 32;
    const int group = column % 256 / 32;
    const auto paired_nibble = [&](int start) { return at(start + group / 2 * 32 + i) >> (group % 2 * 4) & 15; };
    const auto split_nibble = [&](int start) { return at(start + i % 16) >> (i / 16 * 4) & 15; };
    switch (format) {
      case Format::q4_k:
        return paired_nibble(16);
      case Format::q5_k:
        return paired_nibble(48) | (at(16 + i) >> group & 1) << 4;
      case Format::q6_k:
        return (at(group / 4 * 64 + group % 2 * 32 + i) >> (group % 4 / 2 * 4) & 15) |
               (at(128 + group / 4 * 32 + i) >> (group % 4 * 2) & 3) << 4;
      case Format::q4_0:
        return split_nibble(2);
      case Format::q5_0:
        return split_nibble(6) | (at(2 + i / 8) >> (i % 8) & 1) << 4;
      default:
        return at(2 + i);
    }
  }

  // Of a Q4_K or Q5_K group: its scale when `which` is 0, and its minimum when 1.
  ASSAY_HOST_DEVICE std::uint32_t six_bits(int row, int column, int which) const {
    const int group = column % 256 / 32;
    const std::uint32_t first = byte(row, column, 4 + 4 * which + group % 4);
    if (group < 4) return first & 63;
    return (byte(row, column, 8 + group) >> (4 * which) & 15) | first >> 6 << 4;
  }
};

// One lane's share of the unit whose first weight is (row, column).
struct LaneRepacker {
  StoredRows source;
  int row;
  int column;
  int lane;
  std::uint8_t* unit;

  ASSAY_HOST_DEVICE void run() const {
    if (is_float(source.format)) return copy_floats();
    pack_codes();
    std::uint8_t* tail = unit + code_bytes(source.format);
    if (has_minima(source.format)) return pack_scales(*reinterpret_cast<KScales*>(tail));
    if (source.format == Format::q6_k) return pack_scales(*reinterpret_cast<Q6Scales*>(tail));
    pack_scales(*reinterpret_cast<GroupScales*>(tail));
  }

  ASSAY_HOST_DEVICE int own_row(int h) const { return row + lane / 4 + 8 * h; }

  ASSAY_HOST_DEVICE std::uint32_t& word(int n) const {
    return *reinterpret_cast<std::uint32_t*>(unit + word_offset(lane, n));
  }

  ASSAY_HOST_DEVICE void copy_floats() const {
    for (int r = 0; r < kTileRows; ++r) {
      for (int c = 8 * lane; c < 8 * lane + 8; ++c) {
        auto* halves = reinterpret_cast<std::uint16_t*>(unit + float_offset(source.format, r, c));
        for (int i = 0; i < code_bits(source.format) / 16; ++i) halves[i] = source.half(row + r, column + c, 2 * i);
      }
    }
  }

  ASSAY_HOST_DEVICE std::uint32_t gather_operand(int group, int i) const {
    std::uint32_t codes = 0;
    for (int n = 0; n < 4; ++n) {
      const int own = i / 2 * 4 + n;
      const int within =
          source.placement == Placement::in_place ? own / 2 * 8 + lane % 4 * 2 + own % 2 : lane % 4 * 8 + own;
      codes |= source.code(own_row(i % 2), column + 32 * group + within) << (8 * n);
    }
    return codes;
  }

  // The inverse of code_operand.
  ASSAY_HOST_DEVICE void pack_codes() const {
    const int bits = code_bits(source.format);
    for (int n = 0; n < 4 * bits; ++n) word(n) = 0;
    for (int index = 0; index < 32; ++index) {
      const int group = index / 4;
      const int i = index % 4;
      const std::uint32_t codes = gather_operand(group, i);
      if (bits == 8) {
        word(index) = codes;
      } else if (bits == 6) {
        const std::uint32_t centred = (codes ^ 0x20202020) << 2;
        if (i < 3) word(3 * group + i) = centred;
        for (int n = 0; i == 3 && n < 3; ++n) word(3 * group + n) |= centred >> (6 - 2 * n) & 0x03030303;
      } else {
        word(2 * group + i / 2) |= (codes & 0x0F0F0F0F) << (4 * (i % 2));
        if (bits == 5) word(16 + group / 2) |= (codes >> 4 & 0x01010101) << (group % 2 * 4 + i);
      }
    }
  }

  ASSAY_HOST_DEVICE void pack_scales(KScales& packed) const {
    std::uint32_t scales = 0;
    std::uint32_t minima = 0;
    for (int n = 0; n < 4; ++n) {
      const int first = column + 32 * (lane % 4 + n / 2 * 4);
      const std::uint32_t minimum = source.six_bits(own_row(n % 2), first, 1);
      scales |= (source.six_bits(own_row(n % 2), first, 0) | minimum >> 4 << 6) << (8 * n);
      minima |= (minimum & 15) << (n % 2 * 8 + n / 2 * 4);
    }
    packed.scales[lane] = scales;
    packed.minima[lane] = minima;
    packed.factors[lane / 4][lane % 4] = source.half(own_row(lane % 4 / 2), column, lane % 2 * 2);
  }

  ASSAY_HOST_DEVICE void pack_scales(Q6Scales& packed) const {
    for (int n = 0; n < 8; ++n) {
      packed.scales[lane][n / 4][n % 4] = source.byte(own_row(n / 4), column, 192 + n % 4 * 4 + lane % 4);
    }
    if (lane % 4 < 2) packed.factors[lane / 4][lane % 4] = source.half(own_row(lane % 4), column, 208);
  }

  ASSAY_HOST_DEVICE void pack_scales(GroupScales& packed) const {
    for (int n = 0; n < 4; ++n) {
      packed.factors[lane][n / 2][n % 2] = source.half(own_row(n % 2), column + 32 * (lane % 4 + n / 2 * 4), 0);
    }
  }
};

// Launch one block a tile, with any whole number of warps.
struct RepackParams {
  StoredRows source;
  std::uint8_t* destination;
  const std::uint64_t* tile_offsets;  // Into `destination`, of each tile of `source`.
};
inline constexpr Entry<RepackParams> kRepackTiles{"decode/repack", "repack_tiles"};

}  // namespace assay::kernels::decode
