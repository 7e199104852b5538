#include "predict/cost/profile.hpp"

#include <algorithm>
#include <array>

#include "core/stats.hpp"
#include "record/traits.hpp"

namespace assay::predict {
namespace {

// What a GEMM's rate over two seconds loses on an H100 by the time that its power has settled.
constexpr double kSettledShare = 0.993;

// For a run without the read sweep. It is what Hopper takes.
constexpr double kUsualRampS = 2e-6;

double recorded_figure(const record::Record& record) { return record.value.value(); }

// An unsettled figure is the median of samples that swing about the power limit. Their work over their time is lower.
double settled_rate(const record::Record& record) {
  const std::vector<double>& rates = record.samples.timed;
  if (!record::is_unsettled(record) || rates.empty() || std::ranges::min(rates) <= 0) return recorded_figure(record);
  double time = 0;
  for (const double rate : rates) time += 1 / rate;
  return std::min(recorded_figure(record), kSettledShare * rates.size() / time);
}

using FigureOf = double (*)(const record::Record&);

// The best headline figure of each GPU, and then the least of those.
std::optional<double> slowest_ceiling(const record::Run& run, record::Metric id,
                                      const record::Conditions& conditions = {}, FigureOf figure_of = recorded_figure) {
  std::map<std::string, double> best_by_gpu;
  for (const record::Record* record : record::select_records(run.records, id, conditions)) {
    if (record->status != record::Status::ok || record->value.value_or(0) <= 0 || !record::is_headline(*record))
      continue;
    double& best = best_by_gpu[record->subject.gpu];
    best = std::max(best, figure_of(*record));
  }
  if (best_by_gpu.empty()) return std::nullopt;
  return std::ranges::min_element(best_by_gpu, {}, [](const auto& entry) { return entry.second; })->second;
}

// From the small sizes of the read sweep. In a longer call the ramp is lost in the uncertainty about the bandwidth.
std::optional<double> kernel_ramp_s(const record::Run& run) {
  constexpr double kLargestBytes = 64 << 20;
  const std::vector<const record::Record*> reads = record::select_records(run.records, record::Metric::memory_read);
  const auto is_usable = [](const record::Record* read) {
    return read->status == record::Status::ok && read->value.value_or(0) > 0;
  };
  std::map<std::string, double> bandwidth_by_gpu;
  for (const record::Record* read : reads) {
    double& bandwidth = bandwidth_by_gpu[read->subject.gpu];
    if (is_usable(read)) bandwidth = std::max(bandwidth, *read->value);
  }
  std::vector<double> ramps_s;
  for (const record::Record* read : reads) {
    const double bytes = read->work.bytes;
    if (is_usable(read) && bytes > 0 && bytes <= kLargestBytes)
      ramps_s.push_back(bytes / *read->value - bytes / bandwidth_by_gpu[read->subject.gpu]);
  }
  return ramps_s.empty() ? std::nullopt : std::optional(median(ramps_s));
}

// The most seen in any kernel that streams DRAM, since the power sensor lags and a read may end before it has risen.
std::optional<double> read_power_share(const record::Run& run) {
  constexpr std::array kStreams = {record::Metric::memory_read, record::Metric::memory_write,
                                   record::Metric::memory_copy, record::Metric::memory_triad};
  std::optional<double> most;
  for (const record::Record& stream : run.records) {
    if (std::ranges::find(kStreams, stream.id.metric()) == kStreams.end()) continue;
    const auto power_w = stream.sensors.power_w;
    for (const record::Device& device : run.header.devices) {
      const double limit_w = device.power_limit_w.value_or(0);
      if (power_w && limit_w > 0 && device.uuid == stream.subject.gpu)
        most = std::max(most.value_or(0), *power_w / limit_w);
    }
  }
  return most;
}

void read_devices(const record::Run& run, Profile& profile) {
  for (const record::Device& device : run.header.devices) {
    const std::string& name = device.name;
    if (!profile.gpu_name.empty() && name != profile.gpu_name) {
      throw InputError({run.file}, "this run holds GPUs of more than one kind", "Measure one kind, with --device");
    }
    profile.gpu_name = name;
    if (const std::optional<double> bytes = device.memory_bytes; bytes && *bytes > 0) {
      profile.memory_bytes = std::min(*bytes, profile.memory_bytes.value_or(*bytes));
    }
  }
}

Profile profile_with(const record::Run& run, FigureOf gemm_rate_of) {
  if (record::is_self_test(run)) {
    throw InputError({run.file}, "this run is a self-test with an injected fault", "Use a run of `assay measure`");
  }
  Profile profile;
  profile.file = run.file;
  read_devices(run, profile);
  profile.read_bandwidth = slowest_ceiling(run, record::Metric::memory_read);
  profile.graph_node_s = slowest_ceiling(run, record::Metric::launch_graph_node);
  profile.kernel_ramp_s = kernel_ramp_s(run);
  profile.read_power_share = read_power_share(run);
  using enum hardware::NumberType;
  for (const auto type : {bf16, fp16, fp8, int8}) {
    const record::Conditions sustained = {{record::condition::kTiming, record::Timing::sustained},
                                          {record::condition::kSparsity, record::Sparsity::dense}};
    if (const auto rate =
            slowest_ceiling(run, record::find_metric(record::Group::gemm, type).value(), sustained, gemm_rate_of))
      profile.gemm_rates[type] = *rate;
  }
  if (KernelTimes times = kernel_times_of(run, std::max(0.0, profile.kernel_ramp_s.value_or(kUsualRampS)));
      !times.empty())
    profile.kernel_times = std::make_shared<KernelTimes>(std::move(times));
  if (!profile.read_bandwidth && profile.gemm_rates.empty() && !profile.kernel_times) {
    throw InputError({run.file}, "this run holds neither memory.read nor a sustained GEMM",
                     "Measure them with `assay measure memory gemm`");
  }
  return profile;
}

}  // namespace

Profile profile_of(const record::Run& run) { return profile_with(run, settled_rate); }

Profile recorded_profile_of(const record::Run& run) { return profile_with(run, recorded_figure); }

}  // namespace assay::predict
