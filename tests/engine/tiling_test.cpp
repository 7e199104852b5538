#include "engine/tiling.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/qknorm.hpp"
#include "kernels/gemm/gemm.hpp"
#include "kernels/moe/moe.hpp"
#include "kernels/norm/qknorm.hpp"
#include "probes/llm/layer_check.hpp"
#include "probes/llm/norm_check.hpp"
#include "reference/float_formats.hpp"
#include "reference/layer.hpp"

namespace assay::engine {
namespace {

// A MIG slice, an H100 PCIe and an H100 SXM.
constexpr int kSmCounts[] = {16, 114, 132};

void expect_skinny_fits(const GemmSize& size, int sm_count) {
  SCOPED_TRACE(testing::Message() << size.tokens << " x " << size.features << " x " << size.slabs);
  const SkinnyTiling tiling = tile_skinny_gemm(size, sm_count);
  const int stage_rows = tiling.tile_features + tiling.padded_tokens;
  ASSERT_GE(tiling.padded_tokens * tiling.token_tiles, size.tokens);
  ASSERT_EQ(tiling.tile_features % (2 * kernels::kGateRun), 0);
  ASSERT_LE(tiling.splits, std::min(size.slabs, kernels::kSkinnyMaxSplits));
  ASSERT_GE(64 * tiling.consumers, size.normalises && size.tokens <= 64 ? stage_rows : tiling.tile_features);
  ASSERT_LE(64 * tiling.consumers, kernels::skinny_max_rows(tiling.padded_tokens));
  ASSERT_GE(tiling.threads, 128 * tiling.consumers + 32);
  ASSERT_GE(tiling.stages, 2);
  ASSERT_LE(tiling.stages, kernels::kSkinnyMaxStages);
  const int last_row_read = (tiling.stages - 1) * stage_rows + std::max(stage_rows, 64 * tiling.consumers);
  ASSERT_LE(static_cast<std::size_t>(last_row_read) * kernels::kSlabBytes, tiling.shared_bytes);
  ASSERT_LE(sizeof(float) * tiling.padded_tokens * kernels::skinny_part_stride(tiling.padded_tokens),
            tiling.shared_bytes);
}

TEST(LayerTiling, SkinnyGemmsStayWithinWhatTheKernelAssumes) {
  for (const int sm_count : kSmCounts) {
    for (const int tokens : {1, 9, 33, 64, 65, 128, 129, 256}) {
      for (const int features : {16, 896, 2048, 10112, 14336, 152064}) {
        for (const int slabs : {1, 3, 28, 224}) {
          expect_skinny_fits({tokens, features, slabs}, sm_count);
          expect_skinny_fits({tokens, features, slabs, true, true, true}, sm_count);
        }
      }
    }
  }
}

TEST(LayerTiling, WideGemmsRunInPairsAndFillTheirLastWave) {
  for (const int sm_count : {15, 114, 132}) {
    const WideTiling tiling = tile_wide_gemm({8192, 14336, 79}, sm_count);
    EXPECT_EQ(tiling.blocks, sm_count / 2 * 2);
  }
  EXPECT_EQ(tile_wide_gemm({65, 16, 1}, 132).blocks, 2);
  // 392 tiles are three waves of 132; the 320 of a 256-wide tile would take three as well.
  EXPECT_EQ(tile_wide_gemm({1024, 10112, 224, true}, 132).tile_features, 208);
}

TEST(LayerTiling, GroupedGemmsFitTheirShareOfAnSm) {
  for (const int tokens : {1, 8, 9, 128, 600, 8192}) {
    const GroupedTiling tiling = tile_grouped_gemm({tokens, 128, 8, 1536, true}, 132, true);
    const int blocks_per_sm = kernels::ceil_div(tiling.blocks, 132);
    EXPECT_GE(tiling.stages, 4);
    EXPECT_LE(blocks_per_sm * (tiling.stages * kernels::grouped_stage_bytes(tiling.tile_tokens) + 4096), 228 * 1024);
  }
  EXPECT_EQ(tile_grouped_gemm({1, 128, 8, 1536}, 132, true).blocks, 8 * 12);
}

TEST(LayerTiling, ALoneTokensGateTakesOverHalfAnSmOnlyIfEachBlockHasOne) {
  const auto ring_bytes = [](int features, bool gated) {
    const GroupedTiling tiling = tile_grouped_gemm({1, 128, 8, features, gated}, 132, true);
    return tiling.stages * kernels::grouped_stage_bytes(tiling.tile_tokens);
  };
  EXPECT_GT(ring_bytes(1536, true), 114 * 1024);
  EXPECT_LT(ring_bytes(1536, false), 114 * 1024);
  EXPECT_LT(ring_bytes(4096, true), 114 * 1024);
}

TEST(LayerTiling, WideGroupedGemmsRunInPairs) {
  EXPECT_EQ(tile_grouped_gemm({8192, 128, 8, 1536}, 15, true).blocks, 14);
  EXPECT_EQ(tile_grouped_gemm({100, 1, 1, 16}, 132, true).blocks, 2);
}

TEST(LayerTiling, ANormHoldsItsWholeSegmentOrTakesTheGeneralKernel) {
  for (int width = 8; width <= 32768; width += 8) {
    const NormTiling tiling = tile_qknorm(width, true);
    ASSERT_GE(tiling.vectors * tiling.lanes * kernels::kQkNormVectorValues, width);
    ASSERT_EQ(tiling.threads % tiling.lanes, 0);
    ASSERT_LE(tiling.threads, kernels::kQkNormMaxThreads);
  }
  EXPECT_EQ(tile_qknorm(32776, true).vectors, 0);
  EXPECT_EQ(tile_qknorm(1024, false).vectors, 0);
}

TEST(QkNormCheck, AcceptsOneRoundingAndNothingElse) {
  const QkNorm norm{.width = 256, .head_dim = 128, .scale = 3.87F};
  const std::vector<float> input = reference::normal_values(kernels::Element::bf16, 256, 1, 2.5F);
  std::vector<float> output;
  for (const std::size_t first : {0, 128}) {
    for (const float value : reference::rms_norm(std::span(input).subspan(first, 128), norm.epsilon, norm.scale))
      output.push_back(reference::round_to(kernels::Element::bf16, value));
  }
  EXPECT_LE(probes::qknorm_error(norm, input, {}, output), 1);
  EXPECT_GT(probes::qknorm_error({.width = 256, .scale = 3.87F}, input, {}, output), probes::kQkNormTolerance);
  for (const float wrong : {output[200] * 1.012F, 0.0F, std::numeric_limits<float>::quiet_NaN()}) {
    std::vector<float> corrupt = output;
    corrupt[200] = wrong;
    EXPECT_GT(probes::qknorm_error(norm, input, {}, corrupt), probes::kQkNormTolerance) << wrong;
  }
}

TEST(LayerCheck, SamplesTheFirstAndLastTokens) {
  EXPECT_EQ(probes::spread_tokens(1, 8), std::vector{0});
  EXPECT_EQ(probes::spread_tokens(3, 8), (std::vector{0, 1, 2}));
  EXPECT_EQ(probes::spread_tokens(65536, 4), (std::vector{0, 21845, 43690, 65535}));
}

}  // namespace
}  // namespace assay::engine
