// What a figure is expected to be, and on whose word.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "health/known_good.hpp"
#include "health/measured_gpu.hpp"

namespace assay::health {

enum class Basis { known_good, published, physics, siblings };

// "known_good", as verdict lines have it.
std::string_view name_of(Basis basis);

// The shares of the expected value under which a figure warns and fails. Zero never does.
struct Margins {
  double warn_under = 0;
  double fail_under = 0;
};

// For figures of the same probe on the same kind of GPU.
inline constexpr double kWarnUnder = 0.95;
inline constexpr double kFailUnder = 0.90;

struct Expectation {
  double value = 0;
  Basis basis = Basis::known_good;
  std::string wording;  // Stands before the value: "the known-good".
  Margins margins;
};

// Whether anything can be expected of the record: a ceiling, the clock under load, or the portable kernels' peak.
bool is_judged(const record::Record& record);

// From the pins, the SMs' rate per clock and the top clock. They hold for any GPU, so their margins are wide.
std::vector<Expectation> physical_expectations(const record::Record& record, const MeasuredGpu& gpu);

// From what other tools have measured on healthy GPUs of this kind.
std::optional<Expectation> published_expectation(const record::Record& record, const MeasuredGpu& gpu);

// The figures of one run's GPUs, by kind.
class Siblings {
 public:
  explicit Siblings(const std::vector<MeasuredGpu>& gpus);

  std::optional<Expectation> expectation(const record::Record& record, const MeasuredGpu& gpu) const;

 private:
  std::map<std::string, std::vector<double>> figures_;  // Sorted.
};

// Of a judged record with a figure, best basis first. A known-good figure makes published ones and physics needless.
std::vector<Expectation> expectations_of(const record::Record& record, const MeasuredGpu& gpu, const KnownGpu* known,
                                         const Siblings& siblings);

// Each way, less its encoding.
double pcie_bandwidth(std::int64_t generation, std::int64_t lanes);

}  // namespace assay::health
