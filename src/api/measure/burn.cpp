#include "api/measure/burn.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "run/burn/burn_log.hpp"
#include "run/cluster/steps.hpp"

namespace assay::api {
namespace {

// "burn.jsonl", then "burn.part2.jsonl" after the first interruption.
std::filesystem::path burn_part(const std::filesystem::path& path, int part) {
  if (part == 1) return path;
  return path.parent_path() / fmt::format("{}.part{}{}", path.stem().string(), part, path.extension().string());
}

// Closes what a kill left open, and returns how many parts there are.
int gather_earlier_parts(run::Job& job, const std::filesystem::path& path, BurnResults& results) {
  int parts = 0;
  while (!job_files(job, burn_part(path, parts + 1)).empty()) {
    run::recover_burn(job.file_of(burn_part(path, ++parts), job.launch().task));
  }
  job.meet();
  for (int part = 1; part <= parts; ++part) {
    for (const std::string& file : job_files(job, burn_part(path, part))) results.add(file);
  }
  return parts;
}

}  // namespace

std::optional<BurnResults> burn(const BurnRequest& request, const Listener& listener) {
  if (request.power_share < 0.2 || request.power_share > 1)
    throw InputError({"--power"}, "is a share of the power limit", "Give 20% to 100%");
  if (request.resumes && (!request.file || request.overwrites)) {
    throw InputError({"--resume"}, "needs the burn to finish, and cannot overwrite it",
                     "Repeat the command with --resume");
  }
  const std::filesystem::path path = job_output(request.file);
  const auto job = start_job(path, request.job);
  if (const auto stale = job_files(*job, burn_part(path, 2)); !stale.empty() && !request.resumes)
    throw InputError({stale.front()}, "this is part of an earlier burn", "Add --resume, or choose another name");
  BurnResults results;
  const std::filesystem::path part =
      burn_part(path, 1 + (request.resumes ? gather_earlier_parts(*job, path, results) : 0));
  if (const double left_s = request.duration_s - results.load_s(); left_s > 0) {
    const auto workload = request.generation ? std::optional(workload_of(*request.generation, *job)) : std::nullopt;
    job->run({run::burn_step(job->ranks(), left_s, request.power_share, workload)}, part,
             job_writing_mode(*job, part, request.overwrites));
  }
  // A job that was ended early may have written nothing, and left an earlier job's file in place.
  if (job->rendezvous().is_alarmed()) results.mark_cut_short();
  if (!job->finish()) return std::nullopt;
  for (const std::string& file : job_files(*job, part)) {
    results.add(file);
    listener.note("Run written to " + printable(file));
  }
  return results;
}

}  // namespace assay::api
