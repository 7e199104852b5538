#include "api/measure/selftest.hpp"

#include <algorithm>

#include "api/inputs.hpp"
#include "api/measure/cluster_job.hpp"
#include "api/measure/measure.hpp"
#include "core/text.hpp"
#include "run/burn/burn_status.hpp"
#include "run/cluster/steps.hpp"

namespace assay::api {
namespace {

struct Injection {
  std::string name;
  double duration_s = 0;
  std::string sign;  // What the burn's faults must say.
};

// Each path must have a fault of its own, or one that is blind could hide behind the others.
std::vector<InjectionResult> judge_bit_flips(const record::Record& errors, const std::string& file) {
  std::vector<std::pair<std::string, std::string>> signs;
  for (const std::string& path : errors.detail[record::detail::kPaths].value_or(std::vector<std::string>()))
    signs.emplace_back(path, " in " + path + " was wrong");
  signs.emplace_back("SM check", "computed a wrong value");
  const std::vector<std::string_view> faults = split(errors.reason, ';');
  std::vector<InjectionResult> results;
  for (const auto& sign : signs) {
    const auto fault = std::ranges::find_if(faults, [&](std::string_view text) { return contains(text, sign.second); });
    const bool is_caught = fault != faults.end();
    results.push_back({"bit_flip", sign.first, is_caught, is_caught ? std::string(trim(*fault)) : "no fault", file});
  }
  return results;
}

std::vector<InjectionResult> judge_injection(const Injection& injection, const std::string& file) {
  const record::Run run = read_records(file);
  const auto errors = record::select_records(run.records, record::Metric::burn_errors);
  for (const record::Record* record : errors) {
    if (record->status == record::Status::skipped) throw Unavailable(record->reason);
  }
  if (injection.name == "bit_flip" && !errors.empty()) return judge_bit_flips(*errors.front(), file);
  const std::string seen = join(run::burn_faults(run.records), "; ");
  const bool is_as_expected =
      !errors.empty() && (injection.sign.empty() ? seen.empty() : contains(seen, injection.sign));
  return {{injection.name, "", is_as_expected, seen.empty() ? "no fault" : seen, file}};
}

}  // namespace

bool SelftestResult::is_sound() const { return std::ranges::all_of(injections, &InjectionResult::is_as_expected); }

SelftestResult selftest(const SelftestRequest& request) {
  if (run::launch_from_environment().tasks > 1)
    throw InputError({"selftest"}, "runs on one GPU", "Start it without a launcher");
  const std::filesystem::path folder = request.folder.value_or(fresh_run_path().stem().string() + "-selftest");
  const auto job = start_job(folder, {.devices = {request.device}, .timeout_s = 3});
  const std::vector<Injection> injections = {
      {"none", 1, ""}, {"bit_flip", 1, "was wrong"}, {"slow_gpu", 5, "rate fell"}, {"hang", 0.5, "no progress"}};
  SelftestResult result{.folder = folder};
  for (const Injection& injection : injections) {
    run::Step step = run::burn_step(job->ranks(), injection.duration_s, 1);
    step.settings.injected_fault = injection.name;
    const std::filesystem::path file = folder / (injection.name + ".jsonl");
    job->run({step}, file, record::RunWriter::Mode::create);
    if (job->rendezvous().is_alarmed()) throw Unavailable("the self-test was interrupted");
    std::ranges::move(judge_injection(injection, file), std::back_inserter(result.injections));
  }
  job->finish();
  return result;
}

Json to_json(const SelftestResult& result) {
  Json listing = Json::array();
  for (const InjectionResult& each : result.injections) {
    listing.push_back({{"injected", each.injected},
                       {"path", each.path.empty() ? Json() : Json(each.path)},
                       {"as_expected", each.is_as_expected},
                       {"seen", each.seen},
                       {"run", each.run}});
  }
  return listing;
}

}  // namespace assay::api
