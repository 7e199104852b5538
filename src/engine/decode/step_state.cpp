#include "engine/decode/step_state.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay::engine::decode {
namespace {

using kernels::decode::kChunkBytes;

int cache_tokens_for(int context_tokens) {
  return kernels::ceil_div(context_tokens, kernels::decode::kCacheBlockTokens) * kernels::decode::kCacheBlockTokens;
}

// Staged inputs and attention's results take turns in it.
unsigned workspace_bytes_for(const kernels::decode::Dimensions& size) {
  const std::size_t staged =
      kernels::ceil_div(std::max({size.hidden, size.query_size(), size.ffn}), 2 * kernels::decode::kUnitColumns) * 2 *
      sizeof(kernels::decode::StagedInput);
  const std::size_t attention = sizeof(float) * kernels::decode::kAttentionWarps * kernels::decode::kAttentionHeads *
                                kernels::decode::partial_floats(size.head_dim);
  return kernels::ceil_div<std::size_t>(std::max(staged, attention), 128) * 128;
}

// The shared memory that is left for the ring. Negative when not even the workspace fits.
std::int64_t spare_shared_bytes(const gpu::Device& device, const gpu::KernelCode& kernel,
                                const kernels::decode::Dimensions& size) {
  return static_cast<std::int64_t>(device.shared_bytes_per_block - kernel.resources().static_shared_bytes) -
         workspace_bytes_for(size);
}

// Weights that are fetched ahead must leave room for a layer's cache, of which each half of L2 may keep a copy.
double prefetch_room_bytes(const gpu::Device& device, std::size_t layer_cache_bytes) {
  constexpr double kMostShare = 0.4;
  constexpr double kLeastShare = 0.15;
  const auto l2_bytes = static_cast<double>(device.l2_bytes);
  return std::max(kMostShare * l2_bytes - 2 * static_cast<double>(layer_cache_bytes), kLeastShare * l2_bytes);
}

// The depths follow the block's share of the pins' bandwidth, so that they carry over from the cards that they were
// tuned on. Prefetches go a little slower than that share, which leaves DRAM's queues short.
kernels::decode::RingShape ring_shape(const gpu::Device& device, const RingTuning& tuning, std::size_t spare_bytes,
                                      std::size_t layer_cache_bytes) {
  const unsigned chunk_bytes = tuning.chunk_bytes;
  constexpr unsigned kLeastInFlightBytes = 48 << 10;
  constexpr double kPrefetchPace = 0.9;
  constexpr double kUsualBytesPerSmPerS = 25e9;
  const double bytes_per_s = device.pin_bandwidth().value_or(kUsualBytesPerSmPerS * device.sm_count) / device.sm_count;
  const auto whole_chunks = [&](double bytes) {
    return static_cast<unsigned>(std::lround(bytes / chunk_bytes)) * chunk_bytes;
  };
  const auto overhang_bytes = static_cast<unsigned>(2 * tuning.unit_bytes);
  return {
      .chunk_bytes = chunk_bytes,
      .size_bytes = std::min<unsigned>((spare_bytes - overhang_bytes) / chunk_bytes, kernels::decode::kMaxRingChunks) *
                    chunk_bytes,
      .overhang_bytes = overhang_bytes,
      .in_flight_bytes = std::max(whole_chunks(tuning.in_flight_s * bytes_per_s), kLeastInFlightBytes),
      .prefetch_bytes =
          !tuning.prefetches ? 0 : whole_chunks(prefetch_room_bytes(device, layer_cache_bytes) / device.sm_count),
      .prefetch_cycles = static_cast<unsigned>(chunk_bytes / (kPrefetchPace * bytes_per_s) * device.sm_clock_max_hz)};
}

// A context that one thread block's warps cover at once is not split, which saves an exchange.
int choose_splits(const gpu::Device& device, const kernels::decode::Dimensions& size, int cache_tokens) {
  const int cache_blocks = cache_tokens / kernels::decode::kCacheBlockTokens;
  return std::clamp(
      device.sm_count / (size.kv_heads * kernels::decode::head_sets(size)), 1,
      std::min(kernels::decode::kMaxSplits, kernels::ceil_div(cache_blocks, kernels::decode::kAttentionWarps)));
}

std::vector<float> paired_rotations(const model::decode::Rope& rope, int positions) {
  std::vector<float> table;
  for (int position = 0; position < positions; ++position) {
    for (const double frequency : rope.frequencies) {
      table.push_back(static_cast<float>(rope.magnitude * std::cos(position * frequency)));
      table.push_back(static_cast<float>(rope.magnitude * std::sin(position * frequency)));
    }
  }
  return table;
}

gpu::DeviceBuffer allocate_exchanges(const kernels::decode::Dimensions& size, kernels::decode::Exchanges& exchanges) {
  const std::pair<float**, int> vectors[] = {
      {&exchanges.layer_input, size.hidden},
      {&exchanges.qkv, size.qkv_size()},
      {&exchanges.partials, size.heads * kernels::decode::kMaxSplits * kernels::decode::partial_floats(size.head_dim)},
      {&exchanges.attended, size.query_size()},
      {&exchanges.ffn_input, size.hidden},
      {&exchanges.activated, size.ffn},
      {&exchanges.head_input, size.hidden}};
  std::size_t floats = 0;
  for (const auto& [address, count] : vectors) floats += count;
  gpu::DeviceBuffer buffer(floats * sizeof(float));
  float* next = buffer.data<float>();
  for (const auto& [address, count] : vectors) *address = std::exchange(next, next + count);
  return buffer;
}

}  // namespace

bool fits_shared_memory(const gpu::Device& device, const gpu::KernelCode& kernel,
                        const kernels::decode::Dimensions& size, std::size_t ring_unit_bytes) {
  return std::cmp_greater_equal(spare_shared_bytes(device, kernel, size),
                                ring_unit_bytes > 0 ? 4 * (ring_unit_bytes + kChunkBytes) : 0);
}

std::size_t cache_bytes_for(const kernels::decode::Dimensions& size, int context_tokens) {
  return sizeof(std::uint16_t) * 2 * size.layers * size.kv_size() * cache_tokens_for(context_tokens);
}

StepState::StepState(const gpu::Device& device, const gpu::KernelCode& kernel, const kernels::decode::StepParams& model,
                     const model::decode::Rope& rope, int context_tokens, const RingTuning& ring)
    : device_(&device),
      params_(model),
      cache_(cache_bytes_for(params_.size, context_tokens)),
      rotations_(paired_rotations(rope, context_tokens)),
      exchanges_(allocate_exchanges(params_.size, params_.exchanges)),
      choices_((context_tokens + 1) * sizeof(unsigned long long)),
      profile_(device.sm_count * sizeof(kernels::decode::BlockProfile)) {
  params_.cache = cache_.data<std::uint16_t>();
  params_.cache_tokens = cache_tokens_for(context_tokens);
  params_.splits = choose_splits(device, params_.size, params_.cache_tokens);
  params_.token = -1;
  params_.choices = choices_.data<unsigned long long>() + 1;
  params_.profile = profile_.data<kernels::decode::BlockProfile>();
  params_.workspace_bytes = workspace_bytes_for(params_.size);
  if (ring.unit_bytes > 0) {
    params_.ring = ring_shape(device, ring, spare_shared_bytes(device, kernel, params_.size),
                              cache_.size_bytes() / params_.size.layers);
  }
  launch_ = {.grid = gpu::blocks(device.sm_count),
             .block = {static_cast<unsigned>(kernel.resources().most_threads)},
             .shared_bytes = params_.workspace_bytes + params_.ring.size_bytes + params_.ring.overhang_bytes,
             .cooperative = true};
}

void StepState::restart() const {
  for (const gpu::DeviceBuffer* buffer : {&exchanges_, &choices_, &profile_})
    device_->stream().fill(buffer->data(), 0, buffer->size_bytes());
}

kernels::decode::StepParams StepState::params_at(int step, int position) const {
  kernels::decode::StepParams params = params_;
  params.step = step;
  params.position = position;
  params.rotations = rotations_.data<float>() + position * params.size.head_dim;
  return params;
}

std::vector<int> StepState::choices(int steps) const {
  std::vector<int> tokens;
  for (const unsigned long long key : choices_.download<unsigned long long>(steps, sizeof(unsigned long long)))
    tokens.push_back(kernels::decode::token_of(key));
  return tokens;
}

}  // namespace assay::engine::decode
