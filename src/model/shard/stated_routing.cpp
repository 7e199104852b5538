#include "model/shard/stated_routing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/common/random.hpp"

namespace assay::model {
namespace {

std::vector<int> seeded_order(int count, std::uint64_t seed) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int i = count - 1; i > 0; --i) std::swap(order[i], order[kernels::random_bits(seed, i) % (i + 1)]);
  return order;
}

double zipf_total(std::int64_t count, double exponent) {
  double total = 0;
  for (int place = 1; place <= count; ++place) total += std::pow(place, -exponent);
  return total;
}

}  // namespace

std::string skew_problem(const Experts& experts, double skew) {
  if (experts.count == 0) return "it has no experts to route tokens to";
  const double most = static_cast<double>(experts.count) / static_cast<double>(experts.per_token);
  if (skew >= 1 && skew <= most) return "";
  return fmt::format("its routing skew must be from 1, for even loads, to {:g}, where every token visits one expert",
                     most);
}

StatedRouting::StatedRouting(const Experts& experts, double skew)
    : chances_(experts.count), per_token_(static_cast<int>(experts.per_token)) {
  const auto count = static_cast<int>(experts.count);
  double low = 0;
  double high = 64;
  for (int round = 0; round < 60; ++round) {
    const double exponent = (low + high) / 2;
    (count / zipf_total(count, exponent) < skew ? low : high) = exponent;
  }
  std::vector<int> by_popularity = seeded_order(count, 0);
  std::iter_swap(by_popularity.begin(), std::ranges::find(by_popularity, 0));
  const double busiest = per_token_ / zipf_total(count, low);
  for (int place = 0; place < count; ++place) chances_[by_popularity[place]] = busiest * std::pow(place + 1, -low);
}

// Systematic sampling: the chances lie end to end in a random order, under points that are 1 apart. So each expert is
// drawn with exactly its chance, and never twice.
std::vector<int> StatedRouting::experts_of(int draw) const {
  const std::uint64_t seed = std::uint64_t{1} + draw;
  double point = (static_cast<double>(kernels::random_bits(seed, 0) >> 44) + 0.5) * 0x1p-20;
  std::vector<int> chosen;
  for (const int expert : seeded_order(static_cast<int>(chances_.size()), seed)) {
    point -= chances_[expert];
    if (point >= 0 || std::ssize(chosen) == per_token_) continue;
    chosen.push_back(expert);
    point += 1;
  }
  return chosen;
}

}  // namespace assay::model
