#include "run/burn/burn_status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/files/prometheus.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "health/rules.hpp"

namespace assay::run {
namespace {

std::optional<double> figure_of(const BurnStatus& gpu, record::Metric id) {
  const auto found = std::ranges::find(gpu.records, record::RecordId(id), &record::Record::id);
  return found == gpu.records.end() ? std::nullopt : found->value;
}

}  // namespace

std::string about_gpu(const record::Subject& subject, std::string_view finding) {
  if (subject.gpu.empty() && !subject.index) return printable(fmt::format("{}: {}", subject.host, finding));
  return printable(
      fmt::format("{} GPU {} ({}): {}", subject.host, record::index_text(subject.index), subject.gpu, finding));
}

std::vector<std::string> burn_faults(const std::vector<record::Record>& records) {
  std::vector<const record::Record*> pointers(records.size());
  std::ranges::transform(records, pointers.begin(), [](const record::Record& record) { return &record; });
  std::vector<std::string> sentences;
  for (const health::Finding& finding : health::findings_in(pointers)) {
    if (finding.severity == health::Severity::fault) sentences.push_back(about_gpu(finding.subject, finding.what));
  }
  return sentences;
}

std::string status_line(const std::vector<BurnStatus>& gpus, double duration_s) {
  std::vector<double> powers_w;
  std::vector<double> temperatures_c;
  double done_s = duration_s;
  std::size_t faults = 0;
  for (const BurnStatus& gpu : gpus) {
    done_s = std::min(done_s, figure_of(gpu, record::Metric::burn_duration).value_or(0));
    faults += burn_faults(gpu.records).size();
    if (gpu.sensors && gpu.sensors->power_w) powers_w.push_back(*gpu.sensors->power_w);
    if (gpu.sensors && gpu.sensors->temperature_c) temperatures_c.push_back(*gpu.sensors->temperature_c);
  }
  std::string line =
      fmt::format("burn: {} of {}", format_quantity(std::floor(done_s), "s"), format_quantity(duration_s, "s"));
  if (!powers_w.empty())
    line += fmt::format(", {:.0f}-{:.0f} W", std::ranges::min(powers_w), std::ranges::max(powers_w));
  if (!temperatures_c.empty()) line += fmt::format(", up to {:.0f} C", std::ranges::max(temperatures_c));
  return line + fmt::format(", faults: {}", faults);
}

std::string prometheus_text(const std::vector<BurnStatus>& gpus) {
  Gauges gauges;
  const auto add = [&](const std::string& name, std::string_view help, const auto& read) {
    for (const BurnStatus& gpu : gpus)
      gauges.set("assay_burn_" + name, help, {{"host", gpu.subject.host}, {"gpu", gpu.subject.gpu}}, read(gpu));
  };
  const auto sensor = [](std::optional<double> record::Telemetry::* which) {
    return [which](const BurnStatus& gpu) { return gpu.sensors ? (*gpu.sensors).*which : std::nullopt; };
  };
  const auto figure = [](record::Metric id) { return [id](const BurnStatus& gpu) { return figure_of(gpu, id); }; };
  add("elapsed_seconds", "Time under load.", figure(record::Metric::burn_duration));
  add("flop_per_second", "Mean rate of work.", figure(record::Metric::burn_compute));
  add("faults", "Kinds of fault seen.",
      [](const BurnStatus& gpu) { return static_cast<double>(burn_faults(gpu.records).size()); });
  add("ecc_uncorrected", "Uncorrected ECC errors since the driver loaded.",
      figure(record::Metric::gpu_ecc_uncorrected));
  add("power_watts", "Power drawn.", sensor(&record::Telemetry::power_w));
  add("sm_clock_hertz", "SM clock.", sensor(&record::Telemetry::sm_clock_hz));
  add("temperature_celsius", "Die temperature.", sensor(&record::Telemetry::temperature_c));
  return gauges.text();
}

}  // namespace assay::run
