// Racks that share one NVLink domain, nodes with spare ports, AMD's GPUs, and versions.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "accept/delivery.hpp"
#include "accept/plan/version.hpp"
#include "core/text.hpp"

namespace assay::accept::fixture {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Delivery delivery_for(std::string_view cluster, std::string_view criteria) {
  Delivery delivery;
  delivery.files.clear();
  delivery.plan = fmt::format("name: n\ncluster: {{{}}}\nstages: [{{name: s, criteria: [{}]}}]\n", cluster, criteria);
  return delivery;
}

std::string nccl_log_of(std::string_view gpu, const std::vector<std::string>& hosts, int gpus, double busbw_gb_s) {
  return replace_all(nccl_log(hosts, gpus, busbw_gb_s), kH100, gpu);
}

constexpr std::string_view kTwoTrays = "gpu: gb200, nodes: 2, gpus_per_node: 4, nics_per_node: 1, nic_speed: 400 Gbps";

TEST(NvlinkDomain, TraysOutrunTheirPortsUnlessThePlanSaysTheyAreApart) {
  Delivery delivery = delivery_for(kTwoTrays, "{metric: nccl.all_reduce, require: 800 GB/s}");
  delivery.files["a.log"] = nccl_log_of("NVIDIA GB200", {"t1", "t2"}, 4, 838);
  EXPECT_EQ(delivery.judged().outcome(), Outcome::pass);
  delivery.edit_plan("nodes: 2", "nvlink_domain: 4, nodes: 2");
  EXPECT_EQ(delivery.judged().outcome(), Outcome::inconclusive);
}

TEST(NvlinkDomain, EveryDomainNeedsItsOwnRun) {
  Delivery delivery = delivery_for("gpu: gb200, nodes: 4, gpus_per_node: 4, nvlink_domain: 8",
                                   "{metric: nccl.all_reduce, scope: every domain, require: 800 GB/s}");
  delivery.files["a.log"] = nccl_log_of("NVIDIA GB200", {"t1", "t2"}, 4, 838);
  delivery.files["b.log"] = nccl_log_of("NVIDIA GB200", {"t2", "t3"}, 4, 839);
  EXPECT_EQ(delivery.judged().outcome(), Outcome::inconclusive);
  delivery.files["b.log"] = nccl_log_of("NVIDIA GB200", {"t3", "t4"}, 4, 839);
  EXPECT_EQ(delivery.judged().outcome(), Outcome::pass);
}

TEST(NvlinkDomain, ASlowPairAcrossTraysFails) {
  Delivery delivery =
      delivery_for("gpu: gb200, nodes: 2, gpus_per_node: 2", "{metric: p2p.bandwidth, require: 750 GB/s}");
  const auto log = [](int across) {
    std::string text = "nvbandwidth Version: v0.8\n";
    for (int rank = 0; rank < 4; ++rank)
      text += fmt::format("Process {} (t{}): device {}: NVIDIA GB200 (0008:01:00)\n", rank, rank / 2, rank % 2);
    return text + fmt::format(
                      "Running multinode_device_to_device_memcpy_write_ce.\nmemcpy CE GPU(row) -> GPU(column) "
                      "bandwidth (GB/s)\n"
                      "0 1 2 3\n0 N/A 800 800 {}\n1 800 N/A 800 800\n2 800 800 N/A 800\n3 800 800 800 N/A\n"
                      "SUM multinode_device_to_device_memcpy_write_ce {}\n",
                      across, 8800 + across);
  };
  delivery.files["a.log"] = log(800);
  EXPECT_EQ(delivery.judged().outcome(), Outcome::pass);
  delivery.files["a.log"] = log(400);
  EXPECT_EQ(delivery.verdict("p2p.bandwidth").worst, "t0 GPU 0 > t1 GPU 1");
  EXPECT_EQ(delivery.judged().outcome(), Outcome::fail);
}

TEST(NvlinkDomain, ARingCannotOutrunTheNetwork) {
  Delivery delivery;
  delivery.files["nccl.log"] = nccl_log({"gpu-a", "gpu-b"}, 2, 120);
  EXPECT_EQ(delivery.verdict("inter").outcome, Outcome::pass);
  delivery.files["declared.yaml"] += "- {files: nccl.log, algorithm: ring}\n";
  EXPECT_EQ(delivery.verdict("inter").outcome, Outcome::inconclusive);
}

TEST(NvlinkDomain, ANodeWhoseGpusAllLackLinksFails) {
  Delivery delivery;
  delivery.files["node1/nvlink.txt"] =
      "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-1-0)\nNVML: Unable to retrieve NVLink information as all links are "
      "inActive\n";
  EXPECT_THAT(findings_in(delivery.judged()), ElementsAre(HasSubstr("0 of its 18 NVLinks")));
}

TEST(GpuNames, VendorsOtherNamesPassAndOtherModelsDoNot) {
  const std::tuple<const char*, const char*, Outcome> names[] = {
      {"gb200", "HGX GB200", Outcome::pass},
      {"gb200", "NVIDIA Graphics Device", Outcome::pass},
      {"mi300x", "AMD Instinct MI300X VF", Outcome::pass},
      {"mi300x", "AMD Instinct MI300X OAM: 750W SKU", Outcome::pass},
      {"gb200", "NVIDIA B200", Outcome::inconclusive},
      {"mi300x", "AMD Instinct MI300A", Outcome::inconclusive}};
  for (const auto& [gpu, name, outcome] : names) {
    Delivery delivery = delivery_for(fmt::format("gpu: {}, nodes: 1, gpus_per_node: 4", gpu),
                                     "{metric: nccl.all_reduce, require: 100 GB/s}");
    delivery.files["a.log"] = nccl_log_of(name, {"t1"}, 4, 300);
    EXPECT_EQ(delivery.judged().outcome(), outcome) << name;
  }
}

std::string ibstat_of(int port, std::string_view state, int gbit_s, std::string_view link_layer = "InfiniBand") {
  return fmt::format("CA 'mlx5_{}'\n\tPort 1:\n\t\tState: {}\n\t\tRate: {}\n\t\tLink layer: {}\n", port, state, gbit_s,
                     link_layer);
}

// Each node has two compute ports, and these besides.
Outcome outcome_with_ports(const std::string& on_first, const std::string& on_second, std::string_view roles = "") {
  Delivery delivery =
      delivery_for(fmt::format("gpu: h100, nodes: 2, gpus_per_node: 2, nics_per_node: 2, nic_speed: 400 Gbps{}", roles),
                   "{metric: port.rate, require: 100% of line rate}");
  delivery.files["node1/ib.txt"] = ibstat_of(0, "Active", 400) + on_first;
  delivery.files["node2/ib.txt"] = ibstat_of(0, "Active", 400) + on_second;
  return delivery.judged().outcome();
}

TEST(PortRoles, OtherKindsOfPortNeitherFailNorStandIn) {
  const std::string good = ibstat_of(1, "Active", 400);
  const std::string dead = ibstat_of(1, "Down", 10);
  const std::string twin = ibstat_of(2, "Active", 400);
  for (const std::string& other : {ibstat_of(2, "Active", 100, "Ethernet"), ibstat_of(2, "Down", 40, "Ethernet"),
                                   ibstat_of(2, "Active", 200), ibstat_of(2, "Down", 10)}) {
    EXPECT_EQ(outcome_with_ports(good + other, good + other), Outcome::pass) << other;
    EXPECT_EQ(outcome_with_ports(good + other, dead + other), Outcome::fail) << other;
    EXPECT_EQ(outcome_with_ports(good + other, ibstat_of(1, "Active", 200) + other), Outcome::fail) << other;
  }
  EXPECT_NE(outcome_with_ports(good + twin, dead + twin), Outcome::pass);
  EXPECT_EQ(outcome_with_ports(good + twin, twin), Outcome::inconclusive);
  const std::string fast_ethernet = ibstat_of(2, "Active", 400, "Ethernet");
  EXPECT_EQ(outcome_with_ports(good + fast_ethernet, fast_ethernet), Outcome::inconclusive);
}

TEST(PortRoles, ThePlanCanNameThem) {
  constexpr std::string_view kRoles = ", ports: {compute: [mlx5_0, mlx5_1], storage: [mlx5_2]}";
  const std::string good = ibstat_of(1, "Active", 400);
  EXPECT_EQ(outcome_with_ports(good + ibstat_of(2, "Active", 100), good + ibstat_of(3, "Down", 10), kRoles),
            Outcome::pass);
  EXPECT_EQ(outcome_with_ports(good, ibstat_of(2, "Active", 400), kRoles), Outcome::inconclusive);
  EXPECT_EQ(outcome_with_ports(good, good + ibstat_of(2, "Down", 10), kRoles), Outcome::fail);
  EXPECT_THROW(outcome_with_ports(good, good, ", ports: {compute: [mlx5_0]}"), InputError);
}

TEST(Versions, AreComparedPartByPart) {
  EXPECT_TRUE(std::is_gt(compare_versions("570.124.06", "570.86")));
  EXPECT_TRUE(std::is_eq(compare_versions("570.124.06", "570")));
  EXPECT_TRUE(std::is_lt(compare_versions("96.00.74.00.01", "96.00.AF.00.01")));
  const std::tuple<const char*, const char*, Outcome> cases[] = {
      {"same", "570.86.15", Outcome::pass},         {"same", "570.124.06", Outcome::fail},
      {"'>= 570.86'", "570.124.06", Outcome::pass}, {"'>= 570.86'", "550.163.01", Outcome::fail},
      {"570", "570.124.06", Outcome::pass},         {"570", "580.65.06", Outcome::fail}};
  for (const auto& [limit, second, outcome] : cases) {
    Delivery delivery = delivery_for("gpu: h100, nodes: 1, gpus_per_node: 2",
                                     fmt::format("{{metric: gpu.driver, require: {}}}", limit));
    delivery.files["smi.csv"] =
        fmt::format("index, driver_version, memory.total [MiB]\n0, 570.86.15, 81559 MiB\n1, {}, 81559 MiB\n", second);
    EXPECT_EQ(delivery.judged().outcome(), outcome) << limit << " " << second;
  }
}

TEST(Versions, OneThatCouldNotBeReadSettlesNothing) {
  for (const char* limit : {"same", "96.00.74", "'>= 96.00.74'"}) {
    for (const char* unread : {"Unknown", "??.??.??.??.??", "00.00.00.00.00"}) {
      for (const char* other : {unread, "96.00.74.00.01"}) {
        Delivery delivery = delivery_for("gpu: h100, nodes: 1, gpus_per_node: 2",
                                         fmt::format("{{metric: gpu.firmware, require: {}}}", limit));
        delivery.files["smi.csv"] = fmt::format(
            "index, vbios_version, memory.total [MiB]\n0, {}, 81559 MiB\n1, {}, 81559 MiB\n", unread, other);
        EXPECT_EQ(delivery.judged().outcome(), Outcome::inconclusive) << limit << " " << unread << " " << other;
        EXPECT_EQ(delivery.judged().verdicts.at(0).figure.has_value(), other != unread);
      }
    }
  }
}

TEST(MemorySize, AHealthyGpuMeetsItsDatasheetByEitherCount) {
  for (const auto& [gpu, mib, outcome] : {std::tuple{"h100", 81559, Outcome::pass},
                                          {"h100", 81079, Outcome::pass},
                                          {"l4", 22478, Outcome::pass},
                                          {"mi300x", 196288, Outcome::pass},
                                          {"h200_sxm", 119800, Outcome::fail}}) {
    Delivery delivery = delivery_for(fmt::format("gpu: {}, nodes: 1, gpus_per_node: 1", gpu),
                                     "{metric: gpu.memory_total, require: 100% of datasheet}");
    delivery.files["smi.csv"] = fmt::format("index, memory.total [MiB]\n0, {} MiB\n", mib);
    EXPECT_EQ(delivery.judged().outcome(), outcome) << gpu;
  }
}

TEST(AmdPlan, TheToDoListNamesAmdsTools) {
  Delivery delivery;
  delivery.plan = load_plan("mi300x-node").bytes;
  delivery.files = {{"empty.txt", ""}};
  std::string commands;
  for (const Verdict& verdict : delivery.judged().verdicts) commands += verdict.command + "\n";
  for (const char* tool : {"amd-smi", "rvs", "rccl-tests", "--use_rocm"}) EXPECT_THAT(commands, HasSubstr(tool));
  for (const char* tool : {"nvidia-smi", "assay measure", "use_cuda"})
    EXPECT_THAT(commands, testing::Not(HasSubstr(tool)));
}

}  // namespace
}  // namespace assay::accept::fixture
