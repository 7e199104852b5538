#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "api/measure/cluster.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace assay::api {
namespace {

TEST(Generation, AModelThatCannotRunAsItIsIsRefusedBeforeAnyGpuIsNeeded) {
  const auto refusal = [](const char* model, const char* dtype) {
    return test::input_error_of([&] { generation_of(model, dtype); });
  };
  EXPECT_THAT(refusal("llama3-8b:activation=gelu", "bf16"), testing::HasSubstr("SiLU"));
  EXPECT_THAT(refusal("deepseek-v3.2", "fp8"), testing::HasSubstr("sparse attention"));
  EXPECT_THAT(refusal("qwen3-30b-a3b", "q4_k_m"), testing::HasSubstr("--dtype"));
  EXPECT_EQ(generation_of("deepseek-v3", "fp8").dtype, "fp8");
  EXPECT_EQ(generation_of("qwen2.5-7b", std::nullopt).dtype, "bf16");
}

TEST(Generation, ArrivalsAreThoseOfTheFirstHalfMinuteUnlessCounted) {
  EXPECT_EQ(requests_of({.requests_per_s = 2}, 100, 10).requests.size(), 60U);
  const test::TempDir folder;
  const std::string trace =
      folder.write("trace.csv", "Timestamp,Request tokens,Response tokens\n0,10,1\n20,20,2\n40,30,3\n60,40,4\n");
  const auto count = [](const run::Arrivals& arrivals) { return requests_of(arrivals, 1, 2).requests.size(); };
  EXPECT_EQ(count({.trace = trace}), 2U);
  EXPECT_EQ(count({.requests_per_s = 1, .trace = trace}), 4U);
  EXPECT_EQ(count({.trace = trace, .requests = 3}), 3U);
  EXPECT_EQ(count({.trace = trace, .requests = 9}), 4U);
}

}  // namespace
}  // namespace assay::api
