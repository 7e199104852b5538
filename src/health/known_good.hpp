#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "health/measured_gpu.hpp"

namespace assay::health {

struct KnownFigure {
  record::RecordId id;
  record::Conditions conditions;
  double value = 0;
  std::string unit;
  bool advisory = false;  // Falling short of it warns and never fails.
};

// What one healthy, whole GPU of a kind delivers.
struct KnownGpu {
  std::string source;
  std::vector<KnownFigure> figures;
  std::optional<double> power_limit_w;  // That the figures were measured under. A cap down to it is intended.

  const KnownFigure* figure_for(const record::Record& record) const;
};

struct KnownGood {
  std::map<std::string, KnownGpu> by_name;  // By name_key of a catalogue id or of the driver's name.

  const KnownGpu* find(const MeasuredGpu& gpu) const;
};

const KnownGood& builtin_known_good();

// The built-in figures, with those of the GPUs in the file replaced. The file is YAML like data/known_good.yaml, or a
// run of GPUs that the user trusts. The word "none" gives no figures at all.
KnownGood load_known_good(const std::filesystem::path& path);

}  // namespace assay::health
