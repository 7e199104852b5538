#include "run/cluster/nccl_settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace assay::run {
namespace {

// From this version, NCCL_ALGO can name the collective to which an algorithm applies.
constexpr int kNcclWithAlgorithmPerCollective = 22400;

// Empty for those that NCCL builds from sends and receives, which have no algorithm.
std::string_view name_in_log(record::Metric collective) {
  if (collective == record::Metric::nccl_all_reduce) return "AllReduce:";
  if (collective == record::Metric::nccl_all_gather) return "AllGather:";
  return collective == record::Metric::nccl_reduce_scatter ? "ReduceScatter:" : "";
}

// 2.24 on:  "AllGather: 4096 Bytes -> Algo RING proto LL", with one rank's part as the size.
// 2.23:     "AllGather: 8192 Bytes -> Algo 1 proto 0", with the whole buffer.
// Earlier:  "NCCL INFO 8192 Bytes -> Algo 1 proto 0".
std::string algorithm_in_line(const CollectiveCall& call, std::string_view line) {
  constexpr auto kByNumber =
      std::to_array<std::string_view>({"tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"});
  const auto words = split_words(line);
  const auto arrow = std::ranges::find(words, "->");
  if (arrow - words.begin() < 3 || words.end() - arrow < 3 || arrow[-1] != "Bytes" || arrow[1] != "Algo") return "";
  if (arrow[-3].ends_with(':') && arrow[-3] != name_in_log(call.collective)) return "";
  const auto number = parse_integer(arrow[2]);
  const bool gives_part = !number && call.collective != record::Metric::nccl_all_reduce;
  if (parse_integer(arrow[-2]) != call.size_bytes / (gives_part ? call.ranks : 1)) return "";
  if (!number) return to_lower(arrow[2]);
  return *number >= 0 && *number < std::ssize(kByNumber) ? std::string(kByNumber[*number]) : "";
}

}  // namespace

std::vector<NcclSetting> nccl_settings(const Assignment& assignment) {
  std::vector<NcclSetting> settings;
  if (assignment.conditions.has(record::condition::kSharedGpu)) {
    // NCCL refuses two ranks on one GPU unless it takes them for different hosts.
    settings.push_back({"NCCL_HOSTID", fmt::format("assay-rank-{}", assignment.rank)});
    settings.push_back({"NCCL_IB_DISABLE", "1", false});
    if (assignment.is_one_node) settings.push_back({"NCCL_SOCKET_IFNAME", "lo", false});
  }
  // In an NVLink domain that spans nodes, NCCL would otherwise leave the network idle.
  if (assignment.settings.tests_network) settings.push_back({"NCCL_MNNVL_ENABLE", "0"});
  // Only a ring serves every collective.
  if (const std::string algorithm = assignment.conditions[record::condition::kAlgorithm]; !algorithm.empty())
    settings.push_back({"NCCL_ALGO", algorithm == "ring" ? algorithm : "allreduce:" + algorithm});
  return settings;
}

std::string algorithm_used(const CollectiveCall& call, std::string_view log, const std::string& forced,
                           int nccl_version) {
  if (name_in_log(call.collective).empty()) return "";
  std::string logged;
  for (const std::string_view line : split(log, '\n')) {
    if (std::string algorithm = algorithm_in_line(call, line); !algorithm.empty()) logged = std::move(algorithm);
  }
  const bool was_obeyed = forced == "ring" || (call.collective == record::Metric::nccl_all_reduce &&
                                               nccl_version >= kNcclWithAlgorithmPerCollective);
  return logged.empty() && was_obeyed ? forced : logged;
}

}  // namespace assay::run
