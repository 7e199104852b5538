#include <gmock/gmock.h>

#include "core/csv.hpp"
#include "core/embedded.hpp"
#include "health/health.hpp"
#include "record/traits.hpp"
#include "support/paths.hpp"
#include "support/sample_run.hpp"

namespace assay::health {
namespace {

using record::Metric;
using testing::HasSubstr;

RunHealth without_known_good(const record::Run& run) { return assess(run, {.known_good = {}}); }

// A recorded run's judged figures, under a name that no catalogue or table has.
record::Run as_unknown_gpu(const std::string& file) {
  record::Run run = record::read_run(test::source_path(file));
  std::erase_if(run.records,
                [](const record::Record& record) { return !is_judged(record) || record::is_host_transfer(record); });
  run.header.devices[0].name = "NVIDIA X9000";
  for (record::Record& record : run.records) record.subject.name = "NVIDIA X9000";
  return run;
}

// What the recorded figures would be with the memory, or every SM, this much slower.
record::Run slowed(record::Run run, double memory_share, double clock_share) {
  for (record::Record& record : run.records) {
    if (!record.has_figure()) continue;
    test::set_figure(record, *record.value * (record.unit == "B/s" ? memory_share : clock_share));
    for (const auto key : {record::detail::kLimit, record::detail::kSmClockHz}) {
      if (record.unit != "B/s" && record.detail.has(key)) record.detail.set(key, *record.detail[key] * clock_share);
    }
  }
  return run;
}

TEST(Physics, PassesTheRecordedCardsAndFailsThemSlowed) {
  for (const char* file : {"results/h100.jsonl", "results/h200.jsonl"}) {
    const record::Run run = as_unknown_gpu(file);
    const RunHealth health = without_known_good(run);
    EXPECT_EQ(health.grade, Grade::pass) << file;
    EXPECT_THAT(health.gpus[0].summary, HasSubstr("Judged by physics."));
    EXPECT_EQ(without_known_good(slowed(run, 0.82, 1)).grade, Grade::warn) << file;
    EXPECT_EQ(without_known_good(slowed(run, 0.7, 1)).grade, Grade::fail) << file;
    EXPECT_EQ(without_known_good(slowed(run, 1, 0.75)).grade, Grade::warn) << file;
    EXPECT_EQ(without_known_good(slowed(run, 1, 0.5)).grade, Grade::fail) << file;
  }
}

TEST(PublishedFigures, AreAllOfCataloguedGpus) {
  const CsvTable table = parse_csv(embedded_file("data/published/healthy.csv"), "healthy.csv", {"gpu"});
  for (const CsvRow& row : table.rows) {
    const hardware::GpuSpec* spec = hardware::builtin_gpus().find(row.cells[0]);
    ASSERT_NE(spec, nullptr) << row.cells[0];
    EXPECT_EQ(spec->id, row.cells[0]);
  }
}

class OneFigure : public testing::Test {
 protected:
  record::Record& add(const std::string& gpu, Metric metric, double value, const std::string& unit) {
    run = test::empty_run();
    return test::add_figure(run, test::add_gpu(run, gpu), metric, value, unit);
  }
  record::Device& device() { return run.header.devices[0]; }
  Line line() const { return without_known_good(run).gpus.at(0).lines.at(0); }

  record::Run run;
};

TEST_F(OneFigure, PublishedFiguresJudgeAGpuWithNoKnownGoodOnes) {
  for (const auto& [gpu, healthy] : {std::pair{"NVIDIA A100-SXM4-80GB", 265e12}, {"NVIDIA GeForce RTX 3090", 72e12}}) {
    record::Record& gemm = add(gpu, Metric::gemm_bf16, healthy, "FLOP/s");
    EXPECT_EQ(line().grade, Grade::pass) << gpu;
    EXPECT_EQ(line().basis, Basis::published);
    gemm.value = healthy / 2;
    EXPECT_EQ(line().grade, Grade::fail) << gpu;
  }
}

TEST_F(OneFigure, MemoryThatIsClockedLowIsNotItsOwnYardstick) {
  add("NVIDIA H200 NVL", Metric::memory_read, 2350e9, "B/s");
  device().pin_bandwidth = 2400e9;
  EXPECT_EQ(line().grade, Grade::fail);
}

TEST_F(OneFigure, HalfRateTensorCoresPassOnlyWhereTheDatasheetHasThem) {
  const auto at_half_rate = [&](const std::string& gpu, double sms, double clock_hz) {
    const double limit = 1024 * sms * clock_hz;
    add(gpu, Metric::tensor_bf16, 0.49 * limit, "FLOP/s").detail = {{record::detail::kLimit, limit},
                                                                    {record::detail::kSmClockHz, clock_hz}};
    device().sm_clock_max_hz = clock_hz;
    return line().grade;
  };
  EXPECT_EQ(at_half_rate("NVIDIA GeForce RTX 4090", 128, 2.52e9), Grade::pass);
  EXPECT_EQ(at_half_rate("NVIDIA L40S", 142, 2.52e9), Grade::fail);
}

TEST_F(OneFigure, ThePortableKernelOnHopperIsHeldToItsShareOfThePeak) {
  const double limit = 4096.0 * 132 * 1.8e9;
  record::Record& rate = add(test::kH100, Metric::mma_sync_bf16, 0.65 * limit, "FLOP/s");
  rate.detail = {{record::detail::kLimit, limit}, {record::detail::kSmClockHz, 1.8e9}};
  device().compute_capability = "9.0";
  device().sm_clock_max_hz = 1.98e9;
  EXPECT_EQ(line().grade, Grade::pass);
  rate.value = 0.4 * limit;
  EXPECT_EQ(line().grade, Grade::fail);
}

TEST_F(OneFigure, ALowClockUnderLoadPassesOnlyAtThePowerLimit) {
  record::Record& clock = add("NVIDIA X9000", Metric::load_clock, 1000e6, "Hz");
  device().sm_clock_max_hz = 2040e6;
  clock.sensors.power_w = 695;
  EXPECT_EQ(line().grade, Grade::pass);
  clock.sensors.power_w = 350;
  EXPECT_EQ(line().grade, Grade::fail);
}

TEST_F(OneFigure, AHostLinkAtHalfItsRateOnlyWarns) {
  record::Record& copy = add("NVIDIA X9000", Metric::memory_h2d, 50e9, "B/s");
  copy.conditions.set(record::condition::kHostMemory, "pinned");
  EXPECT_EQ(line().grade, Grade::pass);
  copy.value = 6e9;
  EXPECT_EQ(line().grade, Grade::warn);
}

}  // namespace
}  // namespace assay::health
