// What is not read is not clean, and what is copied or edited is not evidence.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "accept/delivery.hpp"
#include "accept/evidence/near_copies.hpp"
#include "accept/output/output.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "record/run.hpp"
#include "support/packed.hpp"
#include "support/sample_run.hpp"

namespace assay::accept::fixture {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kLogWithXid79 = kernel_log("gpu-b", "00:30", "02:10", 79);

TEST(Unread, AFaultIsFoundHoweverItIsPacked) {
  for (const std::string& bytes : {test::compressed(kLogWithXid79), test::compressed(kLogWithXid79, "xz"),
                                   test::packed({{"var/log/kern.log", kLogWithXid79}}, "zip"),
                                   test::packed({{"kern.log.2.gz", test::compressed(kLogWithXid79)}}, "tar", "zstd")}) {
    Delivery delivery;
    delivery.files["node2/old"] = bytes;
    EXPECT_EQ(delivery.judged().outcome(), Outcome::fail);
  }
}

TEST(Unread, AWholeDeliveryPassesFromOneArchive) {
  Delivery delivery;
  std::vector<test::PackedFile> members;
  members.reserve(delivery.files.size());
  for (const auto& [name, bytes] : delivery.files) members.push_back({name, bytes});
  delivery.files = {{"delivery.tar.gz", test::packed(members, "tar", "gzip")}};
  const Judgement judgement = delivery.judged();
  EXPECT_EQ(judgement.outcome(), Outcome::pass);
  EXPECT_THAT(verdict_in(judgement, "latency").source->file, testing::EndsWith("delivery.tar.gz/node2/p2p.txt"));
  EXPECT_THAT(verdict_in(judgement, "author").source->file, testing::EndsWith("delivery.tar.gz/loader.log"));
}

TEST(Unread, WhatCannotBeOpenedOrIsCutOffIsADoubt) {
  const std::string run = read_file(test::source_path("tests/frozen/format-1/imported.jsonl"));
  const std::string whole = test::compressed(kernel_log("gpu-b", "00:10", "00:20"));
  for (const std::string& bytes : {whole.substr(0, whole.size() - 20), std::string("7z\xBC\xAF'"),
                                   std::string("LPKSHHRH"), run.substr(0, run.find('\n') + 1)}) {
    Delivery delivery;
    delivery.files["extra"] = bytes;
    EXPECT_EQ(delivery.judged().outcome(), Outcome::inconclusive);
    EXPECT_THAT(findings_in(delivery.judged()), ElementsAre(HasSubstr("evidence.")));
  }
}

TEST(Unread, LinksAreFollowedAndABrokenOneIsADoubt) {
  const test::TempDir folder;
  Delivery().write(folder);
  std::filesystem::create_symlink("../elsewhere", folder.path("logs/syslog"));
  EXPECT_EQ(judged_in(folder).outcome(), Outcome::inconclusive);
  folder.write("elsewhere/kern.log", kLogWithXid79);
  EXPECT_EQ(judged_in(folder).outcome(), Outcome::fail);
}

TEST(Contradiction, AnEditedBusBandwidthOrThroughputIsADoubt) {
  for (const auto& [file, from, to] : {std::tuple{"nccl.log", " 90.00 ", " 99.00 "},
                                       {"nccl.log", "60.00 90.00", "66.00 99.00"},
                                       {"serving-64.txt", "1200.00", "1500.00"}}) {
    Delivery delivery;
    delivery.edit(file, from, to);
    EXPECT_THAT(findings_in(delivery.judged()), Contains(HasSubstr("evidence.contradiction"))) << to;
  }
}

TEST(Copies, ALogWithOnlyItsHostChangedIsADoubt) {
  Delivery delivery;
  delivery.edit("node1/nccl.log", "26760 321.00 321.00 0 26760 321.00 321.00",
                "26761 320.99 320.99 0 26758 321.02 321.02");
  delivery.files["node2/nccl.log"] = replace_all(delivery.files["node1/nccl.log"], "gpu-a", "gpu-b");
  EXPECT_THAT(findings_in(delivery.judged()), ElementsAre(HasSubstr("node2/nccl.log evidence.copy")));
}

TEST(Copies, AMeasurementInTwoNodesFoldersIsADoubtButABackupIsNot) {
  Delivery delivery;
  delivery.files["a-backup/p2p.txt"] = delivery.files["node1/p2p.txt"];
  EXPECT_EQ(delivery.judged().outcome(), Outcome::pass);
  delivery.files["node2/p2p.txt"] = replace_all(delivery.files["node1/p2p.txt"], "\n", "\r\n");
  EXPECT_THAT(findings_in(delivery.judged()), ElementsAre(HasSubstr("node2/p2p.txt evidence.copy")));
}

TEST(Copies, TablesThatHonestNodesPrintAlikeCountForEach) {
  const std::string topology = "GPU0 GPU1 CPU Affinity\nGPU0 X NV18 0-47\nGPU1 NV18 X 0-47\n";
  const std::string diagnostic =
      "| Diagnostic | Result |\n|-----  Deployment  --------+----|\n| Denylist | Pass |\n+-----+-----+\n";
  for (const char* line_end : {"\n", "\r\n"}) {
    Delivery delivery;
    delivery.plan += "      - {metric: topology.link, require: 18}\n      - {metric: dcgm.level, require: 1}\n";
    for (const auto& [name, table] : {std::pair{"topo.txt", topology}, {"dcgm.txt", diagnostic}}) {
      delivery.files[fmt::format("node1/{}", name)] = table;
      delivery.files[fmt::format("node2/{}", name)] = replace_all(table, "\n", line_end);
    }
    EXPECT_EQ(delivery.judged().outcome(), Outcome::pass);
    delivery.files.erase("node2/topo.txt");
    delivery.files["node1/topo-again.txt"] = topology;
    EXPECT_EQ(delivery.verdict("topology.link").outcome, Outcome::inconclusive);
  }
}

TEST(Copies, OneLinkTestUnderTwoNamesIsADoubt) {
  Delivery delivery;
  delivery.files["node1/ib1.log"] = replace_all(delivery.files["node1/ib0.log"], "mlx5_0", "mlx5_1");
  EXPECT_THAT(findings_in(delivery.judged()), ElementsAre(HasSubstr("node1/ib1.log evidence.copy")));
}

TEST(Copies, AmongManyHonestNodesOnlyTheEditedCopyIsFound) {
  std::mt19937 random(7);
  std::vector<Fingerprint> prints(200);
  for (Fingerprint& print : prints) {
    for (int pair = 0; pair < 12; ++pair) {
      // Twenty values for each pair: no wider than the narrowest honest spread that is assumed.
      print.add({.id = record::Metric::p2p_bandwidth,
                 .subject = {.from = pair},
                 .source = record::Source(),
                 .value = (37001 + random() % 20) * 1e7,
                 .unit = "B/s"},
                Fingerprint::View::as_written);
    }
  }
  prints[150] = prints[40];
  prints[150].figures[5].value += 1e9;
  std::vector<const Fingerprint*> all;
  all.reserve(prints.size());
  for (const Fingerprint& print : prints) all.push_back(&print);
  const auto found = find_near_copies(all, std::not_equal_to());
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(std::pair(found[0].copy, found[0].original), std::pair(150UL, 40UL));
}

TEST(Copies, ARunClonedForAnotherGpuIsADoubt) {
  const std::string run = read_file(test::source_path("tests/frozen/format-1/export/evidence/run.jsonl"));
  const std::string uuid = run.substr(run.find("GPU-"), 12);
  Delivery delivery;
  delivery.files = {{"a.jsonl", run}, {"b.jsonl", replace_all(run, uuid, "GPU-00000000")}};
  EXPECT_THAT(findings_in(delivery.judged()), Contains(HasSubstr("b.jsonl evidence.copy")));
}

TEST(Copies, ACloneIsFoundWhateverWasDoneToItsSamples) {
  const record::Run run = record::read_run(test::source_path("results/h100-quick.jsonl"));
  const std::vector<std::function<void(record::Record&)>> disguises = {
      [](record::Record& each) { std::ranges::reverse(each.samples.timed); },
      [](record::Record& each) { each.samples = {}; }, [](record::Record& each) { each.samples.timed = {*each.value}; },
      [](record::Record& each) {
        std::ranges::sort(each.samples.timed);
        *each.value *= 1.0001;
      }};
  for (const auto& disguise : disguises) {
    record::Run clone = run;
    std::ranges::for_each(clone.records, disguise);
    std::ranges::reverse(clone.records);
    Delivery delivery;
    delivery.files = {{"a.jsonl", test::stored_form(run)},
                      {"b.jsonl", replace_all(test::stored_form(clone), run.header.devices[0].uuid, "GPU-0")}};
    EXPECT_THAT(findings_in(delivery.judged()), Contains(HasSubstr(".jsonl evidence.copy")).Times(1));
  }
}

TEST(Copies, AQuietKernelLogIsOfOneHostOnlyIfItsStampsAreFineEnoughToTell) {
  const auto copies_among = [](std::string_view first_fraction, std::string_view second_fraction) {
    const auto log = [](std::string_view host, int day, std::string_view fraction) {
      return fmt::format(
          "2026-03-0{1}T00:10:00+0000 {0} kernel: nvidia-uvm: Loaded the UVM driver\n"
          "2026-03-0{1}T00:59:00{2}+0000 {0} kernel: burn starts\n"
          "2026-03-0{1}T02:01:00+0000 {0} kernel: audit: rate limit set\n",
          host, day, fraction);
    };
    Delivery delivery;
    delivery.files = {{"a.log", log("gpu-a", 2, first_fraction)}, {"b.log", log("gpu-b", 3, second_fraction)}};
    return std::ranges::count_if(findings_in(delivery.judged()),
                                 [](const std::string& each) { return contains(each, "evidence.copy"); });
  };
  EXPECT_EQ(copies_among(".204817", ".204817"), 1);
  EXPECT_EQ(copies_among(".204817", ".204818"), 0);
  EXPECT_EQ(copies_among("", ""), 0);
}

TEST(Scale, LettingSpareFiguresGoChangesNoVerdict) {
  for (const char* hottest : {"80", "104"}) {
    Delivery delivery;
    delivery.plan += "      - {metric: burn.temperature, require: 85 C}\n";
    delivery.files.erase("node1/burn.log");
    delivery.files["node2/memory.csv"] = fmt::format("index, temperature.memory\n0, 70\n0, {}\n", hottest);
    const test::TempDir folder;
    delivery.write(folder);
    const Plan plan = load_plan(folder.path("plan.yaml"));
    const auto judged = [&](std::size_t held) {
      return judge(plan, read_evidence(list_evidence({folder.path("logs")}), plan, held), std::nullopt);
    };
    const Judgement whole = judged(1'000'000);
    const Judgement spare = judged(0);
    EXPECT_LT(spare.evidence.all().size(), whole.evidence.all().size());
    EXPECT_EQ(to_json(spare), to_json(whole));
  }
}

}  // namespace
}  // namespace assay::accept::fixture
