#include "run/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace assay::run {
namespace {

struct NamedSetting {
  std::string_view option;
  Setting setting;
};

constexpr auto kNamedSettings = std::to_array<NamedSetting>({
    {"SUITE", &Settings::suites},
    {"--device", &Settings::devices},
    {"--check-only", &Settings::check_only},
    {"--bursts-only", &Settings::bursts_only},
    {"--iters", &Settings::samples},
    {"--warmup", &Settings::warmups},
    {"--portable", &Settings::portable},
    {"--m", &Settings::m},
    {"--n", &Settings::n},
    {"--k", &Settings::k},
    {"--tol", &Settings::tolerance},
    {"--model", &Settings::model},
    {"--dtype", &Settings::dtype},
    {"--weights", &Settings::weights},
    {"--kv", &Settings::kv_cache},
    {"--routing-skew", &Settings::routing_skew},
    {"--tp", &Settings::tp},
    {"--batch", &Settings::batches},
    {"--length", &Settings::length},
    {"--ragged", &Settings::ragged},
    {"--dump", &Settings::dump_folder},
    {"--context", &Settings::contexts},
    {"--tokens", &Settings::tokens},
    {"--prompt", &Settings::prompt},
    {"--check-steps", &Settings::checked_steps},
    {"--rows", &Settings::rows},
    {"--width", &Settings::width},
    {"--row-stride", &Settings::row_stride},
    {"--head-dim", &Settings::head_dim},
    {"--norm-weight", &Settings::norm_weight},
    {"--kernel", &Settings::kernel},
    {"--mode", &Settings::sparsity},
    {"--sweep", &Settings::sweep},
    {"--validate", &Settings::validate},
    {"--peak", &Settings::peak},
    {"--bandwidth", &Settings::bandwidth},
});

using Words = std::vector<std::string>;

Words words_for(bool is_on) { return is_on ? Words{"true"} : Words{}; }

template <class Value>
Words words_for(const std::optional<Value>& value) {
  return value ? Words{fmt::to_string(*value)} : Words{};
}

template <class Value>
Words words_for(const std::vector<Value>& values) {
  Words words;
  words.reserve(values.size());
  for (const Value& value : values) words.push_back(fmt::to_string(value));
  return words;
}

template <class Number>
Number number_or_refusal(const std::optional<Number>& number, std::string_view word, const Place& place,
                         const char* remedy) {
  if (!number) throw InputError(place, "cannot be " + in_quotes(word), remedy);
  return *number;
}

void take_word(bool& is_on, std::string_view, const Place&) { is_on = true; }

void take_word(std::optional<std::string>& text, std::string_view word, const Place&) { text = word; }

void take_word(Words& words, std::string_view word, const Place&) { words.emplace_back(word); }

void take_word(std::optional<std::int64_t>& number, std::string_view word, const Place& place) {
  number = number_or_refusal(parse_integer(word), word, place, "Give a whole number");
}

void take_word(std::optional<double>& number, std::string_view word, const Place& place) {
  number = number_or_refusal(parse_number(word), word, place, "Give a number");
}

void take_word(std::vector<std::int64_t>& numbers, std::string_view word, const Place& place) {
  for (const std::string_view piece : split(word, ','))
    numbers.push_back(number_or_refusal(parse_integer(piece), piece, place, "Give whole numbers, such as 1,8"));
}

}  // namespace

std::string option_name(Setting setting) {
  return std::string(
      kNamedSettings.at(std::ranges::find(kNamedSettings, setting, &NamedSetting::setting) - kNamedSettings.begin())
          .option);
}

SettingWords to_words(const Settings& settings) {
  SettingWords all;
  for (const auto& [option, setting] : kNamedSettings) {
    Words words = std::visit([&](auto member) { return words_for(settings.*member); }, setting);
    if (!words.empty()) all.emplace(option, std::move(words));
  }
  return all;
}

Settings settings_from(const SettingWords& words) {
  Settings settings;
  for (const auto& [option, given] : words) {
    const auto named = std::ranges::find(kNamedSettings, option, &NamedSetting::option);
    if (named == kNamedSettings.end())
      throw InputError({option}, "no suite of this release takes it", "Measure into a new file without it");
    for (const std::string& word : given)
      std::visit([&](auto member) { take_word(settings.*member, word, {option}); }, named->setting);
  }
  return settings;
}

}  // namespace assay::run
