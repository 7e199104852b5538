// dmesg, journalctl and syslog: Xids, SXids and other faults, boots, and the time that the log covers.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "health/xid.hpp"
#include "import/format.hpp"
#include "import/logs/event_log.hpp"
#include "import/logs/kernel_messages.hpp"
#include "import/logs/rhythm.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

constexpr std::size_t kMostBootsKept = 1000;
// A port goes down and up again while it is configured.
constexpr double kPortSetUpS = 300;
constexpr int kDropsInSetUp = 2;
constexpr std::size_t kMostKnownGpus = 4096;

constexpr double kBootLengthS = 120;

// "Xid (PCI:0000:9b:00)", and not a search for those words.
std::string_view after_error_code_mark(const IndexedText& text, std::string_view mark) {
  const std::string_view rest = text.may_hold(mark) ? after(text.view(), mark) : "";
  return begins(rest, "PCI") || (!rest.empty() && is_digit(rest[0])) ? rest : "";
}

bool is_driver_line(const IndexedText& text) {
  return text.holds("NVRM:") || !after_error_code_mark(text, "Xid (").empty();
}

// A driver's message counts whatever stands before it: `dmesg -t` prints nothing there, and grep a file's name.
bool is_kernel_line(const Line& line) {
  if (line.has_dmesg_stamp || !line.program.empty()) return true;
  // An Xid that was quoted or cut short may have kept only its bracket.
  if (!may_be_driver_message(line.text) && !contains(line.text, "(")) return false;
  const IndexedText text(line.text);
  return is_driver_line(text) || finding_in_driver_message(text) ||
         (text.holds("mlx5_core ") && is_port_going_down(text));
}

// A log may have lost a boot's first line, or been filtered. No burn outlasts a reload of the driver either.
bool tells_of_restart(std::string_view text) {
  return begins(text, "Booting Linux on ") || begins(text, "Command line: ") || begins(text, "Kernel command line: ") ||
         begins(text, "reboot: ") || begins(text, "NVRM: loading NVIDIA") ||
         begins(text, "[drm] amdgpu kernel modesetting enabled");
}

class KernelLogReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    const IndexedText text(line.text);
    const bool from_driver = is_driver_line(text);
    // Other programs' lines in a syslog show that it was being written, which is all that a quiet kernel leaves.
    if (from_driver || line.has_dmesg_stamp || !line.program.empty()) {
      log_.cover(line);
      rhythm_.add(line);
    }
    is_certain_ = is_certain_ || from_driver || line.program == "kernel";
    is_kernel_log_ = is_kernel_log_ || is_certain_ || line.has_dmesg_stamp;
    look_for_boot(line);
    const bool is_from_logger = contains(line.program, "journal") || contains(line.program, "syslog") ||
                                (line.program.empty() && text.holds_any("rsyslogd", "systemd-journald"));
    const bool is_from_kernel = line.program == "kernel" || (line.program.empty() && line.has_dmesg_stamp);
    if (const std::string_view sxid = after_error_code_mark(text, "SXid ("); !sxid.empty())
      return read_sxid(sxid, line);
    if (const std::string_view xid = after_error_code_mark(text, "Xid ("); !xid.empty()) return read_xid(xid, line);
    read_fault(line, text, is_from_kernel || is_from_logger);
    if (from_driver) read_driver_message(after(line.text, "NVRM:"), line);
  }

  void finish() override {
    // Stamps like dmesg's on another tool's output say nothing of what the kernel logged.
    const bool has_events = !log_.events().empty() || !drops_.empty();
    if (!has_events && (!is_kernel_log_ || (!is_certain_ && out.collector->has_tool_other_than(out.tool)))) return;
    grade_drops();
    for (auto& [kind, event] : log_.events()) {
      const auto uuid = uuids_.find(event.record.subject.pci_address);
      if (uuid != uuids_.end()) set_text(event.record.subject.gpu, uuid->second);
    }
    record::Detail about = {{"boots", boots_}, {"sxid_lines", sxid_lines_}};
    rhythm_.describe(about);
    std::vector<std::int64_t> boots_after_s;
    for (const Stamp& boot : boot_stamps_) {
      if (const auto after_s = log_.span().since_start_s(boot)) boots_after_s.push_back(std::llround(*after_s));
    }
    if (!boots_after_s.empty()) about.set(record::detail::kBootsAfterS, boots_after_s);
    log_.add_records(record::Metric::log_kernel, out, std::move(about));
  }

 private:
  // One code can be harmless on one line and fatal on the next.
  const std::string& xid_kind(const std::string& address, std::int64_t code, health::XidClass kind) {
    return xid_kind_.assign(address).append(1, ' ').append(std::to_string(code)).append(1, ' ').append(name_of(kind));
  }

  void look_for_boot(const Line& line) {
    if (begins(line.text, "Linux version ")) return note_boot(line.stamp);
    Stamp boot = line.stamp;
    const bool is_dated = line.stamp.clock > Clock::uptime;
    const bool is_kernels = line.program.empty() || line.program == "kernel";
    bool restarts = (is_kernels && tells_of_restart(line.text)) || line.follows_boot_mark;
    if (is_dated && line.uptime_s) {
      // Rotated logs that are joined newest first also count down, but so do their dates.
      if (*line.uptime_s < last_uptime_s_ - kBootLengthS && line.stamp.seconds >= last_time_s_) {
        restarts = true;
        boot.seconds = std::max(last_time_s_, boot.seconds - *line.uptime_s);
      }
      last_uptime_s_ = *line.uptime_s;
      last_time_s_ = line.stamp.seconds;
    }
    const bool is_noted = !boot_stamps_.empty() && std::abs(boot.seconds - boot_stamps_.back().seconds) < kBootLengthS;
    if (restarts && !is_noted) note_boot(boot);
  }

  void note_boot(const Stamp& stamp) {
    ++boots_;
    if (boot_stamps_.size() == kMostBootsKept) boot_stamps_.pop_back();
    boot_stamps_.push_back(stamp);
    drops_in_set_up_.clear();
    last_uptime_s_ = 0;
  }

  bool is_setting_up(const Line& line) const {
    const Stamp& stamp = line.stamp;
    if (line.uptime_s || stamp.clock == Clock::uptime) return line.uptime_s.value_or(stamp.seconds) < kPortSetUpS;
    return !boot_stamps_.empty() && stamp.clock != Clock::none &&
           stamp.seconds < boot_stamps_.back().seconds + kPortSetUpS;
  }

  void read_fault(const Line& line, const IndexedText& text, bool is_kernels_own) {
    auto finding = is_kernels_own ? finding_in_kernel_message(text) : finding_in_driver_message(text);
    if (!finding && is_kernels_own && !is_setting_up(line)) finding = finding_in_unplugging(text);
    if (finding) return log_.count_finding(*finding, line);
    if (!is_port_going_down(text) || drops_.size() == kMostKnownGpus) return;
    const std::string address = pci_address_in(line.text);
    // The Ethernet and RDMA drivers can each report one drop, so they are counted apart.
    const std::string_view message = line.text.substr(0, line.text.rfind("ink "));
    const std::string port(message.substr(message.find("mlx") == std::string_view::npos ? 0 : message.find("mlx")));
    const bool is_excused =
        is_setting_up(line) && drops_in_set_up_.size() < kMostKnownGpus && ++drops_in_set_up_[port] <= kDropsInSetUp;
    if (is_excused) return;
    log_.count_finding(
        health::make_finding(health::FindingKind::link_flap, "a network link went down", {.pci_address = address}),
        line);
    int& most = most_drops_[address];
    most = std::max(most, ++drops_[port]);
  }

  // Someone may have moved a cable once.
  void grade_drops() {
    for (auto& [kind, event] : log_.events()) {
      record::Conditions& stated = event.record.conditions;
      if (stated[record::condition::kClass] != name_of(health::FindingKind::link_flap)) continue;
      if (most_drops_[event.record.subject.pci_address] == 1)
        stated.set(record::condition::kSeverity, name_of(health::Severity::doubt));
    }
  }

  // "PCI:0000:9b:00): 119, pid=..."
  void read_xid(std::string_view text, const Line& line) {
    const std::string address = pci_address_of(text);
    const std::optional<std::int64_t> code = leading_integer(after(text, "):"));
    const std::string_view message = after(text, ",");
    const int known_code = static_cast<int>(std::clamp<std::int64_t>(code.value_or(0), 0, 1000));
    record::Record& record =
        log_.count(xid_kind(address, code.value_or(0), health::class_of_xid(known_code, message)), line);
    if (!record.id.empty()) return;
    record.id = record::Metric::event_xid;
    if (code) record.conditions.set(record::condition::kCode, *code);
    set_text(record.subject.pci_address, address);
    health::annotate_xid(health::describe_xid(known_code, message), record);
    set_text(record.detail, record::detail::kMessage, message);
  }

  // "PCI:0000:06:00.0): 20034, Fatal, Link 48 ...". Severity and Data lines continue an event.
  void read_sxid(std::string_view text, const Line& line) {
    ++sxid_lines_;
    const std::string_view message = after(text, ",");
    if (begins(message, "Severity") || begins(message, "Data")) return;
    const bool is_fatal = !to_lower(message.substr(0, 3)).starts_with("non");
    log_.count_switch_error(until(text, ")"), leading_number(after(text, "):")), is_fatal, line);
  }

  void read_driver_message(std::string_view text, const Line& line) {
    if (take(text, "GPU at ")) {
      last_address_ = pci_address_of(text);
      const std::string_view uuid = after(text, ": ");
      if (uuid.starts_with("GPU-") && uuids_.size() < kMostKnownGpus) uuids_[last_address_] = until(uuid, " ");
    } else if (take(text, "The NVIDIA GPU ") || take(text, "GPU ")) {
      if (std::string address = pci_address_of(text); !address.empty()) last_address_ = std::move(address);
    }
    if (!contains(text, "fallen off the bus")) return;
    const health::XidInfo info = health::describe_xid(health::kFellOffBusXid);
    if (log_.events().contains(xid_kind(last_address_, health::kFellOffBusXid, info.kind))) return;
    record::Record& record = log_.count("lost " + last_address_, line);
    record.id = record::Metric::event_gpu_lost;
    set_text(record.subject.pci_address, last_address_);

    record.detail = {{record::detail::kHardware, true},
                     {record::detail::kMeaning, info.meaning},
                     {record::detail::kAction, info.action}};
  }

  EventLog log_;
  Rhythm rhythm_;
  std::string xid_kind_;  // Kept, so that a flood of Xids allocates nothing.
  bool is_certain_ = false;
  bool is_kernel_log_ = false;  // A syslog with no line of the kernel's may have been filtered.
  std::vector<Stamp> boot_stamps_;
  double last_uptime_s_ = 0;
  double last_time_s_ = 0;
  std::map<std::string, int> drops_in_set_up_;  // By port.
  std::map<std::string, int> drops_;
  std::map<std::string, int> most_drops_;  // Of any one port, by PCI address.
  std::size_t boots_ = 0;
  std::size_t sxid_lines_ = 0;
  std::string last_address_;  // One message about a lost GPU is wrapped, with the address two lines up.
  std::map<std::string, std::string> uuids_;
};

}  // namespace

TextFormat kernel_log() { return {"kernel-log", is_kernel_line, open_reader<KernelLogReader>}; }

}  // namespace assay::importing
