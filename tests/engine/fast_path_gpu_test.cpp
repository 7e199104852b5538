#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/decode/fast_path.hpp"
#include "model/catalogue.hpp"
#include "model/shape/draft.hpp"
#include "probes/llm/layer_check.hpp"
#include "reference/decode/forward.hpp"
#include "reference/float_formats.hpp"
#include "support/decode_variants.hpp"
#include "support/on_gpu.hpp"

namespace assay::engine::decode {
namespace {

constexpr const char* kSlabModel =
    "llama3-8b:layers=3,hidden_size=512,heads=4,kv_heads=2,head_dim=128,ffn_size=1024,vocab_size=203";

class FastPathOnGpu : public test::OnGpu {
 protected:
  static constexpr int kSteps = 6;

  struct Decoded {
    std::vector<int> tokens;  // The prompt, and each step's input.
    std::vector<std::vector<float>> logits;
  };

  void SetUp() override {
    OnGpu::SetUp();
    if (device_ && device_->capability != 90) GTEST_SKIP() << "the fast path is Hopper's";
  }

  static std::vector<float> logits_of(const Transformer& model) {
    return probes::read_row(model.logits(), kernels::Element::bf16, 0, model.stack().shard().model.vocab_size);
  }

  static void run_batched(Transformer& model, std::span<const int> tokens, int cached) {
    model.tokens().write(tokens.data(), tokens.size_bytes());
    const Operations operations = model.plan(Step{1, static_cast<int>(tokens.size()), cached});
    enqueue_all(operations);
    model.device().synchronize();
  }

  static Decoded decode_after_prompt(Transformer& model, int prompt_tokens) {
    Decoded decoded;
    const std::unique_ptr<FastPath> path = FastPath::of(model);
    if (!path) throw std::logic_error("this model has no fast path");
    for (int i = 0; i < prompt_tokens; ++i) decoded.tokens.push_back((7 * i + i / 11) % 50);
    run_batched(model, decoded.tokens, 0);
    int next = model.tokens().download<int>(1)[0];
    for (int step = 0; step < kSteps; ++step) {
      decoded.tokens.push_back(next);
      model.logits().poison();
      enqueue_all(path->plan(prompt_tokens, step));
      const std::vector<float>& logits = decoded.logits.emplace_back(logits_of(model));
      next = path->choices(step + 1).back();
      EXPECT_EQ(next, std::ranges::max_element(logits) - logits.begin());
    }
    return decoded;
  }

  void expect_as_batched(const std::string& settings, kernels::Element weights, int prompt_tokens, double tolerance) {
    Transformer model(*device_, {.model = model::named_model(kSlabModel + settings),
                                 .weights = weights,
                                 .capacity = {1, prompt_tokens + kSteps, prompt_tokens}});
    const Decoded decoded = decode_after_prompt(model, prompt_tokens);
    for (int step = 0; step < kSteps; ++step) {
      run_batched(model, {&decoded.tokens[prompt_tokens + step], 1}, prompt_tokens + step);
      EXPECT_LT(reference::relative_error(decoded.logits[step], logits_of(model)), tolerance)
          << settings << ", step " << step;
    }
  }

  void expect_as_reference(const model::decode::Model& stored, int prompt_tokens) {
    Transformer model(
        *device_, {.model = stored.shape, .capacity = {1, prompt_tokens + kSteps, prompt_tokens}, .stored = &stored});
    const Decoded decoded = decode_after_prompt(model, prompt_tokens);
    const std::vector<float> expected = reference::decode::reference_logits(stored, {}, decoded.tokens);
    const std::size_t vocabulary = stored.shape.vocab_size;
    for (int step = 0; step < kSteps; ++step) {
      EXPECT_LT(reference::relative_error(decoded.logits[step],
                                          std::span(expected).subspan((prompt_tokens + step) * vocabulary, vocabulary)),
                0.02)
          << stored.shape.name << " in " << stored.weights_name << ", step " << step;
    }
  }
};

TEST_F(FastPathOnGpu, Bf16GivesTheBatchedKernelsLogits) {
  for (const int prompt_tokens : {1, 62, 300}) expect_as_batched("", kernels::Element::bf16, prompt_tokens, 0.02);
  // An odd number of units, and a ring that wraps several times.
  for (const char* settings :
       {",qkv_bias=true,head_dim=64,hidden_size=768,ffn_size=22272", ",qk_norm=true,tied_embeddings=true"})
    expect_as_batched(settings, kernels::Element::bf16, 130, 0.02);
}

// The batched kernels round their inputs to FP8 too, by about 3% each time.
TEST_F(FastPathOnGpu, Fp8GivesTheBatchedKernelsLogits) {
  for (const char* settings : {",layers=1", ",layers=1,qkv_bias=true,hidden_size=1536,ffn_size=22528"})
    expect_as_batched(settings, kernels::Element::e4m3, 130, 0.12);
}

TEST_F(FastPathOnGpu, EveryGgufTypeMatchesTheReference) {
  for (const char* weights : {"q4_k_m", "q5_k_m", "q6_k", "q4_0", "q5_0", "q8_0", "bf16", "f16"})
    expect_as_reference(test::centred_model(test::tiny_shape("llama"), weights), 70);
  for (const char* weights : {"q4_k_m", "f16"})
    expect_as_reference(test::centred_model(test::tiny_shape("qwen3"), weights), 140);
  expect_as_reference(
      test::centred_model(model::with_fields(test::tiny_shape("llama"), "hidden_size=288,ffn_size=96"), "q4_k_m"), 5);
  expect_as_reference(
      test::centred_model(
          model::with_fields(test::tiny_shape("qwen2"), "hidden_size=2304,ffn_size=12288,vocab_size=9001"), "q4_k_m"),
      3);
}

TEST_F(FastPathOnGpu, IsNotTakenWhereItWouldRunAnotherModel) {
  const auto is_taken = [&](const std::string& settings, const model::ShardOptions& options = {}) {
    const Transformer model(
        *device_, {.model = model::named_model(kSlabModel + settings), .options = options, .capacity = {1, 100, 100}});
    return FastPath::of(model) != nullptr;
  };
  EXPECT_TRUE(is_taken(",window_layers=2,window_tokens=100"));
  EXPECT_FALSE(is_taken("", {.cache = kernels::Element::e4m3}));
  for (const char* settings : {",window_layers=2,window_tokens=99", ",head_dim=256", ",ffn_size=1040",
                               ",experts=4,experts_per_token=2,expert_ffn_size=256"})
    EXPECT_FALSE(is_taken(settings)) << settings;
}

}  // namespace
}  // namespace assay::engine::decode
