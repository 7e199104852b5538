// How a block of the mma.sync attention kernels finds its work.
#pragma once

#include "kernels/attention/attention.hpp"

namespace assay::kernels {

// The block's task, and its KV head.
struct BlockWork {
  const AttentionOperands& operands;
  AttentionTask task;
  int kv_head;

  __device__ explicit BlockWork(const AttentionParams& p, unsigned index = blockIdx.x)
      : operands(p.operands), task(p.tasks[index / operands.kv_heads]), kv_head(index % operands.kv_heads) {}

  __device__ int group() const { return operands.heads / operands.kv_heads; }
};

// One of the packed rows of the block's KV head. A row past the end stands in for the last one and stores nothing.
struct PackedRow {
  bool present;
  int position;
  std::int64_t head_index;  // Into [tokens, heads].

  __device__ PackedRow(const BlockWork& work, int row) {
    const SequenceSpan& sequence = work.task.sequence;
    const int group = work.group();
    present = row < sequence.new_tokens * group;
    row = min(row, sequence.new_tokens * group - 1);
    position = sequence.cached_tokens + row / group;
    head_index =
        std::int64_t{sequence.first_token + row / group} * work.operands.heads + work.kv_head * group + row % group;
  }
};

}  // namespace assay::kernels
