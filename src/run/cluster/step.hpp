#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "record/record.hpp"
#include "run/cluster/ranks.hpp"
#include "run/cluster/step_settings.hpp"

namespace assay::run {

enum class StepKind { collectives, peers, links, generation, serving, burn };

std::string_view name_of(StepKind kind);

// One piece of work, done by a fresh worker for each rank of each group. A fault ends only its own group.
struct Step {
  StepKind kind = StepKind::collectives;
  std::vector<record::RecordId> ids;  // What is recorded as faulted, timed out or skipped if a group does not finish.
  Round groups;
  record::Conditions conditions;  // Of every record.
  StepSettings settings;

  bool is_burn() const { return kind == StepKind::burn; }
};

// What a worker is told: a step, and its own place in it.
struct Assignment {
  StepKind kind = StepKind::collectives;
  std::vector<record::RecordId> ids;
  record::Conditions conditions;  // The step's, and for a group `ranks`, `nodes` and `shared_gpu`.
  StepSettings settings;
  record::Subject subject;  // The group's; for a burn, the GPU's.
  record::Device device;
  std::string host;
  std::vector<record::Device> host_gpus;  // Those that the job has there, each once. For peers and links.
  bool is_one_node = true;                // The group.
  int rank = 0;                           // In the job.
  int position = 0;                       // In the group.
  int size = 1;
  int sharers = 1;
  std::string folder;  // A board for this group and step alone.

  // With its conditions and subject, and nothing else.
  record::Record record(record::RecordId id) const;
};

Assignment assign(const Step& step, const Group& group, const Rank& rank, const std::vector<Rank>& ranks);

Json to_json(const Assignment& assignment);
Assignment assignment_from_json(const Json& value);

}  // namespace assay::run
