#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "core/error.hpp"
#include "engine/executor.hpp"
#include "engine/qknorm.hpp"
#include "engine/transformer.hpp"
#include "gpu/fill.hpp"
#include "model/catalogue.hpp"
#include "probes/llm/attention_bench.hpp"
#include "probes/llm/layer_check.hpp"
#include "probes/llm/norm_check.hpp"
#include "reference/float_formats.hpp"
#include "schedule/scheduler.hpp"
#include "support/on_gpu.hpp"

namespace assay::engine {
namespace {

constexpr const char* kTinyModel =
    "llama3-8b:layers=3,hidden_size=272,heads=4,kv_heads=2,head_dim=128,ffn_size=301,vocab_size=203";

constexpr const char* kExperts = ",experts=12,experts_per_token=3,expert_ffn_size=200";

constexpr const char* kLatent = ",head_dim=192,kv_rank=512,rope_dim=64,value_dim=128,q_rank=208";

Batch alike(int sequences, int new_tokens, int cached_tokens) { return Batch(sequences, {cached_tokens, new_tokens}); }

// Decodes on both sides of a page's end, a long one that is split, a chunk, and a whole prompt.
Batch ragged() { return {{0, 1}, {63, 1}, {200, 9}, {64, 1}, {1500, 1}, {0, 7}, {127, 2}, {128, 1}}; }

std::vector<float> bf16_values(const gpu::DeviceBuffer& buffer) {
  return reference::decode_elements(kernels::Element::bf16, buffer.download());
}

class LayerOnGpu : public test::OnGpu {
 protected:
  void expect_norm_matches(QkNorm norm, int offset, bool has_weight, const NormTuning& pace = {}) {
    SCOPED_TRACE(testing::Message() << norm.rows << " x " << norm.width << ", stride " << norm.row_stride << ", offset "
                                    << offset);
    KernelCache kernel_cache(*device_, KernelSet::best);
    const auto input = reference::normal_values(kernels::Element::bf16,
                                                offset + (norm.rows - 1) * norm.row_stride + norm.width, 1, 2.5F);
    const auto weight = reference::normal_values(kernels::Element::bf16, norm.segment_width(), 2);
    const gpu::DeviceBuffer gpu_input(reference::encode_elements(kernels::Element::bf16, input));
    const gpu::DeviceBuffer gpu_weight(reference::encode_elements(kernels::Element::bf16, weight));
    const gpu::DeviceBuffer gpu_output(sizeof(std::uint16_t) * norm.rows * norm.width);
    gpu_output.poison();
    norm.input = gpu_input.data<std::uint16_t>() + offset;
    norm.output = gpu_output.data<std::uint16_t>();
    norm.weight = has_weight ? gpu_weight.data<std::uint16_t>() : nullptr;
    plan_qknorm(kernel_cache, norm, pace).enqueue();
    const std::vector<float> output = bf16_values(gpu_output);
    for (std::int64_t row = 0; row < norm.rows; ++row) {
      ASSERT_LE(probes::qknorm_error(norm, std::span(input).subspan(offset + row * norm.row_stride, norm.width),
                                     std::span(weight).first(has_weight ? weight.size() : 0),
                                     std::span(output).subspan(row * norm.width, norm.width)),
                probes::kQkNormTolerance);
    }
  }

  // `tamper` may change the launches. Says what is wrong, if anything.
  probes::Fault layer_fault(const model::LayerShard& shard, KernelSet kernels, Batch batch,
                            const std::function<void(Operations&)>& tamper = nullptr) {
    probes::scatter_pages(batch);
    const int tokens = tokens_in(batch);
    const int context = std::ranges::max(batch, {}, &Sequence::context_tokens).context_tokens();
    KernelCache kernel_cache(*device_, kernels);
    LayerStack stack(kernel_cache, shard, 2, 1, {static_cast<int>(batch.size()), context, tokens});
    const gpu::DeviceBuffer input(sizeof(std::uint16_t) * tokens * shard.hidden);
    const gpu::DeviceBuffer output(input.size_bytes());
    probes::fill_input(kernel_cache, shard, input);
    probes::fill_caches(kernel_cache, stack);
    Operations operations = stack.plan(0, stack.prepare(batch), input.data(), output.data());
    if (tamper) tamper(operations);
    // Twice, since a launch must leave its counters ready for the next.
    enqueue_all(operations);
    output.poison();
    enqueue_all(operations);
    if (probes::Fault fault = probes::fault_unless_all_finite(*device_, output)) return fault;
    return probes::first_fault(probes::check_layer(stack, 0, batch, input, output, probes::spread_tokens(tokens, 24)));
  }

  // Runs every rank of a split model on this one GPU, with the host as the network, and gives the last step's logits.
  std::vector<float> split_logits(const std::string& settings, int tp, int pp, const std::vector<int>& chunks) {
    std::vector<void*> summands;
    std::size_t count = 0;
    const AllReduce note = [&](void* values, std::size_t size) {
      summands.push_back(values);
      count = size;
    };
    std::deque<Transformer> ranks;
    for (int rank = 0; rank < tp * pp; ++rank) {
      ranks.emplace_back(*device_, TransformerSetup{.model = model::named_model(kTinyModel + settings),
                                                    .placement = {tp, rank % tp, pp, rank / tp},
                                                    .capacity = {1, 128, 128},
                                                    .all_reduce = tp > 1 ? note : nullptr});
    }
    Step step;
    for (const int chunk : chunks) {
      step.new_tokens = chunk;
      std::vector<std::int32_t> tokens(chunk);
      std::iota(tokens.begin(), tokens.end(), 60 + step.cached_tokens);
      for (int first = 0; first < tp * pp; first += tp) {
        std::vector<Operations> plans;
        for (int rank = first; rank < first + tp; ++rank) {
          first == 0 ? ranks[rank].tokens().upload(tokens)
                     : ranks[rank].hidden().upload(ranks[rank - tp].hidden().download());
          plans.push_back(ranks[rank].plan(step));
        }
        for (std::size_t i = 0; i < plans[0].size(); ++i) {
          for (const Operations& plan : plans) plan[i].enqueue();
          if (!summands.empty()) sum_on_host(std::exchange(summands, {}), count);
        }
      }
      step.cached_tokens += chunk;
    }
    std::vector<float> logits = bf16_values(ranks.back().logits());
    logits.resize(ranks.back().stack().shard().model.vocab_size);
    EXPECT_EQ(ranks.back().tokens().download<std::int32_t>(1)[0], std::ranges::max_element(logits) - logits.begin());
    return logits;
  }

  void sum_on_host(const std::vector<void*>& buffers, std::size_t count) {
    device_->synchronize();
    std::vector<float> sum(count);
    std::vector<std::uint8_t> bytes(2 * count);
    for (void* buffer : buffers) {
      device_->stream().copy(bytes.data(), buffer, bytes.size());
      device_->synchronize();
      std::ranges::transform(sum, reference::decode_elements(kernels::Element::bf16, bytes), sum.begin(), std::plus{});
    }
    bytes = reference::encode_elements(kernels::Element::bf16, sum);
    for (void* buffer : buffers) device_->stream().copy(buffer, bytes.data(), bytes.size());
    device_->synchronize();
  }
};

TEST_F(LayerOnGpu, QkNormMatchesAtOddSizesStridesAndOffsets) {
  for (const int width : {1, 7, 8, 96, 1000, 1023, 1024, 2056, 8192, 32768, 32776}) {
    expect_norm_matches({.rows = 3, .row_stride = width + 8, .width = width, .scale = 3.87F}, 16, false);
    expect_norm_matches({.rows = 5, .row_stride = width, .width = width}, 0, true);
    expect_norm_matches({.rows = 2, .row_stride = width + 3, .width = width}, 1, true);
  }
  for (const int head_dim : {8, 96, 128, 3})
    expect_norm_matches({.rows = 67, .row_stride = 1000, .width = 768, .head_dim = head_dim}, 8, true);
  for (const int vectors : {2, 4})
    expect_norm_matches({.rows = 1501, .row_stride = 1048, .width = 1032}, 8, true, {vectors, 512, 1 << 20});
  for (const int width : {256, 1024, 8192, 32768}) {
    const QkNorm norm{.rows = 3, .row_stride = width + 8, .width = width, .scale = 3.87F};
    for (const NormTuning& pace : norm_tunings(KernelCache(*device_, KernelSet::best), norm))
      expect_norm_matches(norm, 16, false, pace);
  }
}

// The largest score then leaps as the pages go by, and what has been summed must be scaled down to match.
TEST_F(LayerOnGpu, DecodeFollowsScoresOfAnySize) {
  const AttentionShape shape{8, 1, 128};
  KernelCache kernel_cache(*device_, KernelSet::best);
  for (const int sequences : {1, 200}) {
    Batch batch = alike(sequences, 1, 1400);
    const KvCache cache(probes::scatter_pages(batch), shape);
    const gpu::DeviceBuffer queries(sizeof(std::uint16_t) * sequences * shape.heads * shape.head_dim);
    const gpu::DeviceBuffer output(queries.size_bytes());
    gpu::fill_normal(*device_, queries, kernels::Element::bf16, 1, 30);
    gpu::fill_normal(*device_, cache.keys, kernels::Element::bf16, 2);
    gpu::fill_normal(*device_, cache.values, kernels::Element::bf16, 3);
    device_->synchronize();
    std::shared_ptr<const gpu::DeviceBuffer> scratch;
    Operations operations;
    AttentionPlan(kernel_cache, batch, shape, scratch)
        .add(operations, queries.data<std::uint16_t>(), cache, {output.data(), false});
    enqueue_all(operations);
    const reference::CachedHead cached = probes::read_cached_head(cache, shape, batch[0], 0, 1400);
    for (int head = 0; head < shape.heads; ++head) {
      const auto read = [&](const gpu::DeviceBuffer& buffer) {
        return probes::read_row(buffer, kernels::Element::bf16, head, shape.head_dim);
      };
      EXPECT_LT(reference::relative_error(read(output), reference::attend(read(queries), cached, shape.window_tokens)),
                0.01);
    }
  }
}

class LayerKernelsOnGpu : public LayerOnGpu,
                          public testing::WithParamInterface<std::tuple<KernelSet, kernels::Element>> {
 protected:
  void expect_layer_matches(const std::string& settings, int tp, const std::vector<Batch>& batches,
                            const model::ShardOptions& options = {}) {
    const auto [kernels, weights] = GetParam();
    if (weights == kernels::Element::e4m3 && device_->capability < 89) GTEST_SKIP() << "this GPU has no FP8";
    const model::LayerShard shard(model::named_model(kTinyModel + settings), tp, tp - 1, weights, 7, options);
    for (const Batch& batch : batches) {
      EXPECT_EQ(layer_fault(shard, kernels, batch), std::nullopt)
          << settings << ": " << batch.size() << " sequences, " << tokens_in(batch) << " tokens";
    }
  }
};

TEST_P(LayerKernelsOnGpu, DecodeMatchesTheReference) {
  expect_layer_matches(
      "", 1, {alike(1, 1, 0), alike(9, 1, 200), alike(64, 1, 64), alike(37, 1, 5), alike(65, 1, 3), alike(128, 1, 70)});
}

// Hopper's decode then does RoPE itself, and short caches are split within a cluster.
TEST_P(LayerKernelsOnGpu, ABatchOfOnlyDecodesMatchesTheReference) {
  const Batch split_in_clusters = {{0, 1}, {15, 1}, {16, 1}, {63, 1}, {1100, 1}, {64, 1}};
  const Batch merged = {{2300, 1}, {47, 1}};
  for (const char* settings :
       {"", ",head_dim=64,qkv_bias=true,heads=14,window_layers=3,window_tokens=300",
        ",head_dim=256,qk_norm=true,heads=16", ",heads=18", ",heads=2,window_layers=3,window_tokens=5"}) {
    expect_layer_matches(settings, 1, {split_in_clusters, merged});
  }
}

// Each block then has more pages than its lanes can hold at once.
TEST_P(LayerKernelsOnGpu, ManyLongCachesMatchTheReference) {
  expect_layer_matches(",head_dim=64,heads=8,kv_heads=8", 1, {alike(33, 1, 2200)});
}

TEST_P(LayerKernelsOnGpu, PrefillMatchesTheReference) {
  expect_layer_matches(
      "", 1,
      {alike(2, 11, 0), alike(2, 141, 37), alike(1, 400, 130), alike(1, 129, 0), alike(1, 256, 0), alike(1, 513, 0)});
}

TEST_P(LayerKernelsOnGpu, ARaggedBatchMatchesTheReference) { expect_layer_matches("", 1, {ragged()}); }

TEST_P(LayerKernelsOnGpu, AWindowHidesOlderTokens) {
  for (const char* settings :
       {",window_layers=3,window_tokens=5", ",window_layers=3,window_tokens=64", ",window_layers=3,window_tokens=300"})
    expect_layer_matches(settings, 1, {ragged(), alike(1, 500, 70)});
}

TEST_P(LayerKernelsOnGpu, EveryHeadSizeBiasAndPerHeadNormMatchesTheReference) {
  for (const char* settings :
       {",head_dim=64,qkv_bias=true,heads=40", ",head_dim=96,kv_heads=4", ",head_dim=256,qk_norm=true"}) {
    expect_layer_matches(settings, 2, {ragged(), alike(1, 70, 5)});
  }
}

TEST_P(LayerKernelsOnGpu, ExpertsMatchTheReferenceAtEveryWidthOfTile) {
  expect_layer_matches(kExperts, 1,
                       {alike(1, 1, 9), alike(8, 1, 9), ragged(), alike(1, 130, 0), alike(1, 250, 0), alike(3, 200, 0),
                        alike(7, 140, 0), alike(9, 150, 0)});
}

TEST_P(LayerKernelsOnGpu, SharedExpertsAndEveryRouterMatchTheReference) {
  for (const char* settings :
       {",shared_ffn_size=100,router_scoring=sigmoid,router_scale=2.5", ",router_normalises=false,router_scale=3"}) {
    expect_layer_matches(kExperts + std::string(settings), 2, {ragged()});
  }
  expect_layer_matches(",experts=256,experts_per_token=9,expert_ffn_size=40", 1, {ragged()});
}

TEST_P(LayerKernelsOnGpu, AnFp8CacheMatchesTheReference) {
  for (const char* settings : {"", ",head_dim=64,window_layers=3,window_tokens=70", ",head_dim=96", ",head_dim=256"})
    expect_layer_matches(settings, 1, {ragged()}, {.cache = kernels::Element::e4m3});
}

TEST_P(LayerKernelsOnGpu, LatentAttentionMatchesTheReference) {
  expect_layer_matches(kLatent, 2, {ragged(), alike(2, 141, 37), alike(1, 30, 0), alike(3, 1, 200)});
  expect_layer_matches(kLatent + std::string(",value_dim=64"), 1, {ragged()});
  expect_layer_matches(kLatent + std::string(",q_rank=0,heads=20,kv_heads=20"), 1, {{{300, 1}, {62, 3}}});
}

TEST_P(LayerKernelsOnGpu, GroupedAndDealtOutExpertsMatchTheReference) {
  const std::string grouped = ",experts=40,experts_per_token=5,expert_ffn_size=40,router_groups=4,router_top_groups=2";
  expect_layer_matches(grouped + ",router_normalises=false", 1, {ragged()});
  expect_layer_matches(grouped + ",router_scoring=sigmoid,shared_ffn_size=100", 2, {ragged(), alike(1, 700, 0)},
                       {.deals_out_experts = true});
}

// The reference bars the same experts, so a token that went elsewhere is a shortfall in its routing.
TEST_P(LayerKernelsOnGpu, TokensGoWhereAStatedSkewSendsThem) {
  expect_layer_matches(kExperts, 1, {alike(1, 1, 9), ragged(), alike(3, 200, 0)}, {.routing_skew = 3.5});
  expect_layer_matches(
      ",experts=40,experts_per_token=5,expert_ffn_size=40,router_groups=4,router_top_groups=2,router_scoring=sigmoid",
      2, {ragged()}, {.deals_out_experts = true, .routing_skew = 2});
}

INSTANTIATE_TEST_SUITE_P(Each, LayerKernelsOnGpu,
                         testing::Combine(testing::Values(KernelSet::best, KernelSet::portable),
                                          testing::Values(kernels::Element::bf16, kernels::Element::e4m3)),
                         [](const auto& each) {
                           return (std::get<0>(each.param) == KernelSet::best ? "best_" : "portable_") +
                                  std::string(reference::name_of(std::get<1>(each.param)));
                         });

TEST_F(LayerOnGpu, TheCheckNoticesAMissingLaunch) {
  const model::LayerShard shard(model::named_model(kTinyModel), 1, 0, kernels::Element::bf16, 7);
  for (const char* name : {"rope and cache", "attention", "down"}) {
    const auto skip = [&](Operations& operations) {
      std::erase_if(operations, [&](const Operation& operation) { return operation.name == name; });
    };
    EXPECT_NE(layer_fault(shard, KernelSet::best, alike(2, 2, 90), skip), std::nullopt) << name;
  }
}

TEST_F(LayerOnGpu, LogitsAreTheSameHoweverTheModelAndPromptAreSplit) {
  // Every expert is chosen, so that no near tie can go the other way.
  for (const char* settings :
       {"", ",window_tokens=20,window_layers=2", ",experts=3,experts_per_token=3,expert_ffn_size=200", kLatent}) {
    SCOPED_TRACE(settings);
    const std::vector<float> whole = split_logits(settings, 1, 1, {72});
    EXPECT_LT(reference::relative_error(split_logits(settings, 1, 1, {66, 4, 1, 1}), whole), 0.03);
    EXPECT_LT(reference::relative_error(split_logits(settings, 4, 2, {71, 1}), whole), 0.03);
    EXPECT_GT(reference::relative_error(split_logits(settings, 1, 1, {71}), whole), 0.1);
  }
}

TEST_F(LayerOnGpu, ServedRequestsAreWhatTheyAreAloneThroughChunksPreemptionAndSharedPrefixes) {
  schedule::Workload workload{.prefix_ids = {1, 2}, .prefix_block_tokens = 64};
  for (int i = 0; i < 12; ++i) workload.requests.push_back({0, 130 + 19 * i, 70 + i, 0, i % 2 == 0 ? 2U : 0U});
  Transformer model(*device_, {.model = model::named_model(kTinyModel), .capacity = {6, 512, 200, 14}});
  GpuExecutor executor(model, workload, std::identity());
  for (int request = 0; request < 12; ++request) executor.watch(request);
  const schedule::Outcome outcome =
      schedule::serve(workload, {.serving = {.executor = &executor, .cache = {14, 64}, .batching = {6, 200}}});
  EXPECT_GT(outcome.preemptions, 0);
  EXPECT_GT(outcome.reused_tokens, 0);
  const auto values = [](const auto& bytes) { return reference::decode_elements(kernels::Element::bf16, bytes); };
  for (const auto& [request, logits] : executor.watched())
    EXPECT_LT(reference::relative_error(values(logits), values(executor.recompute(request))), 0.03) << request;
  EXPECT_GT(reference::relative_error(values(executor.watched().at(1)), values(executor.recompute(3))), 0.5);
}

TEST_F(LayerOnGpu, ASequenceIsTheSameWhateverItsNeighbours) {
  Transformer model(*device_, {.model = model::named_model(kTinyModel), .capacity = {8, 1600, 256}});
  const auto last_logits = [&](Batch batch) {
    probes::scatter_pages(batch);
    std::vector<std::int32_t> tokens(tokens_in(batch), 7);
    std::iota(tokens.end() - batch.back().new_tokens, tokens.end(), 60);
    model.tokens().upload(tokens);
    const Operations operations = model.plan(batch);
    enqueue_all(operations);
    return probes::read_row(model.logits(), kernels::Element::bf16, batch.size() - 1, model.logits_stride());
  };
  const std::vector<float> alone = last_logits({{0, 70}});
  EXPECT_LT(reference::relative_error(last_logits({{900, 1}, {0, 130}, {64, 1}, {0, 70}}), alone), 0.03);
}

}  // namespace
}  // namespace assay::engine
