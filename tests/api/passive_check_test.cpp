// The rules on typed readings of an invented node. Nothing here stands in for the driver.

#include "api/passive/passive_check.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "health/device_findings.hpp"
#include "report/node/check_metrics.hpp"
#include "run/passive/readings.hpp"
#include "run/passive/this_node.hpp"
#include "support/paths.hpp"

namespace assay::api {
namespace {

using sensors::GpuState;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class PassiveCheck : public testing::Test {
 protected:
  PassiveCheck() {
    for (int index = 0; index < 8; ++index) {
      const std::string address = fmt::format("0000:1{}:00.0", index);
      const sensors::Nvlink link{true, {{record::Metric::gpu_nvlink_recoveries, 0}}};
      node.bus.push_back({address});
      node.gpus.push_back(
          {GpuState{.device = {.uuid = fmt::format("GPU-{}", index),
                               .index = index,
                               .name = "NVIDIA H100 80GB HBM3",
                               .pci_address = address,
                               .memory_bytes = std::int64_t{81559} << 20,
                               .pcie = {.generation = 1, .max_generation = 5, .width = 16, .max_width = 16},
                               .ecc = {true, 0, 0}},
                    .utilization_percent = 0,
                    .conditions = {{"GPU Recovery Action", "None"}, {"Fabric Status", "Success"}},
                    .links = {.nvlinks = std::vector(18, link)},
                    .processes = std::vector<sensors::GpuProcess>()}});
    }
  }

  GpuState& gpu(int index) { return node.gpus.at(index).value.value(); }

  void add_port(int number, const std::string& state = "4: ACTIVE", int gbit_s = 400, int errors = 0) {
    *node.port_lines.value +=
        fmt::format("{0}state:{1}\n{0}rate:{2} Gb/sec\n{0}counters/symbol_error:{3}\n",
                    fmt::format("/sys/class/infiniband/mlx5_{}/ports/1/", number), state, gbit_s, errors);
  }

  // Through the worker's message, as a live check goes.
  PassiveResult judged() const {
    run::NodeState state = run::node_state_from_json(to_json(run::state_of(node)));
    state.compute_ports = compute_ports;
    return judge_node(std::move(state), request);
  }

  std::string line() const { return report::drain_reason(judged().verdict); }

  run::NodeReadings node{
      .time_s = 1.8e9, .boot_s = 1.8e9 - 1e5, .port_lines = {""}, .kernel = {sensors::KernelMessages()}};
  std::optional<std::set<std::string>> compute_ports;
  PassiveRequest request;
};

TEST_F(PassiveCheck, ASoundNodePassesWithAJobOnIt) {
  gpu(0).processes = {{{77, "python"}}};
  gpu(0).device.other_processes = 1;
  EXPECT_EQ(line(), "assay PASS: 8 GPUs");
  request.expects_idle = true;
  EXPECT_EQ(line(), "assay INCONCLUSIVE: GPU 0 (0000:10:00): in use by python (pid 77) [device.other_processes]");
  gpu(0).processes = {{{5, "nvidia-cuda-mps-server"}}};
  EXPECT_EQ(line(), "assay PASS: 8 GPUs");
  gpu(0).used_memory_bytes = 0x1p35;
  EXPECT_THAT(line(), HasSubstr("not listed here, with 32 GiB"));
  gpu(0).processes.reset();
  EXPECT_THAT(line(), EndsWith("its processes could not be listed [evidence.unread]"));
}

TEST_F(PassiveCheck, EachFaultOfAGpuIsNamedOnce) {
  const std::vector<std::pair<std::function<void(GpuState&)>, std::string>> cases = {
      {[](GpuState& g) { g.device.ecc.uncorrected = 2; }, "FAIL device.ecc"},
      {[](GpuState& g) { g.device.ecc = {}; }, "INCONCLUSIVE evidence.unread"},
      {[](GpuState& g) { g.device.ecc = {false}; }, "INCONCLUSIVE device.ecc_off"},
      {[](GpuState& g) { g.device.row_remaps.failed = true; }, "FAIL device.row_remaps"},
      {[](GpuState& g) { g.device.row_remaps.pending = true; }, "INCONCLUSIVE device.row_remaps"},
      {[](GpuState& g) { g.device.pcie.width = 8; }, "INCONCLUSIVE device.pcie"},
      {[](GpuState& g) { g.device.memory_bytes = std::int64_t{40} << 30; }, "FAIL device.memory"},
      {[](GpuState& g) { g.sensors.clock_events = record::throttle_bit("power_brake"); }, "FAIL device.throttling"},
      {[](GpuState& g) { std::tie(g.device.power_limit_w, g.device.power_limit_default_w) = std::pair(200, 700); },
       "FAIL device.power_limit"},
      {[](GpuState& g) { g.memory_temperature_c = 104; }, "FAIL device.temperature"},
      {[](GpuState& g) { g.links.nvlinks[4].is_up = false; }, "FAIL link.nvlink"},
      {[](GpuState& g) { g.links.nvlinks[4].counts.begin()->second = 1; }, "INCONCLUSIVE link.errors"},
      {[](GpuState& g) { g.conditions["GPU Recovery Action"] = "Reset"; }, "FAIL device.recovery"},
      {[](GpuState& g) { g.conditions["SRAM Threshold Exceeded"] = "Yes"; }, "FAIL device.ecc_lifetime"},
      {[](GpuState& g) { g.conditions["Retired Pages Pending"] = "Yes"; }, "INCONCLUSIVE device.row_remaps"},
      {[](GpuState& g) { g.conditions["Channel Repair Pending"] = "Yes"; }, "INCONCLUSIVE device.row_remaps"},
      {[](GpuState& g) { g.conditions["TPC Repair Pending"] = "Yes"; }, "INCONCLUSIVE device.row_remaps"},
      {[](GpuState& g) { g.conditions["Fabric State"] = "In Progress"; }, "INCONCLUSIVE link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Status"] = "Timeout"; }, "FAIL link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Summary"] = "Unhealthy"; }, "FAIL link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Bandwidth"] = "Degraded"; }, "FAIL link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Route Unhealthy"] = "Yes"; }, "FAIL link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Incorrect Configuration"] = "Yes"; }, "FAIL link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Route Recovery in progress"] = "Yes"; }, "INCONCLUSIVE link.fabric"},
      {[](GpuState& g) { g.conditions["Fabric Access Timeout Recovery"] = "Yes"; }, "INCONCLUSIVE link.fabric"}};
  const GpuState sound = gpu(3);
  for (const auto& [spoil, wanted] : cases) {
    spoil(gpu(3) = sound);
    const PassiveResult result = judged();
    const std::size_t space = wanted.find(' ');
    EXPECT_THAT(report::drain_reason(result.verdict),
                AllOf(StartsWith("assay " + wanted.substr(0, space) + ": GPU 3 (0000:13:00): "),
                      EndsWith("[" + wanted.substr(space + 1) + "]")));
    EXPECT_EQ(result.verdict.problems.size(), 1) << wanted;
  }
}

TEST_F(PassiveCheck, AMissingGpuIsNeverAPass) {
  gpu(7) = {.access = GpuState::Access::lost, .error = "GPU is lost", .device = {.index = 7}};
  EXPECT_EQ(line(), "assay FAIL: GPU 7: the driver has lost it: GPU is lost; 1 more [device.lost device.count]");
  node.gpus.pop_back();
  EXPECT_EQ(line(), "assay FAIL: only 7 of the 8 GPUs on the bus can be used [device.count]");
  node.bus.pop_back();
  EXPECT_THAT(line(), AllOf(StartsWith("assay INCONCLUSIVE: only 7 GPUs"), EndsWith("[device.count]")));
  request.gpus_expected = 8;
  EXPECT_EQ(line(), "assay FAIL: only 7 of 8 GPUs found [device.count]");
  request.gpus_expected = 7;
  EXPECT_EQ(line(), "assay PASS: 7 GPUs");
}

TEST_F(PassiveCheck, GpusThatACgroupHidesAreNotMissing) {
  for (int index = 4; index < 8; ++index) gpu(index) = {.access = GpuState::Access::hidden};
  EXPECT_EQ(line(), "assay PASS: 4 GPUs");
  request.gpus_expected = 8;
  EXPECT_EQ(line(), "assay INCONCLUSIVE: a container or a cgroup hides 4 of the node's GPUs [device.driver]");
}

TEST_F(PassiveCheck, AHungDriverIsNotAMissingGpuAndHidesNoFault) {
  request.gpus_expected = 8;
  node.gpus[2] = {.failure = "did not answer in 20 s"};
  EXPECT_EQ(line(), "assay INCONCLUSIVE: GPU 2: the driver did not answer in 20 s [device.driver]");
  request.waived = {"device.driver"};
  EXPECT_THROW(judged(), InputError);
  request.waived.clear();
  node.bus[2].has_fallen_off = true;
  EXPECT_THAT(line(), StartsWith("assay FAIL: 0000:12:00: a GPU fell off the bus"));
}

TEST_F(PassiveCheck, AWorkerThatHangsOrDiesIsNamed) {
  const auto line_after = [&](const std::string& script) {
    return report::drain_reason(judge_node(run::receive_node_state({"sh", "-c", script}, 0.01), request).verdict);
  };
  request.gpus_expected = 8;
  EXPECT_EQ(line_after("exec sleep 600"), "assay INCONCLUSIVE: the driver did not answer in 10 ms [device.driver]");
  EXPECT_THAT(line_after("exit 1"), EndsWith("died [device.driver]"));
}

TEST_F(PassiveCheck, AnXidHasItsGpuAndItsTime) {
  node.kernel.value->text = "4,900,90000000000,-;NVRM: Xid (PCI:0000:15:00): 13, pid=5, Graphics Exception\n";
  EXPECT_THAT(line(), StartsWith("assay WARN: GPU 5 (0000:15:00): Xid 13"));
  node.kernel.value->text += "4,901,99000000000,-;NVRM: Xid (PCI:0000:16:00): 119, pid=5, Timeout\n";
  EXPECT_EQ(line(), "assay FAIL: GPU 6 (0000:16:00): Xid 119, GSP timeout [device.xid]");
  EXPECT_EQ(judged().verdict.problems[0].finding.time_s, node.time_s - 1000);
  request.waived = {"device.xid"};
  EXPECT_EQ(line(), "assay PASS: 8 GPUs");
}

TEST_F(PassiveCheck, AKernelLogThatWasNotReadIsNotClean) {
  node.kernel.value->lost_until_s = 1e5 - 60;
  EXPECT_THAT(line(), AllOf(StartsWith("assay INCONCLUSIVE"), EndsWith("[evidence.lost_messages]")));
  node.kernel = {.failure = "/dev/kmsg: Operation not permitted"};
  EXPECT_THAT(line(), AllOf(StartsWith("assay INCONCLUSIVE: Xids"), EndsWith("[evidence.unread]")));
}

TEST_F(PassiveCheck, APortThatIsDownFailsOnlyIfItShouldBeUp) {
  add_port(0);
  add_port(1, "1: DOWN");
  EXPECT_THAT(line(), StartsWith("assay INCONCLUSIVE: mlx5_1 is not active"));
  compute_ports = {{"mlx5_0"}};
  EXPECT_THAT(line(), StartsWith("assay WARN: mlx5_1"));
  request.ports = {"mlx5_0", "mlx5_1"};
  EXPECT_THAT(line(), StartsWith("assay FAIL: mlx5_1 is not active"));
  request.ports = {"mlx5_2"};
  EXPECT_EQ(line(), "assay FAIL: mlx5_2 is missing [link.port_down]");
}

TEST_F(PassiveCheck, APlanSaysWhatShouldBeThere) {
  request.plan = "hgx-h100";
  for (int number = 0; number < 7; ++number) add_port(number);
  add_port(7, "4: ACTIVE", 200);
  EXPECT_EQ(line(), "assay FAIL: only 7 of 8 ports are up at 400 Gb/s [link.port_down]");
  add_port(8);
  EXPECT_EQ(line(), "assay PASS: 8 GPUs");
  for (int index = 0; index < 8; ++index) gpu(index).links.nvlinks[0].is_up = false;
  EXPECT_THAT(line(), StartsWith("assay FAIL: no GPU has more than 17 of its 18 NVLinks"));
  request.plan = "hgx-h200";
  EXPECT_THAT(line(), HasSubstr("device.model"));
}

TEST_F(PassiveCheck, TheLineIsFitForAScheduler) {
  request.expects_idle = true;
  gpu(0).processes = {{{1, "\"a|b\"\n\xC3\xA9" + std::string(500, 'x')}}};
  EXPECT_THAT(line(), AllOf(HasSubstr("'a/b' ?xx"), EndsWith("x... [device.other_processes]"), testing::SizeIs(205)));
}

TEST_F(PassiveCheck, ItsRunReadsBackWithTheSameFindingsAndReplacesNothing) {
  const test::TempDir folder;
  request.gpus_expected = 9;
  gpu(1).device.ecc.uncorrected = 1;
  const PassiveResult result = judged();
  const std::string file = write_passive_run(result, folder.path("runs/"));
  const record::Run stored = record::read_run(file);
  EXPECT_TRUE(stored.is_complete());
  EXPECT_EQ(health::findings_of(stored, hardware::builtin_gpus()).size(), 2);
  EXPECT_THROW(write_passive_run(result, file), InputError);
  EXPECT_THAT(report::check_metrics(result.verdict, stored).text(),
              AllOf(HasSubstr(R"(check="passive",verdict="fail"} 1)"),
                    HasSubstr(R"(gpu="GPU-1",finding="device.ecc",severity="fault"} 1)")));
}

}  // namespace
}  // namespace assay::api
