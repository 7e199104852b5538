#include "report/run_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "report/comparison.hpp"
#include "report/roofline/drawing.hpp"
#include "report/roofline/recorded_kernels.hpp"
#include "report/run_sections.hpp"

namespace assay::report {
namespace {

html::Section first_gpu_roofline(const health::RunHealth& health, const std::vector<importing::Kernel>& extra) {
  for (const health::GpuHealth& judged : health.gpus) {
    const auto roofs = roofline::roofs_of(judged.gpu);
    if (!roofs) continue;
    html::Section section =
        roofline::roofline_section(*roofs, roofline::place_all(extra, *roofs),
                                   roofline::place_all(roofline::kernels_in(judged.gpu.records), *roofs));
    if (health.gpus.size() > 1) section.markup.insert(0, html::paragraph("Of " + judged.gpu.label + ".", Tone::faint));
    return section;
  }
  return {};
}

// "8 x NVIDIA H100 80GB HBM3"
std::string gpus_named(const health::RunHealth& health) {
  std::map<std::string, int> counts;
  for (const health::GpuHealth& judged : health.gpus) ++counts[judged.gpu.name];
  for (const health::Line& line : health.others) {
    if (health.gpus.empty() && !line.record->subject.name.empty()) counts[line.record->subject.name] = 1;
  }
  std::vector<std::string> names;
  names.reserve(counts.size());
  for (const auto& [name, count] : counts) names.push_back(count == 1 ? name : fmt::format("{} × {}", count, name));
  return names.empty() ? "Records" : join(names, ", ");
}

html::Section comparison_section(const record::Run& first, const record::Run& second) {
  auto differences = compare_runs(first, second, Rows::headlines);
  if (std::ranges::none_of(differences, [](const Difference& pair) { return pair.ratio.has_value(); })) return {};
  const std::string unmatched = html::list(take_unmatched(differences));
  return {"Comparison", html::paragraph(fmt::format("A is {}, and B is {}.", first.file, second.file), Tone::faint) +
                            html::table(comparison_table(differences)) + unmatched};
}

}  // namespace

ReportedRun read_reported_run(const std::filesystem::path& path) {
  ReportedRun reported;
  reported.run = record::read_run(path, [&](const record::Telemetry& sample) { reported.telemetry.add(sample); });
  return reported;
}

ReportedRun reported_run(record::Run run) {
  ReportedRun reported{std::move(run)};
  for (const record::Telemetry& sample : std::exchange(reported.run.telemetry, {})) reported.telemetry.add(sample);
  return reported;
}

std::string report_page(const std::vector<ReportedRun>& runs, const health::References& references,
                        const ReportExtras& extras) {
  std::vector<html::Section> sections;
  std::vector<std::string> titles;
  std::vector<std::string> sources;
  for (const ReportedRun& reported : runs) {
    const bool is_first = titles.empty();
    const health::RunHealth health = health::assess(reported.run, references);
    titles.push_back(gpus_named(health));
    sources.push_back(run_provenance(reported.run));
    std::vector<html::Section> parts = {
        summary_section(reported.run, health),
        first_gpu_roofline(health, is_first ? extras.kernels : std::vector<importing::Kernel>())};
    if (is_first) parts.insert(parts.end(), extras.sections.begin(), extras.sections.end());
    // With no GPU's figures to lead, the table is every record, and would bury the plots.
    parts.push_back(results_section(health));
    parts.insert(health.gpus.empty() ? parts.end() - 1 : parts.end(), plots_section(health));
    parts.insert(parts.end(), {telemetry_section(reported.telemetry, health), evidence_section(reported.run, health)});
    for (html::Section& part : parts) {
      if (runs.size() > 1) part.title += ": " + std::filesystem::path(reported.run.file).stem().string();
      sections.push_back(std::move(part));
    }
  }
  if (runs.size() == 2) sections.push_back(comparison_section(runs[0].run, runs[1].run));
  if (extras.is_recorded) {
    sections.front().markup.insert(
        0, html::banner("Recorded run", "It was made on another machine. Nothing here was measured on yours.",
                        Tone::warning));
  }
  const std::string title = runs.size() > 2 ? fmt::format("{} runs", runs.size()) : join(titles, " and ");
  return html::page(extras.is_recorded ? title + " (recorded)" : title, join(sources, "; "), sections);
}

}  // namespace assay::report
