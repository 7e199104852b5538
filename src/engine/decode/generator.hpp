#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/decode/device_model.hpp"
#include "engine/decode/step_state.hpp"
#include "model/gguf/generation.hpp"

namespace assay::engine::decode {

// Greedy decoding of one request, a launch a token. It may be run again and again, and gives the same bits each time.
class Generator {
 public:
  enum class Path { fastest, portable };

  // Fills the cache. The device and the model must outlive it.
  Generator(const gpu::Device& device, const DeviceModel& model, model::decode::Request request,
            Path path = Path::fastest);

  // Queues every step on the device's stream.
  void enqueue() const;
  // So that a check sees only what later steps write.
  void poison_logits() const { logits_.poison(); }

  // These wait for the steps.
  std::vector<int> choices() const { return state_.choices(request_.steps); }
  model::decode::Generation result() const;
  // Of the last run's time, by Operation. Each includes passing its output on.
  std::array<double, kernels::decode::kOperations> time_shares() const;

  const gpu::KernelCode& kernel() const { return kernel_; }
  bool uses_ring() const { return kernel_.name() == kernels::decode::kDecodeStep.name; }

 private:
  void enqueue_steps(int first_position, int steps, std::span<const int> inputs) const;

  kernels::decode::Dimensions size_;
  model::decode::Request request_;
  gpu::Kernel<kernels::decode::StepParams> kernel_;
  StepState state_;
  gpu::DeviceBuffer logits_;
};

// The seeded ids that CacheFill::decoded runs through the model.
std::vector<int> context_tokens(int count, int vocab);

// All that DeviceModel and a Generator allocate, to within a few MiB and from above. It allocates nothing.
std::size_t device_bytes_needed(const model::decode::Model& model, const model::decode::Request& request);

}  // namespace assay::engine::decode
