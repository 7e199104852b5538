#include "model/gguf/decoder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "model/gguf/dequantise.hpp"
#include "model/gguf/rope.hpp"

namespace assay::model::decode {
namespace {

constexpr std::int64_t kMostDecodedLayers = 128;
constexpr const char* kConvertAgain = "The file is inconsistent: download or convert it again";
constexpr const char* kUseDenseModel = "Decode runs dense Llama, Mistral, Qwen2 and Qwen3 models";

// Hands out each tensor once, so that what is left over is what the engine would have ignored.
class UnclaimedTensors {
 public:
  explicit UnclaimedTensors(const Gguf& gguf) : place_{gguf.file} {
    for (const GgufTensor& tensor : gguf.tensors) by_name_[tensor.name] = &tensor;
  }

  Weights claim(const std::string& name, std::int64_t rows, std::int64_t columns, bool is_required) {
    const auto node = by_name_.extract(name);
    if (node.empty() && is_required) throw InputError(place_, fmt::format("tensor {} is missing", name), kConvertAgain);
    if (node.empty()) return {};
    const GgufTensor& tensor = *node.mapped();
    if (const std::vector<GgufType> supported = supported_types(); std::ranges::count(supported, tensor.type) == 0) {
      std::vector<std::string> names;
      names.reserve(supported.size());
      for (const GgufType type : supported) names.emplace_back(layout_of(type).name);
      throw InputError(place_,
                       fmt::format("tensor {} is {}, which decode does not support", name, layout_of(tensor.type).name),
                       "Use a file whose tensors are " + join(names, ", "));
    }
    if (std::cmp_not_equal(tensor.extents[0], columns) || std::cmp_not_equal(tensor.weights(), rows * columns)) {
      throw InputError(place_,
                       fmt::format("tensor {} is {}, and the header implies {} x {}", name,
                                   fmt::join(tensor.extents, " x "), columns, rows),
                       kConvertAgain);
    }
    return {tensor.type, rows, columns, tensor.bytes};
  }

  void require_none_left() const {
    if (by_name_.empty()) return;
    throw InputError(place_, fmt::format("tensor {} has no place in a dense model", in_quotes(by_name_.begin()->first)),
                     kUseDenseModel);
  }

 private:
  Place place_;
  std::map<std::string, const GgufTensor*> by_name_;
};

void require_architecture(const std::string& architecture, const Place& place) {
  if (architecture == "llama" || architecture == "mistral" || architecture == "qwen2" || architecture == "qwen3")
    return;
  throw InputError(place, fmt::format("the architecture {} is not supported", in_quotes(architecture)), kUseDenseModel);
}

std::int64_t required_count(const Gguf& gguf, std::string_view key) {
  if (const auto count = gguf.count(key); count > 0) return *count;
  throw InputError({gguf.file}, fmt::format("{}.{} is missing or zero", gguf.architecture(), key), kConvertAgain);
}

void require_decodable_size(const LlmShape& shape, std::int64_t size, std::int64_t step, std::int64_t most,
                            const char* what, const Place& place) {
  if (size > 0 && size <= most && size % step == 0) return;
  throw InputError(
      place, fmt::format("{} has {} {}", in_quotes(shape.name), size, what),
      fmt::format("Decode takes up to {}{}", most, step > 1 ? fmt::format(", in multiples of {}", step) : ""));
}

LlmShape decoder_shape(const Gguf& gguf) {
  require_architecture(gguf.architecture(), {gguf.file});
  const std::string name = text_at(gguf.metadata, "general.name");
  LlmShape shape{.name = printable(name.empty() ? std::filesystem::path(gguf.file).stem().string() : name),
                 .architecture = gguf.architecture(),
                 .repository = gguf.file};
  const std::int64_t layers = required_count(gguf, "block_count");
  require_decodable_size(shape, layers, 1, kMostDecodedLayers, "layers", {gguf.file});
  shape.hidden_size = required_count(gguf, "embedding_length");
  const DenseFfn dense{.size = required_count(gguf, "feed_forward_length")};
  Attention attention{.heads = required_count(gguf, "attention.head_count")};
  attention.kv_heads = gguf.count("attention.head_count_kv").value_or(attention.heads);
  attention.head_dim = gguf.count("attention.key_length").value_or(shape.hidden_size / attention.heads);
  attention.value_dim = attention.head_dim;
  attention.qk_norm = shape.architecture == "qwen3";
  attention.qkv_bias = gguf.find_tensor("blk.0.attn_q.bias") != nullptr;
  attention.output_bias = gguf.find_tensor("blk.0.attn_output.bias") != nullptr;
  const Experts experts{.count = gguf.count("expert_count").value_or(0)};
  shape.layers = Layers({attention, experts.count > 0 ? FeedForward(experts) : dense}, layers);
  shape.max_context_tokens = gguf.count("context_length").value_or(0);
  // The file does not say which layers have the window, so only a context that it does not cut is run.
  if (const auto window = gguf.count("attention.sliding_window"); window > 0)
    shape.max_context_tokens = shape.max_context_tokens > 0 ? std::min(*window, shape.max_context_tokens) : *window;
  shape.norm_epsilon = positive_setting(gguf, "attention.layer_norm_rms_epsilon", shape.norm_epsilon);
  shape.rope_theta = positive_setting(gguf, "rope.freq_base", shape.rope_theta);
  shape.tied_embeddings = gguf.find_tensor("output.weight") == nullptr;
  const GgufTensor* embedding = gguf.find_tensor("token_embd.weight");
  if (embedding == nullptr) throw InputError({gguf.file}, "tensor token_embd.weight is missing", kConvertAgain);
  shape.vocab_size = static_cast<std::int64_t>(embedding->weights()) / shape.hidden_size;
  return shape;
}

// The name that the file gives its mix of types, or else the commonest type.
std::string weights_name_of(const Gguf& gguf) {
  const Json& file_type = member(gguf.metadata, "general.file_type");
  const std::string_view name = file_type.is_number_integer() ? gguf_file_type_name(file_type.get<std::int64_t>()) : "";
  if (!name.empty()) return to_lower(name);
  std::map<GgufType, std::uint64_t> weights;
  for (const GgufTensor& tensor : gguf.tensors) weights[tensor.type] += tensor.weights();
  return to_lower(
      layout_of(std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first).name);
}

}  // namespace

std::uint64_t Model::streamed_bytes() const {
  std::uint64_t total = final_norm.size_bytes() + head.size_bytes();
  for (const LayerTensor& tensor : layer_tensors(shape)) {
    for (const LayerWeights& layer : layers) total += (layer.*tensor.member).size_bytes();
  }
  return total;
}

std::uint64_t Model::stored_bytes() const {
  return streamed_bytes() + (shape.tied_embeddings ? 0 : embedding.size_bytes());
}

WeightFormat Model::weight_format() const {
  const auto bits_of = [](const std::vector<Weights>& matrices) {
    double bytes = 0;
    double weights = 0;
    for (const Weights& matrix : matrices) {
      bytes += static_cast<double>(matrix.size_bytes());
      weights += static_cast<double>(matrix.rows * matrix.columns);
    }
    return 8 * bytes / weights;
  };
  std::vector<Weights> attention;
  std::vector<Weights> ffn;
  for (const LayerWeights& layer : layers) {
    attention.insert(attention.end(), {layer.query, layer.key, layer.value, layer.output});
    ffn.insert(ffn.end(), {layer.gate, layer.up, layer.down});
  }
  return {.name = "gguf",
          .bits = bits_of(ffn),
          .embedding_bits = bits_of({embedding}),
          .head_bits = bits_of({head}),
          .gguf = true,
          .attention_bits = bits_of(attention)};
}

std::vector<LayerTensor> layer_tensors(const LlmShape& shape) {
  const std::int64_t hidden = shape.hidden_size;
  const std::int64_t queries = shape.attention().heads * shape.attention().head_dim;
  const std::int64_t keys = shape.attention().kv_heads * shape.attention().head_dim;
  std::vector<LayerTensor> tensors = {
      {"attn_norm.weight", &LayerWeights::attention_norm, 1, hidden, true},
      {"attn_q.weight", &LayerWeights::query, queries, hidden, true},
      {"attn_k.weight", &LayerWeights::key, keys, hidden, true},
      {"attn_v.weight", &LayerWeights::value, keys, hidden, true},
      {"attn_output.weight", &LayerWeights::output, hidden, queries, true},
      {"attn_q.bias", &LayerWeights::query_bias, 1, queries, shape.attention().qkv_bias},
      {"attn_k.bias", &LayerWeights::key_bias, 1, keys, shape.attention().qkv_bias},
      {"attn_v.bias", &LayerWeights::value_bias, 1, keys, shape.attention().qkv_bias},
      {"attn_output.bias", &LayerWeights::output_bias, 1, hidden, shape.attention().output_bias},
      {"ffn_norm.weight", &LayerWeights::ffn_norm, 1, hidden, true},
      {"ffn_gate.weight", &LayerWeights::gate, shape.dense_ffn().size, hidden, true},
      {"ffn_up.weight", &LayerWeights::up, shape.dense_ffn().size, hidden, true},
      {"ffn_down.weight", &LayerWeights::down, hidden, shape.dense_ffn().size, true},
  };
  if (shape.attention().qk_norm) {
    tensors.push_back({"attn_q_norm.weight", &LayerWeights::query_norm, 1, shape.attention().head_dim, true});
    tensors.push_back({"attn_k_norm.weight", &LayerWeights::key_norm, 1, shape.attention().head_dim, true});
  }
  return tensors;
}

void require_decodable(const LlmShape& shape, const Place& place) {
  const auto require = [&](bool holds, const std::string& feature, const std::string& remedy) {
    if (!holds) throw InputError(place, fmt::format("{} has {}", in_quotes(shape.name), feature), remedy);
  };
  const Attention& attention = shape.attention();
  const DenseFfn& ffn = shape.dense_ffn();
  require_architecture(shape.architecture, place);
  require(!shape.is_moe(), "a mixture of experts", kUseDenseModel);
  require(shape.layers.groups().size() == 1 && !shape.is_mla() && ffn.size > 0 && ffn.style == FfnStyle{} &&
              !shape.norm_bias && !attention.gate && attention.value_dim == attention.head_dim,
          "layers of another kind than Llama's", kUseDenseModel);
  require(!attention.reach.is_window(), "a sliding window", "Use `assay measure generation`, which applies it");
  require(shape.layers[0].norms == 2 && !attention.reach.is_sparse() && !attention.wide_qk_norm &&
              !attention.keys_are_values,
          "layers of another kind than Llama's", kUseDenseModel);
  require(attention.head_dim == 64 || attention.head_dim == 128, fmt::format("heads of size {}", attention.head_dim),
          "Decode takes 64 and 128");
  require_decodable_size(shape, shape.layers.size(), 1, kMostDecodedLayers, "layers", place);
  require_decodable_size(shape, shape.hidden_size, 32, 1 << 16, "hidden dimensions", place);
  require_decodable_size(shape, ffn.size, 32, 1 << 17, "feed-forward dimensions", place);
  require_decodable_size(shape, shape.vocab_size, 1, 1 << 22, "tokens in its vocabulary", place);
  require_decodable_size(shape, attention.heads, 1, 256, "heads", place);
  require(attention.kv_heads > 0 && attention.heads % attention.kv_heads == 0,
          fmt::format("{} heads and {} KV heads", attention.heads, attention.kv_heads),
          "Each KV head must serve the same number of heads");
}

void require_batchable(const Model& model) {
  const auto require = [&](bool holds, const std::string& feature) {
    if (!holds) {
      throw InputError({"--model"}, fmt::format("{} has {}", in_quotes(model.shape.name), feature),
                       "Use `assay measure decode`, or synthetic weights with --dtype bf16");
    }
  };
  const auto require_like_head = [&](const Weights& weights) {
    require(model.head.is_quantised() ? weights.is_quantised() : weights.has_16_bits(),
            fmt::format("a matrix in {}, and a file's matrices must all be quantised or all have 16 bits",
                        layout_of(weights.type).name));
  };
  require_like_head(model.head);
  if (!model.head.is_quantised()) require_like_head(model.embedding);
  for (const LayerWeights& layer : model.layers) {
    for (const Weights& weights : {layer.query, layer.key, layer.value, layer.output, layer.gate, layer.up, layer.down})
      require_like_head(weights);
    require(layer.gate.type == layer.up.type, "gate and up matrices of different types");
    require(!layer.output_bias.is_present(), "a bias after attention");
  }
}

Model model_from_gguf(Gguf gguf) {
  Model model{.shape = decoder_shape(gguf)};
  const LlmShape& shape = model.shape;
  require_decodable(shape, {gguf.file});
  UnclaimedTensors tensors(gguf);
  model.embedding = tensors.claim("token_embd.weight", shape.vocab_size, shape.hidden_size, true);
  model.layers.resize(shape.layers.size());
  for (std::int64_t layer = 0; layer < shape.layers.size(); ++layer) {
    for (const LayerTensor& tensor : layer_tensors(shape)) {
      model.layers[layer].*tensor.member =
          tensors.claim(fmt::format("blk.{}.{}", layer, tensor.name), tensor.rows, tensor.columns, tensor.is_required);
    }
  }
  model.final_norm = tensors.claim("output_norm.weight", 1, shape.hidden_size, true);
  model.head = shape.tied_embeddings ? model.embedding
                                     : tensors.claim("output.weight", shape.vocab_size, shape.hidden_size, true);
  model.rope =
      rope_from_gguf(gguf, shape, tensors.claim("rope_freqs.weight", 1, shape.attention().head_dim / 2, false));
  tensors.require_none_left();
  model.weights_name = weights_name_of(gguf);
  model.storage = std::make_shared<Gguf>(std::move(gguf));
  return model;
}

}  // namespace assay::model::decode
