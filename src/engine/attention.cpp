#include "engine/attention.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "gpu/tensor_map.hpp"

namespace assay::engine {
namespace {

constexpr int kAttentionThreads = 32 * kernels::kAttentionWarps;

kernels::TensorMap decode_map(const gpu::Device& device, const gpu::DeviceBuffer& cache, const AttentionShape& shape) {
  constexpr std::uint32_t kSwizzledValues = 64;
  // Pairs of lines gain an H100 half a percent, but hold faster memory to about this rate.
  constexpr double kMostPairedBytesPerS = 4.2e12;
  const std::uint64_t key_bytes = shape.key_bytes();
  const std::uint32_t chunks = shape.head_dim / kSwizzledValues;
  return gpu::make_tensor_map(
      {.data = cache.data(),
       .extents = {kSwizzledValues, cache.size_bytes() / key_bytes, chunks},
       .strides_bytes = {key_bytes, sizeof(std::uint16_t) * kSwizzledValues},
       .box = {kSwizzledValues, kernels::kDecodeWarpKeys, chunks},
       .fetches_line_pairs = device.pin_bandwidth().value_or(kMostPairedBytesPerS) < kMostPairedBytesPerS});
}

bool suits_hopper_decode(const AttentionShape& shape) {
  return !shape.is_latent() && shape.cache == kernels::Element::bf16 &&
         std::has_single_bit(static_cast<unsigned>(shape.head_dim)) &&
         shape.heads <= kernels::kHopperDecodeMaxGroup * shape.kv_heads;
}

}  // namespace

template <class Item>
struct DeviceList {
  DeviceList() = default;
  explicit DeviceList(const std::vector<Item>& items)
      : size(static_cast<int>(items.size())), buffer(items.empty() ? gpu::DeviceBuffer() : gpu::DeviceBuffer(items)) {}

  const Item* data() const { return buffer.data<Item>(); }

  int size = 0;
  gpu::DeviceBuffer buffer;
};

KvCache::KvCache(int pages, const AttentionShape& shape)
    : keys(std::size_t{kernels::kPageTokens} * pages * shape.kv_heads * shape.key_bytes()) {
  keys.clear();
  if (shape.is_latent()) return;
  values = gpu::DeviceBuffer(keys.size_bytes());
  values.clear();
}

AttentionShape attention_shape(const model::LayerShard& shard, int layer) {
  return {shard.heads,
          shard.kv_heads,
          shard.head_dim,
          shard.window_tokens(layer),
          shard.options.cache,
          shard.latent() != nullptr ? static_cast<int>(shard.latent()->head_dim) : 0,
          shard.latent() != nullptr ? static_cast<int>(shard.latent()->value_dim) : 0};
}

struct AttentionPlan::Tables {
  DeviceList<int> pages;
  DeviceList<kernels::AttentionTask> decodes;
  DeviceList<kernels::AttentionMerge> merges;
  DeviceList<kernels::AttentionTask> prefills;
  std::optional<FlashPlan> flash;
  int decode_stages = 0;
  int decode_splits = 1;
  int prefill_stages = 0;
  std::size_t partial_sums_bytes = 0;  // The scales follow them in the scratch.
  std::shared_ptr<const gpu::DeviceBuffer> scratch;
};

AttentionPlan::AttentionPlan(KernelCache& kernel_cache, const Batch& batch, const AttentionShape& shape,
                             std::shared_ptr<const gpu::DeviceBuffer>& scratch)
    : kernel_cache_(&kernel_cache),
      shape_(shape),
      tokens_(tokens_in(batch)),
      has_only_decodes_(tokens_ == std::ssize(batch)),
      uses_hopper_decode_(kernel_cache.uses_hopper() && suits_hopper_decode(shape)) {
  const int sm_count = kernel_cache.device().sm_count;
  const bool uses_flash = FlashPlan::suits(kernel_cache, batch, shape);
  const DecodeTasks decode =
      decode_tasks(batch, shape, sm_count, uses_hopper_decode_ ? kernels::kHopperDecodeMaxSplits : 1);
  const PrefillTasks prefill = uses_flash ? PrefillTasks() : prefill_tasks(batch, shape);
  std::optional<FlashPlan> flash;
  if (uses_flash) flash.emplace(kernel_cache, batch, shape, scratch);
  const std::size_t value_bytes = sizeof(float) * decode.parts * shape.heads;
  reserve_scratch(scratch, value_bytes * (shape.head_dim + 2));
  tables_ = std::make_shared<const Tables>(Tables{.pages = DeviceList<int>(page_table_of(batch)),
                                                  .decodes = DeviceList<kernels::AttentionTask>(decode.tasks),
                                                  .merges = DeviceList<kernels::AttentionMerge>(decode.merges),
                                                  .prefills = DeviceList<kernels::AttentionTask>(prefill.tasks),
                                                  .flash = std::move(flash),
                                                  .decode_stages = decode.stages,
                                                  .decode_splits = decode.splits,
                                                  .prefill_stages = prefill.stages,
                                                  .partial_sums_bytes = value_bytes * shape.head_dim,
                                                  .scratch = scratch});
}

kernels::AttentionOperands AttentionPlan::operands_of(const std::uint16_t* queries, const KvCache& cache,
                                                      const kernels::Activations& output) const {
  return {.queries = queries,
          .keys = cache.keys.data<std::uint8_t>(),
          .values = cache.values.data<std::uint8_t>(),
          .output = output,
          .page_table = tables_->pages.data(),
          .heads = shape_.heads,
          .kv_heads = shape_.kv_heads,
          .head_dim = shape_.head_dim,
          .window_tokens = shape_.window_tokens,
          .score_scale = static_cast<float>(std::numbers::log2e /
                                            std::sqrt(shape_.is_latent() ? shape_.expanded_dim : shape_.head_dim))};
}

void AttentionPlan::add(Operations& operations, const std::uint16_t* queries, const KvCache& cache,
                        const kernels::Activations& output, const RopeQueries& rope) const {
  const kernels::AttentionOperands operands = operands_of(queries, cache, output);
  if (tables_->flash && !shape_.is_latent()) tables_->flash->add(operations, operands, cache.keys.size_bytes());
  if (tables_->prefills.size > 0) {
    operations.push_back(portable(
        "prefill", {.operands = operands, .tasks = tables_->prefills.data(), .stages = tables_->prefill_stages},
        tables_->prefills.size, rope));
  }
  // Decode fetches old pages early. It goes last, since a prompt of this batch may be writing a prefix that it shares.
  if (tables_->decodes.size > 0) {
    const kernels::AttentionParams params = decode_params(operands);
    operations.push_back(uses_hopper_decode_ ? hopper_decode(params, cache, {})
                                             : portable("decode", params, tables_->decodes.size, rope));
    add_merge(operations, params);
  }
  operations.back().tables = tables_;
}

void AttentionPlan::add(Operations& operations, const kernels::RopeParams& rope, std::shared_ptr<const void> places,
                        const KvCache& cache, const kernels::Activations& output) const {
  if (!uses_hopper_decode_ || !has_only_decodes_) {
    operations.push_back(rotation(rope));
    operations.back().tables = std::move(places);
    add(operations, rope.queries, cache, output);
    return;
  }
  const kernels::AttentionParams params = decode_params(operands_of(nullptr, cache, output));
  operations.push_back(hopper_decode(params, cache, rope));
  add_merge(operations, params);
  operations.back().tables = tables_;
}

bool AttentionPlan::has_absorbed_work() const { return tables_->decodes.size + tables_->prefills.size > 0; }
bool AttentionPlan::expands_prompts() const { return tables_->flash.has_value(); }

void AttentionPlan::add_expanded(Operations& operations, const std::uint16_t* queries, const KvCache& cache,
                                 const kernels::Activations& output, const ExpandLatent& expand) const {
  tables_->flash.value().add(operations, operands_of(queries, cache, output), cache.keys.size_bytes(), expand);
  operations.back().tables = tables_;
}

Operation AttentionPlan::rotation(const kernels::RopeParams& rope) const {
  const int lanes = (shape_.heads + 2 * shape_.kv_heads) * shape_.head_dim / 16;
  const int threads = std::min(kernels::kRowwiseThreads, kernels::ceil_div(lanes, 32) * 32);
  return launch_of("rope and cache", kernel_cache_->get(kernels::kRope), {"LDG.E.128", "STG.E.128"},
                   {.grid = grid_of(tokens_, kernels::ceil_div(lanes, threads)), .block = grid_of(threads)}, rope);
}

Operation AttentionPlan::hopper_decode(const kernels::AttentionParams& params, const KvCache& cache,
                                       const kernels::RopeParams& rope) const {
  const int splits = tables_->decode_splits;
  const int stage_bytes = 2 * kernels::kPageTokens * shape_.key_bytes();
  kernels::HopperDecodeParams hopper{decode_map(kernel_cache_->device(), cache.keys, shape_),
                                     decode_map(kernel_cache_->device(), cache.values, shape_), params, rope, splits};
  hopper.attention.stages = std::min(kernels::kHopperDecodeRingBytes / stage_bytes, kernels::kHopperDecodeMaxStages);
  const gpu::LaunchShape shape{.grid = grid_of(tables_->decodes.size * shape_.kv_heads * splits),
                               .block = grid_of(kAttentionThreads),
                               .shared_bytes = kernels::kHopperDecodeRingBytes,
                               .cluster = grid_of(splits)};
  return launch_of("attention", kernel_cache_->get(kernels::kHopperDecode, std::to_string(shape_.head_dim)),
                   {"HMMA.16816.F32.BF16", "UTMALDG.3D"}, shape, hopper);
}

Operation AttentionPlan::portable(std::string_view phase, const kernels::AttentionParams& params, int tasks,
                                  const RopeQueries& rope) const {
  const std::vector<std::string> mnemonics = {"HMMA.16816.F32.BF16", "LDGSTS"};
  gpu::LaunchShape shape{.grid = grid_of(tasks * shape_.kv_heads), .block = grid_of(kAttentionThreads)};
  if (shape_.is_latent()) {
    shape.shared_bytes = kernels::kLatentSharedBytes;
    return launch_of("attention", kernel_cache_->get(kernels::kLatentAttention), mnemonics, shape,
                     kernels::LatentAttentionParams{params, rope.values, rope.rotations, shape_.expanded_dim});
  }
  shape.shared_bytes = kernels::attention_shared_bytes(
      shape_.head_dim, params.stages * kernels::attention_stage_bytes(shape_.key_bytes()));
  const std::string variant =
      fmt::format("{}_{}{}", phase, shape_.head_dim, shape_.cache == kernels::Element::e4m3 ? "_fp8" : "");
  return launch_of("attention", kernel_cache_->get(kernels::kPortableAttention, variant), mnemonics, shape, params);
}

kernels::AttentionParams AttentionPlan::decode_params(const kernels::AttentionOperands& operands) const {
  const Tables& tables = *tables_;
  kernels::AttentionParams params{.operands = operands,
                                  .tasks = tables.decodes.data(),
                                  .merges = tables.merges.data(),
                                  .stages = tables.decode_stages};
  if (tables.merges.size > 0) {
    params.partial_sums = tables.scratch->data<float>();
    params.partial_scales = tables.scratch->data<float>(tables.partial_sums_bytes);
  }
  return params;
}

void AttentionPlan::add_merge(Operations& operations, const kernels::AttentionParams& params) const {
  const Tables& tables = *tables_;
  if (tables.merges.size == 0) return;
  const int blocks_per_token = kernels::ceil_div(shape_.heads * shape_.head_dim / 4, kAttentionThreads);
  operations.push_back(
      launch_of("attention", kernel_cache_->get(kernels::kPortableAttention, "merge"), {"MUFU.EX2"},
                {.grid = grid_of(tables.merges.size, blocks_per_token), .block = grid_of(kAttentionThreads)}, params));
}

}  // namespace assay::engine
