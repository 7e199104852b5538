#include "import/gpu/gpu_states.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace assay::importing {
namespace {

using health::FindingKind;
using health::Severity;

struct StateField {
  std::string_view keys;     // Its names, each followed by a space.
  std::string_view healthy;  // Its harmless values, likewise. Any other raises the finding.
  FindingKind kind;
  Severity severity;
  std::string_view meaning;
};

constexpr std::string_view kNo = "no false 0 ";

constexpr auto kStateFields = std::to_array<StateField>({
    {"gpurecoveryaction ", "none ", FindingKind::recovery_action, Severity::fault,
     "the driver asks for a recovery action"},
    {"resetrequired resetstatusresetrequired ", kNo, FindingKind::recovery_action, Severity::fault,
     "the GPU needs a reset"},
    {"drainandresetrecommended resetstatusdrainandresetrecommended ", kNo, FindingKind::recovery_action,
     Severity::fault, "the GPU should be drained and reset"},
    {"sramthresholdexceeded eccerrorsuncorrectedaggregatesramthresholdexceeded ", kNo, FindingKind::ecc_lifetime,
     Severity::fault, "uncorrectable SRAM errors have passed the driver's threshold"},
    {"unrepairablememory ", kNo, FindingKind::row_remaps, Severity::fault, "some of its memory cannot be repaired"},
    {"bankremapavailabilityhistogramnone rowremapperhistogramnone ", "0banks 0 ", FindingKind::row_remaps,
     Severity::doubt, "memory banks with no spare row left"},
    {"channelrepairpending ", kNo, FindingKind::row_remaps, Severity::doubt, "a memory channel's repair is pending"},
    {"tpcrepairpending ", kNo, FindingKind::row_remaps, Severity::doubt, "a TPC's repair is pending"},
    {"retiredpagespending pendingpageblacklist pendingblacklist pendingretirement ", kNo, FindingKind::row_remaps,
     Severity::doubt, "a page retirement is pending"},
    {"fabricstate ", "completed ", FindingKind::fabric, Severity::doubt, "it has not joined the NVLink fabric"},
    {"fabricstatus ", "success nvmlsuccess ", FindingKind::fabric, Severity::fault,
     "it failed to join the NVLink fabric"},
    {"fabricsummary fabrichealthsummary ", "healthy ", FindingKind::fabric, Severity::fault,
     "its NVLink fabric is not healthy"},
    {"fabricbandwidth fabrichealthbandwidth ", "full ", FindingKind::fabric, Severity::fault,
     "its NVLink fabric lacks bandwidth"},
    {"fabricrouteunhealthy fabrichealthrouteunhealthy ", kNo, FindingKind::fabric, Severity::fault,
     "a route of its NVLink fabric is unhealthy"},
    {"fabricrouterecoveryinprogress fabrichealthrouterecoveryinprogress ", kNo, FindingKind::fabric, Severity::doubt,
     "a route of its NVLink fabric is recovering"},
    {"fabricaccesstimeoutrecovery fabrichealthaccesstimeoutrecovery ", kNo, FindingKind::fabric, Severity::doubt,
     "its NVLink fabric is recovering from a timeout"},
    {"fabricincorrectconfiguration fabrichealthincorrectconfiguration ", "none no false ", FindingKind::fabric,
     Severity::fault, "its NVLink fabric is misconfigured"},
});

bool lists_word(std::string_view words, std::string_view word) {
  for (std::size_t at = words.find(word); !word.empty() && at != std::string_view::npos;
       at = words.find(word, at + 1)) {
    if ((at == 0 || words[at - 1] == ' ') && words.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

const StateField* state_field(std::string_view key) {
  const auto found =
      std::ranges::find_if(kStateFields, [&](const StateField& field) { return lists_word(field.keys, key); });
  return found == kStateFields.end() ? nullptr : &*found;
}

}  // namespace

bool is_state_field(std::string_view key) { return state_field(key) != nullptr; }

std::optional<health::Finding> finding_in_state(std::string_view key, std::string_view value) {
  const StateField* field = state_field(key);
  if (field == nullptr) return std::nullopt;
  const std::string word = name_key(value);
  const bool is_unstated = word.empty() || lists_word("na notsupported unknown ", word) ||
                           contains(word, "deprecated") || contains(word, "insufficientpermissions") ||
                           finding_in_complaint(value);
  if (is_unstated || lists_word(field->healthy, word)) return std::nullopt;
  const bool is_flag = lists_word("yes true 1 ", word);
  return health::make_finding(field->kind, field->severity,
                              is_flag ? std::string(field->meaning) : fmt::format("{}: {}", field->meaning, value));
}

std::optional<health::Finding> finding_in_complaint(std::string_view text) {
  // This sees every row of a log.
  if (text.find('q') == std::string_view::npos && text.find('E') == std::string_view::npos) return std::nullopt;
  if (contains(text, "GPU requires reset"))
    return health::make_finding(FindingKind::recovery_action, "the GPU requires a reset");
  if (!contains(text, "Unknown Error") && !contains(text, "ERR!")) return std::nullopt;
  return health::make_finding(FindingKind::recovery_action, Severity::doubt,
                              "the GPU gave an error when nvidia-smi read it");
}

}  // namespace assay::importing
