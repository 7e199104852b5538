#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "engine/operation.hpp"
#include "engine/weights.hpp"
#include "gpu/buffer.hpp"
#include "gpu/matmul.hpp"
#include "kernels/gemm/gemm.hpp"

namespace assay::engine {

// output = epilogue(input * weights^T), with an RMS norm of the input first if `norm_epsilon` is set.
struct Gemm {
  std::string name;
  const void* input = nullptr;  // [tokens, depth]: BF16 if it is to be normalised, and otherwise of the weights' type.
  int tokens = 0;
  const WeightMatrix* weights = nullptr;
  std::optional<float> norm_epsilon;
  kernels::Epilogue epilogue{};
  // Of the GEMM that takes this one's output as it is, if there is one. These launches may then take its norm.
  const WeightMatrix* next = nullptr;
};

// Chooses the kernels of each GEMM, and owns the scratch memory between them.
class GemmPlanner {
 public:
  GemmPlanner(KernelCache& kernel_cache, const model::LayerShard& shard, int max_tokens, bool is_quantised = false);

  // Returns each token's norm factor if the next kernel has still to apply it, and otherwise null. It never has to
  // after a gated GEMM.
  const float* add(Operations& operations, Gemm gemm);

 private:
  // Writes the normalised input, or else only each token's factor.
  Operation norm(const Gemm& gemm, bool writes_input) const;
  Operation skinny(const Gemm& gemm) const;
  Operation wide(const Gemm& gemm) const;
  void add_library(Operations& operations, const Gemm& gemm, const float* factors);
  const float* add_quantised(Operations& operations, Gemm gemm);
  const WeightMatrix& add_expansion(Operations& operations, const Gemm& gemm);
  void add_on_codes(Operations& operations, const Gemm& gemm);
  Operation sum_parts(const Gemm& gemm, int splits);

  KernelCache* kernel_cache_;
  float norm_epsilon_;
  // The weights and the input of the GEMM whose norm the last launch planned has already taken.
  std::pair<const WeightMatrix*, const void*> norm_taken_for_;
  gpu::DeviceBuffer inverse_rms_;
  gpu::DeviceBuffer wave_counters_;
  gpu::DeviceBuffer normalised_;  // For FP8 and quantised weights.
  gpu::DeviceBuffer gate_up_;     // Only where cuBLASLt does the gated GEMM.
  std::map<std::tuple<int, int, int, std::int64_t, kernels::Element>, gpu::Matmul> matmuls_;
  std::map<std::pair<int, int>, WeightMatrix> expanded_;  // By features and depth: every layer takes its turn in them.
  std::shared_ptr<const gpu::DeviceBuffer> parts_;        // Replaced by a larger one when need be.
};

}  // namespace assay::engine
