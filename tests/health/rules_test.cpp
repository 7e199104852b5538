#include "health/rules.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "core/file.hpp"
#include "health/contradictions.hpp"
#include "health/device_findings.hpp"
#include "health/throttling.hpp"
#include "health/xid.hpp"
#include "support/paths.hpp"
#include "support/sample_run.hpp"

namespace assay::health {
namespace {

using record::Metric;
using testing::HasSubstr;

Severity xid_severity(int code, std::string_view message = "") { return severity_of(describe_xid(code, message).kind); }

TEST(Xids, EachCodeThatNvidiaAnswersWithAResetIsAFault) {
  for (const int code : {46, 48, 62, 64, 74, 79, 95, 109, 110, 119, 120, 136, 140, 143, 155, 156, 158, 171, 172}) {
    EXPECT_EQ(xid_severity(code), Severity::fault) << code;
  }
  for (const int code : {13, 31, 43, 45, 68, 106, 137}) EXPECT_EQ(xid_severity(code), Severity::note) << code;
  for (const int code : {63, 92, 121}) EXPECT_EQ(xid_severity(code), Severity::doubt) << code;
  EXPECT_EQ(xid_severity(998), Severity::fault) << "nothing shows an unknown code to be harmless";
}

TEST(Xids, TheMessageCanChangeTheGrade) {
  EXPECT_EQ(xid_severity(149, "NETIR_LINK_EVT  Fatal   XC0 i0 Link 01"), Severity::fault);
  EXPECT_EQ(xid_severity(145, "RLW_SRC_TRACK Nonfatal XC1 i0 Link 03"), Severity::note);
  EXPECT_EQ(xid_severity(154, "GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)"),
            Severity::fault);
  EXPECT_EQ(xid_severity(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"),
            Severity::note);
  EXPECT_EQ(xid_severity(45, "Ch 00000001 caused by previous Xid 149"), Severity::fault);
  EXPECT_EQ(xid_severity(45, "Ch 00000001 caused by previous Xid 31"), Severity::note);
}

TEST(Xids, ASwitchErrorGoesByItsLabelAndItsCode) {
  EXPECT_EQ(severity_of(describe_sxid(12028, true).kind), Severity::fault);
  EXPECT_EQ(severity_of(describe_sxid(12028, false).kind), Severity::note);
  EXPECT_EQ(severity_of(describe_sxid(20012, false).kind), Severity::doubt);
  EXPECT_EQ(severity_of(describe_sxid(23001, false).kind), Severity::fault);
}

TEST(Throttling, AFlickerIsANoteUnlessItProtectsTheHardware) {
  EXPECT_FALSE(throttle_finding("power_cap", {600, 600, 600}));
  EXPECT_EQ(throttle_finding("software_thermal", {1, 600, 600})->severity, Severity::note);
  EXPECT_EQ(throttle_finding("software_thermal", {5, 100, 5})->severity, Severity::note) << "a quarter of a second";
  EXPECT_EQ(throttle_finding("software_thermal", {1, 1, 0})->severity, Severity::doubt);
  EXPECT_EQ(throttle_finding("hardware_slowdown", {30, 600, 600})->severity, Severity::fault);
  EXPECT_EQ(throttle_finding("software_thermal", {120, 86'400, 86'400})->severity, Severity::fault);
  EXPECT_EQ(throttle_finding("power_brake", {1, 86'400, 86'400})->severity, Severity::fault);
}

TEST(Throttling, AClampIsALowClockThatThePowerLimitDoesNotExplain) {
  EXPECT_TRUE(is_clamped({.sm_clock_hz = 345e6, .is_working = true}));
  EXPECT_FALSE(is_clamped({.sm_clock_hz = 345e6}));
  EXPECT_TRUE(is_clamped({900e6, 1980e6, 300, 700, true}));
  EXPECT_FALSE(is_clamped({900e6, 2040e6, 72, 72, true})) << "a small card at its limit";
}

TEST(Stragglers, ASlowMajorityIsCaughtToo) {
  const auto stragglers = [](const std::vector<double>& rates) {
    std::vector<record::Record> records;
    std::vector<const record::Record*> pointers;
    records.reserve(rates.size());
    pointers.reserve(rates.size());
    for (const double rate : rates) {
      records.push_back({.id = Metric::burn_compute, .value = rate, .unit = "FLOP/s"});
      pointers.push_back(&records.back());
    }
    return stragglers_in(pointers).size();
  };
  EXPECT_EQ(stragglers({100, 97, 95, 102}), 0);
  EXPECT_EQ(stragglers({100, 85}), 1);
  EXPECT_EQ(stragglers({100, 50, 50, 50}), 3);
}

TEST(Findings, ALinkCounterCountsByHowFarItRose) {
  const auto after_rise = [](Metric counter, int rise) {
    return finding_in({.id = counter, .value = 5000, .detail = {{record::detail::kRise, rise}}});
  };
  EXPECT_FALSE(after_rise(Metric::gpu_pcie_replays, 0));
  EXPECT_EQ(after_rise(Metric::gpu_nvlink_crc_errors, 7)->severity, Severity::note);
  EXPECT_EQ(after_rise(Metric::gpu_nvlink_crc_errors, 4000)->severity, Severity::doubt);
  EXPECT_EQ(after_rise(Metric::gpu_nvlink_recoveries, 1)->severity, Severity::doubt);
}

TEST(Findings, SurviveBeingStored) {
  const Finding finding = make_finding(FindingKind::fabric, Severity::doubt, "it is recovering");
  const auto read = finding_in(record::record_from_json(to_json(to_record(finding)), {}));
  EXPECT_EQ(read->kind, FindingKind::fabric);
  EXPECT_EQ(read->severity, Severity::doubt);
  EXPECT_EQ(read->what, "it is recovering");
}

TEST(Findings, EachKindIsInTheManual) {
  const std::string manual = read_text_file(test::source_path("docs/health.md"), 1 << 20);
  for (const FindingKindInfo& kind : finding_kinds())
    EXPECT_THAT(manual, HasSubstr("`" + std::string(kind.name) + "`"));
}

TEST(Findings, TheRecordedHealthyGpusHaveNone) {
  for (const char* name : {"results/h100-quick.jsonl", "results/h100-portable.jsonl", "results/h100-thorough.jsonl",
                           "results/h200-quick.jsonl", "results/h200-portable.jsonl", "results/cluster/burn-80.jsonl",
                           "results/cluster/burn-8m.jsonl"}) {
    for (const Finding& finding : findings_of(record::read_run(test::source_path(name)), hardware::builtin_gpus())) {
      ADD_FAILURE() << name << ": " << finding.what;
    }
  }
}

TEST(Findings, ALowPcieGenerationCountsOnlyIfTransfersBearItOut) {
  const auto findings_at = [](double bandwidth) {
    record::Run run = test::sample_run();
    run.header.devices[0].pcie = {.generation = 1, .max_generation = 5, .width = 16, .max_width = 16};
    std::erase_if(run.records, [](const record::Record& record) { return record.id == Metric::memory_h2d; });
    test::add_figure(run, 0, Metric::memory_h2d, bandwidth, "B/s");
    return findings_of(run, {}).size();
  };
  EXPECT_EQ(findings_at(3.2e9), 1);
  EXPECT_EQ(findings_at(54e9), 0);
}

TEST(Findings, ThePcieGenerationIsTheOneUnderLoad) {
  record::Run run = test::sample_run();
  run.header.devices[0].pcie = {.generation = 1, .max_generation = 5, .width = 16, .max_width = 16};
  std::erase_if(run.records, [](const record::Record& record) { return record.id == Metric::memory_h2d; });
  test::add_figure(run, 0, Metric::memory_h2d, 13e9, "B/s").sensors = {.readings = 2, .pcie_generation = 3};
  const std::vector<Finding> findings = findings_of(record::parse_run(test::stored_form(run), "run.jsonl"), {});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].what, testing::HasSubstr("generation 3 of 5"));
}

TEST(Findings, ASlowdownThatOnlyTheTelemetrySawIsAFault) {
  record::Run run = test::sample_run();
  const std::string uuid = run.header.devices[0].uuid;
  for (int second = 0; second < 100; ++second) {
    add_sample(run.histories, {.time_s = 1.8e9 + second, .gpu = uuid, .clock_events = second == 50 ? 0x48 : 0x4});
  }
  const std::vector<Finding> findings = findings_of(run, {});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].severity, Severity::fault);
  EXPECT_THAT(findings[0].what, HasSubstr("hardware_thermal"));
}

TEST(Contradiction, AFigureMustFollowFromItsSamples) {
  record::Record gemm{
      .id = record::Metric::gemm_bf16, .unit = "FLOP/s", .samples = {.timed = {400, 700, 700, 700, 900}}};
  for (const auto& [value, is_sound] : {std::pair{700.0, true}, {633.0, true}, {900.0, false}, {400.0, false}}) {
    gemm.value = value;
    EXPECT_EQ(!contradiction_in(gemm), is_sound) << value;
  }
}

TEST(Contradiction, NoRunFromRealHardwareHasOne) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(test::source_path("results"))) {
    if (file.path().extension() != ".jsonl") continue;
    for (const Finding& finding : contradictions_in(record::read_run(file.path(), [](const record::Telemetry&) {})))
      ADD_FAILURE() << file.path() << ": " << finding.what;
  }
}

}  // namespace
}  // namespace assay::health
