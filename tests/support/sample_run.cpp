#include "support/sample_run.hpp"

#include "record/run_writer.hpp"

namespace assay::test {

int add_gpu(record::Run& run, const std::string& name) {
  const int index = static_cast<int>(run.header.devices.size());
  run.header.devices.push_back({.uuid = "GPU-" + std::to_string(index),
                                .index = index,
                                .name = name,
                                .sm_count = 132,
                                .memory_bytes = 85'000'000'000,
                                .l2_bytes = 50 << 20,
                                .pin_bandwidth = 3352e9,
                                .power_limit_w = 700,
                                .power_limit_default_w = 700,
                                .pcie = {5, 5, 16, 16}});
  return index;
}

void set_figure(record::Record& record, double value) {
  record.value = value;
  record.samples.timed.clear();
  for (int i = 0; i < 10; ++i) record.samples.timed.push_back(value * (1 + 0.0002 * (i - 4.5)));
}

record::Record& add_figure(record::Run& run, int gpu, const record::RecordId& id, double value, const std::string& unit,
                           const record::Conditions& conditions) {
  const record::Device& device = run.header.devices[gpu];
  record::Record record{
      .id = id,
      .conditions = conditions,
      .subject = {.gpu = device.uuid, .index = gpu, .name = device.name},
      .value = value,
      .unit = unit,
      .evidence = {record::Proof::pass, record::Proof::pass, record::Proof::pass, record::Proof::pass}};
  set_figure(record, value);
  return run.records.emplace_back(std::move(record));
}

record::Run empty_run() {
  return {.file = "sample.jsonl", .header = record::new_run_header(), .end = Json::object({{"type", "end"}})};
}

record::Run sample_run() {
  record::Run run = empty_run();
  const int gpu = add_gpu(run);
  const record::Conditions burst = {{record::condition::kTiming, record::Timing::burst},
                                    {record::condition::kSparsity, record::Sparsity::dense}};
  add_figure(run, gpu, record::Metric::memory_read, 3200e9, "B/s", {{record::condition::kSizeBytes, 1 << 30}});
  add_figure(run, gpu, record::Metric::memory_copy, 3000e9, "B/s", {{record::condition::kSizeBytes, 1 << 30}});
  add_figure(run, gpu, record::Metric::memory_l2, 8000e9, "B/s", {{record::condition::kSizeBytes, 16 << 20}});
  add_figure(run, gpu, record::Metric::vector_fp32, 64e12, "FLOP/s",
             {{record::condition::kTiming, record::Timing::burst}});
  add_figure(run, gpu, record::Metric::tensor_bf16, 900e12, "FLOP/s", burst);
  add_figure(run, gpu, record::Metric::tensor_fp8, 1800e12, "FLOP/s", burst);
  add_figure(run, gpu, record::Metric::launch_kernel, 4e-6, "s");
  add_figure(run, gpu, record::Metric::launch_graph_node, 1e-6, "s");
  return run;
}

std::string stored_form(const record::Run& run) {
  std::string text = record::run_line(to_json(run.header));
  for (const record::Record& record : run.records) text += record::run_line(to_json(record));
  for (const record::Telemetry& sample : run.telemetry) text += record::run_line(to_json(sample));
  return run.end ? text + record::run_line(*run.end) : text;
}

}  // namespace assay::test
