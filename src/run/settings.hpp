#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace assay::run {

// Which probes run, and how. A run keeps it, so that resuming needs nothing else. Each suite reads a few of the fields,
// and has its own default for one that is absent.
struct Settings {
  // Suites, ids or probe keys. "quick" and "thorough" are the check's sets, and "all" is the default.
  std::vector<std::string> suites;
  std::vector<std::int64_t> devices;  // By CUDA index. By default, each in turn.

  // Every suite
  bool check_only = false;
  bool bursts_only = false;
  std::optional<std::int64_t> samples;
  std::optional<std::int64_t> warmups;
  bool portable = false;

  // GEMMs
  std::optional<std::int64_t> m;
  std::optional<std::int64_t> n;
  std::optional<std::int64_t> k;
  std::optional<double> tolerance;

  // Models
  std::optional<std::string> model;
  std::optional<std::string> dtype;
  std::optional<std::string> weights;
  std::optional<std::string> kv_cache;
  std::optional<double> routing_skew;
  std::optional<std::int64_t> tp;
  std::vector<std::int64_t> batches;
  std::optional<std::int64_t> length;
  bool ragged = false;
  std::optional<std::string> dump_folder;
  std::vector<std::int64_t> contexts;
  std::optional<std::int64_t> tokens;
  std::vector<std::int64_t> prompt;
  std::optional<std::int64_t> checked_steps;

  // Q/K-norm
  std::vector<std::int64_t> rows;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> row_stride;
  std::optional<std::int64_t> head_dim;
  bool norm_weight = false;

  // NVFP4
  std::optional<std::string> kernel;
  std::optional<std::string> sparsity;
  bool sweep = false;
  bool validate = false;
  bool peak = false;
  bool bandwidth = false;

  bool operator==(const Settings&) const = default;
};

using Setting = std::variant<bool Settings::*, std::optional<std::int64_t> Settings::*,
                             std::optional<double> Settings::*, std::optional<std::string> Settings::*,
                             std::vector<std::int64_t> Settings::*, std::vector<std::string> Settings::*>;

// The option that sets it, by which errors and a run's header name it: "--tol".
std::string option_name(Setting setting);

// Settings as they are typed, and as a run's header holds them: each option's words.
using SettingWords = std::map<std::string, std::vector<std::string>>;

SettingWords to_words(const Settings& settings);
// A word of the wrong kind is an InputError. Ranges are each suite's to check.
Settings settings_from(const SettingWords& words);

}  // namespace assay::run
