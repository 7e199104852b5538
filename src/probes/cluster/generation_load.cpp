#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "gpu/fill.hpp"
#include "probes/cluster/burn_load.hpp"
#include "probes/cluster/checker.hpp"
#include "probes/cluster/generator.hpp"
#include "run/cluster/rank_channel.hpp"

namespace assay::probes::cluster {
namespace {

// Serves one batch over and over. A round is one pass, whose result must be what it was the first time.
class GenerationLoad final : public BurnLoad {
 public:
  GenerationLoad(const gpu::Device& device, const run::Assignment& assignment, const Communicator& everyone,
                 const model::LlmShape& model)
      : device_(device),
        checker_(device),
        generator_(device, assignment, everyone, model, assignment.conditions.has(record::condition::kBound)),
        passes_(generator_.plan(assignment.settings.generation.value().concurrencies.back())) {
    for (const Generator::Pass& pass : passes_) {
      run::report_progress(run::kLongPhaseS);
      expected_.push_back(run(pass));
      const auto result = generator_.result_of(pass);
      if (gpu::count_non_finite(device, result.data(), result.size(), kernels::Element::bf16) > 0)
        first_fault_ = "a result was not finite";
    }
  }

  Round run_round() override {
    const std::size_t index = rounds_++ % passes_.size();
    Round round{passes_[index].flop / generator_.gpus(), 1, std::exchange(first_fault_, ""),
                index + 1 == passes_.size()};
    if (run(passes_[index]) != expected_[index]) {
      round.fault =
          fmt::format("pass {} of the batch gave other bits than before, here or on a GPU that feeds this one", index);
    }
    return round;
  }

  std::string kind() const override { return fmt::format("{} stage {}", device_.name, generator_.stage()); }
  std::uint64_t digest() const override {
    return std::accumulate(expected_.begin(), expected_.end(), std::uint64_t{0});
  }
  std::vector<std::string> paths() const override { return {"generation"}; }

  void flip_bit() override { expected_[rounds_ % passes_.size()] ^= 1U; }

 private:
  std::uint64_t run(const Generator::Pass& pass) const {
    generator_.enqueue(pass);
    const auto result = generator_.result_of(pass);
    return checker_.digest(result.data(), result.size_bytes());
  }

  const gpu::Device& device_;
  Checker checker_;
  Generator generator_;
  std::vector<Generator::Pass> passes_;
  std::vector<std::uint64_t> expected_;
  std::size_t rounds_ = 0;
  std::string first_fault_;
};

}  // namespace

std::unique_ptr<BurnLoad> generation_load(const gpu::Device& device, const run::Assignment& assignment,
                                          const Communicator& everyone, const model::LlmShape& model) {
  return std::make_unique<GenerationLoad>(device, assignment, everyone, model);
}

}  // namespace assay::probes::cluster
