#include <fmt/format.h>
#include <gtest/gtest.h>

#include "gpu/cubin.hpp"
#include "kernels/attention/attention.hpp"
#include "kernels/gemm/gemm.hpp"

namespace assay::engine {
namespace {

class LayerCode : public testing::Test {
 protected:
  void SetUp() override {
    if (!gpu::all_cubins().at(0).has_listing()) GTEST_SKIP() << "this build had no nvdisasm";
  }

  template <class Check>
  static void for_each_target(std::string_view file, Check check) {
    int targets = 0;
    for (const gpu::Cubin& cubin : gpu::all_cubins()) {
      if (cubin.file != file) continue;
      SCOPED_TRACE(cubin.file + " for sm_" + cubin.target);
      check(cubin);
      ++targets;
    }
    EXPECT_GT(targets, 0) << file;
  }

  static void expect_code(const gpu::Cubin& cubin, const std::string& kernel, const std::vector<std::string>& present,
                          const std::vector<std::string>& absent) {
    for (const std::string& mnemonic : present) EXPECT_TRUE(cubin.holds(kernel, mnemonic)) << kernel << " " << mnemonic;
    for (const std::string& mnemonic : absent) EXPECT_FALSE(cubin.holds(kernel, mnemonic)) << kernel << " " << mnemonic;
  }

  // When ptxas cannot prove the registers safe, it waits after every wgmma, and the kernel is right but slow.
  static void expect_batched_wgmma(const gpu::Cubin& cubin, const std::string& kernel, const std::string& mma) {
    std::map<std::string, int> opcodes = cubin.opcodes(kernel);
    EXPECT_GT(opcodes["WARPGROUP.DEPBAR.LE"], 0) << kernel;
    EXPECT_GE(opcodes[mma], 3 * opcodes["WARPGROUP.DEPBAR.LE"]) << kernel;
  }
};

TEST_F(LayerCode, NormsMoveSixteenBytesAtATimeUnlessUnaligned) {
  for_each_target("norm/qknorm", [](const gpu::Cubin& cubin) {
    for (const char* kernel : {"qknorm_x2", "qknorm_x4", "qknorm_streaming_x2", "qknorm_streaming_x4"})
      expect_code(cubin, kernel, {"LDG.E.128", "STG.E.128", "MUFU.RSQ"}, {"LDG.E.U16", "STG.E.U16"});
    expect_code(cubin, "qknorm_any", {"LDG.E.U16", "STG.E.U16", "MUFU.RSQ"}, {"LDG.E.128", "STG.E.128"});
  });
}

TEST_F(LayerCode, RowwiseStepsMoveSixteenBytesAtATime) {
  for_each_target("rowwise/rowwise", [](const gpu::Cubin& cubin) {
    for (const char* kernel : {"layer_norm", "layer_rope", "layer_swiglu", "layer_embed"})
      expect_code(cubin, kernel, {"LDG.E.128", "STG.E.128"}, {"LDG.E.U16"});
    expect_code(cubin, "layer_swiglu", {"MUFU.EX2"}, {"MUFU.RSQ"});
    expect_code(cubin, "layer_rope", {}, {"MUFU.SIN", "MUFU.COS"});
  });
}

TEST_F(LayerCode, PortableAttentionUsesWhatEveryTargetHas) {
  for_each_target("attention/portable", [](const gpu::Cubin& cubin) {
    for (const int head_dim : kernels::kAttentionHeadDims) {
      for (const char* phase : {"prefill", "decode"}) {
        expect_code(cubin, fmt::format("layer_attention_{}_{}", phase, head_dim),
                    {"HMMA.16816.F32.BF16", "LDGSTS", "LDSM", "MUFU.EX2"}, {"HGMMA", "UTMALDG"});
      }
    }
    expect_code(cubin, "layer_attention_merge", {"MUFU.EX2"}, {"HMMA"});
  });
}

TEST_F(LayerCode, HopperAttentionUsesWgmmaAndTma) {
  for_each_target("attention/prefill_sm90a", [](const gpu::Cubin& cubin) {
    for (const char* kernel : {"layer_flash", "layer_flash_latent"}) {
      expect_code(cubin, kernel, {"UTMALDG.2D", "USETMAXREG"}, {"HMMA", "LDGSTS", "LDL", "HGMMA.64x256x16"});
      expect_batched_wgmma(cubin, kernel, "HGMMA.64x128x16.F32.BF16");
    }
    // If ptxas cannot prove the descriptors uniform, it moves them into place before each wgmma, at a cost of up to 9%.
    std::map<std::string, int> opcodes = cubin.opcodes("layer_flash");
    EXPECT_LT(opcodes["R2UR"], opcodes["HGMMA.64x128x16.F32.BF16"]);
  });
  for_each_target("attention/decode_sm90a", [](const gpu::Cubin& cubin) {
    for (const std::string& kernel : cubin.kernels())
      expect_code(cubin, kernel, {"HMMA.16816.F32.BF16", "UTMALDG.3D"}, {"LDGSTS", "LDL"});
  });
}

TEST_F(LayerCode, SmallStepsHoldWhatTheirRecordsExpect) {
  for_each_target("attention/unpack_sm90a", [](const gpu::Cubin& cubin) {
    for (const std::string& kernel : cubin.kernels()) expect_code(cubin, kernel, {"STG.E.128"}, {"LDL"});
  });
  for_each_target("gemm/sum_and_norm_sm90a", [](const gpu::Cubin& cubin) {
    expect_code(cubin, "quantised_sum_and_norm", {"LDG.E.128", "MUFU.RSQ"}, {"LDL"});
  });
}

TEST_F(LayerCode, EveryWideTileHasItsOwnShapeAndMulticasts) {
  for_each_target("gemm/gemm_sm90a", [](const gpu::Cubin& cubin) {
    const auto expect_tile = [&](const char* kind, const kernels::WideTile& tile) {
      const std::string fp8 = fmt::format("layer_wide_fp8_{}_{}x{}", kind, tile.tokens, tile.features);
      expect_code(cubin, fp8, {"UTMALDG.2D.MULTICAST", "USETMAXREG"}, {"HMMA", "HGMMA.64x64x16", "LDL"});
      expect_batched_wgmma(cubin, fp8, fmt::format("QGMMA.64x{}x32.F32.E4M3.E4M3", tile.features));
      const std::string kernel = fmt::format("layer_wide_bf16_{}_{}x{}", kind, tile.tokens, tile.features);
      expect_code(cubin, kernel, {"UTMALDG.2D.MULTICAST", "USETMAXREG"}, {"HMMA", "QGMMA", "HGMMA.64x64x16", "LDL"});
      expect_batched_wgmma(cubin, kernel, fmt::format("HGMMA.64x{}x16.F32.BF16", tile.features));
      return cubin.holds(kernel, "MUFU.EX2");
    };
    for (const kernels::WideTile& tile : kernels::kWidePlainTiles) EXPECT_FALSE(expect_tile("plain", tile));
    for (const kernels::WideTile& tile : kernels::kWideGatedTiles) EXPECT_TRUE(expect_tile("gated", tile));
  });
}

TEST_F(LayerCode, GroupedGemmsGatherTheirTokensAndBatchTheirWgmmas) {
  for (const auto& [file, load] :
       {std::pair("moe/grouped_gemm_sm90a", "UTMALDG.2D"), {"moe/wide_gemm_sm90a", "UTMALDG.2D.MULTICAST"}}) {
    for_each_target(file, [load](const gpu::Cubin& cubin) {
      for (const std::string& kernel : cubin.kernels()) {
        expect_code(cubin, kernel, {load, "LDGSTS"}, {"HMMA", "LDL"});
        int mmas = 0;
        for (const auto& [opcode, count] : cubin.opcodes(kernel))
          mmas += opcode.substr(1).starts_with("GMMA") ? count : 0;
        EXPECT_GE(mmas, 2 * cubin.opcodes(kernel)["WARPGROUP.DEPBAR.LE"]) << kernel;
      }
    });
  }
}

TEST_F(LayerCode, SkinnyFp8IsNativeAndBf16IsNotFp8) {
  for_each_target("gemm/skinny_gemm_sm90a", [](const gpu::Cubin& cubin) {
    for (const int tokens : kernels::kSkinnyTokens) {
      const std::string bf16 = fmt::format("HGMMA.64x{}x16.F32.BF16", tokens);
      const std::string fp8 = fmt::format("QGMMA.64x{}x32.F32.E4M3.E4M3", tokens);
      expect_code(cubin, fmt::format("layer_skinny_bf16_{}", tokens), {bf16, "UTMALDG.2D"}, {fp8, "HMMA", "LDL"});
      expect_code(cubin, fmt::format("layer_skinny_fp8_{}", tokens), {fp8, "UTMALDG.2D"}, {bf16, "HMMA", "LDL"});
    }
  });
}

}  // namespace
}  // namespace assay::engine
