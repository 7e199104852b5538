#include "api/inputs.hpp"

#include <fmt/format.h>

#include "health/contradictions.hpp"
#include "health/diagnosis.hpp"

namespace assay::api {

hardware::GpuCatalogue load_gpus(const std::optional<std::string>& catalogue_file, const Listener& listener) {
  if (!catalogue_file) return hardware::builtin_gpus();
  hardware::GpuCatalogue catalogue = hardware::load_gpu_catalogue(*catalogue_file);
  for (const std::string& warning : catalogue.warnings) listener.warning(warning);
  return catalogue;
}

health::References load_references(const ReferenceFiles& files, const Listener& listener) {
  return {load_gpus(files.catalogue_file, listener),
          files.known_good_file ? health::load_known_good(*files.known_good_file) : health::builtin_known_good()};
}

record::Run read_records(const std::string& path) {
  return record::read_run(path, [](const record::Telemetry&) {});
}

void warn_if_flawed(const record::Run& run, const Listener& listener) {
  for (const std::string& flaw : health::flaws_of(run)) listener.warning(run.file + ": " + flaw);
  for (const health::Finding& finding : health::contradictions_in(run))
    listener.warning(fmt::format("{}:{}: {}", run.file, finding.place.line, finding.what));
  for (const auto& [gpu, clamp] : health::clock_clamps(run))
    listener.warning(fmt::format("{}: on {}, {}, so its figures may be low", run.file, gpu, clamp));
}

}  // namespace assay::api
