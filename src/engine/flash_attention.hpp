#pragma once

#include <functional>
#include <memory>

#include "engine/attention_tasks.hpp"
#include "engine/operation.hpp"
#include "gpu/buffer.hpp"

namespace assay::engine {

// Adds the launches that make [rows, heads, 2, kFlashHeadDim] keys and values of [rows, kLatentRank] latent rows.
using ExpandLatent = std::function<void(const void* latent, int rows, void* keys_and_values)>;

// Replaces it with a larger one if need be. The launches that were planned on the old one keep it alive.
void reserve_scratch(std::shared_ptr<const gpu::DeviceBuffer>& scratch, std::size_t size_bytes);

// The attention of a batch's prompts on Hopper's kernel, which reads BF16. An FP8 or a latent cache is first unpacked
// into scratch memory.
class FlashPlan {
 public:
  // False for a shape that the kernel lacks, for a batch with no prompt, and where the scratch would be too large.
  static bool suits(const KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape);

  FlashPlan(KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape,
            std::shared_ptr<const gpu::DeviceBuffer>& scratch);

  // The launches need this object kept alive. Latent attention's queries are whole, and already rotated.
  void add(Operations& operations, kernels::AttentionOperands operands, std::size_t cache_bytes,
           const ExpandLatent& expand = nullptr) const;

 private:
  Operation unpack(const kernels::AttentionOperands& operands, void* first, void* second) const;

  KernelCache* kernel_cache_;
  AttentionShape shape_;
  int tokens_;
  int blocks_ = 0;
  int unpacked_count_ = 0;
  gpu::DeviceBuffer tasks_;
  gpu::DeviceBuffer unpacked_pages_;
  gpu::DeviceBuffer page_table_;  // Of the unpacked pages.
  std::shared_ptr<const gpu::DeviceBuffer> scratch_;
};

}  // namespace assay::engine
