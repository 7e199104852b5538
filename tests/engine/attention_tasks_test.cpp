#include "engine/attention_tasks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "model/catalogue.hpp"
#include "probes/llm/attention_bench.hpp"

namespace assay::engine {
namespace {

Batch with_pages(Batch batch) {
  probes::scatter_pages(batch);
  return batch;
}

Batch mixed_batch() { return with_pages({{0, 1}, {63, 1}, {200, 300}, {64, 1}, {9000, 1}, {0, 129}, {128, 1}}); }

TEST(DecodeTasks, CoverEachVisiblePageOnceAndMergeWhatTheySplit) {
  for (const int window : {1, 64, 65, 3000, kernels::kNoWindow}) {
    const DecodeTasks decode = decode_tasks(mixed_batch(), {32, 8, 128, window}, 132);
    std::map<int, std::vector<int>> pages;
    std::map<int, std::vector<int>> parts;
    for (const kernels::AttentionTask& task : decode.tasks) {
      for (int tile = task.first_tile; tile < task.end_tile; ++tile) pages[task.sequence.cached_tokens].push_back(tile);
      parts[task.sequence.first_token].push_back(task.part);
    }
    ASSERT_EQ(pages.size(), 5);
    for (auto& [position, found] : pages) {
      std::vector<int> expected;
      for (int page = std::max(0, position - window + 1) / 64; page <= position / 64; ++page) expected.push_back(page);
      std::ranges::sort(found);
      EXPECT_EQ(found, expected) << position << " in a window of " << window;
    }
    for (const kernels::AttentionMerge& merge : decode.merges) {
      EXPECT_EQ(parts[merge.token].size(), merge.parts);
      EXPECT_EQ(std::ranges::min(parts[merge.token]), merge.first_part);
      parts.erase(merge.token);
    }
    for (const auto& [token, own] : parts) EXPECT_EQ(own, std::vector{kernels::kWholeSequence});
  }
}

TEST(DecodeTasks, SplitOnlyUntilTheGpuIsFull) {
  const auto blocks = [](int sequences, int context) {
    return 8 * decode_tasks(with_pages(Batch(sequences, {context - 1, 1})), {32, 8, 128}, 132).tasks.size();
  };
  EXPECT_EQ(blocks(1, 64), 8);
  EXPECT_EQ(blocks(1, 32768), 256);
  EXPECT_EQ(blocks(128, 1088), 1024);
  EXPECT_EQ(blocks(64, 8192), 512);
  EXPECT_EQ(blocks(34, 8192), 34 * 8 * 4);
}

TEST(DecodeTasks, AClusterSplitsShortCachesWhereEachBlockCanHaveAnSm) {
  const auto tasks = [](int sequences, int context) {
    return decode_tasks(with_pages(Batch(sequences, {context - 1, 1})), {32, 8, 128}, 132, 8);
  };
  const DecodeTasks lone = tasks(1, 1088);
  EXPECT_EQ(lone.splits, 6);
  EXPECT_EQ(lone.tasks.size(), 1);
  EXPECT_TRUE(lone.merges.empty());
  for (const DecodeTasks& merged : {tasks(8, 1088), tasks(1, 32768)}) {
    EXPECT_EQ(merged.splits, 1);
    EXPECT_FALSE(merged.merges.empty());
  }
}

TEST(FlashPages, AreThoseOfThePromptsFromTheFirstTileInTheirWindow) {
  const FlashPages pages = flash_pages({{64, 1, {9, 8}}, {330, 10, {1, 2, 3, 4, 5, 6}}, {0, 2, {7}}}, {2, 2, 128, 100});
  EXPECT_EQ(pages.seen, (std::vector{3, 4, 5, 6, 7}));
  EXPECT_EQ(pages.table, (std::vector{0, 0, 0, 0, 0, 1, 2, 3, 4}));
}

TEST(PrefillTasks, StartAtTheWindowAndEndAtTheirLastRow) {
  const PrefillTasks prefill = prefill_tasks(with_pages({{1000, 100}}), {2, 2, 64, 200});
  ASSERT_EQ(prefill.tasks.size(), 2);
  EXPECT_EQ(prefill.tasks[0].first_tile, 801 / 64);
  EXPECT_EQ(prefill.tasks[0].end_tile, 1063 / 64 + 1);
  EXPECT_EQ(prefill.tasks[1].first_tile, 865 / 64);
  EXPECT_EQ(prefill.tasks[1].end_tile, 1099 / 64 + 1);
}

TEST(FlashTasks, EachIsGivenOnceAndTheBlocksEndTogether) {
  const FlashTasks flash = flash_tasks(with_pages(Batch(4, {0, 4096})), {32, 8, 128}, 132);
  std::vector<int> loads(flash.blocks);
  for (int block = 0; block < flash.blocks; ++block) {
    for (std::size_t i = block; flash.tasks.at(i).end_tile > 0; i += flash.blocks)
      loads[block] += flash.tasks[i].end_tile + 1;
  }
  int total = 0;
  for (const int load : loads) total += load;
  EXPECT_EQ(total, 4 * 32 * (32 * 33 / 2 + 32));
  EXPECT_LE(std::ranges::max(loads), 1.01 * total / 132);
}

TEST(AttentionCounts, AWindowCapsThePairsAndTheBytes) {
  const auto work = [](const char* name, const Batch& batch) {
    return probes::attention_work({model::named_model(name), 1, 0, kernels::Element::bf16, 1}, batch);
  };
  const char* const windowed = "llama3-8b:window_layers=32,window_tokens=3";
  EXPECT_EQ(work("llama3-8b", {{0, 4}}).flop, 4 * 4096 * (1 + 2 + 3 + 4));
  EXPECT_EQ(work(windowed, {{0, 4}, {100, 1}}).flop, 4 * 4096 * (1 + 2 + 3 + 3 + 3));
  EXPECT_EQ(work(windowed, {{100, 1}, {1, 1}}).bytes, (3 + 2) * 4096);
}

TEST(Batch, OneThatWouldStrayIsRefused) {
  const Capacity capacity{2, 100, 50};
  EXPECT_NO_THROW(require_within(batch_of({2, 25, 75}, capacity), capacity));
  for (const Step& step : {Step{2, 26, 0}, Step{1, 1, 100}, Step{1, 1, 0, 2}, Step{0, 1, 0}})
    EXPECT_THROW(require_within(batch_of(step, capacity), capacity), std::out_of_range);
  EXPECT_THROW(require_within({{64, 1, {0}}}, capacity), std::out_of_range);
}

}  // namespace
}  // namespace assay::engine
