#include "report/record_plots.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "core/units.hpp"
#include "record/traits.hpp"

namespace assay::report {
namespace {

constexpr std::size_t kMostPlotsOfAKind = 64;
constexpr std::size_t kMostHeatMapSide = 256;

// Groups in the order that they first appear.
template <class Value>
class Groups {
 public:
  Value& operator[](const std::string& key) {
    const auto [position, is_new] = positions_.emplace(key, groups_.size());
    if (is_new) groups_.emplace_back(key, Value());
    return groups_[position->second].second;
  }
  auto begin() { return groups_.begin(); }
  auto end() { return groups_.end(); }

 private:
  std::map<std::string, std::size_t> positions_;
  std::vector<std::pair<std::string, Value>> groups_;
};

std::string conditions_apart_from(const record::Record& record, const std::string& key) {
  return record::short_conditions(record.conditions.without({key}));
}

std::optional<record::PlotRequest> plot_request(const record::Record& record) {
  if (auto request = record.detail[record::detail::kPlot]) return request;
  if (!record.conditions[record::condition::kSizeBytes] || record.subject.from) return std::nullopt;
  const bool is_memory = record.id.group() == record::Group::memory;
  const std::string title = record::is_host_transfer(record) ? "Host transfers"
                            : is_memory                      ? "Memory bandwidth"
                                                             : record.id.text();
  const std::string series = (is_memory ? record.id.leaf() + " " : "") + conditions_apart_from(record, "size_bytes");
  return record::PlotRequest{.title = title,
                             .x = "size_bytes",
                             .series = std::string(trim(series)),
                             .log_x = true,
                             .log_y = record.unit == "s"};
}

chart::Axis axis_for_condition(std::string condition, bool log) {
  chart::Axis axis{.log = log};
  for (const auto& [suffix, unit] : {std::pair<std::string_view, const char*>{"_bytes", "B"}, {"_s", "s"}}) {
    if (!condition.ends_with(suffix)) continue;
    condition.resize(condition.size() - suffix.size());
    axis.unit = unit;
  }
  axis.label = replace_all(condition, "_", " ");
  return axis;
}

chart::Plot plot_of(const std::vector<const record::Record*>& records) {
  const record::PlotRequest first = plot_request(*records.front()).value();
  const std::string& unit = records.front()->unit;
  const std::string y_label = unit == "s" ? "time" : unit == "B/s" ? "bandwidth" : "";
  chart::Plot plot{.title = first.title,
                   .x = axis_for_condition(first.x, first.log_x),
                   .y = {.label = y_label, .unit = unit, .log = first.log_y}};
  if (records.front()->detail[record::detail::kSynthetic]) plot.note = "Synthetic weights";
  if (!plot.y.log) plot.y.least = 0;
  Groups<std::vector<chart::PlotPoint>> lines;
  for (const record::Record* record : records) {
    const record::PlotRequest request = plot_request(*record).value();
    const std::string series = request.series ? *request.series : conditions_apart_from(*record, request.x);
    lines[series].push_back({*number_at(record->conditions.json(), request.x), *record->value});
    if (*record->value < 0) plot.y.least.reset();
  }
  for (auto& [label, points] : lines) {
    std::ranges::stable_sort(points, {}, &chart::PlotPoint::x);
    plot.series.push_back({.label = label, .points = std::move(points)});
  }
  chart::Series roofline{.label = "roofline", .mark = chart::Mark::dashed};
  for (const record::Record* record : records) {
    if (const auto roof = record->detail[record::detail::kRoofline])
      roofline.points.push_back({*number_at(record->conditions.json(), plot_request(*record).value().x), *roof});
  }
  std::ranges::stable_sort(roofline.points, {}, &chart::PlotPoint::x);
  if (!roofline.points.empty()) plot.series.push_back(std::move(roofline));
  const auto limit = records.back()->detail[record::detail::kLimit];
  if (limit && records.front()->id == record::Metric::memory_read)
    plot.levels.push_back({"pins " + format_quantity(*limit, unit), *limit});
  return plot;
}

// Numbers sort as numbers, and "GPU2" before "GPU10".
struct NaturalOrder {
  bool operator()(const Json& a, const Json& b) const {
    if (a.is_number() != b.is_number()) return a.is_number();
    if (a.is_number()) return a < b;
    const std::string left = plain_text(a);
    const std::string right = plain_text(b);
    return std::pair(left.size(), left) < std::pair(right.size(), right);
  }
};

struct MapCell {
  Json row;
  Json column;
  double value = 0;
};

bool fill_map(const std::vector<MapCell>& cells, chart::HeatMap& map) {
  std::map<Json, std::size_t, NaturalOrder> rows;
  std::map<Json, std::size_t, NaturalOrder> columns;
  for (const MapCell& cell : cells) {
    rows[cell.row] = 0;
    columns[cell.column] = 0;
  }
  if (cells.size() < 2 || std::max(rows.size(), columns.size()) > kMostHeatMapSide) return false;
  const auto number = [](auto& positions, std::vector<std::string>& labels) {
    for (auto& [label, position] : positions) {
      position = labels.size();
      labels.push_back(plain_text(label));
    }
  };
  number(rows, map.rows);
  number(columns, map.columns);
  map.values.assign(rows.size(), std::vector<std::optional<double>>(columns.size()));
  for (const MapCell& cell : cells) map.values[rows[cell.row]][columns[cell.column]] = cell.value;
  return true;
}

}  // namespace

std::vector<chart::Plot> sweep_plots(const std::vector<const record::Record*>& records) {
  Groups<std::vector<const record::Record*>> groups;
  for (const record::Record* record : records) {
    const record::PlotRequest request = plot_request(*record).value_or(record::PlotRequest());
    if (!record->has_figure() || !request.rows.empty() || !number_at(record->conditions.json(), request.x)) continue;
    groups[request.title + record->unit + (record->source ? record->source->sha256 : "")].push_back(record);
  }
  std::vector<chart::Plot> plots;
  for (const auto& [key, group] : groups) {
    if (plots.size() == kMostPlotsOfAKind) break;
    chart::Plot plot = plot_of(group);
    const auto is_a_curve = [](const chart::Series& series) {
      return series.points.front().x < series.points.back().x;
    };
    if (std::ranges::any_of(plot.series, is_a_curve)) plots.push_back(std::move(plot));
  }
  return plots;
}

std::vector<chart::HeatMap> heat_maps(const std::vector<const record::Record*>& records) {
  Groups<std::pair<chart::HeatMap, std::vector<MapCell>>> groups;
  for (const record::Record* record : records) {
    const record::PlotRequest request = record->detail[record::detail::kPlot].value_or(record::PlotRequest());
    const bool is_requested = !request.rows.empty();
    const chart::HeatMap frame{.title = is_requested ? request.title : record::record_name(*record),
                               .unit = record->unit,
                               .x_label = is_requested ? request.x : "to",
                               .y_label = is_requested ? request.rows : "from"};
    const Json place = is_requested ? record->conditions.json() : to_json(record->subject);
    if (!record->has_figure() || !place.contains(frame.x_label) || !place.contains(frame.y_label)) continue;
    auto& [map, cells] = groups[frame.title + (record->source ? record->source->sha256 : "")];
    map = frame;
    cells.push_back({place[frame.y_label], place[frame.x_label], *record->value});
  }
  std::vector<chart::HeatMap> maps;
  for (auto& [key, group] : groups) {
    if (maps.size() < kMostPlotsOfAKind && fill_map(group.second, group.first)) maps.push_back(std::move(group.first));
  }
  return maps;
}

std::vector<chart::BarChart> bar_charts(const std::vector<const record::Record*>& records) {
  Groups<chart::BarChart> groups;
  for (const record::Record* record : records) {
    const record::PlotRequest request = record->detail[record::detail::kPlot].value_or(record::PlotRequest());
    const Json& name = member(record->conditions.json(), request.bars);
    if (!record->has_figure() || name.is_null()) continue;
    const double driver = record->detail[record::detail::kDriver].value_or(0);
    const std::string unit = driver > 0 ? "ratio" : record->unit;
    chart::BarChart& chart = groups[request.title + unit];
    chart.title = request.title;
    chart.unit = unit;
    chart.bars.push_back({replace_all(plain_text(name), "_", " "), *record->value / (driver > 0 ? driver : 1),
                          driver > 0 ? "(" + format_number(*record->value, 10) + ")" : ""});
  }
  std::vector<chart::BarChart> charts;
  for (auto& [key, chart] : groups) {
    if (charts.size() < kMostPlotsOfAKind) charts.push_back(std::move(chart));
  }
  return charts;
}

std::vector<chart::BarChart> operation_charts(const std::vector<const record::Record*>& records) {
  std::vector<chart::BarChart> charts;
  for (const record::Record* record : records) {
    chart::BarChart chart{.title = record::record_name(*record), .unit = "s"};
    double total_s = 0;
    for (const record::OperationTime& operation :
         record->detail[record::detail::kOperations].value_or(std::vector<record::OperationTime>())) {
      if (operation.time_s < 0) continue;
      chart.bars.push_back({operation.name, operation.time_s});
      total_s += operation.time_s;
    }
    if (total_s == 0 || !record->has_figure() || charts.size() == kMostPlotsOfAKind) continue;
    for (chart::Bar& bar : chart.bars) bar.remark = "(" + format_quantity(bar.value / total_s, "ratio") + ")";
    charts.push_back(std::move(chart));
  }
  return charts;
}

}  // namespace assay::report
