#include "import/format.hpp"

#include <array>

#include "core/text.hpp"

namespace assay::importing {

TextFormat aiperf_csv();
TextFormat amd_smi_text();
TextFormat dcgm_exporter();
TextFormat dcgm_text();
TextFormat embedded_json();
TextFormat fabric_manager_log();
TextFormat gpu_burn();
TextFormat hpl();
TextFormat ibstat();
TextFormat infiniband_sysfs();
TextFormat kernel_log();
TextFormat llama_bench_text();
TextFormat lspci();
TextFormat mlxlink_text();
TextFormat nccl_tests_text();
TextFormat nccl_watchdog();
TextFormat nvbandwidth_text();
TextFormat nvidia_smi_csv();
TextFormat nvidia_smi_dmon();
TextFormat nvidia_smi_nvlink();
TextFormat nvidia_smi_query();
TextFormat nvidia_smi_table();
TextFormat nvidia_smi_topo();
TextFormat p2p_test();
TextFormat perftest_text();
TextFormat port_lists();
TextFormat rocm_smi_text();
TextFormat rvs_gst();
TextFormat tool_errors();
TextFormat trtllm_bench_text();
TextFormat vllm_bench_text();

JsonFormat aiperf_json();
JsonFormat amd_smi_json();
JsonFormat dcgm_json();
JsonFormat guidellm_json();
JsonFormat llama_bench_json();
JsonFormat mlxlink_json();
JsonFormat nccl_tests_json();
JsonFormat nvbandwidth_json();
JsonFormat perftest_json();
JsonFormat rccl_tests_json();
JsonFormat rocm_smi_json();
JsonFormat trtllm_bench_json();
JsonFormat vllm_bench_json();

std::span<const TextFormat> text_formats() {
  // The logs come last, since they go by what the others have found.
  static const std::array formats = {
      embedded_json(),     nccl_tests_text(), perftest_text(),      p2p_test(),       nvbandwidth_text(),
      trtllm_bench_text(), vllm_bench_text(), llama_bench_text(),   nvidia_smi_csv(), nvidia_smi_dmon(),
      nvidia_smi_query(),  nvidia_smi_topo(), dcgm_text(),          gpu_burn(),       nvidia_smi_table(),
      nvidia_smi_nvlink(), amd_smi_text(),    rocm_smi_text(),      dcgm_exporter(),  ibstat(),
      port_lists(),        lspci(),           infiniband_sysfs(),   mlxlink_text(),   hpl(),
      rvs_gst(),           aiperf_csv(),      fabric_manager_log(), nccl_watchdog(),  kernel_log(),
      tool_errors()};
  static_assert(formats.size() <= 64, "the dispatcher keeps a bit for each");
  return formats;
}

std::span<const JsonFormat> json_formats() {
  // The first two hold a whole configuration, in which another format's marker could turn up.
  static const std::array formats = {guidellm_json(),    aiperf_json(),      nccl_tests_json(),   rccl_tests_json(),
                                     perftest_json(),    nvbandwidth_json(), trtllm_bench_json(), vllm_bench_json(),
                                     llama_bench_json(), dcgm_json(),        mlxlink_json(),      rocm_smi_json(),
                                     amd_smi_json()};
  return formats;
}

std::optional<double> loose_number(const Json& value) {
  if (value.is_string()) return parse_number(value.get_ref<const std::string&>());
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

std::optional<double> loose_number_at(const Json& object, std::string_view key) {
  return loose_number(member(object, key));
}

std::span<const Json> elements_of(const Json& value) {
  if (value.is_array()) return value.get_ref<const Json::array_t&>();
  return {&value, value.is_null() ? 0U : 1U};
}

}  // namespace assay::importing
