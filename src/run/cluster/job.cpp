#include "run/cluster/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/clock.hpp"
#include "core/terminal.hpp"
#include "core/text.hpp"
#include "run/burn/burn_log.hpp"
#include "run/cluster/blame.hpp"

namespace assay::run {
namespace {

// This task's workers for one step.
class Crew {
 public:
  Crew(const std::vector<Assignment>& assignments, const JobSetup& setup, record::RunWriter& writer)
      : assignments_(assignments), writer_(writer) {
    for (const Assignment& each : assignments)
      workers_.try_emplace(each.rank, setup.worker_command(each), setup.timeout_s);
  }

  // False when every worker has ended.
  bool poll(bool is_alarmed) {
    bool is_busy = false;
    for (const Assignment& assignment : assignments_) {
      RankWorker& worker = workers_.at(assignment.rank);
      if (!worker.is_running()) continue;
      const Board board(assignment.folder);
      worker.poll([&](const record::Record& record) { writer_.append(record::to_json(record)); });
      if (worker.outcome().ending > Ending::called_off) board.post("stop", true);
      if (is_alarmed || !board.read("stop").is_null()) worker.call_off();
      is_busy = is_busy || worker.is_running();
    }
    return is_busy;
  }

  const std::vector<record::Record>& standing_of(int rank) const { return workers_.at(rank).standing(); }

  // Stores the standing records, and returns each rank's outcome.
  Json close() {
    Json outcomes = Json::array();
    for (const auto& [rank, worker] : workers_) {
      for (const record::Record& record : worker.standing()) writer_.append(record::to_json(record));
      const RankOutcome& outcome = worker.outcome();
      outcomes.push_back({rank, outcome.ending, outcome.reason, outcome.progress});
    }
    return outcomes;
  }

 private:
  const std::vector<Assignment>& assignments_;
  record::RunWriter& writer_;
  std::map<int, RankWorker> workers_;
};

Json inventory_or_reason(const JobSetup& setup) {
  try {
    return to_json(setup.inventory());
  } catch (const Unavailable& error) {
    if (setup.launch.tasks == 1) throw;
    return {{"unavailable", error.what()}};
  }
}

}  // namespace

Job::Job(JobSetup setup)
    : setup_(std::move(setup)), rendezvous_(setup_.meeting_place, setup_.launch, setup_.timeout_s) {
  Json greeting = inventory_or_reason(setup_);
  header_ = record::header_from_json(greeting);
  greeting["now"] = format_utc(unix_seconds());
  const std::vector<Json> headers = rendezvous_.gather(greeting);
  if (!rendezvous_.lost().empty()) throw Unavailable(name_tasks(rendezvous_.lost()) + " stopped answering");
  for (int task = 0; task < std::ssize(headers); ++task) {
    if (headers[task].is_null()) throw Unavailable(name_tasks({task}) + " left before listing its GPUs");
    if (headers[task].contains("unavailable")) {
      throw Unavailable(name_tasks({task}) + ": " + text_at(headers[task], "unavailable"));
    }
  }
  const std::string now = replace_all(replace_all(text_at(headers[0], "now"), "-", ""), ":", "");
  stamp_ = now.substr(0, 8) + "-" + now.substr(9, 6);
  std::vector<record::RunHeader> inventories;
  std::ranges::transform(headers, std::back_inserter(inventories), record::header_from_json);
  ranks_ = assign_ranks(inventories);
  header_.devices.clear();
  for (const Rank& rank : ranks_) {
    if (rank.task == launch().task) header_.devices.push_back(rank.device);
  }
  // The node's other tasks have the rest, which are not missing.
  if (header_.devices.size() < inventories[launch().task].devices.size()) header_.host.gpus_on_bus.reset();
  header_.job = record::JobPlace{.task = launch().task, .tasks = launch().tasks, .ranks = std::ssize(ranks_)};
}

std::filesystem::path Job::file_of(const std::filesystem::path& path, int task) const {
  if (launch().tasks == 1 || path.empty()) return path;
  return path.parent_path() / fmt::format("{}.task{}{}", path.stem().string(), task, path.extension().string());
}

void Job::run(const std::vector<Step>& steps, const std::filesystem::path& path, record::RunWriter::Mode mode) {
  if (steps.empty() || rendezvous_.is_alarmed()) return;
  const std::filesystem::path file = file_of(path, launch().task);
  record::RunWriter writer(file, mode);
  record::RunHeader header = header_;
  for (const Step& step : steps) {
    if (!step.settings.injected_fault.empty()) header.injected_fault = step.settings.injected_fault;
  }
  writer.append(to_json(header));
  for (const Step& step : steps) {
    if (!rendezvous_.is_alarmed()) run_step(step, writer, file);
  }
  writer.append_end();
  show_progress("");
}

void Job::run_step(const Step& step, record::RunWriter& writer, const std::filesystem::path& file) {
  ++steps_begun_;
  std::vector<Assignment> assignments;
  for (std::size_t group = 0; group < step.groups.size(); ++group) {
    for (const int rank : step.groups[group]) {
      if (ranks_[rank].task != launch().task) continue;
      assignments.push_back(assign(step, step.groups[group], ranks_[rank], ranks_));
      assignments.back().folder = rendezvous_.board().folder() / fmt::format("step.{}.{}", steps_begun_, group);
    }
  }
  if (launch().task == 0)
    print_note(
        fmt::format("Step {}: {} {}", steps_begun_, name_of(step.kind), record::describe_conditions(step.conditions)));
  std::optional<BurnLog> burn;
  if (step.is_burn()) {
    burn.emplace(writer, BurnLog::Places{file, file_of(setup_.metrics, launch().task), launch().task == 0},
                 assignments);
  }
  Crew crew(assignments, setup_, writer);
  for (; crew.poll(rendezvous_.is_alarmed()); sleep_seconds(0.05)) {
    if (burn) burn->update([&](int rank) { return crew.standing_of(rank); });
  }
  if (burn) burn->close();
  const Json own = crew.close();
  const std::vector<RankOutcome> outcomes = share_outcomes(own);
  if (!rendezvous_.is_lead()) return;
  for (const Group& group : step.groups) {
    const std::vector<record::Record> records = blame(step, group, ranks_, outcomes);
    for (const record::Record& record : records) writer.append(record::to_json(record));
    if (!records.empty()) print_warning(fmt::format("{}: {}", name_of(step.kind), records.front().reason));
  }
}

std::vector<RankOutcome> Job::share_outcomes(const Json& own) {
  std::vector<RankOutcome> outcomes(ranks_.size());
  const std::vector<Json> by_task = rendezvous_.gather(own);
  for (const Json& of_task : by_task) {
    // A task that heard an alarm first has passed over this step.
    if (!of_task.is_array()) continue;
    for (const Json& each : of_task) outcomes.at(each.at(0)) = {each.at(1), each.at(2), each.at(3)};
  }
  for (const Rank& rank : ranks_) {
    if (!rendezvous_.lost().contains(rank.task) || !by_task[rank.task].is_null()) continue;
    outcomes[rank.number] = {Ending::lost, fmt::format("was lost: task {} was killed or stopped", rank.task)};
  }
  return outcomes;
}

void Job::meet() {
  if (!rendezvous_.lost().empty()) return;
  rendezvous_.gather(true);
  if (rendezvous_.lost().empty() || !rendezvous_.is_lead()) return;
  for (const Rank& rank : ranks_) {
    if (rendezvous_.lost().contains(rank.task))
      print_warning(rank.describe() + " was lost: its task was killed or stopped");
  }
}

bool Job::finish() {
  meet();
  rendezvous_.leave();
  return rendezvous_.is_lead();
}

}  // namespace assay::run
