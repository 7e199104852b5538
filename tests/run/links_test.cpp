#include "run/cluster/links.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <future>

#include "core/file.hpp"
#include "run/cluster/ports.hpp"
#include "run/cluster/steps.hpp"
#include "support/paths.hpp"

namespace assay::run {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A sysfs tree of a node whose GPUs each share a PCIe switch with an InfiniBand adapter.
class Node {
 public:
  explicit Node(std::filesystem::path root, int gpus = 2) : root_(std::move(root)) {
    for (int gpu = 0; gpu < gpus; ++gpu) {
      add_gpu(fmt::format("pci0000:{0}0/0000:{0}0:01.0/0000:{0}1:00.0/0000:{0}2:00.0/0000:{0}a:00.0", gpu + 1), gpu);
      add_port(fmt::format("mlx5_{}", 3 * gpu), beside_gpu(gpu, 0), "InfiniBand");
    }
  }

  static std::string beside_gpu(int gpu, int function) {
    return fmt::format("pci0000:{0}0/0000:{0}0:01.0/0000:{0}1:00.0/0000:{0}2:01.0/0000:{0}b:00.{1}", gpu + 1, function);
  }

  void add_gpu(const std::string& path, int numa_node) {
    const std::string address = std::filesystem::path(path).filename();
    link(add_function(path, numa_node), root_ / "bus/pci/devices" / address);
    gpus.push_back({.uuid = root_.string() + address, .index = std::ssize(gpus), .pci_address = address});
  }

  void add_port(const std::string& name, const std::string& path, const std::string& layer, int numa_node = 0) const {
    link(add_function(path, numa_node), folder_of(name) / "device");
    write_file(folder_of(name) / "ports/1/link_layer", layer + "\n");
    write_file(folder_of(name) / "ports/1/state", "4: ACTIVE\n");
  }

  void take_down(const std::string& name) const {
    write_file(folder_of(name) / "ports/1/state", "1: DOWN\n");
    write_file(folder_of(name) / "ports/1/phys_state", "2: Polling\n");
  }

  std::vector<std::string> compute_ports(const std::vector<std::string>& named = {}) const {
    std::vector<std::string> found;
    for (const Port& port : find_ports(gpus, named, root_)) {
      if (port.is_compute) found.push_back(fmt::format("{} GPU {}", port.name(), port.nearest_gpu.value()));
    }
    return found;
  }

  std::filesystem::path folder_of(const std::string& name) const { return root_ / "class/infiniband" / name; }
  const std::filesystem::path& root() const { return root_; }

  std::vector<record::Device> gpus;

 private:
  std::filesystem::path add_function(const std::string& path, int numa_node) const {
    write_file(root_ / "devices" / path / "numa_node", fmt::format("{}\n", numa_node));
    return root_ / "devices" / path;
  }

  static void link(const std::filesystem::path& target, const std::filesystem::path& name) {
    std::filesystem::create_directories(name.parent_path());
    std::filesystem::create_directory_symlink(target, name);
  }

  std::filesystem::path root_;
};

TEST(Ports, LeaveOutStorageEthernetAndVirtualFunctions) {
  const test::TempDir folder;
  const Node node(folder.path());
  node.add_port("mlx5_1", "pci0000:70/0000:70:01.0/0000:71:00.0", "InfiniBand");
  node.add_port("mlx5_2", Node::beside_gpu(0, 1), "Ethernet");
  node.add_port("mlx5_10", Node::beside_gpu(1, 2), "InfiniBand");
  write_file(node.folder_of("mlx5_10") / "device/physfn", "");
  node.take_down("mlx5_0");
  EXPECT_THAT(node.compute_ports(), ElementsAre("mlx5_0 GPU 0", "mlx5_3 GPU 1"));
  EXPECT_THAT(node.compute_ports({"mlx5_1", "mlx5_10"}), ElementsAre("mlx5_1 GPU 0", "mlx5_10 GPU 1"));
}

TEST(Ports, PreferEthernetBesideTheGpusToDistantInfiniband) {
  const test::TempDir folder;
  const Node node(folder.path());
  for (const char* name : {"mlx5_0", "mlx5_3"}) write_file(node.folder_of(name) / "ports/1/link_layer", "Ethernet\n");
  node.add_port("mlx5_1", "pci0000:70/0000:70:01.0/0000:71:00.0", "InfiniBand");
  EXPECT_THAT(node.compute_ports(), ElementsAre("mlx5_0 GPU 0", "mlx5_3 GPU 1"));
}

TEST(Ports, LeaveOutThoseThatManageAnNvswitch) {
  const test::TempDir folder;
  const Node node(folder.path());
  const auto add_function = [&](int function) {
    node.add_port(fmt::format("mlx5_z{}", function),
                  fmt::format("pci0000:10/0000:10:01.0/0000:11:00.0/0000:12:02.0/0000:1c:00.{}", function),
                  "InfiniBand");
  };
  for (const int function : {0, 1}) add_function(function);
  write_file(node.folder_of("mlx5_z0") / "device/vpd", std::string("\x82\0VA SMDL=SW_MNG", 16));
  EXPECT_THAT(node.compute_ports(), ElementsAre("mlx5_0 GPU 0", "mlx5_3 GPU 1"));
  std::filesystem::remove(node.folder_of("mlx5_z0") / "device/vpd");
  for (const int function : {2, 3}) add_function(function);
  EXPECT_THAT(node.compute_ports(), ElementsAre("mlx5_0 GPU 0", "mlx5_3 GPU 1"));
}

TEST(Ports, WithoutPcieSwitchesGoToTheGpusOfTheirSocketInTurn) {
  const test::TempDir folder;
  Node node(folder.path(), 0);
  for (int i = 0; i < 4; ++i) {
    node.add_gpu(fmt::format("pci001{0}:00/001{0}:00:00.0/001{0}:01:00.0", i), i / 2);
    node.add_port(fmt::format("ib{}", i), fmt::format("pci000{0}:00/000{0}:00:00.0/000{0}:03:00.0", i), "InfiniBand",
                  1 - i / 2);
    node.add_port(fmt::format("roce{}", i), fmt::format("pci002{0}:00/002{0}:00:00.0/002{0}:03:00.0", i), "Ethernet",
                  i / 2);
  }
  EXPECT_THAT(node.compute_ports(), ElementsAre("ib0 GPU 2", "ib1 GPU 3", "ib2 GPU 0", "ib3 GPU 1"));
}

// The program is a script that prints perftest's table, so no network is used. Its server never ends by itself.
constexpr const char* kPerftestScript = R"(#!/bin/sh
case "$*" in *node?) ;; *) exec sleep 60 ;; esac
echo "$*" >> "$0.log"
echo '                    RDMA_Write BW Test'
echo " Dual-port       : OFF          Device         : $2"
echo ' #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]'
echo " $6    1000             392.10             392.00             0.005841"
echo '---------------------------------------------------------------------------------------'
)";

class Links : public testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::permissions(folder.write("ib_write_bw", kPerftestScript), std::filesystem::perms::owner_all);
    const char* inherited = std::getenv("PATH");
    path_ = inherited == nullptr ? "/bin" : inherited;
    setenv("PATH", (folder.path() + ":" + path_).c_str(), 1);
  }
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  // Both nodes' records, the first's first.
  std::vector<record::Record> measure(const std::vector<std::string>& named = {}) const {
    const std::vector<Rank> ranks =
        assign_ranks({{.host = {"node0"}, .devices = nodes[0].gpus}, {.host = {"node1"}, .devices = nodes[1].gpus}});
    const Step step = link_steps(ranks, 0x1p23, true, named).at(0);
    const auto end = [&](int node) {
      Assignment assignment = assign(step, step.groups[0], ranks[step.groups[0][node]], ranks);
      assignment.folder = folder.path("board");
      std::vector<record::Record> records;
      measure_links(assignment, [&](const record::Record& record) { records.push_back(record); }, nodes[node].root());
      return records;
    };
    auto second = std::async(std::launch::async, end, 1);
    std::vector<record::Record> records = end(0);
    for (const record::Record& record : second.get()) records.push_back(record);
    return records;
  }

  test::TempDir folder;
  std::vector<Node> nodes = {Node(folder.path("0")), Node(folder.path("1"))};

 private:
  std::string path_;
};

TEST_F(Links, ADeadPortIsNamedAndShiftsNoOther) {
  nodes[1].take_down("mlx5_0");
  const std::vector<record::Record> records = measure();
  ASSERT_EQ(records.size(), 4U);
  EXPECT_EQ(records[0].status, record::Status::skipped);
  EXPECT_EQ(records[2].status, record::Status::faulted);
  EXPECT_EQ(records[2].reason, "mlx5_0 on node1 is DOWN (Polling)");
  EXPECT_EQ(records[1].value, 49e9);
  EXPECT_EQ(record::subject_label(records[3].subject), "node1 mlx5_3");
  EXPECT_THAT(read_file(folder.path("ib_write_bw.log")),
              testing::MatchesRegex("(-d mlx5_3 -i 1 [^\n]* --use_cuda=1 node[01]\n){2}"));
}

TEST_F(Links, PerftestsComplaintIsNeverTakenForAResult) {
  for (const auto& [complaint, status] :
       {std::pair{"Unable to init the socket connection", record::Status::skipped},
        {"Failed status 12: transport retry counter exceeded", record::Status::faulted}}) {
    folder.write("ib_write_bw", fmt::format("#!/bin/sh\necho {}\n", complaint));
    std::filesystem::remove_all(folder.path("board"));
    const record::Record record = measure().at(0);
    EXPECT_EQ(record.id, record::Metric::rdma_write_bandwidth);
    EXPECT_EQ(record.status, status);
  }
}

TEST_F(Links, APortThatIsGoneOrWasNeverCabledIsNoFaultUnlessItWasNamed) {
  for (const Node& node : nodes) node.take_down("mlx5_0");
  std::filesystem::remove_all(nodes[0].folder_of("mlx5_3"));
  const std::vector<record::Record> records = measure();
  for (const record::Record& record : records) EXPECT_EQ(record.status, record::Status::skipped);
  EXPECT_THAT(records.at(1).reason, HasSubstr("node0 has no port mlx5_3"));
  EXPECT_TRUE(records.at(1).detail[record::detail::kCutOff]);
  std::filesystem::remove_all(folder.path("board"));
  const std::vector<record::Record> named = measure({"mlx5_0", "mlx5_3"});
  EXPECT_EQ(named.at(0).status, record::Status::faulted);
  EXPECT_EQ(named.at(1).status, record::Status::faulted);
}

}  // namespace
}  // namespace assay::run
