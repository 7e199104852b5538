#include "api/report/kernel_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "hardware/gpu_catalogue.hpp"
#include "import/files/unpack.hpp"
#include "import/import.hpp"
#include "record/run.hpp"
#include "report/roofline/recorded_kernels.hpp"

namespace assay::api {
namespace {

std::vector<importing::Kernel> kernels_of_records(const std::vector<record::Record>& records) {
  std::vector<const record::Record*> pointers(records.size());
  std::ranges::transform(records, pointers.begin(), [](const record::Record& record) { return &record; });
  return report::roofline::kernels_in(pointers);
}

KernelSource kernel_source_in(importing::Stream& stream, const std::optional<std::string>& unit,
                              const Listener& listener) {
  const std::string& name = stream.name();
  if (importing::looks_like_trace(stream.peek()))
    return importing::read_torch_trace([&] { return stream.next(); }, name);
  const std::string text = importing::read_text(stream, importing::kMaxKernelFileBytes);
  // A trace in UTF-16 is known only now.
  if (std::string_view rest = text; importing::looks_like_trace(rest))
    return importing::read_torch_trace([&] { return std::exchange(rest, {}); }, name);
  if (record::looks_like_run(text)) return kernels_of_records(record::parse_run(text, name).records);
  if (importing::looks_like_nsys_summary(text)) return importing::read_nsys_summary(text, name);
  const importing::ImportedFile imported = importing::import_text(text, name);
  if (std::ranges::count(imported.tools, "llama-bench") > 0) return kernels_of_records(imported.records);
  try {
    importing::KernelFile file = importing::read_kernels(text, name);
    std::ranges::for_each(file.warnings, listener.warning);
    return std::move(file.kernels);
  } catch (const InputError&) {
    // Its headings are the user's own, so it is known only by being nothing else.
    if (!importing::looks_like_triton_report(text)) throw;
    return importing::read_triton_report(text, name, unit);
  }
}

}  // namespace

std::vector<std::string> other_gpus_in(const KernelSource& source, const std::string& roofs_gpu) {
  std::set<std::string> gpus;
  if (const auto* profile = std::get_if<importing::Profile>(&source)) gpus.insert(profile->gpu);
  if (const auto* kernels = std::get_if<std::vector<importing::Kernel>>(&source)) {
    for (const importing::Kernel& kernel : *kernels) gpus.insert(kernel.gpu);
  }
  // A driver and a datasheet name one GPU differently.
  const hardware::GpuSpec* listed = hardware::builtin_gpus().find(roofs_gpu);
  std::erase_if(gpus, [&](const std::string& gpu) {
    return gpu.empty() || name_key(gpu) == name_key(roofs_gpu) ||
           (listed != nullptr && listed->name == roofs_gpu && hardware::builtin_gpus().find(gpu) == listed);
  });
  return {gpus.begin(), gpus.end()};
}

KernelSource read_kernel_source(const std::string& path, const std::string& roofs_gpu,
                                const std::optional<std::string>& unit, const Listener& listener) {
  importing::Stream file = importing::open_stream(path, path);
  std::optional<KernelSource> source;
  const std::vector<importing::Unread> unread = importing::unpack(file, [&](importing::Stream& stream) {
    if (source) throw InputError({path}, "the archive holds several files", "Unpack it, and name those to place");
    source = kernel_source_in(stream, unit, listener);
  });
  if (!unread.empty()) throw InputError({unread.front().name}, unread.front().why, "Copy it or record it again");
  if (!source) throw InputError({path}, "the archive is empty", "Check that this is the right file");

  if (auto* kernels = std::get_if<std::vector<importing::Kernel>>(&*source)) {
    if (kernels->empty())
      throw InputError({path}, "no kernel here has both a time and an amount of work", "See `assay roofline --help`");
    for (importing::Kernel& kernel : *kernels) {
      if (kernel.group.empty()) kernel.group = std::filesystem::path(path).filename().string();
    }
  }
  for (const std::string& gpu : other_gpus_in(*source, roofs_gpu))
    listener.warning(fmt::format("{} was measured on {}, but the roofs are those of {}", path, gpu, roofs_gpu));
  return std::move(*source);
}

std::vector<importing::Kernel> read_kernel_files(const std::vector<std::string>& paths, const std::string& roofs_gpu,
                                                 const Listener& listener) {
  std::vector<importing::Kernel> all;
  for (const std::string& path : paths) {
    KernelSource source = read_kernel_source(path, roofs_gpu, std::nullopt, listener);
    auto* kernels = std::get_if<std::vector<importing::Kernel>>(&source);
    if (kernels == nullptr)
      throw InputError({path}, "a trace or a summary has no place in this report", "Give it to `assay roofline`");
    std::ranges::move(*kernels, std::back_inserter(all));
  }
  return all;
}

}  // namespace assay::api
