#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace assay::run {

// How a worker finds a model again.
struct ModelSource {
  // `shape` and `plan` get synthetic weights.
  enum class Kind { shape, gguf_weights, plan };

  Kind kind = Kind::shape;
  std::string name;  // Or a path.

  bool has_weights() const { return kind == Kind::gguf_weights; }
  bool operator==(const ModelSource&) const = default;
};

// A whole model to run, and its split over tp x pp ranks.
struct Generation {
  std::string model;
  ModelSource source;
  std::string dtype = "bf16";
  std::string kv_cache = "bf16";
  int tp = 1;
  int pp = 1;
  int ep = 1;
  std::optional<double> routing_skew;
  bool is_portable = false;
  int input_tokens = 0;
  int output_tokens = 0;
  std::vector<int> concurrencies;
  std::optional<double> peak_flops;  // Of one GPU, by its datasheet.

  int gpus() const { return tp * pp; }
  bool operator==(const Generation&) const = default;
};

// Requests that arrive over time, in place of whole batches. With both, the rate scales the trace.
struct Arrivals {
  std::optional<double> requests_per_s;
  std::optional<std::string> trace;
  std::optional<std::int64_t> requests;  // By default, those of the first half minute.

  bool operator==(const Arrivals&) const = default;
};

// What a step's workers need besides its conditions. Each kind of step sets its own.
struct StepSettings {
  std::vector<double> sizes_bytes;
  bool tests_network = false;
  std::vector<std::string> ports;
  std::optional<Generation> generation;
  std::optional<Arrivals> arrivals;
  double duration_s = 0;
  std::string injected_fault;

  bool operator==(const StepSettings&) const = default;
};

Json to_json(const StepSettings& settings);
StepSettings step_settings_from_json(const Json& value);

}  // namespace assay::run
