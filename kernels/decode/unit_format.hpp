// How weights lie on the GPU. A tile is 16 rows of a matrix, and a unit is 256 columns of a tile: what one warp
// multiplies at a time. A unit has exactly the bytes, codes and scales of the GGUF blocks that it replaces.
//
// Lane 4r + t holds, of rows r and r + 8, columns 8t to 8t + 7 of each group of 32: the A operand of mma.m16n8k32.
// Its codes are 16-byte vectors, vector v at (32v + lane) * 16, so that a warp's load is contiguous. The scales follow.
// A lane has the scales of the sums that the MMA leaves it: groups t and t + 4, or for Q6_K half-groups t + 4s.
#pragma once

#include <cstdint>

#include "kernels/common/element.hpp"

namespace assay::kernels::decode {

// Each of GGUF's quantised types that the kernels are compiled for: its name, its codes' bits, and whether its groups
// have minima. A new one needs its line here, where its codes lie in repack.hpp, and its oracle in dequantise.cpp.
#define ASSAY_QUANTISED_FORMATS(X) \
  X(q4_k, 4, true) X(q6_k, 6, false) X(q5_k, 5, true) X(q4_0, 4, false) X(q5_0, 5, false) X(q8_0, 8, false)

#define ASSAY_ENUMERATOR(name, ...) name,
enum class Format : std::uint8_t { ASSAY_QUANTISED_FORMATS(ASSAY_ENUMERATOR) bf16, f16, f32 };
#undef ASSAY_ENUMERATOR

// Where a step finds its weights: in streams of its own, or in the batched engine's matrices. Lane t has other columns
// of each group in those: 2t and 2t + 1 of every eight, as a BF16 MMA takes them.
enum class Placement { streams, in_place };

inline constexpr int kLanes = 32;
inline constexpr int kTileRows = 16;
inline constexpr int kUnitColumns = 256;

ASSAY_HOST_DEVICE constexpr bool is_float(Format format) { return format >= Format::bf16; }

ASSAY_HOST_DEVICE constexpr bool has_minima(Format format) {
#define ASSAY_CASE(name, bits, minima) \
  if (format == Format::name) return minima;
  ASSAY_QUANTISED_FORMATS(ASSAY_CASE)
#undef ASSAY_CASE
  return false;
}

ASSAY_HOST_DEVICE constexpr int code_bits(Format format) {
#define ASSAY_CASE(name, bits, minima) \
  if (format == Format::name) return bits;
  ASSAY_QUANTISED_FORMATS(ASSAY_CASE)
#undef ASSAY_CASE
  return format == Format::f32 ? 32 : 16;
}

// What the formats with one scale for 32 weights subtract from a code.
ASSAY_HOST_DEVICE constexpr int code_offset(Format format) {
  return format == Format::q8_0 ? 0 : 1 << (code_bits(format) - 1);
}

ASSAY_HOST_DEVICE constexpr int code_bytes(Format format) { return kTileRows * kUnitColumns / 8 * code_bits(format); }

// Q4_K and Q5_K. Byte 2s + h of `scales` is for group t + 4s of row r + 8h: a 6-bit scale under the top two bits of
// its minimum. The minima's low nibbles are in `minima`, in the order 0, 2, 1, 3.
struct KScales {
  std::uint32_t scales[kLanes];
  std::uint16_t minima[kLanes];
  alignas(8) std::uint16_t factors[8][4];  // FP16 by r: d and dmin of row r, then of row r + 8.
};

struct Q6Scales {
  alignas(8) std::int8_t scales[kLanes][2][4];  // By lane, h and s.
  std::uint16_t factors[8][2];                  // FP16 d by r and h.
};

// Q4_0, Q5_0 and Q8_0.
struct GroupScales {
  alignas(8) std::uint16_t factors[kLanes][2][2];  // FP16 by lane, s and h.
};

ASSAY_HOST_DEVICE constexpr int unit_bytes(Format format) {
  static_assert(sizeof(KScales) == sizeof(GroupScales));
  if (is_float(format)) return code_bytes(format);
  return code_bytes(format) + static_cast<int>(format == Format::q6_k ? sizeof(Q6Scales) : sizeof(KScales));
}

ASSAY_HOST_DEVICE constexpr int word_offset(int lane, int word) {
  return (word / 4 * kLanes + lane) * 16 + word % 4 * 4;
}

// Operand `i` of a group, a code a byte: row r + 8 * (i % 2), the lane's columns 4 * (i / 2) onward. `word(n)` gives
// the lane's nth word. Six-bit codes come back signed and times four, which spares the MMA their offset of 32.
template <class Words>
ASSAY_HOST_DEVICE std::uint32_t code_operand(int bits, const Words& word, int group, int i) {
  if (bits == 8) return word(4 * group + i);
  if (bits == 6) {
    if (i < 3) return word(3 * group + i) & 0xFCFCFCFC;
    return (word(3 * group) << 6 & 0xC0C0C0C0) | (word(3 * group + 1) << 4 & 0x30303030) |
           (word(3 * group + 2) << 2 & 0x0C0C0C0C);
  }
  const std::uint32_t nibbles = word(2 * group + i / 2) >> (4 * (i % 2)) & 0x0F0F0F0F;
  if (bits == 4) return nibbles;
  const int bit = group % 2 * 4 + i;
  const std::uint32_t fifth = word(16 + group / 2);
  return nibbles | ((bit < 4 ? fifth << (4 - bit) : fifth >> (bit - 4)) & 0x10101010);
}

// A lane's four minima, a byte each, in the order of its scales.
ASSAY_HOST_DEVICE constexpr std::uint32_t minima_of(std::uint32_t scales, std::uint32_t nibbles) {
  return (scales >> 2 & 0x30303030) | ((nibbles | nibbles << 12) & 0x0F0F0F0F);
}

// Floating-point units differ: a lane holds columns 8 * lane onward of every row, and its nth row is n ^ (lane / 4),
// which lets the warp sum 16 rows with 14 shuffles and no selects.
ASSAY_HOST_DEVICE constexpr int float_offset(Format format, int row, int column) {
  const int lane = column / 8;
  const int byte = ((row ^ lane / 4) * 8 + column % 8) * (code_bits(format) / 8);
  return word_offset(lane, byte / 4) + byte % 4;
}

template <class T>
ASSAY_HOST_DEVICE const T& view_as(const std::uint8_t* bytes) {
  return *reinterpret_cast<const T*>(bytes);
}

// One weight's value, for the embedding lookup.
ASSAY_HOST_DEVICE inline float unit_weight(Format format, const std::uint8_t* unit, int row, int column,
                                           Placement placement = Placement::streams) {
  if (is_float(format)) {
    const std::uint8_t* bytes = unit + float_offset(format, row, column);
    if (format == Format::f32) return view_as<float>(bytes);
    return decode_element(format == Format::f16 ? Element::f16 : Element::bf16, view_as<std::uint16_t>(bytes));
  }
  const int r = row % 8;
  const int h = row / 8;
  const int group = column / 32;
  const int t = placement == Placement::streams ? column % 32 / 8 : column % 8 / 2;
  const int own = placement == Placement::streams ? column % 8 : column % 32 / 8 * 2 + column % 2;
  const auto word = [&](int n) { return view_as<std::uint32_t>(unit + word_offset(4 * r + t, n)); };
  const std::uint32_t codes = code_operand(code_bits(format), word, group, own / 4 * 2 + h);
  const auto code = static_cast<float>(static_cast<std::int8_t>(codes >> (own % 4 * 8)));
  const std::uint8_t* tail = unit + code_bytes(format);
  if (format == Format::q6_k) {
    const auto& stored = view_as<Q6Scales>(tail);
    const std::int8_t scale = stored.scales[4 * r + column / 16 % 4][h][column / 64];
    return Fp16::decode(stored.factors[r][h]) * scale * (code / 4);
  }
  const int lane = 4 * r + group % 4;
  if (!has_minima(format)) {
    return Fp16::decode(view_as<GroupScales>(tail).factors[lane][group / 4][h]) * (code - code_offset(format));
  }
  const auto& stored = view_as<KScales>(tail);
  const int shift = 8 * (group / 4 * 2 + h);
  const std::uint32_t minimum = minima_of(stored.scales[lane], stored.minima[lane]) >> shift & 63;
  return Fp16::decode(stored.factors[r][2 * h]) * (stored.scales[lane] >> shift & 63) * code -
         Fp16::decode(stored.factors[r][2 * h + 1]) * minimum;
}

}  // namespace assay::kernels::decode
