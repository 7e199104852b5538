#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/shape/llm.hpp"
#include "run/cluster/job.hpp"

// What the jobs that run on several ranks share.
namespace assay::api {

struct JobRequest {
  std::vector<std::int64_t> devices;  // Of each node, by CUDA index. By default, all.
  double timeout_s = 60;              // How long a rank may be missing, silent or stuck.
  std::filesystem::path metrics_file;
};

// Joins the launcher's other tasks beside `output`. From here on, a lost terminal does not end the process.
std::unique_ptr<run::Job> start_job(const std::filesystem::path& output, const JobRequest& request);

// The named file, or a fresh name. Tasks cannot agree on a fresh one, so under a launcher it must be named.
std::filesystem::path job_output(const std::optional<std::string>& named);

// Refuses to overwrite anything but another job's run.
record::RunWriter::Mode job_writing_mode(const run::Job& job, const std::filesystem::path& path, bool overwrites);

// Every task's part of a run, as far as there is one.
std::vector<std::string> job_files(const run::Job& job, const std::filesystem::path& path);

struct GenerationRequest {
  model::LlmShape model;
  run::ModelSource source;
  std::string dtype = "bf16";
  std::string kv_cache = "bf16";
  bool is_expert_parallel = false;     // Each tensor-parallel rank has whole experts of its own.
  std::optional<double> routing_skew;  // The busiest expert's load over the mean, in place of the router's choices.
  bool is_portable = false;
  std::int64_t gpus = 1;
  std::int64_t pp = 0;  // Zero picks the fewest stages that the model allows.
  std::int64_t input_tokens = 1024;
  std::int64_t output_tokens = 128;
  std::vector<std::int64_t> concurrencies = {1, 8, 32, 64};
};

// A GGUF file runs on its own weights unless a `dtype` asks for synthetic ones. Throws InputError for a model that the
// engine cannot run as it is.
GenerationRequest generation_of(const std::string& model, const std::optional<std::string>& dtype);

// What generation_step and burn_step take. A request for no GPUs gets all of the job's.
run::Generation workload_of(const GenerationRequest& request, const run::Job& job);

// The worker process's part: does one rank's step, and exits.
[[noreturn]] void work_as_rank(const run::Assignment& assignment);

}  // namespace assay::api
