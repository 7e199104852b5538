#include "accept/invented_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "record/run_writer.hpp"
#include "record/traits.hpp"

namespace assay::accept::fixture {

InventedRun::InventedRun(std::string uuid) : gpu(std::move(uuid)) {
  header.started = "2027-01-15T07:58:00Z";
  header.host.name = "box";
  header.devices.push_back(
      {.uuid = gpu, .power_limit_w = 700, .ecc = {.enabled = true, .uncorrected = 0}, .row_remaps = {.failed = false}});
  const record::Conditions sustained = {{record::condition::kTiming, record::Timing::sustained},
                                        {record::condition::kSparsity, record::Sparsity::dense}};
  add(record::Metric::memory_read, 3200e9, "B/s");
  add(record::Metric::memory_copy, 3000e9, "B/s");
  add(record::Metric::memory_h2d, 50e9, "B/s");
  add(record::Metric::tensor_bf16, 890e12, "FLOP/s").conditions = sustained;
  add(record::Metric::gemm_bf16, 720e12, "FLOP/s").conditions = sustained;
  add(record::Metric::gemm_fp8, 1380e12, "FLOP/s").conditions = sustained;
  const record::Detail span = {{record::detail::kStartS, kBurnStartS},
                               {record::detail::kEndS, kBurnStartS + 30},
                               {record::detail::kClock, "unix"}};
  add(record::Metric::burn_duration, 30, "s").detail = span;
  add(record::Metric::burn_errors, 0, "count").detail = span;
  add(record::Metric::log_xid, 30, "s").detail = span;
  add(record::Metric::gpu_ecc_uncorrected, 0, "count");
  add(record::Metric::gpu_row_remap_failed, 0, "count");
  for (int second = -10; second <= 30; ++second) {
    telemetry.push_back({kBurnStartS + second, gpu, second < 0 ? 80 : 690, 1.7e9, 2.6e9, 70, 0x4});
  }
}

record::Record& InventedRun::add(record::Metric id, double value, const char* unit) {
  const record::Subject subject = {.host = "box", .gpu = gpu, .index = 0, .name = std::string(kH100)};
  return records.emplace_back(record::Record{.id = id, .subject = subject, .value = value, .unit = unit});
}

record::Record& InventedRun::at(const record::RecordId& id) {
  return *std::ranges::find(records, id, &record::Record::id);
}

std::string InventedRun::text() const {
  std::string lines = record::run_line(to_json(header));
  for (record::Record record : records) {
    if (record.value && record.samples.timed.empty() && record::is_ceiling(record))
      record.samples.timed = {*record.value};
    lines += record::run_line(record::to_json(record));
  }
  for (const record::Telemetry& sample : telemetry) lines += record::run_line(record::to_json(sample));
  return lines + ending;
}

Judgement judge_runs(const std::vector<InventedRun>& runs, const std::string& plan) {
  const test::TempDir folder;
  for (std::size_t i = 0; i < runs.size(); ++i) folder.write(fmt::format("{}.jsonl", i), runs[i].text());
  const test::TempDir plans;
  return judge_paths(contains(plan, ":") ? std::string(plans.write("plan.yaml", plan)) : plan, {folder.path()},
                     std::nullopt);
}

}  // namespace assay::accept::fixture
