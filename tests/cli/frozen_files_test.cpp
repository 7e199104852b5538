// Every release must read what an earlier one stored. See tests/frozen/README.md.

#include <gmock/gmock.h>

#include "core/file.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace assay::cli {
namespace {

using testing::HasSubstr;

test::Outcome run_on_frozen(std::vector<std::string> words) {
  return test::run_assay(std::move(words), "", test::source_path("tests/frozen/format-1"));
}

std::vector<std::string> verdicts_in(const Json& judgement) {
  std::vector<std::string> verdicts;
  for (const Json& criterion : judgement.at("criteria")) verdicts.push_back(text_at(criterion, "verdict"));
  return verdicts;
}

TEST(FrozenFiles, AMeasuredRunKeepsItsFigures) {
  const test::Outcome shown = run_on_frozen({"show", "export/evidence/run.jsonl", "--json"});
  EXPECT_EQ(shown.err, "");
  const Json records = shown.json();
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[0].at("id"), "memory.read");
  EXPECT_EQ(records[0].at("value"), 3226351296529.6123);
  EXPECT_EQ(records[1].at("conditions").at("timing"), "sustained");
  EXPECT_EQ(records[1].at("evidence").at("correct"), "pass");
}

TEST(FrozenFiles, AMeasuredRunIsStillAProfile) {
  const auto predicted = run_on_frozen({"predict", "--model", "qwen3-8b", "--profile", "export/evidence/run.jsonl"});
  EXPECT_EQ(predicted.exit_code, 0) << predicted.err;
  EXPECT_THAT(predicted.out, HasSubstr("79.18 GiB")) << "the card's own memory, and not the datasheet's";
}

TEST(FrozenFiles, ACatalogueAndKnownGoodFiguresStillJudgeHealth) {
  const auto shown = run_on_frozen(
      {"show", "export/evidence/run.jsonl", "--catalogue", "gpus.yaml", "--known-good", "known_good.yaml"});
  EXPECT_THAT(shown.out, HasSubstr("107.5%")) << "3,226 GB/s of the 3,000 expected. " << shown.err;
}

TEST(FrozenFiles, APlanJudgesAnImportedRunAsBefore) {
  const test::Outcome judged = run_on_frozen({"accept", "export/plan.yaml", "imported.jsonl", "--json"});
  EXPECT_THAT(verdicts_in(judged.json()), testing::ElementsAre("pass", "inconclusive", "inconclusive"));
}

TEST(FrozenFiles, ACalibrationStillGivesItsOwnResult) {
  const auto predicted =
      run_on_frozen({"predict", "--calibration", "calibration.json", "--model", "llama3.1-8b", "--gpu", "h100",
                     "--input", "1024", "--output", "128", "--concurrency", "8", "--engine-version", "0.10.1"});
  EXPECT_THAT(predicted.out, HasSubstr("850.5 tokens a second (made-up figures)")) << predicted.err;
  // The result is shown beside the prediction, and draws it to within 3%.
  EXPECT_THAT(predicted.out, testing::ContainsRegex("Output tokens a second +8(2[5-9]|[3-6][0-9]|7[0-6]) "));
}

TEST(FrozenFiles, AnExportStillVerifiesAndIsJudgedTheSame) {
  const test::TempDir folder;
  const auto verified = run_on_frozen({"verify", "export", "--key", "signer.pub", "-o", folder.path()});
  EXPECT_THAT(verified.out + verified.err, testing::Not(HasSubstr("REJECTED")));
  EXPECT_THAT(verdicts_in(parse_json(read_file(folder.path("verdict.json")), {})),
              testing::ElementsAre("pass", "inconclusive", "fail"));
}

TEST(FrozenFiles, ARealAcceptanceStillPasses) {
  const auto verified = run_on_frozen({"verify", "accepted-h100/delivery", "--key", "accepted-h100/vendor.pub",
                                       "--plan", "accepted-h100/delivery/plan.yaml"});
  EXPECT_EQ(verified.exit_code, 0) << verified.err;
  EXPECT_THAT(verified.out, HasSubstr("PASS: 14 passed, 0 failed, 0 inconclusive"));
}

// The key of RFC 8410, section 10.3, which is in the form that `assay keygen` writes.
TEST(FrozenFiles, APrivateKeyStillSigns) {
  const test::TempDir folder;
  const auto pem = [&](const std::string& kind, const std::string& body) {
    return folder.write(kind, "-----BEGIN " + kind + " KEY-----\n" + body + "\n-----END " + kind + " KEY-----\n");
  };
  const auto key = pem("PRIVATE", "MC4CAQAwBQYDK2VwBCIEINTuctv5E1hK1bbY8fdp+K06/nwoy/HU++CXqI9EdVhC");
  const auto half = pem("PUBLIC", "MCowBQYDK2VwAyEAGb9ECWmEzf6FQbrBZ9w7lshQhqowtrbLDFw4rXAxZuE=");
  run_on_frozen({"export", "export/plan.yaml", "imported.jsonl", "--key", key, "-o", folder.path("signed")});
  EXPECT_EQ(run_on_frozen({"verify", folder.path("signed"), "--key", half}).exit_code, 3);
}

}  // namespace
}  // namespace assay::cli
