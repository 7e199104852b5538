#include "fleet/intake/digester.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <map>
#include <set>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "fleet/status/action.hpp"
#include "health/contradictions.hpp"
#include "health/gpu_count.hpp"
#include "health/rules.hpp"
#include "import/scan.hpp"
#include "import/stamp.hpp"
#include "record/traits.hpp"

namespace assay::fleet {
namespace {

using health::FindingKind;
using health::Severity;
using record::Metric;

constexpr std::string_view kPassiveTest = "passive";
constexpr std::string_view kJobTest = "job";
constexpr std::string_view kNoExpectation = "nothing says what its figures should be";
constexpr double kMostClockErrorS = 3600;
// A log's local time is read as UTC.
constexpr double kMostZoneErrorS = 15 * 3600;

bool is_event_kind(FindingKind kind) {
  using enum FindingKind;
  constexpr std::array kEvents = {xid,           sxid,         gpu_lost,   gpu_start,  amdgpu_error,  ecc_uncorrected,
                                  link_flap,     nccl_timeout, nccl_error, pcie_error, machine_check, kernel_crash,
                                  adapter_error, reboot,       dcgm,       test_failed};
  return std::ranges::count(kEvents, kind) > 0;
}

// Uncorrected ECC errors are left out, since any at all is a finding.
bool is_error_counter(const record::RecordId& id) {
  using enum Metric;
  constexpr std::array kCounters = {gpu_ecc_corrected,         gpu_rows_remapped,        gpu_pcie_replays,
                                    gpu_nvlink_crc_errors,     gpu_nvlink_replays,       gpu_nvlink_data_crc_errors,
                                    gpu_nvlink_recoveries,     gpu_nvlink_discards,      gpu_nvlink_errors,
                                    gpu_nvlink_receive_errors, gpu_nvlink_symbol_errors, port_errors};
  return std::ranges::any_of(kCounters, [&](Metric counter) { return id == counter; });
}

// The test did not see everything, so it does not show that an earlier finding has gone.
bool spoils_retest(const health::Finding& finding, bool is_passive) {
  using enum FindingKind;
  if (finding.kind == nothing_measured) return finding.what != kNoExpectation;
  return finding.kind == cut_off || finding.kind == unread_file || finding.kind == test_failed ||
         finding.kind == driver || finding.kind == contradiction || (finding.kind == busy && !is_passive);
}

void set_reading(Series series, double value, std::vector<Reading>& readings) {
  const auto same = std::ranges::find(readings, series, &Reading::series);
  if (same == readings.end()) return readings.push_back({std::move(series), value});
  same->value = value;
}

// Pageable transfers measure the host's memory copy, and a paced burn runs at whatever rate holds its power.
bool is_trended(const record::Record& record) {
  const bool is_full_burn = record.id == Metric::burn_compute && record.origin == record::Origin::measured &&
                            record.conditions[record::condition::kPowerShare].value_or(1) >= 1;
  return (health::is_judged(record) || is_full_burn) && record.status == record::Status::ok && record.value > 0 &&
         std::isfinite(*record.value) && !record.conditions[record::condition::kSharedGpu] &&
         record.conditions[record::condition::kHostMemory] != "pageable";
}

double start_of_year(double time_s, int years_back) {
  using std::chrono::sys_days;
  const std::chrono::sys_seconds time{std::chrono::seconds(static_cast<std::int64_t>(time_s))};
  const auto year = std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(time)).year();
  const sys_days first = (year - std::chrono::years(years_back)) / std::chrono::January / 1;
  return static_cast<double>(std::chrono::sys_seconds(first).time_since_epoch().count());
}

class Digester {
 public:
  // `test` is empty for a log, whose records each name their tool and their time.
  Digester(std::string_view host, double time_s, double now_s, std::string test)
      : host_(host_key(host)), time_s_(time_s), now_s_(now_s), test_(std::move(test)) {}

  Sighting& add_device(const record::Device& device, const std::string& release) {
    const std::string slot = importing::pci_address_of(device.pci_address);
    return sightings_[{device.uuid, test_}] = {
               .name = device.uuid,
               .model = device.name,
               .serial = device.serial,
               .host = host_,
               .slot = slot.empty() ? "index " + record::index_text(device.index) : slot,
               .gpu_index = device.index,
               .time_s = time_s_,
               .setup = {test_, release, device.driver, device.vbios, std::round(device.power_limit_w.value_or(0)),
                         device.sm_count.value_or(0)}};
  }

  void add_record(const record::Record& record, std::size_t line) {
    if (const auto finding = health::finding_in(record)) add_finding(*finding, &record, line);
    if (const std::string host = host_of(record.subject); !host.empty() && record.subject.hosts.empty())
      hosts_[host] = std::max(hosts_[host], time_of(record));
    // A log's mention of a GPU does not show that it was still there.
    Sighting* seen = record.id.group() == record::Group::event ? nullptr : sighting_of(record);
    if (seen == nullptr) return;
    if (is_error_counter(record.id) && record.value >= 0)
      set_reading({record.id.text(), "", "count"}, *record.value, seen->counts);
    if (record.id == Metric::gpu_driver) seen->setup.driver = record.detail[record::detail::kVersion];
    if (record.id == Metric::gpu_firmware || record.id == Metric::port_firmware)
      seen->setup.firmware = record.detail[record::detail::kVersion];
    if (record.id == Metric::port_rate && record.value > 0) seen->is_retest = true;
  }

  void add_figure(const record::Record& record) {
    if (Sighting* seen = sighting_of(record)) set_reading(series_of(record), *record.value, seen->figures);
  }

  // A finding that a record has already given adds nothing.
  void add_finding(health::Finding finding, const record::Record* record, std::size_t line, std::string raw = "") {
    const bool is_repeat = !given_.emplace(finding.what, record::describe_subject(finding.subject)).second;
    if (is_repeat && record == nullptr) return;
    const bool is_logged = record != nullptr && record->detail.has(record::detail::kMessage);
    DatedFinding dated{.test = record == nullptr ? test_ : test_of_record(*record),
                       .is_event = is_logged || is_event_kind(finding.kind),
                       .first_s = time_s_,
                       .last_s = time_s_,
                       .raw = std::move(raw)};
    if (record != nullptr && (dated.is_event || test_.empty())) {
      dated.last_s = stamp_of(*record, record::detail::kEndS).value_or(time_s_);
      dated.first_s = std::min(dated.last_s, stamp_of(*record, record::detail::kStartS).value_or(dated.last_s));
    }
    record::Subject& subject = finding.subject;
    subject.host = subject.hosts.size() == 2 ? host_key(join(subject.hosts, " + ")) : host_of(subject);
    subject.pci_address = importing::pci_address_of(subject.pci_address);
    finding.place.line = line;
    dated.finding = std::move(finding);
    digest_.findings.push_back(std::move(dated));
  }

  Digest finish(bool is_retest) {
    std::set<std::string> spoiled;
    for (const DatedFinding& each : digest_.findings) {
      if (spoils_retest(each.finding, test_ == kPassiveTest)) spoiled.insert(each.finding.subject.gpu);
    }
    is_retest = is_retest && !spoiled.contains("");
    for (auto& [key, seen] : sightings_) {
      if (!seen.is_port) seen.is_retest = is_retest && !spoiled.contains(seen.name);
      digest_.sightings.push_back(std::move(seen));
    }
    if (!test_.empty() && !host_.empty()) hosts_[host_] = time_s_;
    for (const auto& [name, time_s] : hosts_)
      digest_.hosts.push_back({name, time_s, is_retest && spoiled.empty() && name == host_ ? test_ : ""});
    return std::move(digest_);
  }

 private:
  std::string host_of(const record::Subject& subject) const {
    if (subject.hosts.size() == 1) return host_key(subject.hosts[0]);
    return subject.host.empty() ? host_ : host_key(subject.host);
  }

  std::string test_of_record(const record::Record& record) const {
    return test_.empty() && record.source ? record.source->tool : test_;
  }

  std::optional<double> stamp_of(const record::Record& record, record::detail::Key<double> key) const {
    const std::string clock = record.detail[record::detail::kClock];
    auto time_s = record.detail[key];
    if (!time_s || (clock != "unix" && clock != "year")) return std::nullopt;
    if (clock == "year")
      *time_s += start_of_year(time_s_, start_of_year(time_s_, 0) + *time_s > time_s_ + kMostZoneErrorS ? 1 : 0);
    // A stamp in the future would outlast every later one.
    return *time_s > 0 && *time_s < now_s_ + kMostZoneErrorS ? time_s : std::nullopt;
  }

  double time_of(const record::Record& record) const {
    return test_.empty() ? stamp_of(record, record::detail::kEndS).value_or(time_s_) : time_s_;
  }

  // Null for a record that is of no one GPU or port that can be known again.
  Sighting* sighting_of(const record::Record& record) {
    const record::Subject& subject = record.subject;
    const bool is_port = record.id.group() == record::Group::port;
    const std::string host = host_of(subject);
    if (is_port ? host.empty() || subject.device.empty() : subject.gpu.empty()) return nullptr;
    const std::string name = is_port ? port_name(host, subject.device) : subject.gpu;
    const std::string test = test_of_record(record);
    const auto [found, is_new] = sightings_.try_emplace({name, test});
    Sighting& seen = found->second;
    if (is_new) {
      seen = {.name = name,
              .is_port = is_port,
              .model = subject.name,
              .host = host,
              .slot = is_port ? subject.device : importing::pci_address_of(subject.pci_address),
              .gpu_index = subject.index,
              .setup = {.test = test}};
    }
    seen.time_s = std::max(seen.time_s, time_of(record));
    return &seen;
  }

  std::string host_;
  double time_s_;
  double now_s_;
  std::string test_;
  Digest digest_;
  std::map<std::pair<std::string, std::string>, Sighting> sightings_;
  std::map<std::string, double> hosts_;
  std::set<std::pair<std::string, std::string>> given_;
};

std::optional<health::Finding> finding_of_line(const health::Line& line) {
  const record::Record& record = *line.record;
  if (auto failure = health::failure_in(record)) {
    if (line.grade == health::Grade::inconclusive) failure->severity = Severity::doubt;
    return failure;
  }
  if (line.grade <= health::Grade::pass) return std::nullopt;
  const FindingKind kind = line.grade == health::Grade::inconclusive ? FindingKind::nothing_measured
                           : line.basis                              ? FindingKind::slow
                                                                     : FindingKind::test_failed;
  const std::string figure = record.has_figure() ? " at " + record::result_text(record) : "";
  health::Finding finding = health::make_finding(
      kind, fmt::format("{}{}: {}", series_of(record).label(), figure, line.reason), record.subject);
  if (line.grade == health::Grade::warn) finding.severity = Severity::note;
  if (line.basis && record::is_host_transfer(record)) finding.remedy = kHostLinkRemedy;
  return finding;
}

class RunDigester {
 public:
  RunDigester(const record::Run& run, Digester& digester, bool is_passive)
      : run_(run), digester_(digester), is_passive_(is_passive) {}

  void add(const health::RunHealth& health) {
    std::vector<const record::Record*> records;
    for (const record::Record& record : run_.records) {
      digester_.add_record(record, line_of(record));
      records.push_back(&record);
    }
    for (const auto& [record, finding] : health::stragglers_in(records))
      digester_.add_finding(finding, record, line_of(*record));
    for (const health::Line& line : health.others) add_line(line);
    for (const health::GpuHealth& judged : health.gpus) add_gpu(judged);
    for (const health::Finding& finding : health.findings) add_device_finding(finding);
  }

 private:
  std::size_t line_of(const record::Record& record) const {
    const auto position = static_cast<std::size_t>(&record - run_.records.data());
    return position < run_.record_lines.size() ? run_.record_lines[position] : 0;
  }

  void add_line(const health::Line& line) {
    if (const auto finding = finding_of_line(line)) digester_.add_finding(*finding, line.record, line_of(*line.record));
  }

  // The header has every GPU and the environment, so only this GPU's part of it is quoted.
  void add_device_finding(const health::Finding& finding) {
    if (is_passive_ && finding.kind == FindingKind::nothing_measured && !finding.subject.gpu.empty()) return;
    const auto shown = std::ranges::find_if(run_.records, [&](const record::Record& record) {
      return finding.time_s && record.sensors.from_s == finding.time_s && record.subject.gpu == finding.subject.gpu;
    });
    if (shown != run_.records.end()) return digester_.add_finding(finding, nullptr, line_of(*shown));
    const record::Device* device = run_.header.device(finding.subject.gpu);
    digester_.add_finding(finding, nullptr, 1,
                          dump_json(device != nullptr ? to_json(*device) : member(to_json(run_.header), "host")));
  }

  void add_gpu(const health::GpuHealth& judged) {
    const auto has = [&](FindingKind kind) {
      return std::ranges::count(judged.findings, kind, &health::Finding::kind) > 0;
    };
    const bool is_spoilt = has(FindingKind::busy) || has(FindingKind::contradiction);
    for (const health::Line& line : judged.lines) {
      add_line(line);
      const bool is_sound =
          line.grade <= health::Grade::pass || (line.basis && line.grade != health::Grade::inconclusive);
      if (is_sound && !is_spoilt && is_trended(*line.record)) digester_.add_figure(*line.record);
    }
    for (health::Finding finding : judged.findings) {
      if (finding.subject.empty()) finding.subject = judged.gpu.subject;
      add_device_finding(finding);
    }
    const bool has_figures = std::ranges::any_of(
        judged.gpu.records, [](const record::Record* each) { return health::is_judged(*each) && each->has_figure(); });
    const bool has_basis = std::ranges::any_of(
        judged.lines, [](const health::Line& line) { return line.basis && !record::is_host_transfer(*line.record); });
    if (judged.grade != health::Grade::inconclusive || !has_figures || has_basis || is_spoilt) return;
    health::Finding doubt = health::make_finding(FindingKind::nothing_measured, kNoExpectation, judged.gpu.subject);
    doubt.remedy = "Give --known-good a run of a GPU that you trust";
    add_device_finding(doubt);
  }

  const record::Run& run_;
  Digester& digester_;
  bool is_passive_;
};

// The header of a run from `assay import` or of a server's names the machine that wrote it, which is no node.
bool is_of_a_node(const record::RunHeader& header) {
  return !header.devices.empty() || test_of(header) == kPassiveTest;
}

void add_listing(const record::RunHeader& header, Digest& digest) {
  const auto host = std::ranges::find(digest.hosts, host_key(header.host.name), &HostSighting::name);
  const auto is_slice = [](const record::Device& each) {
    return each.uuid.starts_with("MIG-") || contains(each.name, " MIG ");
  };
  const auto is_of_driver = [](const DatedFinding& each) { return each.finding.kind == FindingKind::driver; };
  // Release 0.1.0 did not say whether anything could hide a GPU.
  const bool saw_all = header.host.gpus_on_bus || (header.build.version == "0.1.0" &&
                                                   member(header.environment, "CUDA_VISIBLE_DEVICES").is_null());
  const bool chose_some = header.job || !member(header.selection, "--device").is_null();
  if (host == digest.hosts.end() || header.devices.empty() || !saw_all || chose_some ||
      std::ranges::any_of(header.devices, is_slice) || std::ranges::any_of(digest.findings, is_of_driver))
    return;
  host->gpus = std::ssize(header.devices);
  host->is_count_certain = header.host.gpus_on_bus.has_value();
}

}  // namespace

std::string host_key(std::string_view name) { return to_lower(trim(name)); }

Series series_of(const record::Record& record) {
  const std::string conditions = record::short_conditions(record.conditions.without(record::condition::kShape));
  return {record.id.text(), record::is_unsettled(record) ? conditions + " (unsettled)" : conditions, record.unit};
}

std::optional<double> start_of(const record::Run& run) {
  const importing::Stamp stamp = importing::stamp_of(run.header.started);
  return stamp.clock == importing::Clock::unix_time && stamp.seconds > 0 ? std::optional(stamp.seconds) : std::nullopt;
}

std::string test_of(const record::RunHeader& header) {
  if (header.job) return std::string(kJobTest);
  if (!member(header.selection, health::kPassiveSelection).is_null()) return std::string(kPassiveTest);
  std::vector<std::string> words;
  for (const Json& suite : member(header.selection, "SUITE")) words.push_back(plain_text(suite));
  if (words.empty()) words.emplace_back("measure");
  for (const auto& [option, values] : header.selection.items()) {
    if (option == "SUITE" || option == "--device") continue;
    for (const Json& value : values) words.push_back(value == "true" ? option : option + "=" + plain_text(value));
  }
  return join(words, " ");
}

std::string flaw_in(const record::Run& run, double now_s) {
  if (run.damage) return "it is damaged: " + *run.damage;
  if (!run.end) return "it was cut short";
  const auto start_s = start_of(run);
  if (!start_s) return "it does not say when it started";
  return *start_s > now_s + kMostClockErrorS ? fmt::format("it started at {}, in the future", format_utc(*start_s))
                                             : "";
}

Digest digest_run(const record::Run& run, const health::RunHealth& health, const FileContext& context) {
  const bool is_own = is_of_a_node(run.header);
  const bool is_flawed = !flaw_in(run, context.now_s).empty();
  const double time_s = std::min(start_of(run).value_or(context.modified_s), context.now_s + kMostClockErrorS);
  const std::string test = is_own ? test_of(run.header) : "";
  Digester digester(is_own && !run.header.host.name.empty() ? run.header.host.name : context.host, time_s,
                    context.now_s, test);
  for (const record::Device& device : run.header.devices) {
    if (device.uuid.empty()) continue;
    Sighting& seen = digester.add_device(device, run.header.build.version);
    for (const auto& [metric, count] : {std::pair{Metric::gpu_ecc_corrected, device.ecc.corrected},
                                        {Metric::gpu_rows_remapped, device.row_remaps.uncorrectable}}) {
      if (count) seen.counts.push_back({{std::string(info_of(metric).id), "", "count"}, static_cast<double>(*count)});
    }
  }
  RunDigester(run, digester, test == kPassiveTest).add(health);
  // One burn is longer or harder than another, so none repeats the last.
  Digest digest = digester.finish(is_own && test != kJobTest && !run.records.empty());
  add_listing(run.header, digest);
  if (!is_flawed) return digest;
  std::erase_if(digest.findings, [](const DatedFinding& each) { return each.finding.severity != Severity::fault; });
  return {.findings = std::move(digest.findings)};
}

Digest digest_log(const std::vector<record::Record>& records, const FileContext& context) {
  Digester digester(context.host, std::min(context.modified_s, context.now_s), context.now_s, "");
  std::vector<const record::Record*> all;
  bool is_contradicted = false;
  for (const record::Record& record : records) {
    digester.add_record(record, record.source->line);
    if (const auto failure = health::failure_in(record)) digester.add_finding(*failure, &record, record.source->line);
    if (const auto edit = is_contradicted ? std::nullopt : health::contradiction_in(record)) {
      digester.add_finding(*edit, &record, record.source->line);
      is_contradicted = true;
    }
    all.push_back(&record);
  }
  for (const auto& [record, finding] : health::stragglers_in(all))
    digester.add_finding(finding, record, record->source->line);
  // Two outputs of one tool need not hold the same sensors.
  return digester.finish(false);
}

}  // namespace assay::fleet
