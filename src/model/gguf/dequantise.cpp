// The block layouts are those of ggml's ggml-common.h. Every product here is exact in FP32.
#include "model/gguf/dequantise.hpp"

#include <cstring>
#include <stdexcept>

#include "kernels/common/element.hpp"

namespace assay::model::decode {
namespace {

// Each `expand` writes through a restrict pointer, in loops of fixed length, so that the compiler vectorises it.
struct BlockQ8 {
  static constexpr int kWeights = 32;
  std::uint16_t d;
  std::int8_t codes[32];

  void expand(float* __restrict values) const {
    const float scale = kernels::Fp16::decode(d);
    for (int i = 0; i < 32; ++i) values[i] = scale * codes[i];
  }
};

struct BlockQ4 {
  static constexpr int kWeights = 32;
  std::uint16_t d;
  std::uint8_t nibbles[16];

  void expand(float* __restrict values) const {
    const float scale = kernels::Fp16::decode(d);
    for (int i = 0; i < 16; ++i) values[i] = scale * ((nibbles[i] & 15) - 8);
    for (int i = 0; i < 16; ++i) values[16 + i] = scale * ((nibbles[i] >> 4) - 8);
  }
};

struct BlockQ5 {
  static constexpr int kWeights = 32;
  std::uint16_t d;
  std::uint8_t fifth_bits[4];
  std::uint8_t nibbles[16];

  void expand(float* __restrict values) const {
    const float scale = kernels::Fp16::decode(d);
    for (int i = 0; i < 32; ++i) {
      const int low = i < 16 ? nibbles[i] & 15 : nibbles[i - 16] >> 4;
      values[i] = scale * (low + 16 * (fifth_bits[i / 8] >> (i % 8) & 1) - 16);
    }
  }
};

// Eight groups of 32 weights, each with a 6-bit scale and a 6-bit minimum.
struct GroupFactors {
  std::uint16_t d;
  std::uint16_t dmin;
  std::uint8_t packed[12];

  float scale(int g) const {
    return kernels::Fp16::decode(d) * (g < 4 ? packed[g] & 63 : (packed[g + 4] & 15) | packed[g - 4] >> 6 << 4);
  }
  float minimum(int g) const {
    return kernels::Fp16::decode(dmin) * (g < 4 ? packed[g + 4] & 63 : packed[g + 4] >> 4 | packed[g] >> 6 << 4);
  }
};

struct BlockQ4K {
  static constexpr int kWeights = 256;
  GroupFactors factors;
  std::uint8_t nibbles[4][32];

  void expand(float* __restrict values) const {
    for (int g = 0; g < 8; ++g) {
      const float scale = factors.scale(g);
      const float minimum = factors.minimum(g);
      for (int i = 0; i < 32; ++i) values[32 * g + i] = scale * (nibbles[g / 2][i] >> (g % 2 * 4) & 15) - minimum;
    }
  }
};

struct BlockQ5K {
  static constexpr int kWeights = 256;
  GroupFactors factors;
  std::uint8_t fifth_bits[32];
  std::uint8_t nibbles[4][32];

  void expand(float* __restrict values) const {
    for (int g = 0; g < 8; ++g) {
      const float scale = factors.scale(g);
      const float minimum = factors.minimum(g);
      for (int i = 0; i < 32; ++i) {
        values[32 * g + i] =
            scale * ((nibbles[g / 2][i] >> (g % 2 * 4) & 15) + 16 * (fifth_bits[i] >> g & 1)) - minimum;
      }
    }
  }
};

struct BlockQ6K {
  static constexpr int kWeights = 256;
  std::uint8_t nibbles[2][64];
  std::uint8_t top_bits[2][32];
  std::int8_t scales[16];
  std::uint16_t d;

  void expand(float* __restrict values) const {
    for (int g = 0; g < 16; ++g) {
      const float scale = kernels::Fp16::decode(d) * scales[g];
      const std::uint8_t* low = &nibbles[g / 8][g % 4 * 16];
      const std::uint8_t* high = &top_bits[g / 8][g % 2 * 16];
      for (int i = 0; i < 16; ++i) {
        values[16 * g + i] = scale * ((low[i] >> (g % 8 / 4 * 4) & 15) + 16 * (high[i] >> (g % 8 / 2 * 2) & 3) - 32);
      }
    }
  }
};

template <kernels::Element kType, class Bits, int kCount>
struct FloatBlock {
  static constexpr int kWeights = kCount;
  Bits bits[kCount];

  void expand(float* __restrict values) const {
    for (int i = 0; i < kCount; ++i) values[i] = kernels::decode_element(kType, bits[i]);
  }
};

template <class Block>
void expand_blocks(std::string_view bytes, std::span<float> values) {
  for (std::size_t i = 0; i < bytes.size() / sizeof(Block); ++i) {
    Block block;
    std::memcpy(&block, bytes.data() + i * sizeof block, sizeof block);
    block.expand(values.data() + i * Block::kWeights);
  }
}

template <kernels::Element kType, class Bits>
void expand_floats(std::string_view bytes, std::span<float> values) {
  const std::size_t in_runs = values.size() / 32 * 32;
  expand_blocks<FloatBlock<kType, Bits, 32>>(bytes, values);
  expand_blocks<FloatBlock<kType, Bits, 1>>(bytes.substr(in_runs * sizeof(Bits)), values.subspan(in_runs));
}

struct Dequantiser {
  GgufType type;
  void (*expand)(std::string_view, std::span<float>);
};

constexpr Dequantiser kDequantisers[] = {
    {GgufType::f32, expand_floats<kernels::Element::f32, std::uint32_t>},
    {GgufType::f16, expand_floats<kernels::Element::f16, std::uint16_t>},
    {GgufType::bf16, expand_floats<kernels::Element::bf16, std::uint16_t>},
    {GgufType::q8_0, expand_blocks<BlockQ8>},
    {GgufType::q5_0, expand_blocks<BlockQ5>},
    {GgufType::q5_k, expand_blocks<BlockQ5K>},
    {GgufType::q4_0, expand_blocks<BlockQ4>},
    {GgufType::q4_k, expand_blocks<BlockQ4K>},
    {GgufType::q6_k, expand_blocks<BlockQ6K>},
};

}  // namespace

std::vector<GgufType> supported_types() {
  std::vector<GgufType> types;
  for (const Dequantiser& dequantiser : kDequantisers) types.push_back(dequantiser.type);
  return types;
}

void dequantise(GgufType type, std::string_view blocks, std::span<float> values) {
  const GgufLayout layout = layout_of(type);
  if (values.size() % layout.block_weights != 0 || layout.bytes_of(values.size()) != blocks.size()) {
    throw std::logic_error("dequantise: the blocks and the values differ in length");
  }
  for (const Dequantiser& dequantiser : kDequantisers) {
    if (dequantiser.type == type) return dequantiser.expand(blocks, values);
  }
  throw std::logic_error("dequantise: unsupported type");
}

std::vector<float> row_values(const Weights& weights, std::int64_t row) {
  std::vector<float> values(weights.columns);
  if (weights.is_present()) dequantise(weights.type, weights.rows_from(row, 1), values);
  return values;
}

}  // namespace assay::model::decode
