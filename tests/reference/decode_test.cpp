#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "core/sha256.hpp"
#include "kernels/common/element.hpp"
#include "kernels/common/random.hpp"
#include "model/catalogue.hpp"
#include "model/gguf/dequantise.hpp"
#include "model/ops/counts.hpp"
#include "reference/decode/check.hpp"
#include "reference/decode/forward.hpp"
#include "support/decode_variants.hpp"
#include "support/errors.hpp"

namespace assay::reference::decode {
namespace {

using testing::HasSubstr;
using testing::Optional;

// The hashes are of what gguf.quants.dequantize (the gguf Python package, 0.19.0) makes of the same random bytes.
TEST(Dequantise, EqualsTheGgufPackageBitForBit) {
  const std::pair<model::GgufType, const char*> hashes[] = {
      {model::GgufType::f32, "083af1651ad70085"},  {model::GgufType::f16, "16fa6780d749caf9"},
      {model::GgufType::bf16, "57e289d8c08ce086"}, {model::GgufType::q8_0, "6678b93ff5634db0"},
      {model::GgufType::q5_0, "9cd02d50a94c213d"}, {model::GgufType::q5_k, "bfc921ecab24d05b"},
      {model::GgufType::q4_0, "d7ddc8f89e9a3ea1"}, {model::GgufType::q4_k, "6cd9a95e68ee7fe0"},
      {model::GgufType::q6_k, "5419a1c80fa97441"}};
  ASSERT_EQ(std::size(hashes), model::decode::supported_types().size());
  for (const auto& [type, hash] : hashes) {
    std::vector<float> values(32768);
    std::string blocks(model::layout_of(type).bytes_of(values.size()), 0);
    for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = static_cast<char>(kernels::random_bits(9, i));
    model::decode::dequantise(type, blocks, values);
    // NaNs and zeros have more than one spelling.
    for (float& value : values) value = std::isfinite(value) && value != 0 ? value : 0;
    EXPECT_EQ(sha256_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}).substr(0, 16),
              hash)
        << model::layout_of(type).name;
  }
}

// The first four logits after the last token, from llama.cpp (commit 3c585b3, on the CPU) given the same files.
TEST(DecodeReference, MatchesLlamaCppOnEachArchitectureAndRope) {
  const std::tuple<const char*, const char*, std::vector<float>> cases[] = {
      {"llama", "plain", {0.4543F, 0.6938F, 0.4542F, -0.1991F}},
      {"llama", "linear", {-0.1211F, 0.5441F, 0.2362F, -0.8946F}},
      {"llama", "yarn", {0.1197F, 1.6202F, 0.5391F, -0.4587F}},
      {"llama", "llama3", {0.2657F, 0.6129F, -0.0788F, -0.1514F}},
      {"qwen2", "plain", {0.6255F, 1.5872F, 0.9322F, 0.2356F}},
      {"qwen2", "yarn", {0.3482F, 1.3512F, 0.4721F, -0.3225F}},
      {"qwen3", "plain", {0.4611F, -0.4287F, -1.7076F, 1.3041F}},
  };
  for (const auto& [architecture, rope, expected] : cases) {
    const std::string bytes = test::variant_gguf(architecture, rope);
    const std::vector<float> logits = reference_logits(
        model::decode::model_from_gguf(model::parse_gguf(bytes, "m.gguf")), {}, test::variant_tokens());
    EXPECT_THAT(std::vector(logits.end() - 50, logits.end() - 46),
                testing::Pointwise(testing::FloatNear(3e-3), expected))
        << architecture << " " << rope;
  }
}

TEST(SyntheticModel, HasTheSizeOfTheRealQwenFile) {
  const model::LlmShape shape = model::named_model("qwen2.5-7b");
  const model::decode::Model model = plan_synthetic_model(shape, "q4_k_m");
  EXPECT_NEAR(model.stored_bytes(), 4.677e9, 1e6);
  EXPECT_NEAR(model.streamed_bytes(), 4.371e9, 1e6);
  // The list counts norms and biases in 16 bits, and GGUF stores them in 32.
  EXPECT_NEAR(model::streamed_weight_bytes(shape, {model.weight_format()}, 1), model.streamed_bytes(), 1e6);
}

TEST(SyntheticModel, CentresEveryTypeOnZeroAtTheIntendedSize) {
  for (const std::string& name : synthetic_weights_names()) {
    const model::decode::Model model = test::tiny_model("llama", name);
    std::vector<float> values(256 * 256);
    model::decode::dequantise(model.layers[0].gate.type, model.layers[0].gate.bytes, values);
    double sum = 0;
    double squares = 0;
    for (const float value : values) std::tie(sum, squares) = std::pair(sum + value, squares + value * value);
    EXPECT_NEAR(sum / values.size(), 0, 0.005) << name;
    EXPECT_NEAR(std::sqrt(squares / values.size()), 1.0 / 16, 0.01) << name;
    EXPECT_NE(model.layers[0].gate.bytes, model.layers[1].gate.bytes) << name;
  }
}

class DecodeCheck : public testing::Test {
 protected:
  model::decode::Generation generation_by(const model::decode::Model& engine, Inputs inputs = Inputs::rounded) const {
    model::decode::Generation generation{.cache = std::vector<std::uint16_t>(2 * 2 * 2 * request_.cached_tokens * 64)};
    for (std::size_t i = 0; i < generation.cache.size(); ++i)
      generation.cache[i] = kernels::Fp16::encode(2 * kernels::random_normal(1, i));
    generation.logits = reference_logits(engine, {request_.cached_tokens, generation.cache}, request_.prompt, inputs);
    for (auto step = generation.logits.begin(); step != generation.logits.end(); step += 50) {
      generation.choices.push_back(static_cast<int>(std::max_element(step, step + 50) - step));
    }
    return generation;
  }

  std::optional<std::string> fault_of(const model::decode::Generation& generation) const {
    return check_generation(model_, request_, generation).fault;
  }

  model::decode::Model model_ = test::tiny_model("qwen2", "q4_k_m");
  model::decode::Request request_{.cached_tokens = 20, .prompt = {1, 2, 3}, .steps = 3, .checked_steps = 3};
};

TEST_F(DecodeCheck, PassesARightEngine) { EXPECT_EQ(fault_of(generation_by(model_)), std::nullopt); }

TEST_F(DecodeCheck, WidensOnlyForAModelThatAmplifiesRounding) {
  model::decode::Generation generation = generation_by(model_, Inputs::exact);
  for (float& logit : generation.logits) logit *= 1.01F;
  EXPECT_THAT(fault_of(generation), Optional(HasSubstr("the tolerance is 0.005")));

  // One input so large that the others keep only a few bits, and that no weight reads.
  model::decode::Model outlying = test::tiny_model("llama", "f32");
  std::vector<float> norm = model::decode::row_values(outlying.final_norm);
  std::vector<float> head(50 * 256);
  model::decode::dequantise(model::GgufType::f32, outlying.head.bytes, head);
  norm[0] = 2000;
  for (std::size_t row = 0; row < 50; ++row) head[row * 256] = 0;
  outlying.final_norm.bytes = {reinterpret_cast<const char*>(norm.data()), outlying.final_norm.size_bytes()};
  outlying.head.bytes = {reinterpret_cast<const char*>(head.data()), outlying.head.size_bytes()};
  const Agreement agreement = check_generation(outlying, request_, generation_by(outlying));
  EXPECT_GT(agreement.worst_error, kLogitTolerance);
  EXPECT_EQ(agreement.fault, std::nullopt);
}

TEST_F(DecodeCheck, BlamesTheFileAndNotTheGpuForWeightsThatAreNotFinite) {
  const model::decode::Generation generation = generation_by(model_);
  const std::string nans(model_.final_norm.size_bytes(), '\xFF');
  model_.final_norm.bytes = nans;
  EXPECT_THAT(test::input_error_of([&] { fault_of(generation); }), HasSubstr("not finite on the CPU"));
}

TEST_F(DecodeCheck, FailsOneThatSkipsALayer) {
  model::decode::Model engine = model_;
  engine.layers.pop_back();
  EXPECT_THAT(fault_of(generation_by(engine)), Optional(HasSubstr("differ from the reference")));
}

TEST_F(DecodeCheck, FailsOneWithASingleScaleDoubled) {
  model::decode::Model engine = model_;
  std::string bytes(engine.layers[0].output.bytes);
  bytes[1] += 4;
  engine.layers[0].output.bytes = bytes;
  EXPECT_THAT(fault_of(generation_by(engine)), Optional(HasSubstr("differ from the reference")));
}

TEST_F(DecodeCheck, FailsOneThatMisreadsTheCache) {
  model::decode::Generation generation = generation_by(model_);
  std::swap_ranges(&generation.cache[0], &generation.cache[64], &generation.cache[64]);
  EXPECT_THAT(fault_of(generation), Optional(HasSubstr("differ from the reference")));
}

TEST_F(DecodeCheck, FailsUnwrittenLogitsAndWrongChoices) {
  model::decode::Generation generation = generation_by(model_);
  generation.choices[2] = (generation.choices[2] + 1) % 50;
  EXPECT_THAT(fault_of(generation), Optional(HasSubstr("step 3 did not choose")));
  generation.logits[60] = NAN;
  EXPECT_THAT(fault_of(generation), Optional(HasSubstr("logits of step 2")));
  generation.choices[0] = -1;
  EXPECT_THAT(fault_of(generation), Optional(HasSubstr("no token")));
}

}  // namespace
}  // namespace assay::reference::decode
