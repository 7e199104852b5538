// Builds Yaml values from yaml-cpp's events. Its own loader has no limits, and never returns from a stray comma.

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "core/file.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/yaml.hpp"

namespace assay {
namespace {

constexpr std::size_t kMaxYamlBytes = std::size_t{4} << 20;
constexpr std::size_t kMaxYamlValues = 250'000;

class YamlBuilder : public YAML::EventHandler {
 public:
  explicit YamlBuilder(std::string file) : file_(std::move(file)) {}

  std::optional<Yaml> release() { return std::move(document_); }

  // yaml-cpp starts an empty document at a token that can start no value, and leaves the token for the next one.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_offset_, mark.pos) != mark.pos) return;
    throw InputError(place_of(mark), "not valid YAML: a stray comma or mark", "Remove it, or put quotes round it");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(begin(Yaml::Kind::null, mark), anchor); }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add(begin(Yaml::Kind::scalar, mark, text), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw InputError(place_of(mark), "an alias is inside its own anchor", "Remove it");
    count(found->second, open_.size());
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Yaml::Kind::list, mark), anchor});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Yaml::Kind::map, mark), anchor});
  }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Yaml value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Yaml> key;  // In a map, until its value comes.
    std::map<std::string, std::size_t> key_lines;
  };

  Place place_of(const YAML::Mark& mark) const { return {file_, static_cast<std::size_t>(mark.line + 1)}; }

  // Every copy counts, because aliases let a few lines stand for billions of values.
  void count(const Yaml& value, std::size_t depth) {
    text_bytes_ += value.key.size() + value.scalar.size();
    if (depth > kMaxNestingDepth || ++values_ > kMaxYamlValues || text_bytes_ > kMaxTextFileBytes) {
      value.reject(fmt::format("past the limit of {} levels or {} values", kMaxNestingDepth, kMaxYamlValues),
                   "Flatten the file, or remove aliases that repeat");
    }
    for (const Yaml& child : value.children) count(child, depth + 1);
  }

  Yaml begin(Yaml::Kind kind, const YAML::Mark& mark, const std::string& text = "") {
    Yaml value{.kind = kind, .place = place_of(mark), .scalar = text};
    if (document_ && kind != Yaml::Kind::null) value.reject("a second YAML document starts here", "Keep one");
    count(value, open_.size());
    return value;
  }

  void close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    add(std::move(closed.value), closed.anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count(value, 0);
      anchored_[anchor] = value;
    }
    if (!open_.empty()) {
      add_to(open_.back(), std::move(value));
    } else if (value.kind != Yaml::Kind::null) {
      document_ = std::move(value);
    }
  }

  static void add_to(Collection& parent, Yaml value) {
    if (parent.value.kind == Yaml::Kind::map && !parent.key) {
      const auto [first, is_new] = parent.key_lines.emplace(Yaml::canonical_key(value.text()), value.place.line);
      if (!is_new) {
        value.reject(fmt::format("the key {} already appears on line {}", in_quotes(value.scalar), first->second),
                     "Keep one of them");
      }
      parent.key = std::move(value);
      return;
    }
    if (auto key = std::exchange(parent.key, std::nullopt)) {
      value.key = std::move(key->scalar);
      value.place = std::move(key->place);
    }
    parent.value.children.push_back(std::move(value));
  }

  std::string file_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Yaml> anchored_;
  std::optional<Yaml> document_;
  int document_offset_ = -1;
  std::size_t values_ = 0;
  std::size_t text_bytes_ = 0;
};

// Inside brackets yaml-cpp reads ahead, at a few hundred bytes a mark, before it reports any value.
void refuse_too_many_marks(std::string_view text, const std::string& file) {
  const auto marks =
      std::ranges::count_if(text, [](char letter) { return letter == '[' || letter == '{' || letter == ','; });
  if (static_cast<std::size_t>(marks) <= kMaxYamlValues) return;
  throw InputError({file}, fmt::format("past the limit of {} values", kMaxYamlValues),
                   "Check that this is the right file");
}

}  // namespace

Yaml parse_yaml(std::string_view text, const std::string& file) {
  refuse_too_many_marks(text, file);
  std::istringstream input(replace_all(std::string(text), "\xC2\xA0", " "));
  YamlBuilder builder(file);
  try {
    for (YAML::Parser parser(input); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    throw InputError({file, static_cast<std::size_t>(error.mark.line + 1)}, "not valid YAML: " + printable(error.msg),
                     "Indent with spaces, and put quotes round a value that starts with >, <, * or %");
  }
  std::optional<Yaml> document = builder.release();
  if (!document) throw InputError({file}, "the file is empty", "Check that this is the right file");
  return std::move(*document);
}

Yaml read_yaml_file(const std::filesystem::path& path) {
  return parse_yaml(read_text_file(path, kMaxYamlBytes), path.string());
}

}  // namespace assay
