#include <fmt/format.h>

#include <algorithm>

#include "accept/judge/burns.hpp"
#include "accept/judge/screen.hpp"
#include "accept/plan/datasheet.hpp"
#include "accept/plan/version.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "record/traits.hpp"

// The families whose records are judged as they stand: GPUs, diagnostics, collectives, peers and links.
namespace assay::accept {
namespace {

// How far past its datasheet a true figure can go. Tensor cores boost above the datasheet's clock, and NVLS and
// trees make bus bandwidth count bytes that never cross a wire.
double headroom_of(const Criterion& criterion, const record::Record& record) {
  const bool is_ring = to_lower(record.conditions[record::condition::kAlgorithm]) == "ring" &&
                       !criterion.is(record::Metric::nccl_all_to_all);
  if (criterion.metric->family == Family::collective && !is_ring) return 2.5;
  return criterion.metric->unit == "B/s" ? 1.01 : 1.25;
}

// The plan asks for a size at which L2 still helps.
bool may_be_cached(const Clause& clause) {
  const auto size_bytes = clause.criterion.conditions[record::condition::kSizeBytes];
  return clause.criterion.metric->family == Family::probe && size_bytes &&
         *size_bytes < 16 * clause.plan.cluster.gpu.l2_bytes.value_or(0x1p28);
}

// A figure that the hardware cannot reach came from a cache, a unit slip or another machine.
void refuse_unphysical(const Clause& clause, const record::Record& record, Screen& screen) {
  const Criterion& criterion = clause.criterion;
  if (!record.value || criterion.metric->family == Family::inventory || criterion.is(record::Metric::port_rate)) return;
  if (*record.value <= 0 && criterion.metric->unit == "s") screen.lower_to(Standing::blocking, "it shows no time");
  const auto datasheet = datasheet_figure(criterion, clause.plan.cluster);
  if (!datasheet || may_be_cached(clause) || *record.value <= headroom_of(criterion, record) * *datasheet) return;
  screen.lower_to(Standing::blocking, fmt::format("{} is more than this hardware can do; its datasheet has {}",
                                                  format_quantity(*record.value, criterion.metric->unit),
                                                  format_quantity(*datasheet, criterion.metric->unit)));
}

template <class Check>
Gathered gather_each(const Clause& clause, Check check) {
  Gathered gathered;
  for (const Item& item : clause.evidence.with_id(clause.criterion.metric->metric)) {
    Screen screen(clause.plan, item);
    check(item, screen);
    screen.apply_conditions(clause.criterion);
    refuse_unphysical(clause, item.record, screen);
    gathered.add(screen.finish(*clause.criterion.metric));
  }
  return gathered;
}

void identify_collective(const Clause& clause, const record::Record& record, Screen& screen) {
  const Cluster& cluster = clause.plan.cluster;
  const Scope scope = clause.criterion.scope;
  const std::int64_t nodes = clause.criterion.nodes_in_run(cluster);
  screen.identify(record::condition::kRanks, scope == Scope::rail ? 2 : nodes * cluster.gpus_per_node);
  screen.identify(record::condition::kNodes, nodes);
  if (record.conditions[record::condition::kGroups].value_or(1) > 1) {
    screen.lower_to(Standing::unproven, "it is one figure for several groups of ranks");
  }
  if (record.evidence.correct == record::Proof::not_run) {
    screen.lower_to(Standing::unproven, "its results were not checked, which takes -c 1");
  }
}

// Tools print words, question marks or zeros for a version that they could not read.
bool names_version(std::string_view text) { return text.find_first_of("123456789") != std::string_view::npos; }

// With no version named, the commonest is the one that all must have.
Gathered gather_versions(const Clause& clause) {
  const Limit& limit = clause.criterion.limit;
  Gathered gathered = gather_each(clause, [](const Item& item, Screen& screen) {
    if (item.is_of_other_port) screen.lower_to(Standing::irrelevant, "");
    if (const std::string version = item.record.detail[record::detail::kVersion]; !names_version(version))
      screen.lower_to(Standing::unproven, "its version reads " + in_quotes(version));
  });
  const auto version_of = [](const Reading& reading) { return reading.item->record.detail[record::detail::kVersion]; };
  std::map<std::string, std::size_t> counts;
  for (Reading& reading : gathered.readings) {
    if (names_version(version_of(reading))) {
      ++counts[version_of(reading)];
    } else {
      reading.value.reset();
    }
  }
  if (counts.empty()) return gathered;
  const std::string commonest =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
  gathered.notes.insert(
      fmt::format("{} {}", counts.size() == 1 ? "The version is" : "The commonest version is", commonest));
  for (Reading& reading : gathered.readings) {
    const std::string version = version_of(reading);
    const auto order = compare_versions(version, limit.version);
    const bool meets = limit.version.empty()       ? version == commonest
                       : limit.takes_later_version ? std::is_gteq(order)
                                                   : std::is_eq(order);
    if (meets || !reading.value) continue;
    reading.value = 0;
    reading.standing = Standing::broken;
    reading.why = fmt::format("it has {}, {}", version,
                              limit.version.empty() ? "and others have " + commonest : "not " + limit.text);
    gathered.cause = "An update was missed, or a part was replaced";
  }
  return gathered;
}

// A count of errors that was read before the burn leaves out those that the burn brought on.
void doubt_early_count(const Clause& clause, const Burns& burns, const Item& item, Screen& screen) {
  const GpuBurn* burn = burns.of(subject_of(item), clause.plan.cluster);
  if (burn == nullptr || !item.taken_s) return;
  for (const Stretch& stretch : burn->stretches) {
    if (!stretch.span) continue;
    if (*item.taken_s < stretch.span->end_s - std::max(kStampSlackS, sensor_slack_s(stretch.span->length_s()))) {
      screen.lower_to(Standing::unproven, "it was read before the burn ended");
    }
  }
}

// The GPUs that passed, for each diagnostic that names them.
std::map<std::string, std::set<std::int64_t>> diagnosed_gpus(const Evidence& evidence) {
  std::map<std::string, std::set<std::int64_t>> gpus;
  for (const Item& test : evidence.with_id(record::Metric::dcgm_test)) {
    const auto index = test.record.subject.index;
    if (index && test.record.has_figure()) gpus[test.place.file + "\n" + test.host].insert(*index);
  }
  return gpus;
}

bool passes_once_settled(const record::Record& record, const Clause& clause) {
  constexpr double kMostUnsettledGain = 1.05;
  const Limit& limit = clause.criterion.limit;
  const auto bound = fixed_bound(limit, clause.criterion, clause.plan.cluster);
  return !bound || limit.is_met(*record.value / kMostUnsettledGain, *bound);
}

}  // namespace

Gathered gather_probes(const Clause& clause) {
  const record::Conditions& wanted = clause.criterion.conditions;
  const bool names_size = wanted.has(record::condition::kSizeBytes) || wanted.has(record::condition::kShape);
  return gather_each(clause, [&](const Item& item, Screen& screen) {
    if (screen.is_flawed()) return;
    if (item.record.detail[record::detail::kCustom] && !names_size) {
      screen.lower_to(Standing::irrelevant, "its size was set by hand");
    }
    if (item.record.detail[record::detail::kSuperseded]) screen.lower_to(Standing::irrelevant, "it was measured again");
    if (record::is_unsettled(item.record) && !passes_once_settled(item.record, clause)) {
      screen.lower_to(Standing::unproven, "assay 0.1.0 took it before power had settled, so it may be 5% high");
    }
    screen.assume(record::condition::kData, "random");
  });
}

Gathered gather_inventory(const Clause& clause) {
  if (clause.criterion.metric->is_version()) return gather_versions(clause);
  const bool counts_errors = clause.criterion.metric->better == Better::lower;
  const Burns burns = counts_errors && clause.plan.burn ? find_burns(clause.plan, clause.evidence) : Burns();
  return gather_each(clause, [&](const Item& item, Screen& screen) { doubt_early_count(clause, burns, item, screen); });
}

Gathered gather_diagnostics(const Clause& clause) {
  auto gpus = diagnosed_gpus(clause.evidence);
  Gathered gathered = gather_each(clause, [&](const Item& item, Screen& screen) {
    std::int64_t named = std::ssize(gpus[item.place.file + "\n" + item.host]);
    if (named == 0)
      named = static_cast<std::int64_t>(std::clamp(item.record.detail[record::detail::kGpus].value_or(0), 0.0, 1e6));
    if (named == 0 || named >= clause.plan.cluster.gpus_per_node) return;
    screen.lower_to(Standing::unproven, fmt::format("it tested {} of the node's GPUs", named));
  });
  for (const Item& test : clause.evidence.with_id(record::Metric::dcgm_test)) {
    Screen screen(clause.plan, test);
    if (screen.is_flawed()) {
      gathered.add(screen.finish_with(std::nullopt));
    } else if (test.record.detail[record::detail::kResult] == "warn") {
      gathered.add({.subject = subject_of(test),
                    .standing = Standing::blocking,
                    .why = "DCGM warns of " + test.record.conditions[record::condition::kTest],
                    .place = test.place});
    }
  }
  return gathered;
}

Gathered gather_collectives(const Clause& clause) {
  Gathered gathered =
      gather_each(clause, [&](const Item& item, Screen& screen) { identify_collective(clause, item.record, screen); });
  for (const Item& item : clause.evidence.with_id(record::Metric::nccl_unknown)) {
    Screen screen(clause.plan, item);
    screen.identify({"collective"}, std::string(clause.criterion.metric->id));
    identify_collective(clause, item.record, screen);
    screen.apply_conditions(clause.criterion);
    gathered.add(screen.finish(*clause.criterion.metric));
  }
  return gathered;
}

Gathered gather_peers(const Clause& clause) {
  const auto per_node = static_cast<double>(clause.plan.cluster.gpus_per_node);
  return gather_each(clause, [&](const Item& item, Screen& screen) {
    const record::Record& record = item.record;
    if (const double gpus = record.detail[record::detail::kGpus].value_or(0); gpus > per_node) {
      screen.lower_to(Standing::irrelevant, fmt::format("it ran on a node of {} GPUs, not {}", gpus, per_node));
    }
    if (record.subject.from && record.subject.from == record.subject.to) screen.lower_to(Standing::irrelevant, "");
    if (record.detail.find(record::detail::kPeerAccess) == false)
      screen.lower_to(Standing::broken, "the pair has no peer access");
  });
}

Gathered gather_links(const Clause& clause) {
  if (clause.criterion.metric->is_version()) return gather_versions(clause);
  return gather_each(clause, [](const Item& item, Screen& screen) {
    if (item.is_of_other_port)
      screen.lower_to(Standing::irrelevant, item.record.subject.device + " is not a compute port");
    if (item.record.id.group() == record::Group::port) {
      if (item.record.subject.device.empty())
        screen.lower_to(Standing::unproven, "it does not say which port it is of");
      return;
    }
    const record::Record& record = item.record;
    const std::string local = record.subject.local;
    if (!local.empty() && local == record.subject.remote) {
      screen.lower_to(Standing::irrelevant, "it is a loopback, which crosses no cable");
    }
    if (!record.conditions.has(record::condition::kDirection) && record.unit == "B/s") {
      screen.lower_to(Standing::unproven, "it does not say whether it adds up both directions");
    }
  });
}

}  // namespace assay::accept
