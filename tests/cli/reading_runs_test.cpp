#include <gmock/gmock.h>

#include <filesystem>

#include "core/file.hpp"
#include "core/text.hpp"
#include "sensors/presence.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"
#include "support/sample_run.hpp"

namespace assay::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

class ReadingRuns : public testing::Test {
 protected:
  ReadingRuns() {
    record::Run run = test::sample_run();
    folder.write("good.jsonl", test::stored_form(run));
    test::set_figure(run.records[0], 2000e9);
    folder.write("slow.jsonl", test::stored_form(run));
  }

  test::Outcome assay(const std::vector<std::string>& words) const { return test::run_assay(words, "", folder.path()); }

  test::TempDir folder;
};

TEST_F(ReadingRuns, ShowPrintsTextJsonAndCsvAndGatesOnRequest) {
  const test::Outcome slow = assay({"show", "slow.jsonl"});
  EXPECT_EQ(slow.exit_code, 0);
  EXPECT_THAT(slow.out, HasSubstr("GPU 0 health: FAIL"));
  EXPECT_THAT(slow.out, Not(HasSubstr("\x1b")));
  EXPECT_EQ(assay({"show", "slow.jsonl", "--gate"}).exit_code, 1);
  EXPECT_EQ(assay({"show", "good.jsonl", "--gate"}).exit_code, 0);
  EXPECT_EQ(assay({"show", "good.jsonl", "--json"}).json()[0]["value"], 3200e9);
  EXPECT_THAT(assay({"show", "good.jsonl", "--csv"}).out, HasSubstr(",3200000000000,B/s,"));
}

TEST_F(ReadingRuns, GivesNoWattsForWorkThatEndedBeforeTheSensorRose) {
  record::Run run = test::sample_run();
  run.records[0].sensors = {.from_s = 10, .to_s = 10.09, .power_w = 123};
  run.records[1].sensors = {.from_s = 11, .to_s = 11.3, .power_w = 567};
  folder.write("brief.jsonl", test::stored_form(run));
  EXPECT_THAT(assay({"show", "brief.jsonl"}).out, testing::AllOf(HasSubstr(" 567"), Not(HasSubstr(" 123"))));
  EXPECT_THAT(assay({"show", "brief.jsonl", "--csv"}).out, testing::AllOf(HasSubstr(",567,"), Not(HasSubstr(",123,"))));
}

TEST_F(ReadingRuns, ADamagedRunOpensUpToTheDamage) {
  const std::string whole = read_file(folder.path("good.jsonl"));
  folder.write("torn.jsonl", whole.substr(0, whole.find("memory.copy")));
  const test::Outcome outcome = assay({"show", "torn.jsonl", "--json", "--gate"});
  EXPECT_EQ(outcome.json().size(), 1);
  EXPECT_THAT(outcome.err, HasSubstr("torn.jsonl:3"));
  EXPECT_EQ(outcome.exit_code, 3);
}

TEST_F(ReadingRuns, CompareGatesOnARegression) {
  EXPECT_EQ(assay({"compare", "good.jsonl", "slow.jsonl", "--json"}).json()[0]["change"], "worse");
  EXPECT_EQ(assay({"compare", "good.jsonl", "slow.jsonl", "--gate"}).exit_code, 1);
  EXPECT_EQ(assay({"compare", "slow.jsonl", "good.jsonl", "--gate"}).exit_code, 0);
}

TEST_F(ReadingRuns, ReportReplacesAPageButNeverARun) {
  EXPECT_EQ(assay({"report", "good.jsonl"}).exit_code, 0);
  EXPECT_EQ(assay({"report", "good.jsonl", "slow.jsonl"}).exit_code, 0);
  EXPECT_THAT(read_file(folder.path("good.html")), HasSubstr("Comparison"));
  EXPECT_EQ(assay({"report", "good.jsonl", "-o", "slow.jsonl"}).exit_code, 2);
  EXPECT_THAT(read_file(folder.path("slow.jsonl")), testing::StartsWith("{"));
}

TEST_F(ReadingRuns, OneReportJoinsTheRunAPredictionAndAPlan) {
  const test::Outcome outcome =
      assay({"report", "good.jsonl", "--model", "qwen3-8b", "--lengths", "64,32", "--plan", "single-gpu"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.err;
  const std::string page = read_file(folder.path("good.html"));
  for (const char* part : {"<h2>Results", "<h2>Roofline", "<h2>Prediction", "<h2>Acceptance", "prompts of 64 tokens"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  EXPECT_EQ(assay({"report", "good.jsonl", "--tp", "2"}).exit_code, 2);
}

TEST_F(ReadingRuns, RooflineGatesKernels) {
  folder.write("k.csv", "name,time_us,bytes,flops\n=half,1000,1.6e9,0\nimpossible,1,1e9,0\n");
  const auto gate = [&](const char* only, const char* share) {
    return assay({"roofline", "good.jsonl", "k.csv", "--only", only, "--fail-under", share, "-o", "k.svg"}).exit_code;
  };
  EXPECT_EQ(gate("half", "80%"), 1);
  EXPECT_EQ(gate("half", "45%"), 0);
  EXPECT_EQ(gate("impossible", "45%"), 3);
  EXPECT_EQ(gate("absent", "45%"), 2);
  EXPECT_THAT(read_file(folder.path("k.svg")), HasSubstr("DRAM 3,200 GB/s"));
  EXPECT_THAT(assay({"roofline", "good.jsonl", "k.csv", "--csv"}).out, HasSubstr("\n'=half,"));
  EXPECT_EQ(assay({"roofline", "good.jsonl", "--fail-under", "1%"}).exit_code, 3) << "no kernels is no pass";
}

TEST_F(ReadingRuns, RooflinePlacesLlamaBenchByFileSize) {
  folder.write("bench.json",
               R"([{"build_commit": "0", "gpu_info": "Other GPU", "model_type": "tiny", "model_size": 4000000000,
    "model_n_params": 7000000000, "n_prompt": 0, "n_gen": 128, "avg_ts": 200}])");
  const test::Outcome outcome = assay({"roofline", "good.jsonl", "bench.json", "--json"});
  EXPECT_DOUBLE_EQ(outcome.json()["kernels"][0]["share"].get<double>(), 0.25);
  EXPECT_THAT(outcome.err, HasSubstr("measured on Other GPU"));
}

TEST(RecordedRuns, AreHealthy) {
  for (const char* name :
       {"h100", "h100-quick", "h100-portable", "h100-thorough", "h200", "h200-quick", "h200-portable"}) {
    const std::string run = test::source_path("results/" + std::string(name) + ".jsonl");
    const test::Outcome outcome = test::run_assay({"show", run, "--gate"});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.out;
    EXPECT_EQ(test::run_assay({"show", run, "--gate", "--known-good", "none"}).exit_code, 0) << name;
  }
}

TEST(RecordedRuns, ACardClampedAfterItsCeilingsFails) {
  const test::Outcome outcome = test::run_assay({"show", test::source_path("results/h200-clamped.jsonl"), "--gate"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, HasSubstr("the clock was held at 345 MHz"));
}

TEST(RecordedRuns, AClampedCardIsNoYardstick) {
  const std::string clamped = test::source_path("results/h200-clamped.jsonl");
  const test::Outcome judged =
      test::run_assay({"show", test::source_path("results/h200.jsonl"), "--known-good", clamped});
  EXPECT_EQ(judged.exit_code, 2);
  for (const test::Outcome& outcome : {judged, test::run_assay({"roofline", clamped}),
                                       test::run_assay({"predict", "--model", "qwen3-8b", "--profile", clamped})}) {
    EXPECT_THAT(outcome.err, HasSubstr("the clock was held at 345 MHz"));
  }
}

TEST(RecordedRuns, AWholeRunOfTheFirstReleaseOpens) {
  const std::string run = test::source_path("results/h200-clamped.jsonl");
  const test::Outcome shown = test::run_assay({"show", run, "--all"});
  EXPECT_EQ(shown.err, "");
  EXPECT_THAT(shown.out, HasSubstr("assay 0.1.0"));
  EXPECT_THAT(shown.out, HasSubstr("unsettled"));
  EXPECT_EQ(test::run_assay({"show", run, "--all", "--json"}).json().size(), 579U);
}

TEST(RecordedRuns, EachSweepOnTheRooflineNamesWhatItVaries) {
  const test::TempDir folder;
  const std::string picture = folder.path("roofline.svg");
  ASSERT_EQ(test::run_assay({"roofline", test::source_path("results/h100.jsonl"), "-o", picture}).exit_code, 0);
  EXPECT_THAT(read_file(picture), HasSubstr("layer.decode, batch 1 to 64"));
  for (const char* legend :
       {"layer.gemms, tokens 1 to 8,192", "moe, tokens 1 to 8,192", "attention.prefill, tokens 1,024 to 16,384",
        "attention.decode, cached tokens 1,024 to 524,288"})
    EXPECT_THAT(read_file(picture), HasSubstr(legend));
}

TEST(RecordedRuns, AReportOfWholeModelsNamesTheGpuAndLeadsWithItsPlots) {
  const test::TempDir folder;
  const std::string file = folder.path("engine.html");
  ASSERT_EQ(test::run_assay({"report", test::source_path("results/h100-engine.jsonl"), "-o", file}).exit_code, 0);
  const std::string page = read_file(file);
  EXPECT_THAT(page, HasSubstr("<title>NVIDIA H100 80GB HBM3"));
  for (const char* in_plot : {"Decode: llama3.1-8b in bf16", "Synthetic weights</text>"})
    EXPECT_LT(page.find(in_plot), page.find("serving.prefill_throughput")) << in_plot;
}

TEST(RecordedRuns, NoOutputTakesARunsPlace) {
  const test::TempDir folder;
  const std::string text = read_file(test::source_path("results/h100-quick.jsonl"));
  const std::string run = folder.write("run.jsonl", text);
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"calibrate", "-o", run}, {"report", run, "-o", run}, {"roofline", run, "-o", run}}) {
    EXPECT_EQ(test::run_assay(words).exit_code, 2) << words[0];
    EXPECT_EQ(read_file(run), text) << words[0];
  }
}

TEST(BareAssay, WithoutAGpuShowsTheRecordedRunAndOverwritesNothing) {
  const test::TempDir folder;
  const auto bare = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"env", "CUDA_VISIBLE_DEVICES=", test::assay_binary().string()});
    return test::run_program(words, "", folder.path());
  };
  EXPECT_EQ(bare({"check"}).exit_code, 3);
  if (sensors::has_nvidia_gpu()) {
    EXPECT_EQ(bare({}).exit_code, 3) << "a GPU that is hidden is still there";
    return;
  }
  folder.write("assay-recorded-h100.html", "mine");
  const test::Outcome outcome = bare({});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("RECORDED"));
  EXPECT_THAT(outcome.out, HasSubstr("assay recommend"));
  const std::string whole = test::run_assay({"show", test::source_path("results/h100.jsonl")}).out;
  const std::string verdict = whole.substr(whole.rfind("health: "));
  EXPECT_THAT(outcome.out, HasSubstr(verdict.substr(0, verdict.find('.')))) << "the excerpt has the run's verdict";
  EXPECT_EQ(read_file(folder.path("assay-recorded-h100.html")), "mine");
  EXPECT_THAT(read_file(folder.path("assay-recorded-h100-2.html")), HasSubstr("Recorded run"));
  const Json json = bare({"--json"}).json();
  EXPECT_EQ(json["recorded"], true);
  EXPECT_EQ(json["verdict"], "inconclusive");
  EXPECT_EQ(bare({"--gate"}).exit_code, 3);
}

TEST(Completion, BashOffersCommandsAndTheirOptions) {
  const std::string script = test::run_assay({"completion", "bash"}).out;
  const auto offered = [&](const std::string& words, int position) {
    const std::string call = "COMP_WORDS=(assay " + words + "); COMP_CWORD=" + std::to_string(position);
    return test::run_program({"bash", "-c", script + call + "; _assay; echo \"${COMPREPLY[*]}\""}).out;
  };
  EXPECT_EQ(offered("roo", 1), "roofline\n");
  EXPECT_EQ(offered("roofline run.jsonl --fa", 3), "--fail-under\n");
  EXPECT_EQ(offered("--kn", 1), "--known-good\n");
  EXPECT_EQ(offered("wor", 1), "\n");
}

TEST(Help, EveryCommandHasExamplesAndFitsAScreen) {
  int commands = 0;
  const std::string overview = test::run_assay({"--help"}).out;
  for (const std::string_view row : split(overview, '\n')) {
    if (!row.starts_with("  ")) continue;
    ++commands;
    const std::string name(row.substr(2, row.find("  ", 2) - 2));
    std::vector<std::string> words = {"help"};
    for (const std::string_view word : split_words(name)) words.emplace_back(word);
    const std::string help = test::run_assay(words).out;
    EXPECT_THAT(help, HasSubstr("Usage: assay " + name));
    EXPECT_THAT(help, testing::ContainsRegex("Examples:\n  .*assay"));
    for (const std::string_view line : split(std::string_view(help).substr(0, help.find("Examples:")), '\n')) {
      EXPECT_LE(line.size(), 100) << line;
    }
  }
  EXPECT_GT(commands, 20);
}

TEST(ManualPage, HasEachCommandWithItsOptions) {
  const std::string page = test::run_assay({"man"}).out;
  EXPECT_THAT(page, HasSubstr("assay roofline RUN"));
  EXPECT_THAT(page, HasSubstr("\\-\\-fail\\-under SHARE"));
}

TEST_F(ReadingRuns, NoCommandTrustsAnEditedFigure) {
  record::Run run = test::sample_run();
  test::set_figure(run.records[0], 2000e9);
  run.records[0].value = 3200e9;
  folder.write("edited.jsonl", test::stored_form(run));
  folder.write("node/edited.jsonl", test::stored_form(run));
  folder.write("kernels.csv", "name,time_us,bytes,flops\ncopy,400,1e9,0\n");
  const std::vector<std::vector<std::string>> gates = {
      {"show", "--gate", "edited.jsonl"},
      {"show", "--gate", "node"},
      {"compare", "--gate", "good.jsonl", "edited.jsonl"},
      {"compare", "--gate", "edited.jsonl", "good.jsonl"},
      {"compare", "--gate", "good.jsonl", "node"},
      {"roofline", "edited.jsonl", "kernels.csv", "--fail-under", "50%"}};
  for (const auto& words : gates) {
    const test::Outcome outcome = assay(words);
    EXPECT_EQ(outcome.exit_code, 3) << join(words, " ");
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("contradicts")) << join(words, " ");
  }
  EXPECT_THAT(assay({"show", "good.jsonl", "--known-good", "edited.jsonl"}).err, HasSubstr("cannot serve"));
  EXPECT_EQ(assay({"roofline", "good.jsonl", "kernels.csv", "--fail-under", "50%"}).exit_code, 0);
  EXPECT_EQ(assay({"roofline", "slow.jsonl", "kernels.csv", "--fail-under", "50%"}).exit_code, 3);
}

}  // namespace
}  // namespace assay::cli
