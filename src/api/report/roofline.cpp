#include "api/report/roofline.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include "api/inputs.hpp"
#include "api/report/kernel_files.hpp"
#include "core/text.hpp"
#include "health/contradictions.hpp"
#include "health/health.hpp"
#include "record/traits.hpp"
#include "report/roofline/recorded_kernels.hpp"

namespace assay::api {
namespace {

struct RoofSource {
  report::roofline::Roofs roofs;
  std::vector<importing::Kernel> own_kernels;
  std::vector<std::string> doubts;
};

record::Run run_for_roofs(const std::string& path) {
  try {
    return read_records(path);
  } catch (const InputError& error) {
    if (!std::filesystem::exists(path)) throw;
    throw InputError(std::string(error.what()) +
                     " The first file gives the roofs. To place kernels or a trace without a run, add --gpu NAME.");
  }
}

// No roof is a sustained figure or a host transfer.
std::vector<std::string> doubts_of_roofs(const record::Run& run, const health::GpuHealth& judged) {
  if (!health::contradictions_in(run).empty())
    return {run.file + " contradicts itself, so its roofs may have been edited"};
  std::vector<std::string> low;
  for (const health::Line& line : judged.lines) {
    const record::Record& record = *line.record;
    if (line.basis && line.grade > health::Grade::warn && record::is_ceiling(record) &&
        !record::is_host_transfer(record) && record.conditions[record::condition::kTiming] != record::Timing::sustained)
      low.push_back(record.id.text());
  }
  if (low.empty()) return {};
  return {fmt::format("the GPU of {} was slower than a sound one at {}, and low roofs flatter a kernel", run.file,
                      join(low, ", "))};
}

RoofSource measured_roofs(const RooflineRequest& request, const Listener& listener) {
  const record::Run run = run_for_roofs(request.files.at(0));
  warn_if_flawed(run, listener);
  const auto& device = request.device;
  const health::RunHealth health = health::assess(run);
  for (const health::GpuHealth& judged : health.gpus) {
    const health::MeasuredGpu& gpu = judged.gpu;
    const bool is_wanted = !device || gpu.uuid == *device || record::index_text(gpu.subject.index) == *device;
    const auto roofs = report::roofline::roofs_of(gpu);
    if (!is_wanted || !roofs) continue;
    if (std::ranges::none_of(gpu.records, [](const record::Record* record) {
          return record->id == record::Metric::memory_read && record->has_figure();
        })) {
      listener.warning("the run has no memory.read, so its DRAM roof is low and flatters kernels that mostly read");
    }
    const std::vector<std::string> doubts = doubts_of_roofs(run, judged);
    std::ranges::for_each(doubts, listener.warning);
    return {*roofs, report::roofline::kernels_in(gpu.records), doubts};
  }
  throw InputError({run.file},
                   "the run has no measured memory bandwidth" + (device ? " for GPU " + in_quotes(*device) : ""),
                   "Give a run from bare `assay` or `assay measure`");
}

RoofSource roofs_for(const RooflineRequest& request, const Listener& listener) {
  if (!request.gpu) return measured_roofs(request, listener);
  if (request.device || request.with_own)
    throw InputError({"--gpu"}, "--device and --with-own need a run", "Give a run in place of --gpu");
  return {report::roofline::datasheet_roofs(load_gpus(request.catalogue_file, listener).at(*request.gpu))};
}

std::optional<std::string> stated_compute_type(const std::optional<std::string>& name) {
  auto type = name ? importing::compute_type_named(*name) : std::nullopt;
  if (name && !type)
    throw InputError({"--dtype"}, "unknown type " + in_quotes(*name), std::string(importing::kTypeHint));
  return type;
}

void add_source(KernelSource source, const std::string& path, const std::optional<std::string>& type,
                Roofline& roofline) {
  if (!other_gpus_in(source, roofline.roofs.gpu).empty())
    roofline.doubts.push_back(path + " is of another GPU than the roofs");
  const bool had_figures = !roofline.figures.empty();
  if (const auto* kernels = std::get_if<std::vector<importing::Kernel>>(&source)) {
    std::ranges::move(place_all(*kernels, roofline.roofs, type), std::back_inserter(roofline.kernels));
  } else if (auto* profile = std::get_if<importing::Profile>(&source)) {
    roofline.programs.push_back(rank_operators(std::move(*profile), roofline.roofs));
  } else {
    auto& report = std::get<importing::TritonReport>(source);
    roofline.x_name = report.x_name;
    for (importing::ReportedFigure& figure : report.figures)
      roofline.figures.push_back(rate_figure(std::move(figure), roofline.roofs, type));
  }
  const int kinds = int{!roofline.kernels.empty()} + int{!roofline.programs.empty()} + int{!roofline.figures.empty()};
  if (had_figures || kinds > 1 || roofline.programs.size() > 2) {
    throw InputError({path}, "this cannot be placed together with the files before it",
                     "Give tables of kernels, or one trace, or two to compare, or one Triton report");
  }
}

void keep_only(const std::vector<std::string>& parts, Roofline& roofline) {
  if (parts.empty()) return;
  std::vector<std::string> unmatched = parts;
  const auto is_unwanted = [&](const std::string& name) {
    const auto is_in_name = [&](const std::string& part) { return contains(name, part); };
    std::erase_if(unmatched, is_in_name);
    return std::ranges::none_of(parts, is_in_name);
  };
  std::erase_if(roofline.kernels, [&](const auto& placement) { return is_unwanted(placement.kernel.name); });
  std::erase_if(roofline.figures, [&](const auto& figure) { return is_unwanted(figure.name()); });
  for (report::roofline::Program& program : roofline.programs)
    std::erase_if(program.operators, [&](const auto& ranked) { return is_unwanted(ranked.placement.kernel.name); });
  if (!unmatched.empty()) {
    throw InputError({"--only"}, "no kernel's name contains " + in_quotes(unmatched.front()),
                     "Leave it out to see the names");
  }
}

void warn_of_unlike_steps(const std::vector<report::roofline::Program>& programs, const Listener& listener) {
  if (programs.size() < 2) return;
  const std::size_t before = programs[0].profile.steps;
  const std::size_t after = programs[1].profile.steps;
  if (std::min(before, after) == 0 && std::max(before, after) > 1)
    listener.warning("only one of the files marks its steps, so one step of it is compared with all of the other");
}

}  // namespace

Roofline place_under_roofs(const RooflineRequest& request, const Listener& listener) {
  const auto type = stated_compute_type(request.type);
  auto [roofs, own, doubts] = roofs_for(request, listener);
  Roofline roofline{.roofs = std::move(roofs), .doubts = std::move(doubts)};
  const auto paths = std::span(request.files).subspan(request.gpu ? 0 : 1);
  for (const std::string& path : paths)
    add_source(read_kernel_source(path, roofline.roofs.gpu, request.unit, listener), path, type, roofline);
  if (paths.empty()) roofline.kernels = place_all(std::exchange(own, {}), roofline.roofs, type);
  keep_only(request.only, roofline);
  warn_of_unlike_steps(roofline.programs, listener);

  // All of assay's own kernels on request, and its decoding beside llama.cpp's.
  const bool has_llama = std::ranges::any_of(
      roofline.kernels, [](const auto& placement) { return placement.kernel.group == "llama.cpp"; });
  std::erase_if(own, [&](const importing::Kernel& kernel) {
    return !request.with_own && !(has_llama && kernel.group == "decode");
  });
  roofline.own_kernels = place_all(own, roofline.roofs);
  return roofline;
}

}  // namespace assay::api
