#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "api/outputs.hpp"
#include "api/plan/predict.hpp"
#include "api/plan/predict_table.hpp"
#include "api/report/plan_report.hpp"
#include "api/report/prediction_text.hpp"
#include "cli/catalogue_option.hpp"
#include "cli/command.hpp"
#include "cli/plan/planning_options.hpp"
#include "core/text.hpp"

namespace assay::cli {
namespace {

void refuse_beside_table(const Arguments& arguments) {
  for (const auto& [name, values] : arguments.values()) {
    const std::set<std::string_view> heeded = {"--table", "--calibration", "--catalogue", "--json", "--csv"};
    if (!heeded.contains(name))
      throw InputError({name}, "cannot be used with --table", "State it in the table's columns");
  }
}

ExitCode run_predict_table(const std::string& path, const Arguments& arguments) {
  refuse_beside_table(arguments);
  const api::PredictTableResult result = api::predict_table({path}, planning_data_from(arguments), terminal());
  arguments.has("--json") ? print_json(to_json(result)) : print_result(to_csv(result));
  if (const std::size_t blanks = result.rows_without_figure(); blanks > 0)
    print_warning(fmt::format("{} of {} rows have no prediction; see their reason column", blanks, result.rows.size()));
  return ExitCode::ok;
}

api::PredictRequest predict_request_from(const Arguments& arguments) {
  if (!arguments.has("--model"))
    throw InputError({"--model"}, "is needed", "Name one from `assay models`, or give a config.json");
  api::PredictRequest request = deployment_request_from(arguments);
  if (const auto path = arguments.text("--profile")) request.profile = api::read_profile(*path, terminal());
  if (const auto name = arguments.text("--load")) request.load = api::load_named(*name, {"--load"});
  request.traffic = traffic_request_from(arguments);
  request.concurrencies = arguments.integers("--concurrency", 1, predict::kMaxConcurrency);
  for (const std::string& rate : comma_separated(arguments, "--rate")) {
    const std::optional<double> number = parse_number(rate);
    if (!number || rate.starts_with("00"))
      throw InputError({"--rate"}, in_quotes(rate) + " is not a rate", "Write requests a second, as 1000 or 0.5,1,2");
    request.requests_per_s.push_back(*number);
  }
  request.requests = arguments.integer("--requests", 1, predict::kMaxSimulatedRequests);
  request.simulates = arguments.has("--simulate");
  request.limits = latency_limits_from(arguments);
  request.money = money_request_from(arguments);
  return request;
}

void print_predictions(const api::PredictResult& result, bool explain) {
  print_result(toned(api::deployment_heading(result.deployment), Tone::strong) + "\n");
  const predict::Prediction& first = result.points.front().prediction;
  const bool runs = first.tokens_per_s.value > 0;
  if (result.points.size() > 1 && !explain && runs) {
    print_result(api::lengths_heading(result.points.front().traffic) + "\n\n" +
                 to_text(api::prediction_sweep_table({&result, 1}, false)) +
                 "\nThese are medians; --csv adds the intervals.\n");
  } else {
    for (std::size_t index = 0; index < (runs ? result.points.size() : 1); ++index) {
      const api::PredictedPoint& point = result.points[index];
      print_result((index > 0 ? "\n" : "") + api::prediction_text(point) +
                   (explain ? api::explanation_text(point.prediction) + "\n" : ""));
    }
  }
  if (first.limit == predict::Limit::memory_capacity) {
    print_result(result.fitting_tp ? fmt::format("It fits with --tp {}.\n", *result.fitting_tp)
                                   : "Try --pp, narrower --weights, or `assay recommend`.\n");
  }
  if (!runs) return;
  if (const auto& price = result.price) {
    print_result(fmt::format("Priced at ${:.2f} a GPU-hour{}.\n", price->usd_per_gpu_hour,
                             price->date.empty() ? "" : ", as of " + printable(price->date)));
  } else {
    print_result("There is no price for this GPU; give one with --price.\n");
  }
  if (const auto& profile = result.deployment.profile)
    print_result(std::string(profile->kernel_times ? "The ceilings and kernel times" : "The ceilings") +
                 " are those measured in " + printable(profile->file) + ".\n");
  for (const std::string& note : first.notes) print_result(printable(note) + "\n");
}

Json predictions_json(const std::vector<api::PredictResult>& results, bool explain) {
  if (results.size() == 1) return to_json(results.front(), explain);
  Json all = Json::array();
  for (const api::PredictResult& result : results) {
    const Json points = to_json(result, explain);
    for (const Json& point : points.is_array() ? points : Json::array({points})) all.push_back(point);
  }
  return all;
}

ExitCode run_predict(const Arguments& arguments) {
  if (const auto path = arguments.text("--table")) return run_predict_table(*path, arguments);
  api::PredictRequest request = predict_request_from(arguments);
  const api::PlanningData data = planning_data_from(arguments);
  const std::vector<std::string> gpus = comma_separated(arguments, "--gpu");
  std::vector<api::PredictResult> results;
  for (std::size_t index = 0; index < std::max<std::size_t>(gpus.size(), 1); ++index) {
    if (!gpus.empty()) request.gpu = gpus[index];
    results.push_back(api::predict(request, data, terminal()));
  }
  if (const auto path = arguments.text("--report")) {
    if (results.size() > 1 || results.front().points.size() > 1)
      throw InputError({"--report"}, "is of one GPU and one load, which it varies itself", "Give one of each");
    api::write_document(*path, api::plan_report(results.front(), request.limits, data.calibration), api::kReportOutput,
                        planning_inputs(arguments), terminal());
  }
  if (arguments.has("--json")) {
    print_json(predictions_json(results, arguments.has("--explain")));
  } else if (arguments.has("--csv")) {
    print_table(api::prediction_sweep_table(results, true), arguments);
  } else {
    for (const api::PredictResult& result : results) {
      if (&result != results.data()) print_result("\n");
      print_predictions(result, arguments.has("--explain"));
    }
  }
  return std::ranges::all_of(results, &api::PredictResult::meets_limits) ? ExitCode::ok : ExitCode::failed;
}

}  // namespace

Command predict_command() {
  std::vector<Option> options = {
      {"--model", "A name from `assay models`, a Hugging Face id, a config.json, a model folder or a GGUF file",
       "MODEL"},
      {"--gpu", "A name from `assay gpus`, or several", "GPU,..."}};
  for (const std::vector<Option>& more : {traffic_options(), prediction_options(), price_options(), money_options()})
    options.insert(options.end(), more.begin(), more.end());
  options.insert(options.end(),
                 {{"--profile", "Use the ceilings and kernel times measured in this run", "RUN"},
                  {"--table", "Predict every row of a CSV file, in the serving or the MLPerf layout", "FILE"},
                  plan_report_option(),
                  calibration_option(),
                  catalogue_option(),
                  json_option(),
                  csv_option()});
  return {.name = "predict",
          .summary = "Predict the speed, memory, cost and energy of serving a model",
          .description =
              "Each figure comes with an 80% interval. It needs no GPU. It exits 1 when the model does not "
              "fit, the rate cannot be kept up with, or a latency limit is missed.",
          .options = std::move(options),
          .examples = {"assay predict --model llama3.1-70b --gpu h100 --weights fp8 --tp 4 --concurrency 1,8,64",
                       "assay predict --model qwen3-32b --gpu h200 --input 4000 --output 500 --rate 1 --explain",
                       "assay predict --model qwen3-32b --gpu h100,h200 --input 8k --prefix-hit 70% --rate 0.5,1,2",
                       "assay predict --model qwen3-8b --profile run.jsonl", "assay predict --table cases.csv"},
          .run = run_predict};
}

}  // namespace assay::cli
