#include <algorithm>
#include <array>
#include <cmath>

#include "health/expectation.hpp"

namespace assay::health {
namespace {

using Expectations = std::vector<Expectation>;

Expectations expect_of_memory(const record::Record& record, const MeasuredGpu& gpu) {
  constexpr std::int64_t kLeastHbmBits = 1024;
  // The larger, so that a card whose memory is clocked low or has lost a stack is not its own yardstick.
  const double pins =
      std::max(gpu.is_slice() ? 0 : gpu.inventory.pin_bandwidth.value_or(0), gpu.rated_figure(record).value_or(0));
  if (pins <= 0) return {};
  // GDDR keeps its ECC in line, and mixing reads with writes turns any bus round.
  const bool is_hbm = gpu.inventory.memory_bus_bits >= kLeastHbmBits;
  const Margins margins = record.id == record::Metric::memory_read
                              ? (is_hbm ? Margins{0.85, 0.75} : Margins{0.76, 0.65})
                              : (is_hbm ? Margins{0.75, 0.65} : Margins{0.68, 0.55});
  return {{pins, Basis::physics, "the pins'", margins}};
}

Expectations expect_of_host_link(const record::Record& record, const MeasuredGpu& gpu) {
  const record::PcieLink& link = gpu.inventory.pcie;
  if (record.conditions[record::condition::kHostMemory] != "pinned" || !(link.max_generation >= 3) ||
      !(link.max_width > 0))
    return {};
  // Half the link's rate is what the next narrower or slower link could not reach.
  const double rate = pcie_bandwidth(*link.max_generation, *link.max_width);
  return {{rate, Basis::physics, "the PCIe link's", {0.5, 0}}};
}

Expectations expect_of_clock_under_load(const record::Record& record, const MeasuredGpu& gpu) {
  if (!(gpu.inventory.sm_clock_max_hz > 0)) return {};
  // A card with a small power limit gives up half its clock to hold it. One with power to spare has no such reason.
  const bool has_power_to_spare = record.sensors.power_w && gpu.inventory.power_limit_w &&
                                  *record.sensors.power_w < 0.75 * *gpu.inventory.power_limit_w;
  return {{*gpu.inventory.sm_clock_max_hz, Basis::physics, "the top clock's",
           has_power_to_spare ? Margins{0.75, 0.6} : Margins{0.4, 0.3}}};
}

// Some products run their tensor cores at a half or a quarter of the architecture's rate. The datasheet says which.
std::optional<double> rated_tensor_share(const record::Record& record, const MeasuredGpu& gpu, double limit,
                                         double clock_hz) {
  // The datasheet rates only the fastest instruction.
  const auto rated = gpu.rated_figure(record.id == record::Metric::mma_sync_bf16
                                          ? record::Record{.id = record::Metric::tensor_bf16, .unit = record.unit}
                                          : record);
  if (!rated || !(gpu.inventory.sm_clock_max_hz > 0)) return std::nullopt;
  return std::min(1.0, std::exp2(std::round(std::log2(*rated / (limit / clock_hz * *gpu.inventory.sm_clock_max_hz)))));
}

Expectations expect_of_arithmetic(const record::Record& record, const MeasuredGpu& gpu) {
  const double limit = record.detail[record::detail::kLimit].value_or(0);
  const double clock_hz = record.detail[record::detail::kSmClockHz].value_or(0);
  if (limit <= 0 || clock_hz <= 0 || record.status != record::Status::ok ||
      record.conditions[record::condition::kSparsity] == record::Sparsity::sparse)
    return {};
  const auto per_clock = [&](double share, Margins margins) {
    return Expectation{share * limit, Basis::physics, "what its SMs do at their clock,", margins};
  };
  if (record.id == record::Metric::vector_fp32) {
    Expectations all = {per_clock(1, {0.7, 0.45})};
    // The lightest load: for a burst of it, a healthy GPU runs at its top clock.
    if (record.conditions[record::condition::kTiming] == record::Timing::burst && gpu.inventory.sm_clock_max_hz > 0) {
      all.push_back({*record.value * *gpu.inventory.sm_clock_max_hz / clock_hz,
                     Basis::physics,
                     "what its top clock would give,",
                     {0.8, 0.6}});
    }
    return all;
  }
  const auto share = rated_tensor_share(record, gpu, limit, clock_hz);
  if (record.id == record::Metric::gemm_bf16 || record.id == record::Metric::gemm_fp16)
    return share ? Expectations{per_clock(*share, {0.7, 0.5})} : Expectations();
  const bool is_hopper = gpu.inventory.compute_capability == "9.0";
  // Hopper gives the older instruction 65% of wgmma's rate.
  if (record.id == record::Metric::mma_sync_bf16)
    return is_hopper && share ? Expectations{per_clock(0.65 * *share, {0.85, 0.65})} : Expectations();
  if (record.id.group() != record::Group::tensor) return {};
  // How near assay's tcgen05 loops come to the peak has not been seen.
  if (gpu.inventory.has_tcgen05()) return {per_clock(share.value_or(1), {0.5, 0})};
  if (share) return {per_clock(*share, {0.85, 0.65})};
  // With no datasheet, a rate just under the whole, a half or a quarter is taken to be the product's own.
  const double next_above = std::exp2(std::ceil(std::log2(*record.value / limit / 1.02)));
  return {per_clock(std::clamp(next_above, 0.25, 1.0), {0.85, 0})};
}

}  // namespace

std::vector<Expectation> physical_expectations(const record::Record& record, const MeasuredGpu& gpu) {
  if (record.id == record::Metric::load_clock) return expect_of_clock_under_load(record, gpu);
  const record::PhysicalLimit limit = physical_limit_of(record.id);
  if (limit == record::PhysicalLimit::memory_pins) return expect_of_memory(record, gpu);
  if (limit == record::PhysicalLimit::host_link) return expect_of_host_link(record, gpu);
  return limit == record::PhysicalLimit::arithmetic ? expect_of_arithmetic(record, gpu) : Expectations();
}

double pcie_bandwidth(std::int64_t generation, std::int64_t lanes) {
  constexpr std::array kLaneBandwidth = {0.25e9, 0.5e9, 0.985e9, 1.969e9, 3.938e9, 7.563e9};
  return kLaneBandwidth.at(std::clamp<std::int64_t>(generation, 1, std::ssize(kLaneBandwidth)) - 1) *
         static_cast<double>(lanes);
}

}  // namespace assay::health
