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
#include "report/cells.hpp"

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

// "node2", "node1 + node2 rail 3" or "node2 mlx5_0".
std::string node_or_port_of(const record::Record& record) {
  const record::Subject& subject = record.subject;
  const std::string nodes = subject.hosts.empty() ? subject.host : join(subject.hosts, " + ");
  return std::string(
      trim(fmt::format("{} {}{}", nodes, subject.device, subject.rail ? fmt::format("rail {}", *subject.rail) : "")));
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

// "a, b and 3 more"
std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 8;
  if (names.size() <= kMostNamed) return join(names, ", ");
  return fmt::format("{} and {} more", join({names.begin(), names.begin() + kMostNamed}, ", "),
                     names.size() - kMostNamed);
}

const record::Record& either_record(const Difference& difference) {
  return difference.second != nullptr ? *difference.second : *difference.first;
}

// The conditions, less a size or shape on which the two differ.
record::Conditions shared_conditions(const Difference& difference) {
  const record::Record& record = either_record(difference);
  const bool agree = difference.first == nullptr || difference.first->conditions == record.conditions;
  return agree ? record.conditions : record::ceiling_conditions(record);
}

Json side_json(const record::Record* record) {
  if (record == nullptr) return nullptr;
  return {
      {"status", name_of(record->status)}, {"value", or_null(record->value)}, {"subject", to_json(record->subject)}};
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

Json to_json(const Difference& difference) {
  const record::Record& record = either_record(difference);
  return {{"id", record.id},
          {"conditions", shared_conditions(difference).json()},
          {"unit", record.unit},
          {"first", side_json(difference.first)},
          {"second", side_json(difference.second)},
          {"ratio", or_null(difference.ratio)},
          {"noise", or_null(difference.noise)},
          {"change", name_of(difference.change)}};
}

Table comparison_table(const std::vector<Difference>& differences) {
  // In the order of Change.
  const std::array<Cell, 9> wordings = {{{"within noise", Tone::faint},
                                         {"better", Tone::good},
                                         {"worse", Tone::bad},
                                         {"differs", Tone::warning},
                                         {"too few samples", Tone::warning},
                                         {"lost", Tone::bad},
                                         {"gained", Tone::good},
                                         {"only in A", Tone::faint},
                                         {"only in B", Tone::faint}}};
  std::set<std::int64_t> indices;
  std::set<std::string> places;
  std::set<std::string> first_places;
  for (const Difference& difference : differences) {
    if (const auto index = either_record(difference).subject.index) indices.insert(*index);
    if (difference.second != nullptr) places.insert(node_or_port_of(*difference.second));
    if (difference.first != nullptr) first_places.insert(node_or_port_of(*difference.first));
  }
  Table table{.columns = {{"node"},
                          {"GPU"},
                          {"probe"},
                          {"conditions"},
                          {"A", true},
                          {"B", true},
                          {"change", true},
                          {"noise", true},
                          {"B is"}}};
  for (const Difference& difference : differences) {
    const record::Record& record = either_record(difference);
    const auto index = record.subject.index;
    const bool neither_has_figure = difference.change == Change::same && !record.has_figure();
    table.rows.push_back({places.size() > 1 || first_places.size() > 1 ? node_or_port_of(record) : "",
                          indices.size() > 1 && index ? std::to_string(*index) : "", record.id.text(),
                          record::short_conditions(shared_conditions(difference)),
                          difference.first != nullptr ? record::result_text(*difference.first) : "",
                          difference.second != nullptr ? record::result_text(*difference.second) : "",
                          difference.ratio ? fmt::format("{:+.1f}%", 100 * (*difference.ratio - 1)) : "",
                          share_text(difference.noise),
                          neither_has_figure ? Cell("") : wordings.at(static_cast<std::size_t>(difference.change))});
  }
  drop_empty_columns(table);
  return table;
}

std::vector<std::string> take_unmatched(std::vector<Difference>& differences) {
  std::vector<std::string> sentences;
  const auto is_lone = [](const Difference& each) { return each.first == nullptr || each.second == nullptr; };
  const auto has_lone = [&](const auto& test) {
    return std::ranges::any_of(differences,
                               [&](const Difference& each) { return is_lone(each) && test(either_record(each)); });
  };
  if (has_lone(record::is_unsettled) &&
      has_lone([](const record::Record& record) { return record.detail.has(record::detail::kSettledS); }))
    sentences.emplace_back(
        "Sustained figures are not compared: those of assay 0.1.0 were taken before power had settled.");
  std::map<std::string, std::set<Change>> sized;
  for (const Difference& each : differences) {
    const record::Record& record = either_record(each);
    if (is_lone(each) && record::is_ceiling(record) && record.conditions.has(record::condition::kSizeBytes))
      sized[join_key(record, Rows::headlines, false)].insert(each.change);
  }
  if (std::ranges::any_of(sized, [](const auto& each) { return each.second.size() > 1; }))
    sentences.emplace_back(
        "Bandwidth is not compared where the arrays differ in size, which alone can change it by 2%.");
  for (const auto& [change, run] : {std::pair{Change::only_first, "A"}, {Change::only_second, "B"}}) {
    std::set<std::string> all_places;
    std::set<std::string> places;
    std::vector<std::string> ids;
    for (const Difference& difference : differences) {
      const record::Record* record = change == Change::only_first ? difference.first : difference.second;
      if (record == nullptr) continue;
      const std::string place = record::subject_label(record->subject);
      all_places.insert(place);
      if (difference.change != change) continue;
      places.insert(place);
      if (std::ranges::count(ids, record->id.text()) == 0) ids.push_back(record->id.text());
    }
    places.erase("");
    const std::string where =
        all_places.size() > 1 && !places.empty() ? ", of " + first_few({places.begin(), places.end()}) : "";
    const std::size_t count =
        std::erase_if(differences, [wanted = change](const Difference& each) { return each.change == wanted; });
    if (count > 0)
      sentences.push_back(printable(fmt::format("Only in {} ({}){}: {}.", run, count, where, first_few(ids))));
  }
  return sentences;
}

Table comparison_spreadsheet(const std::vector<Difference>& differences) {
  Table table{
      .columns = {
          {"id"}, {"conditions"}, {"subject"}, {"unit"}, {"first"}, {"second"}, {"ratio"}, {"noise"}, {"change"}}};
  const auto figure = [](const record::Record* record) { return record == nullptr ? "" : exact_text(record->value); };
  for (const Difference& difference : differences) {
    const record::Record& record = either_record(difference);
    table.rows.push_back({record.id.text(), record::describe_conditions(shared_conditions(difference)),
                          record::describe_subject(record.subject), record.unit, figure(difference.first),
                          figure(difference.second), exact_text(difference.ratio), exact_text(difference.noise),
                          std::string(name_of(difference.change))});
  }
  return table;
}

}  // namespace assay::report
