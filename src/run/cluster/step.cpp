#include "run/cluster/step.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace assay::run {

std::string_view name_of(StepKind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"collectives", "peers", "links", "generation", "serving", "burn"};
  return kNames.at(static_cast<std::size_t>(kind));
}

record::Record Assignment::record(record::RecordId id) const {
  return {.id = std::move(id), .conditions = conditions, .subject = subject, .probe = std::string(name_of(kind))};
}

namespace {

std::vector<record::Device> gpus_on(const std::string& host, const std::vector<Rank>& ranks) {
  std::vector<record::Device> gpus;
  for (const Rank& rank : ranks) {
    if (rank.host == host && rank.is_first_on_gpu) gpus.push_back(rank.device);
  }
  return gpus;
}

}  // namespace

Assignment assign(const Step& step, const Group& group, const Rank& rank, const std::vector<Rank>& ranks) {
  Assignment assignment{.kind = step.kind,
                        .ids = step.ids,
                        .conditions = step.conditions,
                        .settings = step.settings,
                        .subject = rank.subject(),
                        .device = rank.device,
                        .host = rank.host,
                        .rank = rank.number,
                        .position = static_cast<int>(std::ranges::find(group, rank.number) - group.begin()),
                        .size = static_cast<int>(group.size()),
                        .sharers = rank.sharers};
  std::set<std::string> hosts;
  std::set<std::string> names;
  for (const int number : group) {
    hosts.insert(ranks[number].host);
    names.insert(ranks[number].device.name);
    if (ranks[number].sharers > 1) assignment.conditions.set(record::condition::kSharedGpu, true);
  }
  assignment.is_one_node = hosts.size() == 1;
  if (step.kind == StepKind::peers || step.kind == StepKind::links) assignment.host_gpus = gpus_on(rank.host, ranks);
  if (step.is_burn()) return assignment;
  // A mixed group must not pass as the GPU that one of its ranks happens to have.
  assignment.subject = {.hosts = {hosts.begin(), hosts.end()},
                        .name = names.size() == 1 ? *names.begin() : "several models of GPU"};
  if (step.kind != StepKind::collectives) return assignment;
  assignment.conditions.update({{record::condition::kRanks, group.size()}, {record::condition::kNodes, hosts.size()}});
  if (group.size() == 2 && hosts.size() == 2) {
    assignment.subject.rail = group[0] - std::ranges::find(ranks, ranks[group[0]].host, &Rank::host)->number;
  }
  return assignment;
}

Json to_json(const Assignment& assignment) {
  Json host_gpus = Json::array();
  for (const record::Device& gpu : assignment.host_gpus) host_gpus.push_back(to_json(gpu));
  return {{"kind", assignment.kind},
          {"ids", assignment.ids},
          {"conditions", assignment.conditions.json()},
          {"settings", to_json(assignment.settings)},
          {"subject", to_json(assignment.subject)},
          {"device", to_json(assignment.device)},
          {"host", assignment.host},
          {"host_gpus", host_gpus},
          {"is_one_node", assignment.is_one_node},
          {"rank", assignment.rank},
          {"position", assignment.position},
          {"size", assignment.size},
          {"sharers", assignment.sharers},
          {"folder", assignment.folder}};
}

Assignment assignment_from_json(const Json& value) {
  std::vector<record::Device> host_gpus;
  for (const Json& gpu : value.at("host_gpus")) host_gpus.push_back(record::device_from_json(gpu));
  return {.kind = value.at("kind"),
          .ids = value.at("ids"),
          .conditions = record::Conditions::from_json(value.at("conditions")),
          .settings = step_settings_from_json(value.at("settings")),
          .subject = record::subject_from_json(value.at("subject")),
          .device = record::device_from_json(value.at("device")),
          .host = value.at("host"),
          .host_gpus = std::move(host_gpus),
          .is_one_node = value.at("is_one_node"),
          .rank = value.at("rank"),
          .position = value.at("position"),
          .size = value.at("size"),
          .sharers = value.at("sharers"),
          .folder = value.at("folder")};
}

}  // namespace assay::run
