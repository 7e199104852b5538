#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"
#include "endpoint/stream_timing.hpp"

namespace assay::endpoint {

// What one streamed request gave. Times are from the moment that it was sent.
struct Reply {
  long http_status = 0;
  std::string error;
  bool timed_out = false;
  bool was_dropped = false;  // The server closed a kept connection instead of answering.
  bool opened_connection = false;
  bool finished = false;
  std::optional<double> prompt_tokens;  // As the server counts them.
  std::optional<double> cached_tokens;
  double output_tokens = 0;
  bool is_length_assumed = false;  // Neither a count nor the chunks bear out `output_tokens`.
  StreamTiming timing;
  double total_s = 0;
};

// Reads server-sent events from the completions or the chat API.
class ReplyReader {
 public:
  // False once the stream is not worth reading further.
  bool add(std::string_view bytes, double time_s);
  // The start of the body, for an error that is not an event.
  const std::string& head() const { return head_; }
  bool saw_end_marker() const { return saw_end_marker_; }

  // A server that sends no usage and says that it stopped at a limit is taken to mean `asked_tokens`.
  Reply finish(double asked_tokens) const;

 private:
  void read_event(std::string_view data, double time_s);

  Reply reply_;
  std::vector<Chunk> chunks_;
  std::optional<double> completion_tokens_;
  double reasoning_tokens_ = 0;
  bool reached_limit_ = false;
  bool saw_role_ = false;
  std::string unfinished_;
  std::string head_;
  bool saw_end_marker_ = false;
};

// The message in any of the shapes that servers give their errors.
std::string error_message_of(std::string_view body);

}  // namespace assay::endpoint
