#include "run/burn/fault_watch.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <map>
#include <mutex>
#include <thread>

#include "core/clock.hpp"
#include "health/xid.hpp"
#include "sensors/nvml.hpp"

namespace assay::run {
namespace {

constexpr double kCounterIntervalS = 5;

using Counters = std::map<record::RecordId, double>;

Counters read_memory_counters(const sensors::NvmlDevice& device) {
  const record::Device inventory = device.describe({});
  Counters counters;
  const auto add = [&](record::Metric metric, const auto& value) {
    if (value) counters[metric] = static_cast<double>(*value);
  };
  if (inventory.ecc.enabled != false) {
    add(record::Metric::gpu_ecc_corrected, inventory.ecc.corrected);
    add(record::Metric::gpu_ecc_uncorrected, inventory.ecc.uncorrected);
  }
  add(record::Metric::gpu_row_remap_pending, inventory.row_remaps.pending);
  add(record::Metric::gpu_row_remap_failed, inventory.row_remaps.failed);

  return counters;
}

record::Detail span_detail(double start_s, double end_s) {
  return {{record::detail::kStartS, start_s}, {record::detail::kEndS, end_s}, {record::detail::kClock, "unix"}};
}

}  // namespace

struct FaultWatch::Shared {
  struct Xids {
    double count = 0;
    double first_s = 0;
    double last_s = 0;
  };

  std::atomic<bool> is_wanted = true;
  std::atomic<bool> is_watching = true;
  std::atomic<double> start_s = 0;
  std::atomic<double> watched_until_s = 0;
  std::atomic<double> counted_s = 0;
  std::atomic<double> count_due_s = 0;
  std::mutex mutex;
  std::map<int, Xids> xids;
  Counters first;
  Counters latest;
  sensors::LinkWatch links;

  void count(const sensors::NvmlDevice& device) {
    const double now_s = unix_seconds();
    count_due_s = now_s + kCounterIntervalS;
    const Counters counters = read_memory_counters(device);
    const sensors::LinkReadings link_readings = device.links();
    const std::lock_guard lock(mutex);
    links.add(link_readings);
    for (const auto& [id, value] : counters) {
      first.try_emplace(id, value);
      latest[id] = value;
    }
    counted_s = now_s;
  }

  // False when the driver fails, which ends the watched span.
  bool await_xid(sensors::NvmlDevice& device) {
    const sensors::XidWait wait = device.await_xid(100);
    if (wait.has_failed) return false;
    if (!wait.xid) {
      watched_until_s = unix_seconds();
      return true;
    }
    const std::lock_guard lock(mutex);
    Xids& seen = xids[*wait.xid];
    seen.last_s = unix_seconds();
    if (seen.count++ == 0) seen.first_s = seen.last_s;
    return true;
  }

  void watch(sensors::NvmlDevice& device) {
    bool has_events = device.register_for_xids();
    start_s = unix_seconds();
    while (is_wanted) {
      if (unix_seconds() >= count_due_s) count(device);
      has_events = has_events && await_xid(device);
      if (!has_events) sleep_seconds(0.1);
    }
  }
};

FaultWatch::FaultWatch(const record::Device& device) : shared_(std::make_shared<Shared>()) {
  std::thread([shared = shared_, uuid = device.uuid, address = device.pci_address] {
    if (const auto opened = sensors::NvmlDevice::open(uuid, address)) shared->watch(*opened);
    shared->is_watching = false;
  }).detach();
}

FaultWatch::~FaultWatch() { shared_->is_wanted = false; }

bool FaultWatch::has_caught_up(double time_s) const {
  if (!shared_->is_watching || shared_->counted_s >= time_s) return true;
  shared_->count_due_s = 0;
  return false;
}

std::vector<record::Record> FaultWatch::records(const record::Record& like) const {
  std::vector<record::Record> records;
  const auto add = [&](const record::RecordId& id, double value, const char* unit,
                       record::Detail detail) -> record::Record& {
    record::Record& record = records.emplace_back(like);
    record.id = id;
    record.value = value;
    record.unit = unit;
    record.detail = std::move(detail);
    return record;
  };
  const double start_s = shared_->start_s;
  const double end_s = shared_->watched_until_s;
  record::Record& log =
      add(record::Metric::log_xid, end_s - start_s, "s", end_s > 0 ? span_detail(start_s, end_s) : record::Detail());
  if (end_s == 0)
    log.withhold(record::Status::skipped, "the driver does not report Xids here; supply a dated kernel log");
  const std::lock_guard lock(shared_->mutex);
  for (const auto& [code, seen] : shared_->xids) {
    record::Record& event = add(record::Metric::event_xid, seen.count, "count", span_detail(seen.first_s, seen.last_s));
    event.conditions.set(record::condition::kCode, code);
    health::annotate_xid(health::describe_xid(code), event);
  }
  for (const auto& [id, value] : shared_->latest)
    add(id, value, "count", {{record::detail::kRise, value - shared_->first.at(id)}});
  std::ranges::move(shared_->links.records(like), std::back_inserter(records));
  return records;
}

}  // namespace assay::run
