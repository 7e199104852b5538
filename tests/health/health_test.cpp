#include "health/health.hpp"

#include <gmock/gmock.h>

#include "record/checked_only.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"
#include "support/sample_run.hpp"

namespace assay::health {
namespace {

using testing::HasSubstr;

// Round known-good figures, so that the tests do not move with the built-in ones.
References round_references() {
  KnownGood known;
  known.by_name["h100sxm"].figures = {
      {.id = record::Metric::memory_read, .value = 3000e9, .unit = "B/s"},
      {.id = record::Metric::tensor_bf16, .value = 900e12, .unit = "FLOP/s"},
      {.id = record::Metric::memory_h2d, .value = 50e9, .unit = "B/s", .advisory = true}};
  return {.known_good = known};
}

class Health : public testing::Test {
 protected:
  record::Record& add_read(double gb_per_s, const std::string& name = test::kH100) {
    return test::add_figure(run, test::add_gpu(run, name), record::Metric::memory_read, gb_per_s * 1e9, "B/s");
  }
  record::Device& device() { return run.header.devices[0]; }
  RunHealth judged() const { return assess(run, round_references()); }
  Line first_line() const { return judged().gpus.at(0).lines.at(0); }

  record::Run run = test::empty_run();
};

TEST_F(Health, WarnsFiveAndFailsTenPerCentUnder) {
  record::Record& read = add_read(0);
  for (const auto& [gb_per_s, grade] : {std::pair{3100, Grade::pass},
                                        {2851, Grade::pass},
                                        {2849, Grade::warn},
                                        {2701, Grade::warn},
                                        {2699, Grade::fail}}) {
    test::set_figure(read, gb_per_s * 1e9);
    EXPECT_EQ(first_line().grade, grade) << gb_per_s;
    EXPECT_EQ(judged().is_healthy(), grade != Grade::fail);
  }
}

TEST_F(Health, ALowClockFailsOnlyWhenThePowerLimitDoesNotExplainIt) {
  record::Record& read = add_read(3000);
  device().sm_clock_max_hz = 2e9;
  device().power_limit_w = device().power_limit_default_w = 72;
  read.sensors = {
      .readings = 40, .power_w = 71, .sm_clock_hz = 800e6, .throttle = std::vector<std::string>{"power_cap"}};
  EXPECT_EQ(judged().grade, Grade::pass);
  read.sensors.power_w = 40;
  EXPECT_EQ(judged().grade, Grade::fail);
  read.sensors.throttle.emplace();
  EXPECT_EQ(judged().grade, Grade::pass) << "an idle GPU";
}

TEST_F(Health, GivesSharesOfTheDatasheetAndOfTheLimit) {
  const int gpu = test::add_gpu(run);
  test::add_figure(run, gpu, record::Metric::tensor_bf16, 989.4e12, "FLOP/s",
                   {{record::condition::kSparsity, record::Sparsity::sparse}})
      .detail.set(record::detail::kLimit, 4 * 989.4e12);
  EXPECT_DOUBLE_EQ(*first_line().of_datasheet, 0.5);
  EXPECT_DOUBLE_EQ(*first_line().of_limit, 0.25);
}

TEST_F(Health, SiblingsAloneCanFailAGpuAndNeverPassOne) {
  add_read(300, "NVIDIA X9000");
  add_read(900, "NVIDIA X9000");
  for (record::Device& each : run.header.devices) each.pin_bandwidth.reset();
  EXPECT_EQ(first_line().grade, Grade::fail);
  EXPECT_EQ(first_line().basis, Basis::siblings);
  EXPECT_EQ(judged().gpus[1].grade, Grade::inconclusive);
}

TEST_F(Health, ABusyGpuIsInconclusiveUnlessItsOutputIsWrong) {
  record::Record& read = add_read(1400);
  read.sensors.other_processes = 1;
  EXPECT_EQ(judged().grade, Grade::inconclusive);
  EXPECT_THAT(first_line().reason, HasSubstr("another process"));
  EXPECT_TRUE(judged().misses().empty());
  read.withhold(record::Status::timed_out, "it was late");
  EXPECT_EQ(judged().grade, Grade::inconclusive);
  read.withhold(record::Status::wrong_output, "a word is wrong");
  EXPECT_EQ(judged().grade, Grade::fail);
}

TEST_F(Health, AMissCountsOnlyIfItRepeats) {
  record::Record repeat = add_read(2000);
  EXPECT_EQ(judged().misses().size(), 1);
  repeat.detail.set(record::detail::kAttempt, 2);
  const record::Run first_try = run;
  const auto after = [&](const record::Record& second) {
    record::Run both = first_try;
    both.records.push_back(second);
    return assess(record::parse_run(test::stored_form(both), "run"), round_references()).grade;
  };
  EXPECT_EQ(after(repeat), Grade::fail);
  test::set_figure(repeat, 3000e9);
  EXPECT_EQ(after(repeat), Grade::pass);
  repeat.withhold(record::Status::skipped, "no memory");
  EXPECT_EQ(after(repeat), Grade::fail);
}

TEST_F(Health, AnUnsettledFigureCanMissAKnownGoodOneButNotPassOrServeAsOne) {
  record::Record& rate = test::add_figure(run, test::add_gpu(run), record::Metric::tensor_bf16, 920e12, "FLOP/s",
                                          {{record::condition::kTiming, record::Timing::sustained}});
  EXPECT_EQ(first_line().grade, Grade::none);
  const test::TempDir folder;
  const std::string old = folder.write("old.jsonl", test::stored_form(run));
  EXPECT_THAT(test::input_error_of([&] { load_known_good(old); }), HasSubstr("no ceilings"));
  rate.value = 700e12;
  EXPECT_EQ(first_line().grade, Grade::fail);
  rate.value = 920e12;
  rate.detail.set(record::detail::kSettledS, 2);
  EXPECT_EQ(first_line().grade, Grade::pass);
}

TEST_F(Health, ASliceIsHeldToItsShare) {
  add_read(1480, "NVIDIA H100 80GB HBM3 MIG 3g.40gb");
  test::add_figure(run, 0, record::Metric::tensor_bf16, 300e12, "FLOP/s");
  device().mig = true;
  device().sm_count = 66;
  device().memory_bytes = 42'000'000'000;
  const GpuHealth slice = judged().gpus[0];
  EXPECT_EQ(slice.lines[0].expected, 1500e9);
  EXPECT_EQ(slice.lines[0].grade, Grade::pass);
  EXPECT_EQ(slice.lines[1].expected, 450e12);
  EXPECT_EQ(slice.lines[1].grade, Grade::fail);
  EXPECT_TRUE(slice.findings.empty());
}

TEST_F(Health, OnlyAProvenFigureWithinItsLimitPasses) {
  record::Record& read = add_read(3100);
  read.evidence.correct = record::Proof::not_run;
  EXPECT_EQ(first_line().grade, Grade::inconclusive);
  read.evidence.correct = record::Proof::pass;
  read.detail.set(record::detail::kLimit, 2900e9);
  EXPECT_EQ(first_line().grade, Grade::fail);
  read.withhold(record::Status::skipped, "no time");
  EXPECT_EQ(first_line().grade, Grade::inconclusive);
  read.withhold(record::Status::timed_out, "it hung");
  EXPECT_EQ(first_line().grade, Grade::fail);
}

TEST_F(Health, SweepPointsAndAUsersOwnSizesAreNotHeldToTheCeiling) {
  record::Record& read = add_read(100);
  for (const record::Detail& detail :
       {record::Detail{{record::detail::kHeadline, false}}, record::Detail{{record::detail::kCustom, true}}}) {
    read.detail = detail;
    EXPECT_EQ(first_line().grade, Grade::none);
    EXPECT_FALSE(judged().is_healthy());
  }
}

TEST_F(Health, ACutDamagedOrSelfTestRunIsInconclusive) {
  add_read(3100);
  const record::Run whole = run;
  run.end.reset();
  EXPECT_EQ(judged().grade, Grade::inconclusive);
  run = whole;
  run.damage = "line 9";
  EXPECT_EQ(judged().grade, Grade::inconclusive);
  run = whole;
  run.header.injected_fault = "trap";
  EXPECT_EQ(first_line().grade, Grade::none);
}

TEST_F(Health, AGpuThatWasListedAndGaveNothingIsInconclusive) {
  add_read(3100);
  test::add_gpu(run);
  EXPECT_EQ(judged().gpus.size(), 2);
  EXPECT_FALSE(judged().is_healthy());
}

TEST_F(Health, NamesTheLikelyCause) {
  record::Record& read = add_read(2000);
  EXPECT_THAT(first_line().reason, HasSubstr("33.3% under the known-good 3,000 GB/s. Likely cause: none"));
  read.sensors = {.temperature_c = 91, .throttle = std::vector<std::string>{"hardware_thermal"}};
  EXPECT_THAT(first_line().reason, HasSubstr("thermal throttling at 91 C"));
  read.sensors = {};
  device().row_remaps = {.pending = true};
  EXPECT_THAT(first_line().reason, HasSubstr("remap is pending"));
}

TEST_F(Health, ANarrowLinkExplainsSlowTransfersAndFails) {
  test::add_figure(run, test::add_gpu(run), record::Metric::memory_h2d, 12e9, "B/s");
  device().pcie.width = 4;
  EXPECT_EQ(judged().grade, Grade::fail);
  EXPECT_THAT(first_line().reason, HasSubstr("x4 of x16"));
}

TEST_F(Health, MemoryErrorsFailAFastGpuAndUnreadSensorsDoNot) {
  add_read(3100);
  device().ecc = {};
  device().pcie = {.max_width = 16};
  device().power_limit_w.reset();
  EXPECT_EQ(judged().grade, Grade::pass);
  device().ecc = {.uncorrected = 2};
  const Json verdict = verdict_lines(run, round_references()).back();
  EXPECT_EQ(verdict["id"], "device.ecc");
  EXPECT_EQ(verdict["verdict"], "fail");
  EXPECT_EQ(judged().grade, Grade::fail);
}

TEST_F(Health, ATrustedRunOrAFileServesAsKnownGood) {
  const test::TempDir folder;
  record::Record& read = add_read(1000, "NVIDIA X9000");
  const std::string yaml = "gpus: {NVIDIA X9000: {source: ours, figures: [{id: memory.read, value: 1 TB/s}]}}";
  for (const std::string& file :
       {folder.write("good.jsonl", test::stored_form(run)), folder.write("good.yaml", yaml)}) {
    const References references{.known_good = load_known_good(file)};
    read.value = 990e9;
    EXPECT_EQ(assess(run, references).grade, Grade::pass);
    read.value = 800e9;
    EXPECT_EQ(assess(run, references).grade, Grade::fail);
  }
  const std::string empty = folder.write("empty.jsonl", test::stored_form(test::empty_run()));
  EXPECT_THAT(test::input_error_of([&] { load_known_good(empty); }), HasSubstr("no ceilings"));
}

TEST(KnownGoodFigures, BelongToCataloguedGpusAndLieUnderTheirDatasheets) {
  for (const auto& [id, known] : builtin_known_good().by_name) {
    const MeasuredGpu gpu{.spec = hardware::builtin_gpus().at(id)};
    for (const KnownFigure& figure : known.figures) {
      const auto rated = gpu.rated_figure({.id = figure.id, .conditions = figure.conditions, .unit = figure.unit});
      EXPECT_LE(figure.value, 1.05 * rated.value_or(figure.value)) << id << " " << figure.id.text();
    }
  }
}

TEST(HardwareXid, FailsTheGpu) {
  record::Run run = test::sample_run();
  test::add_figure(run, 0, record::Metric::event_xid, 1, "count").conditions.set(record::condition::kCode, 31);
  EXPECT_NE(assess(run, {}).grade, Grade::fail);
  run.records.back().conditions.set(record::condition::kCode, 79);
  EXPECT_EQ(assess(run, {}).grade, Grade::fail);
}

TEST_F(Health, AFigureThatItsSamplesDoNotBearOutNeverPasses) {
  record::Record& read = add_read(2000);
  read.value = 3100e9;
  for (const bool has_samples : {true, false}) {
    if (!has_samples) read.samples = {};
    EXPECT_EQ(first_line().grade, Grade::inconclusive);
    EXPECT_EQ(judged().gpus.at(0).findings.at(0).kind, FindingKind::contradiction);
  }
}

TEST_F(Health, ADeepPowerCapCountsUnlessTheKnownGoodRunHadItToo) {
  add_read(3100);
  for (const auto& [limit_w, grade] :
       {std::pair{700, Grade::pass}, {600, Grade::warn}, {500, Grade::inconclusive}, {400, Grade::fail}}) {
    device().power_limit_w = limit_w;
    EXPECT_EQ(judged().grade, grade) << limit_w;
  }
  const test::TempDir folder;
  const References golden{.known_good = load_known_good(folder.write("golden.jsonl", test::stored_form(run)))};
  EXPECT_EQ(assess(run, golden).grade, Grade::pass);
  device().power_limit_w = 300;
  EXPECT_EQ(assess(run, golden).grade, Grade::fail);
}

TEST_F(Health, ASlightMissOnABusyGpuIsMeasuredAgain) {
  add_read(2800);
  device().other_processes = 1;
  EXPECT_EQ(first_line().grade, Grade::inconclusive);
  EXPECT_EQ(judged().misses().size(), 1U);
}

TEST_F(Health, OutputsThatWereOnlyCheckedAreNeitherMissedNorAPass) {
  add_read(3100).withhold(record::Status::skipped, std::string(record::kCheckedOnlyReason));
  EXPECT_EQ(judged().grade, Grade::none);
  EXPECT_FALSE(judged().is_healthy());
  EXPECT_THAT(judged().gpus.at(0).summary, HasSubstr("checked and right: 1"));
}

}  // namespace
}  // namespace assay::health
