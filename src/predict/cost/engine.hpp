#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "predict/cost/knobs.hpp"
#include "predict/request.hpp"

namespace assay::predict {

inline constexpr std::string_view kLlamaCpp = "llama.cpp";
// The stack that a vendor tunes by hand for one benchmark.
inline constexpr std::string_view kMlperfEngine = "mlperf";

// An entry of data/engines.yaml, which explains the fields.
struct Engine {
  struct Release {
    double version = 0;  // 100 * major + minor
    double year = 0;
  };

  std::string name;
  std::vector<std::string> aliases;
  double max_sequences = 0;
  double max_sequences_with_drafts = 0;  // 0 where speculation does not change the default.
  double chunk_tokens = 0;
  double memory_share = 0;
  double reserved_output = 0;
  double activation_traffic = 1;
  double narrow_gemm_time = 1;
  std::vector<std::string> vendors;  // Empty means any.
  std::vector<std::string> fp8_cache_on;
  std::vector<std::string> refused_weights;
  std::vector<std::string> weights_needing_units;
  std::vector<std::string> caches;
  bool reads_gguf = true;
  bool splits_by_layer = false;
  bool mixes_phases = true;
  // Its defaults on a GPU with less memory than this, or of these architectures.
  struct SmallGpu {
    double below_memory_bytes = 0;
    std::vector<std::string> architectures;
    double max_sequences = 0;
    double chunk_tokens = 0;
  } small_gpu;
  std::vector<Release> releases;

  bool runs_on(std::string_view vendor) const;
  bool favours_fp8_cache(std::string_view vendor) const;
};

// What an engine is started with, for each attention rank.
struct BatchLimits {
  double max_sequences = 0;
  double chunk_tokens = 0;
  bool sequences_are_stated = false;

  // Published runs raise and lower the default, and the fit learns by how much.
  double slots(const Knobs& knobs) const {
    return max_sequences * (sequences_are_stated ? 1 : knobs[Knob::sequence_limit]);
  }
};

// The deployment's own, or else its engine's defaults on its GPU.
BatchLimits batch_limits_of(const Deployment& deployment);

// Later software is taken to be like that of this date, a year with a fraction.
double current_year();

// The tokens that a step yields with so many drafts, in published runs of MTP and EAGLE-3.
double usual_accept_length(int draft_tokens);

// llama.cpp for GGUF weights and where vLLM does not run, and vLLM for the rest. The vendor may be empty.
std::string default_engine(std::string_view vendor, bool is_gguf);

// Those that users may ask for.
std::vector<std::string> engine_names();

// "tensorrt-llm" for "TRT-LLM". Any other name comes back in lower case.
std::string canonical_engine(std::string_view name);

// By canonical name. An unknown engine gets the settings of the first.
const Engine& find_engine(std::string_view name);

// When a version came out, as a year with a fraction, between the releases that are listed.
std::optional<double> release_year(std::string_view engine, std::string_view version);

}  // namespace assay::predict
