#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/ops/operation.hpp"

// How the engine's kernels cover a model's operations. The engine runs what `fuse` gives it, and nothing else.
namespace assay::model {

// A run of operations that the engine does together.
struct Fusion {
  enum class Kind {
    embed,
    qkv,       // With the norm before it.
    attend,    // With RoPE, and the per-head norms if there are any.
    compress,  // With the norm before it.
    attend_latent,
    output,
    route,    // The norm, the router and the choice.
    gate_up,  // With the norm before it and SwiGLU, of the dense or the shared network.
    down,
    experts,
    combine,
    all_reduce,
    head,  // From the final norm to the greedy choice.
  };

  Kind kind = Kind::embed;
  std::vector<Operation> operations;

  // The last with this role, so for attention the one of decode. Null if there is none.
  const Operation* find(Role role) const;
  template <class Shape>
  const Shape& shape_of(Role role) const {
    return std::get<Shape>(find(role)->shape);
  }
};

struct FusedOperations {
  std::vector<Fusion> fusions;
  std::string problem;  // Names the first operation that no kernel does. The fusions then stop short of it.
};

FusedOperations fuse(std::span<const Operation> operations);

}  // namespace assay::model
