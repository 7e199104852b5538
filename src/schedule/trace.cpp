#include "schedule/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <fstream>
#include <utility>

#include "core/csv.hpp"
#include "core/encoding.hpp"
#include "core/file.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace assay::schedule {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxPrefixIds = 500'000'000;
constexpr double kLongestTraceSeconds = 3.2e8;

const std::vector<std::string> kTimeColumns = {"arrival_s", "arrival_ms", "timestamp"};
const std::vector<std::string> kInputColumns = {"ContextTokens", "Request tokens", "input_tokens", "input_length"};
const std::vector<std::string> kOutputColumns = {"GeneratedTokens", "Response tokens", "output_tokens",
                                                 "output_length"};

// Seconds since 1970 for "2023-11-16 18:17:03.98", with or without a T and a zone.
std::optional<double> seconds_of_date(const std::string& text) {
  const char* rest = text.c_str();
  std::tm fields{};
  for (const char* format : {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d %H:%M:%S"}) {
    rest = strptime(text.c_str(), format, &fields);
    if (rest != nullptr) break;
  }
  if (rest == nullptr) return std::nullopt;
  const std::chrono::year_month_day day(std::chrono::year(fields.tm_year + 1900), std::chrono::month(fields.tm_mon + 1),
                                        std::chrono::day(fields.tm_mday));
  if (!day.ok()) return std::nullopt;
  double seconds = std::chrono::sys_days(day).time_since_epoch().count() * 86400.0 + fields.tm_hour * 3600 +
                   fields.tm_min * 60 + fields.tm_sec;
  if (*rest == '.' || *rest == ',') {
    double place = 0.1;
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) {
      seconds += (*rest - '0') * place;
      place /= 10;
    }
  }
  if (*rest == '\0') return seconds;
  rest = strptime(rest, " %z", &fields);
  return rest != nullptr && *rest == '\0' ? std::optional(seconds - fields.tm_gmtoff) : std::nullopt;
}

// The seconds in one unit of a time since 1970, which its size gives away. Nothing for a time of any other size.
std::optional<double> epoch_unit_s(double time) {
  for (const double unit_s : {1.0, 1e-3, 1e-6, 1e-9}) {
    if (time * unit_s >= 1e9 && time * unit_s < 4e9) return unit_s;
  }
  return std::nullopt;
}

class TraceReader {
 public:
  explicit TraceReader(const std::string& file) : trace_{.file = file} {}

  // Whole lines, through normalise_text.
  void read(std::string_view text) {
    if (trace_.format.empty() && trim(text).starts_with('{')) trace_.format = "mooncake";
    if (trace_.format.empty() && trim(text).starts_with('[') && contains(text, "\"input_length\""))
      throw InputError({trace_.file}, "this is one JSON array", "Write a request a line, as `jq -c '.[]'` does");
    if (trace_.format == "mooncake") {
      read_json_lines(text);
    } else if (!trim(text).empty()) {
      read_csv(text);
    }
    first_line_ += std::ranges::count(text, '\n');
  }

  Trace finish() {
    std::vector<Request>& requests = trace_.workload.requests;
    if (requests.empty()) {
      throw InputError({trace_.file}, "this trace has no request with both a prompt and a reply",
                       "Give an Azure, BurstGPT or Mooncake trace");
    }
    if (!std::ranges::is_sorted(requests, {}, &Request::arrival_s))
      std::ranges::stable_sort(requests, {}, &Request::arrival_s);
    const double start_s = requests.front().arrival_s;
    for (Request& request : requests) request.arrival_s -= start_s;
    trace_.longest =
        std::ranges::max(requests, {}, [](const Request& one) { return one.input_tokens + one.output_tokens; });
    return std::move(trace_);
  }

 private:
  void read_csv(std::string_view text) {
    if (trace_.format.empty()) {
      std::vector<std::string> known = kTimeColumns;
      for (const auto* names : {&kInputColumns, &kOutputColumns})
        known.insert(known.end(), names->begin(), names->end());
      table_ = parse_csv(text, trace_.file, known);
      trace_.format = table_.find_column({"Request tokens"}) ? "burstgpt" : "azure";
    } else {
      parse_next_csv_rows(text, first_line_, table_);
    }
    const std::size_t time = table_.column(kTimeColumns);
    const std::size_t input = table_.column(kInputColumns);
    const std::size_t output = table_.column(kOutputColumns);
    for (const CsvRow& row : table_.rows)
      add(row.line, time_in(row, time), table_.number(row, input), table_.number(row, output));
  }

  // The first request settles the unit.
  double to_seconds(double time, double usual_unit_s) {
    if (!unit_s_) unit_s_ = epoch_unit_s(time).value_or(usual_unit_s);
    return time * *unit_s_;
  }

  std::optional<double> time_in(const CsvRow& row, std::size_t column) {
    const std::string& cell = row.cells[column];
    if (cell.find_first_of(":/") == std::string::npos) {
      const std::optional<double> time = table_.number(row, column);
      if (!time) return std::nullopt;
      if (unit_s_) return *time * *unit_s_;
      const std::string name = name_key(table_.header.cells[column]);
      if (name == "timestamp" && table_.find_column({"input_length"}) && !epoch_unit_s(*time)) {
        throw InputError({trace_.file, table_.header.line},
                         "these are Mooncake's columns, so the times may be seconds or milliseconds",
                         "Rename timestamp to arrival_s or arrival_ms");
      }
      return to_seconds(*time, name == "arrivalms" ? 1e-3 : 1);
    }
    if (const std::optional<double> seconds = seconds_of_date(cell)) return seconds;
    throw InputError({trace_.file, row.line}, in_quotes(cell) + " is not a time",
                     "Write seconds, or the year first and the time to the second, as in 2023-11-16 18:17:03.98");
  }

  void read_json_lines(std::string_view text) {
    std::size_t line = first_line_;
    for (const std::string_view content : split(text, '\n')) {
      if (!trim(content).empty()) read_json_line(parse_json(content, {trace_.file, line}), line);
      ++line;
    }
  }

  std::optional<double> number_in(const Json& object, std::string_view key, std::size_t line) const {
    const Json& value = member(object, key);
    if (value.is_null()) return std::nullopt;
    if (value.is_number()) return value.get<double>();
    if (value.is_string()) {
      if (const auto number = parse_number(value.get_ref<const std::string&>())) return number;
    }
    throw InputError({trace_.file, line}, fmt::format("{} is not a number", key), "Write digits only");
  }

  void read_json_line(const Json& object, std::size_t line) {
    const std::optional<double> time = number_in(object, "timestamp", line);
    Request* request = add(line, time ? std::optional(to_seconds(*time, 1e-3)) : std::nullopt,
                           number_in(object, "input_length", line), number_in(object, "output_length", line));
    const Json& ids = member(object, "hash_ids");
    if (request == nullptr || ids.is_null()) return;
    Workload& workload = trace_.workload;
    const std::size_t whole_blocks = request->input_tokens / workload.prefix_block_tokens;
    if (!ids.is_array() || !std::ranges::all_of(ids, &Json::is_number_integer))
      throw InputError({trace_.file, line}, "hash_ids is not a list of whole numbers", "Correct or remove it");
    if (ids.size() > whole_blocks + 1) {
      throw InputError({trace_.file, line},
                       fmt::format("{} hash_ids are too many for {} tokens", ids.size(), request->input_tokens),
                       fmt::format("Give one id for each block of {} tokens", workload.prefix_block_tokens));
    }
    if (workload.prefix_ids.size() > kMaxPrefixIds)
      throw InputError({trace_.file, line}, fmt::format("past the limit of {} ids", kMaxPrefixIds), "Split the trace");
    request->first_prefix_id = workload.prefix_ids.size();
    request->prefix_id_count = std::min(ids.size(), whole_blocks);
    for (std::size_t index = 0; index < request->prefix_id_count; ++index) {
      // A cache holds so few ids at once that two wide hashes almost never meet in 32 bits.
      const auto id = ids[index].get<std::uint64_t>();
      workload.prefix_ids.push_back(id + (id >> 32) * 0x9E3779B9U);
    }
  }

  std::int32_t tokens_in(std::size_t line, std::string_view what, std::optional<double> count) const {
    if (count && *count >= 0 && *count <= kMaxRequestTokens && *count == std::floor(*count)) return *count;
    throw InputError({trace_.file, line},
                     fmt::format("the {} length is {}", what, count ? fmt::format("{}", *count) : "missing"),
                     fmt::format("Write a whole number of tokens from 0 to {}", kMaxRequestTokens));
  }

  // Nothing for a request that failed.
  Request* add(std::size_t line, std::optional<double> time_s, std::optional<double> input,
               std::optional<double> output) {
    if (!time_s) throw InputError({trace_.file, line}, "the timestamp is missing", "Write it as a number");
    const Request request{*time_s, tokens_in(line, "input", input), tokens_in(line, "output", output)};
    std::vector<Request>& requests = trace_.workload.requests;
    if (!requests.empty() && std::abs(*time_s - requests.front().arrival_s) > kLongestTraceSeconds) {
      throw InputError({trace_.file, line}, "this request is more than ten years from the first",
                       "Write every time in one form: seconds or dates in CSV, and milliseconds in JSON");
    }
    if (std::ssize(requests) == kMaxRequests)
      throw InputError({trace_.file, line}, fmt::format("past the limit of {} requests", kMaxRequests), "Split it");
    if (request.input_tokens > 0 && request.output_tokens > 0) return &requests.emplace_back(request);
    ++trace_.failed_requests;
    return nullptr;
  }

  Trace trace_;
  CsvTable table_;
  std::optional<double> unit_s_;  // Of the times that are numbers.
  std::size_t first_line_ = 1;
};

}  // namespace

Trace parse_trace(std::string_view bytes, const std::string& file) {
  TraceReader reader(file);
  reader.read(normalise_text(std::string(bytes)));
  return reader.finish();
}

Trace read_trace(const std::filesystem::path& path) {
  const std::string file = path.string();
  std::error_code no_size;
  std::ifstream stream(path, std::ios::binary);
  if (!stream || std::filesystem::is_directory(path, no_size)) return parse_trace(read_file(path), file);

  TraceReader reader(file);
  std::string unread;
  for (bool is_first_piece = true; stream;) {
    const std::size_t held = unread.size();
    if (held > kPieceBytes) throw InputError({file}, "a line is longer than 1 MiB", "Check that this is a trace");
    unread.resize(held + kPieceBytes);
    stream.read(unread.data() + held, kPieceBytes);
    unread.resize(held + stream.gcount());
    // UTF-16's lines do not end at a byte, so such a file is read whole.
    if (std::exchange(is_first_piece, false) && unread.substr(0, 8).find('\0') != std::string::npos)
      return parse_trace(read_file(path), file);
    const std::size_t length = stream ? unread.rfind(contains(unread, "\n") ? '\n' : '\r') + 1 : unread.size();
    reader.read(normalise_text(unread.substr(0, length)));
    unread.erase(0, length);
  }
  if (stream.bad()) throw InputError({file}, "cannot read it: " + system_error_text(), "Check the file");
  return reader.finish();
}

}  // namespace assay::schedule
