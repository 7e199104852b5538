#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "core/file.hpp"
#include "core/text.hpp"
#include "health/rules.hpp"
#include "import/import.hpp"
#include "import/stamp.hpp"
#include "support/paths.hpp"

// Invented lines, in the words of the real tools.
namespace assay::importing {
namespace {

using record::Metric;

// "device.xid fault, host.pcie_error note"
std::string findings_from(const std::string& text) {
  const ImportedFile imported = import_text(text, "log");
  EXPECT_TRUE(imported.is_recognised()) << text;
  std::vector<const record::Record*> records;
  records.reserve(imported.records.size());
  for (const record::Record& record : imported.records) records.push_back(&record);
  std::vector<std::string> words;
  for (const health::Finding& finding : health::findings_in(records)) {
    const std::string word = fmt::format("{} {}", name_of(finding.kind), name_of(finding.severity));
    if (std::ranges::count(words, word) == 0) words.push_back(word);
  }
  return join(words, ", ");
}

std::string kernel_lines(const std::vector<std::string>& messages, int first_minute = 0) {
  std::string log;
  for (const std::string& message : messages) {
    log += fmt::format("2026-03-02T01:{:02}:00+0000 gpu-a kernel: {}\n", first_minute++, message);
  }
  return log;
}

double figure_in(const std::string& text, Metric metric, std::size_t position = 0) {
  return record::select_records(import_text(text, "log").records, metric).at(position)->value.value_or(-1);
}

TEST(KernelFaults, EachKindIsFound) {
  const std::vector<std::pair<std::string, std::string>> lines = {
      {"NVRM: GPU 0000:3a:00.0: RmInitAdapter failed! (0x62:0x40:2028)", "device.start fault"},
      {"nvidia: probe of 0000:3a:00.0 failed with error -1", "device.start fault"},
      {"pcieport 0000:15:01.0: AER: Uncorrectable (Fatal) error message received from 0000:18:00.0",
       "host.pcie_error fault"},
      {"nvidia 0000:18:00.0: PCIe Bus Error: severity=Uncorrected (Non-Fatal), type=Transaction Layer",
       "host.pcie_error doubt"},
      {"pcieport 0000:15:01.0: AER: Corrected error received: 0000:18:00.0", "host.pcie_error note"},
      {"EDAC MC1: 1 UE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0", "host.machine_check fault"},
      {"EDAC MC1: 1 CE memory read error on CPU_SrcID#0_MC#1_Chan#0_DIMM#0", "host.machine_check note"},
      {"{2}[Hardware Error]: event severity: fatal", "host.machine_check fault"},
      {"amdgpu 0000:5d:00.0: amdgpu: 2 uncorrectable hardware errors detected in umc block", "device.amdgpu fault"},
      {"[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, signaled seq=1, emitted seq=3",
       "device.amdgpu fault"},
      {"mlx5_core 0000:1a:00.0: poll_health:971:(pid 0): device's health compromised - reached miss count",
       "link.adapter fault"},
      {"pcieport 0000:15:01.0: pciehp: Slot(3): Link Down", "host.pcie_error doubt"},
      {"infiniband mlx5_0: port 1 link down", "link.flap doubt"},
      {"watchdog: BUG: soft lockup - CPU#12 stuck for 22s!", "host.kernel_crash doubt"},
      {"** 41 printk messages dropped **", "evidence.lost_messages doubt"},
      {"nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 48 LTSSM Fault Up", "link.sxid fault"}};
  for (const auto& [line, expected] : lines) EXPECT_EQ(findings_from(kernel_lines({line})), expected) << line;
}

TEST(KernelFaults, AnOrdinaryBootHasNone) {
  EXPECT_EQ(findings_from(kernel_lines(
                {"Linux version 6.8.0", "mlx5_core 0000:1a:00.0 ibp26s0: Link down",
                 "mlx5_core 0000:1a:00.0 ibp26s0: Link up", "mce: CPU0: Thermal monitoring enabled (TM1)",
                 "pcieport 0000:15:01.0: AER: enabled with IRQ 124",
                 "pcieport 0000:15:01.0: DPC: error containment capabilities: Int Msg #0, RPExt+ PoisonedTLP+",
                 "EDAC MC0: Giving out device to module i10nm_edac controller Intel_10nm Socket#0 IMC#0",
                 "nvidia: module verification failed: signature and/or required key missing - tainting kernel",
                 "mlx5_core 0000:1a:00.0: Port module event: module 0, Cable plugged",
                 "amdgpu 0000:5d:00.0: Direct firmware load for amdgpu/gc_9_4_3_cap.bin failed with error -2",
                 "amdgpu 0000:5d:00.0: amdgpu: 0 uncorrectable hardware errors detected in umc block"})),
            "");
}

TEST(KernelFaults, ALaterFatalXidIsNotHiddenByAHarmlessOneOfTheSameCode) {
  EXPECT_EQ(findings_from(kernel_lines({"NVRM: Xid (PCI:0008:01:00): 145, RLW_RX Nonfatal XC0 i0 Link 00",
                                        "NVRM: Xid (PCI:0008:01:00): 145, RLW_RX Fatal XC0 i0 Link 00"})),
            "device.xid note, device.xid fault");
}

TEST(KernelFaults, ALinkThatDropsOnceIsADoubtAndTwiceAFault) {
  const std::string down = "mlx5_core 0000:1a:00.0 ibp26s0: Link down";
  const std::string up = "mlx5_core 0000:1a:00.0 ibp26s0: Link up";
  EXPECT_EQ(findings_from(kernel_lines({down, up})), "link.flap doubt");
  EXPECT_EQ(findings_from(kernel_lines({down, up, down, up})), "link.flap fault");
}

TEST(KernelFaults, AStormOfCorrectionsIsADoubt) {
  std::string log;
  for (int i = 0; i < 100; ++i)
    log += kernel_lines({"pcieport 0000:15:01.0: AER: Corrected error received: 0000:18:00.0"});
  EXPECT_EQ(findings_from(log), "host.pcie_error doubt");
}

TEST(KernelFaults, ASyslogSpansOtherProgramsLines) {
  EXPECT_EQ(figure_in("Mar  2 01:00:00 gpu-a systemd[1]: Started burn.\nMar  2 01:10:00 gpu-a kernel: burn ends\n",
                      Metric::log_kernel),
            600);
}

TEST(JobFaults, ANetworkErrorIsFoundWithoutATimeout) {
  EXPECT_EQ(findings_from(
                "gpu-a:9:9 [1] net_ib.cc:1 NCCL WARN NET/IB: Got completion from peer 192.0.2.2<1> with status=12\n"),
            "link.nccl_error fault");
  EXPECT_EQ(findings_from("ncclRemoteError: A call failed possibly due to a network error\n"), "link.nccl_error doubt");
  EXPECT_EQ(findings_from("gpu-a:9:9 [1] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB\n"), "");
}

TEST(SmiFaults, EachStateOfTheQueryIsFound) {
  const std::vector<std::pair<std::string, std::string>> sections = {
      {"GPU Recovery Action : None", ""},
      {"GPU Recovery Action : Drain and Reset", "device.recovery fault"},
      {"ECC Mode\nCurrent : Disabled", "device.ecc_off doubt"},
      {"ECC Errors\nVolatile\nDRAM Correctable : 52000", "device.ecc_corrected doubt"},
      {"ECC Errors\nAggregate\nDRAM Correctable : 12\nDRAM Uncorrectable : 0", ""},
      {"ECC Errors\nAggregate\nDRAM Uncorrectable : 9", "device.ecc_lifetime doubt"},
      {"ECC Errors\nAggregate\nSRAM Threshold Exceeded : Yes", "device.ecc_lifetime fault"},
      {"Remapped Rows\nUncorrectable Error : 1", "device.row_remaps note"},
      {"Remapped Rows\nPending : Yes", "device.row_remaps doubt"},
      {"Fabric\nState : N/A\nStatus : N/A", ""},
      {"Fabric\nState : In Progress", "link.fabric doubt"},
      {"Fabric\nState : Completed\nHealth\nBandwidth : Degraded", "link.fabric fault"},
      {"Clocks Event Reasons Counters\nHW Thermal Slowdown : 91000000 us", "device.throttling doubt"},
      {"Temperature\nMemory Current Temp : 101 C", "device.temperature fault"}};
  for (const auto& [section, expected] : sections) {
    EXPECT_EQ(findings_from("Attached GPUs : 1\nGPU 00000000:18:00.0\n" + section + "\n"), expected) << section;
  }
}

TEST(SmiFaults, ALowPcieGenerationCountsOnlyUnderLoad) {
  const auto log = [](int utilization) {
    std::string text = "index, utilization.gpu [%], pcie.link.gen.current, pcie.link.gen.max\n";
    for (int row = 0; row < 5; ++row) text += fmt::format("0, {} %, 1, 5\n", utilization);
    return text;
  };
  EXPECT_EQ(findings_from(log(0)), "");
  EXPECT_EQ(findings_from(log(100)), "device.pcie fault");
}

TEST(SmiFaults, TheMaskOfReasonsAndComplaintsAreRead) {
  const std::string header = "index, power.draw [W], clocks_throttle_reasons.active\n";
  EXPECT_EQ(findings_from(header + "0, 690 W, 0x0000000000000004\n"), "");
  EXPECT_EQ(findings_from("# gpu pwr tviol\n0 400 100\n0 400 100\n0 400 100\n"), "device.throttling fault");
  EXPECT_EQ(findings_from(header + "0, 390 W, 0x0000000000000080\n"), "device.throttling fault");
  EXPECT_EQ(findings_from(header + "0, 690 W, 0x4\n1, [GPU requires reset], [GPU requires reset]\n"),
            "device.recovery fault");
}

std::string diag_table(const std::string& stress_rows) {
  return "| Diagnostic | Result |\n|----- Deployment -----+-----|\n| software | Pass |\n+----- Hardware -----+-----+\n"
         "| memory | Pass |\n| diagnostic | Pass |\n+----- Integration -----+-----+\n| pcie | Pass |\n"
         "+----- Stress -----+-----+\n| targeted_stress | Pass |\n" +
         stress_rows + "+-----+-----+\n";
}

TEST(DcgmFaults, ALevelCountsOnlyIfItsTestsRan) {
  const std::string power = "| targeted_power | Pass |\n";
  EXPECT_EQ(figure_in(diag_table(""), Metric::dcgm_level), 2);
  EXPECT_EQ(figure_in(diag_table(power + "| EUD Test | Skip - All |\n"), Metric::dcgm_level), 3);
  EXPECT_EQ(figure_in(diag_table(power + "| memtest | Pass |\n| pulse_test | Pass |\n"), Metric::dcgm_level), 4);
  EXPECT_EQ(figure_in(diag_table(power + "| | GPU1: Skip |\n"), Metric::dcgm_level), 2);
  EXPECT_EQ(findings_from(diag_table(power + "| EUD Test | Skip - All |\n")), "");
  EXPECT_EQ(findings_from("Error: Unable to complete diagnostic for group 0. Return: (-37)\n"), "test.dcgm doubt");
  EXPECT_EQ(findings_from(diag_table("| targeted_power | Skip |\n")), "test.dcgm_skipped doubt");
  EXPECT_EQ(findings_from(diag_table(power + "| Warning: GPU1 | It ran hot |\n")), "test.dcgm doubt");
  EXPECT_EQ(findings_from("| GPU Memory | Pass - GPUs: 1 |\n|  | Fail - GPU: 0 |\n"),
            "test.dcgm fault, evidence.cut_off doubt");
}

std::string burn_log(int second_gpus_early_rate, int minutes_a_step) {
  std::string log = "Burning for 300 seconds.\n";
  for (int step = 1, second_count = 0; step <= 5; ++step) {
    const int rate = step < 5 ? second_gpus_early_rate : 50'000;
    second_count += rate / 20;
    log += fmt::format(
        "{}.0%  proc'd: {} (50000 Gflop/s) - {} ({} Gflop/s)   errors: 0 - 0   temps: 70 C - 70 C\n"
        "\tSummary at:   Mon Mar  2 01:{:02}:00 UTC 2026\n",
        20 * step, 2500 * step, second_count, rate, step * minutes_a_step);
  }
  return log + "Tested 2 GPUs:\n\tGPU 0: OK\n\tGPU 1: OK\n";
}

TEST(BurnFaults, TheRateIsThatOfTheWholeBurn) {
  EXPECT_EQ(findings_from(burn_log(50'000, 1)), "");
  EXPECT_NEAR(figure_in(burn_log(20'000, 1), Metric::burn_compute, 1), 26e12, 1e9);
  EXPECT_EQ(findings_from(burn_log(20'000, 1)), "device.slow fault");
}

TEST(BurnFaults, AHeaderLongerThanTheStampsIsAContradiction) {
  const std::string log = replace_all(burn_log(50'000, 1), "300 seconds", "3600 seconds");
  EXPECT_EQ(findings_from(log), "evidence.contradiction doubt");
  EXPECT_EQ(figure_in(log, Metric::burn_duration), 300);
}

TEST(TimeZones, ANameIsReadUnlessItIsAmbiguous) {
  const double noon_s = stamp_of("Mon Mar  2 12:00:00 UTC 2026").seconds;
  EXPECT_EQ(stamp_of("Mon Mar  2 01:00:00 PM CET 2026").seconds, noon_s);
  EXPECT_EQ(stamp_of("Mon Mar  2 04:00:00 PST 2026").seconds, noon_s);
  EXPECT_EQ(stamp_of("Mon Mar  2 15:00:00 MSK 2026").seconds, noon_s);
  EXPECT_EQ(stamp_of("Mon Mar  2 16:00:00 +04 2026").seconds, noon_s);
  EXPECT_FALSE(stamp_of("Mon Mar  2 20:00:00 CST 2026").zone.offset_s);
}

using Examples = std::vector<std::pair<std::string, std::string>>;

TEST(KernelFaults, OtherWordingsAreFound) {
  const Examples lines = {
      {"NVRM: GPU6 _kgspBootGspRm: unexpected WPR2 already up, cannot proceed with booting GSP", "device.start fault"},
      {"NVRM: The NVIDIA probe routine was not called for 1 device(s).", "device.start fault"},
      {"nvidia 0000:3a:00.0: Unable to change power state from D3cold to D0, device inaccessible", "device.lost fault"},
      {"nvidia-uvm: uvm encountered global fatal error 0x60, requiring os reboot to recover.", "device.recovery fault"},
      {"NVRM: Xid (PCI:0000:18:00): 43, pid=1, name=x, channel 0x00000002 caused by Xid 48", "device.xid fault"},
      {"pcieport 0000:15:01.0: pciehp: Slot(4): Card not present", "host.pcie_error doubt"},
      {"NMI: PCI system error (SERR) for reason a1 on CPU 0.", "host.pcie_error fault"},
      {"EDAC MC2: 4800 CE memory read error on CPU_SrcID#0_MC#1", "host.machine_check doubt"},
      {"mlx5_core 0000:1a:00.0: Port module event: module 0, Cable unplugged", "link.adapter doubt"},
      {"ib0: transmit timeout: latency 1200 msecs", "link.adapter doubt"},
      {"amdgpu 0000:18:00.0: amdgpu: qcm fence wait loop timeout expired", "device.amdgpu fault"},
      {"amdgpu 0000:18:00.0: amdgpu: 6000 correctable hardware errors detected in umc block",
       "device.ecc_corrected doubt"},
      {"amdgpu 0000:18:00.0: amdgpu: WARN: GPU thermal throttling temperature reached", "device.throttling doubt"},
      {"[drm:amdgpu_device_fw_loading [amdgpu]] *ERROR* hw_init of IP block <psp> failed -22", "device.start fault"},
      {"kernel BUG at mm/slub.c:408!", "host.kernel_crash doubt"},
      {"printk: 312 messages suppressed", "evidence.lost_messages doubt"},
      {"kauditd_printk_skb: 12 callbacks suppressed", ""},
      {"ata3: SATA link down (SStatus 4 SControl 300)", ""},
      {"traps: python[123] general protection fault ip:7f sp:7f error:0 in libc.so.6", ""},
      {"mlx5_core 0000:1a:00.0: mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W).", ""},
      {"amdgpu 0000:18:00.0: amdgpu: socket: 0, die: 0, 0 new uncorrectable hardware errors detected", ""}};
  for (const auto& [line, expected] : lines) EXPECT_EQ(findings_from(kernel_lines({line})), expected) << line;
  EXPECT_EQ(findings_from(kernel_lines({"Linux version 6.8.0", lines[5].first, lines[8].first})), "");
}

TEST(KernelFaults, AreFoundWhateverStandsBeforeThem) {
  for (const char* form : {"{}", "1772413200.123456 gpu-a kernel: {}", "[Mar 2 01:00] {}", "[  +0.000012] {}",
                           "812:[   12.000000] {}", "/var/log/kern.log:Mar  2 01:00:00 gpu-a kernel: {}",
                           "<3>1 2026-03-02T01:00:00Z gpu-a kernel - - - {}", "<131>Mar  2 01:00:00 gpu-a kernel: {}",
                           "[Mo Mär  2 01:00:00 2026] {}", "Mar  2 01:00:00 gpu-a kern.err kernel: {}",
                           R"({"__REALTIME_TIMESTAMP":"1772413200000000","_TRANSPORT":"kernel","MESSAGE":"{}"})"}) {
    const std::string line = replace_all(form, "{}", "pcieport 0000:15:01.0: AER: Uncorrected (Fatal) error received");
    EXPECT_EQ(findings_from(line + "\n"), "host.pcie_error fault") << line;
  }
  EXPECT_EQ(findings_from("$ dmesg | grep 'NVRM: Xid ('\n"), "");
}

TEST(KernelFaults, TheJournalsOtherFormsGiveTheirSpan) {
  EXPECT_EQ(figure_in("1772413200.000000 gpu-a kernel: a\n1772413800.000000 gpu-a systemd: b\n", Metric::log_kernel),
            600);
  const std::string entry =
      R"({"__REALTIME_TIMESTAMP":"1772413SECONDS000000","_TRANSPORT":"kernel","MESSAGE":"a \"b\""})"
      "\n";
  EXPECT_EQ(figure_in(replace_all(entry, "SECONDS", "200") + replace_all(entry, "SECONDS", "800"), Metric::log_kernel),
            600);
}

TEST(KernelFaults, ABootIsSeenWithoutItsFirstLine) {
  const auto boots_in = [](const std::string& later) {
    const ImportedFile log = import_text(kernel_lines({"[ 9000.000000] burn starts"}) + later, "log");
    return log.records.at(0).detail[record::detail::kBootsAfterS].value_or(std::vector<std::int64_t>());
  };
  using testing::ElementsAre;
  EXPECT_THAT(boots_in(kernel_lines({"Command line: BOOT_IMAGE=/vmlinuz", "NVRM: loading NVIDIA UNIX"}, 10)),
              ElementsAre(600));
  EXPECT_THAT(boots_in("-- Boot 0123456789abcdef --\n" + kernel_lines({"hello"}, 10)), ElementsAre(600));
  EXPECT_THAT(boots_in(kernel_lines({"[  100.000000] burn ends"}, 10)), ElementsAre(500));
  EXPECT_THAT(boots_in(kernel_lines({"[ 9600.000000] burn ends"}, 10)), ElementsAre());
}

TEST(ToolErrors, CountInAFileThatHoldsNothingElse) {
  const Examples lines = {
      {"Unable to determine the device handle for GPU0000:3A:00.0: Unknown Error", "device.lost fault"},
      {"No devices were found", "device.start doubt"},
      {"WARNING: infoROM is corrupted at gpu 0000:3A:00.0", "device.ecc_lifetime doubt"},
      {"RuntimeError: CUDA error: uncorrectable ECC error encountered", "device.ecc fault"},
      {"HW Exception by GPU node-2 (Agent handle: 0x55) reason :GPU Hang", "device.amdgpu fault"},
      {"| Overall Health            | Failure          |", "test.dcgm fault"},
      {"UCX  ERROR Transport retry count exceeded on mlx5_0:1/IB", "link.nccl_error fault"},
      {"gpu-a:1:2 [0] NCCL WARN NET/IB : mlx5_0:1 Got async event : local catastrophic error", "link.nccl_error fault"},
      {"srun: error: Node failure on gpu-a", "host.kernel_crash doubt"},
      {"  1a | 03/02/2026 | 01:02:00 | Memory #0x87 | Uncorrectable ECC | Asserted", "host.machine_check fault"},
      {"[Mar 02 2026 01:00:00] [ERROR] [tid 12] NVLink initialization failed for NodeId:0", "link.fabric doubt"},
      {"Error: Diagnostic could not be run while DCGM is paused.", "test.dcgm doubt"},
      {"        Remapping Failure Occurred : Yes", "device.row_remaps fault"},
      {"        HW Thermal Slowdown : Active", "device.throttling fault"}};
  for (const auto& [line, expected] : lines) EXPECT_EQ(findings_from(line + "\n"), expected) << line;
  EXPECT_FALSE(
      import_text("We looked for Xid 79 and uncorrectable ECC errors, and found none.\n", "notes").is_recognised());
}

TEST(ToolErrors, OtherListingsOfPortsAndDevicesAreRead) {
  const std::string ports = read_file(test::source_path("tests/import/inputs/port-lists.txt"));
  EXPECT_EQ(findings_from(ports), "link.port_down fault");
  EXPECT_EQ(figure_in(ports, Metric::port_rate, 1), 25e9);
  EXPECT_EQ(figure_in(ports, Metric::port_rate, 2), 0);
  const std::string devices = read_file(test::source_path("tests/import/inputs/lspci.txt"));
  EXPECT_EQ(findings_from(devices), "device.pcie doubt, device.lost fault");
  EXPECT_EQ(findings_from(devices.substr(0, devices.find("3b:00"))), "");
}

TEST(SmiFaults, AnyPartsCountAndASiblingsReadingCount) {
  const auto four_times = [](const std::string& header, const std::string& rows) {
    return header + "\n" + rows + rows + rows + rows;
  };
  const Examples logs = {
      {"index, ecc.errors.uncorrected.volatile.l2_cache\n1, 3\n", "device.ecc fault"},
      {"Index, Temperature GPU, ECC Errors Uncorrected Volatile Total\n1, 40, 3\n", "device.ecc fault"},
      {"index, retired_pages.double_bit.count\n1, 3\n", "device.ecc_lifetime doubt"},
      {"2026/03/02 01:00:00.002, 0, 688.28 W, 12\n2026/03/02 01:00:01.002, 0, 688.28 W, 12\n", "evidence.unread doubt"},
      {four_times("index, utilization.gpu, pcie.link.width.current", "0, 100, 16\n1, 100, 8\n"), "device.pcie fault"},
      {four_times("index, utilization.gpu, pcie.link.gen.current", "0, 100, 5\n1, 0, 1\n"), ""},
      {four_times("index, power.draw, clocks.sm", "0, 690, 1700\n1, 450, 1000\n"), "device.slow doubt"},
      {four_times("index, power.draw, clocks.sm", "0, 350, 1980\n1, 699, 1300\n"), ""}};
  for (const auto& [log, expected] : logs) EXPECT_EQ(findings_from(log), expected) << log;
}

TEST(BurnFaults, EveryStampAndCountMustBearOutTheHeader) {
  // Five readings a minute apart. 2,727 GEMMs take a minute at this rate.
  const auto burn = [](int gemms_a_step, const std::array<const char*, 5>& minutes) {
    std::string log = "Burning for 300 seconds.\n";
    for (int step = 1; step <= 5; ++step) {
      log += fmt::format(
          "{}.0%  proc'd: {} (50000 Gflop/s)   errors: 0   temps: 70 C \n\tSummary at:   Mon Mar  2 {} UTC 2026\n",
          20 * step, gemms_a_step * step, minutes.at(step - 1));
    }
    return findings_from(log + "Tested 1 GPUs:\n\tGPU 0: OK\n");
  };
  const std::array honest = {"01:01:00", "01:02:00", "01:03:01", "01:04:00", "01:05:09"};
  EXPECT_EQ(burn(2727, honest), "");
  EXPECT_EQ(burn(545, honest), "evidence.contradiction doubt");
  EXPECT_EQ(burn(2727, {"01:01:00", "01:01:12", "01:01:24", "01:01:36", "01:05:00"}), "evidence.contradiction doubt");
  EXPECT_EQ(burn(2727, {"01:00:00", "02:00:00", "03:00:00", "04:00:00", "05:00:00"}), "evidence.contradiction doubt");
}

TEST(TimeZones, ADateIsReadInTheNodesLanguage) {
  const double expected_s = stamp_of("2026-03-03T00:01:00Z").seconds;
  for (const char* date :
       {"Di 3. Mär 01:01:00 CET 2026", "mar. 03 mars 2026 01:01:00 CET", "mar 03 mar 2026 01:01:00 CET",
        "2026年 03月 03日 星期二 08:01:00 HKT", "2026年  3月  3日 火曜日 09:01:00 JST"}) {
    EXPECT_EQ(stamp_of_date_command(date).seconds, expected_s) << date;
  }
}

TEST(Excerpts, GiveWhatTheyHold) {
  const auto reported = [](const std::string& text) {
    return import_text(text, "log").records.at(0).detail[record::detail::kReported];
  };
  EXPECT_EQ(
      reported("  8589934592  2147483648  float  none  0  23598.8  364.00  364.00  0  23666.5  362.96  362.96  0\n"),
      364e9);
  EXPECT_EQ(
      reported(
          "  8589934592  2147483648  float  sum  45144.1  190.28  356.75  5e-07  45070.9  190.59  357.35  5e-07\n"),
      356.75e9);
  EXPECT_THAT(findings_from("| nvbandwidth               | Fail           |\n"), testing::HasSubstr("test.dcgm fault"));
  EXPECT_EQ(figure_in("Port 1:\n\tState: Active\n\tRate: 400\n\tLink layer: InfiniBand\n", Metric::port_rate), 50e9);
  EXPECT_EQ(
      figure_in("┃ Metric ┃ avg ┃ p99 ┃\n│ Time to First Token (ms) │ 1,500.00 │ 1,600.00 │\n"
                "│ Output Token Throughput (tokens/sec) │ 750.00 │ N/A │\n│ Request Count (requests) │ 96.00 │ N/A │\n",
                Metric::serving_ttft),
      1.5);
  EXPECT_EQ(figure_in("┃ Metric ┃ avg ┃ p99 ┃\n│ Output Token Throughput │ 89.00 │ 99.00 │\n│ Per User │ │ │\n"
                      "│ Request Count │ 96.00 │ N/A │\n",
                      Metric::serving_user_throughput),
            89);
}

TEST(SmiFaults, ASlowNvlinkOrAGapInTheListingIsFound) {
  const auto gpu = [](int index, std::string_view links) {
    return fmt::format("GPU {0}: NVIDIA H100 80GB HBM3 (UUID: GPU-{0})\n{1}", index, links);
  };
  const std::string sound = "\t Link 0: 26.562 GB/s\n";
  EXPECT_EQ(findings_from(gpu(0, "") + gpu(1, "") + gpu(0, sound) + gpu(1, sound)), "");
  EXPECT_EQ(findings_from(gpu(0, "") + gpu(1, sound)), "link.nvlink fault");
  EXPECT_EQ(findings_from(gpu(0, sound) + gpu(1, "\t Link 0: 13.281 GB/s\n")), "link.nvlink doubt");
}

TEST(ImportedFaults, APowerLimitIsHeldToItsDefault) {
  const auto csv = [](int limit_w) {
    return fmt::format("index, power.limit [W], power.default_limit [W]\n0, {} W, 700 W\n", limit_w);
  };
  EXPECT_EQ(findings_from(csv(700)), "");
  EXPECT_EQ(findings_from(csv(650)), "device.power_limit note");
  EXPECT_EQ(findings_from(csv(200)), "device.power_limit fault");
  EXPECT_EQ(findings_from("Attached GPUs : 1\nGPU 00000000:18:00.0\n    GPU Power Readings\n"
                          "        Current Power Limit : 500.00 W\n        Default Power Limit : 700.00 W\n"
                          "    Module Power Readings\n        Default Power Limit : 1000.00 W\n"),
            "device.power_limit doubt");
}

}  // namespace
}  // namespace assay::importing
