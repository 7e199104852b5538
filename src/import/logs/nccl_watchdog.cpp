// A job's log, for the collectives that PyTorch's NCCL watchdog gave up on. Every waiting rank reports the same
// collective, often twice, so a timeout is counted once and its ranks are listed.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/text.hpp"
#include "import/format.hpp"
#include "import/indexed_text.hpp"
#include "import/logs/event_log.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

constexpr std::size_t kMostListedRanks = 4096;

struct NcclComplaint {
  std::string_view text;
  health::Severity severity;
  std::string_view meaning;
};

// A rank also reports a network error when its peer has died of something else, so those are only doubts.
constexpr auto kNcclComplaints = std::to_array<NcclComplaint>({
    {"Got CQE with error", health::Severity::fault, "an RDMA transfer ended in a network error"},
    {"completed with error", health::Severity::fault, "an RDMA transfer ended in a network error"},
    {"fatal event", health::Severity::fault, "a network port had a fatal error"},
    {"catastrophic error", health::Severity::fault, "a network port had a fatal error"},
    {"Got completion", health::Severity::fault, "an RDMA transfer ended in a network error"},
    {"async error event", health::Severity::doubt, "a network port had an error"},
    {"port error", health::Severity::doubt, "a network port went down"},
    {"Call to ibv_modify_qp failed", health::Severity::doubt, "NCCL could not connect over the network"},
    {"ncclRemoteError", health::Severity::doubt, "NCCL reports a network error, or a rank that exited"},
    {"there was a network error", health::Severity::doubt, "NCCL reports a network error, or a rank that exited"},
    {"Connection closed by remote peer", health::Severity::doubt,
     "NCCL reports a network error, or a rank that exited"},
    {"Connection reset by peer", health::Severity::doubt, "NCCL reports a network error, or a rank that exited"},
    {"Connection timed out", health::Severity::doubt, "NCCL could not connect over the network"},
    {"No route to host", health::Severity::doubt, "NCCL could not connect over the network"},
    {"Network is unreachable", health::Severity::doubt, "NCCL could not connect over the network"},
    {"communicator was aborted", health::Severity::doubt, "the job died of an NCCL error"},
    {"Cuda failure", health::Severity::doubt, "the job died of an NCCL error"},
    {"ncclSystemError", health::Severity::doubt, "the job died of an NCCL error"},
    {"ncclUnhandledCudaError", health::Severity::doubt, "the job died of an NCCL error"},
    {"ncclInternalError", health::Severity::doubt, "the job died of an NCCL error"},
    {"NCCL error", health::Severity::doubt, "the job died of an NCCL error"},
});

bool tells_of_nccl_error(const IndexedText& text) {
  return text.holds("NCCL WARN") || text.holds("NCCL error") || text.holds("NCCL communicator") ||
         (begins(text.view(), "nccl") && text.holds("Error: "));
}

std::optional<health::Finding> finding_in_job_line(const IndexedText& text) {
  if (text.holds("ChildFailedError"))
    return health::make_finding(health::FindingKind::test_failed, health::Severity::doubt, "a rank of the job died");
  if (!tells_of_nccl_error(text)) return std::nullopt;
  for (const NcclComplaint& complaint : kNcclComplaints) {
    if (!text.holds(complaint.text) || (complaint.text == "fatal event" && text.holds("non-fatal"))) continue;
    return health::make_finding(health::FindingKind::nccl_error, complaint.severity, complaint.meaning);
  }
  // Plugins warn of transports that they merely lack, so only NCCL's own two count here.
  const bool is_of_network = text.holds("WARN NET/IB") || text.holds("WARN NET/Socket") || text.holds("WARN socket");
  if (!is_of_network || !(text.holds("rror") || text.holds("fail") || text.holds("timed out"))) return std::nullopt;
  return health::make_finding(health::FindingKind::nccl_error, health::Severity::doubt, "NCCL reports a network error");
}

bool is_nccl_job_line(const Line& line) {
  if (begins(line.text, "nccl") && finding_in_job_line(IndexedText(line.text))) return true;
  return contains(line.text, "NCCL") &&
         IndexedText(line.text).holds_any("NCCL error", " NCCL INFO ", " NCCL WARN ", "WorkNCCL(",
                                          "NCCL communicator was aborted", "ProcessGroupNCCL");
}

class WatchdogReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    const IndexedText text(line.text);
    if (!line.has_dmesg_stamp) log_.cover(line);
    if (const auto finding = finding_in_job_line(text)) log_.count_finding(*finding, line);
    if (text.holds("Watchdog caught collective operation timeout") ||
        text.holds("Caught collective operation timeout")) {
      read_timeout(line, until(after(line.text, "OpType="), ",)"), leading_integer(after(line.text, "SeqNum=")));
    } else if (text.holds("Heartbeat monitor timed out") || text.holds("watchdog got stuck")) {
      read_timeout(line, "heartbeat", {});
    } else if (text.holds("Timeout at NCCL work:") || text.holds("detected by watchdog at work:")) {
      read_follow_up(line);
    } else if (last_ != nullptr && line.text.starts_with('[') && text.holds("but didn't join collective")) {
      for (const std::string_view rank : split(until(line.text.substr(1), "]"), ',')) list_rank(last_->lagging, rank);
    }
  }

  void finish() override {
    const bool is_other_tools = std::ranges::any_of(out.collector->records(), [](const record::Record& record) {
      return record.id.group() == record::Group::nccl || record.id.group() == record::Group::serving;
    });
    if (log_.events().empty() && is_other_tools) return;
    for (auto& [kind, event] : log_.events()) {
      if (event.record.id != record::Metric::event_nccl_timeout) continue;
      const Timeout& timeout = timeouts_[kind];
      event.record.detail.note("reporting_ranks", timeout.reporting);
      event.record.detail.set(record::detail::kLaggingRanks,
                              std::vector(timeout.lagging.begin(), timeout.lagging.end()));
      event.record.detail.set(record::detail::kSizeMismatch, timeout.size_mismatch);
      event.record.detail.note("lines", event.count);
      event.count = 1;
    }
    log_.add_records(record::Metric::log_nccl, out);
  }

 private:
  struct Timeout {
    std::set<std::int64_t> reporting;
    std::set<std::int64_t> lagging;
    std::optional<std::int64_t> elements;
    bool size_mismatch = false;  // Ranks that disagree on a collective's size point to the job, not the network.
  };

  static void list_rank(std::set<std::int64_t>& ranks, std::string_view text) {
    const std::optional<std::int64_t> rank = leading_integer(strip_blanks(text));
    if (rank && ranks.size() < kMostListedRanks) ranks.insert(*rank);
  }

  static std::string kind_of(std::optional<std::int64_t> sequence) {
    return std::to_string(sequence.value_or(-1)) + " ";
  }

  void read_timeout(const Line& line, std::string_view operation, std::optional<std::int64_t> sequence) {
    const std::string kind = kind_of(sequence) + std::string(operation.substr(0, 64));
    record::Record& record = log_.count(kind, line);
    if (!log_.events().contains(kind)) return;
    if (record.id.empty()) {
      record.id = record::Metric::event_nccl_timeout;
      set_text(record.conditions, record::condition::kOperation, operation);
      if (sequence) record.conditions.set(record::condition::kSequence, *sequence);
      note_number(record.detail, "timeout_s", scaled(leading_number(after(line.text, "Timeout(ms)=")), 1e-3));
    }
    last_ = &timeouts_[kind];
    list_rank(last_->reporting, after(line.text, "Rank "));
    const std::optional<std::int64_t> elements = leading_integer(after(line.text, "NumelIn="));
    if (elements && last_->elements && elements != last_->elements) last_->size_mismatch = true;
    if (elements) last_->elements = elements;
  }

  // These lines follow a timeout that is already counted, unless the log has lost that line.
  void read_follow_up(const Line& line) {
    const std::optional<std::int64_t> sequence = leading_integer(after(line.text, " work:"));
    const auto counted = timeouts_.lower_bound(kind_of(sequence));
    if (counted == timeouts_.end() || !counted->first.starts_with(kind_of(sequence))) read_timeout(line, "", sequence);
  }

  EventLog log_;
  std::map<std::string, Timeout> timeouts_;
  Timeout* last_ = nullptr;
};

}  // namespace

TextFormat nccl_watchdog() { return {"nccl-log", is_nccl_job_line, open_reader<WatchdogReader>, "", true}; }

}  // namespace assay::importing
