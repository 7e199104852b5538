#pragma once

#include "probes/dissect/product_case.hpp"
#include "probes/harness.hpp"

namespace assay::dissect {

// A grid in which every warp, or every block, issues one MMA `iterations` times. The trial owns its buffers, and comes
// with its work and its check.
Trial product_trial(const Device& device, const Kernel& kernel, const ProductKind& kind, int block_count,
                    int iterations);

}  // namespace assay::dissect
