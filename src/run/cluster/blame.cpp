#include "run/cluster/blame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"

namespace assay::run {
namespace {

// In a stall every rank waits, and the ones that got least far are what they wait for.
Group culprits_of(Group group, Ending cause, const std::vector<RankOutcome>& outcomes) {
  std::erase_if(group, [&](int rank) {
    return cause == Ending::stalled ? outcomes[rank].ending == Ending::finished : outcomes[rank].ending != cause;
  });
  if (cause != Ending::stalled) return group;
  const auto progress_of = [&](int rank) { return outcomes[rank].progress; };
  const std::int64_t least = progress_of(std::ranges::min(group, {}, progress_of));
  std::erase_if(group, [&](int rank) { return progress_of(rank) > least; });
  return group;
}

// What a launcher, a user or a missing library did is no fault of the hardware.
record::Status status_after(Ending cause) {
  if (cause == Ending::stalled) return record::Status::timed_out;
  return cause == Ending::failed || cause == Ending::crashed ? record::Status::faulted : record::Status::skipped;
}

}  // namespace

std::vector<record::Record> blame(const Step& step, const Group& group, const std::vector<Rank>& ranks,
                                  const std::vector<RankOutcome>& outcomes) {
  const RankOutcome& worst = outcomes[std::ranges::max(group, {}, [&](int rank) { return outcomes[rank].ending; })];
  if (worst.ending <= Ending::called_off) return {};
  const Group culprits = culprits_of(group, worst.ending, outcomes);
  const std::string others = culprits.size() > 1 ? fmt::format(", as did {} more", culprits.size() - 1) : "";
  const Assignment first = assign(step, group, ranks[culprits.front()], ranks);
  std::vector<record::Record> records;
  for (const record::RecordId& id : step.ids) {
    record::Record& record = records.emplace_back(first.record(id));
    record.withhold(status_after(worst.ending), ranks[culprits.front()].describe() + " " + worst.reason + others);
    record.detail.note("ranks_at_fault", culprits);
    // It may yet have been the hardware, so no other run may pass in its place.
    if (record.status == record::Status::skipped && worst.ending != Ending::unable)
      record.detail.set(record::detail::kCutOff, true);
  }
  if (status_after(worst.ending) == record::Status::timed_out && group.size() > 1 && step.kind != StepKind::links) {
    record::Record& event = records.emplace_back(first.record(record::Metric::event_nccl_timeout));
    event.value = 1;
    event.unit = "count";
    event.detail = {{record::detail::kLaggingRanks, std::vector<std::int64_t>(culprits.begin(), culprits.end())},
                    {record::detail::kStartS, unix_seconds()},
                    {record::detail::kEndS, unix_seconds()},
                    {record::detail::kClock, "unix"}};
  }
  return records;
}

}  // namespace assay::run
