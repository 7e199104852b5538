#include "report/comparison.hpp"

#include <gtest/gtest.h>

#include "support/sample_run.hpp"

namespace assay::report {
namespace {

record::Run run_with(double value, const std::string& unit = "B/s") {
  record::Run run = test::empty_run();
  test::add_figure(run, test::add_gpu(run), record::Metric::memory_read, value, unit,
                   {{record::condition::kSizeBytes, 1024}});
  return run;
}

Change change_between(const record::Run& first, const record::Run& second) {
  return compare_runs(first, second, Rows::headlines).at(0).change;
}

TEST(Comparison, KnowsWhichWayIsBetter) {
  EXPECT_EQ(change_between(run_with(100), run_with(100.9)), Change::same);
  EXPECT_EQ(change_between(run_with(100), run_with(103)), Change::better);
  EXPECT_EQ(change_between(run_with(100), run_with(97)), Change::worse);
  EXPECT_EQ(change_between(run_with(100, "s"), run_with(103, "s")), Change::worse);
  EXPECT_EQ(change_between(run_with(100, "B"), run_with(103, "B")), Change::differs);
}

TEST(Comparison, ASettledFigureIsNotPairedWithAnUnsettledOne) {
  record::Run old = test::empty_run();
  test::add_figure(old, test::add_gpu(old), record::Metric::gemm_bf16, 758e12, "FLOP/s",
                   {{record::condition::kTiming, record::Timing::sustained}});
  record::Run settled = old;
  settled.records[0].detail.set(record::detail::kSettledS, 2);
  EXPECT_EQ(change_between(old, old), Change::same);
  EXPECT_EQ(change_between(settled, settled), Change::same);
  std::vector<Difference> differences = compare_runs(old, settled, Rows::headlines);
  EXPECT_EQ(differences.at(0).change, Change::only_first);
  EXPECT_TRUE(take_unmatched(differences).at(0).starts_with("Sustained figures are not compared"));
}

TEST(Comparison, ScatteredSamplesWidenTheNoiseAndNoSamplesLeaveItUnknown) {
  record::Run second = run_with(95);
  second.records[0].samples.timed = {80, 85, 90, 95, 100, 105, 110};
  EXPECT_EQ(change_between(run_with(100), second), Change::same);
  second.records[0].samples.timed.clear();
  EXPECT_EQ(change_between(run_with(100), second), Change::untested);
}

TEST(Comparison, NoticesALostOrMissingFigure) {
  record::Run second = run_with(100);
  second.records[0].withhold(record::Status::faulted, "trap");
  EXPECT_EQ(change_between(run_with(100), second), Change::lost);
  EXPECT_EQ(change_between(run_with(100), test::empty_run()), Change::only_first);
}

TEST(Comparison, BandwidthMatchesAcrossSizesOnlyIfTheyAreNearOrTheModelsDiffer) {
  const record::Run first = run_with(100);
  record::Run second = run_with(100);
  second.records[0].conditions.set(record::condition::kSizeBytes, 1100);
  EXPECT_EQ(compare_runs(first, second, Rows::headlines).size(), 1);
  EXPECT_EQ(compare_runs(first, second, Rows::all).size(), 2);
  second.records[0].conditions.set(record::condition::kSizeBytes, 2048);
  auto differences = compare_runs(first, second, Rows::headlines);
  EXPECT_EQ(differences.size(), 2);
  EXPECT_TRUE(take_unmatched(differences).at(0).starts_with("Bandwidth is not compared"));
  second.records[0].subject.name = "NVIDIA H200";
  EXPECT_EQ(compare_runs(first, second, Rows::headlines).size(), 1);
}

TEST(Comparison, AGpuThatHasGoneIsNamedAndShiftsNoOther) {
  record::Run first = test::empty_run();
  for (const double value : {100, 200, 300})
    test::add_figure(first, test::add_gpu(first), record::Metric::memory_read, value, "B/s").subject.host = "node7";
  record::Run second = first;
  second.records.erase(second.records.begin());
  second.header.devices.erase(second.header.devices.begin());
  auto differences = compare_runs(first, second, Rows::headlines);
  EXPECT_EQ(take_unmatched(differences).at(0), "Only in A (1), of node7 GPU 0: memory.read.");
  EXPECT_EQ(std::ranges::count(differences, Change::same, &Difference::change), 2);
}

TEST(Comparison, ALoneGpuIsTheReferenceForEachOfSeveral) {
  const record::Run first = run_with(100);
  record::Run second = run_with(100);
  test::add_figure(second, test::add_gpu(second), record::Metric::memory_read, 50, "B/s");
  const auto differences = compare_runs(first, second, Rows::headlines);
  ASSERT_EQ(differences.size(), 2);
  EXPECT_EQ(differences[1].ratio, 0.5);
}

}  // namespace
}  // namespace assay::report
