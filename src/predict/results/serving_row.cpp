#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "predict/calibrate/source_habits.hpp"
#include "predict/results/row_reader.hpp"

namespace assay::predict {
namespace {

// A row that only just fits was run with the engine given all the memory.
constexpr double kFullMemoryShare = 0.995;
// For rows that leave them out. A row with an assumed prompt counts for less in the fit.
constexpr std::int32_t kUsualDrafts = 3;
constexpr double kUsualPromptTokens = 256;
constexpr std::int64_t kMostExpertSlices = 8;
constexpr double kTrustWithAssumptions = 0.5;

std::optional<double> year_of_date(std::string_view date) {
  const std::vector<std::string_view> parts = split(date, contains(date, "/") ? '/' : '-');
  if (parts.size() < 2 || parts[0].size() != 4) return std::nullopt;
  const auto year = parse_integer(parts[0]);
  const auto month = parse_integer(parts[1]);
  if (!year || !month || *month < 1 || *month > 12) return std::nullopt;
  return *year + (*month - 0.5) / 12;
}

// The version comes first because it is what a user of `predict` can name. One that is far older than the run is
// that of a wrapper, such as Dynamo.
double software_year(const RowReader& row, const Deployment& deployment) {
  const std::optional<double> released = release_year(deployment.engine, deployment.engine_version);
  const std::optional<double> run = year_of_date(row.text("date"));
  if (released && (!run || *run - *released < 1)) return *released;
  return run.value_or(habits_of(row.text("source_set"), deployment.engine).year.value_or(current_year()));
}

// The number after the first of these flags that the row's note or command has. The note overrides.
std::optional<double> flag_value(const RowReader& row, std::initializer_list<std::string_view> flags) {
  for (const char* column : {"note", "command"}) {
    const std::string text = replace_all(row.text(column), "_", "-");
    for (const std::string_view flag : flags) {
      const std::size_t place = text.find(flag);
      const std::size_t start =
          place == std::string::npos ? place : text.find_first_not_of(" =:\"", place + flag.size());
      if (start == std::string::npos) continue;
      if (const auto value = parse_number(text.substr(start, text.find_first_not_of("0123456789.", start) - start)))
        return value;
    }
  }
  return std::nullopt;
}

// Of one pool, from the columns that start with `prefix`, on so many GPUs if that is known.
Layout layout_of_row(const RowReader& row, const model::LlmShape& model, const std::string& prefix,
                     std::optional<std::int64_t> gpus, std::optional<std::int64_t> workers) {
  Layout layout;
  layout.pp = row.count(prefix + "pp", kMaxParallelDegree).value_or(1);
  layout.attention_dp = model.is_moe() && row.flag(prefix + "attention_dp");
  const std::optional<std::int64_t> dp = row.count(prefix + "dp", kMaxReplicas);
  if (!workers && !row.flag(prefix + "attention_dp")) workers = dp;
  std::int64_t unstated_tp = std::max<std::int64_t>(1, gpus.value_or(1) / layout.pp / workers.value_or(1));
  // A server takes one GPU unless its command asks for more.
  const std::string& command = row.text("command");
  if (prefix.empty() && contains(command, "serve") && !contains(command, "bench")) {
    const auto asked = flag_value(row, {"-tp-size", "-tp", "--tensor-parallel-size"});
    unstated_tp = std::llround(std::clamp<double>(asked.value_or(1), 1, kMaxParallelDegree));
  }
  layout.tp = row.count(prefix + "tp", kMaxParallelDegree).value_or(unstated_tp);
  layout.ep = model.is_moe() ? row.count(prefix + "ep", kMaxParallelDegree).value_or(1) : 1;
  if (layout.attention_dp && dp && *dp != layout.tp) {
    if (layout.tp != 1)
      row.reject("attention that is both data- and tensor-parallel is not modelled", "Leave the row out");
    layout.tp = *dp;
  }
  // Some engines call the group's size ep, and its tp 1. Its attention is data-parallel unless the row denies it.
  if (layout.ep > layout.tp && layout.ep * layout.pp <= gpus.value_or(0)) {
    layout.tp = layout.ep;
    if (row.text(prefix + "attention_dp").empty()) layout.attention_dp = true;
  }
  // Experts are never sliced so thin: a wide data-parallel group deals them out, whatever its row says.
  if (layout.attention_dp && layout.ep == 1 && layout.tp > kMostExpertSlices) layout.ep = layout.tp;
  const std::int64_t group = layout.tp * layout.pp;
  // A row that gives its server's command is of that one server, whatever else its machine holds.
  if (!workers && !command.empty() && gpus.value_or(0) > group) gpus = group;
  if (gpus.value_or(group) % group != 0 || (gpus && workers && *gpus != *workers * group)) {
    row.reject(fmt::format("{} GPUs cannot hold whole replicas of tp {} x pp {}", *gpus, layout.tp, layout.pp),
               "Correct gpus, tp or pp");
  }
  layout.replicas = gpus ? *gpus / group : workers.value_or(1);
  return layout;
}

void read_layouts(const RowReader& row, Deployment& deployment) {
  const auto count = [&](std::string_view column) { return row.count(column, kMaxReplicas); };
  if (!row.flag("disagg")) {
    deployment.layout = layout_of_row(row, deployment.model, "", count("gpus"), std::nullopt);
    return;
  }
  if (!count("prefill_tp") && !count("prefill_gpus"))
    row.reject("separate pools are stated, but not the prefill pool", "Give prefill_tp and prefill_workers");
  const Layout prefill =
      layout_of_row(row, deployment.model, "prefill_", count("prefill_gpus"), count("prefill_workers"));
  std::optional<std::int64_t> decode_gpus = count("decode_gpus");
  if (!decode_gpus && count("gpus")) decode_gpus = *count("gpus") - prefill.gpus();
  if (decode_gpus.value_or(1) < 1) row.reject("the prefill pool leaves no GPU to decode", "Correct gpus");
  deployment.layout = layout_of_row(row, deployment.model, "", decode_gpus, count("decode_workers"));
  deployment.prefill = prefill;
}

// Methods whose drafts come from a head of about one layer. How often drafts are accepted is known only for these.
bool drafts_with_a_head(const std::string& method) {
  return method.starts_with("mtp") || method.starts_with("eagle") || method == "nextn";
}

void read_speculation(const RowReader& row, Deployment& deployment, Observation& observation) {
  const std::string method = name_key(row.text("spec_method"));
  std::optional<double> drafts = row.number("spec_tokens", 0, kMaxDraftTokens);
  const std::optional<double> accepted = row.number("accept_length", 1, kMaxDraftTokens + 1);
  if (method == "none" || drafts == 0 || (method.empty() && !drafts && !accepted)) return;
  if (!method.empty() && !drafts_with_a_head(method)) {
    row.reject("speculation by " + in_quotes(row.text("spec_method")) + " is not modelled",
               "Only MTP and EAGLE are; leave the row out");
  }
  if (!drafts) drafts = flag_value(row, {"num-speculative-tokens", "speculative-num-steps"});
  if (!drafts) observation.assumptions += fmt::format("{} drafts a step are assumed. ", kUsualDrafts);
  Speculation& speculation = deployment.speculation;
  speculation.draft_tokens =
      static_cast<std::int32_t>(std::min<double>(drafts.value_or(kUsualDrafts), kMaxDraftTokens + 1));
  speculation.accept_length = accepted.value_or(usual_accept_length(speculation.draft_tokens));
  const double default_limit = find_engine(deployment.engine).max_sequences_with_drafts;
  if (default_limit > 0 && !deployment.max_sequences && !row.text("command").empty())
    deployment.max_sequences = std::ceil(default_limit / deployment.layout.attention_ranks());
  if (!accepted)
    observation.assumptions += fmt::format("An accepted length of {} is assumed. ", speculation.accept_length);
}

Deployment deployment_of_row(RowReader& row) {
  Deployment deployment{.model = row.model(row.text("model")), .gpu = row.gpu(row.text("gpu"))};
  std::optional<model::WeightFormat> weights = row.weights(row.text("weight_dtype"), deployment.model);
  if (name_key(row.text("weight_dtype")) == "fp4") weights = weights_for(deployment.gpu, weights.value());
  deployment.engine =
      row.text("engine").empty()
          ? default_engine(deployment.gpu.vendor, weights.value_or(deployment.model.precision.weights).gguf)
          : canonical_engine(row.text("engine"));
  deployment.engine_version = row.text("engine_version");
  const std::string& kv = row.text("kv_dtype");
  const bool kv_is_default = kv.empty() || name_key(kv) == "auto";
  deployment.precision =
      serving_precision(deployment.model, deployment.gpu, deployment.engine, weights,
                        kv_is_default ? std::nullopt : std::optional(model::kv_format(kv, row.place())));
  read_layouts(row, deployment);
  deployment.layout = engine_layout(deployment.engine, deployment.layout);
  deployment.max_sequences = row.number("max_num_seqs", 1, kMaxConcurrency);
  if (!deployment.max_sequences) deployment.max_sequences = flag_value(row, {"--max-num-seqs"});
  if (const auto total = flag_value(row, {"--max-running-requests"}); total && !deployment.max_sequences)
    deployment.max_sequences = std::ceil(*total / deployment.layout.attention_ranks());
  deployment.chunk_tokens = row.number("max_num_batched_tokens", 16, kMaxRequestTokens);
  if (!deployment.chunk_tokens) deployment.chunk_tokens = flag_value(row, {"--max-num-batched-tokens"});
  deployment.memory_share = flag_value(row, {"--gpu-memory-utilization"});
  return deployment;
}

void read_lengths(const RowReader& row, const SourceHabits& habits, Traffic& traffic, Observation& observation) {
  // llama-bench decodes from an empty context, and times prompts that have no answer.
  traffic.output.mean = std::max(1.0, row.required_number("output_tokens", 0, kMaxRequestTokens));
  if (traffic.load == Load::steady_batch && row.text("input_tokens").empty()) {
    traffic.input.mean = kUsualPromptTokens;
    observation.assumptions += fmt::format("Prompts of {} tokens are assumed. ", kUsualPromptTokens);
    observation.trust *= kTrustWithAssumptions;
  } else {
    traffic.input.mean = std::max(1.0, row.required_number("input_tokens", 0, kMaxRequestTokens));
  }
  const auto [least, most] = std::minmax(traffic.input.mean, traffic.output.mean);
  const bool is_sharegpt = contains(to_lower(row.text("note")), "sharegpt") ||
                           (least >= habits.sharegpt_means[0] && most <= habits.sharegpt_means[1]);
  for (const auto& [column, lengths] :
       {std::pair("input_variation", &traffic.input), {"output_variation", &traffic.output}}) {
    // Many of ShareGPT's turns are very short, as in an exponential distribution.
    if (is_sharegpt) *lengths = {lengths->mean, 1, Lengths::Shape::exponential};
    if (const auto stated = row.number(column, 0, schedule::kMaxLengthVariation)) *lengths = {lengths->mean, *stated};
  }
}

Traffic traffic_of_row(const RowReader& row) {
  const auto concurrency = row.number("concurrency", 1, kMaxConcurrency);
  auto rate = row.number("request_rate", 1e-6, kMaxConcurrency);
  if (rate && row.text("note").starts_with("Rate ")) rate = flag_value(row, {"Rate"}).value_or(*rate);
  Traffic traffic{.load = concurrency ? Load::closed_loop : (rate ? Load::request_rate : Load::max_throughput),
                  .concurrency = concurrency.value_or(0),
                  .requests_per_s = rate.value_or(0),
                  .burstiness = row.number("burstiness", 0.01, 100).value_or(1),
                  .prefix_hit = row.number("prefix_hit", 0, 1),
                  .requests = row.count("requests", kMaxSimulatedRequests).value_or(0)};
  if (const std::string& name = row.text("load"); !name.empty()) {
    const std::optional<Load> load = schedule::find_load(name);
    if (!load || load == Load::trace) {
      row.reject("unknown load " + in_quotes(name),
                 "Use closed_loop, rate, burst, steady_batch, max_throughput or static_batch");
    }
    traffic.load = *load;
  }
  if (traffic.load == Load::burst && traffic.requests > 0) traffic.concurrency = traffic.requests;
  return traffic;
}

// A run for throughput that does not say how it spread its experts is taken to have chosen the faster way.
void settle_expert_layout(const RowReader& row, const Traffic& traffic, Deployment& deployment) {
  const bool is_stated = !row.text("ep").empty() || !row.text("attention_dp").empty();
  if (is_stated || traffic.load != Load::max_throughput || deployment.layout.tp == 1) return;
  Deployment spread = deployment;
  spread.layout.ep = spread.layout.tp;
  spread.layout.attention_dp = true;
  if (!layout_problem(spread.model, spread.layout).empty()) return;
  const auto rate = [&](const Deployment& option) {
    const SteadyStateModel model(option, traffic);
    return model.memory().fits() ? model.run(shifted_knobs(), traffic.load, 0).tokens_per_s : 0;
  };
  if (rate(spread) > rate(deployment)) deployment = std::move(spread);
}

// "ttft_ms", "itl_p99_ms" and the like, as a name_key.
bool read_time_metric(const std::string& key, Observation& observation) {
  for (const auto& [name, metric] :
       {std::pair("ttft", Metric::ttft_s), {"tpot", Metric::tpot_s}, {"itl", Metric::itl_s}}) {
    for (const Statistic statistic : {Statistic::mean, Statistic::p50, Statistic::p90, Statistic::p99}) {
      if (key != fmt::format("{}{}ms", name, statistic == Statistic::mean ? "" : name_of(statistic))) continue;
      observation.metric = metric;
      observation.statistic = statistic;
      observation.scale = 1e3;
      return true;
    }
  }
  return false;
}

void read_metric(const RowReader& row, const Deployment& deployment, const Traffic& traffic, Observation& observation) {
  const std::string key = name_key(row.text("metric"));
  if (key == "outputtokensperstotal") {
    observation.scale = busy_replicas(traffic, deployment.layout);
  } else if (key == "powerwtotal") {
    observation.metric = Metric::power_w;
    observation.scale = deployment.gpus();
  } else if (key == "joulesperoutputtoken") {
    observation.metric = Metric::joules_per_token;
  } else if (key == "decodetokenspers" || key == "prefilltokenspers") {
    if (traffic.concurrency == 0) row.reject("the rate of one phase needs a concurrency", "Fill it in");
    observation.metric = key == "decodetokenspers" ? Metric::tpot_s : Metric::ttft_s;
    observation.scale = traffic.concurrency * (observation.metric == Metric::ttft_s ? traffic.input.mean : 1);
    observation.reciprocal = true;
  } else if (!read_time_metric(key, observation)) {
    row.reject("unknown metric " + in_quotes(row.text("metric")),
               "Use output_tokens_per_s_total, ttft_ms, tpot_p99_ms or another that docs/predict.md lists");
  }
}

}  // namespace

std::vector<std::string> serving_columns() {
  std::vector<std::string> columns;
  for (const std::string_view name : split_words(
           "source_set engine engine_version gpu gpus tp pp ep dp attention_dp model weight_dtype kv_dtype load "
           "input_tokens output_tokens input_variation output_variation concurrency request_rate requests burstiness "
           "prefix_hit max_num_seqs max_num_batched_tokens spec_method spec_tokens accept_length disagg "
           "prefill_workers prefill_gpus prefill_tp prefill_pp prefill_ep prefill_attention_dp decode_workers "
           "decode_gpus metric value source date note command trust")) {
    columns.emplace_back(name);
  }
  return columns;
}

Observation read_serving_row(RowReader& row) {
  Deployment deployment = deployment_of_row(row);
  const std::string& source = row.text("source_set");
  const SourceHabits habits = habits_of(source, deployment.engine);
  Observation observation{.measured = row.number("value", 0, 1e11),
                          .credit = row.text("source").empty() ? source : row.text("source"),
                          .version = deployment.engine_version,
                          .trust = habits.trust * row.number("trust", 0, 1).value_or(1),
                          .case_key = row.case_key()};
  if (observation.measured == 0) observation.measured.reset();
  if (observation.credit.empty()) observation.credit = row.place().file;
  Traffic traffic = traffic_of_row(row);
  read_lengths(row, habits, traffic, observation);
  read_speculation(row, deployment, observation);
  check_request(deployment, traffic);
  check_engine(deployment);
  settle_expert_layout(row, traffic, deployment);
  if (!fit_memory(deployment, traffic.input.mean, traffic.output.mean).fits() ||
      (deployment.prefill && !fit_memory(prefill_pool_of(deployment), traffic.input.mean, 1).fits())) {
    deployment.memory_share = kFullMemoryShare;
  }
  read_metric(row, deployment, traffic, observation);
  const double year = software_year(row, deployment);
  observation.test =
      ServingTest{std::move(deployment), std::move(traffic), {habits.set_up.empty() ? source : habits.set_up, year}};
  return observation;
}

}  // namespace assay::predict
