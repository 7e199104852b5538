#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/text.hpp"
#include "record/traits.hpp"
#include "report/cells.hpp"
#include "report/comparison.hpp"

namespace assay::report {
namespace {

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
      sized[record.id.text() + record::describe_conditions(record::ceiling_conditions(record))].insert(each.change);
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
