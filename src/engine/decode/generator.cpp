#include "engine/decode/generator.hpp"

#include <algorithm>
#include <numeric>

#include "engine/decode/stream_layout.hpp"
#include "gpu/fill.hpp"
#include "kernels/common/random.hpp"

namespace assay::engine::decode {
namespace {

constexpr std::uint64_t kContextSeed = 6;
// Enough that attention picks out a few tokens of a long context, so that losing some would show.
constexpr float kSeededCacheDeviation = 2;

// Each checked step keeps its logits, and the others share one more row.
std::size_t logits_bytes_for(const kernels::decode::Dimensions& size, const model::decode::Request& request) {
  return sizeof(float) * size.vocab * (request.checked_steps + 1);
}

gpu::Kernel<kernels::decode::StepParams> choose_kernel(const gpu::Device& device, const DeviceModel& model,
                                                       Generator::Path path) {
  gpu::Kernel portable(device, kernels::decode::kDecodeStep, "_portable");
  if (!fits_shared_memory(device, portable, model.params().size, 0))
    throw gpu::Unsupported("this model's widest vector needs more shared memory than this GPU has");
  const bool has_ring_kernel = portable.cubin().target == "90" || portable.cubin().target == "100";
  if (path == Generator::Path::portable || !has_ring_kernel ||
      !fits_shared_memory(device, portable, model.params().size, model.largest_unit_bytes()))
    return portable;
  return {device, kernels::decode::kDecodeStep};
}

}  // namespace

Generator::Generator(const gpu::Device& device, const DeviceModel& model, model::decode::Request request, Path path)
    : size_(model.params().size),
      request_(std::move(request)),
      kernel_(choose_kernel(device, model, path)),
      state_(device, kernel_, model.params(), model.rope(), request_.cached_tokens + request_.steps,
             {.unit_bytes = uses_ring() ? model.largest_unit_bytes() : 0}),
      logits_(logits_bytes_for(size_, request_)) {
  // Rows past the newest token are read and given no weight, so they too must be finite.
  gpu::fill_normal(device, state_.cache(), kernels::Element::f16, kContextSeed, kSeededCacheDeviation);
  if (request_.cache_fill == model::decode::CacheFill::decoded) {
    enqueue_steps(0, request_.cached_tokens, context_tokens(request_.cached_tokens, size_.vocab));
  }
  poison_logits();
}

void Generator::enqueue() const { enqueue_steps(request_.cached_tokens, request_.steps, request_.prompt); }

void Generator::enqueue_steps(int first_position, int steps, std::span<const int> inputs) const {
  state_.restart();
  for (int step = 0; step < steps; ++step) {
    kernels::decode::StepParams params = state_.params_at(step, first_position + step);
    if (step < std::ssize(inputs)) params.token = inputs[step];
    params.logits =
        logits_.data<float>() + static_cast<std::size_t>(std::min(step, request_.checked_steps)) * size_.vocab;
    kernel_.launch(state_.launch_shape(), params);
  }
}

model::decode::Generation Generator::result() const {
  const kernels::decode::Dimensions& size = size_;
  const gpu::DeviceBuffer& cache = state_.cache();
  const std::size_t planes = std::size_t{2} * size.layers * size.kv_heads;
  const std::size_t kept = static_cast<std::size_t>(request_.cached_tokens) * size.head_dim;
  model::decode::Generation generation{
      .choices = choices(),
      .logits = logits_.download<float>(static_cast<std::size_t>(request_.checked_steps) * size.vocab),
      .cache = std::vector<std::uint16_t>(planes * kept)};
  for (std::size_t plane = 0; plane < planes && kept > 0; ++plane) {
    cache.read(&generation.cache[plane * kept], kept * sizeof(std::uint16_t), plane * (cache.size_bytes() / planes));
  }
  return generation;
}

// The first block's clock serves, since it has a share of everything but the qkv phase, which the last block has.
std::array<double, kernels::decode::kOperations> Generator::time_shares() const {
  const std::vector<kernels::decode::BlockProfile> profiles = state_.profiles();
  const auto& [qkv, attention, output, gate_up, down, head] = profiles.front().of;
  const auto qkv_cycles =
      static_cast<double>(profiles.back().of[static_cast<int>(kernels::decode::Operation::qkv)].working);
  const auto between_layers = static_cast<double>(qkv.waiting + qkv.working + attention.waiting + head.waiting);
  std::array<double, kernels::decode::kOperations> shares = {
      qkv_cycles,
      static_cast<double>(attention.working + output.waiting),
      static_cast<double>(output.working + gate_up.waiting),
      static_cast<double>(gate_up.working + down.waiting),
      static_cast<double>(down.working) + std::max(between_layers - qkv_cycles, 0.0),
      static_cast<double>(head.working)};
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

std::vector<int> context_tokens(int count, int vocab) {
  std::vector<int> tokens(count);
  for (int i = 0; i < count; ++i) tokens[i] = static_cast<int>(kernels::random_bits(kContextSeed, i) % vocab);
  return tokens;
}

std::size_t device_bytes_needed(const model::decode::Model& model, const model::decode::Request& request) {
  constexpr std::size_t kLoadingAndSmallBuffers = std::size_t{128} << 20;
  const kernels::decode::Dimensions size = dimensions_of(model.shape);
  const int context = request.cached_tokens + request.steps;
  return lay_out_streams(model, 1).size_bytes + cache_bytes_for(size, context) + logits_bytes_for(size, request) +
         sizeof(float) * size.head_dim * context + kLoadingAndSmallBuffers;
}

}  // namespace assay::engine::decode
