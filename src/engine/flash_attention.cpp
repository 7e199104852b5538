#include "engine/flash_attention.hpp"

#include <bit>

#include "gpu/tensor_map.hpp"

namespace assay::engine {
namespace {

constexpr std::size_t kMostUnpackedBytes = std::size_t{512} << 20;

kernels::TensorMap flash_map(const void* data, std::uint64_t width, std::uint64_t rows, std::uint32_t box_rows) {
  return gpu::make_tensor_map({.data = data,
                               .extents = {width, rows},
                               .strides_bytes = {sizeof(std::uint16_t) * width},
                               .box = {kernels::kFlashHeadDim / 2, box_rows}});
}

// Zero for a cache that is read where it lies.
std::size_t unpacked_page_bytes(const AttentionShape& shape) {
  constexpr std::size_t kHeadBytes = 2 * sizeof(std::uint16_t) * kernels::kFlashHeadDim;
  if (shape.is_latent()) return kernels::kPageTokens * (kernels::kLatentRowBytes + shape.heads * kHeadBytes);
  return shape.cache == kernels::Element::bf16 ? 0 : kernels::kPageTokens * kHeadBytes * shape.kv_heads;
}

}  // namespace

void reserve_scratch(std::shared_ptr<const gpu::DeviceBuffer>& scratch, std::size_t size_bytes) {
  if (size_bytes > (scratch ? scratch->size_bytes() : 0))
    scratch = std::make_shared<gpu::DeviceBuffer>(std::bit_ceil(size_bytes));
}

bool FlashPlan::suits(const KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape) {
  const bool has_kernel = shape.is_latent() ? shape.expanded_dim == kernels::flash_key_dim(true) &&
                                                  shape.expanded_value_dim == kernels::kFlashHeadDim
                                            : shape.head_dim == kernels::kFlashHeadDim;
  if (!kernel_cache.uses_hopper() || !has_kernel || tokens_in(batch) == std::ssize(batch)) return false;
  const std::size_t page_bytes = unpacked_page_bytes(shape);
  return page_bytes == 0 || flash_pages(batch, shape).seen.size() * page_bytes <= kMostUnpackedBytes;
}

FlashPlan::FlashPlan(KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape,
                     std::shared_ptr<const gpu::DeviceBuffer>& scratch)
    : kernel_cache_(&kernel_cache), shape_(shape), tokens_(tokens_in(batch)) {
  AttentionShape expanded = shape;
  if (shape.is_latent()) expanded.kv_heads = shape.heads;
  const FlashTasks flash = flash_tasks(batch, expanded, kernel_cache.device().sm_count);
  blocks_ = flash.blocks;
  tasks_ = gpu::DeviceBuffer(flash.tasks);
  if (unpacked_page_bytes(shape) == 0) return;
  const FlashPages pages = flash_pages(batch, shape);
  unpacked_count_ = static_cast<int>(pages.seen.size());
  unpacked_pages_ = gpu::DeviceBuffer(pages.seen);
  page_table_ = gpu::DeviceBuffer(pages.table);
  reserve_scratch(scratch, unpacked_count_ * unpacked_page_bytes(shape));
  scratch_ = scratch;
}

Operation FlashPlan::unpack(const kernels::AttentionOperands& operands, void* first, void* second) const {
  constexpr int kBlocksPerLatentPage = 6;
  return launch_of("attention", kernel_cache_->get(kernels::kUnpackPages, shape_.is_latent() ? "split" : "widen"),
                   {"STG.E.128"},
                   {.grid = grid_of(unpacked_count_, shape_.is_latent() ? kBlocksPerLatentPage : shape_.kv_heads),
                    .block = grid_of(kernels::kUnpackThreads)},
                   kernels::UnpackPagesParams{unpacked_pages_.data<int>(), operands.keys, operands.values,
                                              static_cast<std::uint16_t*>(first), static_cast<std::uint16_t*>(second)});
}

void FlashPlan::add(Operations& operations, kernels::AttentionOperands operands, std::size_t cache_bytes,
                    const ExpandLatent& expand) const {
  constexpr std::uint64_t kWidth = kernels::kFlashHeadDim;
  const bool is_latent = shape_.is_latent();
  if (scratch_) operands.page_table = page_table_.data<int>();
  kernels::FlashParams params{
      .queries = flash_map(operands.queries, std::uint64_t{1} * shape_.heads * kernels::flash_key_dim(is_latent),
                           tokens_, kernels::kFlashTile),
      .operands = operands,
      .tasks = tasks_.data<kernels::FlashTask>()};
  if (is_latent) {
    const std::size_t rows = std::size_t{kernels::kPageTokens} * unpacked_count_;
    void* rotated = scratch_->data(rows * sizeof(std::uint16_t) * kernels::kLatentRank);
    void* expanded = scratch_->data(rows * kernels::kLatentRowBytes);
    operations.push_back(unpack(operands, scratch_->data(), rotated));
    expand(scratch_->data(), static_cast<int>(rows), expanded);
    params.keys = params.values = flash_map(expanded, 2 * kWidth * shape_.heads, rows, kernels::kPageTokens);
    params.rotated_keys = flash_map(rotated, kernels::kLatentRopeDim, rows, kernels::kPageTokens);
  } else {
    const void* keys = operands.keys;
    const void* values = operands.values;
    if (scratch_) {
      cache_bytes = unpacked_count_ * unpacked_page_bytes(shape_) / 2;
      operations.push_back(unpack(operands, scratch_->data(), scratch_->data(cache_bytes)));
      keys = scratch_->data();
      values = scratch_->data(cache_bytes);
    }
    params.keys = flash_map(keys, kWidth, cache_bytes / sizeof(std::uint16_t) / kWidth, kernels::kPageTokens);
    params.values = flash_map(values, kWidth, cache_bytes / sizeof(std::uint16_t) / kWidth, kernels::kPageTokens);
  }
  const gpu::LaunchShape shape{.grid = grid_of(blocks_),
                               .block = grid_of(kernels::kFlashThreads),
                               .shared_bytes = static_cast<std::size_t>(kernels::flash_shared_bytes(is_latent))};
  operations.push_back(launch_of("attention", kernel_cache_->get(kernels::kFlashAttention, is_latent ? "_latent" : ""),
                                 {"HGMMA.64x128x16.F32.BF16", "UTMALDG.2D"}, shape, params));
}

}  // namespace assay::engine
