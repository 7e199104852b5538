#include "health/xid.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/embedded.hpp"
#include "core/text.hpp"
#include "core/yaml.hpp"

namespace assay::health {
namespace {

constexpr std::array<std::string_view, 9> kXidClassNames = {
    "application", "follow_on", "informational", "early_warning", "memory", "link", "firmware", "recovery", "unknown"};

constexpr std::string_view kCauseMark = "aused by ";

struct XidEntry {
  XidInfo info;
  std::string graded_by;
};

using XidTable = std::map<std::int64_t, XidEntry>;

XidTable read_xid_table(std::string_view section) {
  const Yaml document = parse_yaml(embedded_file("data/xids.yaml"), "data/xids.yaml");
  XidTable table;
  for (const Yaml& row : document.at(section).items()) {
    row.allow_only({"codes", "class", "meaning", "action", "graded_by"});
    const auto kind = std::ranges::find(kXidClassNames, row.at("class").text());
    if (kind == kXidClassNames.end()) row.reject("unknown class", "Use one that the file's header lists");
    const Yaml* shared_action = document.at("actions").find(row.at("action").text());
    const Yaml* graded_by = row.find("graded_by");
    const XidEntry entry{{static_cast<XidClass>(kind - kXidClassNames.begin()), row.at("meaning").text(),
                          (shared_action != nullptr ? *shared_action : row.at("action")).text()},
                         graded_by != nullptr ? graded_by->text() : ""};
    for (const Yaml& codes : row.at("codes").items()) {
      const auto ends = split(codes.text(), '-');
      for (auto code = parse_integer(ends.front()).value(); code <= parse_integer(ends.back()).value(); ++code) {
        if (!table.emplace(code, entry).second) codes.reject("the code is listed twice", "Remove one");
      }
    }
  }
  return table;
}

const XidEntry& xid_entry(std::int64_t code) {
  static const XidTable table = read_xid_table("xids");
  static const XidEntry unknown{
      {XidClass::unknown, "a code that assay does not class", "Look it up in NVIDIA's Xid catalogue"}, ""};
  const auto found = table.find(code);
  return found != table.end() ? found->second : unknown;
}

std::string_view text_after(std::string_view text, std::string_view marker) {
  // A search from the end is far slower, and most lines have no marker.
  return contains(text, marker) ? text.substr(text.rfind(marker) + marker.size()) : "";
}

// "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"
XidInfo with_recovery_action(XidInfo info, std::string_view message) {
  const std::string_view wanted = text_after(message, " to 0x");
  if (wanted == "0" || wanted.starts_with("0 ")) return info;
  const std::string_view name = text_after(wanted, "(").substr(0, 64);
  return {XidClass::recovery,
          "the GPU needs recovery" + (name.empty() ? "" : ": " + printable(name.substr(0, name.find(')')))),
          "Do what the driver asks, and look at the Xid before it"};
}

}  // namespace

XidInfo describe_xid(int code, std::string_view message) {
  const XidEntry& entry = xid_entry(code);
  if (entry.graded_by == "recovery_action") return with_recovery_action(entry.info, message);
  // NVIDIA ignores these, or leaves it to an Xid 154 to ask for a reset.
  if (entry.graded_by == "nvlink5_severity" && (contains(message, " Nonfatal ") || contains(message, " Non-fatal "))) {
    return {XidClass::informational, "non-fatal NVLink error", "Watch for more, and for an Xid 154"};
  }
  // The cause's own line may have been lost, or be in an earlier log.
  const std::string_view cause_text = text_after(text_after(message, kCauseMark), "Xid ");
  const auto cause = parse_integer(cause_text.substr(0, cause_text.find_first_not_of("0123456789")));
  if (!cause) return entry.info;
  XidInfo of_cause = xid_entry(*cause).info;
  if (severity_of(of_cause.kind) <= severity_of(entry.info.kind)) return entry.info;
  of_cause.meaning = fmt::format("caused by Xid {}, {}", *cause, of_cause.meaning);
  return of_cause;
}

XidClass class_of_xid(int code, std::string_view message) {
  const XidEntry& entry = xid_entry(code);
  return entry.graded_by.empty() && !contains(message, kCauseMark) ? entry.info.kind : describe_xid(code, message).kind;
}

XidInfo describe_sxid(int code, bool is_fatal) {
  static const XidTable table = read_xid_table("sxids");
  if (is_fatal) return {XidClass::link, "fatal NVSwitch error", ""};
  const auto found = table.find(code);
  return found != table.end() ? found->second.info
                              : XidInfo{XidClass::early_warning, "non-fatal NVSwitch error", "Watch for more"};
}

std::string_view name_of(XidClass kind) { return kXidClassNames.at(static_cast<std::size_t>(kind)); }

Severity severity_of(XidClass kind) {
  return kind < XidClass::early_warning    ? Severity::note
         : kind == XidClass::early_warning ? Severity::doubt
                                           : Severity::fault;
}

void annotate_xid(const XidInfo& info, record::Record& event) {
  event.conditions.set(record::condition::kClass, name_of(info.kind));
  event.detail.set(record::detail::kHardware, severity_of(info.kind) == Severity::fault);
  event.detail.set(record::detail::kMeaning, info.meaning);
  event.detail.set(record::detail::kAction, info.action);
}

}  // namespace assay::health
