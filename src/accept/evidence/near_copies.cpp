#include "accept/evidence/near_copies.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace assay::accept {
namespace {

// The least by which honest figures differ, as a share: a plain transfer, a collective, and two chips' speed or power.
constexpr double kTransferNoise = 0.0005;
constexpr double kCollectiveNoise = 0.002;
constexpr double kChipNoise = 0.005;
constexpr double kMostBitsInFigure = 8;
constexpr std::size_t kMostSamplesTaken = 16;
// An honest delivery is then doubted less than once in a thousand, whatever its size.
constexpr double kLeastSurpriseBits = 10;
constexpr double kLeastShareSame = 2.0 / 3;

// The number of values that the noise spans, at the precision to which this one was printed.
double bits_in(double value, double noise) {
  double unit = std::pow(10, std::floor(std::log10(value)));
  while (unit > 1e-7 * value && std::abs(std::remainder(value, unit)) > 1e-9 * value) unit /= 10;
  return std::min(kMostBitsInFigure, std::log2(noise * value / unit));
}

// A timer's steps can be coarse, so the samples themselves show how many values there are to be had.
double bits_in_sample(std::span<const double> samples) {
  return std::log2(static_cast<double>(std::set(samples.begin(), samples.end()).size())) - 1;
}

double digest_of_sorted(std::vector<double> samples) {
  std::ranges::sort(samples);
  std::uint64_t digest = 0;
  for (const double sample : samples) digest = mixed(digest, sample);
  return static_cast<double>(digest);
}

using Figures = std::vector<Fingerprint::Figure>;

void add_samples(const record::Record& record, Fingerprint::View view, std::uint64_t slot, Figures& figures) {
  const std::vector<double>& timed = record.samples.timed;
  const auto taken = std::span(timed).first(std::min(timed.size(), kMostSamplesTaken));
  const double bits = bits_in_sample(taken);
  if (view == Fingerprint::View::as_written) {
    for (std::size_t i = 0; i < taken.size() && bits >= 1; ++i) figures.push_back({mixed(slot, i), taken[i], bits});
    return;
  }
  slot = mixed(slot, view);
  // Sorted samples are far more alike than samples in order, so they count for only a few.
  const Fingerprint::Figure figure = view == Fingerprint::View::values
                                         ? Fingerprint::Figure{slot, *record.value, std::max(0.0, bits)}
                                         : Fingerprint::Figure{slot, digest_of_sorted(timed), 4 * std::max(0.0, bits)};
  figures.insert(std::ranges::upper_bound(figures, slot, {}, &Fingerprint::Figure::slot), figure);
}

// Nothing unless most figures are the same, and surprisingly so.
std::optional<NearCopy> compare(const Figures& copy, const Figures& original, double least_bits) {
  std::set<std::uint64_t> slots;
  std::map<std::pair<std::uint64_t, double>, double> bits_by_value;
  for (const auto& figure : original) {
    slots.insert(figure.slot);
    bits_by_value.emplace(std::pair(figure.slot, figure.value), figure.bits);
  }
  NearCopy near;
  double bits = 0;
  for (const auto& figure : copy) {
    near.compared += slots.count(figure.slot);
    // Taking it out keeps a value that a log repeats from counting twice.
    const auto twin = bits_by_value.extract({figure.slot, figure.value});
    if (!twin) continue;
    ++near.same;
    // One of the two may have lost the samples that show how noisy the figure is.
    bits += std::max(figure.bits, twin.mapped());
  }
  const auto compared = static_cast<double>(near.compared);
  const auto same = static_cast<double>(near.same);
  // Any of the figures could have been the ones that differ.
  bits -= (std::lgamma(compared + 1) - std::lgamma(same + 1) - std::lgamma(compared - same + 1)) / std::log(2);
  return same >= kLeastShareSame * compared && bits >= least_bits ? std::optional(near) : std::nullopt;
}

}  // namespace

std::span<const Fingerprint::View> Fingerprint::views_of(const record::Record& record) {
  static constexpr std::array kViews = {View::as_written, View::values, View::sorted_samples};
  // Both ends of a link print one figure, and a server's figures are of no one node.
  const bool is_shared = record.id.group() == record::Group::rdma || record.id.group() == record::Group::port ||
                         record.id.group() == record::Group::serving;
  const bool is_noisy = record.unit.ends_with("/s") || record.id == record::Metric::gpu_power;
  if (!is_noisy || is_shared || !(record.value > 0)) return {};
  if (record.source) return std::span(kViews).first(1);
  return record.samples.timed.size() > 1 ? std::span<const View>(kViews) : std::span<const View>(kViews).subspan(1, 1);
}

void Fingerprint::add(const record::Record& record, View view) {
  std::uint64_t slot = mixed(mixed(0, record.id.text()), record.conditions.json());
  slot = mixed(mixed(slot, record.subject.from), record.subject.to);
  if (!record.source) return add_samples(record, view, slot, figures);
  const bool is_of_chip = record.unit == "W" || record.unit == "FLOP/s";
  // NCCL prints its time to more figures than the bandwidth that follows from it.
  const double value = record.id.group() == record::Group::nccl
                           ? record.detail[record::detail::kTimeS].value_or(*record.value)
                           : *record.value;
  const double noise = is_of_chip                                 ? kChipNoise
                       : record.id.group() == record::Group::nccl ? kCollectiveNoise
                                                                  : kTransferNoise;
  const double bits = std::isnormal(value) && value > 0 ? bits_in(value, noise) : 0;
  // The least, mean and greatest of one sample are one figure.
  if (bits < 1 || (!figures.empty() && figures.back().value == value)) return;
  figures.push_back({mixed(slot, record.subject.index), value, bits});
}

double least_surprise_bits(double outputs) {
  return kLeastSurpriseBits + std::log2(std::max(1.0, outputs * (outputs - 1) / 2));
}

std::vector<NearCopy> find_near_copies(const std::vector<const Fingerprint*>& prints,
                                       const std::function<bool(std::size_t, std::size_t)>& are_of_other_hardware) {
  // Prints that start with the same slot are of one test, and each pair of them has a chance to agree.
  std::unordered_map<std::uint64_t, double> of_same_test;
  for (const Fingerprint* print : prints) {
    if (!print->figures.empty()) ++of_same_test[print->figures[0].slot];
  }
  std::unordered_map<std::uint64_t, std::size_t> first_with_run;
  std::vector<NearCopy> found;
  for (std::size_t i = 0; i < prints.size(); ++i) {
    // Only the earlier print that shares most runs of neighbouring figures is compared in full.
    const Figures& figures = prints[i]->figures;
    const std::size_t run_length = figures.size() < 12 ? 2 : 3;
    std::map<std::size_t, std::size_t> shared_runs;
    for (std::size_t start = 0; start + run_length <= figures.size(); ++start) {
      std::uint64_t run = 0;
      for (std::size_t at = start; at < start + run_length; ++at)
        run = mixed(mixed(run, figures[at].slot), figures[at].value);
      if (const std::size_t first = first_with_run.emplace(run, i).first->second; first != i) ++shared_runs[first];
    }
    std::erase_if(shared_runs, [&](const auto& each) { return !are_of_other_hardware(i, each.first); });
    if (shared_runs.empty()) continue;
    const std::size_t original =
        std::ranges::max_element(shared_runs, {}, [](const auto& each) { return each.second; })->first;
    const double count = std::max(of_same_test[figures[0].slot], of_same_test[prints[original]->figures[0].slot]);
    if (const auto near = compare(figures, prints[original]->figures, least_surprise_bits(count)))
      found.push_back({i, original, near->same, near->compared});
  }
  return found;
}

}  // namespace assay::accept
