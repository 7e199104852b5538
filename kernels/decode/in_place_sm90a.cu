// step.cu's decode step, on the batched engine's own matrices.
//
// Layout   A block's stream is a list of segments, which its streamers gather into the ring.
// Numerics Quantised weights are multiplied as in step.cu. BF16 weights take BF16 inputs, and FP8 weights FP16 ones.
// Hazard   Blocks wait for one another, so all must be resident: launch cooperatively.

#include "kernels/attention/attention.hpp"
#include "kernels/decode/finisher.cuh"
#include "kernels/decode/segments.cuh"
#include "kernels/decode/slab_gemv.cuh"
#include "kernels/decode/worker.cuh"

namespace assay::kernels::decode {
namespace {

extern __shared__ __align__(128) std::uint8_t workspace[];

template <class Stream, class Weights>
__device__ void run_step(const InPlaceParams& p, BlockState& state, const Weights& weights) {
  initialise(p.step, state);
  const int warp = warp_index();
  if (warp < kWorkers) Worker<RingReader, Weights>(p.step, state, workspace, warp, weights).run();
  if (warp == kWorkers) Finisher<Placement::in_place>(p.step, state).run();
  if (warp <= kWorkers) return;
  Streamer(p.step, state, workspace + p.step.workspace_bytes, Stream(p.segments + p.first_segments[blockIdx.x]))
      .run(warp - kWorkers - 1);
}

}  // namespace

ASSAY_KERNEL(kInPlaceStep, decode_in_place_units, __launch_bounds__(kBlockThreads, 1)) {
  __shared__ BlockState state;
  run_step<UnitSegments>(p, state, UnitWeights<Placement::in_place>());
}

ASSAY_KERNEL(kInPlaceStep, decode_in_place_slabs, __launch_bounds__(kBlockThreads, 1)) {
  __shared__ BlockState state;
  run_step<SlabSegments>(p, state, SlabWeights{p});
}

ASSAY_KERNEL(kHandOver, decode_hand_over) {
  if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x == 0) *p.choice = choice_key(0, *p.token);
  const std::int64_t first_token = blockIdx.x * kPageTokens;
  const auto* from = reinterpret_cast<const std::uint32_t*>(
      p.pages[blockIdx.z] + (first_token * gridDim.y + blockIdx.y * kPageTokens) * p.head_dim);
  auto* to = reinterpret_cast<std::uint32_t*>(
      p.cache + (std::int64_t{2 * blockIdx.y + blockIdx.z} * p.cache_tokens + first_token) * p.head_dim);
  const int pairs = min(kPageTokens, p.tokens - static_cast<int>(first_token)) * p.head_dim / 2;
  for (int i = threadIdx.x; i < pairs; i += blockDim.x)
    to[i] = pack_halves(__uint_as_float(from[i] << 16), __uint_as_float(from[i] & 0xFFFF0000));
}

}  // namespace assay::kernels::decode
