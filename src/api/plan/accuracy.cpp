#include "api/plan/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "api/inputs.hpp"
#include "api/measure/arrivals.hpp"
#include "api/outputs.hpp"
#include "chart/plot.hpp"
#include "core/text.hpp"
#include "predict/calibrate/fit_sample.hpp"
#include "predict/results/result_table.hpp"
#include "predict/simulate/load_check.hpp"

namespace assay::api {
namespace {

struct ScatterView {
  std::string_view holdout;
  predict::Metric metric;
  std::string_view file;
  std::string_view title;
};

constexpr ScatterView kScatterViews[] = {
    {"gpu", predict::Metric::mlperf_tokens_per_s, "accuracy_gpu.svg", "MLPerf, for each GPU: that GPU held out"},
    {"round", predict::Metric::mlperf_tokens_per_s, "accuracy_round.svg",
     "MLPerf, for each GPU: from the earlier rounds"},
    {"model", predict::Metric::tpot_s, "accuracy_tpot.svg", "H100 time per token: that model held out"},
    {"model", predict::Metric::ttft_s, "accuracy_ttft.svg", "H100 time to first token: that model held out"}};

chart::Plot scatter_plot(const ScatterView& view, const std::vector<predict::ScoredRow>& rows) {
  std::map<std::string, std::vector<chart::PlotPoint>> by_model;
  std::vector<double> figures;
  for (const auto& [row, predicted] : rows) {
    if (!predicted || row->metric != view.metric || !predict::is_headline_row(view.holdout, *row)) continue;
    const chart::PlotPoint point{row->measured_metric(), predicted->value / row->scale};
    std::vector<chart::PlotPoint>& points = by_model[row->deployment().model.name];
    // Many submitters report nearly the same figure, and their marks would lie on top of each other.
    const auto covers = [&](const chart::PlotPoint& other) {
      return std::abs(other.x / point.x - 1) + std::abs(other.y / point.y - 1) < 0.03;
    };
    if (std::ranges::none_of(points, covers)) points.push_back(point);
    figures.insert(figures.end(), {point.x, point.y});
  }
  const auto [least, most] = std::ranges::minmax(figures);
  const std::string unit = view.metric == predict::Metric::mlperf_tokens_per_s ? "token/s" : "s";
  chart::Plot plot{.title = std::string(view.title),
                   .x = {"Measured", unit, true, least / 1.3, most * 1.3},
                   .y = {"Predicted", unit, true, least / 1.3, most * 1.3},
                   .guides = {{.from = {least, least}, .to = {most, most}}},
                   .width = 440,
                   .height = 400};
  for (auto& [model, points] : by_model) plot.series.push_back({model, std::move(points), chart::Mark::points});
  return plot;
}

}  // namespace

AccuracyResult score_accuracy(const AccuracyRequest& request, const Listener& listener) {
  const auto plot_path = [&](const ScatterView& view) {
    return std::filesystem::path(*request.plots_folder) / view.file;
  };
  for (const ScatterView& view : kScatterViews) {
    if (request.plots_folder) check_output(plot_path(view), kPlotOutput);
  }
  std::vector<predict::Observation> results = predict::published_results();
  predict::correct_for_simulation(results);
  AccuracyResult result;
  for (const std::string& holdout : request.holdout ? std::vector{*request.holdout} : predict::holdout_names()) {
    const std::vector<predict::Fold> folds = predict::folds_of(holdout, results);
    listener.note(fmt::format("Fitting {} folds, each without one {}", folds.size(), holdout));
    const std::vector<predict::ScoredRow> rows = predict::cross_validate(folds, results);
    for (const predict::Score& score : predict::scores_of(holdout, rows)) result.scores.push_back({holdout, score});
    for (const ScatterView& view : kScatterViews) {
      if (request.plots_folder && view.holdout == holdout)
        write_output(plot_path(view), chart::to_svg(scatter_plot(view, rows)), kPlotOutput);
    }
  }
  return result;
}

Json to_json(const AccuracyResult& result) {
  Json list = Json::array();
  for (const auto& [holdout, score] : result.scores) {
    list.push_back({{"held_out", holdout},
                    {"test", score.test},
                    {"rows", score.rows},
                    {"mean", score.value},
                    {"median", or_null(score.median)},
                    {"coverage", or_null(score.coverage)}});
  }
  return list;
}

bool StepCheckResult::is_near(const predict::StepComparison& step) const { return std::abs(step.error()) <= tolerance; }

std::size_t StepCheckResult::near_steps() const {
  return std::ranges::count_if(steps, [&](const predict::StepComparison& step) { return is_near(step); });
}

StepCheckResult check_steps(const std::string& run_file, const Listener& listener) {
  const record::Run run = read_records(run_file);
  warn_if_flawed(run, listener);
  StepCheckResult result{predict::check_step_model(run, hardware::builtin_gpus())};
  if (result.steps.empty()) {
    throw Unavailable(printable(run_file) +
                      " holds no layer or decode time of a listed model. Add them with `assay measure`.");
  }
  return result;
}

StepCheckResult check_load(const std::string& profile_file, const std::string& load_file,
                           const std::optional<std::string>& trace_file, const Listener& listener) {
  const record::Run profile = read_records(profile_file);
  const record::Run load = read_records(load_file);
  for (const record::Run* run : {&profile, &load}) warn_if_flawed(*run, listener);
  predict::TraceRequests trace;
  if (trace_file) {
    trace = [&](std::optional<double> requests_per_s, std::int64_t requests) {
      return requests_of({requests_per_s, trace_file, requests}, 0, 0);
    };
  }
  StepCheckResult result{predict::check_simulated_load(profile, load, trace), predict::kLoadCheckTolerance};
  if (result.steps.empty()) {
    throw Unavailable(printable(load_file) +
                      " holds no load of a listed model on one GPU. Make one with `assay measure generation --rate`, "
                      "or give the --trace that it served.");
  }
  return result;
}

Json to_json(const StepCheckResult& result) {
  Json list = Json::array();
  for (const predict::StepComparison& step : result.steps) {
    list.push_back({{"id", step.id},
                    {"conditions", step.conditions.json()},
                    {"measured_s", step.measured_s},
                    {"modelled_s", step.modelled_s},
                    {"error", step.error()}});
  }
  return list;
}

}  // namespace assay::api
