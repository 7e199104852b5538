#include "api/accept/run_plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "accept/judge/needs.hpp"
#include "api/measure/measure.hpp"
#include "run/cluster/steps.hpp"

namespace assay::api {
namespace {

run::Reach reach_of(accept::Scope scope) {
  if (scope == accept::Scope::node) return run::Reach::node;
  if (scope == accept::Scope::node_pair) return run::Reach::node_pair;
  return scope == accept::Scope::rail ? run::Reach::rail : run::Reach::job;
}

// Turns a plan's needs into work for one job.
class Agenda {
 public:
  Agenda(const accept::Plan& plan, const std::string& plan_name, run::Job& job, const Listener& listener)
      : plan_(plan), plan_name_(plan_name), job_(job), listener_(listener) {}

  void add(const accept::Need& need) {
    const accept::Metric* metric = accept::find_metric(need.id);
    if (need.id == "inventory") {
      needs_inventory_ = true;
    } else if (need.id == "burn") {
      add_burn(need);
    } else if (need.id == "serving") {
      const auto count = [&](record::condition::Key<double> field) {
        return static_cast<std::int64_t>(need.conditions[field].value());
      };
      batches_[{count(record::condition::kInputTokens), count(record::condition::kOutputTokens)}].insert(
          count(record::condition::kConcurrency));
    } else if (metric != nullptr && metric->family == accept::Family::probe) {
      if (std::ranges::count(probes_, need.id) == 0) probes_.push_back(need.id);
    } else {
      add_fabric(need);
    }
  }

  // The burn comes last, so that the short steps show a broken cluster before a day is spent on it.
  void carry_out(const std::filesystem::path& folder) {
    if (needs_inventory_ && probes_.empty() && burn_.empty())
      probes_.emplace_back(record::info_of(record::Metric::launch_kernel).id);
    if (!probes_.empty()) measure_own_gpus(folder / "gpus.jsonl");
    job_.meet();
    job_.run(fabric_, folder / "fabric.jsonl", record::RunWriter::Mode::create);
    std::vector<run::Step> generation;
    for (const auto& [lengths, batches] : batches_) {
      GenerationRequest request = plan_request();
      std::tie(request.input_tokens, request.output_tokens) = lengths;
      request.concurrencies.assign(batches.begin(), batches.end());
      if (can_run(request)) generation.push_back(run::generation_step(job_.ranks(), workload_of(request, job_)));
    }
    job_.run(generation, folder / "generation.jsonl", record::RunWriter::Mode::create);
    job_.run(burn_, folder / "burn.jsonl", record::RunWriter::Mode::create);
  }

 private:
  GenerationRequest plan_request() const {
    const accept::Workload& workload = plan_.workload.value();
    return {.model = workload.model,
            .source = {run::ModelSource::Kind::plan, plan_name_},
            .dtype = workload.dtype ? std::string(workload.dtype->name) : "bf16",
            .gpus = plan_.cluster.gpus(),
            .input_tokens = workload.input_tokens,
            .output_tokens = workload.output_tokens};
  }

  bool can_run(const GenerationRequest& request) const {
    const bool is_possible = (request.dtype == "bf16" || request.dtype == "fp8") && request.output_tokens > 1;
    if (!is_possible)
      listener_.warning("assay generates only in bf16 or fp8, and two tokens or more; supply a serving log");
    return is_possible;
  }

  void add_burn(const accept::Need& need) {
    if (!burn_.empty()) return;
    std::optional<run::Generation> workload;
    if (need.conditions[record::condition::kLoad] == "generation") {
      if (!plan_.workload || !can_run(plan_request())) return;
      workload = workload_of(plan_request(), job_);
    }
    burn_.push_back(run::burn_step(job_.ranks(), need.conditions[record::condition::kDurationS].value(),
                                   need.conditions[record::condition::kPowerShare].value(), workload));
  }

  void add_fabric(const accept::Need& need) {
    const auto size_bytes = need.conditions[record::condition::kSizeBytes];
    const auto id = record::RecordId::named(need.id);
    std::vector<run::Step> steps;
    if (id.group() == record::Group::nccl) {
      // Pairs of nodes take a round each, so they get the one size and not the sweep.
      const run::Reach reach = reach_of(need.scope);
      const bool is_paired = reach == run::Reach::node_pair || reach == run::Reach::rail;
      const double largest = size_bytes.value_or(0x1p33);
      steps = run::collective_steps(job_.ranks(), reach,
                                    {{id},
                                     is_paired ? std::vector{largest} : run::size_sweep(largest),
                                     need.conditions[record::condition::kAlgorithm]});
    } else if (id.group() == record::Group::p2p &&
               std::ranges::count(fabric_, run::StepKind::peers, &run::Step::kind) == 0) {
      steps = run::peer_steps(job_.ranks());
    } else if (id == record::Metric::rdma_write_bandwidth) {
      steps = run::link_steps(job_.ranks(), size_bytes.value_or(0x1p23),
                              need.conditions[record::condition::kMemory] == "gpu", plan_.cluster.compute_ports());
    }
    fabric_.insert(fabric_.end(), steps.begin(), steps.end());
  }

  void measure_own_gpus(const std::filesystem::path& path) const {
    std::vector<std::int64_t> devices;
    for (const run::Rank& rank : job_.ranks()) {
      if (rank.task == job_.launch().task && rank.is_first_on_gpu) devices.push_back(rank.device.index.value());
    }
    if (devices.empty()) return;
    measure({.file = job_.file_of(path, job_.launch().task), .settings = {.suites = probes_, .devices = devices}},
            listener_);
  }

  const accept::Plan& plan_;
  const std::string& plan_name_;
  run::Job& job_;
  const Listener& listener_;
  bool needs_inventory_ = false;
  std::vector<std::string> probes_;
  std::vector<run::Step> fabric_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::set<std::int64_t>> batches_;  // By input and output length.
  std::vector<run::Step> burn_;
};

}  // namespace

std::optional<std::filesystem::path> run_plan(const accept::Judgement& before, const std::string& plan_name,
                                              const std::filesystem::path& runs, const JobRequest& request,
                                              const Listener& listener) {
  const auto job = start_job(runs, request);
  Agenda agenda(before.plan, plan_name, *job, listener);
  for (const accept::Need& need : accept::measurements_needed(before)) agenda.add(need);
  const std::filesystem::path folder = runs / job->stamp();
  agenda.carry_out(folder);
  return job->finish() ? std::optional(folder) : std::nullopt;
}

}  // namespace assay::api
