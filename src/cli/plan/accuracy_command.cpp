#include <fmt/format.h>

#include "api/plan/accuracy.hpp"
#include "cli/command.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "record/record.hpp"

namespace assay::cli {
namespace {

Table step_check_table(const api::StepCheckResult& result) {
  Table table{.columns = {{"record"}, {"conditions"}, {"measured us", true}, {"modelled us", true}, {"error %", true}}};
  for (const predict::StepComparison& step : result.steps) {
    const Tone tone = result.is_near(step) ? Tone::plain : Tone::bad;
    const bool is_rate = step.id == record::Metric::serving_output_throughput;
    table.rows.push_back({step.id.text() + (is_rate ? ", as time a token" : ""),
                          record::describe_conditions(step.conditions),
                          fmt::format("{:.1f}", 1e6 * step.measured_s),
                          fmt::format("{:.1f}", 1e6 * step.modelled_s),
                          {fmt::format("{:+.1f}", 100 * step.error()), tone}});
  }
  return table;
}

Table score_table(const api::AccuracyResult& result) {
  const auto percent = [](std::optional<double> ratio) { return ratio ? fmt::format("{:.1f}", 100 * *ratio) : ""; };
  Table table{
      .columns = {
          {"held out"}, {"test"}, {"rows", true}, {"mean %", true}, {"median %", true}, {"in interval %", true}}};
  for (const auto& [holdout, score] : result.scores) {
    table.rows.push_back({holdout, score.test, std::to_string(score.rows), percent(score.value), percent(score.median),
                          percent(score.coverage)});
  }
  return table;
}

ExitCode run_step_check(const std::string& path, const Arguments& arguments) {
  for (const char* flag : {"--hold-out", "--plots"}) {
    if (arguments.has(flag)) throw InputError({flag}, "cannot be used with --run", "Give one of them");
  }
  const auto load = arguments.text("--served");
  const api::StepCheckResult result =
      load ? api::check_load(path, *load, arguments.text("--trace"), terminal()) : api::check_steps(path, terminal());
  arguments.has("--json") ? print_json(to_json(result)) : print_table(step_check_table(result), arguments);
  print_note(fmt::format("{} of {} are within {}.", result.near_steps(), result.steps.size(),
                         format_quantity(result.tolerance, "ratio")));
  return result.near_steps() == result.steps.size() ? ExitCode::ok : ExitCode::failed;
}

ExitCode run_accuracy(const Arguments& arguments) {
  if (arguments.has("--trace") && !arguments.has("--served"))
    throw InputError({"--trace"}, "needs the run that served it", "Add --served");
  if (const auto path = arguments.text("--run")) return run_step_check(*path, arguments);
  if (arguments.has("--served")) throw InputError({"--served"}, "needs the card's kernel times", "Add --run");
  const api::AccuracyResult result = api::score_accuracy(
      {.holdout = arguments.choice("--hold-out", predict::holdout_names()), .plots_folder = arguments.text("--plots")},
      terminal());
  arguments.has("--json") ? print_json(to_json(result)) : print_table(score_table(result), arguments);
  return ExitCode::ok;
}

}  // namespace

Command accuracy_command() {
  return {.name = "accuracy",
          .summary = "Score the predictor on published results that it was not fitted to",
          .description =
              "Refits it once for each GPU, round, model and source, with that one held out, and prints the "
              "absolute percentage errors. It takes a few minutes of CPU time.",
          .options = {{"--hold-out", "Run one kind of test: " + join(predict::holdout_names(), ", "), "KIND"},
                      {"--run", "Instead, hold the step model to this run's own layer and decode times", "RUN"},
                      {"--served", "With --run's kernel times, simulate the load of this run of `measure generation`",
                       "RUN"},
                      {"--trace", "The trace that --served ran, if any", "FILE"},
                      {"--plots", "Write the scatter plots into this folder", "DIR"},
                      json_option(),
                      csv_option()},
          .examples = {"assay accuracy --plots docs/images", "assay accuracy --hold-out round --json",
                       "assay accuracy --run results/h100.jsonl"},
          .run = run_accuracy};
}

}  // namespace assay::cli
