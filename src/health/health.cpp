#include "health/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/text.hpp"
#include "health/device_findings.hpp"
#include "health/figures.hpp"
#include "health/throttling.hpp"
#include "record/checked_only.hpp"
#include "record/traits.hpp"

namespace assay::health {
namespace {

// Matching its siblings, or having a sound link to the host, does not show a GPU to be sound.
bool was_compared(const GpuHealth& health) {
  return std::ranges::any_of(health.lines, [](const Line& line) {
    return line.basis && line.basis != Basis::siblings && !record::is_host_transfer(*line.record);
  });
}

std::string bases_of(const GpuHealth& health) {
  constexpr std::array<const char*, 4> kWords = {"known-good figures", "published figures", "physics", "its siblings"};
  std::vector<std::string> words;
  for (std::size_t basis = 0; basis < kWords.size(); ++basis) {
    if (std::ranges::count(health.lines, static_cast<Basis>(basis), &Line::basis) > 0)
      words.emplace_back(kWords[basis]);
  }
  const std::string last = words.back();
  words.pop_back();
  return words.empty() ? last : join(words, ", ") + " and " + last;
}

void summarise(GpuHealth& health) {
  if (health.lines.empty())
    health.findings.push_back(make_finding(FindingKind::nothing_measured, "nothing was measured on this GPU"));
  std::map<Grade, int> counts;
  for (const Line& line : health.lines) ++counts[line.grade];
  for (const Finding& finding : health.findings) ++counts[grade_of(finding.severity)];
  health.grade = counts.rbegin()->first;
  counts.erase(Grade::none);
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [grade, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(grade)));
  health.summary = parts.empty() ? "" : join(parts, ", ") + ".";
  const auto checked = std::ranges::count_if(health.gpu.records,
                                             [](const record::Record* each) { return record::is_checked_only(*each); });
  if (was_compared(health)) {
    health.summary += " Judged by " + bases_of(health) + ".";
  } else if (health.known_good_source.empty() &&
             std::ranges::any_of(health.gpu.records,
                                 [](const record::Record* each) { return is_judged(*each) && each->has_figure(); })) {
    health.grade = std::max(health.grade, Grade::inconclusive);
    health.summary += " Nothing says what these figures should be; --known-good takes a run of a GPU that you trust.";
  } else if (checked > 0) {
    health.summary += fmt::format(" Outputs checked and right: {}. No timings were taken.", checked);
  } else {
    health.summary += " Nothing in this run was compared with an expected figure.";
  }
  health.summary = std::string(trim(health.summary));
}

std::vector<Finding> take_findings_of(const MeasuredGpu& gpu, std::vector<Finding>& findings) {
  const auto own =
      std::ranges::stable_partition(findings, [&](const Finding& each) { return each.subject.gpu != gpu.uuid; });
  std::vector<Finding> taken(own.begin(), own.end());
  findings.erase(own.begin(), own.end());
  return taken;
}

void excuse_intended_cap(const MeasuredGpu& gpu, const KnownGpu& known, std::vector<Finding>& findings) {
  if (!known.power_limit_w || gpu.inventory.power_limit_w < kSamePowerLimitShare * *known.power_limit_w) return;
  std::erase_if(findings, [](const Finding& finding) { return finding.kind == FindingKind::power_limit; });
}

Json verdict_json(Grade grade, const std::string& id, const record::Subject& subject, const std::string& reason) {
  return {{"type", "verdict"},           {"kind", "health"}, {"verdict", name_of(grade)}, {"id", id},
          {"subject", to_json(subject)}, {"reason", reason}};
}

}  // namespace

std::string_view name_of(Grade grade) {
  constexpr std::array<std::string_view, 5> kNames = {"", "pass", "warn", "inconclusive", "fail"};
  return kNames.at(static_cast<std::size_t>(grade));
}

Tone tone_of(Grade grade) {
  constexpr std::array<Tone, 5> kTones = {Tone::faint, Tone::good, Tone::warning, Tone::warning, Tone::bad};
  return kTones.at(static_cast<std::size_t>(grade));
}

Grade grade_of(Severity severity) {
  return severity == Severity::fault ? Grade::fail : severity == Severity::doubt ? Grade::inconclusive : Grade::warn;
}

std::vector<std::string> flaws_of(const record::Run& run) {
  std::vector<std::string> flaws;
  if (record::is_self_test(run))
    flaws.emplace_back("This run is a self-test with an injected fault, and is no evidence.");
  if (run.damage) {
    flaws.push_back("The run is damaged, and was read only up to here: " + *run.damage);
  } else if (!run.end) {
    flaws.emplace_back("The run was cut short; `assay measure --resume` completes it.");
  }
  return flaws;
}

bool RunHealth::is_healthy() const {
  return !gpus.empty() && grade <= Grade::warn && std::ranges::all_of(gpus, was_compared);
}

std::vector<const record::Record*> RunHealth::misses() const {
  std::vector<const record::Record*> missed;
  for (const GpuHealth& judged : gpus) {
    for (const Line& line : judged.lines) {
      if (!line.basis || line.grade <= Grade::pass) continue;
      // A neighbour that is at work costs far more than noise does, and would cost it again.
      if (line.grade != Grade::inconclusive || line.record->value >= kFailUnder * *line.expected)
        missed.push_back(line.record);
    }
  }
  return missed;
}

RunHealth assess(const record::Run& run, const References& references) {
  RunContents contents = contents_of(run, references.catalogue);
  const Siblings siblings(contents.gpus);
  RunHealth health{.findings = findings_of(run, references.catalogue), .flaws = flaws_of(run)};
  // A test that failed says so on its own line.
  std::erase_if(health.findings, [](const Finding& finding) { return finding.kind == FindingKind::test_failed; });
  for (MeasuredGpu& gpu : contents.gpus) {
    const KnownGpu* known = record::is_self_test(run) ? nullptr : references.known_good.find(gpu);
    GpuHealth judged{.findings = take_findings_of(gpu, health.findings),
                     .known_good_source = known == nullptr ? "" : known->source};
    if (known != nullptr) excuse_intended_cap(gpu, *known, judged.findings);
    const bool was_busy = std::ranges::count(judged.findings, FindingKind::busy, &Finding::kind) > 0;
    for (const record::Record* record : gpu.records) {
      judged.lines.push_back(record::is_self_test(run) ? judge_status(*record)
                                                       : judge_figure(*record, gpu, known, siblings, was_busy));
    }
    judged.gpu = std::move(gpu);
    summarise(judged);
    if (!health.flaws.empty()) judged.grade = std::max(judged.grade, Grade::inconclusive);
    health.grade = std::max(health.grade, judged.grade);
    health.gpus.push_back(std::move(judged));
  }
  for (const record::Record* record : contents.others) {
    const Line& line = health.others.emplace_back(judge_status(*record));
    health.grade = std::max(health.grade, line.grade);
  }
  for (const Finding& finding : health.findings) health.grade = std::max(health.grade, grade_of(finding.severity));
  if (!health.flaws.empty()) health.grade = std::max(health.grade, Grade::inconclusive);
  return health;
}

std::vector<Json> verdict_lines(const record::Run& run, const References& references) {
  const RunHealth health = assess(run, references);
  std::vector<Json> verdicts;
  const auto add_line = [&](const Line& line) {
    if (line.grade == Grade::none) return;
    Json verdict = verdict_json(line.grade, line.record->id.text(), line.record->subject, line.reason);
    verdict.update({{"conditions", line.record->conditions.json()},
                    {"value", or_null(line.record->value)},
                    {"unit", line.record->unit},
                    {"expected", or_null(line.expected)},
                    {"basis", line.basis ? name_of(*line.basis) : ""}});
    verdicts.push_back(std::move(verdict));
  };
  const auto add_finding = [&](const Finding& finding, const record::Subject& subject) {
    verdicts.push_back(
        verdict_json(grade_of(finding.severity), std::string(name_of(finding.kind)), subject, finding.what));
    verdicts.back()["remedy"] = finding.remedy;
  };
  for (const GpuHealth& judged : health.gpus) {
    std::ranges::for_each(judged.lines, add_line);
    for (const Finding& finding : judged.findings) add_finding(finding, judged.gpu.subject);
  }
  std::ranges::for_each(health.others, add_line);
  for (const Finding& finding : health.findings) add_finding(finding, finding.subject);
  return verdicts;
}

}  // namespace assay::health
