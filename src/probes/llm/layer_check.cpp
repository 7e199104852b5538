#include "probes/llm/layer_check.hpp"

#include <algorithm>
#include <stdexcept>

#include "gpu/fill.hpp"
#include "model/shard/stated_routing.hpp"
#include "reference/float_formats.hpp"

namespace assay::probes {
namespace {

// In FP8 a tiny difference can round an activation the other way, which moves it by up to an eighth.
double early_tolerance(const model::LayerShard& shard) {
  return shard.has_fp8_cache() ? 0.06 : shard.is_fp8() ? 0.02 : 0.01;
}
double late_tolerance(const model::LayerShard& shard) { return shard.is_fp8() || shard.has_fp8_cache() ? 0.08 : 0.02; }

reference::LayerToken token_on_gpu(const engine::LayerStack& stack, int layer, const gpu::DeviceBuffer& input,
                                   int token) {
  const model::LayerShard& shard = stack.shard();
  reference::LayerToken result{read_row(input, kernels::Element::bf16, token, shard.hidden)};
  if (shard.has_experts(layer)) {
    const std::size_t slots = shard.model.experts().per_token;
    result.experts = stack.experts().chosen().download<int>(slots, sizeof(int) * slots * token);
    if (const auto skew = shard.options.routing_skew) {
      result.allowed_experts =
          model::StatedRouting(shard.model.experts(), *skew)
              .experts_of(model::StatedRouting::draw_of(static_cast<int>(layer % shard.model.layers.size()), token));
    }
  }
  return result;
}

std::vector<float> newest_in_cache(const reference::LayerToken& token, std::vector<float> reference::CachedHead::* part,
                                   int head_dim) {
  std::vector<float> values;
  for (const reference::CachedHead& head : token.past)
    values.insert(values.end(), (head.*part).end() - head_dim, (head.*part).end());
  return values;
}

std::vector<float> change_from(const std::vector<float>& input, std::vector<float> output) {
  std::ranges::transform(output, input, output.begin(), std::minus{});
  return output;
}

void fill_bf16(engine::KernelCache& kernel_cache, const gpu::DeviceBuffer& buffer, std::uint32_t key, int width) {
  const auto rows = static_cast<int>(buffer.size_bytes() / sizeof(std::uint16_t) / width);
  engine::fill_synthetic(kernel_cache, buffer.data(),
                         {.key = key, .rows = rows, .columns = width, .all_rows = rows, .all_columns = width});
}

// `of_token` gives the error of the i-th token checked.
template <class OfToken>
LayerError worst_error(const char* quantity, double tolerance, std::size_t count, OfToken of_token) {
  LayerError worst{quantity, 0, tolerance};
  for (std::size_t i = 0; i < count; ++i) worst.error = std::max(worst.error, of_token(i));
  return worst;
}

std::vector<LayerError> feed_forward_errors(const engine::LayerStack& stack, int layer, const gpu::DeviceBuffer& output,
                                            const std::vector<int>& tokens,
                                            const std::vector<reference::LayerToken>& given,
                                            const std::vector<reference::LayerResult>& expected) {
  const model::LayerShard& shard = stack.shard();
  const bool has_experts = shard.has_experts(layer);
  const gpu::DeviceBuffer& activation = has_experts ? stack.experts().activation() : stack.activation();
  const std::size_t width = has_experts ? shard.model.experts().per_token * shard.expert_ffn : shard.ffn;
  std::vector<LayerError> errors;
  // Logits have a deviation of 1, and two may each be off by a few times the error of their input.
  if (has_experts) {
    errors.push_back(worst_error("routing", 3 * late_tolerance(shard), tokens.size(),
                                 [&](std::size_t i) { return expected[i].routing_shortfall; }));
  }
  errors.push_back(worst_error("activation", late_tolerance(shard), tokens.size(), [&](std::size_t i) {
    std::vector<float> found = read_row(activation, shard.weights, tokens[i], width);
    for (std::size_t slot = 0; slot < given[i].experts.size(); ++slot) {
      if (!shard.owns_expert(given[i].experts[slot]))
        std::fill_n(&found[slot * shard.expert_ffn], shard.expert_ffn, 0.0F);
    }
    return reference::relative_error(found, expected[i].activation);
  }));
  // The update is judged, since the residual would hide an error; it bears the rounding of the whole stream.
  errors.push_back(worst_error("update", late_tolerance(shard) + 0.03, tokens.size(), [&](std::size_t i) {
    const std::vector<float> found = read_row(output, kernels::Element::bf16, tokens[i], shard.hidden);
    return reference::relative_error(change_from(given[i].input, found),
                                     change_from(given[i].input, expected[i].output));
  }));
  return errors;
}

}  // namespace

std::vector<ExpectedCode> expected_code(const engine::Operations& operations) {
  std::vector<ExpectedCode> code;
  for (const engine::Operation& operation : operations) {
    const auto is_same = [&](const ExpectedCode& known) { return known.kernel.name() == operation.kernel->name(); };
    if (operation.kernel && std::ranges::none_of(code, is_same))
      code.push_back({*operation.kernel, operation.mnemonics});
  }
  return code;
}

Fault fault_unless_all_finite(const gpu::Device& device, const gpu::DeviceBuffer& output) {
  if (gpu::count_non_finite(device, output.data(), output.size_bytes() / sizeof(std::uint16_t),
                            kernels::Element::bf16) == 0)
    return std::nullopt;
  return "some of the output is unwritten or not finite";
}

Fault first_fault(const std::vector<LayerError>& errors) {
  for (const LayerError& found : errors) {
    if (Fault fault = fault_unless_within(found.error, found.tolerance, "the layer's " + found.quantity)) return fault;
  }
  return std::nullopt;
}

void fill_input(engine::KernelCache& kernel_cache, const model::LayerShard& shard, const gpu::DeviceBuffer& input) {
  fill_bf16(kernel_cache, input, model::tensor_key(shard.seed, 0, model::LayerTensor::input), shard.hidden);
}

void fill_caches(engine::KernelCache& kernel_cache, const engine::LayerStack& stack) {
  const model::LayerShard& shard = stack.shard();
  for (const engine::Layer& layer : stack.layers()) {
    for (const auto& [buffer, tensor] : {std::pair(&layer.cache.keys, model::LayerTensor::cached_keys),
                                         {&layer.cache.values, model::LayerTensor::cached_values}}) {
      const std::uint32_t key = model::tensor_key(shard.seed, layer.index, tensor);
      if (buffer->size_bytes() == 0) continue;
      shard.has_fp8_cache() ? gpu::fill_normal(kernel_cache.device(), *buffer, kernels::Element::e4m3, key)
                            : fill_bf16(kernel_cache, *buffer, key, shard.key_dim());
    }
  }
  kernel_cache.device().synchronize();
}

std::vector<int> spread_tokens(int tokens, int most) {
  const int count = std::min(most, tokens);
  std::vector<int> spread(count);
  for (int i = 1; i < count; ++i) spread[i] = static_cast<int>(std::int64_t{tokens - 1} * i / (count - 1));
  return spread;
}

std::pair<const engine::Sequence*, int> locate_token(const engine::Batch& batch, int token) {
  for (const engine::Sequence& sequence : batch) {
    if (token < sequence.new_tokens) return {&sequence, sequence.cached_tokens + token};
    token -= sequence.new_tokens;
  }
  throw std::out_of_range("a token is past the end of its batch");
}

std::vector<float> read_row(const gpu::DeviceBuffer& buffer, kernels::Element type, std::size_t index,
                            std::size_t width) {
  const std::size_t row_bytes = width * kernels::element_bytes(type);
  std::vector<float> values = reference::decode_elements(type, buffer.download(row_bytes, index * row_bytes));
  if (type == kernels::Element::e4m3) {
    for (float& value : values) value /= kernels::kFp8ActivationScale;
  }
  return values;
}

reference::CachedHead read_cached_head(const engine::KvCache& cache, const engine::AttentionShape& shape,
                                       const engine::Sequence& sequence, int kv_head, int position) {
  const auto read = [&](const gpu::DeviceBuffer& buffer) {
    const std::size_t page_bytes = std::size_t{kernels::kPageTokens} * shape.key_bytes();
    std::vector<float> values;
    for (int i = 0; i < engine::pages_for(position + 1); ++i) {
      const std::vector<float> page = reference::decode_elements(
          shape.cache, buffer.download(page_bytes, (sequence.pages[i] * shape.kv_heads + kv_head) * page_bytes));
      values.insert(values.end(), page.begin(), page.end());
    }
    values.resize(static_cast<std::size_t>(position + 1) * shape.key_dim());
    return values;
  };
  return {read(cache.keys), read(shape.is_latent() ? cache.keys : cache.values)};
}

std::vector<LayerError> check_layer(const engine::LayerStack& stack, std::size_t layer, const engine::Batch& batch,
                                    const gpu::DeviceBuffer& input, const gpu::DeviceBuffer& output,
                                    const std::vector<int>& tokens) {
  const model::LayerShard& shard = stack.shard();
  const engine::Layer& checked = stack.layers().at(layer);
  std::vector<reference::LayerToken> given;
  for (const int token : tokens) {
    const auto [sequence, position] = locate_token(batch, token);
    reference::LayerToken& own = given.emplace_back(token_on_gpu(stack, checked.index, input, token));
    own.position = position;
    own.attention = read_row(stack.attention(), shard.weights, token, shard.attention_width());
    // The cache holds the token itself too, which the reference ignores.
    for (int head = 0; head < shard.kv_heads; ++head)
      own.past.push_back(
          read_cached_head(checked.cache, engine::attention_shape(shard, checked.index), *sequence, head, position));
  }
  const std::vector<reference::LayerResult> expected = reference::run_layer(shard, checked.index, given);
  std::vector<LayerError> errors = {
      worst_error("keys", early_tolerance(shard), tokens.size(),
                  [&](std::size_t i) {
                    return reference::relative_error(
                        newest_in_cache(given[i], &reference::CachedHead::keys, shard.key_dim()), expected[i].keys);
                  }),
      worst_error("values", early_tolerance(shard), tokens.size(),
                  [&](std::size_t i) {
                    return reference::relative_error(
                        newest_in_cache(given[i], &reference::CachedHead::values, shard.key_dim()), expected[i].values);
                  }),
      worst_error("attention", late_tolerance(shard), tokens.size(),
                  [&](std::size_t i) { return reference::relative_error(given[i].attention, expected[i].attention); })};
  const std::vector<LayerError> later = feed_forward_errors(stack, checked.index, output, tokens, given, expected);
  errors.insert(errors.end(), later.begin(), later.end());
  return errors;
}

std::vector<LayerError> check_feed_forward(const engine::LayerStack& stack, std::size_t layer,
                                           const gpu::DeviceBuffer& input, const gpu::DeviceBuffer& output,
                                           const std::vector<int>& tokens) {
  const int index = stack.layers().at(layer).index;
  std::vector<reference::LayerToken> given(tokens.size());
  std::ranges::transform(tokens, given.begin(), [&](int token) { return token_on_gpu(stack, index, input, token); });
  return feed_forward_errors(stack, index, output, tokens, given,
                             reference::run_feed_forward(stack.shard(), index, given));
}

}  // namespace assay::probes
