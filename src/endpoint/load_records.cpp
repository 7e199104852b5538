#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "core/stats.hpp"
#include "endpoint/load.hpp"

namespace assay::endpoint {
namespace {

// The whole replies, and counts of the others.
struct Tally {
  std::size_t errors = 0;
  std::size_t timeouts = 0;
  std::size_t short_replies = 0;
  bool is_length_assumed = false;
  std::string first_problem;
  std::vector<double> input_tokens;
  std::vector<double> output_tokens;
  std::vector<double> ttft_s;
  std::vector<double> tpot_s;
  std::vector<double> latency_s;
  std::optional<double> cached_tokens;
  std::string_view untimed = "the replies are too short";  // Why a reply had no time per token.

  std::size_t failed() const { return errors + timeouts + short_replies; }

  void add(const Reply& reply, double asked) {
    const double tokens = reply.output_tokens;
    if (!reply.error.empty() || tokens < asked) {
      ++(reply.timed_out ? timeouts : reply.error.empty() ? short_replies : errors);
      if (first_problem.empty())
        first_problem = reply.error.empty() ? fmt::format("{} tokens of {}", tokens, asked) : reply.error;
      return;
    }
    if (reply.prompt_tokens) input_tokens.push_back(*reply.prompt_tokens);
    if (reply.cached_tokens) cached_tokens = cached_tokens.value_or(0) + *reply.cached_tokens;
    is_length_assumed = is_length_assumed || reply.is_length_assumed;
    output_tokens.push_back(tokens);
    ttft_s.push_back(reply.timing.first_token_s);
    latency_s.push_back(reply.total_s);
    if (reply.timing.time_per_token_s) tpot_s.push_back(*reply.timing.time_per_token_s);
    if (!reply.timing.problem.empty()) untimed = reply.timing.problem;
  }
};

double sum_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void set_mean_length(record::Conditions& conditions, record::condition::Key<double> field, double tokens) {
  if (tokens < 0x1p53 && tokens == std::floor(tokens)) return conditions.set(field, static_cast<std::int64_t>(tokens));
  conditions.set(field, tokens);
}

record::Record common_record(const Server& server, const Load& load, const LoadResult& result, const Tally& tally) {
  record::Record record;
  record.conditions = {{record::condition::kModel, server.model}, {record::condition::kConcurrency, load.concurrency}};
  if (!tally.input_tokens.empty())
    set_mean_length(record.conditions, record::condition::kInputTokens, mean(tally.input_tokens));
  set_mean_length(record.conditions, record::condition::kOutputTokens,
                  tally.output_tokens.empty() ? static_cast<double>(load.output_tokens) : mean(tally.output_tokens));
  record.subject.endpoint = server.address.base;
  record.probe = "endpoint";
  record.detail = {{record::detail::kRequestsOk, tally.ttft_s.size()},
                   {record::detail::kRequestsFailed, tally.failed()},
                   {record::detail::kErrors, tally.errors},
                   {record::detail::kTimeouts, tally.timeouts},
                   {record::detail::kShortReplies, tally.short_replies},
                   {record::detail::kCachedTokens, tally.cached_tokens},
                   {"api", server.use_chat ? "chat" : "completions"},
                   {record::detail::kDurationS, result.duration_s},
                   {record::detail::kClock, "unix"},
                   {record::detail::kStartS, result.start_unix_s},
                   {record::detail::kEndS, result.start_unix_s + result.duration_s}};
  return record;
}

class RecordList {
 public:
  RecordList(record::Record common, const Tally& tally) : common_(std::move(common)), tally_(tally) {}

  record::Record& add(record::Metric metric, std::optional<double> value, std::string_view unit) {
    record::Record& record = records_.emplace_back(common_);
    record.id = metric;
    record.unit = unit;
    record.value = value;
    if (tally_.failed() > 0) {
      if (value) record.detail.set(record::detail::kReported, *value);
      record.withhold(record::Status::faulted,
                      fmt::format("errors {}, timeouts {}, short replies {}; the first: {}", tally_.errors,
                                  tally_.timeouts, tally_.short_replies, tally_.first_problem));
    } else if (tally_.is_length_assumed && metric != record::Metric::serving_ttft) {
      record.withhold(record::Status::skipped,
                      "the server does not count tokens, and sent fewer chunks than were asked for, so the replies' "
                      "length is unknown");
    } else if (!value) {
      record.withhold(record::Status::skipped,
                      fmt::format("{}, so the time between tokens is unknown", tally_.untimed));
    }
    return record;
  }

  // For a rate, the slow end is the low one.
  void add_spread(record::Metric metric, const std::vector<double>& values, std::string_view unit) {
    const auto add_statistic = [&](const char* name, std::optional<double> value) -> record::Record& {
      record::Record& record = add(metric, value, unit);
      record.conditions.set(record::condition::kStatistic, name);
      return record;
    };
    if (values.empty()) {
      add_statistic("median", {});
      return;
    }
    const bool is_time = unit == "s";
    add_statistic("median", median(values)).samples.timed = values;
    add_statistic("mean", is_time ? mean(values) : 1 / mean(reciprocals(values)));
    add_statistic(is_time ? "p90" : "p10", quantile(values, is_time ? 0.9 : 0.1));
    add_statistic(is_time ? "p99" : "p1", quantile(values, is_time ? 0.99 : 0.01));
    add_statistic(is_time ? "max" : "min", quantile(values, is_time ? 1 : 0));
  }

  static std::vector<double> reciprocals(std::vector<double> values) {
    for (double& value : values) value = 1 / value;
    return values;
  }

  std::vector<record::Record> release() { return std::move(records_); }

 private:
  record::Record common_;
  const Tally& tally_;
  std::vector<record::Record> records_;
};

}  // namespace

std::vector<record::Record> load_records(const Server& server, const Load& load, const LoadResult& result) {
  Tally tally;
  for (const Reply& reply : result.replies) tally.add(reply, static_cast<double>(load.output_tokens));
  // A few replies that could not be timed do not move a median. Many would leave a biased sample.
  if (server.holds_tokens_back || 10 * tally.tpot_s.size() < 9 * tally.ttft_s.size()) tally.tpot_s.clear();
  if (server.holds_tokens_back)
    tally.untimed = "tokens are held back or hidden, and the rest arrive faster than they are made";
  RecordList list(common_record(server, load, result, tally), tally);
  const double generated = sum_of(tally.output_tokens);
  list.add(record::Metric::serving_output_throughput, generated / result.duration_s, "token/s");
  if (!tally.input_tokens.empty()) {
    list.add(record::Metric::serving_total_throughput, (generated + sum_of(tally.input_tokens)) / result.duration_s,
             "token/s");
  }
  list.add_spread(record::Metric::serving_ttft, tally.ttft_s, "s");
  if (load.output_tokens > 1) {
    list.add_spread(record::Metric::serving_user_throughput, RecordList::reciprocals(tally.tpot_s), "token/s");
    list.add_spread(record::Metric::serving_tpot, tally.tpot_s, "s");
  }
  list.add_spread(record::Metric::serving_latency, tally.latency_s, "s");
  return list.release();
}

}  // namespace assay::endpoint
