#include "predict/simulate/load_check.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "model/catalogue.hpp"
#include "predict/simulate/profiled_executor.hpp"
#include "support/errors.hpp"
#include "support/sample_run.hpp"

namespace assay::predict {
namespace {

// A layer takes 100 us and 1 us a token, 10 ns for each cached token in decode, and 0.1 us a token in prefill
// attention.
record::Run linear_kernel_profile() {
  using namespace record::condition;
  record::Run run = test::sample_run();
  for (const int tokens : {1, 4096}) {
    const record::Conditions conditions = {{kModel, "llama3.1-8b"}, {kDtype, "bf16"}, {kTp, 1}, {kTokens, tokens}};
    test::add_figure(run, 0, record::Metric::layer_gemms, 100e-6 + 1e-6 * tokens, "s", conditions).samples = {};
    test::add_figure(run, 0, record::Metric::attention_decode, 1e8, "B/s", conditions).work.bytes = tokens;
    test::add_figure(run, 0, record::Metric::attention_prefill, 1e7, "FLOP/s", conditions).work.flop = tokens;
  }
  return run;
}

TEST(ProfiledExecutor, SlowsToThePowerLimitUnderPromptsAndRecoversAtRest) {
  record::Run profile = linear_kernel_profile();
  for (record::Record& record : profile.records) {
    if (record.id == record::Metric::layer_gemms) record.samples.warmup = {0.8 * *record.value};
  }
  ProfiledExecutor executor(profile, model::named_model("llama3.1-8b"), "bf16", 0);
  const schedule::SequenceStep prompt{.new_tokens = 512};
  const auto step_s = [&] {
    const double seconds = executor.run({0, {&prompt, 1}}).seconds;
    executor.finished(0, 1, seconds);
    return seconds;
  };
  const double first_s = step_s();
  for (int step = 0; step < 50; ++step) step_s();
  EXPECT_NEAR(step_s() - first_s, 0.2 * 32 * 612e-6, 3e-4);
  executor.idled(0, 10);
  EXPECT_NEAR(step_s(), first_s, 1e-9);
}

TEST(LoadCheck, TimesALoneRequestAsByHand) {
  using namespace record::condition;
  record::Run load = test::sample_run();
  record::Conditions conditions = {{kModel, "llama3.1-8b"}, {kDtype, "bf16"},   {kGpus, 1},
                                   {kInputTokens, 1000},    {kOutputTokens, 2}, {kRequestRate, 1}};
  test::add_figure(load, 0, record::Metric::serving_output_throughput, 2, "token/s", conditions).detail = {
      {record::detail::kHostStepS, 1e-3},
      {record::detail::kRequestsOk, 1},
      {record::detail::kCacheTokens, 4096},
      {record::detail::kMaxSequences, 256},
      {record::detail::kMaxStepTokens, 8192}};
  conditions.set(kStatistic, "median");
  for (const record::Metric id : {record::Metric::serving_ttft, record::Metric::serving_tpot})
    test::add_figure(load, 0, id, 1, "s", conditions);

  const std::vector<StepComparison> found = check_simulated_load(linear_kernel_profile(), load);
  ASSERT_EQ(found.size(), 3U);
  // The head has the weights of 2.41 layers, and the prompt fills tiles of 1,024 tokens.
  const double fixed_s = 1e-3 + 2.41 * 101e-6 + 32 * 4.5e-6;
  EXPECT_NEAR(found[1].modelled_s, fixed_s + 32 * (1124e-6 + 100e-6), 1e-6);
  EXPECT_NEAR(found[2].modelled_s, fixed_s + 32 * (101e-6 + 1001 * 10e-9), 1e-6);
  EXPECT_THAT(test::input_error_of([&] { check_simulated_load(test::sample_run(), load); }),
              testing::HasSubstr("layer.gemms"));

  for (record::Record& record : load.records) record.conditions.set(kTrace, "day.csv");
  const auto check_with_prompt = [&](int tokens) {
    return check_simulated_load(linear_kernel_profile(), load,
                                [&](auto, auto) { return schedule::Workload{{{0, tokens, 2}}}; });
  };
  EXPECT_NEAR(check_with_prompt(1000).at(1).modelled_s, found[1].modelled_s, 1e-9);
  EXPECT_THAT(test::input_error_of([&] { check_with_prompt(900); }), testing::HasSubstr("day.csv"));
  EXPECT_TRUE(check_simulated_load(linear_kernel_profile(), load).empty());
}

}  // namespace
}  // namespace assay::predict
