#include "model/gguf/type.hpp"

#include <utility>

namespace assay::model {
namespace {

// From ggml's ggml.h and ggml-common.h.
constexpr std::pair<GgufType, GgufLayout> kGgufLayouts[] = {
    {GgufType::f32, {"F32", 1, 4}},
    {GgufType::f16, {"F16", 1, 2}},
    {GgufType::q4_0, {"Q4_0", 32, 18}},
    {GgufType::q4_1, {"Q4_1", 32, 20}},
    {GgufType::q5_0, {"Q5_0", 32, 22}},
    {GgufType::q5_1, {"Q5_1", 32, 24}},
    {GgufType::q8_0, {"Q8_0", 32, 34}},
    {GgufType::q8_1, {"Q8_1", 32, 36}},
    {GgufType::q2_k, {"Q2_K", 256, 84}},
    {GgufType::q3_k, {"Q3_K", 256, 110}},
    {GgufType::q4_k, {"Q4_K", 256, 144}},
    {GgufType::q5_k, {"Q5_K", 256, 176}},
    {GgufType::q6_k, {"Q6_K", 256, 210}},
    {GgufType::q8_k, {"Q8_K", 256, 292}},
    {GgufType::iq2_xxs, {"IQ2_XXS", 256, 66}},
    {GgufType::iq2_xs, {"IQ2_XS", 256, 74}},
    {GgufType::iq3_xxs, {"IQ3_XXS", 256, 98}},
    {GgufType::iq1_s, {"IQ1_S", 256, 50}},
    {GgufType::iq4_nl, {"IQ4_NL", 32, 18}},
    {GgufType::iq3_s, {"IQ3_S", 256, 110}},
    {GgufType::iq2_s, {"IQ2_S", 256, 82}},
    {GgufType::iq4_xs, {"IQ4_XS", 256, 136}},
    {GgufType::i8, {"I8", 1, 1}},
    {GgufType::i16, {"I16", 1, 2}},
    {GgufType::i32, {"I32", 1, 4}},
    {GgufType::i64, {"I64", 1, 8}},
    {GgufType::f64, {"F64", 1, 8}},
    {GgufType::iq1_m, {"IQ1_M", 256, 56}},
    {GgufType::bf16, {"BF16", 1, 2}},
    {GgufType::tq1_0, {"TQ1_0", 256, 54}},
    {GgufType::tq2_0, {"TQ2_0", 256, 66}},
    {GgufType::mxfp4, {"MXFP4", 32, 17}},
    {GgufType::nvfp4, {"NVFP4", 64, 36}},
};

// From llama.cpp's llama.h.
constexpr std::pair<std::int64_t, std::string_view> kGgufFileTypes[] = {
    {0, "F32"},     {1, "F16"},     {2, "Q4_0"},     {3, "Q4_1"},    {7, "Q8_0"},       {8, "Q5_0"},    {9, "Q5_1"},
    {10, "Q2_K"},   {11, "Q3_K_S"}, {12, "Q3_K_M"},  {13, "Q3_K_L"}, {14, "Q4_K_S"},    {15, "Q4_K_M"}, {16, "Q5_K_S"},
    {17, "Q5_K_M"}, {18, "Q6_K"},   {19, "IQ2_XXS"}, {20, "IQ2_XS"}, {21, "Q2_K_S"},    {22, "IQ3_XS"}, {23, "IQ3_XXS"},
    {24, "IQ1_S"},  {25, "IQ4_NL"}, {26, "IQ3_S"},   {27, "IQ3_M"},  {28, "IQ2_S"},     {29, "IQ2_M"},  {30, "IQ4_XS"},
    {31, "IQ1_M"},  {32, "BF16"},   {36, "TQ1_0"},   {37, "TQ2_0"},  {38, "MXFP4_MOE"},
};

}  // namespace

std::optional<GgufLayout> find_layout(GgufType type) {
  for (const auto& [known, layout] : kGgufLayouts) {
    if (known == type) return layout;
  }
  return std::nullopt;
}

GgufLayout layout_of(GgufType type) { return find_layout(type).value(); }

std::string_view gguf_file_type_name(std::int64_t file_type) {
  for (const auto& [number, name] : kGgufFileTypes) {
    if (number == file_type) return name;
  }
  return {};
}

}  // namespace assay::model
