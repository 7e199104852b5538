#include "cli/measure/measure_options.hpp"

#include "model/gguf/mixes.hpp"

namespace assay::cli {

Option device_option() {
  return {.name = "--device",
          .help = "GPUs by CUDA index, such as 0,2 (default: each in turn)",
          .value_name = "LIST",
          .repeats = true};
}

std::vector<std::int64_t> devices_from(const Arguments& arguments) {
  return arguments.integers("--device", 0, api::kMaxDeviceIndex);
}

std::vector<Option> job_options() {
  Option device = device_option();
  device.help = "GPUs of each node by CUDA index, such as 0,2 (default: all)";
  return {device, {"--timeout", "How long a rank may be missing, silent or stuck (default 60s)", "TIME"}};
}

Option metrics_option() { return {"--metrics", "Keep the burn's Prometheus text metrics in this file", "FILE"}; }

api::JobRequest job_request_from(const Arguments& arguments) {
  api::JobRequest request{.devices = devices_from(arguments), .metrics_file = arguments.text("--metrics").value_or("")};
  request.timeout_s = arguments.quantity("--timeout", "s").value_or(request.timeout_s);
  return request;
}

std::vector<Option> generation_options() {
  return {{"--model", "A name from `assay models`, a config.json or a GGUF file (default jirack-236b)", "MODEL"},
          {"--dtype", "Of the synthetic weights: bf16 (default), fp8, or a GGUF mix such as q4_k_m", "TYPE"},
          {"--kv", "bf16 (default) or fp8", "TYPE"},
          {"--expert-parallel", "Give each GPU whole experts, in place of a slice of every one"},
          {"--routing-skew", "Route tokens so that the busiest expert has this many times the mean load", "X"},
          {"--portable", "Use the kernels that every GPU has"},
          {"--gpus", "Split the model over this many; with fewer here, one rank's share runs as a bound", "N"},
          {"--pp", "Pipeline stages (default: the fewest that the model allows)", "N"},
          {"--input-tokens", "In each prompt (default 1024)", "N"},
          {"--output-tokens", "In each reply (default 128)", "N"},
          {.name = "--concurrency",
           .help = "Batch sizes (default 1,8,32,64); a burn takes the last",
           .value_name = "LIST",
           .repeats = true}};
}

api::GenerationRequest generation_request_from(const Arguments& arguments) {
  std::vector<std::string> dtypes = model::decode::quantised_mix_names();
  dtypes.insert(dtypes.begin(), {"bf16", "fp8"});
  api::GenerationRequest request =
      api::generation_of(arguments.text("--model").value_or("jirack-236b"), arguments.choice("--dtype", dtypes));
  request.kv_cache = arguments.choice("--kv", {"bf16", "fp8"}).value_or(request.kv_cache);
  request.is_expert_parallel = arguments.has("--expert-parallel");
  request.routing_skew = arguments.number("--routing-skew", 1, 1024);
  request.is_portable = arguments.has("--portable");
  request.gpus = arguments.integer("--gpus", 1, 16'384).value_or(0);
  request.pp = arguments.integer("--pp", 1, 1024).value_or(0);
  request.input_tokens = arguments.integer("--input-tokens", 1, 131'072).value_or(request.input_tokens);
  request.output_tokens = arguments.integer("--output-tokens", 2, 4096).value_or(request.output_tokens);
  if (arguments.has("--concurrency")) request.concurrencies = arguments.integers("--concurrency", 1, 4096);
  return request;
}

}  // namespace assay::cli
