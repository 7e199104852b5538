#include "api/measure/cluster.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "api/inputs.hpp"
#include "core/text.hpp"
#include "run/cluster/steps.hpp"

namespace assay::api {
namespace {

std::optional<ClusterResult> run_steps(const ClusterRequest& where, const Listener& listener,
                                       const std::function<std::vector<run::Step>(const run::Job&)>& steps_for) {
  const std::filesystem::path path = job_output(where.file);
  const auto job = start_job(path, where.job);
  const std::vector<run::Step> steps = steps_for(*job);
  if (steps.empty()) throw Unavailable("nothing to measure: this needs more GPUs or nodes than the job has");
  job->run(steps, path, job_writing_mode(*job, path, where.overwrites));
  ClusterResult result{.was_cut_short = job->rendezvous().is_alarmed()};
  if (!job->finish()) return std::nullopt;
  for (const std::string& file : job_files(*job, path)) {
    std::ranges::move(read_records(file).records, std::back_inserter(result.records));
    listener.note("Run written to " + printable(file));
  }
  return result;
}

std::vector<run::Step> fabric_steps(const FabricRequest& request, const std::vector<run::Rank>& ranks) {
  run::Collectives sweep{.sizes_bytes = run::size_sweep(request.largest_bytes), .algorithm = request.algorithm};
  if (request.collective) sweep.ids = {record::RecordId::named("nccl." + *request.collective)};
  const run::Collectives paired{{sweep.ids.front()}, {request.largest_bytes}, sweep.algorithm};
  const std::size_t nodes = run::each_node(ranks).size();
  std::vector<run::Step> steps;
  const auto add = [&](FabricPart part, bool is_usual, const std::vector<run::Step>& more) {
    if (request.only ? *request.only == part : is_usual) steps.insert(steps.end(), more.begin(), more.end());
  };
  add(FabricPart::nodes, true, run::collective_steps(ranks, run::Reach::node, sweep));
  add(FabricPart::job, nodes > 1, run::collective_steps(ranks, run::Reach::job, sweep));
  add(FabricPart::pairs, nodes > 2, run::collective_steps(ranks, run::Reach::node_pair, paired));
  add(FabricPart::rails, true, run::collective_steps(ranks, run::Reach::rail, paired));
  add(FabricPart::peers, true, run::peer_steps(ranks));
  add(FabricPart::links, true, run::link_steps(ranks, 0x1p23, false, request.ports));
  return steps;
}

record::Conditions traffic_conditions(const run::Arrivals& arrivals, const schedule::Workload& workload) {
  const auto count = static_cast<double>(workload.requests.size());
  const auto mean_of = [&](std::int32_t schedule::Request::* tokens) {
    double total = 0;
    for (const schedule::Request& request : workload.requests) total += request.*tokens;
    return std::llround(total / count);
  };
  record::Conditions conditions = {{record::condition::kInputTokens, mean_of(&schedule::Request::input_tokens)},
                                   {record::condition::kOutputTokens, mean_of(&schedule::Request::output_tokens)}};
  if (arrivals.requests_per_s) conditions.set(record::condition::kRequestRate, *arrivals.requests_per_s);
  if (arrivals.trace)
    conditions.set(record::condition::kTrace, std::filesystem::path(*arrivals.trace).filename().string());
  return conditions;
}

run::Step serving_step(const run::Job& job, const GenerationRequest& request, const run::Arrivals& arrivals,
                       const record::Conditions& traffic) {
  run::Step step = run::generation_step(job.ranks(), workload_of(request, job));
  if (step.settings.generation.value().pp > 1)
    throw InputError({"--gpus"}, "arriving requests are served by one pipeline stage", "Use fewer GPUs, and no --pp");
  if (step.conditions.has(record::condition::kBound))
    throw InputError({"--gpus"}, "one rank's share gives no bound on a queue's latency", "Name the GPUs that are here");
  step.kind = run::StepKind::serving;
  step.settings.arrivals = arrivals;
  step.conditions.update(traffic);
  return step;
}

std::vector<run::Step> standard_steps(const run::Job& job) {
  const auto request_of = [](const char* model, const char* dtype, std::vector<std::int64_t> concurrencies) {
    GenerationRequest request = generation_of(model, dtype);
    request.concurrencies = std::move(concurrencies);
    return request;
  };
  GenerationRequest share = request_of("deepseek-v3", "fp8", {8});
  share.gpus = 16;
  share.is_expert_parallel = true;
  share.output_tokens = 32;
  std::vector<run::Step> steps;
  for (const GenerationRequest& request :
       {request_of("llama3.1-8b", "bf16", {1, 8, 32, 128}), request_of("qwen2.5-7b", "q4_k_m", {1, 8, 32, 128}),
        request_of("llama3.1-8b", "fp8", {1, 32, 128}), request_of("qwen3-30b-a3b", "bf16", {1}), share})
    steps.push_back(run::generation_step(job.ranks(), workload_of(request, job)));
  GenerationRequest served = request_of("llama3.1-8b", "bf16", {kUsualSequences});
  served.input_tokens = 1500;
  served.output_tokens = 100;
  const run::Arrivals arrivals{.requests_per_s = 10, .requests = 100};
  steps.push_back(
      serving_step(job, served, arrivals,
                   traffic_conditions(arrivals, requests_of(arrivals, served.input_tokens, served.output_tokens))));
  return steps;
}

}  // namespace

ExitCode ClusterResult::exit_code() const {
  const auto has_failed = [](const record::Record& record) {
    return !record.has_figure() && record.status != record::Status::skipped;
  };
  if (std::ranges::any_of(records, has_failed)) return ExitCode::failed;
  return was_cut_short || !std::ranges::all_of(records, &record::Record::has_figure) ? ExitCode::inconclusive
                                                                                     : ExitCode::ok;
}

std::optional<ClusterResult> measure_fabric(const ClusterRequest& where, const FabricRequest& request,
                                            const Listener& listener) {
  if (request.largest_bytes > 0x1p40) throw InputError({"--size"}, "no GPU holds so much", "Give a size such as 8GiB");
  return run_steps(where, listener, [&](const run::Job& job) { return fabric_steps(request, job.ranks()); });
}

std::optional<ClusterResult> measure_generation(const ClusterRequest& where, const GenerationRequest& request,
                                                const Listener& listener) {
  return run_steps(where, listener, [&](const run::Job& job) {
    return std::vector{run::generation_step(job.ranks(), workload_of(request, job))};
  });
}

std::optional<ClusterResult> measure_standard_generation(const ClusterRequest& where, const Listener& listener) {
  return run_steps(where, listener, standard_steps);
}

std::optional<ClusterResult> measure_serving(const ClusterRequest& where, const GenerationRequest& request,
                                             const run::Arrivals& arrivals, const Listener& listener) {
  if (request.routing_skew) {
    throw InputError({"--routing-skew"},
                     "it routes a token by its place in a batch, so a served reply could not be checked",
                     "Leave it out, or run whole batches");
  }
  const record::Conditions traffic =
      traffic_conditions(arrivals, requests_of(arrivals, request.input_tokens, request.output_tokens));
  return run_steps(where, listener,
                   [&](const run::Job& job) { return std::vector{serving_step(job, request, arrivals, traffic)}; });
}

}  // namespace assay::api
