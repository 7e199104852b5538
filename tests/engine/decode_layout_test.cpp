#include <gtest/gtest.h>

#include <algorithm>

#include "engine/decode/stream_layout.hpp"
#include "gpu/cubin.hpp"
#include "kernels/decode/step.hpp"
#include "model/gguf/dequantise.hpp"
#include "support/decode_variants.hpp"

namespace assay::engine::decode {
namespace {

TEST(DecodeRepack, KeepsEveryWeightAndPadsWithZeros) {
  for (const std::string& name : reference::decode::synthetic_weights_names()) {
    const model::decode::Model owner = test::tiny_model("llama", name);
    model::decode::Weights weights = owner.layers[0].gate;
    // A partial tile, and where blocks allow it a partial unit.
    weights.rows = 13;
    weights.columns = model::layout_of(weights.type).block_weights == 256 ? 512 : 416;
    const kernels::decode::Format format = format_of(weights.type);
    ASSERT_EQ(static_cast<std::size_t>(kernels::decode::unit_bytes(format)),
              model::layout_of(weights.type).bytes_of(kernels::decode::kTileRows * kernels::decode::kUnitColumns));

    for (const auto placement : {kernels::decode::Placement::streams, kernels::decode::Placement::in_place}) {
      const kernels::decode::StoredRows source{reinterpret_cast<const std::uint8_t*>(weights.bytes.data()),
                                               weights.row_bytes(),
                                               13,
                                               static_cast<int>(weights.columns),
                                               format,
                                               placement};
      std::vector<std::uint8_t> unit(kernels::decode::unit_bytes(format), 0xFF);
      for (int lane = 0; lane < kernels::decode::kLanes; ++lane)
        kernels::decode::LaneRepacker{source, 0, kernels::decode::kUnitColumns, lane, unit.data()}.run();
      for (int row = 0; row < kernels::decode::kTileRows; ++row) {
        std::vector<float> expected =
            row < weights.rows ? model::decode::row_values(weights, row) : std::vector<float>();
        expected.resize(2 * kernels::decode::kUnitColumns);
        for (int column = 0; column < kernels::decode::kUnitColumns; ++column) {
          ASSERT_EQ(kernels::decode::unit_weight(format, unit.data(), row, column, placement),
                    expected[kernels::decode::kUnitColumns + column])
              << name << " " << row << " " << column;
        }
      }
    }
  }
}

TEST(DecodeLayout, TilesFillTheStreamsWithNoGapOrOverlapOnAnyCard) {
  for (const char* architecture : {"llama", "qwen3"}) {
    for (const int blocks : {1, 7, 48, 132, 188}) {
      const StreamLayout layout =
          lay_out_streams(reference::decode::plan_synthetic_model(test::tiny_shape(architecture), "q4_k_m"), blocks);
      std::vector<std::pair<std::uint64_t, std::uint64_t>> tiles;
      for (const auto& [weights, offsets] : layout.matrices) {
        for (const std::uint64_t offset : offsets)
          tiles.emplace_back(offset, kernels::decode::kTileRows * weights.row_bytes());
      }
      std::ranges::sort(tiles);
      std::uint64_t end = 0;
      for (const auto& [offset, bytes] : tiles) ASSERT_EQ(std::exchange(end, offset + bytes), offset);
      EXPECT_EQ(end, layout.size_bytes);
    }
  }
}

TEST(DecodeChoice, OrdersByLogitAndThenByLowerToken) {
  EXPECT_LT(kernels::decode::choice_key(-2, 0), kernels::decode::choice_key(-1, 9));
  EXPECT_LT(kernels::decode::choice_key(-1, 0), kernels::decode::choice_key(0.5, 9));
  EXPECT_LT(kernels::decode::choice_key(3, 8), kernels::decode::choice_key(3, 7));
  EXPECT_EQ(kernels::decode::token_of(kernels::decode::choice_key(-1, 152063)), 152063);
  EXPECT_LT(kernels::decode::token_of(0), 0);
}

TEST(DecodeCode, EveryTargetMultipliesOnTensorCoresAndOnlyTheRingCopiesInBulk) {
  const gpu::Cubin* hopper = gpu::find_cubin("decode/step", "90");
  if (hopper == nullptr || !hopper->has_listing()) GTEST_SKIP() << "this build has no listing for sm_90";
  EXPECT_TRUE(hopper->holds("decode_step", "UBLKCP"));
  for (const gpu::Cubin& cubin : gpu::all_cubins()) {
    if (cubin.file != "decode/step") continue;
    EXPECT_TRUE(cubin.holds("decode_step_portable", "IMMA.16832")) << cubin.target;
    EXPECT_TRUE(cubin.holds("decode_step_portable", "HMMA.16816")) << cubin.target;
    EXPECT_FALSE(cubin.holds("decode_step_portable", "UBLKCP")) << cubin.target;
  }
}

}  // namespace
}  // namespace assay::engine::decode
