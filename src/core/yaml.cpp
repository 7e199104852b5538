#include "core/yaml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace assay {
namespace {

std::string subject_of(const Yaml& value) { return value.key.empty() ? "this value" : in_quotes(value.key); }

}  // namespace

std::string Yaml::canonical_key(std::string_view written) {
  std::string canonical = to_lower(trim(written));
  std::ranges::replace_if(canonical, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  return canonical;
}

void Yaml::reject(const std::string& problem, const std::string& remedy) const {
  throw InputError(place, problem, remedy);
}

const std::vector<Yaml>& Yaml::items() const {
  if (kind != Kind::list) reject(subject_of(*this) + " must be a list", "Start each item with \"- \", or write [a, b]");
  return children;
}

const std::vector<Yaml>& Yaml::entries() const {
  if (kind != Kind::map) reject(subject_of(*this) + " must hold keys and values", "Write lines of \"key: value\"");
  return children;
}

const Yaml* Yaml::find(std::string_view name) const {
  const std::string wanted = canonical_key(name);
  for (const Yaml& entry : entries()) {
    if (entry.kind != Kind::null && canonical_key(entry.key) == wanted) return &entry;
  }
  return nullptr;
}

const Yaml& Yaml::at(std::string_view name) const {
  const Yaml* found = find(name);
  if (found == nullptr) reject(in_quotes(name) + " is missing", "Add it, with a value");
  return *found;
}

void Yaml::allow_only(const std::vector<std::string>& names) const {
  for (const Yaml& entry : entries()) {
    const std::string written = canonical_key(entry.key);
    if (std::ranges::any_of(names, [&](const std::string& name) { return canonical_key(name) == written; })) continue;
    const std::string hint = did_you_mean(entry.key, names);
    entry.reject("unknown key " + in_quotes(entry.key), hint.empty() ? "The keys here are " + join(names, ", ") : hint);
  }
}

const std::string& Yaml::text() const {
  if (kind != Kind::scalar) reject(subject_of(*this) + " must be a single value", "Write one word, number or phrase");
  return scalar;
}

double Yaml::number() const {
  if (const auto value = parse_number(replace_all(text(), "_", ""))) return *value;
  reject(fmt::format("{} must be a number, not {}", subject_of(*this), in_quotes(scalar)),
         "Write digits with a decimal point, and no unit or commas");
}

std::int64_t Yaml::integer() const {
  if (const auto value = parse_integer(replace_all(text(), "_", ""))) return *value;
  reject(fmt::format("{} must be a whole number, not {}", subject_of(*this), in_quotes(scalar)), "Write digits only");
}

bool Yaml::boolean() const {
  const std::string word = to_lower(trim(text()));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject(fmt::format("{} cannot be {}", subject_of(*this), in_quotes(scalar)), "Write true or false");
}

}  // namespace assay
