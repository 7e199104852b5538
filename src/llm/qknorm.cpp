#include "llm/qknorm.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/norm/qknorm.hpp"
#include "llm/tiling.hpp"
#include "reference/layer.hpp"

namespace assay::llm {
namespace {

bool is_in_whole_vectors(const QkNorm& norm) {
  const std::uintptr_t addresses = std::bit_cast<std::uintptr_t>(norm.input) |
                                   std::bit_cast<std::uintptr_t>(norm.output) |
                                   std::bit_cast<std::uintptr_t>(norm.weight);
  return addresses % 16 == 0 && (norm.row_stride | norm.segment_width()) % kernels::kQkNormVectorValues == 0;
}

std::string norm_kernel_name(const NormTiling& tiling) {
  if (tiling.vectors == 0) return "qknorm_any";
  return fmt::format("qknorm_{}x{}", tiling.blocks_per_sm > 0 ? "streaming_" : "", tiling.vectors);
}

}  // namespace

Operation plan_qknorm(KernelShelf& shelf, const QkNorm& norm) {
  constexpr std::size_t kLeadBytes = 3 << 20;
  constexpr std::uint32_t kFirstWaves = 3;
  const Device& device = shelf.device();
  const std::size_t output_bytes = sizeof(std::uint16_t) * norm.rows * norm.width;
  const NormTiling tiling = tile_qknorm(norm.segment_width(), is_in_whole_vectors(norm), shelf.uses_hopper() && 2 * output_bytes > device.l2_bytes);
  const Kernel& kernel = shelf.get("norm/qknorm", norm_kernel_name(tiling));
  const auto blocks = static_cast<int>(ceil_div<std::int64_t>(norm.segments(), tiling.threads / tiling.lanes));
  const kernels::QkNormParams params{
      .input = norm.input,
      .output = norm.output,
      .weight = norm.weight,
      .input_row_stride = norm.row_stride,
      .segments = static_cast<std::uint32_t>(norm.segments()),
      .segments_per_row = static_cast<std::uint32_t>(norm.width / norm.segment_width()),
      .width = static_cast<std::uint32_t>(norm.segment_width()),
      .lanes_log2 = static_cast<std::uint32_t>(std::countr_zero(static_cast<unsigned>(tiling.lanes))),
      .scale = norm.scale,
      .epsilon = norm.epsilon,
      .first_wave_blocks = static_cast<std::uint32_t>(device.sm_count * tiling.blocks_per_sm),
      .first_waves = kFirstWaves,
      .lead_segments = static_cast<std::uint32_t>(kLeadBytes / sizeof(std::uint16_t) / norm.segment_width()),
      .is_tiny = blocks <= device.sm_count / 4,
      .streams_output = output_bytes > device.l2_bytes / 4 && output_bytes < device.l2_bytes};
  const std::vector<std::string> mnemonics = {tiling.vectors > 0 ? "STG.E.128" : "STG.E.U16", "MUFU.RSQ"};
  return launch_of("qknorm", kernel, mnemonics, {.grid = grid_of(blocks), .block = grid_of(tiling.threads), .shared_bytes = device.shared_bytes_to_allow(tiling.blocks_per_sm)}, params);
}

double qknorm_error(const QkNorm& norm, std::span<const float> input, std::span<const float> weight,
                    std::span<const float> output) {
  const std::size_t width = norm.segment_width();
  double worst = 0;
  for (std::size_t first = 0; first < input.size(); first += width) {
    const std::vector<float> expected =
        reference::rms_norm(input.subspan(first, width), norm.epsilon, norm.scale, weight);
    for (std::size_t i = 0; i < width; ++i) {
      if (!std::isfinite(output[first + i])) return std::numeric_limits<double>::infinity();
      const double half_ulp = std::ldexp(1.0, std::ilogb(std::max(std::abs(expected[i]), 1e-30F)) - 8);
      worst = std::max(worst, std::abs(output[first + i] - expected[i]) / half_ulp);
    }
  }
  return worst;
}

}  // namespace assay::llm
