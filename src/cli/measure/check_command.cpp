#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "api/measure/check.hpp"
#include "api/report/recommendation_text.hpp"
#include "cli/command.hpp"
#include "cli/measure/measure_options.hpp"
#include "cli/passive/node_check.hpp"
#include "cli/report/run_output.hpp"
#include "core/text.hpp"

namespace assay::cli {
namespace {

// The recorded run has every suite. The screen gets about what a thorough check would show, and the report the rest.
record::Run excerpt_of(record::Run run) {
  using enum record::Metric;
  const std::set<record::RecordId> kept = {
      memory_read, memory_write,  memory_copy, memory_triad, memory_memcpy, memory_l2, memory_h2d, memory_d2h,
      vector_fp32, launch_kernel, tensor_bf16, tensor_fp8,   gemm_bf16,     gemm_fp8,  load_clock, decode};
  std::erase_if(run.records, [&](const record::Record& record) {
    return !kept.contains(record.id) || record.conditions[record::condition::kSparsity] == record::Sparsity::sparse ||
           record.conditions[record::condition::kData] == "constant" ||
           record.conditions[record::condition::kHostMemory] == "pageable";
  });
  for (record::Record& record : run.records) record.detail.erase(record::detail::kFinding);
  return run;
}

void print_recorded_run(const api::CheckResult& result, const Arguments& arguments) {
  const bool is_text = !arguments.has("--json") && !arguments.has("--csv");
  std::string notice = printable(*result.why_recorded) + ".\nThis is a run RECORDED on another machine.";
  notice[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(notice[0])));
  is_text ? print_result(toned(notice, Tone::warning) + "\n\n") : print_note(notice);
  if (arguments.has("--json")) {
    print_json(to_json(result));
  } else {
    const record::Run shown = is_text && !arguments.has("--all") ? excerpt_of(result.run) : result.run;
    print_runs({&shown}, arguments, result.references);
  }
  if (result.report) print_note("Report of the recorded run written to " + printable(*result.report));
  if (is_text) print_result("\n" + api::example_recommendation_text());
}

ExitCode run_active_check(const Arguments& arguments) {
  const bool is_for_machines = arguments.has("--gate") || arguments.has("--line") || arguments.has("--metrics") ||
                               arguments.has("--expect-gpus");
  const api::CheckResult result = api::check({.file = arguments.text("--output"),
                                              .devices = devices_from(arguments),
                                              .is_thorough = arguments.has("--thorough"),
                                              .is_portable = arguments.has("--portable"),
                                              .references = reference_files_from(arguments),
                                              .may_show_recorded = !is_for_machines,
                                              .gpus_expected = expected_gpus_from(arguments)},
                                             terminal());
  if (result.why_recorded) {
    print_recorded_run(result, arguments);
    return ExitCode::ok;
  }
  if (arguments.has("--json")) {
    print_json(to_json(result));
  } else if (!arguments.has("--line")) {
    print_runs({&result.run}, arguments, result.references);
  }
  print_note("Run written to " + printable(result.run.file));
  if (result.report) print_note("Report written to " + printable(*result.report));
  return finish_active_check(api::outcome_of(result.run, result.references), arguments);
}

ExitCode run_check(const Arguments& arguments) {
  check_node_options(arguments);
  if (arguments.has("--passive")) return run_passive_check(arguments);
  try {
    return run_active_check(arguments);
  } catch (const Unavailable& error) {
    // Otherwise the metrics of the last check that could run would stand.
    if (arguments.has("--line") || arguments.has("--metrics"))
      finish_active_check(api::outcome_without_run(error.what(), expected_gpus_from(arguments)), arguments);
    throw;
  }
}

}  // namespace

Command check_command() {
  Option device = device_option();
  device.help = "GPUs by CUDA index, such as 0,2 (default: all)";
  std::vector<Option> options = {
      {.name = "--thorough", .help = "Take about a minute, and add sustained rates and LLM decode"},
      output_option("RUN", "Where to write the run; the report goes beside it (default: a new file here)"),
      device,
      {.name = "--portable", .help = "Use the kernels that every GPU has"},
      {.name = "--gate", .help = "Make bare `assay` exit 3 with no GPU, as `assay check` does"}};
  std::ranges::move(node_check_options(), std::back_inserter(options));
  std::ranges::move(run_output_options(), std::back_inserter(options));
  return {.name = "check",
          .summary = "Check all of this machine's GPUs in ten seconds",
          .description =
              "Measures memory and arithmetic, holds them to known-good figures or to physics, and writes a run and a\n"
              "report. Exits 0 if every GPU is healthy, 1 if one fails, and 3 if that cannot be told.\n"
              "On a machine with no NVIDIA GPU, bare `assay` shows a recorded H100 run instead.\n"
              "--passive runs nothing on the GPUs. It writes a run only with -o, which may then name a folder.",
          .options = options,
          .examples = {"assay", "assay check --thorough -o node7.jsonl", "assay check --device 0 --json",
                       "assay check --passive --expect-gpus 8 --line"},
          .run = run_check};
}

}  // namespace assay::cli
