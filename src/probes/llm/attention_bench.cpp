#include "probes/llm/attention_bench.hpp"

#include <algorithm>
#include <numeric>

#include "gpu/fill.hpp"
#include "kernels/common/random.hpp"
#include "probes/llm/layer_check.hpp"
#include "reference/float_formats.hpp"

namespace assay::probes {

int scatter_pages(engine::Batch& batch) {
  int count = 0;
  for (const engine::Sequence& sequence : batch) count += engine::pages_for(sequence.context_tokens());
  std::vector<int> pages(count);
  std::iota(pages.begin(), pages.end(), 0);
  std::ranges::sort(pages, {}, [](int page) { return kernels::random_bits(9, page); });
  auto next = pages.begin();
  for (engine::Sequence& sequence : batch) {
    sequence.pages.assign(next, next + engine::pages_for(sequence.context_tokens()));
    next += std::ssize(sequence.pages);
  }
  return count;
}

record::Work attention_work(const model::LayerShard& shard, const engine::Batch& batch) {
  const auto work_of = [&](const auto& lower) {
    std::vector<model::Sequences> lowered(batch.size());
    std::ranges::transform(batch, lowered.begin(), lower);
    return shard.work(lowered, [](const model::Operation& operation) { return operation.role == model::Role::attend; });
  };
  // The kernel reads the new tokens' keys and values from the cache too, which the list counts as activations.
  return {.flop = work_of([](const engine::Sequence& sequence) {
                    return model::Sequences{1, sequence.new_tokens > 1 ? model::Phase::prefill : model::Phase::decode,
                                            1.0 * sequence.cached_tokens, 1.0 * sequence.new_tokens};
                  }).flop,
          .bytes = work_of([](const engine::Sequence& sequence) {
                     return model::Sequences{.cached_tokens = 1.0 * sequence.context_tokens()};
                   }).cache_bytes};
}

AttentionBench::AttentionBench(const gpu::Device& device, const engine::AttentionShape& shape,
                               engine::KernelSet kernels, engine::Batch batch, int caches)
    : kernel_cache_(device, kernels),
      shape_(shape),
      batch_(std::move(batch)),
      queries_(sizeof(std::uint16_t) * engine::tokens_in(batch_) * shape.heads * shape.head_dim),
      output_(queries_.size_bytes()),
      plans_(caches) {
  const int pages = scatter_pages(batch_);
  std::shared_ptr<const gpu::DeviceBuffer> scratch;
  const engine::AttentionPlan plan(kernel_cache_, batch_, shape, scratch);
  std::uint64_t seed = 1;
  gpu::fill_normal(device, queries_, kernels::Element::bf16, seed++);
  for (engine::Operations& operations : plans_) {
    const engine::KvCache& cache = caches_.emplace_back(pages, shape);
    gpu::fill_normal(device, cache.keys, shape.cache, seed++);
    gpu::fill_normal(device, cache.values, shape.cache, seed++);
    plan.add(operations, queries_.data<std::uint16_t>(), cache, {output_.data(), false});
  }
  // Decode fetches old pages before it waits for its predecessor, so the fills must be over.
  device.synchronize();
}

Trial AttentionBench::trial(const record::Work& work) const {
  const bool is_decode = engine::tokens_in(batch_) == std::ssize(batch_);
  const double stream_bytes = is_decode ? 0 : 2.0 * static_cast<double>(queries_.size_bytes());
  return {.work = {.flop = work.flop, .bytes = work.bytes + stream_bytes},
          .reset = [this] { output_.poison(); },
          .enqueue = [this](int call) { engine::enqueue_all(plans_[call % plans_.size()]); },
          .check = [this] { return check(); },
          .code = expected_code(plans_[0])};
}

// Every value must have been written. Each token that is checked takes the next KV head, with all of its query heads.
Fault AttentionBench::check() const {
  constexpr int kChecks = 16;
  constexpr double kTolerance = 0.01;
  if (Fault fault = fault_unless_all_finite(kernel_cache_.device(), output_)) return fault;
  const std::vector<int> tokens = spread_tokens(engine::tokens_in(batch_), kChecks);
  const int group = shape_.heads / shape_.kv_heads;
  double error = 0;
  for (int i = 0; i < std::max<int>(std::ssize(tokens), std::min(shape_.kv_heads, kChecks)); ++i) {
    const int token = tokens[i % tokens.size()];
    const int kv_head = i % shape_.kv_heads;
    const auto [sequence, position] = locate_token(batch_, token);
    const reference::CachedHead cached = read_cached_head(caches_.back(), shape_, *sequence, kv_head, position);
    for (int head = kv_head * group; head < (kv_head + 1) * group; ++head) {
      const auto read = [&](const gpu::DeviceBuffer& buffer) {
        return read_row(buffer, kernels::Element::bf16, static_cast<std::size_t>(token) * shape_.heads + head,
                        shape_.head_dim);
      };
      error = std::max(error, reference::relative_error(
                                  read(output_), reference::attend(read(queries_), cached, shape_.window_tokens)));
    }
  }
  return fault_unless_within(error, kTolerance, "a head's attention");
}

}  // namespace assay::probes
