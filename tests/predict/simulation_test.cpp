// The steady-state formulas are a fast path. These tests hold them to the scheduler.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "deployments.hpp"
#include "predict/predict.hpp"
#include "schedule/trace.hpp"

namespace assay::predict {
namespace {

using Method = PredictOptions::Method;

struct HeldCase {
  std::string name;
  Deployment deployment;
  Traffic traffic;
};

Prediction by(Method method, const Deployment& deployment, const Traffic& traffic) {
  static const Calibration kPriors;
  return predict(deployment, traffic, kPriors, {.method = method, .wants_intervals = false});
}

std::vector<HeldCase> held_cases() {
  // As benchmarks draw them. Requests of exactly one length would stay in step for ever.
  const Traffic clients{.input = Lengths::between(800, 1000), .output = Lengths::between(200, 300), .concurrency = 32};
  const auto at_rate = [&](double rate) {
    Traffic traffic = clients;
    traffic.load = Load::request_rate;
    traffic.requests_per_s = rate;
    return traffic;
  };
  const Deployment dense = test::deploy("llama3.1-8b", "h100", "bf16");
  Deployment drafting = dense;
  drafting.speculation = {3, 2.6};
  Deployment pools = dense;
  pools.prefill = Layout{};
  Traffic cached = at_rate(10);
  cached.prefix_hit = 0.7;
  return {{"closed loop", dense, clients},
          {"light rate", dense, at_rate(2)},
          {"heavy rate", dense, at_rate(15)},
          {"prefix hits", dense, cached},
          {"speculation", drafting, clients},
          {"pools", pools, at_rate(15)},
          {"pipeline", test::deploy("llama3.1-70b", "h100", "fp8", {.pp = 2}), clients},
          {"data parallel", test::deploy("qwen3-30b-a3b", "h100", "bf16", {.tp = 4, .ep = 4, .attention_dp = true}),
           clients}};
}

TEST(Formulas, StayNearTheScheduler) {
  for (const auto& [name, deployment, traffic] : held_cases()) {
    const Prediction formulas = by(Method::formulas, deployment, traffic);
    const Prediction simulated = by(Method::scheduler, deployment, traffic);
    ASSERT_TRUE(simulated.simulation && !formulas.simulation);
    for (const auto& [figure, what, tolerance] : {std::tuple(&Prediction::tokens_per_s, "throughput", 0.15),
                                                  {&Prediction::tpot_s, "tpot", 0.15},
                                                  {&Prediction::tpot_p50_s, "tpot p50", 0.15},
                                                  {&Prediction::tpot_p99_s, "tpot p99", 0.2},
                                                  {&Prediction::ttft_s, "ttft", 0.3},
                                                  {&Prediction::ttft_p50_s, "ttft p50", 0.32},
                                                  {&Prediction::ttft_p99_s, "ttft p99", 0.3},
                                                  {&Prediction::mfu, "mfu", 0.15}}) {
      EXPECT_NEAR((formulas.*figure).value / (simulated.*figure).value, 1, tolerance) << name << ", " << what;
    }
  }
}

Traffic traffic_in(const std::string& text) {
  return schedule::traffic_of(std::make_shared<schedule::Trace>(schedule::parse_trace(text, "t")));
}

TEST(Simulation, RepeatsItselfAndFeelsBursts) {
  const Deployment deployment = test::deploy("llama3.1-8b", "h100", "bf16");
  Traffic traffic{
      .load = Load::request_rate, .input = {2000, 0.5}, .output = {8}, .requests_per_s = 8, .requests = 500};
  const double even_s = by(Method::automatic, deployment, traffic).ttft_p99_s.value;
  EXPECT_EQ(by(Method::automatic, deployment, traffic).ttft_p99_s.value, even_s);
  traffic.burstiness = 0.1;
  EXPECT_GT(by(Method::automatic, deployment, traffic).ttft_p99_s.value, 2 * even_s);
}

TEST(Simulation, FindsATracesPrefixesOnlyInACacheThatHoldsThem) {
  std::string text;
  for (int request = 0; request < 200; ++request) {
    const int first = request % 40 * 4;
    text += fmt::format(R"({{"timestamp":{},"input_length":2100,"output_length":2,"hash_ids":[{},{},{},{}]}})"
                        "\n",
                        1000 * request, first, first + 1, first + 2, first + 3);
  }
  const auto hit_on = [&](const char* gpu) {
    return by(Method::automatic, test::deploy("llama3.1-8b", gpu, "bf16"), traffic_in(text))
        .simulation->summary.prefix_hit;
  };
  EXPECT_NEAR(hit_on("h100"), 0.8 * 2048 / 2100, 1e-6);
  EXPECT_EQ(hit_on("l4"), 0);
}

TEST(Simulation, ASearchStopsATraceOnlyWhenItsTailMustMiss) {
  std::string text = "timestamp,input_tokens,output_tokens\n";
  for (int request = 0; request < 400; ++request) text += fmt::format("{},2000,4\n", request / 20 * 5);
  const Traffic traffic = traffic_in(text);
  const Deployment deployment = test::deploy("llama3.1-8b", "h100", "bf16");
  const double tail_s = by(Method::automatic, deployment, traffic).ttft_p99_s.value;
  const auto searched = [&](double limit_s) {
    return predict(deployment, traffic, Calibration{},
                   {.limits = {.ttft_p99_s = limit_s}, .wants_intervals = false, .stops_at_a_miss = true});
  };
  EXPECT_EQ(searched(1.001 * tail_s).simulation->summary.served, 400);
  EXPECT_LT(searched(tail_s / 2).simulation->summary.served, 40);
  EXPECT_GT(searched(tail_s / 2).ttft_p99_s.value, tail_s / 2);
}

TEST(Simulation, RefusesATraceWhoseLongestRequestCannotBeServed) {
  const Traffic traffic = traffic_in("timestamp,input_tokens,output_tokens\n0,10,10\n1,10,10\n2,5000,10\n");
  EXPECT_EQ(predict(test::deploy("llama2-7b", "h100", "bf16"), traffic).limit, Limit::context_length);
}

TEST(Simulation, GoodputCountsOnlyRequestsWithinTheLimits) {
  const Deployment deployment = test::deploy("llama3.1-8b", "h100", "bf16");
  for (const Traffic& traffic : {Traffic{.load = Load::burst, .output = {4}, .concurrency = 800},
                                 Traffic{.load = Load::request_rate, .requests_per_s = 10}}) {
    const double median_s = predict(deployment, traffic).ttft_p50_s.value;
    const Prediction prediction =
        predict(deployment, traffic, builtin_calibration(), {.limits = {.ttft_p99_s = median_s}});
    EXPECT_NEAR(prediction.share_within_limits, 0.5, 0.03);
    EXPECT_NEAR(prediction.goodput_tokens_per_s / prediction.tokens_per_s.value, 0.5, 0.03);
  }
}

}  // namespace
}  // namespace assay::predict
