#include "predict/results/result_table.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace assay::predict {
namespace {

using testing::HasSubstr;

std::vector<RowPrediction> predicted_rows(const std::string& text) {
  std::vector<RowPrediction> predictions;
  for (const ResultRow& row : parse_results(text, "t.csv", hardware::builtin_gpus()).rows) {
    predictions.push_back(row.observation ? RowPredictor(builtin_calibration()).predict(*row.observation)
                                          : RowPrediction{.reason = row.problem});
  }
  return predictions;
}

TEST(ResultTable, ABadRowGetsAReasonAndSpoilsNoOther) {
  const auto rows = predicted_rows(
      "source_set,engine,engine_version,gpu,gpus,tp,model,input_tokens,output_tokens,concurrency,metric,value\n"
      "new_lab,tgi,99.1,h100,1,1,qwen3-8b,100,100,4,tpot_ms,\n"
      ",,,h10O,1,1,qwen3-8b,100,100,4,tpot_ms,\n"
      ",,,h100,1,1,qwen3-8,100,100,4,tpot_ms,\n"
      ",,,h100,3,2,qwen3-8b,100,100,4,tpot_ms,\n"
      ",,,h100,1,1,qwen3-8b,-5,100,4,tpot_ms,\n"
      ",,,h100,1,1,qwen3-8b,100,100,4,speed,\n"
      ",,,l4,1,1,llama3.1-70b,100,100,4,tpot_ms,\n");
  EXPECT_NEAR(rows.at(0).figure.value().value, 7.5, 2);
  const char* const reasons[] = {"h10O",    "Did you mean",   "whole replicas",
                                 "t.csv:6", "unknown metric", "The weights take"};
  for (std::size_t index = 1; index < rows.size(); ++index) {
    EXPECT_FALSE(rows[index].figure);
    EXPECT_THAT(rows[index].reason, HasSubstr(reasons[index - 1]));
  }
}

TEST(ResultTable, EachMetricIsInItsOwnUnit) {
  std::string text = "gpu;GPUs;TP;Model;Input tokens;Output tokens;Concurrency;Load;Metric\n";
  for (const char* metric :
       {"tpot_ms", "decode_tokens_per_s", "ttft_ms", "prefill_tokens_per_s", "output_tokens_per_s_total"}) {
    text += std::string("H100;2;1;Qwen3-8B;500;101;8;static_batch;") + metric + "\n";
  }
  const auto rows = predicted_rows(text);
  const auto value = [&](std::size_t index) { return rows.at(index).figure.value().value; };
  EXPECT_NEAR(value(1), 8 / (value(0) / 1e3), 1e-6);
  EXPECT_NEAR(value(3), 8 * 500 / (value(2) / 1e3), 1e-6);
  EXPECT_NEAR(value(4), 8 * 101 / ((value(2) + 100 * value(0)) / 1e3), 1e-6);
  EXPECT_LT(rows[1].figure->low, rows[1].figure->high);
}

TEST(ResultTable, ReadsEachFeatureOrRefusesTheRow) {
  const ResultTable table = parse_results(
      "gpu,gpus,tp,model,input_tokens,output_tokens,concurrency,metric,load,spec_method,spec_tokens,disagg,"
      "prefill_workers,prefill_tp,command\n"
      "h100,1,1,qwen3-8b,100,100,4,tpot_p99_ms,,eagle3,,,,,--speculative-num-steps 2 --max-num-seqs=3\n"
      "h100,8,2,qwen3-8b,100,100,4,power_w_total,,none,,1,2,1,\n"
      "h100,1,1,qwen3-8b,,100,4,joules_per_output_token,steady_batch,,,,,,\n"
      "h100,1,1,qwen3-8b,100,100,4,tpot_ms,,ngram,3,,,,\n"
      "h100,8,2,qwen3-8b,100,100,4,tpot_ms,,,,1,,,\n",
      "t.csv", hardware::builtin_gpus());
  const Observation& drafting = table.rows.at(0).observation.value();
  EXPECT_EQ(drafting.statistic, Statistic::p99);
  EXPECT_EQ(drafting.deployment().speculation.draft_tokens, 2);
  EXPECT_EQ(drafting.deployment().max_sequences, 3);
  const Observation& pools = table.rows.at(1).observation.value();
  EXPECT_EQ(pools.deployment().layout.replicas, 3);
  EXPECT_EQ(pools.deployment().prefill.value().gpus(), 2);
  RowPredictor predictor(builtin_calibration());
  EXPECT_NEAR(predictor.predict(pools).figure.value().value, 8 * 400, 8 * 250);
  EXPECT_THAT(predictor.predict(table.rows.at(2).observation.value()).reason, HasSubstr("256 tokens are assumed"));
  EXPECT_THAT(table.rows.at(3).problem, HasSubstr("is not modelled"));
  EXPECT_THAT(table.rows.at(4).problem, HasSubstr("not the prefill pool"));
}

TEST(ResultTable, AServersCommandAndItsNoteSayWhatWasRun) {
  const ResultTable table = parse_results(
      "gpu,gpus,model,input_tokens,output_tokens,request_rate,metric,note,command\n"
      "h100,4,qwen3-8b,9,9,8,tpot_ms,Rate 0.5,vllm serve m --gpu-memory-utilization 0.8\n"
      "h100,4,qwen3-8b,9,9,8,tpot_ms,,trtllm-serve m --tp_size 2\n"
      "h100,4,qwen3-8b,9,9,8,tpot_ms,,vllm bench serve\n",
      "t.csv", hardware::builtin_gpus());
  const auto run = [&](std::size_t row) { return *table.rows.at(row).observation.value().serving(); };
  EXPECT_EQ(run(0).deployment.gpus(), 1);
  EXPECT_EQ(run(0).deployment.memory_share, 0.8);
  EXPECT_EQ(run(0).traffic.requests_per_s, 0.5);
  EXPECT_EQ(run(1).deployment.gpus(), 2);
  EXPECT_EQ(run(2).deployment.layout.tp, 4);
}

TEST(ResultTable, TheMeasuredColumnDoesNotReachThePrediction) {
  const auto rows = predicted_rows(
      "gpu,model,input_tokens,output_tokens,metric,value\nh200,qwen3-8b,9,9,output_tokens_per_s_total,\n"
      "h200,qwen3-8b,9,9,output_tokens_per_s_total,5\n");
  EXPECT_EQ(rows.at(0).figure.value().value, rows.at(1).figure.value().value);
}

TEST(ResultTable, MlperfRowsAreForTheWholeSystemInAnyRound) {
  const auto rows = predicted_rows(
      "round,gpu,gpus_total,model,scenario,precision,tokens_per_s\n"
      "v5.0,h200_sxm,8,llama2-70b,Offline,fp16,\n"
      "v9.1,h200_sxm,8,llama2-70b-99.9,offline,,\n"
      "next,h200_sxm,4,llama2-70b,Interactive,fp8,\n"
      "v6.0,h100_sxm,1,llama3.1-405b,Offline,fp8,\n"
      "v6.0,h100_sxm,1,qwen3-8b,Offline,fp8,\n");
  EXPECT_NEAR(rows.at(0).figure.value().value, 8 * 4351, 8 * 300);
  EXPECT_THAT(rows[0].reason, HasSubstr("MLPerf Inference v5.0"));
  EXPECT_NEAR(rows.at(1).figure.value().value / 8, 4700, 700);
  EXPECT_EQ(rows[1].reason, "");
  EXPECT_NEAR(rows.at(2).figure.value().value / 4, 2600, 400);
  EXPECT_THAT(rows.at(3).reason, HasSubstr("does not fit"));
  EXPECT_THAT(rows.at(4).reason, HasSubstr("Add input_tokens"));
}

TEST(ResultTable, NamesAMissingColumn) {
  const auto error_of = [](const char* text) {
    return test::input_error_of([&] { parse_results(text, "t.csv", hardware::builtin_gpus()); });
  };
  EXPECT_THAT(error_of("gpu,model,metric,input_tokens\n"), HasSubstr("output_tokens"));
  EXPECT_THAT(error_of("gpu,model\n"), HasSubstr("neither a metric column nor a scenario column"));
}

}  // namespace
}  // namespace assay::predict
