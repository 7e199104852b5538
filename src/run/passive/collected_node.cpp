#include "run/passive/collected_node.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "import/collector.hpp"
#include "import/files/listing.hpp"
#include "import/files/unpack.hpp"
#include "import/gpu/attached.hpp"
#include "import/import.hpp"
#include "import/scan.hpp"

namespace assay::run {
namespace {

using health::FindingKind;
using record::Metric;

constexpr std::string_view kCollectTool = "assay-collect";

struct ImportedNode {
  std::vector<record::Record> records;
  std::vector<health::Finding> unread;
  std::map<std::string, std::filesystem::path> paths;  // On disk, by the name that a record's source has.
};

ImportedNode import_node(const std::vector<std::string>& paths) {
  ImportedNode node;
  for (const auto& [path, obstacle] : importing::list_input_files(paths)) {
    if (!obstacle.empty()) {
      node.unread.push_back(health::make_finding(FindingKind::unread_file, path.string() + ": " + obstacle));
      continue;
    }
    importing::ImportedFile file = importing::import_file(path);
    if (file.is_run) throw InputError({file.file}, "this is one of assay's runs", "Read it with `assay show`");
    for (record::Record& record : file.records) {
      node.paths.try_emplace(record.source->file, path);
      node.records.push_back(std::move(record));
    }
  }
  if (node.records.empty() && node.unread.empty()) {
    throw InputError({paths.at(0)}, "this holds no output that assay knows", "Name what `assay collect` wrote");
  }
  return node;
}

// A kernel's log is no guide: its first lines may be from before the node had its name.
std::string only_host_of(const std::vector<record::Record>& records, const Place& place) {
  std::set<std::string> hosts;
  for (const record::Record& record : records) {
    if (record.id.group() == record::Group::gpu || record.source->tool == kCollectTool)
      hosts.insert(record.subject.host);
  }
  hosts.erase("");
  if (hosts.size() <= 1) return hosts.empty() ? "" : *hosts.begin();
  throw InputError(place,
                   fmt::format("this is of {} nodes, from {} to {}", hosts.size(), in_quotes(*hosts.begin()),
                               in_quotes(*hosts.rbegin())),
                   "Name one node's folder, or judge them together with `assay accept` or `assay fleet`");
}

std::filesystem::path folder_of(const record::Record& record) {
  return std::filesystem::path(record.source->file).parent_path();
}

// Returns its time.
std::optional<double> keep_newest_collection(std::vector<record::Record>& records) {
  std::map<std::filesystem::path, double> times_s;
  for (const record::Record& record : records) {
    const auto time_s = record.detail[record::detail::kStartS];
    if (record.source->tool != kCollectTool || !time_s) continue;
    double& latest_s = times_s[folder_of(record)];
    latest_s = std::max(latest_s, *time_s);
  }
  if (times_s.empty()) return std::nullopt;
  const auto& newest =
      *std::ranges::max_element(times_s, {}, [](const auto& each) { return std::pair(each.second, each.first); });
  std::erase_if(records, [&](const record::Record& record) {
    return folder_of(record) != newest.first && times_s.contains(folder_of(record));
  });
  return newest.second;
}

void describe_from(const record::Record& record, record::Device& device) {
  const record::Subject& subject = record.subject;
  if (!device.index) device.index = subject.index;
  if (device.name.empty()) device.name = subject.name;
  if (record.id == Metric::gpu_driver) device.driver = record.detail[record::detail::kVersion];
  if (record.id == Metric::gpu_firmware) device.vbios = record.detail[record::detail::kVersion];
  if (record.id == Metric::gpu_memory_total) device.memory_bytes = importing::as_integer(record.value);
}

// The GPUs are those of one listing, and other files only add to what is known of them.
std::vector<record::Device> devices_in(const std::vector<record::Record>& records, const std::string& listing) {
  std::vector<record::Device> devices;
  for (const bool is_first_pass : {true, false}) {
    for (const record::Record& record : records) {
      const record::Subject& subject = record.subject;
      const bool names_gpu = !subject.gpu.empty() || !subject.pci_address.empty() || subject.index;
      if (record.id.group() != record::Group::gpu || !names_gpu || (record.source->file == listing) != is_first_pass)
        continue;
      auto device = std::ranges::find_if(devices, [&](const auto& each) { return is_same_gpu(subject, each); });
      if (device == devices.end() && is_first_pass)
        device = devices.insert(devices.end(), {.uuid = subject.gpu, .pci_address = subject.pci_address});
      if (device != devices.end()) describe_from(record, *device);
    }
  }
  return devices;
}

// The serial numbers and the compute processes in `nvidia-smi -q`, which make no records.
void read_smi_extras(std::string_view text, NodeState& state) {
  record::Device* device = nullptr;
  std::optional<std::int64_t> pid;
  for (const std::string_view raw : split(text, '\n')) {
    std::string_view line = trim(raw);
    const auto [key, value] = importing::split_label(line);
    if (line == "Processes" || (key == "Processes" && value == "None")) {
      if (device != nullptr) state.uses[device->uuid] = {};
    } else if (importing::take(line, "GPU ") && !importing::pci_address_of(line).empty()) {
      std::vector<record::Device>& devices = state.run.header.devices;
      const auto found = std::ranges::find(devices, importing::pci_address_of(line), &record::Device::pci_address);
      device = found == devices.end() ? nullptr : &*found;
    } else if (device != nullptr && key == "Serial Number" && value != "N/A") {
      device->serial = printable(value);
    } else if (key == "Process ID") {
      pid = parse_integer(value);
    } else if (key == "Type" && value == "G") {
      pid.reset();
    } else if (device != nullptr && key == "Name" && pid) {
      state.uses[device->uuid].processes.push_back({*std::exchange(pid, std::nullopt), printable(value)});
    }
  }
}

void add_smi_extras(const std::filesystem::path& path, const std::string& listing, NodeState& state) {
  constexpr std::size_t kLongestListingBytes = std::size_t{64} << 20;
  if (path == "-") return;
  importing::Stream stream = importing::open_stream(path, path.string());
  importing::unpack(stream, [&](importing::Stream& member) {
    if (member.name() == listing) read_smi_extras(importing::read_text(member, kLongestListingBytes), state);
  });
}

}  // namespace

NodeState read_collected_node(const std::vector<std::string>& paths) {
  ImportedNode node = import_node(paths);
  const std::string host = only_host_of(node.records, {paths.at(0)});
  NodeState state = new_node_state(keep_newest_collection(node.records).value_or(unix_seconds()));
  state.run.header.host = {.name = host};
  const record::Record* listing = nullptr;
  for (const record::Record& record : node.records) {
    if (record.id == Metric::gpu_count && record.value > (listing == nullptr ? 0 : listing->value)) listing = &record;
  }
  if (listing != nullptr) {
    const std::string& file = listing->source->file;
    state.run.header.devices = devices_in(node.records, file);
    if (listing->source->tool == "nvidia-smi") add_smi_extras(node.paths.at(file), file, state);
    if (const auto attached = listing->detail[importing::kAttachedGpus]; attached > listing->value) {
      node.unread.push_back(health::make_finding(
          FindingKind::driver, fmt::format("{} lists {} of the {} attached GPUs", file, *listing->value, *attached)));
    }
  }
  if (state.run.header.devices.empty())
    node.unread.push_back(health::make_finding(FindingKind::driver, "no file has the driver's whole list of GPUs"));
  if (std::ranges::count(node.records, record::RecordId(Metric::log_kernel), &record::Record::id) == 0)
    node.unread.push_back(
        health::make_finding(FindingKind::unread_file, "no kernel log shows whether there were Xids"));
  state.has_ports = std::ranges::any_of(node.records, [](const record::Record& record) {
    return record.id == Metric::port_rate || record.id == Metric::log_collected;
  });
  state.run.records = std::move(node.records);
  for (const health::Finding& finding : node.unread) state.add(finding);
  state.unify_subjects();
  return state;
}

void forget_events_before(double time_s, NodeState& state) {
  constexpr double kWidestZoneS = 14 * 3600;
  std::erase_if(state.run.records, [&](const record::Record& record) {
    const record::Detail& detail = record.detail;
    // What a tool reads of a GPU or a port is its present state, and not something that once happened.
    const bool is_logged = record.source && (record.source->tool == "kernel-log" || record.id == Metric::event_sxid ||
                                             contains(record.source->tool, "fabric"));
    if (!is_logged || record.id.group() != record::Group::event || detail[record::detail::kClock] != "unix")
      return false;
    const double slack_s =
        detail.has(record::detail::kZone) && !detail.has(record::detail::kUtcOffsetS) ? kWidestZoneS : 0;
    return detail[record::detail::kEndS].value_or(time_s) + slack_s < time_s;
  });
}

}  // namespace assay::run
