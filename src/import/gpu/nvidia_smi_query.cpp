// nvidia-smi -q, as text or as XML (-x). Both are keys under sections, and a key such as "Current" means nothing
// without its section. The XML is only scanned for tags, so its DOCTYPE and entities are never followed.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"
#include "health/rules.hpp"
#include "import/format.hpp"
#include "import/gpu/attached.hpp"
#include "import/gpu/gpu_readings.hpp"
#include "import/gpu/gpu_states.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

struct QueryField {
  std::string_view section;  // Both as name_key gives them.
  std::string_view key;
  Sensor sensor;
};

constexpr auto kQueryFields = std::to_array<QueryField>({
    {"powerreadings", "powerdraw", Sensor::power},
    {"gpupowerreadings", "powerdraw", Sensor::power},
    {"gpupowerreadings", "averagepowerdraw", Sensor::power},
    {"powerreadings", "enforcedpowerlimit", Sensor::power_limit},
    {"gpupowerreadings", "currentpowerlimit", Sensor::power_limit},
    {"powerreadings", "defaultpowerlimit", Sensor::default_power_limit},
    {"gpupowerreadings", "defaultpowerlimit", Sensor::default_power_limit},
    {"temperature", "gpucurrenttemp", Sensor::temperature},
    {"temperature", "gputemp", Sensor::temperature},
    {"temperature", "memorycurrenttemp", Sensor::memory_temperature},
    {"temperature", "memorytemp", Sensor::memory_temperature},
    {"clocks", "sm", Sensor::sm_clock},
    {"clocks", "smclock", Sensor::sm_clock},
    {"clocks", "memory", Sensor::memory_clock},
    {"clocks", "memclock", Sensor::memory_clock},
    {"utilization", "gpu", Sensor::utilization},
    {"utilization", "gpuutil", Sensor::utilization},
    {"fbmemoryusage", "total", Sensor::memory_total},
    {"pciegeneration", "current", Sensor::pcie_generation},
    {"pciegen", "currentlinkgen", Sensor::pcie_generation},
    {"linkwidth", "current", Sensor::pcie_width},
    {"linkwidths", "currentlinkwidth", Sensor::pcie_width},
    {"volatile", "sramcorrectable", Sensor::ecc_corrected},
    {"volatile", "dramcorrectable", Sensor::ecc_corrected},
    {"singlebit", "total", Sensor::ecc_corrected},
    {"volatile", "sramuncorrectable", Sensor::ecc_uncorrected},
    {"volatile", "sramuncorrectableparity", Sensor::ecc_uncorrected},
    {"volatile", "sramuncorrectablesecded", Sensor::ecc_uncorrected},
    {"volatile", "dramuncorrectable", Sensor::ecc_uncorrected},
    {"doublebit", "total", Sensor::ecc_uncorrected},
    {"remappedrows", "pending", Sensor::row_remap_pending},
    {"remappedrows", "remappedrowpending", Sensor::row_remap_pending},
    {"remappedrows", "remappingfailureoccurred", Sensor::row_remap_failed},
    {"remappedrows", "remappedrowfailure", Sensor::row_remap_failed},
    {"remappedrows", "uncorrectableerror", Sensor::rows_remapped},
    {"remappedrows", "remappedrowunc", Sensor::rows_remapped},
    {"retiredpages", "doublebitecc", Sensor::ecc_lifetime},
    {"doublebitretirement", "retiredcount", Sensor::ecc_lifetime},
    {"eccmode", "current", Sensor::ecc_enabled},
    {"eccmode", "currentecc", Sensor::ecc_enabled},
    {"maxclocks", "sm", Sensor::max_sm_clock},
    {"maxclocks", "smclock", Sensor::max_sm_clock},
    {"pciegeneration", "max", Sensor::max_pcie_generation},
    {"pciegen", "maxlinkgen", Sensor::max_pcie_generation},
    {"linkwidth", "max", Sensor::max_pcie_width},
    {"linkwidths", "maxlinkwidth", Sensor::max_pcie_width},
    {"counters", "hwthermalslowdown", Sensor::thermal_slowdown_us},
    {"counters", "hwthermslowdown", Sensor::thermal_slowdown_us},
    {"counters", "hwpowerbraking", Sensor::power_brake_us},
    {"counters", "hwpowerbrake", Sensor::power_brake_us},
    {"reasons", "swpowercap", Sensor::power_cap},
    {"reasons", "hwslowdown", Sensor::hardware_slowdown},
    {"reasons", "swthermalslowdown", Sensor::software_thermal},
    {"reasons", "hwthermalslowdown", Sensor::hardware_thermal},
    {"reasons", "hwpowerbrakeslowdown", Sensor::power_brake},
});

std::optional<health::Finding> pcie_replay_finding(std::optional<double> replays) {
  if (!(replays >= health::kManyCorrections)) return std::nullopt;
  return health::make_finding(health::FindingKind::pcie_link, health::Severity::doubt,
                              fmt::format("its PCIe link has sent {:.0f} packets again", *replays));
}

bool is_query_gpu_heading(std::string_view text) {
  return take(text, "GPU ") && !contains(text, " ") && !pci_address_of(text).empty();
}

// People save only the part that interests them, as with grep.
bool starts_query_excerpt(std::string_view text) {
  constexpr auto kHeadings = std::to_array<std::string_view>(
      {"Remapped Rows", "Retired Pages", "ECC Errors", "ECC Mode", "Clocks Event Reasons", "Clocks Throttle Reasons"});
  constexpr auto kLabels = std::to_array<std::string_view>(
      {"Remapping Failure Occurred", "GPU Recovery Action", "SRAM Threshold Exceeded", "SRAM Uncorrectable",
       "DRAM Uncorrectable", "HW Thermal Slowdown", "HW Power Brake Slowdown", "Unrepairable Memory"});
  return std::ranges::count(kHeadings, text) > 0 || std::ranges::any_of(kLabels, [&](std::string_view label) {
           return begins(text, label) && contains(text, " : ");
         });
}

bool starts_smi_query(const Line& line) {
  const std::string_view text = line.text;
  return (text.starts_with("==") && contains(text, "NVSMI LOG")) || text.starts_with("Attached GPUs") ||
         (text.starts_with('<') && contains(text, "<nvidia_smi_log>")) || is_query_gpu_heading(text) ||
         starts_query_excerpt(text);
}

class SmiQueryReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (first_line_ == 0) {
      first_line_ = line.number;
      is_excerpt_ = starts_query_excerpt(line.text);
    }
    machine_.look_for_lost_gpu(line);
    if (line.text.starts_with('<')) return read_tags(line);
    if (std::string_view address = line.text; take(address, "GPU ") && !pci_address_of(address).empty()) {
      return start_gpu(address, line);
    }
    const auto [key, value] = split_label(line.text);
    if (key.empty()) return start_section(line.text);
    if (!line.is_torn) read_value(key, value, line);
  }

  // Output for one GPU (-i) lists fewer than are attached; output that stops inside a GPU is cut off.
  void finish() override {
    if (is_excerpt_) return excerpt_.add_records(out);
    const bool is_whole = is_xml_ ? is_closed_ : !is_full_ || reached_end_;
    const Flaw flaw = is_whole ? Flaw{} : cut_off("it ends inside a GPU's report");
    if (gpu_ != nullptr) gpu_->flaw = flaw;
    end_gpu();
    detail_.note("listed", machine_.size());
    machine_.add_records(first_line_, detail_, flaw);
  }

 private:
  struct Pending {
    std::optional<double> value;
    std::size_t line = 0;
  };

  void read_tags(const Line& line) {
    is_xml_ = true;
    for (std::string_view rest = line.text; take(rest, "<");) {
      const std::string_view tag = until(rest, ">");
      rest.remove_prefix(std::min(rest.size(), tag.size() + 1));
      const std::string_view content = until(rest, "<");
      rest.remove_prefix(content.size());
      if (tag.starts_with("gpu id=")) {
        start_gpu(after(tag, "\""), line);
      } else if (tag.ends_with("nvidia_smi_log")) {
        is_closed_ = tag.starts_with('/');
      } else if (!tag.starts_with('/') && rest.starts_with("</")) {
        read_value(tag, strip_blanks(content), line);
      } else if (!tag.starts_with('/')) {
        start_section(tag);
      }
    }
  }

  void start_gpu(std::string_view address, const Line& line) {
    end_gpu();
    if (std::exchange(is_excerpt_, false)) excerpt_.add_records(out);
    gpu_ = &machine_.gpu(pci_address_of(address), line);
    set_text(gpu_->subject.pci_address, pci_address_of(address));
    reached_end_ = in_aggregate_ = in_fabric_ = false;
  }

  void start_section(std::string_view title) {
    section_ = name_key(title.substr(0, 64));
    if (section_.starts_with("clocks") && section_.ends_with("reasons")) section_ = "reasons";
    if (section_ == "volatile" || section_ == "aggregate") in_aggregate_ = section_ == "aggregate";
    if (section_ == "aggregate") section_ = "volatile";
    if (section_.starts_with("clocks") && section_.ends_with("counters")) section_ = "counters";
    in_fabric_ = section_ == "fabric" || (in_fabric_ && section_ == "health");
    reached_end_ = reached_end_ || section_ == "maxclocks";
  }

  void read_value(std::string_view label, std::string_view value, const Line& line) {
    const std::string name = name_key(label.substr(0, 64));
    std::string_view key = name;
    if (!take(key, "clockseventreasonscounters") && !take(key, "clockseventreason")) take(key, "clocksthrottlereason");
    if (key == "timestamp") {
      end_gpu();
      stamp_ = stamp_of(value);
    }
    if (key == "driverversion" || key == "kmdversion") {
      driver_ = until(value, " ");
      note_text(detail_, "driver", driver_);
    }
    if (key == "attachedgpus") set_number(detail_, kAttachedGpus, whole_number(value));
    if (is_excerpt_) read_excerpt(name, value, line);
    if (gpu_ == nullptr) return;
    if (key == "deviceid" || key == "pcideviceid")
      gpu_->device_id = (begins(value, "0x") ? "" : "0x") + std::string(value);
    if (key == "replayssincereset" || key == "replaycounter")
      gpu_->raise(pcie_replay_finding(whole_number(value)), line.number);
    if (section_ == "bankremapavailabilityhistogram")
      gpu_->raise(finding_in_state(section_ + name, value), line.number);
    gpu_->driver = driver_;
    if (key == "vbiosversion") gpu_->firmware = value;
    gpu_->raise(finding_in_complaint(value), line.number);
    gpu_->raise(finding_in_state(in_fabric_ ? "fabric" + name : name, value), line.number);
    if (key == "productname") is_full_ = true;
    if (key == "productname") set_text(gpu_->subject.name, value);
    if (key == "gpuuuid" || key == "uuid") set_text(gpu_->subject.gpu, value);
    const auto field = std::ranges::find_if(
        kQueryFields, [&](const QueryField& known) { return known.key == key && known.section == section_; });
    if (field != kQueryFields.end()) hold(field->sensor, reading_of(value), line.number);
  }

  // An excerpt may lack a key's section, which only the long keys can do without.
  void read_excerpt(const std::string& key, std::string_view value, const Line& line) {
    constexpr std::size_t kUnmistakableLength = 15;
    excerpt_.raise(finding_in_state(key, value), line.number);
    const auto field = std::ranges::find_if(kQueryFields, [&](const QueryField& known) {
      const bool is_counter = known.section == "counters";
      return known.key == key && is_counter == value.ends_with(" us") &&
             (known.section == section_ || key.size() >= kUnmistakableLength);
    });
    if (field == kQueryFields.end() || (in_aggregate_ && field->sensor == Sensor::ecc_corrected)) return;
    const bool is_lifetime = in_aggregate_ && field->sensor == Sensor::ecc_uncorrected;
    excerpt_.flaw = {record::Status::skipped, "it is an excerpt that does not say which GPU it is of"};
    excerpt_.add(is_lifetime ? Sensor::ecc_lifetime : field->sensor, reading_of(value), line);
  }

  // ECC counts come in parts. Otherwise the last reading stands, since MIG slices list their memory before the GPU's.
  void hold(Sensor sensor, std::optional<double> reading, std::size_t number) {
    const bool is_ecc = sensor == Sensor::ecc_corrected || sensor == Sensor::ecc_uncorrected;
    if (!reading || (sensor == Sensor::ecc_corrected && in_aggregate_)) return;
    if (sensor == Sensor::ecc_uncorrected && in_aggregate_) sensor = Sensor::ecc_lifetime;
    Pending& pending = pending_.at(static_cast<std::size_t>(sensor));
    pending = {*reading + (is_ecc ? pending.value.value_or(0) : 0), number};
  }

  void end_gpu() {
    for (std::size_t i = 0; gpu_ != nullptr && i < kSensorCount; ++i) {
      gpu_->add(static_cast<Sensor>(i), pending_[i].value, {.stamp = stamp_, .number = pending_[i].line});
    }
    pending_ = {};
    gpu_ = nullptr;
  }

  MachineReadings machine_{out};
  GpuReadings* gpu_ = nullptr;
  GpuReadings excerpt_;
  bool is_excerpt_ = false;
  std::array<Pending, kSensorCount> pending_;
  record::Detail detail_;
  Stamp stamp_;
  std::string driver_;
  std::string section_;
  std::size_t first_line_ = 0;
  bool in_aggregate_ = false;
  bool in_fabric_ = false;
  bool is_xml_ = false;
  bool is_closed_ = false;
  bool is_full_ = false;      // A whole report, not a selection by -d.
  bool reached_end_ = false;  // Of the sections that are read.
};

}  // namespace

TextFormat nvidia_smi_query() { return {"nvidia-smi", starts_smi_query, open_reader<SmiQueryReader>, "=A<GRECSDHU"}; }

}  // namespace assay::importing
