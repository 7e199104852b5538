#include "schedule/traffic.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/file.hpp"
#include "schedule/trace.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace assay::schedule {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Traffic measured(Workload workload) {
  return traffic_of(std::make_shared<Trace>(Trace{.workload = std::move(workload)}));
}

std::string trace_error(std::string_view text) {
  return test::input_error_of([&] { parse_trace(text, "t"); });
}

TEST(Lengths, AreCountsOrRanges) {
  EXPECT_EQ(parse_lengths("8k", {}).mean, 8192);
  EXPECT_EQ(parse_lengths(" 1.5K", {}).mean, 1536);
  EXPECT_NEAR(parse_lengths("512-2k", {}).quantile(0), 512, 1e-9);
  EXPECT_NEAR(parse_lengths("512-2k", {}).quantile(1), 2048, 1e-9);
  for (const char* text : {"", "0", "-5", "8kb", "2k-1k", "1-2-3", "99M"})
    EXPECT_THAT(test::input_error_of([&] { parse_lengths(text, {"--input"}); }), HasSubstr("--input")) << text;
}

TEST(DrawnTraffic, HasTheStatedMeansAndVariationAndRepeats) {
  Traffic traffic{.load = Load::request_rate, .input = {1000, 0.8}, .output = {100.5}, .requests_per_s = 5};
  const Traffic seen = measured(draw_workload(traffic, 2000));
  EXPECT_NEAR(seen.input.mean, 1000, 0.01);
  EXPECT_NEAR(seen.input.variation, 0.8, 0.02);
  EXPECT_NEAR(seen.output.mean, 100.5, 0.01);
  EXPECT_NEAR(seen.requests_per_s, 5, 0.05);
  const double arrival_s = seen.trace->workload.requests[7].arrival_s;
  EXPECT_EQ(draw_workload(traffic, 2000).requests[7].arrival_s, arrival_s);
  traffic.seed = 2;
  EXPECT_NE(draw_workload(traffic, 2000).requests[7].arrival_s, arrival_s);
  for (const Request& request : draw_workload(traffic, 2000, 2048).requests)
    ASSERT_LE(request.input_tokens + request.output_tokens, 2048);
}

TEST(DrawnTraffic, BurstinessIsTheShapeOfTheGaps) {
  const Workload workload = draw_workload({.load = Load::request_rate, .requests_per_s = 1, .burstiness = 0.25}, 20000);
  double squares = 0;
  for (std::size_t index = 1; index < 20000; ++index)
    squares += std::pow(workload.requests[index].arrival_s - workload.requests[index - 1].arrival_s - 1, 2);
  EXPECT_NEAR(squares / 20000, 4, 0.4);
}

TEST(Traces, AzureDatesMayHaveZonesAndAnyOrder) {
  const Trace trace = parse_trace(
      "\xEF\xBB\xBFMy trace\r\n\r\nTIMESTAMP;ContextTokens;GeneratedTokens\r\n2024-03-01 00:00:01.25+00:00;30;3\r\n"
      "2024-02-29 23:59:59.5;10;1\r\n2024-03-01T02:00:00+02:00;20;2\r\n",
      "t");
  EXPECT_EQ(trace.format, "azure");
  EXPECT_THAT(trace.workload.requests,
              ElementsAre(testing::FieldsAre(0, 10, 1, 0, 0), testing::FieldsAre(0.5, 20, 2, 0, 0),
                          testing::FieldsAre(1.75, 30, 3, 0, 0)));
}

TEST(Traces, BurstGptLeavesOutFailures) {
  const Trace trace = parse_trace(
      "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,ChatGPT,472,18,490,API log\n"
      "45,ChatGPT,1087,0,1087,API log\n118,GPT-4,417,276,693,API log\n",
      "t");
  EXPECT_EQ(trace.format, "burstgpt");
  EXPECT_EQ(trace.failed_requests, 1);
  EXPECT_EQ(trace.duration_s(), 113);
}

TEST(Traces, MooncakeKeepsTheIdsOfWholeBlocks) {
  const Trace trace = parse_trace(R"({"timestamp": 0, "input_length": 1100, "output_length": 5, "hash_ids": [7, 8, 9]}

{"timestamp": 2500, "input_length": 512, "output_length": 6, "hash_ids": [7]})",
                                  "t");
  EXPECT_EQ(trace.duration_s(), 2.5);
  EXPECT_THAT(trace.workload.prefix_ids, ElementsAre(7, 8, 7));
}

TEST(Traces, TimesSince1970AreReadInTheirOwnUnit) {
  for (const char* zeros : {"", "000", "000000", "000000000"}) {
    const std::string csv =
        fmt::format("timestamp,input_tokens,output_tokens\n1700000000{0},1,1\n1700000007{0},1,1\n", zeros);
    EXPECT_NEAR(parse_trace(csv, "t").duration_s(), 7, 1e-6) << zeros;
    const auto line = [&](int second) {
      return fmt::format(R"({{"timestamp": 170000000{}{}, "input_length": "1", "output_length": 1}})", second, zeros);
    };
    EXPECT_NEAR(parse_trace(fmt::format("{}\n{}", line(0), line(7)), "t").duration_s(), 7, 1e-6) << zeros;
  }
}

TEST(Traces, MooncakesColumnsInCsvMustNameTheirUnit) {
  const std::string rest = ",input_length,output_length\n0,1,1\n2500,1,1\n";
  EXPECT_THAT(trace_error("timestamp" + rest), HasSubstr("seconds or milliseconds"));
  EXPECT_EQ(parse_trace("arrival_ms" + rest, "t").duration_s(), 2.5);
}

TEST(Traces, ABadLineIsNamed) {
  const std::string good = "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-01-01 00:00:00,1,1\n";
  for (const char* line : {"2024-02-30 00:00:00,1,1", "01/02/2024 00:00:00,1,1", "2024-01-01 00:00:01,-1,1", "7,1,1",
                           "2024-01-01 00:00:01,x,1", "2024-01-01 00:00:01,1", ",1,1", "2024-01-01 00:00:01,1.5,1"})
    EXPECT_THAT(trace_error(good + line), HasSubstr("t:3: ")) << line;
  const std::string first = R"({"timestamp": 0, "input_length": 1, "output_length": 1})"
                            "\n";
  for (const char* line : {"{", "[]", R"({"timestamp": 0, "input_length": 1})",
                           R"({"timestamp": 0, "input_length": 9, "output_length": 1, "hash_ids": [1, 2]})",
                           R"({"timestamp": 0, "input_length": 9, "output_length": 1, "hash_ids": ["a"]})"})
    EXPECT_THAT(trace_error(first + line), HasSubstr("t:2")) << line;
  EXPECT_THAT(trace_error(""), HasSubstr("no request"));
  EXPECT_THAT(trace_error("a,b\n1,2\n"), HasSubstr("ContextTokens"));
}

TEST(Traces, ALongFileIsReadInPiecesWithItsLinesCounted) {
  std::string text;
  const std::string padding(1 << 16, ' ');
  for (int line = 0; line < 20; ++line)
    text += fmt::format(R"({{"timestamp": {}, "input_length": 1, "output_length": 1}}{})"
                        "\r\n",
                        line, padding);
  const test::TempDir folder;
  EXPECT_THAT(test::input_error_of([&] { read_trace(folder.write("t", text + "{")); }), HasSubstr("t:21"));
}

TEST(Traces, AzuresCodeTrace) {
  SKIP_WITHOUT_SHARED();
  const Traffic traffic =
      traffic_of(std::make_shared<Trace>(read_trace(test::shared_path("data/trace_azure_code.csv"))));
  EXPECT_EQ(traffic.requests, 8819);
  EXPECT_NEAR(traffic.input.mean, 2047.8, 0.1);
  EXPECT_NEAR(traffic.trace->duration_s(), 3435.95, 0.01);
}

}  // namespace
}  // namespace assay::schedule
