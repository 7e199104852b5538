#include "health/figures.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "core/units.hpp"
#include "health/contradictions.hpp"
#include "health/diagnosis.hpp"
#include "record/checked_only.hpp"
#include "record/traits.hpp"

namespace assay::health {
namespace {

// Clocks are read to about this much, so a figure may pass its limit by it.
constexpr double kLimitTolerance = 1.02;

bool is_proven(record::Proof proof) { return proof == record::Proof::pass || proof == record::Proof::library; }

bool is_proven(const record::Evidence& proofs) {
  return is_proven(proofs.launched) && is_proven(proofs.correct) && proofs.machine_code != record::Proof::fail;
}

// Takes the expectation's grade only if it is worse than the line's, and the first pass.
void hold_to(Line& line, const Expectation& expectation) {
  const record::Record& record = *line.record;
  const double ratio = *record.value / expectation.value;
  // Siblings can all be slow, and an unsettled figure reads high, so meeting these shows nothing.
  const bool can_pass =
      expectation.basis != Basis::siblings && !(expectation.basis == Basis::known_good && record::is_unsettled(record));
  const Grade grade = ratio < expectation.margins.fail_under   ? Grade::fail
                      : ratio < expectation.margins.warn_under ? Grade::warn
                      : can_pass                               ? Grade::pass
                                                               : Grade::none;
  if (grade <= line.grade) return;
  line.grade = grade;
  line.expected = expectation.value;
  line.basis = expectation.basis;
  if (grade == Grade::pass) return;
  line.reason = fmt::format("{} under {} {}", format_quantity(1 - ratio, "ratio"), expectation.wording,
                            format_quantity(expectation.value, record.unit));
}

// A GEMM needs a library that many sound nodes lack.
bool is_missed_when_absent(const record::Record& record, const KnownGpu* known) {
  if (record::is_checked_only(record)) return false;
  if (known != nullptr && known->figure_for(record) != nullptr) return true;
  return is_judged(record) && record.status == record::Status::skipped && record.id.group() != record::Group::gemm;
}

}  // namespace

Line judge_status(const record::Record& record) {
  Line line{.record = &record};
  const auto limit = record.detail[record::detail::kLimit];
  const auto graded = [&](Grade grade, std::string reason) {
    line.grade = grade;
    line.reason = std::move(reason);
    return line;
  };
  if (!record.has_figure()) {
    const std::string reason = record.reason.empty() ? record::result_text(record) : record.reason;
    if (record.status == record::Status::wrong_output || record.status == record::Status::timed_out)
      return graded(Grade::fail, reason);
    if (record.status == record::Status::faulted)
      return graded(contains(to_lower(reason), "out of memory") ? Grade::inconclusive : Grade::fail, reason);
    return graded(Grade::none, record.reason);
  }
  if (limit > 0 && record.unit.ends_with("/s")) line.of_limit = *record.value / *limit;
  if (record.evidence.correct == record::Proof::fail) return graded(Grade::fail, "its output was wrong");
  if (record::is_headline(record) && line.of_limit > kLimitTolerance)
    return graded(Grade::fail, "it is above the physical limit, so the measurement is wrong");
  return line;
}

Line judge_figure(const record::Record& record, const MeasuredGpu& gpu, const KnownGpu* known, const Siblings& siblings,
                  bool was_busy) {
  Line line = judge_status(record);
  if (!record.has_figure()) {
    const bool is_excused = was_busy && record.status == record::Status::timed_out;
    if (is_excused || (line.grade == Grade::none && is_missed_when_absent(record, known)))
      line.grade = Grade::inconclusive;
    return line;
  }
  if (const auto rated = gpu.rated_figure(record)) line.of_datasheet = *record.value / *rated;
  if (line.grade != Grade::none || !is_judged(record)) return line;
  const std::vector<Expectation> expectations = expectations_of(record, gpu, known, siblings);
  if (!expectations.empty() && !is_proven(record.evidence)) {
    line.grade = Grade::inconclusive;
    line.reason = "nothing proves that the intended code ran and was right";
    return line;
  }
  for (const Expectation& expectation : expectations) hold_to(line, expectation);
  if (line.grade == Grade::pass && contradiction_in(record)) {
    return {.record = &record, .grade = Grade::inconclusive, .reason = "its samples do not bear it out"};
  }
  if (line.grade <= Grade::pass) return line;
  line.reason = was_busy ? "it is low, but another process was using the GPU"
                         : line.reason + ". Likely cause: " + likely_cause(gpu, record);
  if (was_busy) line.grade = Grade::inconclusive;
  return line;
}

}  // namespace assay::health
