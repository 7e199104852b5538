#include "cli/report/run_output.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "cli/catalogue_option.hpp"
#include "cli/command.hpp"
#include "record/checked_only.hpp"
#include "report/run_tables.hpp"

namespace assay::cli {
namespace {

bool has_inconclusive_line(const std::vector<health::Line>& lines) {
  return std::ranges::find(lines, health::Grade::inconclusive, &health::Line::grade) != lines.end();
}

}  // namespace

std::vector<Option> reference_options() {
  return {catalogue_option(),
          {.name = "--known-good",
           .help = "Judge health against this run of a GPU that you trust, a YAML file of figures, or none",
           .value_name = "FILE"}};
}

api::ReferenceFiles reference_files_from(const Arguments& arguments) {
  return {arguments.text("--catalogue"), arguments.text("--known-good")};
}

health::References references_from(const Arguments& arguments) {
  return api::load_references(reference_files_from(arguments), terminal());
}

std::vector<Option> run_output_options() {
  std::vector<Option> options = reference_options();
  options.insert(options.end(),
                 {{.name = "--all", .help = "Show every point of each sweep"}, json_option(), csv_option()});
  return options;
}

record::Run read_records(const std::string& path) { return api::read_records(path); }

void warn_if_flawed(const record::Run& run) { api::warn_if_flawed(run, terminal()); }

std::vector<health::RunHealth> print_runs(const std::vector<const record::Run*>& runs, const Arguments& arguments,
                                          const health::References& references) {
  std::vector<health::RunHealth> healths;
  Json records = Json::array();
  Table table = report::records_table();
  for (const record::Run* run : runs) {
    const health::RunHealth& health = healths.emplace_back(health::assess(*run, references));
    if (arguments.has("--json") || arguments.has("--csv")) warn_if_flawed(*run);
    if (arguments.has("--json")) {
      for (const record::Record& record : run->records) records.push_back(to_json(record));
    } else if (arguments.has("--csv")) {
      report::add_records(run->file, health, table);
    } else {
      const report::Rows rows = arguments.has("--all") ? report::Rows::all : report::Rows::headlines;
      print_result((run == runs.front() ? "" : "\n") + report::run_text(*run, health, rows));
    }
  }
  if (arguments.has("--json")) print_json(records);
  if (arguments.has("--csv")) print_table(table, arguments);
  return healths;
}

ExitCode health_exit_code(const std::vector<health::RunHealth>& healths) {
  if (std::ranges::count(healths, health::Grade::fail, &health::RunHealth::grade) > 0) return ExitCode::failed;
  return std::ranges::all_of(healths, &health::RunHealth::is_healthy) ? ExitCode::ok : ExitCode::inconclusive;
}

ExitCode print_run(const record::Run& run, const Arguments& arguments) {
  const health::RunHealth health = print_runs({&run}, arguments, references_from(arguments)).front();
  if (health.grade == health::Grade::fail) return ExitCode::failed;
  const bool lacks_evidence = has_inconclusive_line(health.others) ||
                              std::ranges::any_of(health.gpus, has_inconclusive_line, &health::GpuHealth::lines);
  const bool has_results = std::ranges::any_of(
      run.records, [](const record::Record& record) { return record.has_figure() || record::is_checked_only(record); });
  return run.is_complete() && has_results && !lacks_evidence ? ExitCode::ok : ExitCode::inconclusive;
}

}  // namespace assay::cli
