#pragma once

#include <optional>
#include <vector>

#include "core/table.hpp"
#include "record/run.hpp"
#include "report/run_tables.hpp"

namespace assay::report {

// Samples within a run miss what changes between runs, such as temperature, so noise is never taken to be less.
inline constexpr double kLeastNoise = 0.01;

// `differs` is for units with no better direction, and `untested` for records with too few samples to know the noise.
enum class Change { same, better, worse, differs, untested, lost, gained, only_first, only_second };

std::string_view name_of(Change change);

// Of a change that is beyond noise.
Change direction_of(double ratio, const std::string& unit);

// "node2", "node1 + node2 rail 3" or "node2 mlx5_0".
std::string node_or_port_of(const record::Record& record);

// Points into the runs.
struct Difference {
  const record::Record* first = nullptr;
  const record::Record* second = nullptr;
  std::optional<double> ratio;  // The second over the first.
  std::optional<double> noise;  // As a share of the first.
  Change change = Change::same;
};

// Joins on id and conditions. GPUs are paired by UUID, and the rest in order; a lone GPU in the first run is paired
// with each of the second's. Among headlines, a ceiling matches whichever shape gave it, and between models whichever
// size.
std::vector<Difference> compare_runs(const record::Run& first, const record::Run& second, Rows rows,
                                     double least_noise = kLeastNoise);

Json to_json(const Difference& difference);
// Removes the figures that one run lacks, which would bury the rest, and gives a sentence on each run's.
std::vector<std::string> take_unmatched(std::vector<Difference>& differences);

Table comparison_table(const std::vector<Difference>& differences);
Table comparison_spreadsheet(const std::vector<Difference>& differences);

}  // namespace assay::report
