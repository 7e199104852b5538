// nvidia-smi --query-gpu=... --format=csv, once or in a loop.

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.hpp"
#include "import/events.hpp"
#include "import/format.hpp"
#include "import/gpu/gpu_readings.hpp"
#include "import/gpu/gpu_states.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

// Where several columns give one sensor, the first listed here is used; of error counts, the highest.
// A count's name stands for every column that starts with it, since each part of the GPU has one.
constexpr auto kCsvFields = std::to_array<std::pair<std::string_view, Sensor>>({
    {"power.draw", Sensor::power},
    {"power.draw.average", Sensor::power},
    {"power.draw.instant", Sensor::power},
    {"temperature.gpu", Sensor::temperature},
    {"temperature.memory", Sensor::memory_temperature},
    {"clocks.current.sm", Sensor::sm_clock},
    {"clocks.current.graphics", Sensor::sm_clock},
    {"clocks.sm", Sensor::sm_clock},
    {"clocks.gr", Sensor::sm_clock},
    {"clocks.current.memory", Sensor::memory_clock},
    {"clocks.mem", Sensor::memory_clock},
    {"utilization.gpu", Sensor::utilization},
    {"enforced.power.limit", Sensor::power_limit},
    {"power.limit", Sensor::power_limit},
    {"power.default_limit", Sensor::default_power_limit},
    {"memory.total", Sensor::memory_total},
    {"pcie.link.gen.current", Sensor::pcie_generation},
    {"pcie.link.gen.gpucurrent", Sensor::pcie_generation},
    {"pcie.link.width.current", Sensor::pcie_width},
    {"ecc.errors.corrected.volatile.", Sensor::ecc_corrected},
    {"ecc.errors.uncorrected.volatile.", Sensor::ecc_uncorrected},
    {"ecc.errors.uncorrected.aggregate.", Sensor::ecc_lifetime},
    {"retired_pages.double_bit.", Sensor::ecc_lifetime},
    {"retired_pages.dbe", Sensor::ecc_lifetime},
    {"ecc.mode.current", Sensor::ecc_enabled},
    {"remapped_rows.uncorrectable", Sensor::rows_remapped},
    {"clocks.max.sm", Sensor::max_sm_clock},
    {"pcie.link.gen.max", Sensor::max_pcie_generation},
    {"pcie.link.width.max", Sensor::max_pcie_width},
    {"clocks_event_reasons_counters.hw_thermal_slowdown", Sensor::thermal_slowdown_us},
    {"clocks_event_reasons_counters.hw_power_brake_slowdown", Sensor::power_brake_us},
    {"remapped_rows.pending", Sensor::row_remap_pending},
    {"remapped_rows.failure", Sensor::row_remap_failed},
    {"clocks_event_reasons.sw_power_cap", Sensor::power_cap},
    {"clocks_event_reasons.hw_slowdown", Sensor::hardware_slowdown},
    {"clocks_event_reasons.sw_thermal_slowdown", Sensor::software_thermal},
    {"clocks_event_reasons.hw_thermal_slowdown", Sensor::hardware_thermal},
    {"clocks_event_reasons.hw_power_brake_slowdown", Sensor::power_brake},
});

bool counts_errors(Sensor sensor) {
  return sensor == Sensor::ecc_corrected || sensor == Sensor::ecc_uncorrected || sensor == Sensor::ecc_lifetime;
}

std::optional<std::uint64_t> mask_of(std::string_view text) {
  std::uint64_t mask = 0;
  const int base = take(text, "0x") || take(text, "0X") ? 16 : 10;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mask, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(mask) : std::nullopt;
}

// Someone who tidies a header writes "Power Draw" for "power.draw".
bool starts_with_name(std::string_view text, std::string_view name) {
  const auto plain = [](char letter) { return letter == ' ' || letter == '_' ? '.' : letter; };
  return std::ranges::equal(text.substr(0, name.size()), name, {}, plain, plain);
}

struct CsvLayout {
  char separator = ',';
  std::vector<std::string> names;  // Without their units.
  std::vector<std::pair<std::size_t, Sensor>> sensors;
  std::vector<std::pair<std::size_t, std::string>> states;  // Columns of words, with their keys.
  std::optional<std::size_t> clock_events;                  // The mask, which stands for the columns of single reasons.

  std::optional<std::size_t> find(std::initializer_list<std::string_view> wanted) const {
    const auto found = std::ranges::find_first_of(names, wanted, [](std::string_view name, std::string_view field) {
      return name.size() == field.size() && starts_with_name(name, field);
    });
    return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
  }
};

// Most lines of a log fail this, so only a few are split into cells.
bool starts_with_field_name(std::string_view text) {
  take(text, "\"");
  if (text.empty() || !is_letter(text[0])) return false;
  const auto end = std::ranges::find_if(text, [](char c) { return !is_letter(c) && c != '.' && c != '_'; });
  const std::string_view rest(end, text.end());
  return rest.empty() || contains(",;\t\"", rest.substr(0, 1)) || rest.starts_with(" [") || rest.starts_with(" ,");
}

std::optional<CsvLayout> csv_layout_of(std::string_view text) {
  if (!starts_with_field_name(text)) return std::nullopt;
  CsvLayout layout{.separator = contains(text, ";") ? ';' : contains(text, ",") ? ',' : '\t'};
  std::vector<std::string_view> cells;
  split_cells_into(cells, text, layout.separator);
  for (const std::string_view cell : cells) {
    layout.names.push_back(replace_all(to_lower(strip_blanks(until(cell, "["))), "_throttle_", "_event_"));
  }
  layout.clock_events = layout.find({"clocks_event_reasons.active"});
  for (std::size_t column = 0; column < layout.names.size(); ++column) {
    if (std::string key = name_key(layout.names[column]); is_state_field(key))
      layout.states.emplace_back(column, std::move(key));
  }
  for (const auto& [field, sensor] : kCsvFields) {
    const bool is_taken = !layout.sensors.empty() && layout.sensors.back().second == sensor;
    if (counts_errors(sensor)) {
      for (std::size_t column = 0; column < layout.names.size(); ++column) {
        if (starts_with_name(layout.names[column], field)) layout.sensors.emplace_back(column, sensor);
      }
    } else if (const auto column = layout.find({field}); column && !is_taken) {
      layout.sensors.emplace_back(*column, sensor);
    }
  }
  // --help-query-gpu lists each field alone, in quotes.
  if (cells.size() == 1 && text.starts_with('"')) return std::nullopt;
  const bool has_states = std::ranges::any_of(layout.states, [&](const auto& state) {
    return layout.names[state.first].find_first_of("._") != std::string::npos;
  });
  const bool is_known = !layout.sensors.empty() || has_states || layout.clock_events ||
                        layout.find({"memory.used", "memory.free", "pci.bus_id"});
  return is_known ? std::optional(std::move(layout)) : std::nullopt;
}

bool is_headerless_row(std::string_view text) {
  if (text.empty() || !is_digit(text[0]) || !contains(text, ", ")) return false;
  std::vector<std::string_view> cells;
  split_cells_into(cells, text, ',');
  const bool has_its_stamp =
      cells[0].size() == std::string_view("2026/04/25 16:06:06.780").size() && cells[0][4] == '/';
  return has_its_stamp || std::ranges::any_of(cells, [](std::string_view cell) {
           const std::string_view unit = after(cell, " ");
           return whole_number(until(cell, " ")) && (unit == "W" || unit == "MiB" || unit == "MHz");
         });
}

bool starts_smi_csv(const Line& line) { return csv_layout_of(line.text) || is_headerless_row(line.text); }

class SmiCsvReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (first_line_ == 0) first_line_ = line.number;
    machine_.look_for_lost_gpu(line);
    if (line.text == header_) return;
    if (std::optional<CsvLayout> layout = csv_layout_of(line.text)) return use_layout(std::move(*layout), line.text);
    split_cells_into(cells_, line.text, layout_.separator);
    while (cells_.size() > layout_.names.size() && !header_.empty() && cells_.back().empty()) cells_.pop_back();
    if (header_.empty()) {
      if (!is_headerless_row(line.text)) return;
      columns_ = cells_.size();
      ++rows_;
    } else if (cells_.size() == columns_) {
      read_row(line);
    } else if (line.is_torn && cells_.size() < columns_) {
      last_row_cut_ = true;
    }
  }

  void finish() override {
    record::Detail detail = {
        {"rows", rows_}, {"columns", columns_}, {"last_row_cut", last_row_cut_}, {"has_header", !header_.empty()}};
    note_text(detail, "driver", driver_);
    const Flaw no_header{record::Status::skipped,
                         "the CSV has no header to name its columns; log it again without noheader"};
    // One such line may be prose.
    if (header_.empty() && rows_ > 1)
      out.add(make_event(health::FindingKind::unread_file, no_header.reason, {}, first_line_));
    machine_.add_records(first_line_, std::move(detail), header_.empty() ? no_header : Flaw{});
  }

 private:
  void use_layout(CsvLayout layout, std::string_view header) {
    layout_ = std::move(layout);
    header_ = header;
    columns_ = layout_.names.size();
    stamp_ = layout_.find({"timestamp"});
    identity_ = {layout_.find({"host", "hostname", "node"}), layout_.find({"index"}),
                 layout_.find({"uuid", "gpu_uuid"}), layout_.find({"pci.bus_id", "gpu_bus_id"})};
  }

  std::string_view cell(std::optional<std::size_t> column) const {
    const bool is_stated = column && !cells_[*column].starts_with('[') && cells_[*column] != "N/A";
    return is_stated ? cells_[*column] : "";
  }

  std::optional<double> reading_at(std::size_t column) const {
    const std::string_view text = cells_[column];
    return text.find(',') != std::string_view::npos ? reading_of(replace_all(std::string(text), ",", "."))
                                                    : reading_of(text);
  }

  // Of a last cell with no line end after it, by the cell above.
  bool has_lost_its_end(std::string_view cell) const {
    if (cell.empty()) return true;
    if (is_digit(cell.back())) return cell.size() < last_cell_.size() || !is_digit(last_cell_.back());
    return cell.size() < last_cell_.size() && last_cell_.starts_with(cell);
  }

  void read_row(Line line) {
    const std::string_view last = cells_.back();
    if (line.is_torn && rows_ > 0 && has_lost_its_end(last)) {
      cells_.back() = "";
      last_row_cut_ = true;
    }
    readings_.clear();
    for (const auto& [column, sensor] : layout_.sensors) readings_.push_back(reading_at(column));
    const auto complaint = finding_in_complaint(line.text);
    const bool has_reading = std::ranges::any_of(readings_, [](const auto& reading) { return reading.has_value(); });
    if (!readings_.empty() && !has_reading && !complaint && !contains(line.text, "N/A")) return;
    const std::string_view address = cell(identity_[3]);
    if (!has_reading && !address.empty() && pci_address_of(address).empty()) return;
    if (!last.empty()) last_cell_ = last;
    key_.clear();
    for (const auto& column : identity_) {
      if (column) (key_ += cells_[*column]) += ' ';
    }
    const std::size_t known_gpus = machine_.size();
    GpuReadings& gpu = machine_.gpu(key_, line);
    // With no column to tell GPUs apart, a later row may be the first that gives a name.
    if (machine_.size() > known_gpus || (key_.empty() && gpu.subject.empty())) describe(gpu);
    if (stamp_) line.stamp = stamp_of(cell(stamp_));
    add_readings(gpu, line);
    gpu.raise(complaint, line.number);
    for (const auto& [column, key] : layout_.states) gpu.raise(finding_in_state(key, cells_[column]), line.number);
    ++rows_;
  }

  void add_readings(GpuReadings& gpu, const Line& line) {
    const auto mask = mask_of(cell(layout_.clock_events));
    if (mask) gpu.add_clock_events(*mask | reasons_in_columns(), line);
    for (std::size_t i = 0; i < readings_.size(); ++i) {
      const Sensor sensor = layout_.sensors[i].second;
      if (i + 1 < readings_.size() && layout_.sensors[i + 1].second == sensor) {
        readings_[i + 1] = std::max(readings_[i], readings_[i + 1]);
      } else if (!mask || throttle_bit_of(sensor) == 0) {
        gpu.add(sensor, readings_[i], line);
      }
    }
  }

  std::uint64_t reasons_in_columns() const {
    std::uint64_t mask = 0;
    for (std::size_t i = 0; i < readings_.size(); ++i) {
      if (readings_[i] > 0) mask |= throttle_bit_of(layout_.sensors[i].second);
    }
    return mask;
  }

  void describe(GpuReadings& gpu) {
    record::Subject& subject = gpu.subject;
    set_text(subject.host, cell(identity_[0]));
    subject.index = as_integer(whole_number(cell(identity_[1])));
    set_text(subject.gpu, cell(identity_[2]));
    set_text(subject.pci_address, pci_address_of(cell(identity_[3])));
    set_text(subject.name, cell(layout_.find({"name", "gpu_name"})));
    gpu.driver = driver_ = cell(layout_.find({"driver_version"}));
    gpu.firmware = cell(layout_.find({"vbios_version"}));
    gpu.device_id = cell(layout_.find({"pci.device_id"}));
  }

  MachineReadings machine_{out};
  CsvLayout layout_;
  std::string header_;
  std::optional<std::size_t> stamp_;
  std::array<std::optional<std::size_t>, 4> identity_;  // Host, index, UUID and PCI address.
  std::vector<std::string_view> cells_;
  std::vector<std::optional<double>> readings_;
  std::string key_;
  std::string driver_;
  std::string last_cell_ = "0";
  std::size_t first_line_ = 0;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  bool last_row_cut_ = false;
};

}  // namespace

TextFormat nvidia_smi_csv() { return {"nvidia-smi", starts_smi_csv, open_reader<SmiCsvReader>}; }

}  // namespace assay::importing
