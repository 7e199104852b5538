#include "accept/plan/plan.hpp"

#include <gmock/gmock.h>

#include "accept/delivery.hpp"
#include "core/embedded.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "support/errors.hpp"

namespace assay::accept {
namespace {

using testing::HasSubstr;

std::string mistake_in_plan(std::string_view from, std::string_view to) {
  fixture::Delivery delivery;
  delivery.edit_plan(from, to);
  return test::input_error_of([&] { parse_plan(delivery.plan, "p.yaml"); });
}

TEST(Limit, ReadsAsPeopleWrite) {
  const std::tuple<const char*, const char*, Comparison, Basis, double> cases[] = {
      {"nccl.all_reduce", "> 380 GB/s", Comparison::over, Basis::absolute, 380e9},
      {"rdma.write_bandwidth", "390+ Gbps", Comparison::at_least, Basis::absolute, 48.75e9},
      {"rdma.write_bandwidth", "390 Gbps", Comparison::at_least, Basis::absolute, 48.75e9},
      {"p2p.latency", "< 2.0 μs", Comparison::under, Basis::absolute, 2e-6},
      {"serving.ttft", "150ms", Comparison::at_most, Basis::absolute, 0.15},
      {"serving.mfu", "At least 55%", Comparison::at_least, Basis::absolute, 0.55},
      {"serving.output_throughput", ">1,200 tokens/sec", Comparison::over, Basis::absolute, 1200},
      {"memory.read", "1e+3 GB/s", Comparison::at_least, Basis::absolute, 1e12},
      {"faults.xid", "Zero", Comparison::at_most, Basis::absolute, 0},
      {"burn.power", "≥ 80% of TDP", Comparison::at_least, Basis::datasheet, 0.8},
      {"gemm.bf16", ">= 95% of the sibling median", Comparison::at_least, Basis::sibling_median, 0.95}};
  for (const auto& [metric, text, comparison, basis, amount] : cases) {
    const Limit limit = parse_limit(text, *find_metric(metric), {});
    EXPECT_EQ(limit.comparison, comparison) << text;
    EXPECT_EQ(limit.basis, basis) << text;
    EXPECT_DOUBLE_EQ(limit.amount, amount) << text;
  }
}

TEST(Plan, NamesTheLineOfEachMistake) {
  const std::array<const char*, 3> cases[] = {
      {"scope: every node", "scop: every node", "p.yaml:10: unknown key \"scop\""},
      {"id: inter,", "id: inter, id: again,", "p.yaml:11: the key \"id\" already appears"},
      {"id: inter,", "id: intra,", "p.yaml:11: the id \"intra\" is already used on line 10"},
      {"> 80 GB/s", "> 80 ms", "p.yaml:11: \"80 ms\" has the wrong kind of unit"},
      {"> 80 GB/s", "> 80", "p.yaml:11: \"80\" has no unit"},
      {"> 80 GB/s", "< 80 GB/s", "p.yaml:11: \"< 80 GB/s\" points the wrong way"},
      {"> 80 GB/s", "> -80 GB/s", "is negative"},
      {"> 80 GB/s", "> 90% of sibling median", "no siblings"},
      {"< 4 us", "< 90% of datasheet", "p.yaml:12: no datasheet figure"},
      {"p2p.latency", "p2p.latancy", "Did you mean \"p2p.latency\""},
      {"scope: every node", "scope: every pair", "cannot have the scope"},
      {"scope: every node", "scope: ", "has no value"},
      {"{concurrency: 1}", "{concurrency: 1, size: 1 GiB}", "unknown key \"size\""},
      {"{concurrency: 1}", "{statistic: p99}", "needs the plan's concurrency"},
      {"burn: {duration: 1 h}\n", "", "needs the plan's burn"},
      {"nics_per_node: 2, ", "", "how many links"},
      {"gpu: h100", "gpu: h1000", "p.yaml:4: "},
      {"nodes: 2,", "nodes: 0,", "out of range"},
      {"nodes: 2,", "nodes: 2, hosts: [a, A],", "1 different hosts"},
      {"name: Two", "format: 2\nname: Two", "newer assay"},
      {"stages:\n", "stages:\n  - {name: Empty, criteria: []}\n", "anything would pass"}};
  for (const auto& [from, to, message] : cases) EXPECT_THAT(mistake_in_plan(from, to), HasSubstr(message));
}

TEST(Plan, ReadsTheSameAsWindowsSavesIt) {
  const Plan plan = parse_plan("\xEF\xBB\xBF" + replace_all(fixture::small_plan(), "\n", "\r\n"), "p.yaml");
  EXPECT_EQ(plan.proof_of_authorship, fixture::kProof);
  EXPECT_EQ(plan.criteria.back().place.line, 27U);
}

TEST(Plan, TakesAModelThatIsNotBuiltIn) {
  const std::string model = "{name: mine, layers: 2, hidden_size: 256, heads: 4, ffn_size: 512, vocab_size: 1000}";
  const Plan plan = parse_plan(replace_all(fixture::small_plan(), "llama-3.1-70b", model), "p.yaml");
  EXPECT_EQ(plan.workload->model.attention().head_dim, 64);
}

TEST(Plan, JirackHasEveryClauseOfItsContract) {
  std::vector<std::string> clauses;
  for (const Criterion& each : load_plan("jirack-236b").criteria) clauses.push_back(each.id + " " + each.limit.text);
  EXPECT_THAT(clauses,
              testing::ElementsAre("all-reduce-intra-node > 380 GB/s", "all-reduce-inter-node > 45 GB/s",
                                   "p2p-latency < 2.0 us", "ib-write 390+ Gbps", "mfu-1 at least 55%",
                                   "mfu-8 at least 55%", "mfu-32 at least 55%", "mfu-64 at least 55%", "ttft < 150 ms",
                                   "interactive-tps > 25 tokens/s", "throughput > 1,200 tokens/s", "burn-length 24 h",
                                   "burn-power >= 80% of TDP", "nccl-timeouts zero", "xids zero", "mtbf > 720 h",
                                   "authorship present"));
}

TEST(Plan, SchemaAndManualListEveryMetricAndCondition) {
  const Json schema = parse_json(embedded_file("schema/plan.schema.json"), {});
  const Json& criterion = schema["$defs"]["criterion"]["properties"];
  const std::string manual = read_file(test::source_path("docs/plans.md"));
  std::vector<std::string> ids;
  for (const Metric& metric : all_metrics()) {
    ids.emplace_back(metric.id);
    EXPECT_THAT(manual, HasSubstr("`" + ids.back() + "`"));
    for (const auto field : metric.conditions) {
      EXPECT_TRUE(criterion["conditions"]["properties"].contains(plan_key_of(field))) << field.name;
    }
  }
  EXPECT_EQ(criterion["metric"]["enum"], Json(ids));
}

TEST(Plan, TheManualsExampleIsOne) {
  const std::string manual = read_file(test::source_path("docs/plans.md"));
  const std::size_t start = manual.find("```yaml\n") + 8;
  EXPECT_EQ(parse_plan(manual.substr(start, manual.find("```", start) - start), "plans.md").criteria.size(), 2U);
}

TEST(PlanPorts, OnlyTheComputeOnesAreMeasured) {
  const test::TempDir folder;
  const std::string plan =
      replace_all(fixture::small_plan(), "nics_per_node: 2", "ports: {compute: [mlx5_0, mlx5_3], storage: [mlx5_1]}");
  EXPECT_EQ(load_plan(folder.write("plan.yaml", plan)).cluster.compute_ports(),
            (std::vector<std::string>{"mlx5_0", "mlx5_3"}));
}

}  // namespace
}  // namespace assay::accept
