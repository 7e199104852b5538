#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "import/kernels/profile.hpp"
#include "import/kernels/triton_report.hpp"
#include "support/errors.hpp"

namespace assay::importing {
namespace {

using testing::HasSubstr;

Profile trace_in(std::string_view text, std::size_t block_bytes = 4096) {
  return read_torch_trace(
      [&] {
        const std::string_view block = text.substr(0, block_bytes);
        text.remove_prefix(block.size());
        return block;
      },
      "t.json");
}

std::string gpu_event(std::string_view name, int id, int start_us, int duration_us, int device = 0) {
  return fmt::format(
      R"({{"ph":"X","cat":"kernel","name":"{}","ts":{},"dur":{},"args":{{"External id":{},"device":{},"grid":[1,1,1]}}}},)"
      "\n",
      name, start_us, duration_us, id, device);
}

std::string mm_event(int id) {
  return fmt::format(R"({{"args":{{"Input Dims":[[8,8],[8,8]],"Input type":["float","float"],"External id":{}}},)"
                     R"("cat":"cpu_op","name":"aten::mm"}},)"
                     "\n",
                     id);
}

std::string trace_of(const std::string& events) { return "{\"traceEvents\":[\n" + events + R"({"ph":"M"}]})"; }

// The first GEMM has two kernels that overlap. An all-reduce runs under the second, and on after it.
std::string small_trace() {
  return trace_of(gpu_event("gemm", 1, 0, 10) + gpu_event("split_k", 1, 8, 4) + mm_event(1) + mm_event(2) +
                  gpu_event("gemm", 2, 20, 12) + gpu_event("ncclDevKernel_AllReduce", 2, 30, 10) +
                  gpu_event("mine", 0, 45, 5) + gpu_event("Memcpy HtoD (Pinned -> Device)", 0, 49, 4));
}

TEST(TorchTrace, JoinsKernelsToOperatorsInBlocksOfAnySize) {
  for (const std::size_t block_bytes : {1, 7, 4096}) {
    const Profile profile = trace_in(small_trace(), block_bytes);
    ASSERT_EQ(profile.operators.size(), 4U);
    const ProfiledOperator& mm = *std::ranges::find(profile.operators, "aten::mm", &ProfiledOperator::name);
    EXPECT_EQ(mm.calls, 2U);
    EXPECT_NEAR(mm.total_s, 24e-6, 1e-12);
    EXPECT_EQ(mm.work.flop, 1024);
  }
}

TEST(TorchTrace, EachMomentCountsOnce) {
  const Timeline timeline = trace_in(small_trace()).timeline.value_or(Timeline{});
  EXPECT_NEAR(timeline.counted_s, 24e-6, 1e-12);
  EXPECT_NEAR(timeline.communication_s, 8e-6, 1e-12);
  EXPECT_NEAR(timeline.unknown_s, 5e-6, 1e-12);
  EXPECT_NEAR(timeline.transfer_s, 3e-6, 1e-12);
  EXPECT_NEAR(timeline.idle_s, 13e-6, 1e-12);
}

TEST(TorchTrace, OneGpusWorkDoesNotFillAnothersGaps) {
  const Profile profile =
      trace_in(trace_of(mm_event(1) + gpu_event("a", 1, 0, 1) + gpu_event("a", 0, 9, 1) + gpu_event("b", 0, 0, 10, 1)));
  EXPECT_EQ(profile.devices, 2U);
  EXPECT_NEAR(profile.timeline.value_or(Timeline{}).idle_s, 8e-6, 1e-12);
}

TEST(TorchTrace, AKernelThatNamesNoOperatorIsJoinedThroughItsLaunch) {
  const Profile profile = trace_in(trace_of(R"(
    {"cat":"cpu_op","name":"aten::linear","tid":1,"ts":0,"dur":50,"args":{"External id":1,"Input Dims":[]}},
    {"cat":"cpu_op","name":"aten::mm","tid":1,"ts":10,"dur":30,"args":{"External id":2}},
    {"cat":"cpu_op","name":"aten::empty","tid":1,"ts":12,"dur":2,"args":{"External id":3}},
    {"cat":"cpu_op","name":"aten::sin","tid":2,"ts":15,"dur":30,"args":{"External id":4}},
    {"cat":"cuda_runtime","name":"cudaLaunchKernel","tid":1,"ts":20,"dur":2,"args":{"correlation":4}},
    {"cat":"kernel","name":"gemm","ts":60,"dur":5,"args":{"External id":4,"correlation":4}},)"));
  ASSERT_EQ(profile.operators.size(), 1U);
  EXPECT_EQ(profile.operators[0].name, "aten::mm");
}

TEST(TorchTrace, LeavesOutTheTailOfAnEarlierStep) {
  const Profile profile = trace_in(trace_of(mm_event(1) + R"(
    {"cat":"cuda_runtime","name":"cudaLaunchKernel","ts":2,"dur":2,"args":{"correlation":9}},
    {"cat":"kernel","name":"earlier","ts":0,"dur":50,"args":{"correlation":8}},
    {"cat":"kernel","name":"gemm","ts":60,"dur":5,"args":{"External id":1,"correlation":9}},)"));
  EXPECT_EQ(profile.earlier_kernels, 1U);
  EXPECT_NEAR(profile.timeline.value_or(Timeline{}).total_s(), 5e-6, 1e-12);
}

TEST(TorchTrace, EveryRefusalSaysHowToRecord) {
  const std::string whole = small_trace();
  const std::vector<std::pair<std::string, std::string>> cases = {
      {whole.substr(0, whole.find("split_k")), "t.json:3: the trace is cut off"},
      {trace_of(mm_event(1) + "?"), "t.json:3: the trace is damaged"},
      {trace_of(mm_event(1)), "no GPU kernels"},
      {trace_of(gpu_event("gemm", 1, 0, 10)), "no operators"},
      {trace_of(gpu_event("gemm", 1, 0, 10) + R"({"cat":"cpu_op","name":"aten::mm"},)"), "no shapes"},
      {trace_of(gpu_event("gemm", 1, 0, -10)), "no start or length"}};
  for (const auto& each : cases) {
    EXPECT_THAT(test::input_error_of([&] { trace_in(each.first); }),
                testing::AllOf(HasSubstr(each.second), HasSubstr("record_shapes=True")));
  }
  EXPECT_THAT(test::input_error_of([] { trace_in("{\"a\":" + std::string(1000, '[')); }), HasSubstr("nested deeper"));
}

TEST(NsysSummary, GivesTimesAndGuessesKinds) {
  const std::string text =
      "Processing [r.sqlite] with [cuda_gpu_kern_sum.py]...\n"
      "Time (%),Total Time (us),Instances,Avg (us),Name\n"
      "75.0,300.0,4,75.0,\"void flash_fwd<half, 128>(Params)\"\n"
      "25.0,100.0,1,100.0,ncclDevKernel_AllReduce_Sum_bf16\n";
  ASSERT_TRUE(looks_like_nsys_summary(text));
  const Profile profile = read_nsys_summary(text, "k.csv");
  ASSERT_EQ(profile.operators.size(), 2U);
  EXPECT_DOUBLE_EQ(profile.operators[0].total_s, 300e-6);
  EXPECT_EQ(profile.operators[0].work.kind, WorkKind::attention);
  EXPECT_EQ(profile.operators[0].name, "flash_fwd<half, 128>");
  EXPECT_FALSE(profile.operators[0].work.traffic);
  EXPECT_EQ(profile.operators[1].work.kind, WorkKind::communication);
}

TEST(TritonReport, NeedsAUnit) {
  const std::string text = "M,N,cuBLAS,Triton\n4096.000000,1024.000000,700.500000,650.250000\n";
  ASSERT_TRUE(looks_like_triton_report(text));
  EXPECT_FALSE(looks_like_triton_report("name,time_us,bytes,flops\n1,2,3,4\n"));
  EXPECT_THAT(test::input_error_of([&] { read_triton_report(text, "r.csv", std::nullopt); }), HasSubstr("--unit"));
  const TritonReport report = read_triton_report(text, "r.csv", "TFLOPS");
  ASSERT_EQ(report.figures.size(), 2U);
  EXPECT_EQ(report.figures[1].series + " " + report.figures[1].point, "Triton M=4096 N=1024");
  EXPECT_EQ(report.figures[1].value, 650.25e12);
}

TEST(TritonReport, ColumnsMayComeInAnyOrderAndCellsMayBeMissing) {
  const std::string text = "Mine (v2) (GB/s),Torch (GB/s),size\n,5.5,64\n7.5,nan,128\n";
  ASSERT_TRUE(looks_like_triton_report(text));
  const TritonReport report = read_triton_report(text, "r.csv", "ms");
  ASSERT_EQ(report.figures.size(), 2U);
  EXPECT_EQ(report.figures[0].series + " " + report.figures[0].point, "Mine (v2) size=128");
  EXPECT_EQ(report.figures[0].value, 7.5e9);
  EXPECT_EQ(report.figures[1].x, 64);
}

TEST(KernelNames, OnlyACopyIsATransfer) {
  EXPECT_EQ(kind_of_kernel("Memcpy PtoP (Device -> Device)"), WorkKind::transfer);
  EXPECT_EQ(kind_of_kernel("[CUDA memcpy Host-to-Device]"), WorkKind::transfer);
  EXPECT_EQ(kind_of_kernel("at::native::warptopk::warpMergeSortTopK<2, 32>"), WorkKind::other);
}

}  // namespace
}  // namespace assay::importing
