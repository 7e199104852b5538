#include "probes/judgement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/stats.hpp"
#include "core/units.hpp"
#include "record/checked_only.hpp"

namespace assay::probes {
namespace {

// Each sample does the same work, so a rate's total work over total time is their harmonic mean.
double figure_of(const record::Record& record) {
  const std::vector<double>& timed = record.samples.timed;
  if (!record.detail.has(record::detail::kSettledS)) return median(timed);
  if (record.unit == "s") return mean(timed);
  double time = 0;
  for (const double rate : timed) time += 1 / rate;
  return static_cast<double>(timed.size()) / time;
}

}  // namespace

record::Record judge_samples(record::Record record, const std::optional<std::string>& fault, bool check_only) {
  // The limit rests on an observed clock, which is itself a measurement.
  constexpr double kLimitSlack = 1.005;
  const std::vector<double>& timed = record.samples.timed;
  const auto limit = record.detail[record::detail::kLimit];
  if (fault) {
    record.withhold(record::Status::wrong_output, *fault);
  } else if (check_only) {
    record.withhold(record::Status::skipped, std::string(record::kCheckedOnlyReason));
    record.samples = {};
  } else if (timed.empty() || !std::ranges::all_of(timed, [](double value) { return std::isfinite(value); })) {
    record.withhold(record::Status::faulted, "the timer gave no usable samples");
  } else if (limit && figure_of(record) > *limit * kLimitSlack) {
    record.withhold(record::Status::wrong_output,
                    fmt::format("measured {}, which is above the physical limit of {}",
                                format_quantity(figure_of(record), record.unit), format_quantity(*limit, record.unit)));
  } else {
    record.value = figure_of(record);
    if (record.evidence.machine_code == record::Proof::fail) record.status = record::Status::emulated;
  }
  return record;
}

}  // namespace assay::probes
