#include "core/yaml.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/errors.hpp"

namespace assay {
namespace {

using test::input_error_of;
using testing::HasSubstr;

std::string yaml_error(const std::string& text) {
  return input_error_of([&] {
    const Yaml plan = parse_yaml(text, "plan.yaml");
    plan.allow_only({"name", "gpu_count"});
    plan.at("gpu_count").integer();
  });
}

TEST(Yaml, KeysMatchWhateverTheirCase) {
  EXPECT_EQ(parse_yaml("GPU Count: 1_024", "f").at("gpu_count").integer(), 1024);
}

TEST(Yaml, NamesTheLineOfEachMistake) {
  EXPECT_THAT(yaml_error("name: a\nName: b\n"), HasSubstr("plan.yaml:2: the key \"Name\" already appears on line 1"));
  EXPECT_THAT(yaml_error("name: a\ngpu_cont: 8\n"),
              HasSubstr("plan.yaml:2: unknown key \"gpu_cont\". Did you mean \"gpu_count\"?"));
  EXPECT_THAT(yaml_error("\ngpu_count: eight\n"), HasSubstr("plan.yaml:2: \"gpu_count\" must be a whole number"));
  EXPECT_THAT(yaml_error("name: a\n"), HasSubstr("\"gpu_count\" is missing"));
  EXPECT_THAT(yaml_error("name: [a\n"), HasSubstr("not valid YAML"));
  EXPECT_THAT(yaml_error("name: a\n---\nname: b\n"), HasSubstr("a second YAML document"));
  EXPECT_THAT(yaml_error("# nothing\n"), HasSubstr("empty"));
}

TEST(Yaml, AliasesStandForTheirAnchors) {
  const Yaml root = parse_yaml("---\na: &shared {n: [1, 2]}\nb: *shared\n...\n---\n", "f");
  EXPECT_EQ(root.at("b").at("n").items().at(1).integer(), 2);
  EXPECT_EQ(root.at("b").place.line, 3);
}

// yaml-cpp's own loader makes empty documents of these until memory runs out.
TEST(Yaml, RefusesAStrayCommaAtOnce) {
  for (const char* text : {",", "# prices\n,name\n", "{name: a},\n", "\"gpu\",\"price\"\n", "name: a\n---\n,"})
    EXPECT_THAT(yaml_error(text), HasSubstr("a stray comma")) << text;
}

TEST(Yaml, RefusesDeepNestingAndRunawayAliases) {
  EXPECT_THAT(yaml_error(std::string(100, '[') + std::string(100, ']')), HasSubstr("past the limit"));
  EXPECT_THAT(yaml_error("a: &a [*a]\n"), HasSubstr("inside its own anchor"));
  std::string doubling = "a0: &a0 " + std::string(10000, 'x') + "\n";
  for (int level = 1; level < 40; ++level) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  EXPECT_THAT(yaml_error(doubling), HasSubstr("past the limit"));
}

}  // namespace
}  // namespace assay
