#include "api/report/many_runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/encoding.hpp"
#include "core/text.hpp"
#include "fleet/intake/digester.hpp"
#include "fleet/intake/intake.hpp"
#include "fleet/store/schema.hpp"
#include "health/contradictions.hpp"
#include "import/files/listing.hpp"
#include "import/files/unpack.hpp"

namespace assay::api {
namespace {

constexpr std::size_t kMostRunsInFull = 4;
constexpr std::size_t kMostLeftOutNamed = 10;

std::string first_block_of(const std::string& file) {
  importing::Stream stream = importing::open_stream(file, file);
  return normalise_text(std::string(stream.peek()));
}

struct RunsByNode {
  std::map<std::string, std::multimap<std::string, std::string>> files;  // By node, and then by start.
  std::size_t unread = 0;
};

RunsByNode runs_by_node(const std::string& path, const Listener& listener) {
  const ListedRuns listed = list_runs({path}, listener);
  RunsByNode runs{.unread = listed.left_out};
  for (const std::string& file : listed.files) {
    try {
      const std::string block = first_block_of(file);
      const std::string_view text = trim(block);
      const record::RunHeader header = record::parse_run(text.substr(0, text.find('\n')), file).header;
      runs.files[fleet::host_key(header.host.name)].emplace(header.started, file);
    } catch (const InputError& error) {
      if (!has_folder({path})) throw;
      listener.warning(error.what());
      ++runs.unread;
    }
  }
  return runs;
}

struct NodeRuns {
  report::NodeFigures figures;
  bool fails = false;
};

NodeRuns read_node(const std::multimap<std::string, std::string>& files, FolderComparison& comparison,
                   const Listener& listener) {
  NodeRuns node;
  std::map<std::string, bool> fails_by_test;
  for (const auto& [started, file] : files) {
    const record::Run run = read_records(file);
    if (record::is_self_test(run)) continue;
    const std::string test =
        fleet::test_of(run.header) + (run.header.devices.empty() ? "" : run.header.devices[0].pci_address);
    const bool fails = health::assess(run).grade == health::Grade::fail;
    if (fails || run.is_complete()) fails_by_test[test] = fails;
    if (run.is_complete() && health::contradictions_in(run).empty()) {
      node.figures.add(run);
    } else {
      warn_if_flawed(run, listener);
      ++comparison.unread_files;
    }
  }
  node.fails = std::ranges::any_of(fails_by_test, [](const auto& each) { return each.second; });
  return node;
}

}  // namespace

bool has_folder(const std::vector<std::string>& paths) {
  std::error_code ignored;
  return std::ranges::any_of(paths,
                             [&](const std::string& path) { return std::filesystem::is_directory(path, ignored); });
}

bool needs_summary(const std::vector<std::string>& paths) {
  return paths.size() > kMostRunsInFull || has_folder(paths);
}

ListedRuns list_runs(const std::vector<std::string>& paths, const Listener& listener) {
  ListedRuns listed;
  for (const std::string& path : paths) {
    if (!has_folder({path})) {
      listed.files.push_back(path);
      continue;
    }
    const std::size_t before = listed.files.size();
    for (const auto& [file, obstacle] : importing::list_input_files({path})) {
      const std::string block = obstacle.empty() ? first_block_of(file) : "";
      if (fleet::is_by_product(file, block) || file.extension() == ".md") continue;
      if (record::looks_like_run(block)) {
        listed.files.push_back(file);
      } else if (++listed.left_out <= kMostLeftOutNamed) {
        listener.warning(printable(
            fmt::format("{} is left out: {}", file.string(), obstacle.empty() ? "it is not a run" : obstacle)));
      }
    }
    if (listed.files.size() == before)
      throw InputError({path}, "this folder holds no run", "Give one with files from `assay check` or `assay measure`");
  }
  if (listed.left_out > kMostLeftOutNamed)
    listener.warning(fmt::format("{} more files are left out", listed.left_out - kMostLeftOutNamed));
  return listed;
}

ExitCode RunsSummary::gate() const {
  const ExitCode code = status.exit_code();
  return code == ExitCode::ok && (!were_runs_healthy || status.measured_gpus < status.gpus) ? ExitCode::inconclusive
                                                                                            : code;
}

RunsSummary summarise_runs(const std::vector<std::string>& paths, const health::References& references,
                           const Listener& listener) {
  fleet::Database store = fleet::temporary_store();
  const fleet::IntakeResult read = fleet::take_in(
      store, paths,
      {.references = references, .now_s = unix_seconds(), .progress = [&](std::size_t done, std::size_t total) {
         listener.progress(fmt::format("Reading file {} of {}", done + 1, total));
       }});
  listener.progress("");
  if (read.added == 0 && read.problems.empty() && read.unfinished.empty())
    throw InputError({paths.at(0)}, "there is no run or log here",
                     "Give files from `assay check` or `assay measure`, or a folder of them");
  for (const std::string& file : read.unfinished)
    listener.warning(printable(file) + " is still being written, so only its faults are shown");
  fleet::Status status = fleet::status_of(store, {});
  return {std::move(store), std::move(status), read.were_runs_healthy};
}

std::size_t FolderComparison::count(report::Change change) const {
  return std::ranges::count(differences, change, &report::NodeDifference::change);
}

ExitCode FolderComparison::gate() const {
  using report::Change;
  if (count(Change::worse) + count(Change::lost) + newly_failing.size() > 0) return ExitCode::failed;
  const bool is_whole = count(Change::only_first) + count(Change::untested) + only_first.size() + unread_files == 0;
  const bool has_pairs =
      std::ranges::any_of(differences, [](const report::NodeDifference& each) { return each.ratio.has_value(); });
  return is_whole && has_pairs ? ExitCode::ok : ExitCode::inconclusive;
}

FolderComparison compare_folders(const CompareRequest& request, const Listener& listener) {
  const RunsByNode first = runs_by_node(request.first_file, listener);
  const RunsByNode second = runs_by_node(request.second_file, listener);
  FolderComparison comparison{.unread_files = first.unread + second.unread};
  const auto standard = has_folder({request.first_file})
                            ? std::nullopt
                            : std::optional(read_node(first.files.begin()->second, comparison, listener));
  for (const auto& [host, files] : first.files) {
    if (!standard && has_folder({request.second_file}) && !second.files.contains(host))
      comparison.only_first.push_back(host);
  }
  for (const auto& [host, files] : second.files) {
    if (!standard && !first.files.contains(host)) {
      comparison.only_second.push_back(host);
      continue;
    }
    const NodeRuns before = standard ? *standard : read_node(first.files.at(host), comparison, listener);
    const NodeRuns after = read_node(files, comparison, listener);
    std::ranges::move(report::compare_nodes(host, before.figures, after.figures, request.least_noise),
                      std::back_inserter(comparison.differences));
    if (after.fails && !before.fails) comparison.newly_failing.push_back(host);
    ++comparison.nodes;
  }
  report::allow_for_fleet_noise(comparison.differences, request.least_noise);
  return comparison;
}

Json to_json(const FolderComparison& comparison) {
  Json differences = Json::array();
  for (const report::NodeDifference& each : comparison.differences) differences.push_back(report::to_json(each));
  return {{"nodes", comparison.nodes},
          {"only_first", comparison.only_first},
          {"only_second", comparison.only_second},
          {"newly_failing", comparison.newly_failing},
          {"differences", std::move(differences)}};
}

}  // namespace assay::api
