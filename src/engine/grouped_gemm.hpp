#pragma once

#include "engine/weights.hpp"
#include "kernels/moe/moe.hpp"

namespace assay::engine {

// Each choice times the matrix of its group, which is an expert or a head; see GroupedGemmParams.
struct GroupedGemm {
  std::string name;
  const WeightMatrix* weights = nullptr;
  const void* input = nullptr;
  int input_stride_bytes = 0;
  kernels::Activations output{};
  kernels::Routing routing{};
  int tokens = 0;
  int mean_choices = 0;  // Of a token, among these groups.
  bool is_gated = false;
  const WeightMatrix* upcoming = nullptr;  // A gated GEMM may fetch some of it while the experts are chosen.
};

Operation plan_grouped_gemm(KernelCache& kernel_cache, const GroupedGemm& gemm);

}  // namespace assay::engine
