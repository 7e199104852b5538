#include "api/measure/cluster_job.hpp"

#include <fmt/format.h>

#include <csignal>

#include "accept/plan/plan.hpp"
#include "api/measure/arrivals.hpp"
#include "api/measure/measure.hpp"
#include "api/outputs.hpp"
#include "core/files/prometheus.hpp"
#include "core/text.hpp"
#include "model/catalogue.hpp"
#include "model/gguf/decoder.hpp"
#include "model/gguf/generation.hpp"
#include "model/ops/counts.hpp"
#include "model/shard/layer_shard.hpp"
#include "run/cluster/links.hpp"
#include "run/cluster/rank_channel.hpp"
#include "run/interrupt.hpp"
#include "run/inventory.hpp"

#ifdef ASSAY_WITH_CUDA
#include "probes/cluster/communicator.hpp"
#include "probes/cluster/work.hpp"
#endif

namespace assay::api {
namespace {

bool has_gguf_weights(const GenerationRequest& request) {
  return request.source.has_weights() || (request.dtype != "bf16" && request.dtype != "fp8");
}

std::int64_t pipeline_stages_for(const GenerationRequest& request, std::int64_t gpus) {
  if (has_gguf_weights(request)) {
    if (request.pp == 0 || request.pp == gpus) return gpus;
    throw InputError({"--pp"}, "GGUF weights are split by layers only, a stage to each GPU", "Leave it out");
  }
  std::int64_t pp = std::max<std::int64_t>(1, request.pp);
  while (request.pp == 0 && (gpus % pp != 0 || !model::tensor_parallel_problem(request.model, gpus / pp).empty()) &&
         pp < gpus)
    ++pp;
  if (gpus % pp != 0) {
    throw InputError({"--pp"}, fmt::format("{} stages do not divide {} GPUs", pp, gpus), "Change it, or --gpus");
  }
  const std::string problem = model::tensor_parallel_problem(request.model, gpus / pp);
  if (!problem.empty()) throw InputError({"--pp"}, problem, "Use more stages, or leave it out");
  return pp;
}

#ifdef ASSAY_WITH_CUDA
model::LlmShape model_from(const run::ModelSource& source) {
  if (source.has_weights()) return model::decode::model_from_gguf(model::read_gguf(source.name)).shape;
  if (source.kind == run::ModelSource::Kind::plan) return accept::load_plan(source.name).workload.value().model;
  return model::load_model(source.name);
}

void work_on_gpu(const run::Assignment& assignment) {
  probes::cluster::configure_nccl(assignment);
  const auto& generation = assignment.settings.generation;
  try {
    if (assignment.kind == run::StepKind::collectives) return probes::cluster::measure_collectives(assignment);
    if (assignment.kind == run::StepKind::peers) return probes::cluster::measure_peers(assignment);
    if (assignment.kind == run::StepKind::burn)
      return probes::cluster::burn(assignment,
                                   generation ? std::optional(model_from(generation->source)) : std::nullopt);
    const model::LlmShape model = model_from(generation.value().source);
    const auto& arrivals = assignment.settings.arrivals;
    if (!arrivals) return probes::cluster::measure_generation(assignment, model);
    probes::cluster::measure_serving(assignment, model,
                                     requests_of(*arrivals, generation->input_tokens, generation->output_tokens));
  } catch (const gpu::Unsupported& error) {
    throw Unavailable(error.what());
  }
}

record::RunHeader list_own_gpus(const std::vector<std::int64_t>& wanted) {
  return run::take_inventory({run::own_executable(), "worker"}, wanted);
}
#else
[[noreturn]] void refuse_without_cuda() {
  throw Unavailable("no GPU can be measured: this assay was built without CUDA");
}
void work_on_gpu(const run::Assignment&) { refuse_without_cuda(); }
record::RunHeader list_own_gpus(const std::vector<std::int64_t>&) { refuse_without_cuda(); }
#endif

}  // namespace

std::unique_ptr<run::Job> start_job(const std::filesystem::path& output, const JobRequest& request) {
  check_outside_exports(output);
  if (!request.metrics_file.empty()) check_output(request.metrics_file, kMetricsOutput);
  if (request.timeout_s < 2)
    throw InputError({"--timeout"}, "healthy ranks can be quiet for longer than this", "Give 2s or more");
  run::catch_interrupts();
  for (const int ignored : {SIGHUP, SIGPIPE}) signal(ignored, SIG_IGN);
  return std::make_unique<run::Job>(run::JobSetup{
      .launch = run::launch_from_environment(),
      .meeting_place = std::filesystem::absolute(output.parent_path() / ("." + output.filename().string() + ".ranks")),
      .timeout_s = request.timeout_s,
      .inventory = [devices = request.devices] { return list_own_gpus(devices); },
      .worker_command =
          [](const run::Assignment& assignment) {
            return std::vector<std::string>{run::own_executable(), "worker", "--rank", dump_json(to_json(assignment))};
          },
      .metrics = request.metrics_file});
}

std::filesystem::path job_output(const std::optional<std::string>& named) {
  if (named) return *named;
  if (run::launch_from_environment().tasks == 1) return fresh_run_path();
  throw InputError({"-o"}, "the tasks of a job meet beside their output",
                   "Name a file in a folder that every node sees");
}

record::RunWriter::Mode job_writing_mode(const run::Job& job, const std::filesystem::path& path, bool overwrites) {
  if (!overwrites) return record::RunWriter::Mode::create;
  check_output(job.file_of(path, job.launch().task), kClusterRunOutput);
  return record::RunWriter::Mode::overwrite;
}

std::vector<std::string> job_files(const run::Job& job, const std::filesystem::path& path) {
  std::vector<std::string> files;
  for (int task = 0; task < job.launch().tasks; ++task) {
    if (std::filesystem::exists(job.file_of(path, task))) files.push_back(job.file_of(path, task));
  }
  return files;
}

GenerationRequest generation_of(const std::string& model, const std::optional<std::string>& dtype) {
  GenerationRequest request{.source = {run::ModelSource::Kind::shape, model}, .dtype = dtype.value_or("bf16")};
  if (!dtype && to_lower(model).ends_with(".gguf")) {
    const model::decode::Model stored = model::decode::model_from_gguf(model::read_gguf(model));
    model::decode::require_batchable(stored);
    request = {
        .model = stored.shape, .source = {run::ModelSource::Kind::gguf_weights, model}, .dtype = stored.weights_name};
  } else {
    request.model = model::load_model(model);
    if (has_gguf_weights(request)) model::decode::require_decodable(request.model, {"--dtype"});
  }
  if (const std::string problem = model::layer_problem(request.model, 1); !problem.empty()) {
    throw InputError({"--model"}, fmt::format("{} cannot be run: {}", request.model.name, problem),
                     "Name a model such as llama3.1-8b; `assay predict` takes this one");
  }
  return request;
}

run::Generation workload_of(const GenerationRequest& request, const run::Job& job) {
  const std::int64_t gpus = request.gpus > 0 ? request.gpus : std::ssize(job.ranks());
  const std::int64_t pp = pipeline_stages_for(request, gpus);
  const std::int64_t context = request.model.max_context_tokens;
  if (request.source.has_weights() && context > 0 && request.input_tokens + request.output_tokens > context) {
    throw InputError({"--input-tokens"},
                     fmt::format("a prompt and its reply are past this file's context of {}", context),
                     "Lower it, or --output-tokens");
  }
  const model::ShardOptions options{request.kv_cache == "fp8" ? kernels::Element::e4m3 : kernels::Element::bf16,
                                    request.is_expert_parallel, request.routing_skew};
  if (const std::string problem = model::options_problem(request.model, gpus / pp, options); !problem.empty()) {
    throw InputError({"--model"}, fmt::format("{} cannot be run so: {}", request.model.name, problem),
                     "Change or leave out --kv, --routing-skew or --expert-parallel");
  }
  const hardware::GpuSpec* gpu = hardware::builtin_gpus().find(job.ranks().front().device.name);
  // GGUF weights are multiplied in BF16.
  const auto arithmetic = hardware::number_type_named(has_gguf_weights(request) ? "bf16" : request.dtype);
  const auto tp = static_cast<int>(gpus / pp);
  return {.model = request.model.name,
          .source = request.source,
          .dtype = request.dtype,
          .kv_cache = request.kv_cache,
          .tp = tp,
          .pp = static_cast<int>(pp),
          .ep = request.is_expert_parallel ? tp : 1,
          .routing_skew = request.routing_skew,
          .is_portable = request.is_portable,
          .input_tokens = static_cast<int>(request.input_tokens),
          .output_tokens = static_cast<int>(request.output_tokens),
          .concurrencies = {request.concurrencies.begin(), request.concurrencies.end()},
          .peak_flops = gpu == nullptr ? std::nullopt : gpu->peak(arithmetic)};
}

void work_as_rank(const run::Assignment& assignment) {
  run::serve_as_rank([&] {
    if (assignment.kind != run::StepKind::links) return work_on_gpu(assignment);
    run::measure_links(assignment, [](const record::Record& record) {
      run::report_record(record);
      run::report_progress();
    });
  });
}

}  // namespace assay::api
