#include <fmt/format.h>

#include <algorithm>

#include "core/clock.hpp"
#include "core/stats.hpp"
#include "core/text.hpp"
#include "gpu/kernel.hpp"
#include "kernels/probes/cluster/checks.hpp"
#include "kernels/probes/launch/trivial.hpp"
#include "probes/cluster/burn_load.hpp"
#include "probes/cluster/work.hpp"
#include "run/burn/pacing.hpp"
#include "run/cluster/rank_channel.hpp"
#include "sensors/sensor_watch.hpp"

namespace assay::probes::cluster {
namespace {

// A library's kernel cannot say where it went wrong, so after each round every SM also runs one of ours.
class SmCheck {
 public:
  explicit SmCheck(const gpu::Device& device)
      : kernel_(device, kernels::kCheckChain),
        shape_{.grid = gpu::blocks(device.sm_count),
               .block = {kernels::kCheckThreads},
               .shared_bytes = device.shared_bytes_per_block} {
    std::vector<std::uint64_t> expected(kernels::kCheckThreads);
    for (std::uint32_t thread = 0; thread < expected.size(); ++thread)
      expected[thread] = kernels::arithmetic_chain(thread);
    expected_ = gpu::DeviceBuffer(expected);
  }

  // Empty when every SM was right.
  std::string run(bool flips_bit) const {
    findings_.clear();
    kernel_.launch(shape_, kernels::ChainParams{expected_.data<std::uint64_t>(), findings_.data<kernels::Findings>(),
                                                flips_bit ? 1U : 0U});
    const kernels::Findings found = findings_.download<kernels::Findings>().front();
    return found.wrong == 0 ? "" : fmt::format("SM {} computed a wrong value", found.where);
  }

 private:
  gpu::Kernel<kernels::ChainParams> kernel_;
  gpu::LaunchShape shape_;
  gpu::DeviceBuffer expected_;
  gpu::DeviceBuffer findings_{sizeof(kernels::Findings)};
};

// The GEMM load needs no collective, so without NCCL each GPU burns alone.
int ranks_burning_together(const run::Assignment& assignment, bool needs_nccl) {
  try {
    if (assignment.size > 1) nccl_version();
    return assignment.size;
  } catch (const Unavailable&) {
    if (needs_nccl) throw;
    return 1;
  }
}

// A double holds 53 bits exactly.
double exactly_shareable(std::uint64_t bits) { return static_cast<double>(bits % (std::uint64_t{1} << 53)); }

class Burn {
 public:
  Burn(const run::Assignment& assignment, const std::optional<model::LlmShape>& model)
      : assignment_(assignment),
        duration_s_(assignment.settings.duration_s),
        injected_(assignment.settings.injected_fault),
        device_(static_cast<int>(assignment.device.index.value())),
        sensors_(device_.uuid, device_.pci_address),
        ranks_(device_, assignment, "all", assignment.position, ranks_burning_together(assignment, model.has_value())),
        load_(model ? generation_load(device_, assignment, ranks_, *model) : gemm_load(device_, assignment.sharers)),
        is_in_lockstep_(model && ranks_.size() > 1 && !assignment.conditions.has(record::condition::kBound)),
        sm_check_(device_),
        pacer_(assignment.conditions[record::condition::kPowerShare].value(),
               assignment.device.power_limit_w.value_or(0)),
        rates_(duration_s_) {
    if (assignment.conditions[record::condition::kPowerShare].value() < 1 && !(assignment.device.power_limit_w > 0)) {
      throw Unavailable("the driver gives no power limit to hold a share of; burn at 100%");
    }
  }

  void run() {
    compare_with_siblings();
    start_s_ = unix_seconds();
    started_s_ = monotonic_seconds();
    // Ranks meet about once a second, which keeps the fabric under watch and ends their burns together.
    for (bool is_done = false; !is_done;) {
      const double meeting_s = std::min(elapsed_s_ + 1, duration_s_);
      for (int round = 0; is_in_lockstep_ ? round < 16 : round == 0 || elapsed_s_ < meeting_s; ++round) run_round();
      run::report_standing(records());
      is_done = ranks_.greatest(duration_s_ - elapsed_s_) <= 0;
    }
    const std::vector<double> rates = of_siblings(rates_.busy_rate());
    // Ranks in lockstep wait for each other, so their rates say nothing of one GPU.
    if (rates.size() > 1 && !is_in_lockstep_) share_of_siblings_ = rates_.busy_rate() / median(rates);
    run::report_standing(records());
  }

 private:
  // Of the GPUs with the same kind of load, this one among them.
  std::vector<double> of_siblings(double value) const {
    const double own_kind = exactly_shareable(std::hash<std::string>()(load_->kind()));
    const std::vector<double> kinds = ranks_.share(own_kind);
    const std::vector<double> values = ranks_.share(value);
    std::vector<double> alike;
    for (std::size_t rank = 0; rank < values.size(); ++rank) {
      if (kinds[rank] == own_kind) alike.push_back(values[rank]);
    }
    return alike;
  }

  void compare_with_siblings() {
    const double digest = exactly_shareable(load_->digest());
    const std::vector<double> digests = of_siblings(digest);
    const auto agreeing = std::ranges::count(digests, digest);
    if (2 * agreeing > std::ssize(digests)) return;
    note(fmt::format("its result differs from that of {} of {} like GPUs", std::ssize(digests) - agreeing,
                     digests.size()));
  }

  void note(const std::string& fault) {
    // Enough for one from every path, which the self-test needs.
    constexpr std::size_t kMostFaultsKept = 12;
    if (fault.empty()) return;
    ++fault_count_;
    if (faults_.size() < kMostFaultsKept) faults_.push_back(fmt::format("after {:.1f} s, {}", elapsed_s_, fault));
  }

  // A self-test's fault starts halfway through. True when this round's SM check should be spoilt too.
  bool inject() {
    if (injected_.empty() || injected_ == "none" || elapsed_s_ < duration_s_ / 2) return false;
    if (injected_ == "bit_flip") {
      load_->flip_bit();
      injected_.clear();
      return true;
    }
    const std::uint64_t nanoseconds = injected_ == "hang" ? 8'000'000'000 : 5'000'000;
    gpu::Kernel(device_, kernels::kSpin).launch({}, kernels::SpinParams{nanoseconds});
    return false;
  }

  // A suspended job was not under load. Its stretch ends with the records last reported.
  void refuse_gap(double rest_s) const {
    constexpr double kLongestGapS = 10;
    const double gap_s = monotonic_seconds() - started_s_ - elapsed_s_ - rest_s;
    if (gap_s > kLongestGapS) throw Unavailable(fmt::format("the load paused for {:.0f} s", gap_s));
  }

  void run_round() {
    const double begin_s = monotonic_seconds();
    const bool flips_bit = inject();
    const BurnLoad::Round round = load_->run_round();
    note(round.fault);
    note(sm_check_.run(flips_bit));
    const double busy_s = monotonic_seconds() - begin_s;
    results_ += round.results;
    rates_.add(elapsed_s_, round.flop, busy_s, round.ends_lap);
    if (const auto now = sensors_.latest(); now && now->power_w) pacer_.observe(*now->power_w, now->time_s);
    refuse_gap(0);
    const double rest_s = pacer_.rest_after(busy_s);
    sleep_seconds(rest_s);
    refuse_gap(rest_s);
    elapsed_s_ = monotonic_seconds() - started_s_;
  }

  std::vector<record::Record> records() const {
    const auto make = [&](record::Metric id, double value, const char* unit) {
      record::Record record = assignment_.record(id);
      record.value = value;
      record.unit = unit;
      record.evidence = {record::Proof::pass, record::Proof::pass, record::Proof::pass, record::Proof::library};
      record.detail = {{record::detail::kStartS, start_s_},
                       {record::detail::kEndS, start_s_ + elapsed_s_},
                       {record::detail::kClock, "unix"}};
      const bool spans_gpus = ranks_.size() > 1 && !assignment_.conditions.has(record::condition::kSharedGpu);
      if (device_.capability != 90 || spans_gpus) record.detail.set(record::detail::kNotRunOnHardware, true);
      return record;
    };
    record::Record errors = make(record::Metric::burn_errors, 0, "count");
    errors.detail.update({{record::detail::kResultsChecked, results_},
                          {record::detail::kPaths, load_->paths()},
                          {"wrong_rounds", fault_count_}});
    if (fault_count_ > 0) {
      errors.withhold(record::Status::wrong_output, join(faults_, "; "));
      errors.evidence.correct = record::Proof::fail;
    }
    record::Record compute = make(record::Metric::burn_compute, rates_.flop() / elapsed_s_, "FLOP/s");
    compute.detail.update({{"busy_rate", rates_.busy_rate()},
                           {"drift", or_null(rates_.drift())},
                           {"share_of_siblings", or_null(share_of_siblings_)}});
    if (const std::string finding = run::slowness(rates_.drift(), share_of_siblings_); !finding.empty()) {
      compute.detail.update({{record::detail::kSlow, true}, {record::detail::kFinding, finding}});
    }
    std::vector<record::Record> all = {make(record::Metric::burn_duration, elapsed_s_, "s"), errors, compute};
    if (ranks_.size() > 1) all.push_back(make(record::Metric::log_nccl, elapsed_s_, "s"));
    return all;
  }

  const run::Assignment& assignment_;
  double duration_s_;
  std::string injected_;
  gpu::Device device_;
  sensors::SensorWatch sensors_;
  Communicator ranks_;
  std::unique_ptr<BurnLoad> load_;
  bool is_in_lockstep_;
  SmCheck sm_check_;
  run::Pacer pacer_;
  run::RateHistory rates_;
  double start_s_ = 0;    // Unix time.
  double started_s_ = 0;  // The same moment on the monotonic clock.
  double elapsed_s_ = 0;
  std::uint64_t results_ = 0;
  std::uint64_t fault_count_ = 0;
  std::vector<std::string> faults_;
  std::optional<double> share_of_siblings_;
};

}  // namespace

void burn(const run::Assignment& assignment, const std::optional<model::LlmShape>& model) {
  Burn(assignment, model).run();
}

}  // namespace assay::probes::cluster
