#include "probes/compute/rates.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace assay::probes {

std::optional<double> operations_per_sm_per_clock(int capability, std::string_view unit, std::string_view type) {
  constexpr std::array<std::string_view, 10> kColumns = {"vector.fp32", "vector.fp64", "vector.fp16", "vector.int32",
                                                         "tensor.tf32", "tensor.fp16", "tensor.bf16", "tensor.fp8",
                                                         "tensor.int8", "tensor.fp4"};
  // NVIDIA's rated peaks over SMs and rated clock; zero is unknown. These are the professional parts' rates: a GeForce
  // card runs FP32-accumulating MMA at half of them.
  static const std::map<int, std::array<double, kColumns.size()>> rates = {
      {80, {128, 64, 512, 128, 1024, 2048, 2048, 0, 4096}},
      {86, {256, 4, 0, 128, 512, 1024, 1024, 0, 2048}},
      {89, {256, 4, 0, 128, 512, 1024, 1024, 2048, 2048}},
      {90, {256, 128, 512, 128, 2048, 4096, 4096, 8192, 8192}},
      {100, {256, 128, 0, 0, 4096, 8192, 8192, 16384, 16384, 32768}},
      {103, {256, 4, 0, 0, 4096, 8192, 8192, 16384, 0, 49152}},
      {120, {256, 4, 0, 0, 512, 1024, 1024, 2048, 2048, 4096}},
      {121, {256, 4, 0, 0, 0, 1024, 1024, 2048, 0, 4096}}};
  const auto row = rates.find(capability);
  const auto column =
      std::ranges::find(kColumns, std::string(unit) + "." + std::string(type.substr(0, type.find('_'))));
  if (row == rates.end() || column == kColumns.end()) return std::nullopt;
  const double rate = row->second[column - kColumns.begin()];
  return rate > 0 ? std::optional(rate) : std::nullopt;
}

record::Metric TensorType::metric_in(record::Group group) const {
  if (element == kernels::Element::e5m2) return record::Metric::gemm_fp8_e5m2;
  return record::find_metric(group, hardware::number_type_named(name).value()).value();
}

std::vector<TensorType> tensor_types() {
  return {{"bf16", kernels::Element::bf16},
          {"fp16", kernels::Element::f16},
          {"tf32", kernels::Element::tf32},
          {"fp8", kernels::Element::e4m3},
          {"int8", kernels::Element::i8}};
}

void report_rate(const ProbeContext& context, Trial trial, LoadMode mode) {
  if (mode == LoadMode::sustained && context.sampling.bursts_only) return;
  trial.mode = mode;
  trial.conditions.set(record::condition::kTiming,
                       mode == LoadMode::burst ? record::Timing::burst : record::Timing::sustained);
  context.report(run_trial(context, trial));
}

}  // namespace assay::probes
