// Continuous batching of real arrivals: the shared scheduler, with the GPU as its executor.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/clock.hpp"
#include "engine/executor.hpp"
#include "probes/cluster/generator.hpp"
#include "probes/cluster/work.hpp"
#include "probes/llm/layer_check.hpp"
#include "reference/float_formats.hpp"
#include "run/cluster/rank_channel.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/summary.hpp"
#include "sensors/sensor_watch.hpp"

namespace assay::probes::cluster {
namespace {

constexpr int kServingStepTokens = 8192;
constexpr int kRecomputedRequests = 3;

int longest_context(const schedule::Workload& workload, const model::LlmShape& model) {
  std::int64_t longest = 0;
  for (const schedule::Request& request : workload.requests)
    longest = std::max<std::int64_t>(longest, request.input_tokens + request.output_tokens);
  return static_cast<int>(model.max_context_tokens > 0 ? std::min(longest, model.max_context_tokens) : longest);
}

class ServingBench {
 public:
  ServingBench(const run::Assignment& assignment, const model::LlmShape& model, const schedule::Workload& workload)
      : assignment_(assignment),
        generation_(assignment.settings.generation.value()),
        workload_(workload),
        device_(static_cast<int>(assignment.device.index.value())),
        sensors_(device_.uuid, device_.pci_address),
        ranks_(device_, assignment),
        transformer_(device_, setup(model, quantised_weights(model, generation_))) {
    // Only prefixes that are kept for reuse could fill more pages than the running sequences need.
    constexpr double kSpareBytes = 0x1p31;
    const engine::Capacity& capacity = transformer_.stack().capacity();
    const double room = (static_cast<double>(device_.free_bytes()) - kSpareBytes) / transformer_.stack().page_bytes();
    const double wanted = 1.0 * capacity.sequences * engine::pages_for(capacity.context_tokens) +
                          1.0 * workload.prefix_ids.size() * engine::pages_for(workload.prefix_block_tokens);
    const double pages = -ranks_.greatest(-std::floor(std::min(room, wanted)));
    if (pages < 1) throw Unavailable("the weights leave no room for a KV cache; use more GPUs or a smaller --dtype");
    transformer_.resize_cache(static_cast<int>(pages));
  }

  void measure() {
    const engine::Capacity& capacity = transformer_.stack().capacity();
    engine::GpuExecutor executor(transformer_, workload_, [&](double seconds) { return ranks_.greatest(seconds); });
    for (const int request : spread_tokens(static_cast<int>(workload_.requests.size()), kRecomputedRequests))
      executor.watch(request);
    const schedule::Pool pool{.executor = &executor,
                              .cache = {.blocks = 1.0 * capacity.pages(), .block_tokens = kernels::kPageTokens},
                              .batching = {capacity.sequences, capacity.step_tokens}};
    const double from_s = unix_seconds();
    const schedule::Outcome outcome =
        schedule::serve(workload_, {.serving = pool, .context_tokens = capacity.context_tokens});
    const record::Sensors sensors = sensors_.summary(from_s, unix_seconds());
    const schedule::Summary summary = schedule::summarise(workload_, outcome);
    if (summary.served == 0) throw Unavailable("no request fits the model's context and this GPU's KV cache");

    record::Record like = describe(outcome, summary);
    like.detail.set(record::detail::kHostStepS, executor.host_s() / static_cast<double>(outcome.steps));
    const double error = ranks_.greatest(recomputed_error(executor));
    like.detail.note("recomputed_error", error);
    const bool is_right = error <= kSameLogitsTolerance;
    like.evidence = {record::Proof::pass, record::Proof::pass, is_right ? record::Proof::pass : record::Proof::fail};
    for (record::Record& record : figures(like, summary, power_of_all(sensors))) {
      if (!is_right)
        record.withhold(record::Status::wrong_output, "a request's logits were not those that it has alone");
      if (ranks_.rank() == ranks_.size() - 1) run::report_record(record);
    }
  }

 private:
  engine::TransformerSetup setup(const model::LlmShape& model, const std::optional<model::decode::Model>& stored) {
    engine::TransformerSetup setup = setup_for(model, stored, generation_, ranks_.rank());
    setup.capacity = {generation_.concurrencies.back(), longest_context(workload_, model), kServingStepTokens, 1};
    if (ranks_.size() == 1) return setup;
    setup.all_reduce = [this](void* values, std::size_t count) {
      ranks_.all_reduce(values, values, count, NcclType::bf16);
    };
    return setup;
  }

  // Infinite where nothing could be compared, or a value is not finite.
  static double recomputed_error(engine::GpuExecutor& executor) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    std::optional<double> worst;
    for (const auto& [request, logits] : executor.watched()) {
      if (logits.empty()) continue;
      const double error =
          reference::relative_error(reference::decode_elements(kernels::Element::bf16, logits),
                                    reference::decode_elements(kernels::Element::bf16, executor.recompute(request)));
      worst = std::max(worst.value_or(0), std::isfinite(error) ? error : kInfinity);
    }
    return worst.value_or(kInfinity);
  }

  // Unknown unless every rank has a GPU of its own, whose sensor answered.
  std::optional<double> power_of_all(const record::Sensors& sensors) const {
    double total_w = 0;
    for (const double power_w : ranks_.share(sensors.power_w.value_or(std::nan("")))) total_w += power_w;
    const bool is_whole = std::isfinite(total_w) && !assignment_.conditions.has(record::condition::kSharedGpu);
    return is_whole ? std::optional(total_w) : std::nullopt;
  }

  record::Record describe(const schedule::Outcome& outcome, const schedule::Summary& summary) const {
    const engine::Capacity& capacity = transformer_.stack().capacity();
    record::Record like = assignment_.record({});
    like.detail = {{record::detail::kSynthetic, !generation_.source.has_weights()},
                   {record::detail::kRequestsOk, summary.served},
                   {record::detail::kRequestsFailed, summary.rejected},
                   {record::detail::kDurationS, summary.duration_s},
                   {"steps", outcome.steps},
                   {"preemptions", outcome.preemptions},
                   {"mean_running", summary.mean_running},
                   {"prefix_hit", summary.prefix_hit},
                   {record::detail::kMaxSequences, capacity.sequences},
                   {record::detail::kMaxStepTokens, capacity.step_tokens},
                   {record::detail::kCacheTokens, std::int64_t{capacity.pages()} * kernels::kPageTokens}};
    if (summary.rejected > 0) {
      like.detail.set(
          record::detail::kFinding,
          fmt::format("{} requests were longer than the context or the cache, and were not served.", summary.rejected));
    }
    if (ranks_.size() > 1 && !like.conditions.has(record::condition::kSharedGpu))
      like.detail.set(record::detail::kNotRunOnHardware, true);
    return like;
  }

  static std::vector<record::Record> figures(const record::Record& like, const schedule::Summary& summary,
                                             std::optional<double> power_w) {
    using enum record::Metric;
    std::vector<record::Record> records;
    const auto add = [&](record::Metric id, double value) {
      record::Record& record = records.emplace_back(like);
      record.id = id;
      record.unit = record::info_of(id).unit;
      record.value = value;
    };
    add(serving_output_throughput, summary.output_tokens_per_s);
    add(serving_total_throughput, summary.input_tokens_per_s + summary.output_tokens_per_s);
    for (const auto& [id, latency] : {std::pair(serving_ttft, summary.ttft),
                                      {serving_tpot, summary.tpot},
                                      {serving_itl, summary.itl},
                                      {serving_latency, summary.end_to_end}}) {
      // Replies of one token have no time between tokens.
      if (latency.mean_s == 0) continue;
      for (const auto& [statistic, seconds] : {std::pair("mean", latency.mean_s),
                                               {"median", latency.p50_s},
                                               {"p90", latency.p90_s},
                                               {"p99", latency.p99_s}}) {
        add(id, seconds);
        records.back().conditions.set(record::condition::kStatistic, statistic);
      }
    }
    if (power_w) add(serving_energy, *power_w / summary.output_tokens_per_s);
    return records;
  }

  const run::Assignment& assignment_;
  const run::Generation& generation_;
  const schedule::Workload& workload_;
  gpu::Device device_;
  sensors::SensorWatch sensors_;
  Communicator ranks_;
  engine::Transformer transformer_;
};

}  // namespace

void measure_serving(const run::Assignment& assignment, const model::LlmShape& model,
                     const schedule::Workload& workload) {
  ServingBench(assignment, model, workload).measure();
}

}  // namespace assay::probes::cluster
