#include "predict/cost/kernel_times.hpp"

#include <algorithm>
#include <ranges>

namespace assay::predict {
namespace {

// The launches of one call of each record.
constexpr double kGemmLaunches = 5;
constexpr double kExpertLaunches = 5;
constexpr double kAttentionLaunches = 1;

// `point_of` gives a record's x and y. Of one GPU's records at an x the quickest counts, and then the slowest GPU.
template <class PointOf>
Curve measured_curve(const record::Run& run, record::Metric id, const record::Conditions& wanted, PointOf point_of) {
  std::map<std::string, Curve> by_gpu;
  for (const record::Record* record : record::select_records(run.records, id, wanted)) {
    const record::Conditions& conditions = record->conditions;
    if (record->status != record::Status::ok || record->value.value_or(0) <= 0 || record->work.bytes <= 0 ||
        record->work.flop <= 0 || conditions.has(record::condition::kKernels) ||
        conditions.has(record::condition::kRoutingSkew))
      continue;
    const auto [x, y] = point_of(*record);
    double& least = by_gpu[record->subject.gpu].try_emplace(x, y).first->second;
    least = std::min(least, y);
  }
  Curve curve;
  for (const auto& [gpu, own] : by_gpu) {
    for (const auto& [x, y] : own) curve[x] = std::max(curve[x], y);
  }
  // A step can be padded to a larger size that happens to be quicker.
  double least = curve.empty() ? 0 : curve.rbegin()->second;
  for (auto& [x, y] : std::views::reverse(curve)) y = least = std::min(least, y);
  return curve;
}

// Datacentre Blackwell runs mma.sync at a fraction of its tensor cores' rate, and engines have better kernels for it.
bool understates_arithmetic(const record::Run& run) {
  return std::ranges::any_of(run.header.devices, &record::Device::has_tcgen05);
}

}  // namespace

KernelTimes kernel_times_of(const record::Run& run, double ramp_s) {
  using enum record::Metric;
  // A call so short that ramps are most of it says little, and must not count for nothing.
  const auto net_s = [&](double time_s, double launches) { return std::max(time_s - launches * ramp_s, time_s / 2); };
  const auto best_of = [&](record::Metric id, double record::Work::* amount) -> std::optional<double> {
    const Curve best = measured_curve(run, id, {}, [&](const record::Record& record) {
      return std::pair(0.0, net_s(record.work.*amount / *record.value, kAttentionLaunches) / record.work.*amount);
    });
    return best.empty() ? std::nullopt : std::optional(best.at(0));
  };
  KernelTimes times{.cache_byte_s = best_of(attention_decode, &record::Work::bytes)};
  if (!understates_arithmetic(run)) times.prefill_attention_flop_s = best_of(attention_prefill, &record::Work::flop);
  for (const auto& [type, name] : {std::pair(hardware::NumberType::bf16, "bf16"), {hardware::NumberType::fp8, "fp8"}}) {
    const record::Conditions of_type = {{record::condition::kDtype, name}};
    Curve gemms = measured_curve(run, layer_gemms, of_type, [&](const record::Record& record) {
      return std::pair(record.conditions[record::condition::kTokens].value_or(1),
                       net_s(*record.value, kGemmLaunches) / record.work.bytes);
    });
    Curve experts = measured_curve(run, moe, of_type, [&](const record::Record& record) {
      return std::pair(record.work.flop / record.work.bytes,
                       net_s(record.work.flop / *record.value, kExpertLaunches) / record.work.bytes);
    });
    if (gemms.size() > 1) times.gemm_byte_s[type] = std::move(gemms);
    if (experts.size() > 1 && !understates_arithmetic(run)) times.expert_byte_s[type] = std::move(experts);
  }
  return times;
}

}  // namespace assay::predict
