#include <gtest/gtest.h>

#include "deployments.hpp"
#include "predict/cost/step_model.hpp"
#include "support/sample_run.hpp"

namespace assay::predict {
namespace {

// Each call reads a byte in `byte_s`, or does a FLOP in a hundredth of that, and is too long for its ramps to show.
record::Run run_with_kernels(double byte_s, const record::Conditions& more = {}) {
  using namespace record::condition;
  constexpr double kBytes = 1e13;
  record::Run run = test::sample_run();
  for (const int tokens : {1, 100, 10000}) {
    record::Conditions conditions = {{kDtype, "bf16"}, {kTokens, tokens}};
    conditions.update(more);
    const record::Work work{.flop = kBytes * tokens, .bytes = kBytes};
    const double time_s = kBytes * byte_s * std::max(1, tokens / 100);
    test::add_figure(run, 0, record::Metric::layer_gemms, time_s, "s", conditions).work = work;
    test::add_figure(run, 0, record::Metric::moe, work.flop / time_s, "FLOP/s", conditions).work = work;
    test::add_figure(run, 0, record::Metric::attention_prefill, work.flop / time_s, "FLOP/s", conditions).work = work;
    test::add_figure(run, 0, record::Metric::attention_decode, work.bytes / time_s, "B/s", conditions).work = work;
  }
  return run;
}

StepCost profiled_step(const char* model, const record::Run& run, double sequences, double prompt_tokens) {
  Deployment card = test::deploy(model, "h100", "bf16");
  card.profile = profile_of(run);
  return StepModel(card, 1024, 1024).cost(shifted_knobs(), sequences, prompt_tokens);
}

TEST(KernelTimes, SlowKernelsSetTheTimeOfTheirKindOfWorkInAnyModel) {
  const record::Run slow = run_with_kernels(1e-12);
  const StepCost decode = profiled_step("llama3.1-8b", slow, 8, 0);
  EXPECT_NEAR(decode[Term::weights], 15.01e9 * 1e-12, 1e-5);
  EXPECT_NEAR(decode[Term::decode_attention], 8 * 1024 * 131072 * 1e-12, 1e-7);
  const StepCost prefill = profiled_step("llama3.1-8b", slow, 0, 1024);
  EXPECT_NEAR(prefill[Term::weights], (13.96e9 * 10.24 + 1.05e9) * 1e-12, 1e-4);
  EXPECT_NEAR(prefill[Term::prefill_attention], 32 * 4 * 4096 * (1024 * 1025 / 2.0) * 1e-14, 1e-7);
  // 48 layers of 8 experts, each of three matrices of 2,048 by 768.
  EXPECT_NEAR(profiled_step("qwen3-30b-a3b", slow, 1, 0)[Term::experts], 48 * 8 * 3 * 2048 * 768 * 2e-12, 1e-6);
}

TEST(KernelTimes, QuickKernelsAndForcedOnesPromiseNothingOfAnotherEngine) {
  const double usual_s = profiled_step("qwen3-30b-a3b", test::sample_run(), 8, 512).total_s;
  EXPECT_EQ(profiled_step("qwen3-30b-a3b", run_with_kernels(1e-14), 8, 512).total_s, usual_s);
  EXPECT_EQ(profiled_step("qwen3-30b-a3b", run_with_kernels(1e-12, {{record::condition::kKernels, "portable"}}), 8, 512)
                .total_s,
            usual_s);
}

}  // namespace
}  // namespace assay::predict
