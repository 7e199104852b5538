#include <gmock/gmock.h>
#include <sys/resource.h>

#include <atomic>
#include <latch>
#include <mutex>
#include <set>

#include "core/text.hpp"
#include "endpoint/load.hpp"
#include "endpoint/scripted_server.hpp"
#include "support/errors.hpp"

namespace assay::endpoint {
namespace {

using test::ScriptedServer;
using testing::HasSubstr;
using testing::Not;
using Exchange = ScriptedServer::Exchange;

const std::string kTokenEvent = "data: {\"choices\":[{\"text\":\"a\"}]}\n\n";

// Counts two tokens a word, and three of its own.
void complete(const Exchange& exchange, int tokens) {
  const std::size_t prompt_tokens = 2 * split_words(text_at(exchange.body, "prompt")).size() + 3;
  const Json usage = {{"usage", {{"prompt_tokens", prompt_tokens}, {"completion_tokens", tokens}}}};
  std::string events;
  for (int i = 0; i < tokens; ++i) events += kTokenEvent;
  exchange.start(200);
  exchange.send(events + "data: " + dump_json(usage) + "\n\ndata: [DONE]\n\n");
}

Server server_at(const ScriptedServer& scripted, double timeout_s = 30) {
  return {.address = parse_address(scripted.url()),
          .http = {.api_key = "sk-secret", .bypass_proxy = true, .timeout_s = timeout_s},
          .model = "m"};
}

class EndpointTest : public testing::Test {
  void SetUp() override {
    try {
      const HttpClient client({});
    } catch (const Unavailable& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

TEST(EndpointAddress, TakesAnyOfAServersUrls) {
  for (const char* url : {"http://h:8000", "http://h:8000/", "HTTP://h:8000/v1/", "http://h:8000/v1/completions",
                          "http://h:8000/v1/chat/completions?key=1"}) {
    EXPECT_EQ(parse_address(url).base, "http://h:8000/v1");
  }
  EXPECT_FALSE(parse_address("http://127.example.com").is_loopback);
  for (const char* url : {"h:8000", "ftp://h", "http://", "http://user:secret@h", "http://h/a b"}) {
    const std::string error = test::input_error_of([&] { parse_address(url); });
    EXPECT_THAT(error, testing::StartsWith("URL"));
    EXPECT_THAT(error, Not(HasSubstr("secret")));
  }
}

TEST(EndpointReply, TimesTextAndNotTheRole) {
  ReplyReader reader;
  reader.add("data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\r\n\r\n: ping\n", 0.1);
  reader.add(kTokenEvent.substr(0, 9), 0.2);
  reader.add(kTokenEvent.substr(9), 0.5);
  reader.add(kTokenEvent, 0.75);
  reader.add(kTokenEvent, 1);
  EXPECT_EQ(reader.finish(3).timing.first_token_s, 0.5);
  EXPECT_DOUBLE_EQ(reader.finish(3).timing.time_per_token_s.value(), 0.25);
}

TEST(EndpointReply, ReadsReasoningEmptyChunksAndTheCache) {
  ReplyReader reader;
  const auto send = [&](const std::string& event, double time_s) { reader.add("data: " + event + "\n\n", time_s); };
  send(R"({"choices":[{"delta":{"role":"assistant"}}]})", 0.1);
  send(R"({"choices":[{"delta":{"role":"assistant","content":""}}]})", 1);
  send(R"({"choices":[{"delta":{}}]})", 2);
  send(R"({"choices":[{"delta":{"reasoning":"so","reasoning_content":"so"}}]})", 3);
  send(R"({"choices":[{"delta":{"content":"yes"},"finish_reason":"length"}]})", 4);
  send(R"({"choices":[],"usage":{"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":16}}})", 9);
  const Reply reply = reader.finish(4);
  EXPECT_EQ(reply.timing.first_token_s, 1);
  EXPECT_EQ(reply.timing.time_per_token_s, 1);
  EXPECT_EQ(reply.cached_tokens, 16);
}

TEST(EndpointRecords, GiveNoRateForAReplyThatMayHaveMetTheServersOwnLimit) {
  for (const int chunks : {50, 128}) {
    ReplyReader reader;
    for (int i = 0; i < chunks; ++i) reader.add("data: {\"choices\":[{\"text\":\" word\"}]}\n\n", 0.025 * (i + 1));
    reader.add("data: {\"choices\":[{\"finish_reason\":\"length\"}]}\n\n", 0.025 * chunks);
    const LoadResult result{.replies = {reader.finish(128)}, .duration_s = 0.025 * chunks};
    for (const record::Record& record : load_records({}, {128, 1, 1}, result))
      EXPECT_EQ(record.has_figure(), chunks == 128 || record.id == record::Metric::serving_ttft) << record.id.text();
  }
}

TEST(EndpointRecords, GiveRatesAndPercentiles) {
  LoadResult result{.duration_s = 4};
  for (const double first_s : {0.1, 0.2, 0.6}) {
    result.replies.push_back({.finished = true, .prompt_tokens = 100, .output_tokens = 20, .timing = {first_s, 0.02}});
  }
  const std::vector<record::Record> records = load_records({}, {20, 1, 3}, result);
  const auto value = [&](record::Metric id, const record::Conditions& conditions) {
    return record::select_records(records, id, conditions).at(0)->value.value();
  };
  EXPECT_DOUBLE_EQ(value(record::Metric::serving_output_throughput, {{record::condition::kInputTokens, 100}}), 15);
  EXPECT_DOUBLE_EQ(value(record::Metric::serving_total_throughput, {{record::condition::kOutputTokens, 20}}), 90);
  EXPECT_DOUBLE_EQ(value(record::Metric::serving_ttft, {{record::condition::kStatistic, "median"}}), 0.2);
  EXPECT_DOUBLE_EQ(value(record::Metric::serving_ttft, {{record::condition::kStatistic, "p90"}}), 0.52);
  EXPECT_NEAR(value(record::Metric::serving_user_throughput, {{record::condition::kStatistic, "mean"}}), 50, 1e-9);
  EXPECT_FALSE(records[0].detail[record::detail::kCachedTokens]);
  const std::vector<record::Record> withheld = load_records({.holds_tokens_back = true}, {20, 1, 3}, result);
  EXPECT_THAT(record::select_records(withheld, record::Metric::serving_tpot).at(0)->reason, HasSubstr("held back"));
}

TEST_F(EndpointTest, FitsThePromptAndDropsWhatTheServerRefuses) {
  const ScriptedServer scripted([](const Exchange& exchange) {
    if (exchange.body.contains("ignore_eos")) return exchange.start(400);
    complete(exchange, 1);
  });
  Server server = server_at(scripted);
  get_acquainted(server, 203);
  EXPECT_EQ(server.prompt_words, 100);
  EXPECT_FALSE(server.send_ignore_eos);
}

TEST_F(EndpointTest, KeepsEveryUserInFlightWithItsOwnPrompt) {
  std::latch all_arrived(6);
  std::mutex mutex;
  std::set<std::string> prompts;
  const ScriptedServer scripted([&](const Exchange& exchange) {
    {
      const std::scoped_lock lock(mutex);
      prompts.insert(text_at(exchange.body, "prompt"));
    }
    all_arrived.arrive_and_wait();
    complete(exchange, 4);
  });
  Server server = server_at(scripted);
  server.prompt_words = 12;
  const Load load{4, 6, 6};
  EXPECT_EQ(load_records(server, load, apply_load(server, load))[0].detail.json()["requests_ok"], 6);
  EXPECT_EQ(prompts.size(), 6U);
}

TEST_F(EndpointTest, CountsEachKindOfFailureAndHidesTheKey) {
  std::atomic<int> turn = 0;
  const ScriptedServer scripted([&](const Exchange& exchange) {
    const int mine = turn++;
    if (mine >= 3) return complete(exchange, mine == 3 ? 2 : 4);
    exchange.start(mine == 0 ? 500 : 200);
    exchange.send(mine == 0 ? exchange.head : mine == 1 ? kTokenEvent : "data: {\"error\":{\"message\":\"full\"}}\n\n");
  });
  const Server server = server_at(scripted);
  const Load load{4, 1, 5};
  const std::vector<record::Record> records = load_records(server, load, apply_load(server, load));
  EXPECT_EQ(records[0].detail.json()["errors"], 3);
  EXPECT_EQ(records[0].detail.json()["short_replies"], 1);
  EXPECT_EQ(records[0].detail.json()["requests_ok"], 1);
  EXPECT_TRUE(std::ranges::none_of(records, &record::Record::has_figure));
  EXPECT_THAT(records[0].reason, HasSubstr("Bearer [key]"));
  EXPECT_THAT(dump_json(to_json(records)), Not(HasSubstr("sk-secret")));
}

TEST_F(EndpointTest, CountsATimeout) {
  const ScriptedServer scripted([](const Exchange& exchange) { exchange.stall(); });
  const Server server = server_at(scripted, 0.05);
  EXPECT_EQ(load_records(server, {4, 1, 1}, apply_load(server, {4, 1, 1}))[0].detail.json()["timeouts"], 1);
}

TEST_F(EndpointTest, AsksWhichOfSeveralModels) {
  const ScriptedServer scripted([](const Exchange& exchange) {
    exchange.start(200);
    exchange.send(R"({"data":[{"id":"a"},{"id":"b"}]})");
  });
  Server server = server_at(scripted);
  server.model.clear();
  EXPECT_THAT(test::input_error_of([&] { get_acquainted(server, 8); }), HasSubstr("a, b. Name one with --model"));
}

// Answers once on each connection, which it says that it keeps, and drops the next request.
void answer_once(const Exchange& exchange) {
  const std::string body = kTokenEvent + "data: [DONE]\n\n";
  exchange.send("HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body);
  exchange.stall();
}

TEST_F(EndpointTest, CountsEveryRequestThatIsDroppedOnAKeptConnection) {
  const ScriptedServer scripted(answer_once);
  const Server server = server_at(scripted);
  const Load load{1, 1, 20};
  const record::Record first = load_records(server, load, apply_load(server, load))[0];
  EXPECT_EQ(first.detail[record::detail::kErrors], 10);
  EXPECT_THAT(first.reason, HasSubstr("dropped the connection"));
}

TEST_F(EndpointTest, AServerThatNeverKeepsAConnectionLosesNothing) {
  const ScriptedServer scripted(answer_once);
  Server server = server_at(scripted);
  get_acquainted(server, 8);
  const Load load{1, 1, 20};
  EXPECT_EQ(load_records(server, load, apply_load(server, load))[0].detail[record::detail::kRequestsOk], 20);
}

TEST_F(EndpointTest, AServerThatClosesAtOnceIsNotTrustedToKeepAConnection) {
  const ScriptedServer scripted([](const Exchange& exchange) {
    const std::string body = kTokenEvent + "data: [DONE]\n\n";
    const std::string reply = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
    // Held back, so that it arrives together with the close.
    send(exchange.socket, reply.data(), reply.size(), MSG_NOSIGNAL | MSG_MORE);
  });
  Server server = server_at(scripted);
  get_acquainted(server, 8);
  EXPECT_FALSE(server.http.keeps_connection);
}

TEST(EndpointLoad, RaisesTheLimitOnOpenFiles) {
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  rlimit limit{100, usual.rlim_max};
  setrlimit(RLIMIT_NOFILE, &limit);
  make_room_for(64);
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_GE(limit.rlim_cur, 3U * 64);
  EXPECT_THROW(make_room_for(std::int64_t{1} << 40), Unavailable);
}

TEST_F(EndpointTest, ReportsAServerThatNeverAnswers) {
  const test::ScriptedServer server([](const test::ScriptedServer::Exchange&) {});
  HttpClient client({.bypass_proxy = true, .timeout_s = 20});
  EXPECT_NE(client.exchange(server.url(), "{}", [](std::string_view) { return true; }).error, "");
}

}  // namespace
}  // namespace assay::endpoint
