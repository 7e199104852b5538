#pragma once

#include <vector>

#include "gpu/buffer.hpp"
#include "gpu/kernel.hpp"
#include "kernels/decode/in_place.hpp"
#include "model/gguf/decoder.hpp"

namespace assay::engine::decode {

// How a block's ring is filled. The defaults are for a stream that lies in one piece.
struct RingTuning {
  std::size_t unit_bytes = 0;  // The widest. Zero for a kernel without a ring.
  unsigned chunk_bytes = kernels::decode::kChunkBytes;
  double in_flight_s = 1.4e-6;  // At the block's share of the pins' bandwidth.
  bool prefetches = true;
};

// Whether a ring of units of this size fits in shared memory beside the kernel's workspace. With none, that alone.
bool fits_shared_memory(const gpu::Device& device, const gpu::KernelCode& kernel,
                        const kernels::decode::Dimensions& size, std::size_t ring_unit_bytes);

std::size_t cache_bytes_for(const kernels::decode::Dimensions& size, int context_tokens);

// What the steps of one sequence keep on the GPU, wherever their weights lie: the cache, which starts undefined, the
// exchanges and the choices.
class StepState {
 public:
  // `model` has the fields that depend on the model alone.
  StepState(const gpu::Device& device, const gpu::KernelCode& kernel, const kernels::decode::StepParams& model,
            const model::decode::Rope& rope, int context_tokens, const RingTuning& ring);

  // Queues what must come before step 0.
  void restart() const;
  // All but the logits. The step takes the choice of the one before, which for step 0 is at choices[-1].
  kernels::decode::StepParams params_at(int step, int position) const;
  const gpu::LaunchShape& launch_shape() const { return launch_; }
  const gpu::DeviceBuffer& cache() const { return cache_; }

  // These wait for the steps.
  std::vector<int> choices(int steps) const;
  std::vector<kernels::decode::BlockProfile> profiles() const {
    return profile_.download<kernels::decode::BlockProfile>();
  }

 private:
  const gpu::Device* device_;
  kernels::decode::StepParams params_;
  gpu::DeviceBuffer cache_;
  gpu::DeviceBuffer rotations_;
  gpu::DeviceBuffer exchanges_;
  gpu::DeviceBuffer choices_;
  gpu::DeviceBuffer profile_;
  gpu::LaunchShape launch_;
};

}  // namespace assay::engine::decode
