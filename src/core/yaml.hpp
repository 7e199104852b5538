#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace assay {

// A YAML value that knows where it was written. Each accessor throws an InputError naming that place.
// Keys match whatever their case, and spaces and hyphens in them match underscores.
struct Yaml {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  Place place;
  std::string key;  // As written, when this is a value in a map.
  std::string scalar;
  std::vector<Yaml> children;

  // Nothing when the key is absent or has no value.
  const Yaml* find(std::string_view name) const;
  const Yaml& at(std::string_view name) const;
  void allow_only(const std::vector<std::string>& names) const;

  const std::vector<Yaml>& items() const;
  const std::vector<Yaml>& entries() const;
  const std::string& text() const;
  double number() const;
  std::int64_t integer() const;
  bool boolean() const;

  [[noreturn]] void reject(const std::string& problem, const std::string& remedy) const;

  // Two keys are the same when this gives the same text for both.
  static std::string canonical_key(std::string_view written);
};

// Refuses duplicate keys, a second document, and whatever is past the limits of docs/formats.md.
Yaml parse_yaml(std::string_view text, const std::string& file);
Yaml read_yaml_file(const std::filesystem::path& path);

}  // namespace assay
