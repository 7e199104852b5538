// The steps between the layer's GEMMs, each a single pass over a token's row.
//
// Bound    Memory in prefill, launch latency in decode. Every access is 16 bytes.
// Norm     A norm's weight is folded into the matrix that follows, and its factor commutes with the GEMM. So in
//          BF16 layer_norm only reads, and the factor is applied by whichever step next touches the result.
// Numerics FP32 throughout, rounded once on the way out.
#include "kernels/common/packed.cuh"
#include "kernels/ptx/thread.cuh"
#include "kernels/rowwise/rope.cuh"
#include "kernels/rowwise/rowwise.hpp"

namespace assay::kernels {

ASSAY_KERNEL(kRmsNorm, layer_norm, __launch_bounds__(kRowwiseThreads)) {
  allow_dependents_to_launch();
  constexpr int kInFlight = 8;
  constexpr int kStep = 8 * kRowwiseThreads;
  const std::uint16_t* row = p.input + std::int64_t{p.width} * (p.rows != nullptr ? p.rows[blockIdx.x] : blockIdx.x);
  wait_for_predecessor();
  const auto for_each_vector = [&](auto use) {
    for (int first = 8 * threadIdx.x; first < p.width; first += kInFlight * kStep) {
      uint4 held[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i)
        held[i] = first + i * kStep < p.width ? load_bits(row + first + i * kStep) : uint4{};
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) use(first + i * kStep, unpack(held[i]));
    }
  };
  float squares = 0;
  for_each_vector([&](int, const Float8& x) { squares += sum_of_squares(x); });
  const float factor = rsqrtf(group_sum(squares, kRowwiseThreads) / p.width + p.epsilon);
  if (p.inverse_rms != nullptr && threadIdx.x == 0) p.inverse_rms[blockIdx.x] = factor;
  if (p.normalised.data == nullptr) return;
  for_each_vector([&](int column, const Float8& x) {
    if (column >= p.width) return;
    store_activations(p.normalised, std::int64_t{blockIdx.x} * p.width + column,
                      p.gains != nullptr ? x * factor * load_floats(p.gains + column) : x * factor);
  });
}

// Finishes Q, K and V, and appends to the cache.
ASSAY_KERNEL(kRope, layer_rope, __launch_bounds__(kRowwiseThreads)) {
  allow_dependents_to_launch();
  const int lanes = p.head_dim / 16;
  const int all_heads = p.heads + 2 * p.kv_heads;
  const int thread = blockIdx.y * blockDim.x + threadIdx.x;
  // Spare threads repeat the last head and store nothing, so that they can join the sum.
  const int head = min(thread / lanes, all_heads - 1);
  const int column = thread % lanes * 8;
  const std::int64_t token = blockIdx.x;
  const auto [position, page] = p.places[token];
  const RopeLane lane(p, p.head_dim, head, column, position);
  wait_for_predecessor();
  const HeadSlice x = lane.finish(token);
  if (thread / lanes >= all_heads) return;

  const bool is_query = head < p.heads;
  const bool is_value = head >= p.heads + p.kv_heads;
  const std::int64_t cache_head = std::int64_t{page} * p.kv_heads + (head - p.heads) % p.kv_heads;
  const std::int64_t row = is_query ? token * p.heads + head : cache_head * kPageTokens + position % kPageTokens;
  const Activations target{is_query ? p.queries : is_value ? p.values : p.keys, !is_query && p.has_fp8_cache};
  x.store(target, row * p.head_dim + column, p.head_dim);
}

ASSAY_KERNEL(kSwiglu, layer_swiglu, __launch_bounds__(kRowwiseThreads)) {
  static_assert(kGateRun == 8, "A thread takes one run of the gate and one of up.");
  allow_dependents_to_launch();
  wait_for_predecessor();
  const int column = (blockIdx.y * kRowwiseThreads + threadIdx.x) * 8;
  if (column >= p.width) return;
  const std::int64_t index = std::int64_t{blockIdx.x} * p.width + column;
  const float factor = p.inverse_rms != nullptr ? p.inverse_rms[blockIdx.x] : 1.0F;
  const std::uint16_t* gate = p.gate_up + 2 * index;
  store_activations(p.output, index, swiglu(load_bf16(gate) * factor, load_bf16(gate + kGateRun) * factor));
}

ASSAY_KERNEL(kEmbed, layer_embed, __launch_bounds__(kRowwiseThreads)) {
  wait_for_predecessor();
  const std::int64_t row = p.wraps ? p.tokens[blockIdx.x] % p.rows : p.tokens[blockIdx.x] - p.first_row;
  uint4* output = reinterpret_cast<uint4*>(p.output + std::int64_t{blockIdx.x} * p.width);
  for (int i = threadIdx.x; i < p.width / 8; i += kRowwiseThreads) {
    output[i] = row >= 0 && row < p.rows ? load_bits(p.table + p.layout.offset_bytes(row, 16 * i) / 2) : uint4{};
  }
}

ASSAY_KERNEL(kArgmax, layer_argmax, __launch_bounds__(kArgmaxThreads)) {
  // The value's order above the index's complement, so that one integer maximum finds both.
  __shared__ unsigned long long best_of_block;
  if (threadIdx.x == 0) best_of_block = 0;
  __syncthreads();
  wait_for_predecessor();
  const std::uint16_t* row = p.logits + std::int64_t{blockIdx.x} * p.stride;
  unsigned long long best = 0;
#pragma unroll 4
  for (int first = 8 * threadIdx.x; first < p.vocabulary; first += 8 * kArgmaxThreads) {
    const Float8 x = load_bf16(row + first);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const unsigned long long order = __float_as_uint(x[i]) ^ (signbit(x[i]) ? ~0U : 1U << 31);
      if (first + i < p.vocabulary) best = max(best, order << 32 | ~static_cast<unsigned>(first + i));
    }
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    best = max(best, __shfl_xor_sync(kAllLanes, best, distance));
  if (threadIdx.x % kWarpSize == 0) atomicMax(&best_of_block, best);
  __syncthreads();
  if (threadIdx.x == 0) p.tokens[blockIdx.x] = ~static_cast<unsigned>(best_of_block);
}

}  // namespace assay::kernels
