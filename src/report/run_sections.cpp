#include "report/run_sections.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/stats.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "record/traits.hpp"
#include "report/cells.hpp"
#include "report/record_plots.hpp"
#include "report/run_tables.hpp"

namespace assay::report {
namespace {

// A longer list of GPUs gets its plots and evidence for the first of them only.
constexpr std::size_t kMostGpusInFull = 8;
constexpr std::size_t kMostRowsUnfolded = 30;

std::string gpu_heading(const health::MeasuredGpu& gpu) { return gpu.label + ": " + gpu.name; }

std::string verdict_headline(health::Grade grade) {
  return grade == health::Grade::none ? "Not judged" : grade_label(grade);
}

// The dense headline with this id; the sustained one where there is a choice, since that is what work gets.
const health::Line* headline_of(const health::GpuHealth& judged, record::Metric id) {
  const health::Line* found = nullptr;
  for (const health::Line& line : judged.lines) {
    const record::Record& record = *line.record;
    if (record.id != id || !record::is_headline(record) ||
        record.conditions.includes({{record::condition::kSparsity, record::Sparsity::sparse}}))
      continue;
    if (found == nullptr || record.conditions.includes({{record::condition::kTiming, record::Timing::sustained}}))
      found = &line;
  }
  return found;
}

std::vector<html::Tile> headline_tiles(const health::GpuHealth& judged) {
  constexpr std::array<std::pair<const char*, record::Metric>, 6> kHeadlines = {
      {{"Memory read", record::Metric::memory_read},
       {"Memory copy", record::Metric::memory_copy},
       {"BF16 tensor cores", record::Metric::tensor_bf16},
       {"BF16 GEMM", record::Metric::gemm_bf16},
       {"FP8 GEMM", record::Metric::gemm_fp8},
       {"LLM decode", record::Metric::decode}}};
  std::vector<html::Tile> tiles;
  for (const auto& [label, id] : kHeadlines) {
    const health::Line* line = headline_of(judged, id);
    if (line == nullptr) continue;
    const record::Record& record = *line->record;
    std::vector<std::string> remarks = {
        line->of_datasheet ? share_text(line->of_datasheet) + " of datasheet"
                           : record::short_conditions(record::ceiling_conditions(record)),
        line->of_datasheet ? record.conditions.text(record::condition::kTiming) : "", record::caveats_of(record)};
    std::erase(remarks, "");
    tiles.push_back({label, record::result_text(record), join(remarks, ", "),
                     line->grade > health::Grade::pass ? tone_of(line->grade) : Tone::plain});
  }
  return tiles;
}

Table fleet_table(const health::RunHealth& health) {
  Table table{.columns = {{"GPU"}, {"name"}, {"health"}, {"lines"}}};
  for (const health::GpuHealth& judged : health.gpus) {
    table.rows.push_back(
        {judged.gpu.label, judged.gpu.name, {verdict_headline(judged.grade), tone_of(judged.grade)}, judged.summary});
  }
  return table;
}

std::string remarks_markup(const std::vector<Remark>& remarks, const std::string& prefix, bool judged_ones) {
  std::string markup;
  for (const Remark& remark : remarks) {
    if (judged_ones != (remark.grade != health::Grade::none)) continue;
    markup += html::paragraph((judged_ones ? grade_label(remark.grade) + " " : "") + prefix + remark.text,
                              tone_of(remark.grade));
  }
  return markup;
}

std::string lines_markup(const std::vector<health::Line>& lines, bool with_subjects) {
  if (lines.empty()) return "";
  return html::table(results_table(lines, Rows::headlines, with_subjects)) + html::list(findings_of(lines)) +
         remarks_markup(remarks_on(lines), "", false);
}

// A full run has hundreds of rows. The families that health rests on stay open, and each other one folds away.
std::string folded_lines_markup(const std::vector<health::Line>& lines) {
  const auto family_of = [](const health::Line& line) {
    return line.record->id.text().substr(0, line.record->id.text().find('.'));
  };
  if (results_table(lines, Rows::headlines, false).rows.size() <= kMostRowsUnfolded) return lines_markup(lines, false);
  std::set<std::string> judged;
  for (const health::Line& line : lines) {
    if (line.grade != health::Grade::none) judged.insert(family_of(line));
  }
  std::map<std::string, std::vector<health::Line>> families;
  for (const health::Line& line : lines)
    families[judged.contains(family_of(line)) ? "" : family_of(line)].push_back(line);
  std::string markup;
  for (const auto& [family, members] : families) {
    const std::string part = lines_markup(members, false);
    markup += family.empty() || families.size() == 1
                  ? part
                  : html::details(fmt::format("{} ({} records)", family, members.size()), part);
  }
  return markup;
}

std::vector<const record::Record*> records_of(const std::vector<health::Line>& lines) {
  std::vector<const record::Record*> records(lines.size());
  std::ranges::transform(lines, records.begin(), &health::Line::record);
  return records;
}

std::string record_figures(const std::vector<const record::Record*>& records) {
  std::string plots;
  for (const chart::Plot& plot : sweep_plots(records)) plots += html::figure(chart::to_svg(plot));
  for (const chart::HeatMap& map : heat_maps(records)) plots += html::figure(chart::to_svg(map));
  for (const chart::BarChart& chart : bar_charts(records)) plots += html::figure(chart::to_svg(chart));
  std::string charts;
  for (const chart::BarChart& chart : operation_charts(records)) charts += html::figure(chart::to_svg(chart));
  return html::gallery(plots) + (charts.empty() ? "" : html::details("Time by operation", html::gallery(charts)));
}

Cell proof_cell(record::Proof proof) {
  const Tone tone = proof == record::Proof::fail      ? Tone::bad
                    : proof == record::Proof::not_run ? Tone::faint
                                                      : Tone::plain;
  return {replace_all(std::string(name_of(proof)), "_", " "), tone};
}

std::string evidence_markup(const std::vector<const record::Record*>& records) {
  Table table{.columns = {{"record"},
                          {"result", true},
                          {"samples", true},
                          {"spread", true},
                          {"compiled"},
                          {"launched"},
                          {"correct"},
                          {"machine code"},
                          {"source"}}};
  for (const record::Record* record : records) {
    const std::vector<double>& samples = record->samples.timed;
    const bool has_spread = samples.size() > 1 && record->value > 0;
    const record::Evidence& proofs = record->evidence;
    table.rows.push_back({record::record_name(*record), record::result_text(*record),
                          samples.empty() ? "" : std::to_string(samples.size()),
                          has_spread ? fmt::format("{:.2f}%", 100 * robust_deviation(samples) / *record->value) : "",
                          proof_cell(proofs.compiled), proof_cell(proofs.launched), proof_cell(proofs.correct),
                          proof_cell(proofs.machine_code),
                          record->source ? fmt::format("{}:{}", record->source->file, record->source->line) : ""});
  }
  drop_empty_columns(table);
  return records.empty()
             ? ""
             : html::details(fmt::format("All {} records, with their proofs", records.size()), html::table(table));
}

std::string counting_markup(const record::Run& run) {
  std::map<std::string, std::string> rules;
  for (const record::Record& record : run.records) {
    if (std::string rule = record.detail[record::detail::kCounting]; !rule.empty())
      rules.emplace(record.id.text(), std::move(rule));
  }
  return rules.empty() ? "" : html::details("How work is counted", html::facts({rules.begin(), rules.end()}));
}

std::string host_markup(const record::Run& run) {
  std::vector<std::pair<std::string, std::string>> facts;
  const Json header = to_json(run.header);
  for (const char* part : {"host", "build", "libraries", "environment"}) {
    for (const auto& [key, value] : member(header, part).items())
      facts.emplace_back(fmt::format("{}: {}", part, key), plain_text(value));
  }
  return html::heading("Host and software") + html::facts(facts);
}

std::size_t gpus_in_full(const health::RunHealth& health) {
  return health.gpus.size() > kMostGpusInFull ? 1 : health.gpus.size();
}

}  // namespace

html::Section summary_section(const record::Run& run, const health::RunHealth& health) {
  const bool is_one_gpu = health.gpus.size() == 1;
  std::string summary = is_one_gpu ? health.gpus[0].summary : fmt::format("{} GPUs.", health.gpus.size());
  if (health.gpus.empty()) summary = fmt::format("{} records, none of which tests a GPU's health.", run.records.size());
  std::string markup = html::banner(verdict_headline(health.grade), summary, tone_of(health.grade));
  for (const std::string& flaw : health.flaws) markup += html::paragraph(flaw, Tone::warning);
  if (is_one_gpu) markup += html::tiles(headline_tiles(health.gpus[0]));
  if (health.gpus.size() > 1) markup += html::table(fleet_table(health));
  for (const health::GpuHealth& judged : health.gpus) {
    markup += remarks_markup(remarks_on(judged.lines, judged.findings), is_one_gpu ? "" : judged.gpu.label + " ", true);
  }
  return {"Health", markup + remarks_markup(remarks_on(health.others, health.findings), "", true)};
}

html::Section results_section(const health::RunHealth& health) {
  std::string markup;
  for (const health::GpuHealth& judged : health.gpus) {
    const std::string results = html::paragraph(judged.gpu.summary(), Tone::faint) + folded_lines_markup(judged.lines);
    markup += health.gpus.size() == 1 ? results : html::details(gpu_heading(judged.gpu), results);
  }
  if (!health.gpus.empty()) {
    markup += html::paragraph(
        "Datasheet is the share of the rated figure; at clock, of the pin bandwidth or of the peak at the "
        "observed clock; expected, of the known-good figure. A line warns 5% under that, and fails 10% under. "
        "Host transfers only warn.",
        Tone::faint);
  }
  return {"Results", markup + lines_markup(health.others, true)};
}

html::Section plots_section(const health::RunHealth& health) {
  std::string markup;
  for (std::size_t i = 0; i < gpus_in_full(health); ++i) {
    const health::MeasuredGpu& gpu = health.gpus[i].gpu;
    const std::string figures = record_figures(gpu.records);
    markup += health.gpus.size() == 1 || figures.empty() ? figures : html::details(gpu_heading(gpu), figures);
  }
  return {"Plots", markup + record_figures(records_of(health.others))};
}

html::Section telemetry_section(const TelemetryDigest& telemetry, const health::RunHealth& health) {
  std::map<std::string, std::string> labels;
  for (const health::GpuHealth& judged : health.gpus) labels[judged.gpu.uuid] = judged.gpu.label;
  std::string markup;
  for (const chart::Plot& plot : telemetry.plots(labels)) markup += html::figure(chart::to_svg(plot));
  if (!markup.empty()) {
    markup +=
        html::paragraph(fmt::format("{} samples. Lines are means; bands reach the least and the greatest reading.",
                                    format_number(static_cast<double>(telemetry.samples()))),
                        Tone::faint);
  }
  if (const Table throttles = telemetry.throttle_table(); !throttles.rows.empty()) markup += html::table(throttles);
  return {"Sensors", markup};
}

html::Section evidence_section(const record::Run& run, const health::RunHealth& health) {
  std::string markup;
  for (std::size_t i = 0; i < gpus_in_full(health); ++i) {
    const health::GpuHealth& judged = health.gpus[i];
    markup += html::heading(gpu_heading(judged.gpu)) + html::facts(judged.gpu.facts());
    if (!judged.known_good_source.empty())
      markup += html::paragraph("Known-good figures: " + judged.known_good_source, Tone::faint);
    markup += evidence_markup(judged.gpu.records);
  }
  return {"Evidence", markup + evidence_markup(records_of(health.others)) + counting_markup(run) + host_markup(run)};
}

}  // namespace assay::report
