#include "predict/cost/ceilings.hpp"

#include <algorithm>
#include <cmath>

#include "core/embedded.hpp"
#include "core/text.hpp"
#include "core/yaml.hpp"

namespace assay::predict {
namespace {

// data/ceilings.yaml explains them.
struct TypicalCeilings {
  Yaml file = parse_yaml(embedded_file("data/ceilings.yaml"), "data/ceilings.yaml");
  double read_share = file.at("read_share").number();
  double gemm_share = file.at("gemm_share").number();
  double joules_per_flop = file.at("joules_per_flop").number();
  double bytes_per_joule = file.at("bytes_per_joule").number();
  double read_power_share = file.at("read_power_share").number();
  double unrated_read_power_share = file.at("unrated_read_power_share").number();
  double most_useful_headroom = file.at("most_useful_headroom").number();
  double narrow_type_exponent = file.at("narrow_type_exponent").number();
  double extra_fp4_exponent = file.at("extra_fp4_exponent").number();
  double pcie_4_bandwidth = file.at("pcie_4_bandwidth").number();
  double pcie_5_bandwidth = file.at("pcie_5_bandwidth").number();
  double pcie_share_past_two = file.at("pcie_share_past_two").number();
  std::vector<Yaml> pcie_4_architectures = file.at("pcie_4_architectures").items();
  double network_bandwidth = file.at("network_bandwidth").number();
  double adapter_bandwidth = file.at("adapter_bandwidth").number();
};

const TypicalCeilings& typical() {
  static const TypicalCeilings kTypical;
  return kTypical;
}

double peak_16_bit(const hardware::GpuSpec& gpu) {
  for (const hardware::NumberType type :
       {hardware::NumberType::bf16, hardware::NumberType::fp16, hardware::NumberType::fp32}) {
    if (const auto peak = gpu.peak(type)) return *peak;
  }
  throw InputError(printable(gpu.name) +
                   " has no bf16, fp16 or fp32 peak in the catalogue, so nothing can be predicted.");
}

// Under a power limit the clock goes roughly as the square root of the power.
double typical_16_bit(const hardware::GpuSpec& gpu) {
  return peak_16_bit(gpu) * typical().gemm_share * std::sqrt(power_headroom(gpu));
}

double sustained_16_bit(const Deployment& deployment) {
  if (deployment.profile) {
    const auto& rates = deployment.profile->gemm_rates;
    for (const hardware::NumberType type : {hardware::NumberType::bf16, hardware::NumberType::fp16}) {
      if (const auto found = rates.find(type); found != rates.end()) return found->second;
    }
  }
  // A catalogue of the user's may give a listed GPU another peak or power limit.
  const hardware::GpuSpec& gpu = deployment.gpu;
  const hardware::GpuSpec* listed = hardware::builtin_gpus().find(gpu.id);
  const Yaml* measured = typical().file.at("measured_gemm_tflops").find(gpu.id);
  if (measured != nullptr && listed != nullptr)
    return 1e12 * measured->number() * typical_16_bit(gpu) / typical_16_bit(*listed);
  return typical_16_bit(gpu);
}

double pcie_bandwidth(const hardware::GpuSpec& gpu, std::int64_t ranks) {
  const bool is_older = std::ranges::count(typical().pcie_4_architectures, gpu.architecture, &Yaml::scalar) > 0;
  return (is_older ? typical().pcie_4_bandwidth : typical().pcie_5_bandwidth) *
         (ranks > 2 ? typical().pcie_share_past_two : 1);
}

}  // namespace

Ceiling memory_ceiling(const Deployment& deployment) {
  const double peak = deployment.gpu.memory_bandwidth;
  const auto measured = deployment.profile ? deployment.profile->read_bandwidth : std::nullopt;
  return {.peak = peak, .sustained = std::min(peak, measured.value_or(peak * typical().read_share))};
}

hardware::NumberType arithmetic_type(const hardware::GpuSpec& gpu, const model::WeightFormat& format) {
  if (format.arithmetic == hardware::NumberType::fp32 && gpu.peak(hardware::NumberType::tf32))
    return hardware::NumberType::tf32;
  const double own_peak = gpu.peak(format.arithmetic).value_or(0);
  const bool worthwhile = format.arithmetic == hardware::NumberType::fp32 ? own_peak > 0 : own_peak > peak_16_bit(gpu);
  return worthwhile ? format.arithmetic : hardware::NumberType::bf16;
}

Ceiling matrix_ceiling(const Deployment& deployment, hardware::NumberType type) {
  const double base_peak = peak_16_bit(deployment.gpu);
  const double peak = deployment.gpu.peak(type).value_or(base_peak);
  if (deployment.profile) {
    const auto& rates = deployment.profile->gemm_rates;
    if (const auto found = rates.find(type); found != rates.end()) return {peak, std::min(peak, found->second)};
  }
  const double ratio = peak / base_peak;
  const double gain = std::pow(std::min(ratio, 4.0), typical().narrow_type_exponent) *
                      std::pow(std::max(ratio / 4, 1.0), typical().extra_fp4_exponent);
  return {peak, std::min(peak, sustained_16_bit(deployment) * gain)};
}

double power_headroom(const hardware::GpuSpec& gpu) {
  if (!gpu.tdp_w) return 1;
  return std::min(*gpu.tdp_w / peak_16_bit(gpu) / typical().joules_per_flop, typical().most_useful_headroom);
}

// Faster memory also spends less on each byte, so the share grows more slowly than the bandwidth does.
double read_power_share(const Deployment& deployment) {
  const hardware::GpuSpec& gpu = deployment.gpu;
  const double usual =
      gpu.tdp_w ? typical().read_power_share * std::sqrt(gpu.memory_bandwidth / *gpu.tdp_w / typical().bytes_per_joule)
                : typical().unrated_read_power_share;
  return std::min(1.0, deployment.profile ? deployment.profile->read_power_share.value_or(usual) : usual);
}

std::optional<double> gpu_power_w(const Deployment& deployment, const Knobs& knobs, double mfu, double bandwidth_use) {
  const hardware::GpuSpec& gpu = deployment.gpu;
  if (!gpu.tdp_w) return std::nullopt;
  const double work = knobs[Knob::memory_power] * bandwidth_use + knobs[Knob::tensor_power] * mfu / power_headroom(gpu);
  const double share =
      knobs[Knob::waiting_power] + work * (deployment.precision.weights.bits < 16 ? knobs[Knob::quantised_power] : 1);
  // Some steps reach the limit before their mean does.
  return *gpu.tdp_w * share / std::pow(1 + std::pow(share, 16), 1.0 / 16);
}

double adapter_bandwidth() { return typical().adapter_bandwidth; }

Fabric fabric_between(const hardware::GpuSpec& gpu, std::int64_t ranks) {
  const double link = gpu.link_bandwidth.value_or(gpu.assumed_link_bandwidth.value_or(0));
  if (ranks > gpu.gpus_per_domain) {
    return {Fabric::Kind::network,
            link > 0 ? std::min(link, typical().network_bandwidth) : pcie_bandwidth(gpu, ranks) / 2};
  }
  if (link == 0 || (gpu.link_topology == "bridge" && ranks > 2))
    return {Fabric::Kind::pcie, pcie_bandwidth(gpu, ranks)};
  // In a full mesh of eight, each peer is reached by one link of the seven.
  const double share = gpu.link_topology == "mesh" ? std::max<double>(1, ranks - 1) / 7 : 1;
  return {Fabric::Kind::direct, link * share};
}

}  // namespace assay::predict
