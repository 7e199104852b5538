// Decodes one token with the whole model in one launch: embedding, every layer, output head and greedy choice.
//
// Layout   Each block's weights are one contiguous stream of units; see schedule.hpp and unit_format.hpp.
// Bound    Memory. Useful bytes are every matrix but the embedding table, and the KV cache, once each.
// Mapping  One block an SM. Its workers multiply, its finisher publishes rows to the other blocks, and in decode_step
//          its streamers keep a ring in shared memory full. decode_step_portable needs no bulk copies and no ring.
// Numerics Weights keep their exact values. Inputs are 16-bit integers, the cache is FP16 and all else is FP32.
//          The order of every sum is fixed, so a step repeats bit for bit.
// Hazard   Blocks wait for one another, so all must be resident: launch cooperatively.

#include "kernels/decode/finisher.cuh"
#include "kernels/decode/weight_stream.cuh"
#include "kernels/decode/worker.cuh"

namespace assay::kernels::decode {

using StreamedUnits = UnitWeights<Placement::streams>;

extern __shared__ __align__(128) std::uint8_t workspace[];

ASSAY_KERNEL(kDecodeStep, decode_step_portable, __launch_bounds__(kBlockThreads, 1)) {
  __shared__ BlockState state;
  initialise(p, state);
  const int warp = warp_index();
  if (warp < kWorkers) Worker<DirectReader, StreamedUnits>(p, state, workspace, warp, {}).run();
  if (warp == kWorkers) Finisher<Placement::streams>(p, state).run();
}

// Only these two have both bulk copies and the shared memory for a ring.
#if __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
ASSAY_KERNEL(kDecodeStep, decode_step, __launch_bounds__(kBlockThreads, 1)) {
  __shared__ BlockState state;
  initialise(p, state);
  const int warp = warp_index();
  if (warp < kWorkers) Worker<RingReader, StreamedUnits>(p, state, workspace, warp, {}).run();
  if (warp == kWorkers) Finisher<Placement::streams>(p, state).run();
  if (warp <= kWorkers) return;
  Streamer(p, state, workspace + p.workspace_bytes, WholeStream{stream_start(p)}).run(warp - kWorkers - 1);
}
#endif

}  // namespace assay::kernels::decode
