#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace assay::model {

// How a tensor's weights are stored, by GGUF's own numbers.
enum class GgufType : std::uint32_t {
  f32 = 0,
  f16 = 1,
  q4_0 = 2,
  q4_1 = 3,
  q5_0 = 6,
  q5_1 = 7,
  q8_0 = 8,
  q8_1 = 9,
  q2_k = 10,
  q3_k = 11,
  q4_k = 12,
  q5_k = 13,
  q6_k = 14,
  q8_k = 15,
  iq2_xxs = 16,
  iq2_xs = 17,
  iq3_xxs = 18,
  iq1_s = 19,
  iq4_nl = 20,
  iq3_s = 21,
  iq2_s = 22,
  iq4_xs = 23,
  i8 = 24,
  i16 = 25,
  i32 = 26,
  i64 = 27,
  f64 = 28,
  iq1_m = 29,
  bf16 = 30,
  tq1_0 = 34,
  tq2_0 = 35,
  mxfp4 = 39,
  nvfp4 = 40,
};

// Weights are stored in blocks that run along a row.
struct GgufLayout {
  std::string_view name;  // "Q4_K"
  std::uint32_t block_weights = 1;
  std::uint32_t block_bytes = 0;

  std::uint64_t bytes_of(std::uint64_t weights) const { return weights / block_weights * block_bytes; }
};

// Nothing for a number that GGUF has retired or not yet assigned.
std::optional<GgufLayout> find_layout(GgufType type);

// For the type of a tensor that has been read, which is always known.
GgufLayout layout_of(GgufType type);

// The name of a `general.file_type`, such as "Q4_K_M" for 15. Empty when unknown.
std::string_view gguf_file_type_name(std::int64_t file_type);

}  // namespace assay::model
