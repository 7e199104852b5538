#include "predict/recommend/serve_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/json.hpp"
#include "core/text.hpp"
#include "predict/cost/engine.hpp"
#include "predict/cost/memory_fit.hpp"

namespace assay::predict {
namespace {

// A chat template and special tokens make a prompt a little longer than it was asked to be.
constexpr double kTemplateTokens = 64;
// Engines keep a little more back than is predicted, and refuse to start with limits that their cache cannot hold.
constexpr double kSafeCacheShare = 0.85;
constexpr double kFewestPrompts = 32;
// The predicted time to the first token counts the opening burst of a benchmark of this length.
constexpr double kPromptsPerClient = 10;
constexpr double kSecondsOfArrivals = 120;

std::string as_shell_word(const std::string& text) {
  const bool is_plain = std::ranges::all_of(
      text, [](unsigned char letter) { return std::isalnum(letter) != 0 || contains("/._-", std::string(1, letter)); });
  return is_plain ? text : "'" + replace_all(printable(text), "'", "'\\''") + "'";
}

bool quantises_while_loading(const Deployment& deployment) {
  const bool is_able = deployment.engine == "vllm" || deployment.engine == "sglang";
  return is_able && deployment.precision.weights.name == "fp8" && deployment.model.precision.weights.bits >= 16;
}

std::string placeholder(const Deployment& deployment) {
  std::string format(deployment.precision.weights.name);
  for (char& letter : format) letter = static_cast<char>(std::toupper(letter));
  return "YOUR_" + format + "_CHECKPOINT";
}

std::string checkpoint_word(const Deployment& deployment) {
  const model::LlmShape& model = deployment.model;
  const model::WeightFormat& weights = deployment.precision.weights;
  const bool is_cast = weights.bits >= 16 && model.precision.weights.bits >= 16;
  if (weights.name != model.precision.weights.name && !is_cast && !quantises_while_loading(deployment))
    return placeholder(deployment);
  if (model.repository.empty()) return "YOUR_CHECKPOINT";
  // A leading dash would make it an option.
  return as_shell_word((model.repository.starts_with('-') ? "./" : "") + model.repository);
}

enum class Role { both, prefill, decode };

// The settings that every engine has, for one worker.
struct Server {
  const Deployment& deployment;
  Role role;
  std::string checkpoint;
  double context_tokens;
  double sequences;  // For each attention rank.
  double chunk_tokens;
  double memory_share;
  bool caches_prefixes;
};

double clients_per_replica(const Deployment& deployment, const Traffic& traffic) {
  return std::ceil(traffic.concurrency / deployment.layout.replicas);
}

// The model's whole context, or as much of it as the cache holds, since real requests are longer than their mean.
double context_to_serve(const Deployment& deployment, const Traffic& traffic) {
  const std::int64_t context = deployment.model.max_context_tokens;
  const schedule::Request longest = schedule::longest_request(traffic, context);
  double held = longest.input_tokens + longest.output_tokens + kTemplateTokens;
  const auto fits = [&](double tokens) {
    const MemoryFit fit = fit_memory(deployment, tokens, 0);
    return fit.kv_bytes_per_request <= kSafeCacheShare * fit.kv_budget_bytes;
  };
  if (context > 0 && (held >= context || fits(context))) return context;
  for (auto tokens = std::llround(std::exp2(std::ceil(std::log2(held)))); tokens < context && fits(tokens); tokens *= 2)
    held = tokens;
  return held;
}

// Enough not to queue clients that the prediction lets run. Each sequence of a hybrid model needs a block of state,
// and an engine refuses a limit above the blocks that it has.
double sequences_to_allow(const Deployment& deployment, const Traffic& traffic) {
  const double clients = traffic.has_concurrency() ? clients_per_replica(deployment, traffic) : 0;
  const double wanted = deployment.max_sequences.value_or(
      std::max(batch_limits_of(deployment).max_sequences, std::ceil(clients / deployment.layout.attention_ranks())));
  const schedule::CacheSize cache = rank_cache_of(deployment, traffic.input.mean, traffic.output.mean).size;
  if (cache.state_blocks == 0) return wanted;
  return std::clamp(std::floor(kSafeCacheShare * cache.blocks / (cache.state_blocks + 1)), 1.0, wanted);
}

Server server_for(const Deployment& deployment, const Traffic& traffic, Role role) {
  const Engine& engine = find_engine(deployment.engine);
  return {.deployment = deployment,
          .role = role,
          .checkpoint = checkpoint_word(deployment),
          .context_tokens = context_to_serve(deployment, traffic),
          .sequences = sequences_to_allow(deployment, traffic),
          .chunk_tokens = batch_limits_of(deployment).chunk_tokens,
          .memory_share = deployment.memory_share.value_or(engine.memory_share),
          // Otherwise a second benchmark would send the same prompts, and find them cached.
          .caches_prefixes = traffic.prefix_hit.value_or(traffic.repeated_share) > 0};
}

std::string option_if(bool is_wanted, std::string_view option) { return is_wanted ? " " + std::string(option) : ""; }

std::string degree_option(std::string_view name, std::int64_t degree) {
  return degree > 1 ? fmt::format(" {} {}", name, degree) : "";
}

std::string vllm_command(const Server& server) {
  const Deployment& deployment = server.deployment;
  const Layout& layout = deployment.layout;
  const std::string_view kv = deployment.precision.kv.name;
  std::string command =
      "vllm serve " + server.checkpoint +
      degree_option(layout.attention_dp ? "--data-parallel-size" : "--tensor-parallel-size", layout.tp) +
      option_if(layout.ep > 1, "--enable-expert-parallel") + degree_option("--pipeline-parallel-size", layout.pp) +
      option_if(quantises_while_loading(deployment), "--quantization fp8_per_tensor") +
      option_if(deployment.precision.kv.bits < 16,
                fmt::format("--kv-cache-dtype {}", kv == "int8" ? "int8_per_token_head" : kv));
  command += fmt::format(
      " --max-model-len {:.0f} --max-num-seqs {:.0f} --max-num-batched-tokens {:.0f} --gpu-memory-utilization {}",
      server.context_tokens, server.sequences, server.chunk_tokens, server.memory_share);
  command += server.caches_prefixes ? " --enable-prefix-caching" : " --no-enable-prefix-caching";
  if (const int drafts = deployment.speculation.draft_tokens; drafts > 0)
    command +=
        fmt::format(R"( --speculative-config '{{"model":"YOUR_DRAFT_MODEL","num_speculative_tokens":{}}}')", drafts);
  return command + option_if(server.role != Role::both,
                             fmt::format(R"(--kv-transfer-config '{{"kv_connector":"NixlConnector","kv_role":"{}"}}')",
                                         server.role == Role::prefill ? "kv_producer" : "kv_consumer"));
}

// Its limits on sequences and on a chunk are for all the ranks together.
std::string sglang_command(const Server& server) {
  const Deployment& deployment = server.deployment;
  const Layout& layout = deployment.layout;
  const double ranks = layout.attention_ranks();
  const std::string_view kv = deployment.precision.kv.name;
  std::string command = "python3 -m sglang.launch_server --port 8000 --model-path " + server.checkpoint +
                        degree_option("--tp-size", layout.tp) + degree_option("--dp-size", layout.attention_ranks()) +
                        option_if(ranks > 1, "--enable-dp-attention") + degree_option("--ep-size", layout.ep) +
                        degree_option("--pp-size", layout.pp) +
                        option_if(quantises_while_loading(deployment), "--quantization fp8") +
                        option_if(deployment.precision.kv.bits < 16,
                                  kv == "fp8" ? "--kv-cache-dtype fp8_e4m3" : "--kv-cache-dtype fp4_e2m1");
  command += fmt::format(" --context-length {:.0f} --max-running-requests {:.0f} --chunked-prefill-size {:.0f}",
                         server.context_tokens, server.sequences * ranks, server.chunk_tokens * ranks);
  command += option_if(!server.caches_prefixes, "--disable-radix-cache");
  if (const int drafts = deployment.speculation.draft_tokens; drafts > 0) {
    command += fmt::format(
        " --speculative-algorithm EAGLE --speculative-draft-model-path YOUR_DRAFT_MODEL --speculative-num-steps {}"
        " --speculative-eagle-topk 1 --speculative-num-draft-tokens {}",
        drafts, drafts + 1);
  }
  return command + option_if(server.role != Role::both, server.role == Role::prefill ? "--disaggregation-mode prefill"
                                                                                     : "--disaggregation-mode decode");
}

// What has no flag goes in a file of options, which is YAML and so may be JSON.
std::string trtllm_command(const Server& server) {
  const Deployment& deployment = server.deployment;
  const Layout& layout = deployment.layout;
  Json options = {{"enable_chunked_prefill", true},
                  {"kv_cache_config", {{"enable_block_reuse", server.caches_prefixes}}}};
  if (deployment.precision.kv.bits < 16) options["kv_cache_config"]["dtype"] = deployment.precision.kv.name;
  if (layout.attention_dp) options["enable_attention_dp"] = true;
  if (const int drafts = deployment.speculation.draft_tokens; drafts > 0)
    options["speculative_config"] = {{"decoding_type", "MTP"}, {"num_nextn_predict_layers", drafts}};
  if (server.role != Role::both) options["cache_transceiver_config"] = {{"backend", "DEFAULT"}};
  const std::string_view file = server.role == Role::prefill ? "trtllm_prefill.yaml" : "trtllm_options.yaml";
  return fmt::format(
      "echo '{0}' > {1} && trtllm-serve {2}{3} --max_seq_len {4:.0f} --max_batch_size {5:.0f} --max_num_tokens {6:.0f}"
      " --extra_llm_api_options {1}",
      dump_json(options), file, server.checkpoint,
      degree_option("--tp_size", layout.tp) + degree_option("--ep_size", layout.ep) +
          degree_option("--pp_size", layout.pp),
      server.context_tokens, server.sequences, server.chunk_tokens);
}

// It allocates its whole cache at the start, for a fixed number of slots, which here share it.
std::string llama_cpp_command(const Server& server, const Traffic& traffic) {
  const Deployment& deployment = server.deployment;
  const model::LlmShape& model = deployment.model;
  const double tokens = traffic.input.mean + traffic.output.mean;
  const double held = fit_memory(deployment, traffic.input.mean, traffic.output.mean).max_requests;
  const double wanted = traffic.has_concurrency() ? clients_per_replica(deployment, traffic) : server.sequences;
  const double slots = std::max(1.0, std::min({wanted, held, find_engine(kLlamaCpp).max_sequences}));
  const bool is_own_file =
      model.repository.ends_with(".gguf") && deployment.precision.weights == model.precision.weights;
  std::string command = fmt::format(
      "llama-server --port 8000 --model {} --n-gpu-layers 999 --ctx-size {:.0f} --parallel {:.0f} --kv-unified",
      is_own_file ? server.checkpoint : placeholder(deployment) + ".gguf",
      std::max(server.context_tokens, slots * tokens), slots);
  command += fmt::format(" --batch-size {0:.0f} --ubatch-size {0:.0f}", server.chunk_tokens);
  command += option_if(deployment.layout.pp > 1, "--split-mode layer");
  if (deployment.precision.kv.bits < 16)
    command += fmt::format(" --cache-type-k {0} --cache-type-v {0}", deployment.precision.kv.name);
  if (const int drafts = deployment.speculation.draft_tokens; drafts > 0)
    command += fmt::format(" --model-draft YOUR_DRAFT_MODEL.gguf --draft-max {}", drafts);
  return command;
}

std::string server_command(const Deployment& deployment, const Traffic& traffic, Role role) {
  const Server server = server_for(deployment, traffic, role);
  if (deployment.engine == "sglang") return sglang_command(server);
  if (deployment.engine == "tensorrt-llm") return trtllm_command(server);
  return deployment.engine == kLlamaCpp ? llama_cpp_command(server, traffic) : vllm_command(server);
}

// Only vLLM's client sends at a rate, or shares a prefix. It drives any server that has OpenAI's API.
std::string benchmark_command(const Deployment& deployment, const Traffic& traffic) {
  const double clients = clients_per_replica(deployment, traffic);
  const double prefix = std::floor(
      std::min(traffic.input.mean - 1, traffic.input.mean * traffic.prefix_hit.value_or(traffic.repeated_share)));
  if (deployment.engine != "vllm" && !traffic.has_rate() && prefix == 0) {
    return fmt::format(
        "assay measure endpoint http://localhost:8000 --input {:.0f} --output {:.0f} --concurrency {:.0f} --requests "
        "{:.0f}",
        traffic.input.mean, traffic.output.mean, clients, std::max(clients * kPromptsPerClient, kFewestPrompts));
  }
  const bool has_tokenizer = deployment.engine != kLlamaCpp;
  std::string command = fmt::format(
      "vllm bench serve --model {} --dataset-name random --random-input-len {:.0f} --random-output-len {:.0f} "
      "--ignore-eos",
      has_tokenizer ? checkpoint_word(deployment) : "YOUR_TOKENIZER", traffic.input.mean - prefix, traffic.output.mean);
  command += option_if(prefix > 0, fmt::format("--random-prefix-len {:.0f}", prefix));
  double prompts = clients * kPromptsPerClient;
  if (traffic.has_rate()) {
    const double rate = traffic.requests_per_s / deployment.layout.replicas;
    command += rate > 0 ? fmt::format(" --request-rate {:.4g}", rate) : "";
    command += option_if(traffic.burstiness != 1, fmt::format("--burstiness {}", traffic.burstiness));
    prompts = rate * kSecondsOfArrivals;
  } else {
    command += fmt::format(" --max-concurrency {:.0f}", clients);
  }
  return command + fmt::format(" --num-prompts {:.0f}", std::max(prompts, kFewestPrompts));
}

}  // namespace

std::vector<std::string> serve_commands(const Deployment& deployment, const Traffic& traffic) {
  if (!deployment.prefill)
    return {server_command(deployment, traffic, Role::both), benchmark_command(deployment, traffic)};
  // The pools are tested whole, behind their router.
  Deployment whole = deployment;
  whole.layout.replicas = 1;
  // A prefill worker fills the draft model's cache too, and vLLM refuses a transfer from one that has none.
  Deployment prefill = prefill_pool_of(deployment);
  prefill.speculation = deployment.speculation;
  return {server_command(prefill, traffic, Role::prefill), server_command(deployment, traffic, Role::decode),
          benchmark_command(whole, traffic)};
}

}  // namespace assay::predict
