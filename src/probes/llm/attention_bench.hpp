#pragma once

#include <vector>

#include "engine/attention.hpp"
#include "probes/harness.hpp"

namespace assay::probes {

// Gives each sequence the pages that it needs, scattered over the cache as a busy server's are. Returns their number.
int scatter_pages(engine::Batch& batch);

// From the first layer's operations. The bytes are the keys and values that each sequence's last query sees.
record::Work attention_work(const model::LayerShard& shard, const engine::Batch& batch);

// One batch's attention on random queries and caches, ready to be timed and checked.
class AttentionBench {
 public:
  // Calls go through `caches` caches in turn, so that with enough of them none is found in L2.
  AttentionBench(const gpu::Device& device, const engine::AttentionShape& shape, engine::KernelSet kernels,
                 engine::Batch batch, int caches);
  AttentionBench(const AttentionBench&) = delete;
  AttentionBench& operator=(const AttentionBench&) = delete;

  // Its work, calls, check and code. Samples must be whole rounds of the caches, since the last is checked.
  Trial trial(const record::Work& work) const;

 private:
  Fault check() const;

  engine::KernelCache kernel_cache_;
  engine::AttentionShape shape_;
  engine::Batch batch_;
  gpu::DeviceBuffer queries_;
  gpu::DeviceBuffer output_;
  std::vector<engine::KvCache> caches_;
  std::vector<engine::Operations> plans_;
};

}  // namespace assay::probes
