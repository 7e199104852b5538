// The traces are real ones, from tests/traces/record.py.
#include <gmock/gmock.h>

#include <algorithm>

#include "core/file.hpp"
#include "core/text.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace assay::cli {
namespace {

using testing::HasSubstr;

std::string recorded_trace(const std::string& name) { return test::source_path("tests/traces/" + name + ".json.gz"); }

test::Outcome under_datasheet(std::vector<std::string> words) {
  words.insert(words.begin(), {"roofline", "--gpu", "h100"});
  return test::run_assay(words);
}

double flop_of_kind(const Json& placed, const std::string& kind) {
  double flop = 0;
  for (const Json& row : placed["kernels"]) {
    if (row["kind"] == kind) flop += number_at(row, "flop").value_or(0) * row["calls"].get<double>();
  }
  return flop;
}

// What FlopCounterMode gave, on the same step, for the operators with this in their names.
double pytorch_flop(const std::string& name, const std::string& part) {
  const auto file = test::source_path("tests/traces/" + name + ".flops.json");
  const Json counts = parse_json(read_file(file), {file});
  double flop = 0;
  for (const auto& [op, count] : counts.items()) flop += contains(op, part) ? count.get<double>() : 0;
  return flop;
}

TEST(RecordedTraces, CountMatrixWorkAsPytorchDoes) {
  for (const std::string name : {"train", "decode", "operators"}) {
    const Json placed = under_datasheet({recorded_trace(name), "--json"}).json();
    EXPECT_GT(flop_of_kind(placed, "GEMM"), 0) << name;
    EXPECT_EQ(flop_of_kind(placed, "GEMM"), pytorch_flop(name, "mm")) << name;
    EXPECT_EQ(flop_of_kind(placed, "convolution"), pytorch_flop(name, "convolution")) << name;
    // Of 2,048 keys, a causal mask leaves the mean query 1,024.5.
    if (name != "decode") {
      EXPECT_EQ(flop_of_kind(placed, "attention"),
                pytorch_flop(name, "attention") * (name == "train" ? 1024.5 / 2048 : 1))
          << name;
    }
  }
}

TEST(RecordedTraces, AStepIsNearlyAllCountedAndRankedBySaving) {
  for (const std::string name : {"train", "decode"}) {
    const Json placed = under_datasheet({recorded_trace(name), "--json"}).json();
    const Json& timeline = placed["program"]["timeline"];
    EXPECT_GT(timeline["counted_s"].get<double>(), 20 * timeline["unknown_s"].get<double>()) << name;
    EXPECT_EQ(placed["roofs"]["source"], "datasheet");
    std::vector<double> savings_s;
    for (const Json& row : placed["kernels"]) savings_s.push_back(number_at(row, "saving_s").value_or(0));
    const std::string run = test::source_path("results/h100.jsonl");
    EXPECT_FALSE(contains(test::run_assay({"roofline", run, recorded_trace(name), "--json"}).out, ": check its"))
        << name;
    EXPECT_TRUE(std::ranges::is_sorted(savings_s, std::greater()));
    EXPECT_GT(savings_s.at(0), 0);
  }
}

TEST(RecordedTraces, TwoAreCompared) {
  const test::Outcome outcome = under_datasheet({recorded_trace("train"), recorded_trace("train_compiled"), "--json"});
  const Json placed = outcome.json();
  EXPECT_EQ(placed["changes"][0]["name"], "busy");
  EXPECT_EQ(placed["changes"][0]["before_s"], placed["before"]["busy_s"]);
  EXPECT_EQ(placed["changes"][0]["after_s"], placed["program"]["busy_s"]);
  for (const Json& change : placed["changes"]) {
    if (!text_at(change, "name").starts_with("addmm")) continue;
    EXPECT_TRUE(change["before_s"].is_number() && change["after_s"].is_number()) << change;
  }
  EXPECT_THAT(under_datasheet({recorded_trace("train"), recorded_trace("train_compiled")}).out, HasSubstr("gone"));
}

TEST(RecordedTraces, UnknownWorkPassesNoGate) {
  EXPECT_EQ(under_datasheet({recorded_trace("train"), "--only", "mm", "--fail-under", "10%"}).exit_code, 0);
  EXPECT_EQ(under_datasheet({recorded_trace("train"), "--only", "mm", "--fail-under", "99%"}).exit_code, 1);
  EXPECT_EQ(under_datasheet({recorded_trace("operators"), "--only", "sin", "--fail-under", "1%"}).exit_code, 3);
}

TEST(RecordedTraces, AnotherGpusRoofsPassNoGate) {
  EXPECT_EQ(
      test::run_assay({"roofline", "--gpu", "h200", recorded_trace("train"), "--only", "mm", "--fail-under", "10%"})
          .exit_code,
      3);
}

TEST(RecordedTraces, RefusalsSayWhatToDo) {
  const test::TempDir folder;
  const std::string whole = read_file(recorded_trace("train"));
  const std::string cut = folder.write("cut.json.gz", whole.substr(0, whole.size() / 2));
  const std::string report = test::source_path("tests/traces/perf_report.csv");
  const std::vector<std::pair<test::Outcome, std::string>> cases = {
      {under_datasheet({cut}), "record_shapes=True"},
      {under_datasheet({recorded_trace("no_shapes")}), "record_shapes=True"},
      {under_datasheet({recorded_trace("train"), report}), "cannot be placed together"},
      {test::run_assay({"roofline", recorded_trace("train")}), "add --gpu"}};
  for (const auto& [outcome, message] : cases) {
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST(RecordedTraces, ATritonReportIsHeldToTheDramRoof) {
  const Json placed = under_datasheet({test::source_path("tests/traces/perf_report.csv"), "--json"}).json();
  ASSERT_EQ(placed["kernels"].size(), 6U);
  EXPECT_EQ(placed["kernels"][1]["name"], "Sin size=4194304");
  EXPECT_DOUBLE_EQ(placed["kernels"][1]["share"].get<double>(), placed["kernels"][1]["value"].get<double>() / 3.35e12);
}

}  // namespace
}  // namespace assay::cli
