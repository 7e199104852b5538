// Loads a plan's model, and times and checks a generation at each context.
#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "core/sha256.hpp"
#include "core/units.hpp"
#include "model/ops/counts.hpp"
#include "probes/decode/decode_plan.hpp"
#include "probes/harness.hpp"
#include "probes/memory/memory_probes.hpp"
#include "reference/decode/check.hpp"
#include "reference/decode/synthetic_model.hpp"
#include "sensors/nvml.hpp"

namespace assay::probes::decode {
namespace {

constexpr std::uint64_t kWeightsSeed = 1;
constexpr std::array<const char*, kernels::decode::kOperations> kOperationNames = {
    "norm, Q, K and V", "attention", "attention output", "norm, gate and up", "down", "output head and choice"};

void require_room(const gpu::Device& device, const DecodePlan& plan) {
  model::decode::Request longest = plan.request;
  longest.cached_tokens = std::ranges::max(plan.contexts);
  const std::size_t needed = engine::decode::device_bytes_needed(plan.model, longest);
  if (needed <= device.free_bytes()) return;
  throw Unavailable(
      fmt::format("{} in {} needs {} with {} tokens cached, and the GPU has {} free; use a smaller model, quantisation "
                  "or --context",
                  plan.model.shape.name, plan.model.weights_name, format_size(needed), longest.cached_tokens,
                  format_size(device.free_bytes())));
}

// The roof is the memory suite's own figure, taken on this card moments before, over an array of the model's size.
std::optional<double> measure_read_bandwidth(const gpu::Device& device, const model::decode::Model& model) {
  constexpr std::size_t kGranule = std::size_t{256} << 20;
  const std::size_t array_bytes = std::max<std::size_t>(model.stored_bytes() / kGranule, 2) * kGranule;
  std::optional<double> bandwidth;
  ProbeContext context{device, {}, [&](const record::Record& record) { bandwidth = record.value; }};
  for (const Probe& probe : stream_probes(false, array_bytes)) {
    if (probe.ids.front() == record::Metric::memory_read) probe.run(context);
  }
  return bandwidth;
}

Json describe_files(const std::vector<model::GgufPart>& files) {
  Json described = Json::array();
  for (const model::GgufPart& file : files) {
    described.push_back({{"name", file.path.filename().string()},
                         {"size_bytes", file.bytes.size()},
                         {"sha256", sha256_of(file.bytes)}});
  }
  return described;
}

// The whole card's energy counter, which not every GPU has.
std::optional<double> read_joules(const gpu::Device& device) {
  const auto sensors = sensors::NvmlDevice::open(device.uuid, device.pci_address);
  return sensors ? sensors->energy_j() : std::nullopt;
}

// One context's generation: what it must do, and what was seen of it.
class DecodeTrial {
 public:
  DecodeTrial(const gpu::Device& device, const DecodePlan& plan, const engine::decode::DeviceModel& weights)
      : device_(device), plan_(plan), request_(plan.request), generator_(device, weights, request_, plan.path) {}

  record::Record run(const ProbeContext& context, std::optional<double> read_bandwidth) {
    record::Record record = run_trial(context, trial());
    // Like `detail`, the work is of one token.
    record.work = {.flop = model::decode_flops(plan_.model.shape, mean_context()), .bytes = token_bytes()};
    record.detail.update({{"logit_error", agreement_.worst_error}, {"logit_tolerance", agreement_.tolerance}});
    if (!record.has_figure()) return record;
    record.detail.note("output_tokens",
                       std::vector(choices_.begin() + std::ssize(request_.prompt) - 1, choices_.end()));
    record.detail.note("joules_per_token", or_null(joules_per_token_));
    describe_rate(record.detail, *record.value, read_bandwidth);
    return record;
  }

 private:
  double mean_context() const { return request_.cached_tokens + (request_.steps + 1) / 2.0; }
  double cache_bytes() const {
    return model::kv_read_bytes(plan_.model.shape, model::kv_format("fp16"), mean_context());
  }
  double token_bytes() const { return static_cast<double>(plan_.model.streamed_bytes()) + cache_bytes(); }

  Trial trial() {
    Trial trial{
        .id = record::Metric::decode,
        .conditions = {{record::condition::kModel, plan_.model.shape.name},
                       {record::condition::kWeights, plan_.model.weights_name},
                       {record::condition::kContext, request_.cached_tokens}},
        .metric = Metric::tokens_per_second,
        .tokens = static_cast<double>(request_.steps),
        .mode = LoadMode::sustained,
        .use_graph = false,
        .reset = [this] { begin_timing(); },
        .enqueue =
            [this](int) {
              generator_.enqueue();
              steps_timed_ += request_.steps;
            },
        .check = [this] { return end_timing(); },
        .code = {{generator_.kernel(), {"IMMA.16832", "HMMA.16816"}}},
        .detail = {{record::detail::kSynthetic, plan_.files.empty()},
                   {"steps", request_.steps},
                   {"checked_steps", request_.checked_steps},
                   {record::detail::kCounting, "every weight but the embedding table, and the KV cache, once a token"},
                   {record::detail::kPlot,
                    record::PlotRequest{.title = "Decode against context",
                                        .x = "context",
                                        .series = plan_.model.shape.name + " " + plan_.model.weights_name}}}};
    if (generator_.uses_ring()) trial.code[0].mnemonics.emplace_back("UBLKCP");
    if (request_.steps != kDefaultTokens) trial.conditions.set(record::condition::kSteps, request_.steps);
    if (plan_.path == engine::decode::Generator::Path::portable)
      trial.conditions.set(record::condition::kPath, "portable");
    // What stays in L2 from one token to the next does not cross the pins.
    const double dram_bytes = token_bytes() - static_cast<double>(device_.l2_bytes);
    if (const auto pins = device_.pin_bandwidth(); pins && dram_bytes > 0) trial.limit = *pins / dram_bytes;
    return trial;
  }

  void begin_timing() {
    choices_ = generator_.choices();
    generator_.poison_logits();
    steps_timed_ = 0;
    joules_before_ = read_joules(device_);
  }

  Fault end_timing() {
    const auto joules = read_joules(device_);
    if (joules_before_ && joules > joules_before_) joules_per_token_ = (*joules - *joules_before_) / steps_timed_;
    const model::decode::Generation generation = generator_.result();
    agreement_ = reference::decode::check_generation(plan_.model, request_, generation);
    if (!agreement_.fault && generation.choices != choices_)
      return "two runs of the same request chose different tokens";
    return agreement_.fault;
  }

  double file_bytes() const {
    std::uint64_t total = plan_.files.empty() ? plan_.model.stored_bytes() : 0;
    for (const model::GgufPart& file : plan_.files) total += file.bytes.size();
    return static_cast<double>(total);
  }

  void describe_rate(record::Detail& detail, double tokens_per_s, std::optional<double> read_bandwidth) const {
    const auto share_by = [&](double bytes) {
      return read_bandwidth ? Json(tokens_per_s * bytes / *read_bandwidth) : Json();
    };
    detail.update({{"bytes_per_token", token_bytes()},
                   {"kv_bytes_per_token", cache_bytes()},
                   {"file_bytes", file_bytes()},
                   {"bandwidth", tokens_per_s * token_bytes()},
                   {"read_bandwidth", or_null(read_bandwidth)},
                   {"roofline_share", share_by(token_bytes())},
                   {"roofline_share_by_file", share_by(file_bytes())}});
    const auto shares = generator_.time_shares();
    std::vector<record::OperationTime> operations;
    operations.reserve(kernels::decode::kOperations);
    for (int i = 0; i < kernels::decode::kOperations; ++i)
      operations.push_back({kOperationNames[i], shares[i] / tokens_per_s});
    detail.set(record::detail::kOperations, operations);

    std::string finding =
        fmt::format("{} in {} with {} cached streams {} a token at {}", plan_.model.shape.name,
                    plan_.model.weights_name, format_number(request_.cached_tokens, 7),
                    format_quantity(token_bytes(), "B"), format_quantity(tokens_per_s * token_bytes(), "B/s"));
    if (read_bandwidth) {
      finding += fmt::format(", {:.1f}% of the measured roofline ({:.1f}% by file size)",
                             100 * share_by(token_bytes()).get<double>(), 100 * share_by(file_bytes()).get<double>());
    }
    if (joules_per_token_) finding += fmt::format(", for {} J a token", format_number(*joules_per_token_, 3));
    detail.set(record::detail::kFinding, finding + ".");
  }

  const gpu::Device& device_;
  const DecodePlan& plan_;
  model::decode::Request request_;
  engine::decode::Generator generator_;
  std::vector<int> choices_;
  double steps_timed_ = 0;
  std::optional<double> joules_before_;
  std::optional<double> joules_per_token_;
  reference::decode::Agreement agreement_;
};

// Shortens what would take too long for a quick check or under a sanitizer.
void fit_to_purpose(DecodePlan& plan, SamplingOptions& sampling, std::optional<double> read_bandwidth) {
  constexpr double kQuickSampleS = 0.2;
  constexpr int kQuickSamples = 10;
  constexpr int kFewestSteps = 4;
  if (sampling.check_only && plan.files.empty()) {
    plan.model.shape.layers = plan.model.shape.layers.slice(0, 2);
    plan.model.layers.resize(plan.model.shape.layers.size());
  }
  int most_steps = sampling.check_only ? kFewestSteps : plan.request.steps;
  if (plan.is_quick && read_bandwidth)
    most_steps = static_cast<int>(kQuickSampleS * *read_bandwidth / static_cast<double>(plan.model.streamed_bytes()));
  plan.request.steps = std::min(
      plan.request.steps, std::max<int>({most_steps, kFewestSteps, static_cast<int>(plan.request.prompt.size())}));
  plan.request.checked_steps = std::min(plan.request.checked_steps, plan.request.steps);
  // The harness runs the request before its warm-ups too, and each run is long.
  sampling.warmups = sampling.warmups.value_or(1);
  if (plan.is_quick) sampling.samples = sampling.samples.value_or(kQuickSamples);
}

}  // namespace

void measure_decode(const ProbeContext& context, DecodePlan plan) {
  const gpu::Device& device = context.device;
  require_room(device, plan);
  const auto files = std::async(std::launch::async, describe_files, plan.files).share();
  const auto read_bandwidth = context.sampling.check_only ? std::nullopt : measure_read_bandwidth(device, plan.model);
  ProbeContext fitted = context;
  fit_to_purpose(plan, fitted.sampling, read_bandwidth);
  if (plan.files.empty()) reference::decode::fill_synthetic_model(plan.model, kWeightsSeed);

  const auto free_before = static_cast<double>(device.free_bytes());
  const engine::decode::DeviceModel weights(device, plan.model);
  for (const int cached_tokens : plan.contexts) {
    plan.request.cached_tokens = cached_tokens;
    DecodeTrial trial(device, plan, weights);
    record::Record record = trial.run(fitted, read_bandwidth);
    record.detail.note("device_bytes", free_before - static_cast<double>(device.free_bytes()));
    record.detail.note("files", files.get());
    context.report(std::move(record));
  }
}

}  // namespace assay::probes::decode
