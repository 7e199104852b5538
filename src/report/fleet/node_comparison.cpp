#include "report/fleet/node_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/stats.hpp"
#include "core/units.hpp"
#include "record/traits.hpp"
#include "report/cells.hpp"

namespace assay::report {
namespace {

constexpr std::size_t kFewestPairsForNoise = 8;
constexpr double kDeviationsOfNoise = 5;

bool is_a_state(const record::Record& record) {
  using enum record::Group;
  const record::Group group = record.id.group();
  return group == gpu || group == event || group == log || group == port;
}

// From the lower quartile of the gaps between pairs, as Rousseeuw and Croux's Qn is. Unlike the median deviation, it
// holds when half of the GPUs have really changed.
double deviation_from_gaps(const std::vector<double>& values) {
  constexpr double kToNormalDeviation = 2.219;
  constexpr std::size_t kStrides = 16;
  std::vector<double> gaps;
  for (std::size_t k = 1; k <= kStrides; ++k) {
    const std::size_t stride = 1 + (k - 1) * (values.size() - 1) / kStrides;
    for (std::size_t i = 0; i < values.size(); ++i)
      gaps.push_back(std::abs(values[i] - values[(i + stride) % values.size()]));
  }
  return kToNormalDeviation * quantile(gaps, 0.25);
}

// A ceiling's probe chooses a shape for each GPU, which says nothing of the figure.
record::Conditions conditions_to_follow(const record::Record& record) {
  return record::is_ceiling(record) ? record.conditions.without(record::condition::kShape) : record.conditions;
}

NodeDifference node_difference(const std::string& host, const Difference& difference) {
  const record::Record& record = difference.second != nullptr ? *difference.second : *difference.first;
  record::Subject subject = record.subject;
  subject.host = host;
  const auto figure = [](const record::Record* side) {
    return side != nullptr && side->has_figure() ? side->value : std::nullopt;
  };
  const std::string conditions = record::short_conditions(conditions_to_follow(record));
  return {host,
          record::subject_label(subject),
          subject.name,
          conditions.empty() ? record.id.text() : record.id.text() + " " + conditions,
          record.unit,
          figure(difference.first),
          figure(difference.second),
          difference.ratio,
          difference.noise,
          difference.change};
}

bool is_a_loss(const NodeDifference& each) { return each.change == Change::worse || each.change == Change::lost; }

double size_of_loss(const NodeDifference& each) { return each.ratio ? std::abs(std::log(*each.ratio)) : HUGE_VAL; }

std::string change_text(double ratio) {
  return fmt::format("{:+.1f}%", std::abs(ratio - 1) < 0.0005 ? 0 : 100 * (ratio - 1));
}

}  // namespace

void NodeFigures::add(const record::Run& run) {
  for (const record::Record& record : run.records) {
    if (!record::is_headline(record) || is_a_state(record)) continue;
    const record::Subject& subject = record.subject;
    const record::Device* device = run.header.device(subject.gpu);
    const bool has_address = device != nullptr && !device->pci_address.empty() && !subject.gpu.starts_with("MIG-");
    const std::string slot = has_address ? device->pci_address : subject.gpu;
    const std::string key =
        fmt::format("{} {} {}", record.id, record::describe_conditions(conditions_to_follow(record)),
                    slot.empty() ? record::describe_subject(subject) : record::index_text(subject.to));
    latest_[slot][key] = record;
  }
}

std::map<std::string, record::Run> NodeFigures::by_slot() const {
  std::map<std::string, record::Run> runs;
  for (const auto& [slot, records] : latest_) {
    for (const auto& [key, record] : records) {
      runs[slot].records.push_back(record);
      // A card and the one that replaced it are one GPU here.
      runs[slot].records.back().subject.gpu = slot;
    }
  }
  return runs;
}

std::vector<NodeDifference> compare_nodes(const std::string& host, const NodeFigures& first, const NodeFigures& second,
                                          double least_noise) {
  auto before = first.by_slot();
  auto after = second.by_slot();
  std::vector<NodeDifference> differences;
  const auto add = [&](const record::Run& one, const record::Run& other) {
    for (const Difference& each : compare_runs(one, other, Rows::headlines, least_noise))
      differences.push_back(node_difference(host, each));
  };
  add(before[""], after[""]);
  before.erase("");
  after.erase("");
  if (before.size() == 1 && after.size() > 1) {
    for (const auto& [slot, run] : after) add(before.begin()->second, run);
    return differences;
  }
  const bool shares_slots = std::ranges::any_of(before, [&](const auto& each) { return after.contains(each.first); });
  for (const auto& [slot, run] : before) {
    const auto partner = shares_slots ? after.find(slot) : after.begin();
    add(run, partner == after.end() ? record::Run() : partner->second);
    if (partner != after.end()) after.erase(partner);
  }
  for (const auto& [slot, run] : after) add({}, run);
  return differences;
}

void allow_for_fleet_noise(std::vector<NodeDifference>& differences, double least_noise) {
  std::map<std::pair<std::string, std::string>, std::vector<NodeDifference*>> figures;
  for (NodeDifference& each : differences) {
    if (each.ratio > 0) figures[{each.model, each.figure}].push_back(&each);
  }
  for (const auto& [figure, pairs] : figures) {
    if (pairs.size() < kFewestPairsForNoise) continue;
    std::vector<double> changes(pairs.size());
    std::ranges::transform(pairs, changes.begin(), [](const NodeDifference* each) { return std::log(*each->ratio); });
    const double noise = kDeviationsOfNoise * deviation_from_gaps(changes);
    for (NodeDifference* each : pairs) {
      each->noise = std::max(noise, each->noise.value_or(least_noise));
      const bool is_within = std::abs(std::log(*each->ratio)) <= noise || std::abs(*each->ratio - 1) <= *each->noise;
      each->change = is_within ? Change::same : direction_of(*each->ratio, each->unit);
    }
  }
}

Json to_json(const NodeDifference& difference) {
  return {{"host", difference.host},
          {"where", difference.where},
          {"figure", difference.figure},
          {"unit", difference.unit},
          {"first", or_null(difference.first)},
          {"second", or_null(difference.second)},
          {"ratio", or_null(difference.ratio)},
          {"noise", or_null(difference.noise)},
          {"change", name_of(difference.change)}};
}

Table node_differences_spreadsheet(const std::vector<NodeDifference>& differences) {
  Table table{
      .columns = {{"host"}, {"where"}, {"figure"}, {"unit"}, {"first"}, {"second"}, {"ratio"}, {"noise"}, {"change"}}};
  for (const NodeDifference& each : differences) {
    table.rows.push_back({each.host, each.where, each.figure, each.unit, exact_text(each.first),
                          exact_text(each.second), exact_text(each.ratio), exact_text(each.noise),
                          std::string(name_of(each.change))});
  }
  return table;
}

Table worse_nodes_table(const std::vector<NodeDifference>& differences) {
  std::vector<const NodeDifference*> losses;
  std::map<std::string, int> counts;
  for (const NodeDifference& each : differences) {
    if (!is_a_loss(each)) continue;
    losses.push_back(&each);
    ++counts[each.host];
  }
  std::ranges::stable_sort(losses, std::greater(), [](const NodeDifference* each) { return size_of_loss(*each); });
  Table table{.columns = {{"got worse"},
                          {"worst figure"},
                          {"A", true},
                          {"B", true},
                          {"change", true},
                          {"noise", true},
                          {"figures worse", true}}};
  for (const NodeDifference* each : losses) {
    const auto count = counts.extract(each->host);
    if (!count) continue;
    table.rows.push_back({{each->where, Tone::bad},
                          each->figure,
                          format_quantity(each->first.value_or(0), each->unit),
                          each->second ? format_quantity(*each->second, each->unit) : "lost",
                          each->ratio ? change_text(*each->ratio) : "",
                          share_text(each->noise),
                          std::to_string(count.mapped())});
  }
  return table;
}

Table figure_changes_table(const std::vector<NodeDifference>& differences) {
  struct Tally {
    std::vector<double> ratios;
    std::map<Change, int> counts;
  };
  std::map<std::string, Tally> figures;
  for (const NodeDifference& each : differences) {
    if (!each.ratio) continue;
    figures[each.figure].ratios.push_back(*each.ratio);
    ++figures[each.figure].counts[each.change];
  }
  Table table{.columns = {{"figure"}, {"pairs", true}, {"median change", true}, {"worse", true}, {"better", true}}};
  for (auto& [figure, tally] : figures) {
    table.rows.push_back({figure, std::to_string(tally.ratios.size()), change_text(median(tally.ratios)),
                          std::to_string(tally.counts[Change::worse]), std::to_string(tally.counts[Change::better])});
  }
  return table;
}

}  // namespace assay::report
