#include "run/cluster/step_settings.hpp"

namespace assay::run {
namespace {

Json to_json(const Generation& generation) {
  return {{"model", generation.model},
          {"source_kind", generation.source.kind},
          {"source", generation.source.name},
          {"dtype", generation.dtype},
          {"kv_cache", generation.kv_cache},
          {"tp", generation.tp},
          {"pp", generation.pp},
          {"ep", generation.ep},
          {"routing_skew", or_null(generation.routing_skew)},
          {"is_portable", generation.is_portable},
          {"input_tokens", generation.input_tokens},
          {"output_tokens", generation.output_tokens},
          {"concurrencies", generation.concurrencies},
          {"peak_flops", or_null(generation.peak_flops)}};
}

Json to_json(const Arrivals& arrivals) {
  return {{"requests_per_s", or_null(arrivals.requests_per_s)},
          {"trace", or_null(arrivals.trace)},
          {"requests", or_null(arrivals.requests)}};
}

std::optional<Generation> generation_from_json(const Json& value) {
  if (value.is_null()) return std::nullopt;
  return Generation{.model = value.at("model"),
                    .source = {value.at("source_kind"), value.at("source")},
                    .dtype = value.at("dtype"),
                    .kv_cache = value.at("kv_cache"),
                    .tp = value.at("tp"),
                    .pp = value.at("pp"),
                    .ep = value.at("ep"),
                    .routing_skew = nullable_at<double>(value, "routing_skew"),
                    .is_portable = value.at("is_portable"),
                    .input_tokens = value.at("input_tokens"),
                    .output_tokens = value.at("output_tokens"),
                    .concurrencies = value.at("concurrencies"),
                    .peak_flops = nullable_at<double>(value, "peak_flops")};
}

std::optional<Arrivals> arrivals_from_json(const Json& value) {
  if (value.is_null()) return std::nullopt;
  return Arrivals{nullable_at<double>(value, "requests_per_s"), nullable_at<std::string>(value, "trace"),
                  nullable_at<std::int64_t>(value, "requests")};
}

}  // namespace

Json to_json(const StepSettings& settings) {
  return {{"sizes_bytes", settings.sizes_bytes},
          {"tests_network", settings.tests_network},
          {"ports", settings.ports},
          {"generation", settings.generation ? to_json(*settings.generation) : Json()},
          {"arrivals", settings.arrivals ? to_json(*settings.arrivals) : Json()},
          {"duration_s", settings.duration_s},
          {"injected_fault", settings.injected_fault}};
}

StepSettings step_settings_from_json(const Json& value) {
  return {.sizes_bytes = value.at("sizes_bytes"),
          .tests_network = value.at("tests_network"),
          .ports = value.at("ports"),
          .generation = generation_from_json(value.at("generation")),
          .arrivals = arrivals_from_json(value.at("arrivals")),
          .duration_s = value.at("duration_s"),
          .injected_fault = value.at("injected_fault")};
}

}  // namespace assay::run
