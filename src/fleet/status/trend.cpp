#include "fleet/status/trend.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/stats.hpp"
#include "record/metric.hpp"

namespace assay::fleet {
namespace {

// Every figure of every GPU is tested many ways each week, so a false alarm must be very rare in any one test.
constexpr double kStandardErrors = 5;
constexpr std::array<std::size_t, 5> kWindows = {1, 2, 4, 8, 16};
constexpr std::size_t kBlock = 8;
constexpr std::size_t kFewestChangesToPool = 24;
constexpr std::size_t kFewestChangesForTail = 1000;
constexpr std::size_t kFewestGpusToCentre = 8;
constexpr std::size_t kFewestPointsForOwnNoise = 24;
constexpr double kLeastNoise = 0.0005;

double change_at(std::span<const Point> points, std::size_t index) {
  return points[index].value / points[index - 1].value - 1;
}

// From the 90th centile of the changes. The median one would be zero for a clock that moves in steps, and the mean
// square would count real losses as noise.
double noise_in(std::vector<double>& changes) {
  constexpr double kNormalCentile90 = 1.645;
  for (double& change : changes) change = std::abs(change);
  const auto centile = changes.begin() + std::ssize(changes) * 9 / 10;
  std::ranges::nth_element(changes, centile);
  return *centile / kNormalCentile90 / std::numbers::sqrt2;
}

// Of the changes' sizes, whose 90th centile gave this deviation. Cubing carries what the 99.5th centile shows out to
// five deviations, for tails like those of Student's t.
double tail_of(std::vector<double>& sizes, double deviation) {
  constexpr double kNormalCentile995 = 2.807;
  if (sizes.size() < kFewestChangesForTail) return 1;
  const auto centile = sizes.begin() + std::ssize(sizes) * 995 / 1000;
  std::ranges::nth_element(sizes, centile);
  return std::clamp(std::pow(*centile / kNormalCentile995 / std::numbers::sqrt2 / deviation, 3), 1.0, 2.0);
}

// Of a median, in units of one point's variance. A stray point moves that of one or two points, and hardly any other.
double variance_of_level(std::size_t points, double tail) {
  const auto count = static_cast<double>(points);
  return points > 2 ? std::numbers::pi / 2 / count : (tail * tail + count - 1) / (count * count);
}

struct Baseline {
  double level = 0;
  std::size_t points = 0;
};

// The first checks are all the healthy past that a GPU has if it began to slip at once.
std::array<Baseline, 3> first_baselines(std::span<const Point> points) {
  const auto first = [&](std::size_t count) {
    return count < points.size() ? Baseline{level_of(points.first(count)), count} : Baseline{};
  };
  return {first(4), first(2), first(1)};
}

std::optional<Loss> loss_beyond(std::span<const Point> points, Noise noise) {
  // A loss that came slowly or long ago has dragged down the median of the whole past, but not that of its best
  // stretch.
  std::vector<Baseline> best_block(1);
  for (std::size_t end = kBlock; end < points.size(); end += kBlock)
    best_block.push_back({std::max(best_block.back().level, level_of(points.subspan(end - kBlock, kBlock))), kBlock});
  const auto [first_four, first_two, first] = first_baselines(points);

  std::optional<Loss> found;
  for (const std::size_t window : kWindows) {
    if (window >= points.size() || (found && found->is_confirmed)) break;
    const auto past = points.first(points.size() - window);
    const double now = level_of(points.last(window));
    const auto least_loss = [&](std::size_t count) {
      return std::max(kLeastLoss,
                      kStandardErrors * noise.deviation *
                          std::sqrt(variance_of_level(window, noise.tail) + variance_of_level(count, noise.tail)));
    };
    // The whole past's median is costly to find, and seldom above its best block's.
    const Baseline& block = best_block[past.size() / kBlock];
    const bool is_near = past.size() < 2 * kBlock || 1 - now / block.level >= 0.8 * least_loss(past.size());
    const Baseline whole = is_near ? Baseline{level_of(past), past.size()} : Baseline{};
    for (const auto& [before, count] : {whole, block, first_four, first_two, first}) {
      if (count == 0 || count > past.size()) continue;
      const double share = 1 - now / before;
      if (share < least_loss(count)) continue;
      std::size_t first_low = points.size();
      while (first_low > 1 && points[first_low - 1].value <= before * (1 - share / 2)) --first_low;
      if (first_low == points.size()) continue;  // It has recovered.
      const Loss loss{share, before, now, first_low, first_low + 1 < points.size()};
      if (!found || std::pair(loss.is_confirmed, share) > std::pair(found->is_confirmed, found->share)) found = loss;
    }
  }
  return found;
}

// A small step in a noisy figure takes many checks to show, and a mean needs a third fewer than a median does. Each
// point is first clipped, so that one that strays counts for little.
std::optional<Loss> step_in_means(std::span<const Point> points, double deviation) {
  constexpr std::size_t kFewestOnEachSide = 4;
  constexpr double kClipDeviations = 3;
  // More than the medians need, since every check is tried as the step, and a false one stays for weeks.
  constexpr double kLeastErrors = 5.5;
  if (points.size() < 2 * kFewestOnEachSide) return std::nullopt;
  const double centre = level_of(points);
  const double reach = kClipDeviations * deviation * centre;
  const auto clipped = [&](const Point& point) { return std::clamp(point.value, centre - reach, centre + reach); };
  double total = 0;
  for (const Point& point : points) total += clipped(point);
  const double latest = level_of(points.last(3));
  std::optional<Loss> found;
  double most_errors = kLeastErrors;
  double sum_before = 0;
  for (std::size_t step = 1; step + kFewestOnEachSide <= points.size(); ++step) {
    sum_before += clipped(points[step - 1]);
    const auto count_before = static_cast<double>(step);
    const auto count_after = static_cast<double>(points.size() - step);
    const double before = sum_before / count_before;
    const double now = (total - sum_before) / count_after;
    const double share = 1 - now / before;
    if (step < kFewestOnEachSide || share < kLeastLoss || latest > std::midpoint(before, now)) continue;
    const double errors = (before - now) / (deviation * centre * std::sqrt(1 / count_before + 1 / count_after));
    if (errors < most_errors) continue;
    most_errors = errors;
    found = Loss{share, before, now, step, true};
  }
  return found;
}

std::optional<Loss> loss_by_either_test(std::span<const Point> points, Noise noise) {
  const std::optional<Loss> loss = loss_beyond(points, noise);
  return loss ? loss : step_in_means(points, noise.deviation);
}

}  // namespace

UsualSpread usual_spread_of(const Series& series) {
  using enum record::Metric;
  const auto id = record::RecordId::named(series.metric);
  if (id == memory_h2d || id == memory_d2h) return {0.08, 0.08, true};
  if (id == memory_memcpy) return {0.03, 0.03};
  if (id == memory_l2) return {0.01, 0.01};
  // These run at the top clock. The rest run at whatever clock the power limit allows, which heat moves.
  if (id.group() == record::Group::memory || id.group() == record::Group::vector) return {0.003, 0.005};
  return {id.group() == record::Group::gemm ? 0.008 : 0.018, 0.02};
}

double level_of(std::span<const Point> points) {
  thread_local std::vector<double> values;
  values.resize(points.size());
  std::ranges::transform(points, values.begin(), &Point::value);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

void NoisePool::add(std::span<const Point> points) {
  // A few GPUs need their whole year to show their noise. Many show it in their last checks.
  const std::size_t most_back = changes_[0].size() < 64 ? kChecksBack : 6;
  for (std::size_t back = 0; back < most_back && back + 1 < points.size(); ++back)
    changes_[back].push_back(change_at(points, points.size() - 1 - back));
}

Noise NoisePool::noise(const UsualSpread& usual) const {
  std::vector<double> all;
  for (std::vector<double> changes : changes_) {
    // What befell most GPUs at once, such as a new driver, is a change and not noise.
    double common = 0;
    if (changes.size() >= kFewestGpusToCentre) {
      const auto middle = changes.begin() + std::ssize(changes) / 2;
      std::ranges::nth_element(changes, middle);
      common = *middle;
    }
    for (const double change : changes) all.push_back(change - common);
  }
  if (all.size() < kFewestChangesToPool) return {usual.between_checks};
  // An estimate from few changes can be far too low, so it is raised by about two of its standard errors.
  const double allowance = 1 + 2 / std::sqrt(static_cast<double>(all.size()));
  const double deviation = std::max(kLeastNoise, noise_in(all));
  return {allowance * deviation, tail_of(all, deviation)};
}

bool could_hold_loss(std::span<const Point> points) {
  const double highest = std::ranges::max(points, {}, &Point::value).value;
  const double lowest =
      std::ranges::min(points.last(std::min(points.size(), kWindows.back())), {}, &Point::value).value;
  return lowest <= highest * (1 - kLeastLoss) && points.back().value <= highest * (1 - kLeastLoss / 2);
}

std::optional<Loss> find_loss(std::span<const Point> points, Noise noise) {
  const std::optional<Loss> loss = loss_by_either_test(points, noise);
  if (!loss || points.size() < kFewestPointsForOwnNoise) return loss;
  std::vector<double> changes(points.size() - 1);
  for (std::size_t i = 1; i < points.size(); ++i) changes[i - 1] = change_at(points, i);
  // Only a GPU that is plainly noisier than its like is held to its own noise.
  const double own = noise_in(changes);
  return own > 1.5 * noise.deviation ? loss_by_either_test(points, {own, noise.tail}) : loss;
}

}  // namespace assay::fleet
