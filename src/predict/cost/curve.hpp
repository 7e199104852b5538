#pragma once

#include <algorithm>
#include <map>

namespace assay::predict {

// Measured points, as y by x.
using Curve = std::map<double, double>;

// Straight between its points, of which it must have two. Beyond them it goes on as it ends.
inline double value_at(const Curve& curve, double x) {
  auto right = curve.lower_bound(x);
  if (right == curve.begin()) ++right;
  if (right == curve.end()) --right;
  const auto [left_x, left_y] = *std::prev(right);
  return std::max(0.0, left_y + (right->second - left_y) * (x - left_x) / (right->first - left_x));
}

}  // namespace assay::predict
