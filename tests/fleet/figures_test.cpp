#include <random>

#include "fleet/status/trend.hpp"
#include "support/sample_run.hpp"
#include "test_fleet.hpp"

namespace assay::fleet {
namespace {

std::vector<Point> noisy_track(std::mt19937& random, int checks, double noise,
                               const std::function<double(int)>& level) {
  std::normal_distribution<double> normal(1, noise);
  std::vector<Point> points(checks);
  for (int i = 0; i < checks; ++i) points[i] = {static_cast<double>(i), level(i) * normal(random)};
  return points;
}

TEST(FleetTrend, FindsStepsAndDriftsOfAnyAgeAndNothingInNoise) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int onset = 1 + trial % 40;
    const int length = trial % 3 == 0 ? 1 : trial % 3 == 1 ? 4 : 30;
    const auto losing = noisy_track(random, onset + length + trial % 17, 0.001,
                                    [&](int i) { return 1 - 0.03 * std::clamp((i + 1.0 - onset) / length, 0.0, 1.0); });
    EXPECT_TRUE(could_hold_loss(losing) && find_loss(losing, {0.001})) << "trial " << trial;
    EXPECT_FALSE(find_loss(noisy_track(random, 2 + trial % 60, 0.014, [](int) { return 1; }), {0.014}))
        << "trial " << trial;
  }
}

TEST(FleetTrend, ASmallStepInANoisyFigureShowsInTime) {
  std::mt19937 random(5);
  int found = 0;
  for (int trial = 0; trial < 200; ++trial) {
    found += find_loss(noisy_track(random, 52, 0.018, [](int i) { return i < 26 ? 1 : 0.97; }), {0.018}) ? 1 : 0;
    EXPECT_FALSE(find_loss(noisy_track(random, 52, 0.018, [](int) { return 1; }), {0.018})) << "trial " << trial;
  }
  EXPECT_GT(found, 110);
}

TEST(FleetTrend, ALossAfterAGainCountsAndOneThatHasPassedDoesNot) {
  std::mt19937 random(2);
  EXPECT_TRUE(find_loss(noisy_track(random, 52, 0.001, [](int i) { return i >= 16 && i < 32 ? 1.03 : 1; }), {0.001}));
  EXPECT_FALSE(find_loss(noisy_track(random, 30, 0.001, [](int i) { return i >= 20 && i < 29 ? 0.9 : 1; }), {0.001}));
  EXPECT_FALSE(find_loss(noisy_track(random, 30, 0.001, [](int i) { return i == 12 ? 1.1 : 1; }), {0.001}));
}

TEST(FleetTrend, NoiseIsLearntFromLikeGpusAndAChangeToAllOfThemIsNotNoise) {
  std::mt19937 random(3);
  NoisePool pool;
  EXPECT_EQ(pool.noise({.between_checks = 0.015}).deviation, 0.015);
  for (int gpu = 0; gpu < 500; ++gpu) pool.add(noisy_track(random, 4, 0.004, [](int i) { return i < 2 ? 1 : 0.95; }));
  EXPECT_NEAR(pool.noise({}).deviation, 0.004, 0.0005);
  EXPECT_LT(pool.noise({}).tail, 1.3);
}

TEST(FleetTrend, WhereSingleChecksStrayALossTakesTwo) {
  std::mt19937 random(4);
  NoisePool pool;
  for (int gpu = 0; gpu < 500; ++gpu)
    pool.add(noisy_track(random, 7, 0.004, [&](int i) { return gpu % 20 == 0 && i == 3 ? 0.97 : 1; }));
  const auto fallen_for = [&](int checks) {
    return noisy_track(random, 20, 0.0001, [&](int i) { return i < 20 - checks ? 1 : 0.968; });
  };
  EXPECT_FALSE(find_loss(fallen_for(1), pool.noise({})));
  EXPECT_TRUE(find_loss(fallen_for(2), pool.noise({})));
}

TEST(FleetFigures, OneLowCheckIsADoubtAndASecondMakesItAFault) {
  TestFleet fleet;
  const auto add_check = [&](double days, double factor) {
    record::Run run = node_run("node1", days);
    test::scale_figures(run, 1, factor, "memory");
    fleet.add(run);
  };
  add_check(9, 1);
  add_check(8, 0.99);
  EXPECT_THAT(fleet.actions(), IsEmpty());
  add_check(7, 0.965);
  EXPECT_THAT(fleet.actions(), ElementsAre("doubt fleet.behind_past node1 GPU 1"));
  add_check(6, 0.965);
  EXPECT_THAT(fleet.actions(), ElementsAre("fault fleet.behind_past node1 GPU 1"));
  EXPECT_THAT(fleet.first_what(), HasSubstr("memory.read is 3.5% under its own past"));
  fleet.resolve_all();
  add_check(5, 0.965);
  EXPECT_THAT(fleet.actions(), IsEmpty());
  add_check(4, 0.94);
  EXPECT_THAT(fleet.actions(), testing::Contains("doubt fleet.behind_past node1 GPU 1"));
}

TEST(FleetFigures, ALossNamesWhatChangedWithItAndIsOnlyADoubtIfAssayDid) {
  for (const bool did_assay_change : {false, true}) {
    TestFleet fleet;
    fleet.write(node_run("node1", 9, 1));
    for (const double days : {8, 7}) {
      record::Run run = node_run("node1", days, 1);
      (did_assay_change ? run.header.build.version : run.header.devices[0].driver) = "590.2";
      test::scale_figures(run, 0, 0.965, "memory");
      fleet.add(run);
    }
    EXPECT_THAT(fleet.first_what(),
                HasSubstr(did_assay_change ? "assay went from" : "the driver went from 580.1 to 590.2"));
    EXPECT_EQ(fleet.status().exit_code(), did_assay_change ? ExitCode::inconclusive : ExitCode::failed);
  }
}

TEST(FleetFigures, SettledFiguresAreNotSetAgainstTheFirstReleasesUnsettledOnes) {
  for (const bool was_settled : {false, true}) {
    TestFleet fleet;
    for (int check = 0; check < 30; ++check) {
      record::Run run = node_run("node1", 30 - check, 1);
      record::Record& figure = run.records[1];
      figure.conditions.set(record::condition::kTiming, record::Timing::sustained);
      if (check >= 28 || was_settled) figure.detail.set(record::detail::kSettledS, 5);
      if (check >= 28) test::set_figure(figure, 0.96 * *figure.value);
      fleet.write(run);
    }
    fleet.add_all();
    EXPECT_EQ(fleet.actions().size(), was_settled ? 1U : 0U);
  }
}

TEST(FleetFigures, ASlowCardsCaseOutlastsItsReplacement) {
  TestFleet fleet;
  for (const double days : {9, 8, 7, 2}) {
    record::Run run = node_run("node1", days, 1);
    if (days == 8 || days == 7) test::scale_figures(run, 0, 0.965, "memory");
    if (days == 2) test::set_card(run, 0, "GPU-new", "SN-new");
    fleet.add(run);
  }
  EXPECT_THAT(fleet.actions(),
              ElementsAre("note fleet.behind_past node1 GPU-node1-0", "note fleet.swapped node1 GPU 0"));
  const Status status = fleet.status();
  EXPECT_EQ(history_of(fleet.store, status, find_target(status.roster, "SN-node1-0")).faults(), 1U);
}

TEST(FleetFigures, BandwidthIsNotSetAgainstThatOfAnotherArraySize) {
  TestFleet fleet;
  record::Run thorough = node_run("node1", 9, 1);
  thorough.records[0].conditions.set(record::condition::kSizeBytes, 17e9);
  test::scale_figures(thorough, 0, 1.025, "memory");
  fleet.write(thorough);
  fleet.add(node_run("node1", 2, 1));
  EXPECT_THAT(fleet.actions(), IsEmpty());
}

TEST(FleetFigures, AFigureFromABusyGpuIsNotItsHistory) {
  TestFleet fleet;
  fleet.write(node_run("node1", 9));
  record::Run busy = node_run("node1", 8);
  busy.header.devices[0].other_processes = 1;
  test::scale_figures(busy, 0, 0.965);
  fleet.add(busy);
  EXPECT_THAT(fleet.actions(), ElementsAre("doubt device.other_processes node1 GPU 0"));
}

TEST(FleetFigures, AWholeSlowNodeIsBehindItsLikeUnlessItsPowerLimitDiffers) {
  TestFleet fleet;
  for (int node = 0; node < 5; ++node) {
    record::Run run = node_run(fmt::format("node{}", node), 1);
    for (const int gpu : {0, 1}) {
      if (node >= 3) test::scale_figures(run, gpu, 0.96, "memory");
      if (node == 4) run.header.devices[gpu].power_limit_w = run.header.devices[gpu].power_limit_default_w = 500;
    }
    fleet.write(run);
  }
  fleet.add_all();
  EXPECT_THAT(fleet.actions(),
              ElementsAre("doubt fleet.behind_peers node3 GPU 0", "doubt fleet.behind_peers node3 GPU 1"));
  EXPECT_THAT(fleet.first_what(), HasSubstr("4.0% under the median of 8 like GPUs"));
}

}  // namespace
}  // namespace assay::fleet
