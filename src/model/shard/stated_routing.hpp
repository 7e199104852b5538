#pragma once

#include <string>
#include <vector>

#include "model/layers/layer.hpp"

namespace assay::model {

// What is added to the logit of an expert that a token may not choose. It is exact in BF16.
inline constexpr float kBarredLogit = -0x1p20F;

// Why the busiest expert cannot have `skew` times the mean load, or nothing when it can.
std::string skew_problem(const Experts& experts, double skew);

// Seeded draws of a token's experts, in place of the router's choice. Popularity follows Zipf's law, with the exponent
// that gives the busiest `skew` times the mean load in the long run. That is expert 0; the rest are in a seeded order.
class StatedRouting {
 public:
  StatedRouting(const Experts& experts, double skew);

  // Each token of a step has a draw of its own, by its place in the step.
  static int draw_of(int layer, int token) { return kDrawsBetweenLayers * layer + token; }
  std::vector<int> experts_of(int draw) const;

 private:
  // Rows of a table of draws then start on the 256 bytes that cuBLASLt asks for.
  static constexpr int kDrawsBetweenLayers = 8;

  std::vector<double> chances_;  // That a token visits each expert.
  int per_token_;
};

}  // namespace assay::model
