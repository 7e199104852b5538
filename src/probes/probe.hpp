#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/option.hpp"
#include "gpu/device.hpp"
#include "probes/settings.hpp"
#include "record/record.hpp"
#include "run/turns.hpp"

namespace assay::probes {

// What the user may change about every measurement.
struct SamplingOptions {
  std::optional<int> warmups;
  std::optional<int> samples;
  // Run each kernel once, check it and give no figure. Probes should also shrink their sizes: this is for sanitizers.
  bool check_only = false;
  // No sustained rate where there is a burst.
  bool bursts_only = false;
  // For the ten-second check: shorter searches.
  bool is_quick = false;
};

struct ProbeContext {
  const gpu::Device& device;
  SamplingOptions sampling;
  // Stores a finished record at once. The subject, unless set, and the probe's key are filled in.
  std::function<void(record::Record)> report;
};

// The unit of isolation and of --resume. It runs in a worker process, and an exception becomes a record of each id:
// Unsupported gives unsupported; Unavailable, which includes running out of memory, and InputError give skipped;
// anything else, or a crash, gives faulted.
struct Probe {
  std::string key;  // Unique among all probes: "memory.read", "qknorm.q".
  std::vector<record::RecordId> ids;
  std::string summary;
  double deadline_s = 120;
  // For one that needs much host memory, since libraries never give back theirs.
  bool wants_fresh_worker = false;
  run::Company company = run::Company::any;
  std::function<void(ProbeContext&)> run;
};

// Probes are listed in the supervisor too, which has no GPU: check the settings here, and touch CUDA only in `run`.
struct Suite {
  std::string name;
  std::string summary;
  std::vector<Option> options;  // Join those of `assay measure`. Suites may share a name, such as --model.
  std::function<std::vector<Probe>(const Settings&)> probes;
  // Its part of `assay check`, if any.
  std::function<std::vector<Probe>(const Settings&, bool is_thorough)> check_probes;
  bool in_default = true;  // Whether plain `assay measure` runs it.
};

std::vector<Suite> all_suites();

}  // namespace assay::probes
