#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/gguf_weights.hpp"
#include "engine/tiling.hpp"
#include "engine/transformer.hpp"
#include "model/gguf/dequantise.hpp"
#include "model/shape/draft.hpp"
#include "probes/llm/layer_check.hpp"
#include "reference/decode/forward.hpp"
#include "reference/float_formats.hpp"
#include "support/decode_variants.hpp"
#include "support/errors.hpp"
#include "support/on_gpu.hpp"

namespace assay::engine {
namespace {

class QuantisedOnGpu : public test::OnGpu {
 protected:
  // One prompt in chunks of every size of tile and beyond, with the logits held against the reference's after each.
  void expect_right(const model::decode::Model& stored, KernelSet kernels = KernelSet::best) {
    constexpr int kTokens = 480;
    std::vector<int> prompt(kTokens);
    for (int i = 0; i < kTokens; ++i) prompt[i] = (7 * i + i / 11) % 50;
    const std::vector<float> expected = reference::decode::reference_logits(stored, {}, prompt);
    Transformer model(
        *device_, {.model = stored.shape, .capacity = {1, kTokens, kTokens}, .kernels = kernels, .stored = &stored});
    const std::size_t vocabulary = stored.shape.vocab_size;
    int cached = 0;
    std::vector<double> errors;
    for (const int chunk : {5, 20, 40, 130, 284, 1}) {
      model.tokens().write(&prompt[cached], sizeof(int) * chunk);
      const Operations operations = model.plan(Step{1, chunk, cached});
      enqueue_all(operations);
      cached += chunk;
      errors.push_back(
          reference::relative_error(probes::read_row(model.logits(), kernels::Element::bf16, 0, vocabulary),
                                    std::span(expected).subspan((cached - 1) * vocabulary, vocabulary)));
    }
    EXPECT_THAT(errors, testing::Each(testing::Lt(0.03))) << stored.shape.name << " in " << stored.weights_name;
  }

  // A token with a single 1 picks out a column of the weights.
  void expect_every_weight(const model::decode::Model& stored, const model::decode::Weights& weights, KernelSet kernels,
                           int tokens) {
    const auto [rows, depth] = std::pair<int, int>(weights.rows, weights.columns);
    KernelCache kernel_cache(*device_, kernels);
    const WeightMatrix matrix = load_vocabulary_table(kernel_cache, stored, weights);
    GemmPlanner gemms(kernel_cache, {stored.shape, 1, 0, kernels::Element::bf16, 1}, tokens, true);
    std::vector<std::uint16_t> identity(static_cast<std::size_t>(depth + tokens) * depth);
    for (int i = 0; i < depth; ++i) identity[i * depth + i] = kernels::encode_element(kernels::Element::bf16, 1);
    const gpu::DeviceBuffer input(identity);
    const gpu::DeviceBuffer output(sizeof(std::uint16_t) * (depth + tokens) * rows);
    output.poison();
    Operations operations;
    for (int first = 0; first < depth; first += tokens) {
      gemms.add(operations, {.input = input.data<std::uint16_t>() + first * depth,
                             .tokens = tokens,
                             .weights = &matrix,
                             .epilogue = {{output.data<std::uint16_t>() + first * rows, false}, rows, nullptr, false}});
    }
    enqueue_all(operations);
    const std::vector<float> found = reference::decode_elements(kernels::Element::bf16, output.download());
    for (int row = 0; row < rows; ++row) {
      const std::vector<float> expected = model::decode::row_values(weights, row);
      for (int column = 0; column < depth; ++column) {
        ASSERT_EQ(found[column * rows + row], reference::round_to(kernels::Element::bf16, expected[column]))
            << stored.weights_name << " at " << tokens << " tokens, row " << row << ", column " << column;
      }
    }
  }
};

// With factors that are powers of two, the kernels round a weight only once, whatever its code, scale and minimum.
TEST_F(QuantisedOnGpu, EveryWeightOfEveryTypeIsRightToTheBitOnEveryKernel) {
  for (const char* mix : {"q4_k_m", "q5_k_m", "q6_k", "q4_0", "q5_0", "q8_0"}) {
    model::decode::Model stored =
        reference::decode::plan_synthetic_model(model::with_fields(test::tiny_shape("llama"), "hidden_size=512"), mix);
    reference::decode::fill_synthetic_model(stored, 3);
    model::decode::Weights weights = stored.layers[0].key;
    const bool has_minima = weights.type == model::GgufType::q4_k || weights.type == model::GgufType::q5_k;
    test::change_blocks(stored, weights, [&](char* block) {
      char* factor = block + (weights.type == model::GgufType::q6_k ? 208 : 0);
      const int sign_and_exponent = (factor[1] & 0x80) | (6 + (factor[0] & 3)) << 2;
      for (int i = 0; i <= (has_minima ? 1 : 0); ++i) {
        factor[2 * i] = 0;
        factor[2 * i + 1] = static_cast<char>(sign_and_exponent + (3 * i << 2));
      }
    });
    for (const KernelSet kernels : {KernelSet::best, KernelSet::portable}) {
      for (const int tokens : {5, 20, 40, 130, 284}) expect_every_weight(stored, weights, kernels, tokens);
    }
  }
}

TEST_F(QuantisedOnGpu, EveryTypeMatchesTheReference) {
  for (const char* weights : {"q4_k_m", "q5_k_m", "q6_k", "q4_0", "q5_0", "q8_0", "bf16", "f16"}) {
    for (const KernelSet kernels : {KernelSet::best, KernelSet::portable})
      expect_right(test::centred_model(test::tiny_shape("llama"), weights), kernels);
  }
}

TEST_F(QuantisedOnGpu, BiasesHeadNormsAndTiedHeadsMatchOnEitherPath) {
  expect_right(test::centred_model(test::tiny_shape("qwen2"), "q4_k_m"), KernelSet::portable);
  expect_right(test::centred_model(test::tiny_shape("qwen3"), "q4_k_m"));
}

TEST_F(QuantisedOnGpu, ADeepMatrixThatEndsWithinAUnitMatches) {
  model::LlmShape shape = test::tiny_shape("llama");
  shape.hidden_size = 288;
  shape.layers = {{shape.attention(), model::DenseFfn{.size = 25 * 256 + 32}}, 1};
  expect_right(test::centred_model(shape, "q4_k_m"));
}

TEST_F(QuantisedOnGpu, AGateWideEnoughToNeedNoSplitMatches) {
  model::LlmShape shape = test::tiny_shape("llama");
  shape.hidden_size = 256;
  // The second gives each SM of an H100 one block of the most warpgroups.
  for (const int width : {7168, 18944}) {
    shape.layers = {{shape.attention(), model::DenseFfn{.size = width}}, 1};
    expect_right(test::centred_model(shape, "q4_k_m"));
  }
}

TEST(QuantisedWeights, WideOrMixedMatricesAreRefusedByType) {
  const auto planned = [](const char* weights) {
    return reference::decode::plan_synthetic_model(test::tiny_shape("llama"), weights);
  };
  EXPECT_THAT(test::input_error_of([&] { model::decode::require_batchable(planned("f32")); }),
              testing::HasSubstr("a matrix in F32"));
  model::decode::Model mixed = planned("q4_k_m");
  mixed.layers[1].down.type = model::GgufType::f16;
  EXPECT_THAT(test::input_error_of([&] { model::decode::require_batchable(mixed); }),
              testing::HasSubstr("a matrix in F16"));
  EXPECT_NO_THROW(model::decode::require_batchable(planned("q4_k_m")));
}

TEST(QuantisedTiling, FitsTheSharedMemoryOfEveryTarget) {
  using enum kernels::decode::Format;
  for (const std::size_t sm_kib : {100, 164, 228}) {
    for (const kernels::decode::Format format : {q4_k, q6_k, q8_0}) {
      for (const int tokens : {1, 9, 33, 256}) {
        const QuantisedTiling tiling = tile_quantised_gemm(tokens, {nullptr, format, 3584, 512}, 132, sm_kib * 1024);
        EXPECT_GE(tiling.stages, 2);
        EXPECT_LE(tiling.splits, 2);
        EXPECT_LE(tiling.stages * kernels::quantised_stage_bytes(format, tiling.tile_tokens), (sm_kib - 1) * 1024);
      }
    }
  }
}

}  // namespace
}  // namespace assay::engine
