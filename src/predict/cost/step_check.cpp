#include "predict/cost/step_check.hpp"

#include <cmath>

#include "model/catalogue.hpp"
#include "predict/cost/step_model.hpp"

namespace assay::predict {
namespace {

constexpr double kDefaultDecodeSteps = 128;
constexpr double kSameWorkTolerance = 0.03;
// `decode` is one kernel. In each layer its blocks wait on one another after four GEMMs and attention.
constexpr double kDecodeWaitsPerLayer = 5;

// Every kernel at its ceiling, and nothing lost but the wait between one and the next.
Knobs ceiling_knobs(double wait_s) {
  Knobs knobs;
  for (const Knob factor : {Knob::matrix, Knob::fp8_matrix, Knob::fp4_matrix, Knob::widened_matrix,
                            Knob::decode_attention, Knob::prefill_attention, Knob::fp8_prefill_attention,
                            Knob::sparse_attention, Knob::elementwise, Knob::expert_skew}) {
    knobs[factor] = 1;
  }
  knobs[Knob::layer_floor] = kKernelsPerLayerFloor * wait_s;
  return knobs;
}

std::optional<StepComparison> compare_step(const record::Record& record, Deployment deployment) {
  const bool is_layer = record.id != record::Metric::decode;
  const bool is_prefill = record.id == record::Metric::layer_prefill;
  const model::LlmShape* model = model::find_model(record.conditions[record::condition::kModel]);
  const auto weights =
      model::find_weight_format(record.conditions[is_layer ? record::condition::kDtype : record::condition::kWeights]);
  const double tp = record.conditions[record::condition::kTp].value_or(1);
  if (model == nullptr || !weights || tp < 1 || tp > kMaxParallelDegree) return std::nullopt;
  deployment.model = *model;
  deployment.precision = {.weights = *weights};
  deployment.layout.tp = static_cast<std::int64_t>(tp);
  if (is_layer) {
    deployment.model.layers = model->layers.slice(0, 1);
    deployment.model.vocab_size = 0;
  }

  const double batch = record.conditions[record::condition::kBatch].value_or(1);
  const double tokens = is_layer ? record.conditions[record::condition::kTokens].value_or(1)
                                 : record.conditions[record::condition::kContext].value_or(0) +
                                       record.conditions[record::condition::kSteps].value_or(kDefaultDecodeSteps) / 2;
  // Each wait fills and drains the memory pipeline. The quick check has no sweep to show that, and only its `decode`.
  const Profile& profile = deployment.profile.value();
  const double ramp_s = profile.kernel_ramp_s.value_or(profile.graph_node_s.value());
  const StepModel steps(deployment, tokens, tokens);
  const double wait_s = is_layer ? ramp_s : ramp_s * kDecodeWaitsPerLayer / steps.kernels_per_layer();
  const StepCost step = steps.cost(ceiling_knobs(wait_s), is_prefill ? 0 : batch, is_prefill ? batch * tokens : 0);
  const bool is_same_work = std::abs(step.flop / record.work.flop - 1) <= kSameWorkTolerance;
  if (!is_same_work) return std::nullopt;
  const double work = is_layer ? (is_prefill ? record.work.flop : record.work.bytes) : 1;
  // One rank is timed alone.
  return StepComparison{record.id, record.conditions, work / *record.value, step.total_s - step[Term::collectives]};
}

}  // namespace

std::vector<StepComparison> check_step_model(const record::Run& run, const hardware::GpuCatalogue& gpus) {
  Profile profile = recorded_profile_of(run);
  profile.kernel_times = nullptr;
  if (!profile.read_bandwidth || !profile.gemm_rates.contains(hardware::NumberType::bf16) || !profile.graph_node_s) {
    throw InputError({run.file}, "this run lacks memory.read, a sustained gemm.bf16 or launch.graph_node",
                     "Measure them, layer and decode in one run");
  }
  const Deployment card{.gpu = gpus.at(profile.gpu_name), .profile = profile};
  std::vector<StepComparison> comparisons;
  for (const record::Record& record : run.records) {
    const bool is_step = record.id == record::Metric::layer_prefill || record.id == record::Metric::layer_decode ||
                         record.id == record::Metric::decode;
    const bool is_portable = record.conditions[record::condition::kKernels] == "portable" ||
                             record.conditions[record::condition::kPath] == "portable";
    if (!is_step || is_portable || record.status != record::Status::ok || record.value.value_or(0) <= 0) continue;
    if (record.id != record::Metric::decode && !profile.kernel_ramp_s) {
      throw InputError({run.file}, "this run lacks the small sizes of memory.read, which give a kernel's ramp",
                       "Use a run of `assay measure memory gemm launch layer decode`");
    }
    if (auto comparison = compare_step(record, card)) comparisons.push_back(std::move(*comparison));
  }
  return comparisons;
}

}  // namespace assay::predict
