#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "core/error.hpp"

namespace assay {

using Json = nlohmann::json;

inline constexpr int kMaxNestingDepth = 64;

// `place.line` is the line on which the text starts, when it is part of a larger file.
Json parse_json(std::string_view text, const Place& place);

// Never throws on bytes that are not UTF-8. A negative indent gives one line.
std::string dump_json(const Json& value, int indent = -1);

// Members of an object that may be absent, null, of another type, or not in an object at all.
const Json& member(const Json& object, std::string_view key);
std::optional<double> number_at(const Json& object, std::string_view key);
std::string text_at(const Json& object, std::string_view key);
bool flag_at(const Json& object, std::string_view key);

// A string without its quotes, and any other value as JSON.
std::string plain_text(const Json& value);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// The inverse, for a member that must be there.
template <class T>
std::optional<T> nullable_at(const Json& object, std::string_view key) {
  const Json& value = object.at(key);
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

}  // namespace assay
