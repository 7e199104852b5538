#include "predict/calibrate/scopes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "core/text.hpp"
#include "predict/calibrate/source_habits.hpp"
#include "predict/cost/ceilings.hpp"

namespace assay::predict {
namespace {

// The given knobs, each with a share of its own prior's spread.
std::vector<KnobSpread> spreads(double share, std::initializer_list<Knob> knobs) {
  std::vector<KnobSpread> result;
  for (const Knob knob : knobs) result.push_back({knob, share * info_of(knob).spread});
  return result;
}

std::vector<KnobSpread> with_residual(double spread, std::vector<KnobSpread> knobs) {
  knobs.push_back({Knob::residual_factor, spread});
  return knobs;
}

std::vector<KnobSpread> all_knobs(double share) {
  std::vector<KnobSpread> result;
  for (std::size_t index = 0; index < kKnobCount; ++index) {
    const auto knob = static_cast<Knob>(index);
    result.push_back({knob, share * info_of(knob).spread});
  }
  return result;
}

std::vector<ScopeKind> make_scope_kinds() {
  using enum Knob;
  const auto kernels = [](double share) {
    return spreads(share, {weight_read,        matrix,          fp8_matrix,
                           fp4_matrix,         widened_matrix,  widened_read,
                           narrow_cache_read,  cache_occupancy, ridge,
                           expert_read,        expert_matrix,   cache_read,
                           decode_attention,   fp8_attention,   prefill_attention,
                           elementwise,        layer_floor,     expert_floor,
                           collective_latency, collective_ramp, collective_transfer});
  };

  // A set-up differs most in its client and its settings, and least in its kernels.
  const auto set_up = [](double settings, double host, double floors) {
    auto knobs = spreads(settings, {lockstep, cache_pool, sequence_limit, bunching, first_token_steps, first_token_host,
                                    first_token_client, front_end_request, opening_burst, rank_alignment, draft_floor,
                                    prefill_pool, handover});
    std::ranges::copy(spreads(host, {host_step, host_sequence, host_overlapped, eager_layer}),
                      std::back_inserter(knobs));
    std::ranges::copy(spreads(floors, {layer_floor, expert_floor, batch_floor, expert_skew, collective_latency}),
                      std::back_inserter(knobs));
    knobs.insert(knobs.end(), {{residual_factor, 0.4}, {first_token_factor, 0.5}});
    return knobs;
  };
  auto loose_set_up = set_up(3.2, 3.2, 3.2);
  std::ranges::copy(spreads(0.7, {weight_read, expert_read, expert_matrix, cache_read, special_attention_floor, matrix,
                                  prefill_attention, ridge}),
                    std::back_inserter(loose_set_up));
  const auto ageing = spreads(0.7, {matrix, cache_read, expert_matrix, layer_floor, expert_floor, collective_latency,
                                    host_step, host_sequence, residual_factor});
  const std::vector<KnobSpread> both_residuals = {{residual_factor, 0.05}, {first_token_factor, 0.1}};
  std::vector<ScopeKind> kinds = {
      {"all", all_knobs(0.5), true},
      {"power_headroom", {{matrix, 0.15}, {residual_factor, 0.15}}, true},
      {"load", spreads(1, {host_step, host_sequence, host_overlapped, cache_pool, sequence_limit, rank_alignment}),
       true},
      {"engine_vendor", with_residual(0.1, kernels(0.3)), true},
      {"power_in_family", {{residual_factor, 0.3}}, true},
      {"vendor", kernels(0.3), true},
      {"architecture", with_residual(0.05, kernels(0.3)), true},
      {"engine", all_knobs(0.3), true},
      {"engine_age", ageing, true},
      {"architecture_age", {{residual_factor, 0.2}}, true},
      {"pools", {{residual_factor, 0.1}}, true},
      {"set_up", set_up(2.2, 0.5, 0.3), true},
      {"loose_set_up", loose_set_up, true},
      {"model_terms", with_residual(0.08, spreads(0.4, {expert_skew, layer_floor, expert_floor, cache_read})), true},
      {"source_model", {{residual_factor, 0.12}, {first_token_factor, 0.15}}},
      {"source_gpu", {{first_token_factor, 0.2}}, true},
      {"series", {{residual_factor, 0.05}}},
      {"mlperf", all_knobs(1), true},
      {"mlperf_architecture", with_residual(0.1, kernels(0.85)), true},
      {"mlperf_power_headroom", {{matrix, 0.15}, {residual_factor, 0.15}}, true},
      {"mlperf_power_in_family", {{residual_factor, 0.3}}, true},
      {"mlperf_model_terms", spreads(0.2, {expert_skew, layer_floor, expert_floor, cache_read}), true},
      {"mlperf_debut", {{residual_factor, 0.15}}},
      {"mlperf_rack", {{residual_factor, 0.15}}, true},
      {"mlperf_age", {{residual_factor, 0.1}}, true},
      {"mlperf_new_benchmark", {{residual_factor, 0.2}}, true},
      {"mlperf_rules", {{residual_factor, 0.3}}, true},
  };
  for (const std::string_view name : {"gpu", "engine_architecture"}) {
    kinds.push_back({name, both_residuals});
  }
  for (const std::string_view name :
       {"mlperf_gpu", "mlperf_scenario", "mlperf_vendor_scenario", "mlperf_model", "mlperf_model_scenario",
        "mlperf_kernels", "mlperf_gpu_model", "mlperf_kernels_scenario", "mlperf_case", "mlperf_kernels_since",
        "mlperf_scenario_since", "mlperf_result", "mlperf_submitter", "mlperf_framework"}) {
    kinds.push_back({name, {{residual_factor, 0.05}}});
  }
  return kinds;
}

class ScopeList {
 public:
  void add(std::string_view kind_name, std::initializer_list<std::string_view> parts = {}, double weight = 1) {
    if (weight == 0) return;
    const auto kinds = scope_kinds();
    const auto kind = std::ranges::find(kinds, kind_name, &ScopeKind::name);
    if (kind == kinds.end()) throw std::logic_error("no such kind of scope");
    std::string name(kind_name);
    char separator = ':';
    for (const std::string_view part : parts) name.append(1, std::exchange(separator, '/')).append(part);
    scopes_.push_back({&*kind, std::move(name), weight});
  }

  std::vector<Scope> take() { return std::move(scopes_); }

 private:
  std::vector<Scope> scopes_;
};

// Workstation Blackwell shares a name with the data-centre chips, but not their tensor cores or kernels.
std::string chip_family(const hardware::GpuSpec& gpu) {
  return gpu.target.starts_with("sm_12") ? gpu.architecture + "_rtx" : gpu.architecture;
}

// The GPU's power headroom over that of the best-fed chip of its family, in which the same silicon is compared.
double power_in_family(const hardware::GpuSpec& gpu) {
  static const std::map<std::string, double> most_by_family = [] {
    std::map<std::string, double> most;
    for (const hardware::GpuSpec& known : hardware::builtin_gpus().gpus) {
      double& best = most[chip_family(known)];
      best = std::max(best, known.tdp_w ? power_headroom(known) : 0);
    }
    return most;
  }();
  const auto found = most_by_family.find(chip_family(gpu));
  if (!gpu.tdp_w || found == most_by_family.end()) return 1;
  return power_headroom(gpu) / std::max(found->second, power_headroom(gpu));
}

// Fine-tunes and later versions of a model run the same kernels, whatever they are called.
std::string shape_key(const model::LlmShape& model) {
  const std::string dense = fmt::format("{}x{}", model.layers.size(), model.hidden_size);
  return model.is_moe() ? fmt::format("{}x{}x{}", dense, model.experts().count, model.experts().size)
                        : fmt::format("{}x{}", dense, model.dense_ffn().size);
}

// Software for something new closes most of its gap within a year or two.
double newness(double years) { return std::exp(-std::max(0.0, years)); }

void add_hardware(ScopeList& list, const Deployment& deployment) {
  const hardware::GpuSpec& gpu = deployment.gpu;
  list.add("all");
  list.add("power_headroom", {}, std::log(power_headroom(gpu)));
  list.add("power_in_family", {}, std::log(power_in_family(gpu)));
  list.add("vendor", {gpu.vendor});
  list.add("architecture", {chip_family(gpu)});
  list.add("engine", {deployment.engine});
  list.add("engine_vendor", {deployment.engine, gpu.vendor});
  list.add("model_terms", {shape_key(deployment.model)});
}

}  // namespace

std::span<const ScopeKind> scope_kinds() {
  static const std::vector<ScopeKind> kinds = make_scope_kinds();
  return kinds;
}

std::vector<Scope> serving_scopes(const Deployment& deployment, Load load, const Provenance& provenance) {
  const std::string& engine = deployment.engine;
  const std::string& gpu = deployment.gpu.id;
  const std::string model = shape_key(deployment.model);
  const std::string family = chip_family(deployment.gpu);
  const std::string_view weights = deployment.precision.weights.name;
  const Layout& layout = deployment.layout;
  const std::string ranks =
      fmt::format("tp{}pp{}ep{}{}{}", layout.tp, layout.pp, layout.ep, deployment.prefill ? "pools" : "",
                  deployment.speculation.draft_tokens > 0 ? "drafts" : "");
  // A server is set up alike for all traffic that comes through its front end.
  const bool is_offline = load == Load::max_throughput || load == Load::static_batch;
  const std::string_view load_name = name_of(is_offline ? load : Load::closed_loop);

  ScopeList list;
  add_hardware(list, deployment);
  list.add("load", {load_name});

  list.add("engine_age", {engine}, std::clamp(current_year() - provenance.year, 0.0, 2.0));
  // Kernels for a new architecture gain faster.
  list.add("architecture_age", {family}, std::clamp(current_year() - provenance.year, 0.0, 1.0));
  list.add("set_up", {provenance.source, engine});
  if (deployment.prefill) list.add("pools");
  list.add("gpu", {gpu});
  list.add("source_gpu", {provenance.source, engine, gpu});
  list.add("source_model", {provenance.source, engine, model});
  list.add("engine_architecture", {engine, family});
  list.add("series", {engine, gpu, model, weights, ranks, load_name});
  return list.take();
}

std::vector<Scope> mlperf_scopes(const Deployment& deployment, const Submission& submission, std::int64_t gpus) {
  const std::string& gpu = deployment.gpu.id;
  const std::string& model = deployment.model.name;
  const std::string& scenario = submission.scenario;
  const std::string family = chip_family(deployment.gpu);
  const double year = submission.year;

  ScopeList list;
  add_hardware(list, deployment);
  list.add("load", {name_of(Load::max_throughput)});
  list.add("mlperf");
  list.add("mlperf_power_headroom", {}, std::log(power_headroom(deployment.gpu)));
  list.add("mlperf_power_in_family", {}, std::log(power_in_family(deployment.gpu)));
  list.add("mlperf_model_terms", {model});
  list.add("mlperf_age", {}, current_year() - std::min(year, current_year() + 1));
  list.add("mlperf_new_benchmark", {}, newness(year - submission.benchmark_year));
  list.add("mlperf_debut", {model}, newness(2 * (year - submission.benchmark_year)));
  if (gpus > 8 && deployment.gpu.gpus_per_domain > 8) list.add("mlperf_rack", {scenario});
  list.add("mlperf_architecture", {family});
  list.add("mlperf_gpu", {gpu});
  list.add("mlperf_scenario", {scenario});
  list.add("mlperf_vendor_scenario", {deployment.gpu.vendor, scenario});
  list.add("mlperf_model", {model});
  list.add("mlperf_model_scenario", {model, scenario});
  list.add("mlperf_kernels", {family, model});
  list.add("mlperf_gpu_model", {gpu, model});
  list.add("mlperf_kernels_scenario", {family, model, scenario});
  list.add("mlperf_case", {gpu, model, scenario});
  // A random walk: what a round gains, later rounds keep.
  const int rounds = static_cast<int>(std::lround(2 * (std::min(year, current_year() + 3) - first_mlperf_year())));
  for (int round = 1; round <= rounds; ++round) {
    const double step_year = first_mlperf_year() + round / 2.0;
    if (step_year <= submission.benchmark_year) continue;
    const std::string since = fmt::format("{:.2f}", step_year);
    list.add("mlperf_kernels_since", {family, model, since});
    list.add("mlperf_scenario_since", {model, scenario, since});
  }
  list.add("mlperf_result", {gpu, model, scenario, fmt::format("{:.2f}", year)});
  if (!submission.submitter.empty()) list.add("mlperf_submitter", {name_key(submission.submitter)});
  if (!submission.framework.empty()) {
    list.add("mlperf_framework", {deployment.gpu.vendor, framework_family(submission.framework)});
  }
  if (submission.open_division) list.add("mlperf_rules", {"open"});
  if (submission.power_capped) list.add("mlperf_rules", {"power_capped"});
  return list.take();
}

}  // namespace assay::predict
