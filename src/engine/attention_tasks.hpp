#pragma once

#include <vector>

#include "engine/batch.hpp"
#include "kernels/attention/attention.hpp"
#include "kernels/common/element.hpp"

// How a batch's attention is shared among blocks. It depends on sizes alone, so equal GPUs give equal bits.
namespace assay::engine {

struct AttentionShape {
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int window_tokens = kernels::kNoWindow;
  kernels::Element cache = kernels::Element::bf16;
  int expanded_dim = 0;  // Only for latent attention, whose head_dim is its rank: a query's size before it is absorbed.
  int expanded_value_dim = 0;

  bool is_latent() const { return expanded_dim > 0; }
  int key_dim() const { return head_dim + (is_latent() ? kernels::kLatentRopeDim : 0); }
  int key_bytes() const { return key_dim() * kernels::element_bytes(cache); }
};

// Every sequence's pages in turn.
std::vector<int> page_table_of(const Batch& batch);

// For the sequences with one new token, longest first.
struct DecodeTasks {
  std::vector<kernels::AttentionTask> tasks;
  std::vector<kernels::AttentionMerge> merges;
  int parts = 0;
  int stages = 0;
  int splits = 1;  // Of each task, among the blocks of a cluster.
};

// `most_splits` is 1 for a kernel that has no clusters.
DecodeTasks decode_tasks(const Batch& batch, const AttentionShape& shape, int sm_count, int most_splits = 1);

// For the other sequences on the portable kernel, longest first.
struct PrefillTasks {
  std::vector<kernels::AttentionTask> tasks;
  int stages = 0;
};

PrefillTasks prefill_tasks(const Batch& batch, const AttentionShape& shape);

// For the same on Hopper's kernel, laid out as FlashParams says.
struct FlashTasks {
  std::vector<kernels::FlashTask> tasks;
  int blocks = 0;
};

FlashTasks flash_tasks(const Batch& batch, const AttentionShape& shape, int sm_count);

// The pages that those tasks read, and a page table that points into a copy of just them.
struct FlashPages {
  std::vector<int> seen;
  std::vector<int> table;
};

FlashPages flash_pages(const Batch& batch, const AttentionShape& shape);

}  // namespace assay::engine
