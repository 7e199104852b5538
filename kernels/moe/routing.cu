// Chooses each token's experts, and afterwards adds up what they made of it.
//
// Bound    Memory in prefill, launch latency in decode.
// Route    The norm's factor is positive and so leaves the order of the logits alone. One warp takes the best that is
//          left, per_token times; the lowest expert wins a tie.
// Numerics Scores and the weighted sum in FP32, slot by slot, rounded once.
#include <math_constants.h>

#include "kernels/common/packed.cuh"
#include "kernels/moe/moe.hpp"

namespace assay::kernels {
namespace {

constexpr int kLaneExperts = kMostRoutedExperts / kWarpSize;
static_assert(kMostChoicesPerToken <= kWarpSize && kMostRoutedExperts <= kRouteThreads);

// A logit's order above its expert's complement, so that one integer maximum finds both. Zero is no expert.
__device__ unsigned rank_key(unsigned logit, unsigned expert) {
  return (logit ^ (logit >= 0x8000 ? 0xFFFF : 0x8000)) << 16 | (0xFFFF - expert);
}

__device__ float logit_of(unsigned key) { return high_bf16(key >= 0x80000000U ? key ^ 0x80000000U : ~key); }
__device__ int expert_of(unsigned key) { return 0xFFFF - (key & 0xFFFF); }

__device__ float sigmoid_of(unsigned key, float factor) { return __fdividef(1, 1 + __expf(-logit_of(key) * factor)); }

// The warp's best key that is not above the ceiling.
__device__ unsigned best_key(const unsigned (&keys)[kLaneExperts], unsigned ceiling) {
  unsigned best = 0;
#pragma unroll
  for (const unsigned key : keys) best = max(best, key <= ceiling ? key : 0);
  return __reduce_max_sync(kAllLanes, best);
}

// As DeepSeek scores a group: by its two best experts under a sigmoid, and by its best under a softmax.
__device__ void keep_best_groups(const RouteParams& p, unsigned (&keys)[kLaneExperts], float factor) {
  int groups[kLaneExperts];
#pragma unroll
  for (int i = 0; i < kLaneExperts; ++i) groups[i] = (i * kWarpSize + threadIdx.x) / (p.all_experts / p.groups);
  float own = -CUDART_INF_F;
  for (int group = 0; group < p.groups; ++group) {
    unsigned members[kLaneExperts];
#pragma unroll
    for (int i = 0; i < kLaneExperts; ++i) members[i] = groups[i] == group ? keys[i] : 0;
    const unsigned best = best_key(members, ~0U);
    const unsigned second = best_key(members, best - 1);
    if (group == threadIdx.x)
      own = p.is_sigmoid ? sigmoid_of(best, factor) + sigmoid_of(second, factor) : logit_of(best);
  }
  int better = 0;
  for (int group = 0; group < p.groups; ++group) {
    const float other = __shfl_sync(kAllLanes, own, group);
    better += other > own || (other == own && group < threadIdx.x) ? 1 : 0;
  }
  const unsigned kept = __ballot_sync(kAllLanes, better < p.top_groups);
#pragma unroll
  for (int i = 0; i < kLaneExperts; ++i) keys[i] = (kept >> groups[i] % kWarpSize & 1) != 0 ? keys[i] : 0;
}

__device__ void choose_experts(const RouteParams& p, const unsigned (&keys)[kLaneExperts], float factor) {
  const Routing& routing = p.routing;
  const int slot = threadIdx.x;
  unsigned candidates[kLaneExperts];
#pragma unroll
  for (int i = 0; i < kLaneExperts; ++i) candidates[i] = keys[i];
  if (p.top_groups < p.groups) keep_best_groups(p, candidates, factor);
  unsigned own = 0;
  unsigned ceiling = ~0U;
  for (int round = 0; round < routing.per_token; ++round) {
    const unsigned best = best_key(candidates, ceiling);
    if (round == slot) own = best;
    ceiling = best - 1;
  }
  const bool has_choice = slot < routing.per_token;
  const int expert = expert_of(own) - p.first_expert;
  const bool is_here = has_choice && expert >= 0 && expert < routing.experts;
  const int place = is_here ? atomicAdd(&routing.counts[expert * kCountStride], 1) : 0;

  const float top = logit_of(__shfl_sync(kAllLanes, own, 0));
  const auto score_of = [&](unsigned key) {
    if (key == 0) return 0.0F;
    return p.is_sigmoid ? sigmoid_of(key, factor) : __expf((logit_of(key) - top) * factor);
  };
  float total = 1;
  if (p.normalises) {
    total = warp_sum(score_of(own));
  } else if (!p.is_sigmoid) {
    total = 0;
#pragma unroll
    for (const unsigned key : keys) total += score_of(key);
    total = warp_sum(total);
  }
  if (!has_choice) return;
  const int choice = blockIdx.x * routing.per_token + slot;
  p.chosen[choice] = expert_of(own);
  p.weights[choice] = is_here ? __fdividef(score_of(own), total) * p.scale : 0;
  if (is_here) routing.members[std::int64_t{expert} * routing.tokens + place] = choice;
}

}  // namespace

ASSAY_KERNEL(kRoute, moe_route, __launch_bounds__(kRouteThreads)) {
  const int step = 8 * blockDim.x;
  allow_dependents_to_launch();
  const std::int64_t token = blockIdx.x;
  const std::uint16_t* row = p.input + token * p.hidden;
  wait_for_predecessor();
  unsigned keys[kLaneExperts] = {};
  if (threadIdx.x < kWarpSize) {
#pragma unroll
    for (int i = 0; i < kLaneExperts; ++i) {
      const int expert = i * kWarpSize + threadIdx.x;
      if (expert < p.all_experts) keys[i] = rank_key(p.logits[token * p.logit_stride + expert], expert);
    }
  }
  float squares = 0;
#pragma unroll 4
  for (int column = 8 * threadIdx.x; column < p.hidden; column += step)
    squares += sum_of_squares(load_bf16(row + column));
  const float factor = rsqrtf(group_sum(squares, blockDim.x) / p.hidden + p.epsilon);
  for (int column = 8 * threadIdx.x; column < p.hidden; column += step)
    store_activations(p.normalised, token * p.hidden + column, load_bf16(row + column) * factor);
  if (threadIdx.x < kWarpSize) choose_experts(p, keys, factor);
}

ASSAY_KERNEL(kCombine, moe_combine, __launch_bounds__(kRouteThreads)) {
  constexpr int kInFlight = 8;
  allow_dependents_to_launch();
  const int per_token = p.routing.per_token;
  const int column = (blockIdx.y * kRouteThreads + threadIdx.x) * 8;
  const std::int64_t first_choice = std::int64_t{blockIdx.x} * per_token;
  const std::int64_t index = std::int64_t{blockIdx.x} * p.hidden + column;
  // The route is complete, since the gated GEMM waits for it before it lets anything start.
  __shared__ float shares[kMostChoicesPerToken];
  if (threadIdx.x < kMostChoicesPerToken)
    shares[threadIdx.x] = threadIdx.x < per_token ? __ldcg(p.weights + first_choice + threadIdx.x) : 0;
  __syncthreads();
  wait_for_predecessor();
  if (blockIdx.x + blockIdx.y == 0 && threadIdx.x < p.routing.experts) p.routing.counts[threadIdx.x * kCountStride] = 0;
  if (column >= p.hidden) return;
  Float8 sum = p.residual != nullptr ? load_bf16(p.residual + index) : Float8{};
#pragma unroll 1
  for (int first = 0; first < per_token; first += kInFlight) {
    uint4 results[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (shares[first + i] == 0) continue;
      results[i] = __ldcs(reinterpret_cast<const uint4*>(p.results + (first_choice + first + i) * p.hidden + column));
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) sum = sum + unpack(results[i]) * shares[first + i];
  }
  store_bf16(p.output + index, sum);
}

}  // namespace assay::kernels
