#include <gmock/gmock.h>

#include <cstdlib>
#include <set>

#include "core/file.hpp"
#include "record/run.hpp"
#include "run/burn/burn_log.hpp"
#include "run/burn/pacing.hpp"
#include "run/cluster/board.hpp"
#include "run/cluster/low_mfu.hpp"
#include "run/cluster/slow_links.hpp"
#include "run/cluster/steps.hpp"
#include "support/paths.hpp"

namespace assay::run {
namespace {

std::vector<Rank> ranks_of(int nodes, int tasks_per_node, int gpus_per_node) {
  std::vector<record::RunHeader> headers;
  for (int task = 0; task < nodes * tasks_per_node; ++task) {
    record::RunHeader header;
    header.host.name = "node" + std::to_string(task % nodes);
    for (int gpu = 0; gpu < gpus_per_node; ++gpu) header.devices.push_back({.uuid = std::to_string(gpu), .index = gpu});
    headers.push_back(header);
  }
  return assign_ranks(headers);
}

TEST(Ranks, EachGpuHasOneHoweverManyTasksANodeHas) {
  for (const int tasks_per_node : {1, 3, 8}) {
    const std::vector<Rank> ranks = ranks_of(2, tasks_per_node, 8);
    ASSERT_EQ(ranks.size(), 16U);
    for (const Rank& rank : ranks) {
      EXPECT_EQ(rank.device.index, rank.number % 8);
      EXPECT_EQ(rank.sharers, 1);
    }
  }
}

TEST(Ranks, ThoseThatShareAGpuAreLabelled) {
  const std::vector<Rank> ranks = ranks_of(1, 2, 1);
  const Step step = burn_step(ranks, 1, 1);
  EXPECT_TRUE(assign(step, step.groups[0], ranks[0], ranks).conditions[record::condition::kSharedGpu]);
}

TEST(Ranks, EveryRailIsMeasuredOnceInNoMoreRoundsThanNodes) {
  for (int nodes = 2; nodes < 10; ++nodes) {
    const std::vector<Round> rounds = rail_rounds(ranks_of(nodes, 1, 2));
    EXPECT_LE(std::ssize(rounds), nodes);
    std::set<Group> rails;
    for (const Round& round : rounds) {
      std::set<int> busy;
      for (const Group& group : round)
        EXPECT_TRUE(rails.insert(group).second && busy.insert(group[0]).second && busy.insert(group[1]).second);
    }
    EXPECT_EQ(std::ssize(rails), nodes * (nodes - 1));
  }
}

TEST(Ranks, PeerCopiesKeepToTheGpusThatWereChosen) {
  std::vector<Rank> ranks = ranks_of(2, 1, 2);
  ranks[1].device.index = 5;
  const Step step = peer_steps(ranks).at(0);
  const Assignment received = assignment_from_json(to_json(assign(step, step.groups[0], ranks[0], ranks)));
  EXPECT_THAT(received.host_gpus, testing::ElementsAre(testing::Field(&record::Device::index, 0),
                                                       testing::Field(&record::Device::index, 5)));
}

TEST(Ranks, AWorkerIsToldEverySetting) {
  const Generation generation{
      "llama", {ModelSource::Kind::plan, "plan.yaml"}, "fp8", "fp8", 4, 2, 4, 1.5, true, 100, 10, {1, 8}, 1e15};
  for (const StepSettings& settings :
       {StepSettings{}, {{8, 64}, true, {"mlx5_0"}, generation, Arrivals{2.5, "trace.csv", 7}, 60, "hang"}})
    EXPECT_EQ(step_settings_from_json(parse_json(dump_json(to_json(settings)), {})), settings);
}

// What a job of these nodes would record by rail, if a pair of ranks gave `rate`.
std::vector<record::Record> rail_records(int nodes, const std::function<double(const Group&)>& rate) {
  const std::vector<Rank> ranks = ranks_of(nodes, 1, 2);
  std::vector<record::Record> records;
  for (const Step& step : collective_steps(ranks, Reach::rail, {})) {
    for (const Group& pair : step.groups) {
      record::Record& record =
          records.emplace_back(assign(step, pair, ranks[pair[0]], ranks).record(record::Metric::nccl_all_reduce));
      record.value = rate(pair);
      record.unit = "B/s";
    }
  }
  return records;
}

TEST(SlowLinks, AnEndIsNamedOnceAndALoneLinkByBothEnds) {
  using testing::ElementsAre;
  const auto slow_rank_3 = [](const Group& pair) { return pair[0] == 3 || pair[1] == 3 ? 20e9 : 48e9; };
  for (const int nodes : {3, 6}) {
    EXPECT_THAT(
        slow_links(rail_records(nodes, slow_rank_3)),
        ElementsAre("Slow nccl.all_reduce: the best link of node1 rail 1 gives 20 GB/s, where others give 48 GB/s."));
  }
  EXPECT_THAT(slow_links(rail_records(2, slow_rank_3)),
              ElementsAre(testing::HasSubstr("node0 rail 1 with node1 rail 1")));
  EXPECT_THAT(slow_links(rail_records(4, [](const Group& pair) { return pair == Group{0, 4} ? 40e9 : 48e9; })),
              ElementsAre(testing::HasSubstr("node0 rail 0 with node2 rail 0 gives 40 GB/s")));
  EXPECT_THAT(slow_links(rail_records(4, [](const Group& pair) { return 44e9 + 1e9 * pair[0]; })), testing::IsEmpty());
}

TEST(SlowLinks, AGpusCopyToItselfIsNotALink) {
  std::vector<record::Record> records;
  records.reserve(4);
  for (int pair = 0; pair < 4; ++pair) {
    records.push_back({.id = record::Metric::p2p_bandwidth,
                       .subject = {.host = "node0", .from = pair / 2, .to = pair % 2},
                       .value = pair / 2 == pair % 2 ? 2000e9 : 370e9,
                       .unit = "B/s"});
  }
  EXPECT_THAT(slow_links(records), testing::IsEmpty());
}

TEST(BurnStatus, CountsOnlyFaults) {
  const auto counter = [](record::Metric id, int rise) {
    return record::Record{.id = id, .value = 9, .detail = {{record::detail::kRise, rise}}};
  };
  const std::vector<record::Record> records = {counter(record::Metric::gpu_nvlink_crc_errors, 7),
                                               counter(record::Metric::gpu_pcie_replays, 0),
                                               counter(record::Metric::gpu_ecc_uncorrected, 1)};
  EXPECT_THAT(burn_faults(records), testing::ElementsAre(testing::HasSubstr("uncorrected ECC errors: 9")));
}

TEST(Pacer, SettlesOnTheShareOfALaggingSensor) {
  Pacer pacer(0.8, 700);
  double sensed_w = 80;
  for (int tick = 0; tick < 400; ++tick) {
    const double duty = 1 / (1 + pacer.rest_after(1));
    sensed_w += 0.05 * (std::min(700.0, 120 + 750 * duty) - sensed_w);
    pacer.observe(sensed_w, 0.05 * tick);
  }
  EXPECT_NEAR(sensed_w, 560, 5);
}

TEST(RateHistory, AFallingRateIsSlowAndAWarmUpIsNot) {
  const auto finding = [](int fast_until_s) {
    RateHistory history(100);
    for (int time_s = 0; time_s < 100; ++time_s) history.add(time_s, time_s < fast_until_s ? 2 : 1, 1, true);
    return slowness(history.drift(), std::nullopt);
  };
  EXPECT_EQ(finding(15), "");
  EXPECT_THAT(finding(50), testing::HasSubstr("fell by 50%"));
}

TEST(BurnLog, AKilledBurnKeepsItsCheckpoint) {
  const test::TempDir folder;
  const std::string file = folder.path("burn.jsonl");
  const std::vector<Rank> ranks = ranks_of(1, 1, 1);
  {
    record::RunWriter writer(file, record::RunWriter::Mode::create);
    writer.append(to_json(record::new_run_header()));
    BurnLog log(writer, {file, folder.path("burn.prom")}, {assign(burn_step(ranks, 60, 1), {0}, ranks[0], ranks)});
    log.update([](int) {
      return std::vector<record::Record>{{.id = record::Metric::burn_duration, .value = 12, .unit = "s"}};
    });
  }
  EXPECT_THAT(read_file(folder.path("burn.prom")),
              testing::HasSubstr("assay_burn_elapsed_seconds{host=\"node0\",gpu=\"0\"} 12"));
  EXPECT_TRUE(recover_burn(file));
  EXPECT_FALSE(recover_burn(file));
  const record::Run run = record::read_run(file);
  EXPECT_TRUE(run.is_complete());
  EXPECT_EQ(record::select_records(run.records, record::Metric::burn_duration).at(0)->value, 12);
  EXPECT_EQ(record::select_records(run.records, record::Metric::log_xid).at(0)->status, record::Status::skipped);
}

TEST(SampleKeeper, KeepsAPeakAndAThrottleThatFallBetweenSamples) {
  SampleKeeper keeper;
  std::vector<std::tuple<double, double, std::uint64_t>> kept;
  for (int time_s = 100; time_s < 130; ++time_s) {
    const record::Telemetry sample{.time_s = static_cast<double>(time_s),
                                   .temperature_c = time_s == 103 ? 90 : 60,
                                   .clock_events = time_s == 114 || time_s == 117 ? 0x40 : 0};
    if (const auto due = keeper.offer(sample, 10))
      kept.emplace_back(due->time_s, *due->temperature_c, *due->clock_events);
  }
  EXPECT_EQ(kept, (decltype(kept){{100, 60, 0}, {110, 90, 0}, {114, 60, 0x40}, {124, 60, 0}}));
}

TEST(LowMfu, NamesWhatWasSeenAndWhatWasNot) {
  EXPECT_THAT(explain_low_mfu({.all_reduce_share = 0.6, .clock_shortfall = 0.1}),
              testing::AllOf(testing::HasSubstr("Seen in the fabric: all-reduces take 60% of the time."),
                             testing::HasSubstr("Not readable: PCIe, power")));
}

}  // namespace
}  // namespace assay::run
