// Judges and reports invented clusters of growing size, each with a day of telemetry, and prints time and memory.
// Usage: bench_acceptance [MOST_NODES [SECONDS_BETWEEN_SAMPLES]]. By default samples are as dense as `assay burn`
// writes them, which takes 15 MB of temporary disk a node. It exits 1 unless every cluster passes within 30 s and 1
// GiB.

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>

#include "accept/output/output.hpp"
#include "core/clock.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "record/run.hpp"
#include "record/run_writer.hpp"
#include "run/burn/burn_log.hpp"

namespace {

using namespace assay;

constexpr int kGpusPerNode = 8;
constexpr double kDayS = 86400;
const double kStartS = std::floor(unix_seconds()) - 2 * kDayS;
constexpr double kMostWallS = 30;
constexpr long kMostMemoryKib = 1L << 20;

std::string plan_text(std::int64_t nodes) {
  return fmt::format("cluster: {{gpu: h100, nodes: {}, gpus_per_node: 8, nics_per_node: 8, nic_speed: 400 Gbps}}\n",
                     nodes) +
         R"(name: Benchmark
burn: {duration: 24 h}
stages:
  - name: All
    criteria:
      - {metric: gpu.ecc_uncorrected, require: zero}
      - {metric: memory.read, require: ">= 88% of datasheet"}
      - {metric: gemm.bf16, require: ">= 95% of sibling median"}
      - {metric: p2p.bandwidth, require: ">= 335 GB/s"}
      - {metric: nccl.all_reduce, scope: every node, require: ">= 450 GB/s"}
      - {metric: rdma.write_bandwidth, require: ">= 380 Gbps"}
      - {metric: burn.duration, require: 24 h}
      - {metric: burn.errors, require: zero}
      - {metric: burn.power, require: ">= 85% of TDP"}
      - {metric: burn.temperature, require: "<= 85 C"}
      - {metric: burn.throttled, require: "<= 1%"}
      - {metric: faults.xid, require: zero}
      - {metric: faults.mtbf, require: ">= 8 h"}
)";
}

std::string uuid_of(std::int64_t node, int gpu) { return fmt::format("GPU-{:08x}-0000-0000-0000-{:012x}", node, gpu); }

// One GPU's lines are the same but for the time, which run_line puts last.
void write_telemetry(std::ofstream& out, std::int64_t node, double interval_s) {
  std::vector<std::string> openings;
  for (int gpu = 0; gpu < kGpusPerNode; ++gpu) {
    const std::string line = record::run_line(
        to_json(record::Telemetry{0, uuid_of(node, gpu), 690.125 + gpu, 1.755e9, 2.619e9, 70 + gpu, 4}));
    openings.push_back(line.substr(0, line.rfind(':') + 1));
  }
  for (int sample = 0; sample * interval_s <= kDayS; ++sample) {
    const std::string ending = fmt::format("{:.6f}}}\n", kStartS + sample * interval_s + 0.123457);
    for (const std::string& opening : openings) out << opening << ending;
  }
}

void write_node(const std::filesystem::path& folder, std::int64_t node, double interval_s) {
  const std::string host = fmt::format("node{}", node);
  std::ofstream out(folder / (host + ".jsonl"));
  out << record::run_line(to_json(record::new_run_header()));
  write_telemetry(out, node, interval_s);
  const auto add = [&](record::Metric id, const record::Subject& subject, double value, const char* unit,
                       const record::Conditions& conditions = {}) {
    const record::Detail day = {
        {record::detail::kStartS, kStartS}, {record::detail::kEndS, kStartS + kDayS}, {record::detail::kClock, "unix"}};
    out << record::run_line(to_json(record::Record{.id = id,
                                                   .conditions = conditions,
                                                   .subject = subject,
                                                   .value = value,
                                                   .unit = unit,
                                                   .evidence = {.correct = record::Proof::pass},
                                                   .detail = day}));
  };
  add(record::Metric::nccl_all_reduce, {.host = host}, 480e9, "B/s",
      {{record::condition::kRanks, kGpusPerNode}, {record::condition::kNodes, 1}});
  for (int gpu = 0; gpu < kGpusPerNode; ++gpu) {
    const record::Subject subject = {
        .host = host, .gpu = uuid_of(node, gpu), .index = gpu, .name = "NVIDIA H100 80GB HBM3"};
    add(record::Metric::memory_read, subject, 3200e9 + 1e9 * gpu, "B/s");
    add(record::Metric::gemm_bf16, subject, 720e12 + 1e12 * gpu, "FLOP/s");
    add(record::Metric::burn_duration, subject, kDayS, "s");
    add(record::Metric::burn_errors, subject, 0, "count");
    add(record::Metric::gpu_ecc_uncorrected, subject, 0, "count");
    add(record::Metric::log_xid, subject, kDayS, "s");
    add(record::Metric::rdma_write_bandwidth, {.host = host, .device = fmt::format("mlx5_{}", gpu)}, 49e9, "B/s",
        {{record::condition::kDirection, "unidirectional"}});
    for (int peer = 0; peer < kGpusPerNode; ++peer) {
      if (peer != gpu)
        add(record::Metric::p2p_bandwidth, {.host = host, .from = gpu, .to = peer}, 370e9 + 1e9 * peer, "B/s");
    }
  }
  out << record::run_line({{"type", "end"}});
}

// Returns whether the cluster passed, in the time and memory allowed.
bool time_judging(const std::filesystem::path& root, std::int64_t nodes) {
  write_file(root / "plan.yaml", plan_text(nodes));
  const double start_s = monotonic_seconds();
  const std::clock_t start_ticks = std::clock();
  const auto judgement = accept::judge_paths(root / "plan.yaml", {root / "runs"}, std::nullopt);
  accept::write_verdict_files(accept::verdict_files(judgement), root / "out");
  const double wall_s = monotonic_seconds() - start_s;
  const double cpu_s = static_cast<double>(std::clock() - start_ticks) / CLOCKS_PER_SEC;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double bytes = 0;
  for (const auto& file : judgement.evidence.files) bytes += static_cast<double>(file.size_bytes);
  fmt::print("{:5} GPUs  {:6.0f} MB of evidence  {:5.1f} s ({:4.1f} of CPU)  {:4} MiB at peak  {}\n",
             nodes * kGpusPerNode, bytes / 1e6, wall_s, cpu_s, usage.ru_maxrss / 1024, name_of(judgement.outcome()));
  return judgement.outcome() == accept::Outcome::pass && wall_s < kMostWallS && usage.ru_maxrss < kMostMemoryKib;
}

}  // namespace

int main(int count, char** words) {
  const std::int64_t most_nodes = count > 1 ? parse_integer(words[1]).value_or(0) : 128;
  const double interval_s = count > 2 ? parse_number(words[2]).value_or(0) : run::burn_sample_interval_s(kDayS);
  if (most_nodes < 1 || interval_s < 0.1) {
    fmt::print(stderr, "Usage: bench_acceptance [MOST_NODES [SECONDS_BETWEEN_SAMPLES]]\n");
    return 2;
  }
  const auto root = std::filesystem::temp_directory_path() / fmt::format("assay-bench-{}", getpid());
  std::filesystem::create_directories(root / "runs");
  bool all_pass = true;
  std::int64_t written = 0;
  for (const std::int64_t nodes : {most_nodes / 8, most_nodes / 4, most_nodes / 2, most_nodes}) {
    while (written < nodes) write_node(root / "runs", written++, interval_s);
    if (nodes > 0) all_pass = time_judging(root, nodes) && all_pass;
  }
  std::filesystem::remove_all(root);
  return all_pass ? 0 : 1;
}
