#include "engine/attention_tasks.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <utility>

namespace assay::engine {
namespace {

std::vector<kernels::SequenceSpan> spans_of(const Batch& batch, bool is_decode) {
  std::vector<kernels::SequenceSpan> spans;
  int first_token = 0;
  int first_page = 0;
  for (const Sequence& sequence : batch) {
    if ((sequence.new_tokens == 1) == is_decode)
      spans.push_back({first_token, sequence.new_tokens, sequence.cached_tokens, first_page});
    first_token += sequence.new_tokens;
    first_page += static_cast<int>(sequence.pages.size());
  }
  return spans;
}

struct TileRange {
  int first;
  int end;

  int size() const { return end - first; }
};

// The tiles of keys that any of a run of the sequence's new tokens can see.
TileRange visible_tiles(const kernels::SequenceSpan& sequence, int first_query, int last_query,
                        const AttentionShape& shape, int tile_keys) {
  const int oldest = std::max(0, sequence.cached_tokens + first_query - (shape.window_tokens - 1));
  return {oldest / tile_keys, (sequence.cached_tokens + std::min(last_query, sequence.new_tokens - 1)) / tile_keys + 1};
}

template <class Task>
int tiles_in(const Task& task) {
  return task.end_tile - task.first_tile;
}

int stages_in(int ring_kib, const AttentionShape& shape) {
  return std::min(ring_kib * 1024 / kernels::attention_stage_bytes(shape.key_bytes()), kernels::kAttentionMaxStages);
}

// Two such rings fill an SM. Were there room for a third, blocks that start early would crowd onto the SMs that are
// free.
constexpr int kDecodeRingKib = 96;

// The most pages of a task. A block's first pages are fetched before the queries are ready, so caches are split only
// until the GPU is full: more parts would only lengthen the merge.
int most_pages_of(const std::vector<TileRange>& caches, int blocks_per_task, int sm_count) {
  const auto blocks_with = [&](int most_pages) {
    std::int64_t tasks = 0;
    for (const TileRange& cache : caches) tasks += kernels::ceil_div(cache.size(), most_pages);
    return tasks * blocks_per_task;
  };
  for (const int few_pages : {3, 4, 5}) {
    if (blocks_with(few_pages) <= sm_count) return few_pages;
  }
  const int places = 2 * sm_count;
  const auto even_share = static_cast<int>(kernels::ceil_div<std::int64_t>(blocks_with(1), places));
  // Past one wave, only a cache that would outlast the rest is split, unless the last wave would be too small to keep
  // memory busy.
  if (const std::int64_t blocks = std::ssize(caches) * blocks_per_task; blocks > places)
    return std::max(32, (blocks - 1) % places >= sm_count ? even_share * 2 / 3 : even_share / 8);
  int most_pages = std::max(2, even_share);
  while (blocks_with(most_pages) > places && most_pages < 2 * even_share) ++most_pages;
  return most_pages;
}

// Longest first within sections whose keys and values stay in L2 while all of their queries go by.
std::vector<kernels::FlashTask> flash_tasks_in_order(const Batch& batch, const AttentionShape& shape) {
  constexpr std::int64_t kSectionTokens = 32768;
  const std::vector<kernels::SequenceSpan> spans = spans_of(batch, false);
  const auto keys_of = [](const kernels::SequenceSpan& span) { return span.cached_tokens + span.new_tokens; };
  std::int64_t all_keys = 0;
  for (const kernels::SequenceSpan& span : spans) all_keys += std::int64_t{keys_of(span)} * shape.kv_heads;
  const std::int64_t sections = kernels::ceil_div(all_keys, kSectionTokens);
  const int group = shape.heads / shape.kv_heads;
  std::vector<std::vector<kernels::FlashTask>> by_section(sections);
  std::int64_t keys_before = 0;
  for (const kernels::SequenceSpan& span : spans) {
    for (int kv_head = 0; kv_head < shape.kv_heads; ++kv_head, keys_before += keys_of(span)) {
      for (int query = 0; query < span.new_tokens; query += kernels::kFlashTile) {
        const TileRange tiles = visible_tiles(span, query, query + kernels::kFlashTile - 1, shape, kernels::kFlashTile);
        for (int head = kv_head * group; head < (kv_head + 1) * group; ++head)
          by_section[keys_before * sections / all_keys].push_back({span, query, head, tiles.first, tiles.end});
      }
    }
  }
  std::vector<kernels::FlashTask> tasks;
  for (std::vector<kernels::FlashTask>& section : by_section) {
    std::ranges::stable_sort(section, std::greater{}, tiles_in<kernels::FlashTask>);
    tasks.insert(tasks.end(), section.begin(), section.end());
  }
  return tasks;
}

}  // namespace

std::vector<int> page_table_of(const Batch& batch) {
  std::vector<int> table;
  for (const Sequence& sequence : batch) table.insert(table.end(), sequence.pages.begin(), sequence.pages.end());
  return table;
}

DecodeTasks decode_tasks(const Batch& batch, const AttentionShape& shape, int sm_count, int most_splits) {
  const std::vector<kernels::SequenceSpan> spans = spans_of(batch, true);
  std::vector<TileRange> caches(spans.size());
  std::ranges::transform(spans, caches.begin(), [&](const kernels::SequenceSpan& span) {
    return visible_tiles(span, 0, 0, shape, kernels::kPageTokens);
  });
  const int group = shape.heads / shape.kv_heads;
  const int blocks_per_task = shape.kv_heads * kernels::ceil_div(group, kernels::kAttentionWarpRows);
  int most_pages = most_pages_of(caches, blocks_per_task, sm_count);
  DecodeTasks decode{.stages = stages_in(kDecodeRingKib, shape)};
  // Clusters spare the merge its launch, if they can split every cache alike with an SM for each block. Any more
  // might not all find room at once.
  int splits_of_longest = 1;
  for (const TileRange& cache : caches)
    splits_of_longest = std::max(splits_of_longest, kernels::ceil_div(cache.size(), most_pages));
  if (splits_of_longest <= most_splits && std::ssize(caches) * blocks_per_task * splits_of_longest <= sm_count) {
    decode.splits = splits_of_longest;
    most_pages *= splits_of_longest;
  }
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const TileRange cache = caches[i];
    const int splits = kernels::ceil_div(cache.size(), most_pages);
    if (splits > 1) decode.merges.push_back({spans[i].first_token, decode.parts, splits});
    for (int split = 0; split < splits; ++split) {
      const int part = splits > 1 ? decode.parts++ : kernels::kWholeSequence;
      for (int row = 0; row < group; row += kernels::kAttentionWarpRows) {
        decode.tasks.push_back({spans[i], row, cache.first + cache.size() * split / splits,
                                cache.first + cache.size() * (split + 1) / splits, part});
      }
    }
  }
  std::ranges::stable_sort(decode.tasks, std::greater{}, tiles_in<kernels::AttentionTask>);
  return decode;
}

PrefillTasks prefill_tasks(const Batch& batch, const AttentionShape& shape) {
  const int rows = (shape.is_latent() ? 1 : kernels::kAttentionWarps) * kernels::kAttentionWarpRows;
  const int group = shape.heads / shape.kv_heads;
  PrefillTasks prefill{.stages = stages_in(64, shape)};
  for (const kernels::SequenceSpan& span : spans_of(batch, false)) {
    for (int row = 0; row < span.new_tokens * group; row += rows) {
      const TileRange tiles = visible_tiles(span, row / group, (row + rows - 1) / group, shape, kernels::kPageTokens);
      prefill.tasks.push_back({span, row, tiles.first, tiles.end, kernels::kWholeSequence});
    }
  }
  std::ranges::stable_sort(prefill.tasks, std::greater{}, tiles_in<kernels::AttentionTask>);
  return prefill;
}

// Each task in turn goes to the block that will be free first. Starting and ending one takes about a tile's time.
FlashTasks flash_tasks(const Batch& batch, const AttentionShape& shape, int sm_count) {
  const std::vector<kernels::FlashTask> ordered = flash_tasks_in_order(batch, shape);
  FlashTasks flash{.blocks = std::min(sm_count, static_cast<int>(ordered.size()))};
  using LoadAndBlock = std::pair<std::int64_t, int>;
  std::priority_queue<LoadAndBlock, std::vector<LoadAndBlock>, std::greater<>> free_first;
  for (int block = 0; block < flash.blocks; ++block) free_first.emplace(0, block);
  std::vector<std::size_t> rounds(flash.blocks);
  for (const kernels::FlashTask& task : ordered) {
    const auto [load, block] = free_first.top();
    free_first.pop();
    free_first.emplace(load + tiles_in(task) + 1, block);
    const std::size_t round = rounds[block]++;
    flash.tasks.resize(std::max(flash.tasks.size(), (round + 2) * flash.blocks));
    flash.tasks[round * flash.blocks + block] = task;
  }
  return flash;
}

FlashPages flash_pages(const Batch& batch, const AttentionShape& shape) {
  const std::vector<int> table = page_table_of(batch);
  FlashPages pages{.table = std::vector<int>(table.size())};
  for (const kernels::SequenceSpan& span : spans_of(batch, false)) {
    const int first = visible_tiles(span, 0, 0, shape, kernels::kFlashTile).first * kernels::kFlashTile;
    for (int page = first / kernels::kPageTokens; page < pages_for(span.cached_tokens + span.new_tokens); ++page) {
      pages.table[span.first_page + page] = static_cast<int>(pages.seen.size());
      pages.seen.push_back(table[span.first_page + page]);
    }
  }
  return pages;
}

}  // namespace assay::engine
