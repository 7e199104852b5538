#include "endpoint/reply.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay::endpoint {
namespace {

constexpr std::size_t kLongestEventBytes = std::size_t{4} << 20;
constexpr std::size_t kHeadBytes = 8192;
constexpr std::size_t kMostChunks = std::size_t{1} << 23;

Json parse_or_null(std::string_view text) {
  try {
    return parse_json(text, {});
  } catch (const InputError&) {
    return {};
  }
}

// Text may also come as a list of parts, or as a call of a tool.
std::size_t bytes_at(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  if (value.is_string()) return value.get_ref<const std::string&>().size();
  return value.is_array() && !value.empty() ? dump_json(value).size() : 0;
}

Chunk chunk_of(const Json& choice, double time_s) {
  const Json& delta = member(choice, "delta");
  // Some servers give the same reasoning under both names.
  const std::size_t reasoning_bytes = std::max(bytes_at(delta, "reasoning_content"), bytes_at(delta, "reasoning"));
  return {.time_s = time_s,
          .text_bytes =
              bytes_at(choice, "text") + bytes_at(delta, "content") + bytes_at(delta, "tool_calls") + reasoning_bytes,
          .is_reasoning = reasoning_bytes > 0,
          .is_final = !text_at(choice, "finish_reason").empty()};
}

}  // namespace

Reply ReplyReader::finish(double asked_tokens) const {
  Reply reply = reply_;
  const auto with_text = std::ranges::count_if(chunks_, [](const Chunk& chunk) { return chunk.text_bytes > 0; });
  if (!chunks_.empty())
    reply.output_tokens = completion_tokens_.value_or(reached_limit_ ? asked_tokens : static_cast<double>(with_text));
  // The limit may have been a lower one of the server's own.
  constexpr double kLeastChunksPerToken = 0.95;
  reply.is_length_assumed =
      !completion_tokens_ && static_cast<double>(chunks_.size()) < kLeastChunksPerToken * reply.output_tokens;
  reply.timing = time_stream(chunks_, reply.output_tokens, reasoning_tokens_);
  return reply;
}

bool ReplyReader::add(std::string_view bytes, double time_s) {
  head_ += bytes.substr(0, kHeadBytes - head_.size());

  for (std::size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    const std::string_view line = unfinished_.append(bytes, 0, end);
    if (line.starts_with("data:")) read_event(trim(line.substr(5)), time_s);
    if (line.starts_with("error:")) reply_.error = error_message_of(line.substr(6));
    unfinished_.clear();
    bytes.remove_prefix(end + 1);
  }
  unfinished_ += bytes;
  if (unfinished_.size() > kLongestEventBytes) reply_.error = "the server sent an event longer than 4 MiB";
  if (chunks_.size() > kMostChunks) reply_.error = "the reply has more than 8 million chunks";
  return reply_.error.empty();
}

void ReplyReader::read_event(std::string_view data, double time_s) {
  if (data == "[DONE]") reply_.finished = saw_end_marker_ = true;
  if (data == "[DONE]" || data.empty()) return;
  const Json event = parse_or_null(data);
  if (!event.is_object()) reply_.error = "the server sent an event that is not a JSON object";
  if (!member(event, "error").is_null() || text_at(event, "object") == "error") reply_.error = error_message_of(data);
  const Json& usage = member(event, "usage");
  if (usage.is_object()) {
    reply_.prompt_tokens = number_at(usage, "prompt_tokens");
    completion_tokens_ = number_at(usage, "completion_tokens");
    reasoning_tokens_ = number_at(member(usage, "completion_tokens_details"), "reasoning_tokens").value_or(0);
    if (const auto cached = number_at(member(usage, "prompt_tokens_details"), "cached_tokens"))
      reply_.cached_tokens = cached;
  }
  // llama.cpp's.
  if (const auto cached = number_at(member(event, "timings"), "cache_n")) reply_.cached_tokens = cached;
  const Json& choices = member(event, "choices");
  if (!choices.is_array() || choices.empty()) return;
  Chunk chunk = chunk_of(choices[0], time_s);
  chunk.tokens_so_far = number_at(usage, "completion_tokens");
  // A chat reply's first event names only the role. Some servers name it in every event.
  const bool is_role = !saw_role_ && !text_at(member(choices[0], "delta"), "role").empty();
  saw_role_ = saw_role_ || is_role;
  if (!is_role || chunk.text_bytes > 0 || chunk.is_final) chunks_.push_back(chunk);
  reply_.finished = reply_.finished || chunk.is_final;
  reached_limit_ = reached_limit_ || text_at(choices[0], "finish_reason") == "length";
}

std::string error_message_of(std::string_view body) {
  const Json parsed = parse_or_null(body);
  for (const std::string& message : {text_at(member(parsed, "error"), "message"), text_at(parsed, "error"),
                                     text_at(parsed, "message"), text_at(parsed, "detail")}) {
    if (!message.empty()) return message;
  }
  return trim(body).empty() ? "no message" : std::string(trim(body));
}

}  // namespace assay::endpoint
