#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "accept/evidence/sensor_history.hpp"
#include "accept/judge/reliability.hpp"
#include "cli/cluster_job.hpp"
#include "cli/command.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "record/run.hpp"
#include "run/cluster/burn_log.hpp"
#include "run/cluster/steps.hpp"

namespace assay {
namespace {

// "burn.jsonl", then "burn.part2.jsonl" after the first interruption.
std::filesystem::path burn_part(const std::filesystem::path& path, int part) {
  if (part == 1) return path;
  return path.parent_path() / fmt::format("{}.part{}{}", path.stem().string(), part, path.extension().string());
}

// One GPU's share of some runs.
struct BurnedGpu {
  Json subject;
  double load_s = 0;
  double watched_s = 0;
  double flop = 0;
  double results = 0;
  double energy_j = 0;
  double metered_s = 0;
  acceptance::SensorSummary sensors;
};

struct BurnResults {
  std::map<std::string, BurnedGpu> gpus;
  std::vector<Record> records;
  bool is_whole = true;

  void add(const std::string& file) {
    std::map<std::string, acceptance::SensorHistory> histories;
    Run run = read_run(file, [&](const Telemetry& sample) { histories[sample.gpu].add(sample); });
    is_whole = is_whole && run.is_complete();
    for (const Json& device : member(run.header, "devices")) {
      gpus[text_at(device, "uuid")].subject = {{"host", member(member(run.header, "host"), "name")},
                                               {"gpu", member(device, "uuid")},
                                               {"index", member(device, "index")}};
    }
    for (Record& record : run.records) {
      const std::string uuid = text_at(record.subject, "gpu");
      if (gpus.contains(uuid)) tally(record, histories[uuid], gpus[uuid]);
      records.push_back(std::move(record));
    }
  }

  static void tally(const Record& record, const acceptance::SensorHistory& history, BurnedGpu& gpu) {
    const double start_s = number_at(record.detail, "start_s").value_or(0);
    const double end_s = number_at(record.detail, "end_s").value_or(0);
    if (record.id == "log.xid") gpu.watched_s += record.value.value_or(0);
    if (record.id == "burn.compute") gpu.flop += record.value.value_or(0) * (end_s - start_s);
    gpu.results += number_at(record.detail, "results_checked").value_or(0);
    if (record.id != "burn.duration") return;
    gpu.load_s += record.value.value_or(0);
    gpu.sensors.absorb(history.touching(start_s, end_s));
    if (const auto power_w = history.within(start_s, end_s).mean_power_w()) {
      gpu.energy_j += *power_w * (end_s - start_s);
      gpu.metered_s += end_s - start_s;
    }
  }

  double least(double BurnedGpu::* time_s) const {
    double least_s = gpus.empty() ? 0 : INFINITY;
    for (const auto& entry : gpus) least_s = std::min(least_s, entry.second.*time_s);
    return least_s;
  }
};

Table burn_table(const BurnResults& results) {
  const auto rate = [](double amount, double time_s, const char* unit) {
    return time_s > 0 ? format_quantity(amount / time_s, unit) : "unknown";
  };
  Table table{.columns = {{"Host"},
                          {"GPU"},
                          {"Under load", true},
                          {"Rate", true},
                          {"Mean power", true},
                          {"Hottest", true},
                          {"Results checked", true}}};
  for (const auto& [uuid, gpu] : results.gpus) {
    const auto hottest_c = gpu.sensors.highest_temperature_c();
    table.rows.push_back(
        {text_at(gpu.subject, "host"), plain_text(member(gpu.subject, "index")), format_quantity(gpu.load_s, "s"),
         rate(gpu.flop, gpu.load_s, "FLOP/s"), rate(gpu.energy_j, gpu.metered_s, "W"),
         hottest_c ? format_quantity(*hottest_c, "C") : "unknown", fmt::format("{:.0f}", gpu.results)});
  }
  return table;
}

// What a plan may hold against a GPU, though the burn alone does not fail it.
void warn_of_early_signs(const BurnResults& results) {
  for (const std::string& sign : cluster::burn_early_signs(results.records)) print_warning(sign);
  for (const auto& [uuid, gpu] : results.gpus) {
    for (std::size_t reason = 0; reason < acceptance::kHarmfulThrottles.size(); ++reason) {
      if (gpu.sensors.throttled[reason] == 0) continue;
      print_warning(cluster::about_gpu(
          gpu.subject, fmt::format("throttled by {} in {} of {} samples", acceptance::kHarmfulThrottles[reason],
                                   gpu.sensors.throttled[reason], gpu.sensors.throttle_samples)));
    }
  }
}

ExitCode print_burn(const BurnResults& results, double duration_s, const Arguments& arguments) {
  arguments.has("--json") ? print_json(to_json(results.records)) : print_table(burn_table(results), arguments);
  warn_of_early_signs(results);
  const std::vector<std::string> faults = cluster::burn_faults(results.records);
  for (const std::string& fault : faults) print_note("FAIL " + fault);
  if (!faults.empty()) return ExitCode::failed;
  const double load_s = results.least(&BurnedGpu::load_s);
  if (load_s < duration_s || !results.is_whole) {
    print_note(fmt::format("INCONCLUSIVE: {} of {} on every GPU. Add --resume to burn the rest.",
                           format_quantity(load_s, "s"), format_quantity(duration_s, "s")));
    return ExitCode::inconclusive;
  }
  if (results.least(&BurnedGpu::watched_s) < load_s) {
    print_note("INCONCLUSIVE: every result was right, but the driver did not report Xids throughout.");
    return ExitCode::inconclusive;
  }
  print_note(fmt::format("No wrong result and no hardware Xid. At 95% confidence the MTBF is at least {}.",
                         format_quantity(acceptance::mtbf_lower_bound_s(load_s, 0, 0.95), "s")));
  return ExitCode::ok;
}

// Closes what a kill left open, and returns how many parts there are.
int gather_earlier_parts(cluster::Job& job, const std::filesystem::path& path, BurnResults& results) {
  int parts = 0;
  while (!job_files(job, burn_part(path, parts + 1)).empty()) {
    cluster::recover_burn(job.file_of(burn_part(path, ++parts), job.launch().task));
  }
  job.meet();
  for (int part = 1; part <= parts; ++part) {
    for (const std::string& file : job_files(job, burn_part(path, part))) results.add(file);
  }
  return parts;
}

std::optional<GenerationRequest> generation_load_from(const Arguments& arguments) {
  if (arguments.choice("--load", {"gemm", "generation"}) == "generation") return generation_request_from(arguments);
  for (const Option& option : generation_options()) {
    if (arguments.has(option.name))
      throw InputError({option.name}, "the GEMM load has no model", "Add --load generation");
  }
  return std::nullopt;
}

ExitCode run_burn(const Arguments& arguments) {
  const double duration_s = arguments.quantity("--duration", "s").value_or(60);
  const double power_share = arguments.quantity("--power", "ratio").value_or(1);
  if (power_share < 0.2 || power_share > 1)
    throw InputError({"--power"}, "is a share of the power limit", "Give 20% to 100%");
  if (arguments.has("--resume") && (!arguments.has("--output") || arguments.has("--overwrite"))) {
    throw InputError({"--resume"}, "needs the burn to finish, and cannot overwrite it",
                     "Repeat the command with --resume");
  }
  const auto generation = generation_load_from(arguments);
  const std::filesystem::path path = job_output(arguments);
  const auto job = start_job(path, arguments);
  if (const auto stale = job_files(*job, burn_part(path, 2)); !stale.empty() && !arguments.has("--resume")) {
    throw InputError({stale.front()}, "this is part of an earlier burn", "Add --resume, or choose another name");
  }
  BurnResults results;
  const std::filesystem::path part =
      burn_part(path, 1 + (arguments.has("--resume") ? gather_earlier_parts(*job, path, results) : 0));
  if (const double left_s = duration_s - results.least(&BurnedGpu::load_s); left_s > 0) {
    const Json workload = generation ? workload_of(*generation, *job) : Json();
    job->run({cluster::burn_step(job->ranks(), left_s, power_share, workload)}, part, job_writing_mode(arguments));
  }
  if (!job->finish()) return ExitCode::ok;
  for (const std::string& file : job_files(*job, part)) {
    results.add(file);
    print_note("Run written to " + printable(file));
  }
  return print_burn(results, duration_s, arguments);
}

}  // namespace

Command burn_command() {
  std::vector<Option> options = {
      {"--duration", "Time under load, such as 24h (default 60s)", "TIME"},
      {"--power", "Share of the power limit to hold by pacing, such as 80% (default 100%)", "SHARE"},
      {"--load", "gemm (default) or generation", "KIND"},
      output_option("RUN", "Where to write the run (default: a new file here)"),
      {"--resume", "Keep what an interrupted burn showed, and burn the time that is left"},
      {"--overwrite", "Replace the run if it exists"},
      metrics_option(),
      json_option(),
      csv_option()};
  for (const auto& more : {job_options(), generation_options()})
    options.insert(options.end(), more.begin(), more.end());
  return {.name = "burn",
          .summary = "Load every GPU for a set time, checking each result",
          .description =
              "Runs alone, or under srun or mpirun. Results are compared bit for bit across time and across GPUs, "
              "and Xids, ECC, row remaps and link errors are watched. It changes no setting of the GPU.",
          .options = options,
          .examples = {"assay burn --duration 10m",
                       "assay burn --duration 24h --power 80% -o burn.jsonl --metrics burn.prom",
                       "assay burn --load generation --model llama3.1-8b"},
          .run = run_burn};
}

}  // namespace assay
