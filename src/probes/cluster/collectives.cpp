#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/clock.hpp"
#include "core/stats.hpp"
#include "kernels/common/utility.hpp"
#include "probes/cluster/checker.hpp"
#include "probes/cluster/communicator.hpp"
#include "probes/cluster/work.hpp"
#include "run/cluster/nccl_settings.hpp"
#include "run/cluster/rank_channel.hpp"

namespace assay::probes::cluster {
namespace {

// NCCL tells which algorithm it chose only in its log, so one rank logs into a file in memory.
class AlgorithmLog {
 public:
  explicit AlgorithmLog(bool is_wanted) {
    if (!is_wanted || std::getenv("NCCL_DEBUG_FILE") != nullptr) return;
    descriptor_ = memfd_create("nccl-log", 0);
    if (descriptor_ < 0) return;
    setenv("NCCL_DEBUG", "INFO", 1);
    setenv("NCCL_DEBUG_SUBSYS", "TUNING", 1);
    setenv("NCCL_DEBUG_FILE", fmt::format("/proc/self/fd/{}", descriptor_).c_str(), 1);
  }

  // What has been logged since the last call.
  std::string take() {
    if (descriptor_ < 0) return "";
    std::string text(lseek(descriptor_, 0, SEEK_END) - taken_, '\0');
    text.resize(std::max<ssize_t>(0, pread(descriptor_, text.data(), text.size(), taken_)));
    taken_ += std::ssize(text);
    return text;
  }

 private:
  int descriptor_ = -1;
  off_t taken_ = 0;
};

struct Exchange {
  std::function<void()> enqueue;
  kernels::PatternParams input;
  kernels::PatternParams output;
  double bus_factor = 1;  // Bus bandwidth over algorithm bandwidth, as nccl-tests defines it.
};

// `part` is a rank's share of the elements of the larger buffer.
Exchange exchange_of(const record::RecordId& id, const Communicator& ranks, float* in, float* out, std::uint64_t part) {
  const std::uint32_t n = ranks.size();
  const std::uint32_t own = ranks.rank();
  const std::uint64_t whole = part * n;
  const double others = (n - 1.0) / n;
  std::uint32_t weights = 0;
  for (std::uint32_t rank = 0; rank < n; ++rank) weights += kernels::rank_weight(rank);
  const kernels::PatternParams all_input{in, whole, whole, 0, own};
  if (id == record::Metric::nccl_all_reduce) {
    return {[=, &ranks] { ranks.all_reduce(in, out, whole, NcclType::f32); },
            all_input,
            {out, whole, whole, 0, 0, n, weights},
            2 * others};
  }
  if (id == record::Metric::nccl_reduce_scatter) {
    return {[=, &ranks] { ranks.reduce_scatter(in, out, part, NcclType::f32); },
            all_input,
            {out, part, part, own * part, 0, n, weights},
            others};
  }
  if (id == record::Metric::nccl_all_gather) {
    return {[=, &ranks] { ranks.all_gather(in, out, part, NcclType::f32); },
            {in, part, part, 0, own},
            {out, whole, part},
            others};
  }
  if (id == record::Metric::nccl_all_to_all) {
    return {[=, &ranks] { ranks.all_to_all(in, out, part); }, all_input, {out, whole, part, own * part}, others};
  }
  if (id != record::Metric::nccl_send_recv)
    throw Unavailable("assay does not run " + id.text() + "; supply a log of nccl-tests");
  return {[=, &ranks] { ranks.pass_round(in, out, whole * sizeof(float)); },
          all_input,
          {out, whole, whole, 0, (own + n - 1) % n},
          1};
}

class Sweep {
 public:
  explicit Sweep(const run::Assignment& assignment)
      : assignment_(assignment),
        sizes_bytes_(assignment.settings.sizes_bytes),
        log_(assignment.position == 0),
        device_(static_cast<int>(assignment.device.index.value())),
        ranks_(device_, assignment),
        checker_(device_),
        input_(part_of(sizes_bytes_.back()) * ranks_.size() * sizeof(float)),
        output_(input_.size_bytes()) {}

  void run() {
    for (const record::RecordId& id : assignment_.ids) {
      for (const double size_bytes : sizes_bytes_) {
        const record::Record record = measure(id, size_bytes);
        if (ranks_.rank() == 0) run::report_record(record);
      }
    }
  }

 private:
  // Each part is a whole number of 16-byte words.
  std::uint64_t part_of(double size_bytes) const {
    return 4 * std::max<std::uint64_t>(1, static_cast<std::uint64_t>(size_bytes) / 16 / ranks_.size());
  }

  // Of the slowest rank.
  double time_calls(const Exchange& exchange, int calls, double extra_s = 0) const {
    ranks_.share(0);
    if (extra_s > 0) run::report_progress(extra_s);
    const double start_s = monotonic_seconds();
    for (int call = 0; call < calls; ++call) exchange.enqueue();
    device_.synchronize();
    return ranks_.greatest((monotonic_seconds() - start_s) / calls);
  }

  record::Record measure(const record::RecordId& id, double size_bytes) {
    constexpr int kSamples = 5;
    constexpr double kSampleS = 0.05;
    const std::uint64_t part = part_of(size_bytes);
    const auto bytes = static_cast<double>(part * ranks_.size() * sizeof(float));
    const Exchange exchange = exchange_of(id, ranks_, input_.data<float>(), output_.data<float>(), part);
    checker_.fill(exchange.input);
    // A collective's first call opens its connections, which for all-to-all is one to every other rank.
    time_calls(exchange, 1, size_bytes == sizes_bytes_.front() ? run::kLongPhaseS : 0);
    const int calls = static_cast<int>(std::clamp(kSampleS / time_calls(exchange, 1), 2.0, 20.0));
    record::Record record = assignment_.record(id);
    for (int sample = 0; sample < kSamples; ++sample) {
      device_.stream().fill(output_.data(), kernels::kPoisonByte, exchange.output.count * sizeof(float));
      record.samples.timed.push_back(exchange.bus_factor * bytes / time_calls(exchange, calls));
      checker_.check(exchange.output);
    }
    record.conditions.update(
        {{record::condition::kSizeBytes, static_cast<std::int64_t>(bytes)}, {record::condition::kDtype, "float"}});
    const std::string algorithm =
        run::algorithm_used({id.metric().value(), static_cast<std::int64_t>(bytes), ranks_.size()}, log_.take(),
                            record.conditions[record::condition::kAlgorithm], nccl_version());
    record.conditions.erase(record::condition::kAlgorithm);
    if (!algorithm.empty()) record.conditions.set(record::condition::kAlgorithm, algorithm);
    record.unit = "B/s";
    record.value = median(record.samples.timed);
    record.detail = {
        {record::detail::kHeadline, size_bytes == sizes_bytes_.back()},
        {"algorithm_bandwidth", *record.value / exchange.bus_factor},
        {"time_s", bytes * exchange.bus_factor / *record.value},
        {"nccl_version", nccl_version()},
        {record::detail::kPlot,
         record::PlotRequest{.title = "Bus bandwidth", .x = "size_bytes", .series = id.text(), .log_x = true}}};
    if (!assignment_.conditions.has(record::condition::kSharedGpu))
      record.detail.set(record::detail::kNotRunOnHardware, true);
    judge(record);
    return record;
  }

  void judge(record::Record& record) const {
    const std::vector<double> wrong = ranks_.share(static_cast<double>(checker_.take_findings().wrong));
    const auto worst = std::ranges::max_element(wrong);
    record.evidence = {record::Proof::library, record::Proof::pass,
                       *worst == 0 ? record::Proof::pass : record::Proof::fail, record::Proof::library};
    if (*worst == 0) return;
    record.withhold(record::Status::wrong_output,
                    fmt::format("rank {} of the group received {} wrong values", worst - wrong.begin(), *worst));
  }

  const run::Assignment& assignment_;
  std::vector<double> sizes_bytes_;
  AlgorithmLog log_;
  gpu::Device device_;
  Communicator ranks_;
  Checker checker_;
  gpu::DeviceBuffer input_;
  gpu::DeviceBuffer output_;
};

}  // namespace

void measure_collectives(const run::Assignment& assignment) { Sweep(assignment).run(); }

}  // namespace assay::probes::cluster
