#include "reference/layer.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "model/catalogue.hpp"
#include "model/ops/counts.hpp"
#include "model/shard/stated_routing.hpp"
#include "reference/float_formats.hpp"
#include "reference/routing.hpp"

namespace assay::reference {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

model::LayerShard small_shard(int tp, int rank, kernels::Element weights = kernels::Element::bf16) {
  return {model::named_model("qwen3-0.6b:hidden_size=128,heads=4,kv_heads=2,head_dim=64,ffn_size=100,qkv_bias=true"),
          tp, rank, weights, 3};
}

std::vector<LayerToken> small_prompt(int tokens) {
  std::vector<LayerToken> prompt(tokens);
  for (int i = 0; i < tokens; ++i) prompt[i] = {normal_values(kernels::Element::bf16, 128, i), i, {}};
  return prompt;
}

TEST(LayerReference, NormAndRotationMatchArithmeticByHand) {
  const std::vector<float> x = {3, 4, 0, 0};
  EXPECT_THAT(rms_norm(x, 0, 2, std::vector<float>{1, -1, 1, 1}),
              Pointwise(FloatNear(1e-6F), {2.4F, -3.2F, 0.0F, 0.0F}));
  EXPECT_THAT(rms_norm(std::vector<float>(4), 1e-6), testing::Each(0));
  std::vector<float> head = {1, 0, 0, 2};
  rotate_head(head, 3, {.rotates_halves = true, .frequencies = {1, 0.1}});
  EXPECT_THAT(head,
              Pointwise(FloatNear(1e-6F), {std::cos(3.0F), -2 * std::sin(0.3F), std::sin(3.0F), 2 * std::cos(0.3F)}));
}

TEST(LayerReference, SyntheticValuesAreStandardNormal) {
  const std::vector<float> row =
      synthetic_row({.key = 5, .rows = 1, .columns = 20000, .all_rows = 1, .all_columns = 20000}, 0);
  double sum = 0;
  double squares = 0;
  for (const float value : row) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 20000, 0, 0.03);
  EXPECT_NEAR(squares / 20000, 1, 0.03);
}

TEST(LayerReference, TheFirstTokenAttendsToItselfAlone) {
  const LayerResult first = run_layer(small_shard(1, 0), 0, small_prompt(3))[0];
  for (int i = 0; i < 256; ++i) EXPECT_FLOAT_EQ(first.attention[i], first.values[i / 128 * 64 + i % 64]);
}

TEST(LayerReference, ATokenOnACacheEqualsItsPlaceInThePrompt) {
  const model::LayerShard shard = small_shard(2, 1);
  const std::vector<LayerResult> prefill = run_layer(shard, 0, small_prompt(5));
  LayerToken token = small_prompt(5)[3];
  token.past.resize(1);
  for (const LayerResult& result : prefill) {
    token.past[0].keys.insert(token.past[0].keys.end(), result.keys.begin(), result.keys.end());
    token.past[0].values.insert(token.past[0].values.end(), result.values.begin(), result.values.end());
  }
  EXPECT_EQ(run_layer(shard, 0, {token})[0].output, prefill[3].output);
  token.past[0].values[0] += 1;
  EXPECT_NE(run_layer(shard, 0, {token})[0].attention, prefill[3].attention);
}

TEST(LayerReference, RanksHoldPartsOfTheSameWeights) {
  const model::LayerShard whole = small_shard(1, 0);
  const std::vector<float> expected_down = synthetic_row(whole.block(1, model::LayerTensor::down), 9);
  std::vector<float> attention;
  std::vector<float> down;
  for (int rank = 0; rank < 4; ++rank) {
    const std::vector<float> heads = run_layer(small_shard(4, rank), 1, small_prompt(3))[2].attention;
    const std::vector<float> columns = synthetic_row(small_shard(4, rank).block(1, model::LayerTensor::down), 9);
    attention.insert(attention.end(), heads.begin(), heads.end());
    down.insert(down.end(), columns.begin(), columns.end());
  }
  EXPECT_EQ(attention, run_layer(whole, 1, small_prompt(3))[2].attention);
  EXPECT_THAT(std::vector(down.begin() + 100, down.end()), testing::Each(0));
  down.resize(expected_down.size());
  EXPECT_EQ(down, expected_down);
}

TEST(LayerReference, Fp8IsCloseToBf16ButNotEqual) {
  const auto activation = [](kernels::Element weights) {
    return run_layer(small_shard(1, 0, weights), 0, small_prompt(2))[1].activation;
  };
  EXPECT_THAT(relative_error(activation(kernels::Element::e4m3), activation(kernels::Element::bf16)),
              testing::AllOf(testing::Gt(0.02), testing::Lt(0.15)));
}

TEST(LayerShardCounts, OneOfEightJirackRanks) {
  const model::LayerShard shard(model::named_model("jirack-236b"), 8, 0, kernels::Element::bf16, 1);
  const double weights = 14336.0 * (16 * 128 + 14 * 128 + 3 * 5056);
  EXPECT_EQ(shard.streamed_bytes(0, 0), 2 * weights);
  EXPECT_EQ(shard.flop(8, 1024, 0), 8 * (2 * weights * 1024 + 4.0 * 14 * 128 * (1024 * 1025) / 2));
  EXPECT_EQ(shard.streamed_bytes(64, 1024), 2 * weights + 64 * 1024 * 2 * 128 * 2);
}

TEST(LayerShardCounts, RanksAddUpToTheModelWithoutTheirPadding) {
  double weights = 0;
  for (int rank = 0; rank < 2; ++rank) weights += small_shard(2, rank).streamed_bytes(0, 0) / 2;
  const model::LlmShape model = small_shard(1, 0).model;
  EXPECT_EQ(2 * weights * static_cast<double>(model.layers.size()), model::flops_per_token(model).layers());
}

TEST(LayerReference, AWindowSeesItsLastTokensAndNoOthers) {
  const std::vector<float> query(8);
  CachedHead cache{std::vector<float>(24), {}};
  for (const float value : {100.0F, 1.0F, 3.0F}) cache.values.insert(cache.values.end(), 8, value);
  EXPECT_THAT(attend(query, cache, 1), testing::Each(3));
  EXPECT_THAT(attend(query, cache, 2), testing::Each(2));
  EXPECT_THAT(attend(query, cache, 9), testing::Each(FloatNear(104 / 3.0F, 1e-4F)));
}

TEST(LayerShardCounts, AWindowCapsTheCacheAndThePairs) {
  const auto shard_of = [](const char* name) {
    return model::LayerShard(model::named_model(name), 1, 0, kernels::Element::bf16, 1);
  };
  const model::LayerShard windowed = shard_of("llama3-8b:window_layers=32,window_tokens=512");
  EXPECT_EQ(windowed.window_tokens(40), 512);
  EXPECT_NEAR(windowed.streamed_bytes(1, 4096), shard_of("llama3-8b").streamed_bytes(1, 512), 4096);
  EXPECT_NEAR(windowed.flop(1, 1, 4095), shard_of("llama3-8b").flop(1, 1, 511), 4 * 4096);
}

TEST(Routing, ChoosesAndWeighsAsByHand) {
  const std::vector<float> logits = {0, std::log(3.0F), -1, std::log(6.0F)};
  EXPECT_THAT(best_experts({}, logits, 2), testing::ElementsAre(3, 1));
  EXPECT_EQ(routing_shortfall({}, logits, std::vector{1, 3}), 0);
  EXPECT_NEAR(routing_shortfall({}, logits, std::vector{0, 3}), std::log(3), 1e-6);
  EXPECT_TRUE(std::isinf(routing_shortfall({}, logits, std::vector{3, 3})));
  EXPECT_TRUE(std::isinf(routing_shortfall({}, logits, std::vector{3, 4})));
  const auto first_weight = [&](const model::Router& router) {
    return expert_weights(router, logits, std::vector{3, 1})[0];
  };
  EXPECT_NEAR(first_weight({.scale = 3}), 2, 1e-6);
  EXPECT_NEAR(first_weight({.normalises = false}), 6 / (10 + std::exp(-1)), 1e-6);
  EXPECT_NEAR(first_weight({.scoring = model::Router::Scoring::sigmoid, .normalises = false}), 6 / 7.0, 1e-6);
}

TEST(Routing, KeepsToTheBestGroups) {
  using enum model::Router::Scoring;
  const std::vector<float> logits = {3, -9, 1, 0.5, 0, -1};
  const model::Router by_two_best{.scoring = sigmoid, .groups = 3, .top_groups = 1};
  EXPECT_THAT(best_experts(by_two_best, logits, 2), testing::ElementsAre(2, 3));
  EXPECT_THAT(best_experts({.scoring = softmax, .groups = 3, .top_groups = 1}, logits, 2), testing::ElementsAre(0, 1));
  EXPECT_EQ(routing_shortfall(by_two_best, logits, std::vector{2, 3}), 0);
  EXPECT_GT(routing_shortfall(by_two_best, logits, std::vector{0, 1}), 1);
  EXPECT_TRUE(std::isinf(routing_shortfall(by_two_best, logits, std::vector{0, 2})));
}

TEST(LayerReference, TheRanksPartsOfTheExpertsAddUpToTheWhole) {
  const model::LlmShape model = model::named_model(
      "qwen3-30b-a3b:hidden_size=128,experts=6,experts_per_token=2,expert_ffn_size=40,shared_ffn_size=24");
  const std::vector<LayerToken> prompt = small_prompt(1);
  for (const bool deals_out : {false, true}) {
    const auto output = [&](int tp, int rank) {
      const model::LayerShard shard(model, tp, rank, kernels::Element::bf16, 3, {.deals_out_experts = deals_out});
      return run_feed_forward(shard, 0, prompt)[0].output;
    };
    std::vector<float> sum = output(2, 0);
    const std::vector<float> second = output(2, 1);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += second[i] - prompt[0].input[i];
    EXPECT_LT(relative_error(sum, output(1, 0)), 0.01);
    EXPECT_GT(relative_error(second, output(1, 0)), 0.1);
  }
}

TEST(Fusions, AreTheWholeOperationListInOrderAtItsSizes) {
  int runnable = 0;
  for (const model::LlmShape& model : model::builtin_models()) {
    if (!model::layer_problem(model, 2).empty()) continue;
    ++runnable;
    const model::LayerShard shard(model, 2, 0, kernels::Element::bf16, 1);
    const model::Lowering lowering(model, {}, {.tp = 2});
    for (int group = model::Operation::kAfterLayers; group < std::ssize(model.layers.groups()); ++group) {
      std::span<const model::Operation> left = lowering.operations_of(group);
      for (const model::Fusion& fusion : shard.fusions_of_group(group)) {
        for (const model::Operation& operation : fusion.operations) {
          ASSERT_TRUE(!left.empty() && left.front().role == operation.role) << model.name;
          left = left.subspan(1);
        }
        if (fusion.kind == model::Fusion::Kind::qkv) {
          EXPECT_EQ(fusion.shape_of<model::Gemm>(model::Role::qkv).n, shard.qkv_width()) << model.name;
        }
        if (fusion.kind == model::Fusion::Kind::output) {
          EXPECT_EQ(fusion.shape_of<model::Gemm>(model::Role::output).k, shard.attention_width()) << model.name;
        }
      }
      EXPECT_TRUE(left.empty()) << model.name;
    }
  }
  EXPECT_GT(runnable, 20);
}

TEST(StatedRouting, GivesTheBusiestExpertItsSkewAndEachTokenDistinctExperts) {
  constexpr int kDraws = 4000;
  for (const auto& [count, per_token, skew] :
       {std::tuple(32, 4, 1.0), {32, 4, 3.0}, {32, 4, 8.0}, {8, 1, 8.0}, {3, 3, 1.0}}) {
    const model::StatedRouting routing({.count = count, .per_token = per_token}, skew);
    std::vector<double> loads(count);
    for (int draw = 0; draw < kDraws; ++draw) {
      const std::vector<int> experts = routing.experts_of(draw);
      ASSERT_EQ(std::ssize(std::set(experts.begin(), experts.end())), per_token);
      for (const int expert : experts) loads[expert] += 1.0 * count / per_token / kDraws;
    }
    EXPECT_NEAR(loads[0], skew, 0.15);
    EXPECT_NEAR(std::ranges::max(loads), skew, 0.15);
  }
  EXPECT_THAT(model::skew_problem({.count = 32, .per_token = 4}, 8.5), HasSubstr("to 8"));
  EXPECT_NE(model::skew_problem({.count = 32, .per_token = 4}, 0.5), "");
  EXPECT_NE(model::skew_problem({}, 1), "");
}

TEST(LayerProblem, NamesWhatCannotBeRun) {
  const auto problem = [](const char* name, int tp = 1) { return model::layer_problem(model::named_model(name), tp); };
  EXPECT_EQ(problem("deepseek-v3", 16), "");
  EXPECT_THAT(problem("deepseek-v3:kv_rank=256"), HasSubstr("latent attention of other sizes"));
  EXPECT_THAT(problem("deepseek-v3.2"), HasSubstr("`index_query`"));
  EXPECT_THAT(problem("gptj"), HasSubstr("`mixer_norm` (the norm before attention) as LayerNorm"));
  EXPECT_THAT(problem("llama3-8b:gated_ffn=false"), HasSubstr("without a gate"));
  EXPECT_THAT(problem("llama3-8b:output_bias=true"), HasSubstr("`output` (attention's output projection) with a bias"));
  EXPECT_THAT(problem("llama3-8b:norms_per_layer=1"), HasSubstr("`up` (the FFN's first projection) at that place"));
  EXPECT_THAT(problem("qwen3-30b-a3b:expert_input_size=512"), HasSubstr("`narrow`"));
  EXPECT_THAT(problem("llama3-8b:activation=gelu"), HasSubstr("SiLU"));
  EXPECT_THAT(problem("llama3-8b:norms_per_layer=4"), HasSubstr("`output_norm` (a norm after attention)"));
  EXPECT_THAT(problem("llama3-8b:attention_gate=true"), HasSubstr("gated attention"));
  EXPECT_THAT(problem("llama3-8b:head_dim=80"), HasSubstr("head_dim of 80"));
  EXPECT_THAT(problem("qwen3-30b-a3b:router_groups=7,router_top_groups=4"), HasSubstr("groups"));
  EXPECT_THAT(problem("qwen2.5-7b", 8), HasSubstr("28 attention heads"));
  EXPECT_EQ(problem("jirack-236b", 16), "");
  EXPECT_EQ(problem("mixtral-8x7b", 2), "");
  for (const model::LlmShape& model : model::builtin_models()) {
    if (model.quirks.empty()) continue;
    EXPECT_NE(model::layer_problem(model, 1), "") << model.name;
  }
}

}  // namespace
}  // namespace assay::reference
