#include "predict/cost/step_model.hpp"

#include <gtest/gtest.h>

#include "deployments.hpp"
#include "predict/cost/memory_fit.hpp"

namespace assay::predict {
namespace {

StepCost step_of(const Deployment& deployment, double sequences, double prompt_tokens = 0) {
  return StepModel(deployment, 1024, 1024).cost(shifted_knobs(), sequences, prompt_tokens);
}

TEST(StepModel, OneTokenReadsEveryWeightButTheEmbeddingAndItsCache) {
  // 8.03e9 - 128,256 x 4,096 weights of two bytes, and 1,024 tokens of 32 layers x 2 x 8 heads x 128 x two bytes.
  const StepCost step = step_of(test::deploy("llama3.1-8b", "h100", "bf16"), 1);
  EXPECT_NEAR(step.bytes, 15.0098e9 + 1024 * 131072.0, 1e6);
  EXPECT_NEAR(step.roofline_s(), step.bytes / 3.35e12, 1e-9);
  EXPECT_GT(step.memory_bound_s, 0.7 * step.total_s);
}

TEST(StepModel, ALongPrefillIsBoundByArithmetic) {
  const StepCost step = step_of(test::deploy("llama3.1-70b", "h200", "fp8"), 0, 8192);
  EXPECT_NEAR(step.flop / (2 * 68.45e9 * 8192), 1.01, 0.005);
  EXPECT_GT(step.compute_bound_s, 0.85 * step.total_s);
}

TEST(StepModel, ReadingAndArithmeticShareThePowerLimit) {
  const auto weights_s = [](double read_power_share, double sequences) {
    Deployment card = test::deploy("llama3.1-8b", "h200", "bf16");
    card.profile = Profile{.read_power_share = read_power_share};
    return step_of(card, sequences)[Term::weights];
  };
  EXPECT_GT(weights_s(1, 150), 1.2 * weights_s(0.5, 150));
  EXPECT_EQ(weights_s(0.9, 1), weights_s(0.5, 1));
}

TEST(StepModel, TheFloorCountsALayersKernels) {
  const auto launch_s = [](std::string_view weights) {
    return step_of(test::deploy("llama3.1-8b", "h100", weights), 1)[Term::launch];
  };
  EXPECT_DOUBLE_EQ(launch_s("fp8") / launch_s("bf16"), 11.0 / 9);
}

TEST(StepModel, ExpertsAreReadOnlyWhenVisited) {
  const Deployment mixtral = test::deploy("mixtral-8x7b", "h200", "fp8");
  const double expert_bytes = 32.0 * 3 * 4096 * 14336;
  const StepModel steps(mixtral, 1, 1);
  const double one = steps.cost(shifted_knobs(), 1, 0).bytes;
  EXPECT_NEAR((steps.cost(shifted_knobs(), 0, 100'000).bytes - one) / expert_bytes, 6, 0.01);
}

TEST(StepModel, CollectivesCostMoreOverPcieAndNothingOnOneGpu) {
  const auto collectives_s = [](std::string_view gpu, std::int64_t tp) {
    return step_of(test::deploy("llama3.1-70b", gpu, "fp8", {.tp = tp}), 0, 4096)[Term::collectives];
  };
  EXPECT_EQ(collectives_s("h100", 1), 0);
  EXPECT_GT(collectives_s("l40s", 4), 5 * collectives_s("h100", 4));
  EXPECT_GT(collectives_s("h100", 16), 2 * collectives_s("h100", 8));
}

TEST(Ceilings, AMeasuredGemmRateFollowsAChangedPeak) {
  Deployment deployment = test::deploy("qwen3-8b", "l40s", "bf16");
  EXPECT_DOUBLE_EQ(matrix_ceiling(deployment, hardware::NumberType::bf16).sustained, 205e12);
  for (auto& [type, peak] : deployment.gpu.peaks) peak /= 2;
  EXPECT_DOUBLE_EQ(matrix_ceiling(deployment, hardware::NumberType::bf16).sustained, 102.5e12);
}

TEST(StepModel, WeightsWithoutUnitsOfTheirOwnRunInSixteenBits) {
  EXPECT_EQ(arithmetic_type(hardware::builtin_gpus().at("h100"), model::weight_format("nvfp4")),
            hardware::NumberType::bf16);
  EXPECT_EQ(arithmetic_type(hardware::builtin_gpus().at("b200"), model::weight_format("nvfp4")),
            hardware::NumberType::fp4);
  EXPECT_EQ(arithmetic_type(hardware::builtin_gpus().at("a100"), model::weight_format("fp8")),
            hardware::NumberType::bf16);
  // Blackwell Ultra's int8 is slower than its bf16.
  EXPECT_EQ(arithmetic_type(hardware::builtin_gpus().at("b300"), model::weight_format("int8")),
            hardware::NumberType::bf16);
}

TEST(MemoryFit, ALatentCacheIsCopiedToEveryRankUnlessAttentionIsDataParallel) {
  const MemoryFit split = fit_memory(test::deploy("deepseek-r1", "b200", "fp8", {.tp = 8}), 1000, 1000);
  const MemoryFit spread =
      fit_memory(test::deploy("deepseek-r1", "b200", "fp8", {.tp = 8, .ep = 8, .attention_dp = true}), 1000, 1000);
  EXPECT_EQ(split.kv_bytes_per_request, 2000.0 * 61 * 576);
  EXPECT_GT(spread.weight_bytes, split.weight_bytes);
  EXPECT_GT(spread.max_requests, 6 * split.max_requests);
}

TEST(MemoryFit, PartsAddUpToTheCapacity) {
  const MemoryFit fit = fit_memory(test::deploy("llama3.1-70b", "h100", "bf16", {.tp = 2, .pp = 2}), 4000, 96);
  EXPECT_NEAR(fit.weight_bytes, 70.55e9 * 2 / 4, 1e7);
  EXPECT_EQ(fit.kv_bytes_per_request, 4096.0 * 80 * 2 * 8 * 128 * 2 / 4);
  EXPECT_DOUBLE_EQ(fit.weight_bytes + fit.reserved_bytes + fit.kv_budget_bytes, fit.capacity_bytes);
}

}  // namespace
}  // namespace assay::predict
