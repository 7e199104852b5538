#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/stats.hpp"
#include "gpu/fill.hpp"
#include "gpu/timing.hpp"
#include "probes/cluster/checker.hpp"
#include "probes/cluster/generator.hpp"
#include "probes/cluster/work.hpp"
#include "reference/float_formats.hpp"
#include "run/cluster/low_mfu.hpp"
#include "run/cluster/rank_channel.hpp"
#include "sensors/sensor_watch.hpp"

namespace assay::probes::cluster {
namespace {

constexpr std::size_t kSampledLogits = 64;

using Passes = std::span<const Generator::Pass>;

// Each is the slowest rank's.
struct BatchTimes {
  double prefill_s = 0;
  double decode_s = 0;
  double mean_ttft_s = 0;
  double median_ttft_s = 0;
};

double flop_of(Passes passes) {
  double flop = 0;
  for (const Generator::Pass& pass : passes) flop += pass.flop;
  return flop;
}

class GenerationBench {
 public:
  GenerationBench(const run::Assignment& assignment, const model::LlmShape& model)
      : assignment_(assignment),
        generation_(assignment.settings.generation.value()),
        model_(model),
        is_bound_(assignment.conditions.has(record::condition::kBound)),
        device_(static_cast<int>(assignment.device.index.value())),
        sensors_(device_.uuid, device_.pci_address),
        ranks_(device_, assignment),
        checker_(device_),
        generator_(device_, assignment, ranks_, model, is_bound_) {}

  void measure(int batch) {
    constexpr int kRepeats = 3;
    std::vector<Generator::Pass> passes = generator_.plan_fastest(batch);
    const auto prefills = static_cast<std::size_t>(std::ranges::count_if(passes, &Generator::Pass::is_prefill));
    const Passes prefill = Passes(passes).first(prefills);
    const Passes decode = Passes(passes).subspan(prefills);
    digests_.clear();
    is_right_ = true;
    // The first run of a pass loads its kernels and opens NCCL's connections.
    run_phase(prefill.first(1), run::kLongPhaseS);
    run_phase(Passes(passes).subspan(prefills - 1, 2), run::kLongPhaseS);
    generator_.capture(passes);
    std::vector<BatchTimes> repeats(kRepeats);
    std::ranges::generate(repeats, [&] { return run_batch(prefill, decode); });
    record::Record like = assignment_.record({});
    like.conditions.set(record::condition::kConcurrency, batch);
    like.detail = {{record::detail::kSynthetic, generator_.is_synthetic()},
                   {record::detail::kRequestsFailed, 0},
                   {"logits_sample", logits_sample_}};
    like.detail.note("device_bytes", device_.memory_bytes - device_.free_bytes());
    like.detail.note("model_bytes", generator_.model_bytes());
    like.detail.note("graph_steps",
                     std::ranges::count_if(decode, [](const Generator::Pass& pass) { return pass.graph.has_value(); }));
    if (decode.front().is_on_fast_path) {
      const double error = fast_path_error(prefill, decode.front());
      like.detail.note("fast_path_error", error);
      is_right_ = is_right_ && error <= kSameLogitsTolerance;
    }
    if (const auto routing = generator_.routing_of(decode.back())) {
      like.detail.note("visited_experts", routing->visited_experts);
      like.detail.note("routing_skew", routing->skew);
    }
    if (ranks_.size() > 1 && !like.conditions.has(record::condition::kSharedGpu))
      like.detail.set(record::detail::kNotRunOnHardware, true);
    is_right_ = ranks_.greatest(is_right_ ? 0 : 1) == 0;
    like.evidence = {record::Proof::pass, record::Proof::pass, is_right_ ? record::Proof::pass : record::Proof::fail};
    report_figures(like, repeats, prefill, decode);
  }

 private:
  // When each pass ended, from a start that the ranks share.
  std::vector<double> run_phase(Passes passes, double extra_s = 0) const {
    const gpu::Event start;
    const std::vector<gpu::Event> ends(passes.size());
    ranks_.share(0);
    start.record(device_.stream());
    for (std::size_t i = 0; i < passes.size(); ++i) {
      run::report_progress(extra_s);
      generator_.enqueue(passes[i]);
      ends[i].record(device_.stream());
    }
    std::vector<double> times_s(ends.size());
    std::ranges::transform(ends, times_s.begin(), [&](const gpu::Event& end) { return end.seconds_since(start); });
    return times_s;
  }

  BatchTimes run_batch(Passes prefill, Passes decode) {
    const double from_s = unix_seconds();
    const std::vector<double> ends_s = run_phase(prefill);
    prefill_sensors_ = sensors_.summary(from_s, unix_seconds());
    check(prefill.back());
    // Lets two splits of one model be compared.
    logits_sample_ = read_result(prefill.back(), kSampledLogits);
    std::vector<double> ttfts_s;
    for (std::size_t i = 0; i < prefill.size(); ++i)
      ttfts_s.insert(ttfts_s.end(), prefill[i].step.sequences, ends_s[i]);
    const double decode_s = run_phase(decode).back();
    check(decode.back());
    return {ranks_.greatest(ends_s.back()), ranks_.greatest(decode_s), ranks_.greatest(mean(ttfts_s)),
            ranks_.greatest(median(ttfts_s))};
  }

  // A phase's last result must be finite, and the same to the bit in every repeat.
  void check(const Generator::Pass& pass) {
    const auto result = generator_.result_of(pass);
    const std::uint64_t digest = checker_.digest(result.data(), result.size_bytes());
    is_right_ = is_right_ && digests_.try_emplace(&pass, digest).first->second == digest &&
                gpu::count_non_finite(device_, result.data(), result.size(), kernels::Element::bf16) == 0;
  }

  std::vector<float> read_result(const Generator::Pass& pass, std::size_t most = SIZE_MAX) const {
    const auto result = generator_.result_of(pass);
    std::vector<std::uint8_t> bytes(sizeof(std::uint16_t) * std::min(most, result.size()));
    device_.stream().copy(bytes.data(), result.data(), bytes.size());
    device_.synchronize();
    return reference::decode_elements(kernels::Element::bf16, bytes);
  }

  // Of the persistent kernel's first logits, against the batched kernels' for the same step.
  double fast_path_error(Passes prefill, const Generator::Pass& first) {
    run_phase(prefill);
    run_phase({&first, 1});
    const std::vector<float> fast = read_result(first);
    const Generator::Pass batched = generator_.batched(first);
    run_phase({&batched, 1}, run::kLongPhaseS);
    return reference::relative_error(fast, read_result(batched));
  }

  // The worst of any rank.
  run::PrefillConditions observe(Passes prefill, double prefill_s) {
    generator_.skip_all_reduces(true);
    const double alone_s = ranks_.greatest(run_phase(prefill).back());
    generator_.skip_all_reduces(false);
    run::PrefillConditions seen = run::prefill_conditions(assignment_.device, prefill_sensors_);
    for (double* each : {&seen.clock_shortfall, &seen.power_shortfall, &seen.lane_shortfall, &seen.slowdown}) {
      *each = ranks_.greatest(*each);
    }
    seen.all_reduce_share = ranks_.size() > 1 ? std::max(0.0, 1 - alone_s / prefill_s) : 0;
    return seen;
  }

  // On one GPU, the roofline is the tokens/s if a step took only its bytes at the pins' rate, or its FLOPs at the peak.
  void describe_decode(record::Record& record, Passes decode) const {
    record.detail.set(record::detail::kPlot,
                      record::PlotRequest{.title = "Decode: " + model_.name + " in " + generation_.dtype,
                                          .x = "concurrency",
                                          .series = "measured",
                                          .log_x = true,
                                          .log_y = true});
    const auto peak = generation_.peak_flops;
    const auto pins = device_.pin_bandwidth();
    if (generator_.gpus() > 1 || !peak || !pins) return;
    const Generator::Pass& middle = decode[decode.size() / 2];
    const double bytes = generator_.streamed_bytes(middle, generator_.routing_of(decode.back()));
    record.detail.set(record::detail::kRoofline, middle.step.sequences / std::max(bytes / *pins, middle.flop / *peak));
  }

  void report_figures(const record::Record& like, const std::vector<BatchTimes>& repeats, Passes prefill,
                      Passes decode) {
    const auto figure = [&](record::Metric id, const char* unit, const char* statistic, const auto& of_times) {
      record::Record record = like;
      record.id = id;
      record.unit = unit;
      if (statistic != nullptr) record.conditions.set(record::condition::kStatistic, statistic);
      for (const BatchTimes& times : repeats) record.samples.timed.push_back(of_times(times));
      record.value = median(record.samples.timed);
      return record;
    };
    const double batch = decode.front().step.sequences;
    const double prompt_tokens = batch * prefill.front().step.new_tokens;
    const auto later = static_cast<double>(decode.size());
    using Times = const BatchTimes&;
    std::vector<record::Record> records = {
        figure(record::Metric::serving_prefill_throughput, "token/s", nullptr,
               [&](Times t) { return prompt_tokens / t.prefill_s; }),
        figure(record::Metric::serving_decode_throughput, "token/s", nullptr,
               [&](Times t) { return batch * later / t.decode_s; }),
        figure(record::Metric::serving_output_throughput, "token/s", nullptr,
               [&](Times t) { return batch * (later + 1) / (t.prefill_s + t.decode_s); }),
        figure(record::Metric::serving_ttft, "s", "mean", [](Times t) { return t.mean_ttft_s; }),
        figure(record::Metric::serving_ttft, "s", "median", [](Times t) { return t.median_ttft_s; }),
        figure(record::Metric::serving_latency, "s", "median", [](Times t) { return t.prefill_s + t.decode_s; })};
    // A request that is prefilled early waits for the rest before its second token.
    records.push_back(figure(record::Metric::serving_tpot, "s", "median",
                             [&](Times t) { return (t.prefill_s + t.decode_s - t.median_ttft_s) / later; }));
    records.push_back(figure(record::Metric::serving_user_throughput, "token/s", "median",
                             [&](Times t) { return later / (t.prefill_s + t.decode_s - t.median_ttft_s); }));
    describe_decode(records[1], decode);
    if (const auto peak = generation_.peak_flops) {
      const auto add_mfu = [&](const char* phase, Passes passes, double BatchTimes::* time_s) {
        records.push_back(figure(record::Metric::serving_mfu, "ratio", nullptr,
                                 [&](Times t) { return flop_of(passes) / (t.*time_s) / (*peak * generator_.gpus()); }));
        records.back().conditions.set(record::condition::kPhase, phase);
      };
      add_mfu("decode", decode, &BatchTimes::decode_s);
      add_mfu("prefill", prefill, &BatchTimes::prefill_s);
      if (records.back().value < run::kLowMfu) {
        const run::PrefillConditions seen = observe(prefill, prompt_tokens / *records.front().value);
        records.back().detail.set(
            record::detail::kFinding,
            fmt::format("{} in {}, batch {}: {}", model_.name, generation_.dtype, batch, run::explain_low_mfu(seen)));
        records.front().detail.set(record::detail::kFinding, records.back().detail[record::detail::kFinding]);
      }
    }
    for (record::Record& record : records) {
      if (record.id != record::Metric::serving_output_throughput) record.detail.erase_note("logits_sample");
      if (!is_right_)
        record.withhold(record::Status::wrong_output,
                        "a result was not finite, changed between repeats, or was not the batched kernels'");
      if (ranks_.rank() == ranks_.size() - 1) run::report_record(record);
    }
  }

  const run::Assignment& assignment_;
  const run::Generation& generation_;
  const model::LlmShape& model_;
  bool is_bound_;
  gpu::Device device_;
  sensors::SensorWatch sensors_;
  Communicator ranks_;
  Checker checker_;
  Generator generator_;
  std::map<const Generator::Pass*, std::uint64_t> digests_;
  bool is_right_ = true;
  std::vector<float> logits_sample_;
  record::Sensors prefill_sensors_;
};

}  // namespace

void measure_generation(const run::Assignment& assignment, const model::LlmShape& model) {
  GenerationBench bench(assignment, model);
  for (const int batch : assignment.settings.generation.value().concurrencies) bench.measure(batch);
}

}  // namespace assay::probes::cluster
