#include "import/gpu/gpu_readings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "core/stats.hpp"
#include "core/text.hpp"
#include "health/rules.hpp"
#include "health/throttling.hpp"
#include "import/events.hpp"
#include "import/scan.hpp"
#include "record/telemetry.hpp"

namespace assay::importing {
namespace {

constexpr std::size_t kMostGpusPerFile = 8192;
constexpr std::size_t kMostSiblings = 16;

// A sensor with no summary only helps to judge the others.
enum class Summary { all, least, most, share, none };

struct SensorKind {
  record::Metric metric;
  std::string_view reason;  // Of a throttle.

  double scale;  // From nvidia-smi's unit.
  Summary summary;
};

constexpr std::array<SensorKind, kSensorCount> kSensorKinds = {{
    {record::Metric::gpu_power, "", 1, Summary::all},
    {record::Metric::gpu_temperature, "", 1, Summary::all},
    {record::Metric::gpu_memory_temperature, "", 1, Summary::all},
    {record::Metric::gpu_sm_clock, "", 1e6, Summary::all},
    {record::Metric::gpu_memory_clock, "", 1e6, Summary::all},
    {record::Metric::gpu_utilization, "", 0.01, Summary::all},
    {record::Metric::gpu_power_limit, "", 1, Summary::least},
    {record::Metric::gpu_memory_total, "", 0x1p20, Summary::least},
    {record::Metric::gpu_pcie_generation, "", 1, Summary::most},  // An idle link slows itself down.
    {record::Metric::gpu_pcie_width, "", 1, Summary::least},
    {record::Metric::gpu_ecc_corrected, "", 1, Summary::most},
    {record::Metric::gpu_ecc_uncorrected, "", 1, Summary::most},
    {record::Metric::gpu_row_remap_pending, "", 1, Summary::most},
    {record::Metric::gpu_row_remap_failed, "", 1, Summary::most},
    {record::Metric::gpu_ecc_lifetime, "", 1, Summary::most},
    {record::Metric::gpu_ecc_enabled, "", 1, Summary::least},
    {record::Metric::gpu_rows_remapped, "", 1, Summary::most},
    {record::Metric::gpu_power_limit, "", 1, Summary::none},
    {record::Metric::gpu_sm_clock, "", 1, Summary::none},
    {record::Metric::gpu_pcie_generation, "", 1, Summary::none},
    {record::Metric::gpu_pcie_width, "", 1, Summary::none},
    {record::Metric::gpu_throttled, "hardware_thermal", 1, Summary::none},
    {record::Metric::gpu_throttled, "power_brake", 1, Summary::none},
    {record::Metric::gpu_throttled, "power_cap", 1, Summary::share},
    {record::Metric::gpu_throttled, "hardware_slowdown", 1, Summary::share},
    {record::Metric::gpu_throttled, "software_thermal", 1, Summary::share},
    {record::Metric::gpu_throttled, "hardware_thermal", 1, Summary::share},
    {record::Metric::gpu_throttled, "power_brake", 1, Summary::share},
}};

}  // namespace

std::optional<double> reading_of(std::string_view text) {
  if (text.empty()) return std::nullopt;
  // One unit may follow, as in "16x" or "61 W". Anything longer is some other line of the log.
  if (!is_letter(text[0]))
    return text.size() <= 4 + std::min(text.find(' '), text.size()) ? leading_number(text) : std::nullopt;
  if (text == "Yes" || text == "Active" || text == "Enabled" || text == "true" || text == "True") return 1;
  return text == "No" || text == "Not Active" || text == "Disabled" || text == "false" || text == "False"
             ? std::optional(0.0)
             : std::nullopt;
}

std::uint64_t throttle_bit_of(Sensor sensor) {
  const SensorKind& kind = kSensorKinds.at(static_cast<std::size_t>(sensor));
  return kind.summary == Summary::share ? record::throttle_bit(kind.reason) : 0;
}

void GpuReadings::add(Sensor sensor, std::optional<double> reading, const Line& line) {
  if (!reading) return;
  Series& series = series_.at(static_cast<std::size_t>(sensor));
  if (series.count++ == 0) series.first_line = line.number;
  if (series.count == 1 || *reading < series.least)
    std::tie(series.least, series.least_line) = std::pair(*reading, line.number);
  if (series.count == 1 || *reading > series.most)
    std::tie(series.most, series.most_line) = std::pair(*reading, line.number);
  series.sum += *reading;
  series.span.add(line.stamp);
  if (sample_[sensor]) {
    load_.add(sample_);
    sample_.readings.fill(std::nullopt);
  }
  sample_[sensor] = reading;
  sample_.line = line.number;
}

void GpuReadings::add_clock_events(std::uint64_t mask, const Line& line) {
  for (std::size_t i = 0; i < kSensorCount; ++i) {
    const auto sensor = static_cast<Sensor>(i);
    if (const std::uint64_t bit = throttle_bit_of(sensor); bit != 0) add(sensor, (mask & bit) != 0 ? 1 : 0, line);
  }
}

void GpuReadings::raise(const std::optional<health::Finding>& finding, std::size_t line) {
  constexpr std::size_t kMostRaised = 64;
  const auto is_same = [&](const auto& known) { return known.first.what == finding->what; };
  if (finding && raised_.size() < kMostRaised && std::ranges::none_of(raised_, is_same))
    raised_.emplace_back(*finding, line);
}

std::vector<std::pair<health::Finding, std::size_t>> GpuReadings::findings(const LoadTally& load) const {
  std::vector<std::pair<health::Finding, std::size_t>> found = raised_;
  const auto span_s = [&](Sensor sensor) { return series_of(sensor).span.length_s().value_or(0); };
  const auto add_unless_passing = [&](const std::optional<health::Finding>& finding, std::size_t line) {
    if (finding && finding->severity > health::Severity::note) found.emplace_back(*finding, line);
  };
  add_unless_passing(
      health::clamp_finding(
          {load.clamped_samples, static_cast<double>(series_of(Sensor::sm_clock).count), span_s(Sensor::sm_clock)}),
      load.first_clamped_line);
  if (const Series& limit = series_of(Sensor::power_limit); limit.count > 0) {
    if (const auto cap = health::power_limit_finding(limit.least, series_of(Sensor::default_power_limit).most))
      found.emplace_back(*cap, limit.least_line);
  }
  if (load.first_overheated_line != 0) {
    found.emplace_back(health::make_finding(health::FindingKind::throttling, health::Severity::doubt,
                                            "throttled by software_thermal near its thermal limit"),
                       load.first_overheated_line);
  }
  if (health::uses_pcie(subject.name)) {
    add_unless_passing(load.generation.finding("generation ", span_s(Sensor::pcie_generation)),
                       series_of(Sensor::pcie_generation).least_line);
    add_unless_passing(load.width.finding("x", span_s(Sensor::pcie_width)), series_of(Sensor::pcie_width).least_line);
    add_unless_passing(load.width.idle_width_finding(), series_of(Sensor::pcie_width).least_line);
  }
  for (const Sensor counter : {Sensor::thermal_slowdown_us, Sensor::power_brake_us}) {
    const std::string_view reason = kSensorKinds.at(static_cast<std::size_t>(counter)).reason;
    add_unless_passing(health::past_throttle_finding(reason, series_of(counter).most * 1e-6),
                       series_of(counter).most_line);
  }
  return found;
}

LoadTally GpuReadings::whole_load() const {
  LoadTally load = load_;
  load.add(sample_);
  return load;
}

// A GPU with heavier work than its siblings is slower too, but it draws more.
std::optional<health::Finding> GpuReadings::slow_clock_finding(std::span<const GpuReadings* const> siblings) const {
  constexpr double kFewestSamples = 3;
  constexpr double kSlowShare = 0.75;
  std::vector<double> clocks_mhz;
  std::vector<double> powers_w;
  for (const GpuReadings* sibling : siblings) {
    const LoadTally& load = sibling->load_;
    if (sibling == this || load.loaded_samples < kFewestSamples) continue;
    clocks_mhz.push_back(load.loaded_clock_mhz / load.loaded_samples);
    powers_w.push_back(load.loaded_power_w / load.loaded_samples);
  }
  if (clocks_mhz.empty() || load_.loaded_samples < kFewestSamples || load_.clamped_samples > 0) return std::nullopt;
  const double clock_mhz = load_.loaded_clock_mhz / load_.loaded_samples;
  if (clock_mhz >= kSlowShare * median(clocks_mhz) ||
      load_.loaded_power_w / load_.loaded_samples > 1.02 * median(powers_w))
    return std::nullopt;
  return health::make_finding(health::FindingKind::slow, health::Severity::doubt,
                              fmt::format("under load its clock averaged {:.0f} MHz, and its siblings' {:.0f} MHz",
                                          clock_mhz, median(clocks_mhz)));
}

void GpuReadings::add_records(const Output& out, std::span<const GpuReadings* const> siblings) const {
  LoadTally load = whole_load();
  for (const GpuReadings* sibling : siblings) {
    const LoadTally other = sibling->whole_load();
    load.generation.compare_with(other.generation);
    load.width.compare_with(other.width);
  }
  auto found = findings(load);
  if (const auto slow = slow_clock_finding(siblings)) found.emplace_back(*slow, series_of(Sensor::sm_clock).least_line);
  const bool is_ecc_off = series_of(Sensor::ecc_enabled).count > 0 && series_of(Sensor::ecc_enabled).least == 0;
  for (auto& [finding, line] : found) {
    finding.subject = subject;
    record::Record event = make_event(finding, line);
    std::ranges::max_element(series_, {}, &Series::count)->span.describe(event.detail);
    out.add(std::move(event));
  }
  for (const auto& [metric, version] :
       {std::pair{record::Metric::gpu_driver, &driver}, {record::Metric::gpu_firmware, &firmware}}) {
    if (version->empty() || *version == "N/A") continue;
    const Series& longest = *std::ranges::max_element(series_, {}, &Series::count);
    record::Record record = make_version_record(metric, *version, std::max<std::size_t>(longest.first_line, 1));
    record.subject = subject;
    longest.span.describe(record.detail);
    out.add(std::move(record), flaw);
  }
  for (std::size_t i = 0; i < kSensorCount; ++i) {
    const Series& series = series_[i];
    const SensorKind& kind = kSensorKinds[i];
    const auto sensor = static_cast<Sensor>(i);
    const bool counts_ecc = sensor == Sensor::ecc_corrected || sensor == Sensor::ecc_uncorrected;
    // With ECC off, a count of zero shows nothing.
    if (series.count == 0 || (is_ecc_off && counts_ecc && series.most == 0)) continue;
    const auto add_one = [&](std::string_view statistic, double value, std::size_t line) {
      const bool is_share = kind.summary == Summary::share;
      record::Record record = make_record(kind.metric, value * kind.scale, record::info_of(kind.metric).unit, line);
      if (is_share) record.conditions.set(record::condition::kReason, kind.reason);
      if (kind.summary == Summary::all) record.conditions.set(record::condition::kStatistic, statistic);
      record.subject = subject;
      record.detail.set(record::detail::kSamples, series.count);
      series.span.describe(record.detail);
      out.add(std::move(record), flaw);
    };
    const auto wants = [&](Summary summary) { return kind.summary == summary || kind.summary == Summary::all; };
    const auto count = static_cast<double>(series.count);
    const bool counts_clamps = sensor == Sensor::hardware_slowdown;
    const double sum = counts_clamps ? std::max(series.sum, std::min(load.clamped_samples, count)) : series.sum;
    if (wants(Summary::share)) add_one("mean", sum / count, series.first_line);
    if (wants(Summary::least)) add_one("min", series.least, series.least_line);
    const auto under_load = sensor == Sensor::pcie_generation ? load.generation.lasting_value() : std::nullopt;
    if (wants(Summary::most)) add_one("max", under_load.value_or(series.most), series.most_line);
  }
}

GpuReadings& MachineReadings::gpu(std::string_view key, const Line& line) {
  if (const auto found = gpus_.find(key); found != gpus_.end()) return found->second;
  if (gpus_.size() == kMostGpusPerFile) {
    throw InputError({out_.collector->file(), line.number}, fmt::format("names more than {} GPUs", kMostGpusPerFile),
                     "Split it into smaller files");
  }
  return gpus_[std::string(key)];
}

void MachineReadings::look_for_lost_gpu(const Line& line) {
  if (lost_ || !(begins(line.text, "Unable to determine the device handle") || contains(line.text, "GPU is lost"))) {
    return;
  }
  lost_ = make_record(record::Metric::event_gpu_lost, 1, "count", line.number);
  lost_->detail.set(record::detail::kHardware, true);
  set_text(lost_->detail, record::detail::kMeaning, line.text);
}

void MachineReadings::add_records(std::size_t line, record::Detail detail, const Flaw& flaw) const {
  record::Record count = make_record(record::Metric::gpu_count, static_cast<double>(gpus_.size()), "count", line);
  count.detail = std::move(detail);
  std::set<std::string> device_ids;
  std::map<std::pair<std::string, std::string>, std::vector<const GpuReadings*>> siblings;
  for (const auto& [key, readings] : gpus_) {
    if (readings.device_id.size() == 10) device_ids.insert(name_key(readings.device_id.substr(2, 4)));
    auto& alike = siblings[{readings.subject.host, readings.subject.name}];
    if (alike.size() < kMostSiblings) alike.push_back(&readings);
  }
  if (!device_ids.empty())
    count.detail.set(record::detail::kDeviceIds, std::vector(device_ids.begin(), device_ids.end()));
  if (gpus_.empty()) count.value.reset();
  out_.add(std::move(count), flaw || !gpus_.empty() ? flaw : cut_off("it lists no GPU"));
  for (const auto& [key, readings] : gpus_)
    readings.add_records(out_, siblings[{readings.subject.host, readings.subject.name}]);
  if (lost_) out_.add(*lost_);
}

}  // namespace assay::importing
