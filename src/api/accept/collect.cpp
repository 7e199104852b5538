#include "api/accept/collect.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "core/clock.hpp"
#include "core/file.hpp"
#include "core/files/output.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "import/collected.hpp"
#include "record/inventory.hpp"
#include "run/child_process.hpp"

namespace assay::api {
namespace {

namespace fs = std::filesystem;

// The words go to the tool as they are. Its time zone stays the node's, which the tests' own logs are in.
constexpr const char* kAppendOutput = R"(export LC_ALL=C; exec "$@" >>"$0" 2>&1 </dev/null)";

std::set<fs::path> entries_in(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), fs::directory_iterator()};
}

std::string first_line_of(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return printable(trim(line));
}

// The first line after the heading that holds the text, or else the last line of all.
std::string line_holding(const fs::path& path, std::string_view text) {
  std::ifstream stream(path);
  std::string line;
  std::string last;
  for (std::getline(stream, line); std::getline(stream, line);) {
    if (!trim(line).empty()) last = line;
    if (!text.empty() && contains(line, text)) break;
  }
  return last;
}

struct ToolCall {
  std::string file;
  std::string command;    // Words apart by spaces.
  std::string must_hold;  // For a tool that exits 0 when it was shown nothing.
};

class Collection {
 public:
  Collection(const CollectRequest& request, const Listener& listener) : request_(request), listener_(listener) {
    const fs::path node = fs::path(request.output_folder) / replace_all(printable(host_.name), "/", "_");
    const std::string time = replace_all(replace_all(format_utc(unix_seconds()), "-", ""), ":", "");
    std::error_code error;
    fs::create_directories(node, error);
    folder_ = node / time;
    for (int again = 2; !error && !fs::create_directory(folder_, error); ++again)
      folder_ = node / fmt::format("{}-{}", time, again);
    if (error)
      throw InputError({request.output_folder}, "cannot write there: " + error.message(), "Choose another folder");
    // Until the summary replaces this, a collection that is interrupted says so.
    save(kSummary, "summary", importing::collected_gap("all that it should: it was interrupted"));
  }

  void add_gpus() {
    const bool has_nvidia = add_if_installed({"nvidia-smi.txt", "nvidia-smi -q"}, true);
    if (has_nvidia) {
      add_if_installed({"nvidia-smi-topo.txt", "nvidia-smi topo -m"}, false);
      add_if_installed({"nvlink-status.txt", "nvidia-smi nvlink -s"}, false);
      add_if_installed({"nvlink-errors.txt", "nvidia-smi nvlink -e"}, false);
    }
    const bool has_amd =
        (add_if_installed({"amd-smi-static.txt", "amd-smi static"}, !has_nvidia) &&
         add_if_installed({"amd-smi-metric.txt", "amd-smi metric"}, !has_nvidia)) ||
        add_if_installed({"rocm-smi.txt", "rocm-smi --showallinfo --showmeminfo vram --showrasinfo all"}, !has_nvidia);
    if (!has_nvidia && !has_amd)
      gaps_.push_back({"the GPUs' state", "none of nvidia-smi, amd-smi and rocm-smi is installed", true});
  }

  void add_ports() {
    const std::set<fs::path> adapters = entries_in(root() / "sys/class/infiniband");
    if (adapters.empty()) return gaps_.push_back({"the ports' state", "the kernel lists no RDMA adapter"});
    std::string text;
    bool has_mlxlink = true;
    for (const fs::path& adapter : adapters) {
      std::vector<fs::path> values = {adapter / "fw_ver", adapter / "board_id", adapter / "node_guid"};
      for (const fs::path& port : entries_in(adapter / "ports")) {
        for (const char* name : {"state", "phys_state", "rate", "link_layer", "lid"}) values.push_back(port / name);
        for (const char* counters : {"counters", "hw_counters"})
          std::ranges::copy(entries_in(port / counters), std::back_inserter(values));
      }
      for (const fs::path& path : values) {
        if (const std::string value = first_line_of(path); !value.empty())
          text += fmt::format("/{}:{}\n", path.lexically_relative(root()).string(), value);
      }
      const std::string name = adapter.filename();
      if (!has_mlxlink || !name.starts_with("mlx")) continue;
      has_mlxlink =
          add_if_installed({fmt::format("mlxlink-{}.txt", name), fmt::format("mlxlink -d {} -m -c", name)}, false);
    }
    if (!has_mlxlink) gaps_.push_back({"the ports' bit error rates", "mlxlink is not installed"});
    save("ports.txt", "read /sys/class/infiniband", text);
  }

  void add_logs() {
    const std::string journal =
        run({"kernel.log", "journalctl -k -o short-iso-precise --no-pager", " kernel: "}, false);
    const std::string ring = journal.empty() ? "" : run({"kernel.log", "dmesg --time-format iso", ":"}, false);
    if (!ring.empty())
      gaps_.push_back({"the kernel's log", fmt::format("journalctl {}; dmesg {}. Run as root", journal, ring), true});
    const fs::path fabric = root() / "var/log/fabricmanager.log";
    if (std::error_code ignored; !fs::exists(fabric, ignored)) return;
    const std::string failure = run_words("fabricmanager.log", {"cat", fabric.string()}, "", false);
    if (!failure.empty()) gaps_.push_back({"Fabric Manager's log", "cat " + failure});
  }

  CollectResult finish() {
    std::string text = fmt::format("assay: {}\nkernel: {} {}\n", version(), host_.kernel, host_.architecture);
    for (const char* name :
         {"sys_vendor", "product_name", "product_serial", "board_serial", "bios_version", "bios_date"}) {
      const fs::path path = root() / "sys/class/dmi/id" / name;
      if (const std::string value = first_line_of(path); !value.empty()) {
        text += fmt::format("{}: {}\n", name, value);
      } else if (std::string_view(name) == "product_serial") {
        gaps_.push_back({"the node's serial number",
                         access(path.c_str(), F_OK) == 0 ? "only root can read it" : "the firmware gives none"});
      }
    }
    text += fmt::format(
        "os: {}\n", replace_all(replace_all(first_line_of(root() / "etc/os-release"), "PRETTY_NAME=", ""), "\"", ""));
    for (const CollectResult::Gap& gap : gaps_) {
      const std::string both = fmt::format("{}: {}", gap.what, gap.why);
      text += gap.is_needed ? importing::collected_gap(both) : fmt::format("left out {}\n", both);
    }
    save(kSummary, "summary", text);
    CollectResult result{.host = host_.name, .folder = folder_.string(), .gaps = std::move(gaps_)};
    for (const fs::path& file : entries_in(folder_)) result.files.push_back(file.filename());
    listener_.progress("");
    return result;
  }

 private:
  static constexpr const char* kSummary = "collected.txt";
  static constexpr std::string_view kNotInstalled = "is not installed";

  fs::path root() const { return request_.system_root; }

  void save(const std::string& file, std::string_view command, const std::string& text) const {
    write_file(folder_ / file, importing::collected_heading(host_.name, unix_seconds(), command) + text);
  }

  // Returns how it failed, or nothing. What a GPU's tool says as it fails is evidence, and is kept.
  std::string run_words(const std::string& file, std::vector<std::string> words, const std::string& must_hold,
                        bool keeps_failure) const {
    listener_.stop_if_gone();
    listener_.progress(join(words, " "));
    const fs::path path = folder_ / file;
    save(file, join(words, " "), "");
    words.insert(words.begin(), {"/bin/sh", "-c", kAppendOutput, path.string()});
    const double start_s = monotonic_seconds();
    const std::string ending = run::ChildProcess(words).finish(request_.timeout_s);
    const std::string said = line_holding(path, must_hold);
    if (ending == "exited with code 0" && contains(said, must_hold)) return "";
    const bool is_absent = ending == "exited with code 127";
    if (is_absent || !keeps_failure) fs::remove(path);
    if (is_absent) return std::string(kNotInstalled);
    if (monotonic_seconds() - start_s >= request_.timeout_s)
      return fmt::format("did not finish in {:g} s", request_.timeout_s);
    return fmt::format("{} and said {}", ending, in_quotes(trim(said)));
  }

  std::string run(const ToolCall& call, bool keeps_failure) const {
    const auto words = split_words(call.command);
    return run_words(call.file, {words.begin(), words.end()}, call.must_hold, keeps_failure);
  }

  bool add_if_installed(const ToolCall& call, bool is_needed) {
    const std::string failure = run(call, is_needed);
    if (failure == kNotInstalled) return false;
    if (!failure.empty()) gaps_.push_back({fmt::format("`{}`", call.command), "it " + failure, is_needed});
    return true;
  }

  const CollectRequest& request_;
  const Listener& listener_;
  const record::Host host_ = record::new_run_header().host;
  fs::path folder_;
  std::vector<CollectResult::Gap> gaps_;
};

}  // namespace

bool CollectResult::is_complete() const { return std::ranges::none_of(gaps, &Gap::is_needed); }

CollectResult collect(const CollectRequest& request, const Listener& listener) {
  if (std::error_code ignored; !fs::is_directory(request.system_root, ignored)) {
    throw InputError({request.system_root}, "this is not a folder",
                     "Name the folder that holds the node's sys and etc");
  }
  check_outside_exports(fs::path(request.output_folder) / "node");
  Collection collection(request, listener);
  collection.add_gpus();
  collection.add_ports();
  collection.add_logs();
  return collection.finish();
}

Json to_json(const CollectResult& result) {
  Json gaps = Json::array();
  for (const auto& [what, why, is_needed] : result.gaps)
    gaps.push_back({{"what", what}, {"why", why}, {"needed", is_needed}});
  return {{"host", result.host},
          {"folder", result.folder},
          {"files", result.files},
          {"complete", result.is_complete()},
          {"gaps", gaps}};
}

}  // namespace assay::api
