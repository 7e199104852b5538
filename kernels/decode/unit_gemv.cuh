// Multiplies one unit by its staged input. Lane 4r + t gets a quarter of the sums of rows r and r + 8.
//
// Mapping  One input vector would fill only one of the MMA's eight columns. Instead each group's two digits take a
//          pair of columns, and are zero in the other groups' MMAs. Four groups then accumulate side by side, and
//          each lane is left with one group's integer sums, to scale as the format says.
// Numerics The integer sums are exact.
#pragma once

#include "kernels/decode/staging.cuh"

namespace assay::kernels::decode {

template <Format kFormat>
struct LaneCodes {
  uint4 vectors[code_bits(kFormat)];

  __device__ LaneCodes(const std::uint8_t* unit, unsigned lane) {
#pragma unroll
    for (int v = 0; v < code_bits(kFormat); ++v) vectors[v] = view_as<uint4>(unit + word_offset(lane, 4 * v));
  }

  __device__ std::uint32_t operator()(int n) const { return word_of(vectors[n / 4], n % 4); }

  // `digits` holds the inputs of two groups, four apart. A lane offers zeros for each word that is not active.
  __device__ void accumulate(int (&sums)[4], int group, const uint4& digits, bool first_active,
                             bool second_active) const {
    constexpr int kBits = code_bits(kFormat);
    std::uint32_t operands[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // An unmasked byte is row r plus 16 times row r + 8, which row_sums takes apart for less than the masks cost.
      operands[i] = kBits == 4 && i % 2 == 1 ? (*this)(2 * group + i / 2) : code_operand(kBits, *this, group, i);
    }
    mma_int8<(kBits >= 6)>(sums, operands, first_active ? word_of(digits, group / 4 * 2) : 0,
                           second_active ? word_of(digits, group / 4 * 2 + 1) : 0);
  }

  // Of group t + 4s: the sums of rows r and r + 8.
  __device__ int2 row_sums(int s, const uint4& digits, unsigned lane) const {
    int sums[4] = {};
#pragma unroll
    for (int j = 0; j < 4; ++j) accumulate(sums, 4 * s + j, digits, lane / 8 == j, lane / 8 == j);
    const int upper = sums[0] * 256 + sums[1];
    const int lower = sums[2] * 256 + sums[3];
    return {upper, code_bits(kFormat) == 4 ? (lower - upper) >> 4 : lower};
  }
};

__device__ inline uint4 digits_of(const StagedInput& input, int index) {
  return reinterpret_cast<const uint4*>(input.digits)[index];
}

template <Format kFormat>
__device__ float2 multiply_with_minima(const std::uint8_t* unit, const StagedInput& input, unsigned lane) {
  const LaneCodes<kFormat> codes(unit, lane);
  const uint4 digits = digits_of(input, lane);
  const StagedInput::Sums inputs = input.sums[lane % 4];
  const auto& stored = view_as<KScales>(unit + code_bytes(kFormat));
  const std::uint32_t scales = stored.scales[lane] & 0x3F3F3F3F;
  const std::uint32_t minima = minima_of(stored.scales[lane], stored.minima[lane]);
  const uint2 factors = reinterpret_cast<const uint2&>(stored.factors[lane / 4]);
  const int2 first = codes.row_sums(0, digits, lane);
  const int2 second = codes.row_sums(1, digits, lane);
  const auto row = [&](int h, int first_sum, int second_sum, std::uint32_t halves) {
    // Each product is at most 63 * 31 * 32 * kLargestInteger, just under 2^31.
    const float scaled = static_cast<float>(first_sum * unsigned_byte(scales, h)) +
                         static_cast<float>(second_sum * unsigned_byte(scales, 2 + h));
    const int offset =
        inputs.of_group[0] * unsigned_byte(minima, h) + inputs.of_group[1] * unsigned_byte(minima, 2 + h);
    const float2 factor = unpack_halves(halves);
    return (factor.x * scaled - factor.y * static_cast<float>(offset)) * inputs.scale;
  };
  return {row(0, first.x, second.x, factors.x), row(1, first.y, second.y, factors.y)};
}

template <Format kFormat>
__device__ float2 multiply_groups(const std::uint8_t* unit, const StagedInput& input, unsigned lane) {
  const LaneCodes<kFormat> codes(unit, lane);
  const uint4 digits = digits_of(input, lane);
  const StagedInput::Sums inputs = input.sums[lane % 4];
  const uint2 factors = reinterpret_cast<const uint2&>(view_as<GroupScales>(unit + code_bytes(kFormat)).factors[lane]);
  float2 total = {};
#pragma unroll
  for (int s = 0; s < 2; ++s) {
    const int2 sums = codes.row_sums(s, digits, lane);
    const int offset = code_offset(kFormat) * inputs.of_group[s];
    const float2 factor = unpack_halves(s == 0 ? factors.x : factors.y);
    total.x += factor.x * static_cast<float>(sums.x - offset);
    total.y += factor.y * static_cast<float>(sums.y - offset);
  }
  return {total.x * inputs.scale, total.y * inputs.scale};
}

// Q6_K scales 16 weights at a time, so a pair of columns is half a group, and only two groups accumulate together.
// That half is a lane's columns in a stream, and one word of every lane's in place.
template <Placement kPlacement>
__device__ float2 multiply_q6(const std::uint8_t* unit, const StagedInput& input, unsigned lane) {
  const LaneCodes<Format::q6_k> codes(unit, lane);
  const int own_parity = lane / 16;
  const auto has_own_half = [&](unsigned word) {
    return lane / 8 % 2 == (kPlacement == Placement::streams ? lane % 4 / 2 : word);
  };
  const uint4 digits[2] = {digits_of(input, own_parity * 8 + lane % 8),
                           digits_of(input, (own_parity + 2) * 8 + lane % 8)};
  const auto& stored = view_as<Q6Scales>(unit + code_bytes(Format::q6_k));
  const uint2 scales = reinterpret_cast<const uint2&>(stored.scales[lane]);
  const float2 factor = unpack_halves(reinterpret_cast<const std::uint32_t&>(stored.factors[lane / 4]));
  int scaled[4] = {};
#pragma unroll
  for (int s = 0; s < 4; ++s) {
    int sums[4] = {};
#pragma unroll
    for (int j = 0; j < 2; ++j)
      codes.accumulate(sums, 2 * s + j, digits[s % 2], has_own_half(0) && own_parity == j,
                       has_own_half(1) && own_parity == j);
#pragma unroll
    for (int i = 0; i < 4; ++i) scaled[i] += sums[i] * signed_byte(i < 2 ? scales.x : scales.y, s);
  }
  const float scale = input.sums[0].scale / 4;
  const auto row = [&](int i) {
    return (static_cast<float>(scaled[i]) * 256 + static_cast<float>(scaled[i + 1])) * scale;
  };
  return {factor.x * row(0), factor.y * row(2)};
}

template <Format kFormat>
__device__ float dot_floats(const std::uint8_t* unit, unsigned lane, int nth_row, const float (&inputs)[8]) {
  constexpr int kVectors = code_bits(kFormat) / 16;
  float sum = 0;
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    const uint4 vector = view_as<uint4>(unit + word_offset(lane, 4 * (nth_row * kVectors + v)));
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t word = word_of(vector, i);
      if constexpr (kFormat == Format::f32) {
        sum = fmaf(__uint_as_float(word), inputs[4 * v + i], sum);
      } else {
        const float2 pair = kFormat == Format::f16
                                ? unpack_halves(word)
                                : float2{__uint_as_float(word << 16), __uint_as_float(word & 0xFFFF0000)};
        sum = fmaf(pair.y, inputs[2 * i + 1], fmaf(pair.x, inputs[2 * i], sum));
      }
    }
  }
  return sum;
}

template <Format kFormat>
__device__ float2 multiply_floats(const std::uint8_t* unit, const StagedInput& input, unsigned lane) {
  const int group = lane / 4;
  const auto& digits = input.digits[group % 4];
  float inputs[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const auto digit = [&](int which) { return signed_byte(digits[which][lane % 4][group / 4][i / 4], i % 4); };
    inputs[i] = static_cast<float>(digit(0) * 256 + digit(1));
  }
  float sums[kTileRows];
#pragma unroll
  for (int n = 0; n < kTileRows; ++n) sums[n] = dot_floats<kFormat>(unit, lane, n, inputs);
#pragma unroll
  for (int distance = 4; distance > 0; distance /= 2) {
#pragma unroll
    for (int n = 0; n < kTileRows; ++n) {
      if (n % 8 < distance) sums[n] += __shfl_xor_sync(kAllLanes, sums[n + distance], 4 * distance);
    }
  }
  return {sums[0] * input.sums[0].scale, sums[8] * input.sums[0].scale};
}

template <Format kFormat, Placement kPlacement>
__device__ float2 multiply_unit(const std::uint8_t* unit, const StagedInput& input, unsigned lane) {
  if constexpr (is_float(kFormat)) {
    return multiply_floats<kFormat>(unit, input, lane);
  } else if constexpr (has_minima(kFormat)) {
    return multiply_with_minima<kFormat>(unit, input, lane);
  } else if constexpr (kFormat == Format::q6_k) {
    return multiply_q6<kPlacement>(unit, input, lane);
  } else {
    return multiply_groups<kFormat>(unit, input, lane);
  }
}

// Two neighbouring units, whose instructions interleave and hide each other's latency. The second may not exist.
template <Format kFormat, Placement kPlacement>
__device__ float2 multiply_pair(const std::uint8_t* units, const StagedInput* inputs, bool has_second, unsigned lane) {
  float2 total = {};
  if constexpr (is_float(kFormat)) {
#pragma unroll 1
    for (int i = 0; i <= has_second; ++i) {
      const float2 sums = multiply_unit<kFormat, kPlacement>(units + i * unit_bytes(kFormat), inputs[i], lane);
      total = {total.x + sums.x, total.y + sums.y};
    }
  } else {
    total = multiply_unit<kFormat, kPlacement>(units, inputs[0], lane);
    const float2 second = multiply_unit<kFormat, kPlacement>(units + has_second * unit_bytes(kFormat), inputs[1], lane);
    if (has_second) total = {total.x + second.x, total.y + second.y};
  }
  return total;
}

// A worker's Weights. In place, only the embedding may be floating-point.
template <Placement kPlacement>
struct UnitWeights {
  __device__ static float embedding(const StepParams& params, int token, int column) {
    const Format format = params.embedding_format;
    const std::uint64_t tile_offset =
        kPlacement == Placement::streams
            ? params.embedding_offsets[token / kTileRows]
            : static_cast<std::uint64_t>(token / kTileRows) * units_of(params.size, Phase::head) * unit_bytes(format);
    return unit_weight(format, params.weights + tile_offset + column / kUnitColumns * unit_bytes(format),
                       token % kTileRows, column % kUnitColumns, kPlacement);
  }

  __device__ static void stage(Phase, const float (&values)[2][4], unsigned lane, bool exists, StagedInput& staged) {
    stage_unit<kPlacement>(values, lane, exists, staged);
  }

  template <Format kFormat = Format{}, class Reader>
  __device__ static float2 multiply_tile(Reader& reader, const TileWork& tile) {
    constexpr auto kNext = static_cast<Format>(static_cast<int>(kFormat) + 1);
    if constexpr (kPlacement == Placement::streams ? kFormat != Format::f32 : !is_float(kNext)) {
      if (tile.format != kFormat) return multiply_tile<kNext>(reader, tile);
    }
    float2 sums = {};
#pragma unroll 1
    for (int unit = 2 * tile.warp; unit < tile.units; unit += 2 * kWorkers) {
      const bool has_second = unit + 1 < tile.units;
      const std::uint8_t* bytes = reader.template fetch<unit_bytes(kFormat)>(unit, has_second, tile.lane);
      const float2 product = multiply_pair<kFormat, kPlacement>(bytes, tile.inputs + unit, has_second, tile.lane);
      sums = {sums.x + product.x, sums.y + product.y};
    }
    reader.finish_tile(tile.units * unit_bytes(kFormat));
    return sums;
  }
};

}  // namespace assay::kernels::decode
