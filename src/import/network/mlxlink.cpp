// mlxlink and mstlink, as text or from --json. They do not print the device, so its name comes from a command line
// above the output, or else from the file's name.

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"
#include "import/format.hpp"
#include "import/network/port.hpp"
#include "import/scan.hpp"

namespace assay::importing {
namespace {

constexpr auto kLaneRatesGbitS = std::to_array<std::pair<std::string_view, double>>({{"SDR", 2.5},
                                                                                     {"DDR", 5},
                                                                                     {"QDR", 10},
                                                                                     {"FDR10", 10},
                                                                                     {"FDR", 14},
                                                                                     {"EDR", 25},
                                                                                     {"HDR", 50},
                                                                                     {"NDR", 100},
                                                                                     {"XDR", 200}});

struct LinkReport {
  Port port;
  std::string speed;  // "IB-NDR", which is of one lane, or "400G".
  std::optional<double> lanes;
  bool has_issue = false;

  void read(std::string_view label, std::string_view value) {
    if (label == "State") port.state = value;
    if (label == "Physical state") port.physical_state = value;
    if (label == "Speed") speed = value;
    if (label == "Width") lanes = leading_number(value);
    if (label == "Firmware Version") port.firmware = value;
    if (label == "Status Opcode") has_issue = leading_number(value).value_or(0) != 0;
    if (label == "Recommendation") port.complaint = value;
    if (label == "Link Down Counter") port.times_down = leading_number(value);
    // The raw rate is before error correction, and is high on a sound link.
    if (label == "Effective Physical BER" || label == "Symbol BER") {
      port.bit_error_rate = std::max(port.bit_error_rate, leading_number(value));
    }
    if (const auto count = leading_number(value);
        count && (label == "Symbol Errors" || label == "Link Error Recovery Counter")) {
      port.errors[std::string(label)] = *count;
    }
  }

  void add_to(const Output& out, const Flaw& flaw) {
    if (!has_issue) port.complaint.clear();
    if (port.device.empty()) port.device = adapter_named_in(out.collector->file());
    if (std::string_view name = speed; take(name, "IB-")) {
      port.link_type = "IB";
      const auto lane = std::ranges::find(kLaneRatesGbitS, name, [](const auto& each) { return each.first; });
      if (lane != kLaneRatesGbitS.end()) port.rate_gbit_s = scaled(lanes, lane->second);
    } else if (contains(speed, "G")) {
      port.link_type = "Ethernet";
      port.rate_gbit_s = leading_number(speed);
    }
    add_records(port, out, flaw || !port.state.empty() ? flaw : cut_off("the port has no state"));
  }
};

std::string_view device_in_command(std::string_view text) {
  for (const std::string_view program : {"mlxlink ", "mstlink "}) {
    const std::string_view options = after(text, program);
    if (options.empty()) continue;
    for (const std::string_view option : {"--device ", "-d "}) {
      if (const std::string_view device = until(after(options, option), " "); !device.empty()) return device;
    }
  }
  return "";
}

bool starts_mlxlink(const Line& line) {
  return line.text == "Operational Info" || !device_in_command(line.text).empty();
}

class MlxlinkReader : public Reader {
 public:
  using Reader::Reader;

  void read(const Line& line) override {
    if (starts_mlxlink(line)) {
      finish();
      if (line.text == "Operational Info") {
        report_.port = {.line = line.number, .device = std::exchange(next_device_, "")};
      } else {
        next_device_ = device_in_command(line.text);
      }
    } else if (const auto [label, value] = split_label(line.text); report_.port.line != 0 && !line.is_torn) {
      // mlxlink pads its labels, which tells them from another tool's further down.
      if (line.text.substr(label.size()).starts_with(' ')) report_.read(label, value);
    }
  }

  void finish() override {
    if (report_.port.line != 0) std::exchange(report_, {}).add_to(out, {});
  }

 private:
  LinkReport report_;
  std::string next_device_;
};

void read_mlxlink_json(const Document& document, const Output& out) {
  LinkReport report{.port = {.line = document.line}};
  for (const Json& section : member(member(document.value, "result"), "output")) {
    for (const auto& [label, value] : section.items()) report.read(label, plain_text(value));
  }
  report.add_to(out, document.flaw);
}

}  // namespace

TextFormat mlxlink_text() { return {"mlxlink", starts_mlxlink, open_reader<MlxlinkReader>, "O#$+mrs"}; }
JsonFormat mlxlink_json() { return {"mlxlink", R"("Operational Info":)", read_mlxlink_json}; }

}  // namespace assay::importing
