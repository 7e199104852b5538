#include "api/report/compare.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "health/contradictions.hpp"

namespace assay::api {

std::size_t CompareResult::count(report::Change change) const {
  return std::ranges::count(differences, change, &report::Difference::change);
}

ExitCode CompareResult::gate() const {
  using report::Change;
  if (count(Change::worse) + count(Change::lost) > 0) return ExitCode::failed;
  const bool is_whole = count(Change::only_first) + count(Change::untested) == 0 && health::flaws_of(*second).empty();
  const bool has_pairs =
      std::ranges::any_of(differences, [](const report::Difference& pair) { return pair.ratio.has_value(); });
  const bool is_sound = health::contradictions_in(*first).empty() && health::contradictions_in(*second).empty();
  return is_whole && has_pairs && is_sound ? ExitCode::ok : ExitCode::inconclusive;
}

CompareResult compare(const CompareRequest& request, const Listener& listener) {
  CompareResult result{std::make_unique<record::Run>(read_records(request.first_file)),
                       std::make_unique<record::Run>(read_records(request.second_file))};
  warn_if_flawed(*result.first, listener);
  warn_if_flawed(*result.second, listener);
  result.differences = report::compare_runs(*result.first, *result.second, request.rows, request.least_noise);
  return result;
}

Json to_json(const CompareResult& result) {
  Json list = Json::array();
  for (const report::Difference& difference : result.differences) list.push_back(report::to_json(difference));
  return list;
}

}  // namespace assay::api
