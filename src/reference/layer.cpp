#include "reference/layer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>

#include "model/shard/stated_routing.hpp"
#include "reference/float_formats.hpp"
#include "reference/parallel.hpp"
#include "reference/routing.hpp"

namespace assay::reference {
namespace {

class LayerOracle {
 public:
  explicit LayerOracle(const LayerDefinition& layer) : layer_(layer) {}

  TokenRows multiply(const TokenRows& inputs, model::LayerTensor tensor,
                     std::optional<int> index = std::nullopt) const {
    return reference::multiply(inputs, layer_.matrix(tensor, index), layer_.norm_epsilon, layer_.inputs);
  }

  // SwiGLU's output and the network's: of one expert, or else of the dense or shared network.
  std::pair<TokenRows, TokenRows> feed_forward(const TokenRows& inputs, std::optional<int> expert) const {
    TokenRows activation = multiply(inputs, model::LayerTensor::gate, expert);
    const TokenRows up = multiply(inputs, model::LayerTensor::up, expert);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::ranges::transform(activation[i], up[i], activation[i].begin(),
                             [](float gate, float y) { return gate / (1 + std::exp(-gate)) * y; });
      round_as_input(activation[i]);
    }
    return {activation, multiply(activation, model::LayerTensor::down, expert)};
  }

  // Fills in the result's experts and activation, and gives their weighted sum. The router is never quantised.
  std::vector<float> mix_experts(const LayerToken& token, LayerResult& result) const {
    const model::LayerShard& shard = *layer_.expert_shard;
    const model::Experts& experts = shard.model.experts();
    std::vector<float> logits = multiply({token.input}, model::LayerTensor::router).front();
    logits.resize(experts.count);
    for (int expert = 0; !token.allowed_experts.empty() && expert < experts.count; ++expert)
      logits[expert] += std::ranges::count(token.allowed_experts, expert) > 0 ? 0 : model::kBarredLogit;
    result.experts = token.experts.empty() ? best_experts(shard.router(), logits, experts.per_token) : token.experts;
    result.routing_shortfall = routing_shortfall(shard.router(), logits, result.experts);
    result.activation.clear();
    std::vector<float> sum(shard.hidden);
    if (std::isinf(result.routing_shortfall)) return sum;
    const std::vector<double> weights = expert_weights(shard.router(), logits, result.experts);
    for (std::size_t slot = 0; slot < weights.size(); ++slot) {
      if (!shard.owns_expert(result.experts[slot])) {
        result.activation.resize(result.activation.size() + shard.expert_ffn);
        continue;
      }
      const auto [activation, output] = feed_forward({token.input}, result.experts[slot]);
      result.activation.insert(result.activation.end(), activation[0].begin(), activation[0].end());
      for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += static_cast<float>(weights[slot]) * output[0][i];
    }
    return sum;
  }

  void round_as_input(std::vector<float>& values) const {
    if (layer_.has_fp8_activations) round_to_fp8_activations(values);
  }

  void place_heads(std::span<float> heads, int position, const std::vector<float>& gains) const {
    for (std::size_t first = 0; first < heads.size(); first += layer_.head_dim) {
      const std::span<float> head = heads.subspan(first, layer_.head_dim);
      if (!gains.empty()) std::ranges::copy(rms_norm(head, layer_.norm_epsilon, 1, gains), head.begin());
      rotate_head(head, position, layer_.rope);
    }
  }

  void add_to_stream(TokenRows& stream, const TokenRows& update) const {
    for (std::size_t token = 0; token < stream.size(); ++token) {
      std::ranges::transform(stream[token], update[token], stream[token].begin(),
                             [&](float x, float y) { return round_to(layer_.stream, x + y); });
    }
  }

  // Cuts the cache off before this token, then adds it.
  void append(std::vector<CachedHead>& cache, int position, const LayerResult& token) const {
    cache.resize(layer_.kv_heads);
    const auto extend = [&](std::vector<float>& held, const float* head) {
      held.resize(static_cast<std::size_t>(position) * layer_.key_dim);
      held.insert(held.end(), head, head + layer_.key_dim);
    };
    for (int head = 0; head < layer_.kv_heads; ++head) {
      extend(cache[head].keys, token.keys.data() + head * layer_.head_dim);
      extend(cache[head].values, token.values.data() + head * layer_.head_dim);
    }
  }

  std::vector<float> attend_heads(std::span<const float> queries, const std::vector<CachedHead>& cache) const {
    const std::size_t size = layer_.key_dim;
    std::vector<float> output(queries.size());
    parallel_for(layer_.heads, [&](std::size_t head) {
      std::ranges::copy(attend(queries.subspan(head * size, size), cache[head / (layer_.heads / layer_.kv_heads)],
                               layer_.window_tokens),
                        &output[head * size]);
    });
    return output;
  }

  // Gives the queries, and fills in the keys and values as they go into the cache.
  TokenRows project_heads(const TokenRows& inputs, const std::vector<LayerToken>& tokens,
                          std::vector<LayerResult>& results) const {
    using enum model::LayerTensor;
    TokenRows queries = multiply(inputs, query);
    const TokenRows keys = multiply(inputs, key);
    const TokenRows values = multiply(inputs, value);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      results[i] = {.keys = keys[i], .values = values[i]};
      place_heads(queries[i], tokens[i].position, layer_.query_gains);
      place_heads(results[i].keys, tokens[i].position, layer_.key_gains);
      for (std::vector<float>* cached : {&results[i].keys, &results[i].values}) {
        for (float& each : *cached) each = round_to(layer_.cache, each);
      }
    }
    return queries;
  }

  // The same for latent attention. q . (U c) = (U^T q) . c, so the queries are taken into the latent space, and the
  // cached row stands for both key and value.
  TokenRows project_latent(const TokenRows& inputs, const std::vector<LayerToken>& tokens,
                           std::vector<LayerResult>& results) const {
    using enum model::LayerTensor;
    const model::LatentAttention& latent = *layer_.latent;
    const TokenRows expanded = multiply(latent.q_rank > 0 ? multiply(inputs, query_down) : inputs, query);
    const TokenRows compressed = multiply(inputs, latent_down);
    const auto add_rotated = [&](std::vector<float>& to, std::span<const float> from, std::size_t token) {
      std::ranges::copy(from.last(latent.rope_dim), std::back_inserter(to));
      rotate_head(std::span(to).last(latent.rope_dim), tokens[token].position, layer_.rope);
    };
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      results[i].keys =
          rms_norm(std::span(compressed[i]).first(layer_.head_dim), layer_.norm_epsilon, 1, layer_.key_gains);
      add_rotated(results[i].keys, compressed[i], i);
      results[i].values = results[i].keys;
    }
    TokenRows queries(tokens.size());
    for (int head = 0; head < layer_.heads; ++head) {
      const TokenRows own = head_of(expanded, head, latent.head_dim);
      const TokenRows absorbed = multiply(own, key_up, head);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        std::ranges::copy(absorbed[i], std::back_inserter(queries[i]));
        add_rotated(queries[i], own[i], i);
      }
    }
    // Scores are scaled by the size of an expanded head, and attend() takes that of the cached row.
    const auto rescale = static_cast<float>(std::sqrt(1.0 * layer_.key_dim / static_cast<double>(latent.head_dim)));
    for (std::vector<float>& row : queries) {
      for (float& each : row) each *= rescale;
    }
    return queries;
  }

  TokenRows expand_values(const TokenRows& attention) const {
    TokenRows expanded(attention.size());
    for (int head = 0; head < layer_.heads; ++head) {
      const TokenRows own = multiply(head_of(attention, head, layer_.key_dim), model::LayerTensor::value_up, head);
      for (std::size_t i = 0; i < own.size(); ++i) std::ranges::copy(own[i], std::back_inserter(expanded[i]));
    }
    return expanded;
  }

 private:
  static TokenRows head_of(const TokenRows& rows, int head, std::int64_t size) {
    TokenRows own;
    for (const std::vector<float>& row : rows)
      own.emplace_back(row.begin() + head * size, row.begin() + (head + 1) * size);
    return own;
  }

  const LayerDefinition& layer_;
};

}  // namespace

void rotate_head(std::span<float> head, int position, const model::decode::Rope& rope) {
  const std::size_t pairs = rope.frequencies.size();
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    const double cosine = rope.magnitude * std::cos(position * rope.frequencies[pair]);
    const double sine = rope.magnitude * std::sin(position * rope.frequencies[pair]);
    float& first = head[rope.rotates_halves ? pair : 2 * pair];
    float& second = head[rope.rotates_halves ? pair + pairs : 2 * pair + 1];
    const double turned = first * sine + second * cosine;
    first = static_cast<float>(first * cosine - second * sine);
    second = static_cast<float>(turned);
  }
}

std::vector<float> attend(std::span<const float> query, const CachedHead& cache, int window_tokens) {
  const std::size_t size = query.size();
  const std::size_t tokens = cache.keys.size() / size;
  const std::size_t first = tokens - std::min<std::size_t>(tokens, window_tokens);
  std::vector<double> scores(tokens - first);
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i] = dot_product(query.data(), &cache.keys[(first + i) * size], size) / std::sqrt(size);
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  // Runs of a fixed length, which the compiler keeps in vectors.
  constexpr std::size_t kRun = 8;
  std::vector<float> output(size);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const auto share = static_cast<float>(scores[i] / total);
    for (std::size_t column = 0; column < size; column += kRun) {
      std::array<float, kRun> values{};
      std::copy_n(&cache.values[(first + i) * size + column], kRun, values.begin());
      for (std::size_t j = 0; j < kRun; ++j) output[column + j] += share * values[j];
    }
  }
  return output;
}

std::vector<LayerResult> run_layer(const LayerDefinition& layer, const std::vector<LayerToken>& tokens) {
  const LayerOracle oracle(layer);
  TokenRows stream(tokens.size());
  std::ranges::transform(tokens, stream.begin(), &LayerToken::input);
  std::vector<LayerResult> results(tokens.size());
  const bool is_latent = layer.latent != nullptr;
  const TokenRows queries =
      is_latent ? oracle.project_latent(stream, tokens, results) : oracle.project_heads(stream, tokens, results);
  TokenRows attention(tokens.size());
  std::vector<CachedHead> cache;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].past.empty()) cache = tokens[i].past;
    oracle.append(cache, tokens[i].position, results[i]);
    attention[i] = oracle.attend_heads(queries[i], cache);
  }
  if (is_latent) attention = oracle.expand_values(attention);
  for (std::vector<float>& row : attention) oracle.round_as_input(row);
  TokenRows projected = attention;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].attention.empty()) projected[i] = tokens[i].attention;
  }
  oracle.add_to_stream(stream, oracle.multiply(projected, model::LayerTensor::output));

  std::vector<LayerToken> attended(tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i)
    attended[i] = {.input = stream[i], .experts = tokens[i].experts, .allowed_experts = tokens[i].allowed_experts};
  std::vector<LayerResult> finished = run_feed_forward(layer, attended);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    finished[i].keys = std::move(results[i].keys);
    finished[i].values = std::move(results[i].values);
    finished[i].attention = std::move(attention[i]);
  }
  return finished;
}

std::vector<LayerResult> run_feed_forward(const LayerDefinition& layer, const std::vector<LayerToken>& tokens) {
  const LayerOracle oracle(layer);
  TokenRows stream(tokens.size());
  std::ranges::transform(tokens, stream.begin(), &LayerToken::input);
  std::vector<LayerResult> results(tokens.size());
  if (layer.has_dense_network) {
    const auto [activation, update] = oracle.feed_forward(stream, std::nullopt);
    for (std::size_t i = 0; i < tokens.size(); ++i) results[i].activation = activation[i];
    oracle.add_to_stream(stream, update);
  }
  if (layer.expert_shard != nullptr) {
    TokenRows update(tokens.size());
    for (std::size_t i = 0; i < tokens.size(); ++i) update[i] = oracle.mix_experts(tokens[i], results[i]);
    oracle.add_to_stream(stream, update);
  }
  for (std::size_t i = 0; i < tokens.size(); ++i) results[i].output = stream[i];
  return results;
}

}  // namespace assay::reference
