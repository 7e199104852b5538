#include <fmt/format.h>

#include <set>

#include "core/stats.hpp"
#include "gpu/timing.hpp"
#include "kernels/common/utility.hpp"
#include "probes/cluster/checker.hpp"
#include "probes/cluster/work.hpp"
#include "run/cluster/rank_channel.hpp"

namespace assay::probes::cluster {
namespace {

// The size that p2pBandwidthLatencyTest copies.
constexpr std::size_t kPeerElements = 40'000'000;
constexpr int kPeerCopies = 5;
constexpr int kPeerSamples = 10;
constexpr std::size_t kLatencyElements = 4;
constexpr int kLatencyCopies = 100;
constexpr std::size_t kBufferElements = kPeerCopies * kPeerElements;
constexpr std::uint32_t kRounds = 2000;

// One end of a pair. Making it makes its GPU current.
struct PeerEnd {
  explicit PeerEnd(int index)
      : device(index),
        checker(device),
        rally(device, kernels::kRally),
        source(kBufferElements * sizeof(float)),
        target(source.size_bytes()) {
    checker.fill(pattern_in(source, kBufferElements));
    device.synchronize();
  }

  kernels::PatternParams pattern_in(const gpu::DeviceBuffer& buffer, std::size_t elements) const {
    return {buffer.data<float>(), elements, kBufferElements, 0, static_cast<std::uint32_t>(device.index)};
  }

  gpu::Device device;
  Checker checker;
  gpu::Kernel<kernels::RallyParams> rally;
  gpu::DeviceBuffer source;
  gpu::DeviceBuffer target;
  gpu::DeviceBuffer flag{sizeof(std::uint32_t)};
  gpu::DeviceBuffer elapsed_ns{sizeof(std::uint64_t)};
};

// Each copy has a poisoned place of its own, so that none can hide the loss of another.
void queue_copies(const PeerEnd& from, const PeerEnd& to, std::size_t size_bytes, int copies) {
  from.device.make_current();
  for (int i = 0; i < copies; ++i) {
    from.device.copy_to_peer(to.device, to.target.data(i * size_bytes), from.source.data(i * size_bytes), size_bytes);
  }
}

void queue_wait(const PeerEnd& waiter, const PeerEnd& other) {
  other.device.make_current();
  const gpu::Event reached;
  reached.record(other.device.stream());
  waiter.device.make_current();
  waiter.device.stream().wait_for(reached);
}

// Only what is timed can then satisfy the check. The sender erases at length, so that the copies queue up behind it
// and the host's cost of queueing them is not timed.
void erase_targets(const PeerEnd& from, const PeerEnd& to) {
  constexpr int kLeadInPasses = 12;
  to.device.make_current();
  to.device.stream().fill(to.target.data(), kernels::kPoisonByte, to.target.size_bytes());
  to.device.synchronize();
  from.device.make_current();
  for (int i = 0; i < kLeadInPasses; ++i) {
    from.device.stream().fill(from.target.data(), kernels::kPoisonByte, from.target.size_bytes());
  }
}

double seconds_per_copy(const PeerEnd& from, const PeerEnd& to, std::size_t size_bytes, int copies) {
  erase_targets(from, to);
  return gpu::time_on_gpu(from.device, [&] { queue_copies(from, to, size_bytes, copies); }) / copies;
}

// Both directions lie wholly between the two events.
double seconds_per_exchange(const PeerEnd& from, const PeerEnd& to, int copies) {
  const std::size_t size_bytes = kPeerElements * sizeof(float);
  erase_targets(from, to);
  const auto exchange = [&] {
    queue_wait(to, from);
    queue_copies(to, from, size_bytes, copies);
    queue_copies(from, to, size_bytes, copies);
    queue_wait(from, to);
  };
  return gpu::time_on_gpu(from.device, exchange) / copies;
}

bool has_arrived(const PeerEnd& from, const PeerEnd& to, std::size_t elements) {
  to.device.make_current();
  to.checker.check(from.pattern_in(to.target, elements));
  return to.checker.take_findings().wrong == 0;
}

// A rally starts with one round that is not timed.
bool has_finished_rally(const PeerEnd& end) {
  end.device.make_current();
  return end.flag.download<std::uint32_t>().front() == kRounds + 1;
}

double seconds_per_round_trip(const PeerEnd& from, const PeerEnd& to) {
  for (const PeerEnd* end : {&from, &to}) {
    end->device.make_current();
    end->device.stream().fill(end->flag.data(), 0, end->flag.size_bytes());
    end->device.synchronize();
  }
  for (const auto& [own, peer] : {std::pair{&to, &from}, std::pair{&from, &to}}) {
    own->device.make_current();
    own->rally.launch({}, kernels::RallyParams{own->flag.data<std::uint32_t>(), peer->flag.data<std::uint32_t>(),
                                               own->elapsed_ns.data<std::uint64_t>(), kRounds, own == &from});
  }
  to.device.synchronize();
  const std::uint64_t elapsed_ns = from.elapsed_ns.download<std::uint64_t>().front();
  if (elapsed_ns == 0)
    throw gpu::GpuFault(fmt::format("GPU {} did not answer GPU {}", to.device.index, from.device.index));
  return 1e-9 * static_cast<double>(elapsed_ns) / kRounds;
}

void measure_pair(const run::Assignment& assignment, const PeerEnd& from, const PeerEnd& to) {
  const bool has_access = from.device.open_access_to(to.device) && to.device.open_access_to(from.device);
  const auto report = [&](record::Metric id, const char* unit, const record::Conditions& conditions,
                          const std::function<double()>& sample, const std::function<bool()>& check) {
    record::Record record = assignment.record(id);
    record.conditions.update(conditions);
    record.subject = {
        .host = assignment.host, .name = from.device.name, .from = from.device.index, .to = to.device.index};
    record.unit = unit;
    bool is_right = true;
    for (int i = 0; i <= kPeerSamples; ++i) {
      (i == 0 ? record.samples.warmup : record.samples.timed).push_back(sample());
      is_right = check() && is_right;
    }
    record.value = median(record.samples.timed);
    record.detail = {{record::detail::kGpus, assignment.host_gpus.size()}, {record::detail::kPeerAccess, has_access}};
    if (from.device.index != to.device.index) record.detail.set(record::detail::kNotRunOnHardware, true);
    record.evidence = {record::Proof::library, record::Proof::pass,
                       is_right ? record::Proof::pass : record::Proof::fail, record::Proof::library};
    if (!is_right) record.withhold(record::Status::wrong_output, "the copy arrived with wrong values");
    run::report_record(record);
    run::report_progress();
  };
  const std::size_t size_bytes = kPeerElements * sizeof(float);
  report(
      record::Metric::p2p_bandwidth, "B/s",
      {{record::condition::kDirection, "unidirectional"}, {record::condition::kOperation, "write"}},
      [&] { return static_cast<double>(size_bytes) / seconds_per_copy(from, to, size_bytes, kPeerCopies); },
      [&] { return has_arrived(from, to, kBufferElements); });
  report(
      record::Metric::p2p_bandwidth, "B/s",
      {{record::condition::kDirection, "bidirectional"}, {record::condition::kOperation, "write"}},
      [&] { return 2 * static_cast<double>(size_bytes) / seconds_per_exchange(from, to, kPeerCopies); },
      [&] { return has_arrived(from, to, kBufferElements) && has_arrived(to, from, kBufferElements); });
  report(
      record::Metric::p2p_latency, "s", {{record::condition::kOperation, "write"}},
      [&] { return seconds_per_copy(from, to, kLatencyElements * sizeof(float), kLatencyCopies); },
      [&] { return has_arrived(from, to, kLatencyCopies * kLatencyElements); });
  if (!has_access) return;
  report(
      record::Metric::p2p_round_trip, "s", {}, [&] { return seconds_per_round_trip(from, to); },
      [&] { return has_finished_rally(from) && has_finished_rally(to); });
}

}  // namespace

// The diagonal, a GPU with itself, is there for comparison. No criterion counts it.
void measure_peers(const run::Assignment& assignment) {
  std::set<int> indexes;
  for (const record::Device& gpu : assignment.host_gpus) indexes.insert(static_cast<int>(gpu.index.value()));
  // Another task of this node may see GPUs that this one does not.
  std::erase_if(indexes, [](int index) { return index >= gpu::device_count(); });
  for (const int from : indexes) {
    const PeerEnd sender(from);
    for (const int to : indexes) measure_pair(assignment, sender, PeerEnd(to));
  }
}

}  // namespace assay::probes::cluster
