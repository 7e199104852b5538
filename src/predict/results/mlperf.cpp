#include "predict/results/mlperf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/csv.hpp"
#include "core/embedded.hpp"
#include "core/text.hpp"
#include "predict/calibrate/published.hpp"

namespace assay::predict {
namespace {

// So many workers leave no prompt waiting. Only as many as are needed, each this full, are counted.
constexpr std::int64_t kAmpleWorkers = 1024;
constexpr double kPrefillPoolUse = 0.8;

struct NamedWorkload {
  std::string model;
  std::string scenario;
  MlperfWorkload workload;
};

std::vector<NamedWorkload> read_mlperf_workloads() {
  const std::string file = "data/mlperf_workloads.csv";
  const CsvTable table = parse_csv(embedded_file(file), file, {"model", "scenario"});
  std::vector<NamedWorkload> workloads;
  for (const CsvRow& row : table.rows) {
    const auto text = [&](const std::string& column) { return row.cells[table.column({column})]; };
    const auto number = [&](const std::string& column) { return table.number(row, table.column({column})); };
    workloads.push_back({.model = text("model"),
                         .scenario = text("scenario"),
                         .workload = {.input_tokens = number("input_tokens").value(),
                                      .output_tokens = number("output_tokens").value(),
                                      .output_variation = number("output_variation").value_or(0),
                                      .ttft_limit_s = number("ttft_limit_s"),
                                      .tpot_limit_s = number("tpot_limit_s"),
                                      .draft_tokens = static_cast<std::int32_t>(number("draft_tokens").value_or(0)),
                                      .first_year = mlperf_round_year(text("first_round")).value()}});
  }
  return workloads;
}

std::vector<Layout> mlperf_layouts(const MlperfCase& system) {
  const std::int64_t widest = std::min<std::int64_t>(system.gpus, system.deployment.gpu.gpus_per_domain);
  std::vector<Layout> layouts;
  for (std::int64_t tp = 1; tp <= widest; tp *= 2) {
    for (std::int64_t pp = 1; pp <= 8 && tp * pp <= system.gpus && tp <= 8; pp *= 2)
      layouts.push_back({.tp = tp, .pp = pp});
    if (tp > 1) layouts.push_back({.tp = tp, .ep = tp, .attention_dp = true});
  }
  std::erase_if(layouts,
                [&](const Layout& layout) { return !layout_problem(system.deployment.model, layout).empty(); });
  return layouts;
}

}  // namespace

std::string mlperf_scenario(std::string_view name) {
  for (const char* scenario : {"Offline", "Server", "Interactive"}) {
    if (name_key(scenario) == name_key(name)) return scenario;
  }
  throw InputError("The scenario " + in_quotes(name) + " is not Offline, Server or Interactive.");
}

std::optional<MlperfWorkload> find_mlperf_workload(std::string_view model, std::string_view scenario) {
  static const std::vector<NamedWorkload> workloads = read_mlperf_workloads();
  const auto found = std::ranges::find_if(
      workloads, [&](const NamedWorkload& entry) { return entry.model == model && entry.scenario == scenario; });
  return found == workloads.end() ? std::nullopt : std::optional(found->workload);
}

std::optional<double> mlperf_round_year(std::string_view round) {
  const std::string name = to_lower(trim(round));
  const std::optional<double> number = parse_number(name.starts_with('v') ? name.substr(1) : name);
  if (!number || *number < 1 || *number > 50) return std::nullopt;
  // Round N.0 comes out in the spring of 2020 + N, and N.1 in its autumn.
  return 2020 + std::floor(*number) + (*number > std::floor(*number) ? 0.75 : 0.25);
}

MlperfCase mlperf_case(const model::LlmShape& model, const hardware::GpuSpec& gpu, std::string_view scenario,
                       const model::WeightFormat& weights) {
  const std::string name = mlperf_scenario(scenario);
  const std::optional<MlperfWorkload> workload = find_mlperf_workload(model.name, name);
  if (!workload) {
    throw InputError(
        fmt::format("The request lengths of MLPerf's {} scenario for {} are not known.", name, printable(model.name)));
  }
  return {.deployment = {.model = model,
                         .gpu = gpu,
                         .precision = serving_precision(model, gpu, kMlperfEngine, weights),
                         .engine = std::string(kMlperfEngine)},
          .workload = *workload,
          .submission = {.scenario = name, .benchmark_year = workload->first_year}};
}

double MlperfCandidate::tokens_per_s(const Knobs& knobs, const MlperfWorkload& workload) const {
  const double rate = workload.ttft_limit_s && workload.tpot_limit_s
                          ? steady_state.throughput_within(knobs, *workload.ttft_limit_s, *workload.tpot_limit_s)
                          : steady_state.run(knobs, Load::max_throughput, 0).tokens_per_s;
  const double prefill_workers =
      has_prefill_pool ? rate / workload.output_tokens / (kPrefillPoolUse * steady_state.prefill_worker_rate(knobs))
                       : 0;
  return rate / (layout.gpus() * (1 + prefill_workers));
}

std::vector<MlperfCandidate> mlperf_candidates(const MlperfCase& system) {
  std::vector<MlperfCandidate> candidates;
  Deployment deployment = system.deployment;
  deployment.speculation = {system.workload.draft_tokens, usual_accept_length(system.workload.draft_tokens)};
  const auto add_if_it_fits = [&] {
    const SteadyStateModel steady_state(deployment,
                                        {.input = {system.workload.input_tokens},
                                         .output = {system.workload.output_tokens, system.workload.output_variation}});
    if (steady_state.memory().fits())
      candidates.push_back({deployment.layout, steady_state, deployment.prefill.has_value()});
  };
  // Racks run the Interactive scenario with separate pools.
  const bool tries_pools =
      system.submission.scenario == "Interactive" && system.gpus > 8 && deployment.gpu.gpus_per_domain > 8;
  for (const Layout& layout : mlperf_layouts(system)) {
    deployment.layout = layout;
    deployment.prefill.reset();
    add_if_it_fits();
    if (!tries_pools || 2 * layout.gpus() > system.gpus) continue;
    deployment.prefill = layout;
    deployment.prefill->replicas = kAmpleWorkers;
    add_if_it_fits();
  }
  // The results of PCIe cards are those of tensor parallelism, though a pipeline would be faster.
  const auto is_pipeline = [](const MlperfCandidate& candidate) { return candidate.layout.pp > 1; };
  if (fabric_between(deployment.gpu, 4).kind == Fabric::Kind::pcie && !std::ranges::all_of(candidates, is_pipeline))
    std::erase_if(candidates, is_pipeline);
  return candidates;
}

const MlperfCandidate& best_candidate(const std::vector<MlperfCandidate>& candidates, const Knobs& knobs,
                                      const MlperfWorkload& workload) {
  std::vector<double> rates;
  rates.reserve(candidates.size());
  for (const MlperfCandidate& candidate : candidates) rates.push_back(candidate.tokens_per_s(knobs, workload));
  return candidates.at(std::ranges::max_element(rates) - rates.begin());
}

std::optional<MlperfPrediction> predict_mlperf(const MlperfCase& system, const Calibration& calibration) {
  const std::vector<MlperfCandidate> candidates = mlperf_candidates(system);
  if (candidates.empty()) return std::nullopt;
  const Submission& submission = system.submission;
  const Tuning tuning = tune(calibration, mlperf_scopes(system.deployment, submission, system.gpus));
  const MlperfCandidate& best = best_candidate(candidates, tuning.knobs, system.workload);

  MlperfPrediction prediction{.layout = best.layout};
  double value = best.tokens_per_s(tuning.knobs, system.workload) / tuning.knobs[Knob::residual_factor];
  const double margin = std::exp(half_interval(calibration, tuning, Metric::mlperf_tokens_per_s));
  if (const auto match = find_published(calibration, system)) {
    prediction.published = match->series->source;
    prediction.published_tokens_per_s_per_gpu = match->point->value;
  }
  const double roofline =
      best.steady_state.run(tuning.knobs, Load::max_throughput, 0).roofline_tokens_per_s / best.layout.gpus();
  value = std::min(value, roofline);
  prediction.roofline_tokens_per_s_per_gpu = roofline;
  prediction.tokens_per_s_per_gpu = {value, value / margin, std::min(value * margin, roofline)};
  return prediction;
}

}  // namespace assay::predict
