#include "predict/recommend/serve_commands.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/text.hpp"
#include "deployments.hpp"
#include "predict/cost/memory_fit.hpp"

namespace assay::predict {
namespace {

TEST(ServeCommands, StatesTheLayoutAndOneReplicasShare) {
  Deployment deployment{.model = model::named_model("qwen3-30b-a3b"),
                        .gpu = hardware::builtin_gpus().at("h200"),
                        .precision = {model::weight_format("fp8"), model::kv_format("fp8")},
                        .layout = {.tp = 4, .ep = 4, .attention_dp = true, .replicas = 2}};
  const Traffic traffic{.concurrency = 100};
  EXPECT_THAT(serve_commands(deployment, traffic),
              testing::ElementsAre(
                  testing::StartsWith("vllm serve Qwen/Qwen3-30B-A3B --data-parallel-size 4 "
                                      "--enable-expert-parallel --quantization fp8_per_tensor --kv-cache-dtype fp8"),
                  testing::HasSubstr("--max-concurrency 50 ")));
  deployment.model.repository = "/my models/it's";
  EXPECT_THAT(serve_commands(deployment, traffic)[0], testing::HasSubstr(R"('/my models/it'\''s')"));
  deployment.model.repository = "--trust/qwen3";
  EXPECT_THAT(serve_commands(deployment, traffic)[0], testing::StartsWith("vllm serve ./--trust/qwen3 "));
  EXPECT_THAT(serve_commands(deployment, {.concurrency = 12000})[0], testing::HasSubstr("--max-num-seqs 1500 "));
  deployment.precision.weights = model::weight_format("awq");
  EXPECT_THAT(serve_commands(deployment, traffic)[0], testing::HasSubstr("YOUR_AWQ_CHECKPOINT"));
}

double number_after(const std::string& command, std::string_view option) {
  const std::vector<std::string_view> words = split_words(command);
  return parse_number(words.at(std::ranges::find(words, option) - words.begin() + 1)).value();
}

TEST(ServeCommands, AreThoseOfTheChosenEngine) {
  for (const auto& [engine, weights, program] : {std::tuple("sglang", "bf16", "sglang.launch_server"),
                                                 {"tensorrt-llm", "bf16", "trtllm-serve"},
                                                 {"llama.cpp", "q4_k_m", "llama-server"}}) {
    Deployment deployment = test::deploy("qwen3-8b", "h100", weights);
    deployment.engine = engine;
    const std::string commands = join(serve_commands(deployment, {.concurrency = 4}), "\n");
    EXPECT_THAT(commands, testing::HasSubstr(program));
    EXPECT_THAT(commands, testing::Not(testing::HasSubstr("vllm")));
  }
}

TEST(ServeCommands, GiveBothPoolsTheDraftModel) {
  Deployment pools = test::deploy("qwen3-8b", "h100", "bf16");
  pools.prefill = Layout{};
  pools.speculation = {3, 2.5};
  const std::vector<std::string> commands = serve_commands(pools, {.concurrency = 4});
  EXPECT_THAT(commands.at(0), testing::AllOf(testing::HasSubstr("kv_producer"), testing::HasSubstr("--speculative")));
  EXPECT_THAT(commands.at(1), testing::AllOf(testing::HasSubstr("kv_consumer"), testing::HasSubstr("--speculative")));
}

TEST(ServeCommands, ServeAllTheContextThatTheCacheHolds) {
  const Deployment roomy = test::deploy("llama3.1-8b", "h100", "bf16");
  EXPECT_EQ(number_after(serve_commands(roomy, {})[0], "--max-model-len"), 131072);
  const Deployment tight = test::deploy("llama3.1-8b", "l4", "bf16");
  const double tokens = number_after(serve_commands(tight, {})[0], "--max-model-len");
  EXPECT_GE(tokens, 16384);
  EXPECT_TRUE(fit_memory(tight, tokens, 0).fits());
}

TEST(ServeCommands, AllowNoMoreSequencesThanAHybridModelHasStatesFor) {
  const Deployment hybrid = test::deploy("qwen3.5-27b", "h100", "bf16");
  EXPECT_LT(number_after(serve_commands(hybrid, {})[0], "--max-num-seqs"), fit_memory(hybrid, 1, 1).max_requests);
}

}  // namespace
}  // namespace assay::predict
