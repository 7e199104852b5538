#pragma once

#include <memory>

#include "engine/decode/step_state.hpp"
#include "engine/transformer.hpp"
#include "kernels/decode/in_place.hpp"

namespace assay::engine::decode {

// Decodes a lone sequence with the persistent kernel: one launch a token, on the Transformer's own weights.
// The sequence is the one in the first slot of the cache. From then on only this object's cache follows it.
class FastPath {
 public:
  // Null where the batched kernels must do it: unless this is Hopper, and the whole of a dense model with heads of 64
  // or 128 that see all of a BF16 cache, of which there is room for a copy. The model must outlive it.
  static std::unique_ptr<FastPath> of(const Transformer& model);

  // Step 0 takes the sequence over, with the token in model.tokens(), and each later one follows the step before.
  // Each leaves its logits in model.logits().
  Operations plan(int prompt_tokens, int step) const;
  std::vector<int> choices(int steps) const { return state_.choices(steps); }

  FastPath(const Transformer& model, gpu::Kernel<kernels::decode::InPlaceParams> kernel);

 private:
  void lay_out_segments();
  void hand_over(int prompt_tokens) const;

  const Transformer* model_;
  gpu::Kernel<kernels::decode::InPlaceParams> kernel_;
  gpu::Kernel<kernels::decode::HandOverParams> hand_over_;
  StepState state_;
  gpu::DeviceBuffer vectors_;
  gpu::DeviceBuffer formats_;
  gpu::DeviceBuffer segments_;
  gpu::DeviceBuffer first_segments_;
  gpu::DeviceBuffer stream_offsets_;
};

}  // namespace assay::engine::decode
