#include "report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "core/stats.hpp"
#include "core/text.hpp"
#include "record/traits.hpp"

namespace assay::report {
namespace {

constexpr std::size_t kFewestSamplesForNoise = 3;
constexpr double kStandardErrorsOfNoise = 3;

std::optional<double> error_of_median(const record::Record& record) {
  const std::vector<double>& samples = record.samples.timed;
  if (samples.size() < kFewestSamplesForNoise) return std::nullopt;
  constexpr double kMedianOverMean = 1.2533;  // For normal noise.
  return kMedianOverMean * robust_deviation(samples) / std::sqrt(samples.size());
}

Difference difference_between(const record::Record& first, const record::Record& second, double least_noise) {
  Difference difference{&first, &second};
  if (!first.has_figure() || !second.has_figure()) {
    const Change without_figures = first.status == second.status ? Change::same : Change::differs;
    difference.change = first.has_figure() ? Change::lost : second.has_figure() ? Change::gained : without_figures;
    return difference;
  }
  if (*first.value == 0 || first.unit != second.unit) {
    difference.change = first.value == second.value && first.unit == second.unit ? Change::same : Change::differs;
    return difference;
  }
  const double ratio = *second.value / *first.value;
  const auto first_error = error_of_median(first);
  const auto second_error = error_of_median(second);
  difference.ratio = ratio;
  if (first_error && second_error) {
    const double spread = kStandardErrorsOfNoise * std::hypot(*first_error, *second_error) / std::abs(*first.value);
    difference.noise = std::max(least_noise, spread);
  }
  if (std::abs(ratio - 1) <= difference.noise.value_or(least_noise)) return difference;
  difference.change = difference.noise ? direction_of(ratio, first.unit) : Change::untested;
  return difference;
}

// Two runs of one cluster are compared node for node. Runs of different machines are compared in order.
bool share_a_node(const std::vector<const record::Record*>& first, const std::vector<const record::Record*>& second) {
  std::set<std::string> places;
  for (const record::Record* record : first) places.insert(node_or_port_of(*record));
  places.erase("");
  return places.size() > 1 && std::ranges::any_of(second, [&](const record::Record* record) {
           return places.contains(node_or_port_of(*record));
         });
}

std::string join_key(const record::Record& record, Rows rows, bool by_node) {
  const bool any_size = rows == Rows::headlines && record::is_ceiling(record);
  return record.id.text() + dump_json((any_size ? record::ceiling_conditions(record) : record.conditions).json()) +
         record::index_text(record.subject.from) + record::index_text(record.subject.to) +
         (record::is_unsettled(record) ? "unsettled" : "") + (by_node ? node_or_port_of(record) : "");
}

// Bandwidth rises a little with the array's size. Another model gets other sizes, and one card's move with its free
// memory.
bool are_of_like_size(const record::Record& first, const record::Record& second) {
  constexpr double kMostSizeRatio = 1.25;
  const auto [least, most] = std::minmax({first.conditions[record::condition::kSizeBytes].value_or(0),
                                          second.conditions[record::condition::kSizeBytes].value_or(0)});
  return first.subject.name != second.subject.name || least == 0 || most <= kMostSizeRatio * least;
}

// Of records that repeat, the nth matches the nth.
void join_records(std::vector<const record::Record*> first, std::vector<const record::Record*> second, Rows rows,
                  double least_noise, std::vector<Difference>& differences) {
  const bool by_node = share_a_node(first, second);
  for (auto* records : {&first, &second}) {
    std::erase_if(*records, [&](const record::Record* record) {
      return rows == Rows::headlines && !record::is_headline(*record);
    });
  }
  std::multimap<std::string, std::size_t> unmatched;
  for (std::size_t i = 0; i < second.size(); ++i) unmatched.emplace(join_key(*second[i], rows, by_node), i);
  for (const record::Record* record : first) {
    const auto [begin, end] = unmatched.equal_range(join_key(*record, rows, by_node));
    const auto partner =
        std::find_if(begin, end, [&](const auto& each) { return are_of_like_size(*record, *second[each.second]); });
    if (partner == end) {
      differences.push_back({.first = record, .change = Change::only_first});
      continue;
    }
    differences.push_back(difference_between(*record, *std::exchange(second[partner->second], nullptr), least_noise));
    unmatched.erase(partner);
  }
  for (const record::Record* record : second) {
    if (record != nullptr) differences.push_back({.second = record, .change = Change::only_second});
  }
}

using GpuPair = std::pair<const health::MeasuredGpu*, const health::MeasuredGpu*>;

// A GPU that both runs have is paired with itself, so that one that has gone does not shift the rest.
std::vector<GpuPair> pair_gpus(const std::vector<health::MeasuredGpu>& first,
                               const std::vector<health::MeasuredGpu>& second) {
  std::vector<GpuPair> pairs;
  if (first.size() == 1 && !second.empty()) {
    for (const health::MeasuredGpu& gpu : second) pairs.emplace_back(first.data(), &gpu);
    return pairs;
  }
  std::map<std::string, std::size_t> positions;
  for (const health::MeasuredGpu& gpu : first) {
    positions.emplace(gpu.uuid, pairs.size());
    pairs.emplace_back(&gpu, nullptr);
  }
  for (const health::MeasuredGpu& gpu : second) {
    if (positions.contains(gpu.uuid)) pairs[positions[gpu.uuid]].second = &gpu;
  }
  std::size_t free = 0;
  for (const health::MeasuredGpu& gpu : second) {
    if (positions.contains(gpu.uuid)) continue;
    while (free < pairs.size() && pairs[free].second != nullptr) ++free;
    if (free == pairs.size()) pairs.emplace_back();
    pairs[free].second = &gpu;
  }
  return pairs;
}

}  // namespace

Change direction_of(double ratio, const std::string& unit) {
  if (unit.ends_with("/s")) return ratio > 1 ? Change::better : Change::worse;
  if (unit == "s" || unit.starts_with('J') || unit.starts_with("cycle"))
    return ratio < 1 ? Change::better : Change::worse;
  return Change::differs;
}

std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 9> kNames = {"same", "better", "worse",      "differs",    "untested",
                                                      "lost", "gained", "only_first", "only_second"};
  return kNames.at(static_cast<std::size_t>(change));
}

std::vector<Difference> compare_runs(const record::Run& first, const record::Run& second, Rows rows,
                                     double least_noise) {
  const health::RunContents a = health::contents_of(first, {});
  const health::RunContents b = health::contents_of(second, {});
  const auto records_of = [](const health::MeasuredGpu* gpu) {
    return gpu != nullptr ? gpu->records : std::vector<const record::Record*>();
  };
  std::vector<Difference> differences;
  for (const auto& [one, other] : pair_gpus(a.gpus, b.gpus))
    join_records(records_of(one), records_of(other), rows, least_noise, differences);
  join_records(a.others, b.others, rows, least_noise, differences);
  return differences;
}

std::string node_or_port_of(const record::Record& record) {
  const record::Subject& subject = record.subject;
  const std::string nodes = subject.hosts.empty() ? subject.host : join(subject.hosts, " + ");
  return std::string(
      trim(fmt::format("{} {}{}", nodes, subject.device, subject.rail ? fmt::format("rail {}", *subject.rail) : "")));
}

}  // namespace assay::report
