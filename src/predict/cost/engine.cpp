#include "predict/cost/engine.hpp"

#include <algorithm>

#include "core/embedded.hpp"
#include "core/text.hpp"
#include "core/yaml.hpp"

namespace assay::predict {
namespace {

std::optional<double> version_number(std::string_view version) {
  if (version.starts_with('v') || version.starts_with('V')) version.remove_prefix(1);
  const std::vector<std::string_view> parts = split(version, '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_integer(parts[0]);
  const auto minor = parse_integer(parts[1].substr(0, parts[1].find_first_not_of("0123456789")));
  if (!major || !minor) return std::nullopt;
  return 100.0 * *major + *minor;
}

Engine read_engine(const Yaml& entry, Engine engine) {
  const auto read_number = [&](std::string_view key, double& field) {
    if (const Yaml* value = entry.find(key)) field = value->number();
  };
  const auto read_words = [&](std::string_view key, std::vector<std::string>& field) {
    const Yaml* list = entry.find(key);
    if (list == nullptr) return;
    field.clear();
    for (const Yaml& word : list->items()) field.push_back(word.text());
  };
  engine.name = entry.key;
  read_number("max_sequences", engine.max_sequences);
  read_number("max_sequences_with_drafts", engine.max_sequences_with_drafts);
  read_number("chunk_tokens", engine.chunk_tokens);
  read_number("memory_share", engine.memory_share);
  read_number("reserved_output", engine.reserved_output);
  read_number("activation_traffic", engine.activation_traffic);
  read_number("narrow_gemm_time", engine.narrow_gemm_time);
  read_words("aliases", engine.aliases);
  read_words("vendors", engine.vendors);
  read_words("fp8_cache_on", engine.fp8_cache_on);
  read_words("refused_weights", engine.refused_weights);
  read_words("weights_needing_units", engine.weights_needing_units);
  read_words("caches", engine.caches);
  for (const auto& [key, field] : {std::pair("reads_gguf", &engine.reads_gguf),
                                   {"splits_by_layer", &engine.splits_by_layer},
                                   {"mixes_phases", &engine.mixes_phases}}) {
    if (const Yaml* value = entry.find(key)) *field = value->boolean();
  }
  engine.small_gpu = {};
  if (const Yaml* small = entry.find("small_gpu")) {
    engine.small_gpu = {.below_memory_bytes = 1e9 * small->at("below_gb").number(),
                        .max_sequences = small->at("max_sequences").number(),
                        .chunk_tokens = small->at("chunk_tokens").number()};
    for (const Yaml& name : small->at("architectures").items()) engine.small_gpu.architectures.push_back(name.text());
  }
  if (const Yaml* releases = entry.find("releases")) {
    for (const Yaml& release : releases->items()) {
      const std::vector<Yaml>& pair = release.items();
      engine.releases.push_back({version_number(pair.at(0).text()).value(), pair.at(1).number()});
    }
  }
  return engine;
}

struct EngineList {
  double current_year = 0;
  Engine unknown;
  std::vector<Engine> engines;
  std::vector<double> accept_lengths;
};

const EngineList& engine_list() {
  static const EngineList kList = [] {
    const Yaml file = parse_yaml(embedded_file("data/engines.yaml"), "data/engines.yaml");
    const std::vector<Yaml>& entries = file.at("engines").entries();
    EngineList list{.current_year = file.at("current_year").number(), .unknown = read_engine(entries.front(), {})};
    list.unknown.name.clear();
    list.unknown.aliases.clear();
    list.unknown.releases.clear();
    for (const Yaml& length : file.at("accept_lengths").items()) list.accept_lengths.push_back(length.number());
    for (const Yaml& entry : entries) list.engines.push_back(read_engine(entry, list.unknown));
    // Nothing is known to be beyond an engine that is not listed.
    list.unknown.vendors.clear();
    list.unknown.caches.clear();
    return list;
  }();
  return kList;
}

}  // namespace

bool Engine::runs_on(std::string_view vendor) const {
  return vendors.empty() || std::ranges::count(vendors, vendor) > 0;
}

bool Engine::favours_fp8_cache(std::string_view vendor) const { return std::ranges::count(fp8_cache_on, vendor) > 0; }

BatchLimits batch_limits_of(const Deployment& deployment) {
  const Engine& engine = find_engine(deployment.engine);
  const Engine::SmallGpu& small = engine.small_gpu;
  const bool is_small = deployment.gpu.memory_bytes < small.below_memory_bytes ||
                        std::ranges::count(small.architectures, deployment.gpu.architecture) > 0;
  return {deployment.max_sequences.value_or(is_small ? small.max_sequences : engine.max_sequences),
          deployment.chunk_tokens.value_or(is_small ? small.chunk_tokens : engine.chunk_tokens),
          deployment.max_sequences.has_value()};
}

double current_year() { return engine_list().current_year; }

double usual_accept_length(int draft_tokens) {
  const std::vector<double>& lengths = engine_list().accept_lengths;
  return draft_tokens == 0 ? 1 : lengths[std::min<std::size_t>(draft_tokens, lengths.size()) - 1];
}

std::string default_engine(std::string_view vendor, bool is_gguf) {
  const Engine& first = engine_list().engines.front();
  return is_gguf || (!vendor.empty() && !first.runs_on(vendor)) ? std::string(kLlamaCpp) : first.name;
}

std::vector<std::string> engine_names() {
  std::vector<std::string> names;
  for (const Engine& engine : engine_list().engines) {
    if (engine.name != kMlperfEngine) names.push_back(engine.name);
  }
  return names;
}

std::string canonical_engine(std::string_view name) {
  const std::string key = name_key(name);
  for (const Engine& engine : engine_list().engines) {
    if (name_key(engine.name) == key || std::ranges::count(engine.aliases, key) > 0) return engine.name;
  }
  return to_lower(trim(name));
}

const Engine& find_engine(std::string_view name) {
  const EngineList& list = engine_list();
  const auto found = std::ranges::find(list.engines, name, &Engine::name);
  return found == list.engines.end() ? list.unknown : *found;
}

std::optional<double> release_year(std::string_view engine, std::string_view version) {
  const std::optional<double> number = version_number(version);
  if (!number) return std::nullopt;
  const Engine::Release* earlier = nullptr;
  for (const Engine::Release& release : find_engine(engine).releases) {
    if (release.version >= *number) {
      if (earlier == nullptr) return release.year;
      const double share = (*number - earlier->version) / (release.version - earlier->version);
      return earlier->year + share * (release.year - earlier->year);
    }
    earlier = &release;
  }
  return earlier == nullptr ? std::nullopt : std::optional(earlier->year);
}

}  // namespace assay::predict
