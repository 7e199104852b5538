#include "probes/llm/layer_request.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "probes/selection.hpp"
#include "support/errors.hpp"

namespace assay::probes {
namespace {

std::string refusal_of(const char* suite, run::SettingWords values) {
  values["SUITE"] = {suite};
  return test::input_error_of([&] { select_probes(run::settings_from(values)); });
}

TEST(LayerRequest, DefaultsToOneOfEightJirackRanksInBothPhasesAndTypes) {
  const std::vector<LayerRequest> requests = read_layer_requests({});
  ASSERT_EQ(requests.size(), 4);
  for (const LayerRequest& request : requests) {
    EXPECT_EQ(request.shard.heads, 14);
    EXPECT_EQ(request.shard.ffn, 5056);
    EXPECT_EQ(request.tokens, 1024);
    EXPECT_THAT(request.batches, testing::ElementsAre(1, 8, 32, 64));
  }
}

TEST(LayerRequest, AChangedModelKeepsItsChangesInItsName) {
  const std::vector<LayerRequest> requests = read_layer_requests(run::settings_from(
      {{"--model", {"jirack-236b:ffn_size=39800"}}, {"--tp", {"8"}}, {"--dtype", {"FP8"}}, {"--batch", {"8,1,8"}}}));
  ASSERT_EQ(requests.size(), 2);
  EXPECT_EQ(requests[0].shard.model.name, "jirack-236b:ffn_size=39800");
  EXPECT_EQ(requests[0].shard.ffn, 4976);
  EXPECT_EQ(requests[0].dtype(), "fp8");
  EXPECT_THAT(requests[0].batches, testing::ElementsAre(1, 8));
}

TEST(LayerRequest, NoNeighbourStandsInForAModelThatCannotBeRun) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal_of("layer", {{"--model", {"gptj"}}}),
              HasSubstr("gptj cannot be run: assay's engine has no kernel for its operation"));
  EXPECT_THAT(refusal_of("layer", {{"--model", {"llama3-8b:window_tokens=64,window_layers=2"}}}), HasSubstr("differ"));
}

TEST(LayerRequest, BadOptionsAreRefusedByNameBeforeAnyGpuIsNeeded) {
  using testing::StartsWith;
  EXPECT_THAT(refusal_of("layer", {{"--model", {"mixtral-8x7b"}}}), StartsWith("--model: mixtral-8x7b is a mixture"));
  EXPECT_THAT(refusal_of("layer", {{"--tp", {"3"}}}), StartsWith("--tp: 112 attention heads"));
  EXPECT_THAT(refusal_of("layer", {{"--dtype", {"int4"}}}), StartsWith("--dtype"));
  EXPECT_THAT(refusal_of("layer", {{"--length", {"131072"}}}), StartsWith("--batch"));
  EXPECT_THAT(refusal_of("layer", {{"--dump", {"no/such/folder"}}}), StartsWith("--dump"));
  EXPECT_THAT(refusal_of("qknorm", {{"--rows", {"0"}}}), StartsWith("--rows"));
  EXPECT_THAT(refusal_of("qknorm", {{"--head-dim", {"96"}}}), StartsWith("--head-dim"));
  EXPECT_THAT(refusal_of("qknorm", {{"--row-stride", {"96"}}}), StartsWith("--row-stride"));
  EXPECT_THAT(refusal_of("qknorm", {{"--width", {"96"}}, {"--row-stride", {"95"}}}), StartsWith("--row-stride"));
}

}  // namespace
}  // namespace assay::probes
