#include <algorithm>
#include <set>

#include "api/measure/cluster.hpp"
#include "cli/command.hpp"
#include "cli/measure/measure_options.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "run/cluster/slow_links.hpp"

namespace assay::cli {
namespace {

Table job_table(const std::vector<record::Record>& records, bool shows_all) {
  Table table{.columns = {{"Measurement"}, {"Result", true}, {"Conditions"}, {"On"}}};
  const auto is_same_throughout = [&](const auto& field) {
    return std::ranges::all_of(records, [&](const record::Record& record) {
      return record.conditions[field] == records.front().conditions[field];
    });
  };
  for (const record::Record& record : records) {
    if (!shows_all && record.has_figure() && !record::is_headline(record)) continue;
    record::Conditions conditions = record.conditions;
    conditions.erase(record::condition::kPlacement);
    for (const auto field : {record::condition::kModel, record::condition::kDtype}) {
      if (is_same_throughout(field)) conditions.erase(field);
    }
    for (const auto field :
         {record::condition::kInputTokens, record::condition::kOutputTokens, record::condition::kGpus}) {
      if (is_same_throughout(field)) conditions.erase(field);
    }
    table.rows.push_back(
        {record.id.text(),
         record.value ? format_quantity(*record.value, record.unit) : std::string(name_of(record.status)),
         record::describe_conditions(conditions), record::subject_label(record.subject)});
  }
  return table;
}

void print_job_notes(const std::vector<record::Record>& records) {
  std::set<std::string> notes;
  for (const record::Record& record : records) {
    notes.insert({record.reason, record.detail[record::detail::kFinding]});
    if (record.conditions.has(record::condition::kSharedGpu))
      notes.insert("Ranks shared a GPU: this tests the logic, not the speed.");
    if (record.conditions.has(record::condition::kBound))
      notes.insert("A bound from one rank's share, without communication.");
    if (record.detail[record::detail::kSynthetic]) notes.insert("The weights are synthetic.");
    if (record.detail[record::detail::kNotRunOnHardware])
      notes.insert("Before this release, this path was not run on hardware like yours.");
  }
  notes.erase("");
  for (const std::string& note : notes) print_note(printable(note));
  for (const std::string& link : run::slow_links(records)) print_warning(link);
}

ExitCode print_cluster_result(const std::optional<api::ClusterResult>& result, const Arguments& arguments) {
  if (!result) return ExitCode::ok;
  arguments.has("--json") ? print_json(to_json(result->records))
                          : print_table(job_table(result->records, arguments.has("--all")), arguments);
  print_job_notes(result->records);
  return result->exit_code();
}

api::ClusterRequest cluster_request_from(const Arguments& arguments) {
  return {job_request_from(arguments), arguments.text("--output"), arguments.has("--overwrite")};
}

ExitCode run_fabric(const Arguments& arguments) {
  api::FabricRequest request{
      .collective =
          arguments.choice("--collective", {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "send_recv"}),
      .algorithm = arguments.choice("--algorithm", {"ring", "tree", "nvls"}).value_or("")};
  request.largest_bytes = arguments.quantity("--size", "B").value_or(request.largest_bytes);
  if (const auto ports = arguments.text("--ports")) {
    for (const std::string_view port : split(*ports, ',')) {
      if (!trim(port).empty()) request.ports.emplace_back(trim(port));
    }
  }
  // In FabricPart's order.
  const std::vector<std::string> parts = {"nodes", "job", "pairs", "rails", "peers", "links"};
  if (const auto name = arguments.choice("--only", parts))
    request.only = static_cast<api::FabricPart>(std::ranges::find(parts, *name) - parts.begin());
  return print_cluster_result(api::measure_fabric(cluster_request_from(arguments), request, terminal()), arguments);
}

std::vector<Option> with_arrival_options(std::vector<Option> options) {
  options.insert(options.end(),
                 {{"--rate", "Serve so many requests a second, arriving at random, by continuous batching", "N"},
                  {"--trace", "Serve an Azure, BurstGPT or Mooncake trace likewise; --rate scales it", "FILE"},
                  {"--requests", "How many of them (default: those of the first 30 s)", "N"}});
  return options;
}

ExitCode run_standard_generation(const Arguments& arguments) {
  for (const Option& option : with_arrival_options(generation_options())) {
    if (arguments.has(option.name))
      throw InputError({option.name}, "cannot be used with --standard, which has its own", "Give one of them");
  }
  return print_cluster_result(api::measure_standard_generation(cluster_request_from(arguments), terminal()), arguments);
}

ExitCode run_generation(const Arguments& arguments) {
  if (arguments.has("--standard")) return run_standard_generation(arguments);
  api::GenerationRequest request = generation_request_from(arguments);
  const run::Arrivals arrivals{arguments.number("--rate", 1e-3, 1e4), arguments.text("--trace"),
                               arguments.integer("--requests", 1, 1'000'000)};
  if (!arrivals.requests_per_s && !arrivals.trace) {
    if (arrivals.requests) throw InputError({"--requests"}, "needs --rate or --trace", "Give one of them too");
    return print_cluster_result(api::measure_generation(cluster_request_from(arguments), request, terminal()),
                                arguments);
  }
  for (const char* option : {"--input-tokens", "--output-tokens"}) {
    if (arrivals.trace && arguments.has(option))
      throw InputError({option}, "cannot be used with --trace, which has its own", "Give one of them");
  }
  if (!arguments.has("--concurrency")) request.concurrencies = {api::kUsualSequences};
  if (request.concurrencies.size() > 1)
    throw InputError({"--concurrency"}, "under arriving requests this is the most that run at once", "Give one number");
  return print_cluster_result(api::measure_serving(cluster_request_from(arguments), request, arrivals, terminal()),
                              arguments);
}

std::vector<Option> with_job_options(std::vector<Option> options) {
  std::ranges::copy(job_options(), std::back_inserter(options));
  options.insert(options.end(), {output_option("RUN", "Where to write the run (default: a new file here)"),
                                 {"--overwrite", "Replace the run if it exists"},
                                 {"--all", "Show every point of each sweep"},
                                 json_option(),
                                 csv_option()});
  return options;
}

}  // namespace

Command fabric_command() {
  return {.name = "measure fabric",
          .summary = "Measure NCCL collectives, peer-to-peer copies and RDMA links",
          .description = "Runs alone, or under a launcher. Every value that a collective delivers is checked exactly.",
          .options = with_job_options(
              {{"--size", "The largest message of the sweep (default 8GiB)", "SIZE"},
               {"--only", "One part: nodes, job, pairs, rails, peers or links", "PART"},
               {"--collective", "Just one, such as all_reduce", "NAME"},
               {"--algorithm", "Make NCCL use ring, tree or nvls", "NAME"},
               {"--ports", "The RDMA ports that links tests (default: those nearest the GPUs)", "PORT,..."}}),
          .examples = {"assay measure fabric -o fabric.jsonl",
                       "assay measure fabric --only job --collective all_reduce --algorithm ring -o ring.jsonl"},
          .run = run_fabric};
}

Command generation_command() {
  std::vector<Option> options = with_arrival_options(generation_options());
  options.push_back({"--standard", "In place of the above, run the standard set of models and a load"});
  return {.name = "measure generation",
          .summary = "Generate with a model on one GPU or many, in batches or under real load",
          .description = "Runs alone, or under a launcher. Gives first-token time, tokens/s and MFU by phase.",
          .options = with_job_options(options),
          .examples = {"assay measure generation --model llama3.1-8b",
                       "assay measure generation --model qwen2.5-7b --dtype q4_k_m --rate 20",
                       "assay measure generation --model jirack-236b --gpus 16 --concurrency 1,8"},
          .run = run_generation};
}

}  // namespace assay::cli
