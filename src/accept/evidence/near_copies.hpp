#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "record/record.hpp"

// Two honest measurements differ in their last digits. A copy that has had its names and a few digits changed does not.
namespace assay::accept {

template <class Value>
std::uint64_t mixed(std::uint64_t hash, const Value& value) {
  hash = (hash ^ std::hash<Value>()(value)) * 0x9E3779B97F4A7C15U;
  return (hash ^ hash >> 32U) + 1;
}

// The noisy figures of one node's log or one GPU's run.
struct Fingerprint {
  struct Figure {
    std::uint64_t slot = 0;  // What it is a figure of, on any node.
    double value = 0;
    double bits = 0;  // The surprise, if an honest run of other hardware gave the same value.
  };

  // An edit to one of assay's own runs leaves at least one of these much as it was. Other tools' logs have only the
  // first.
  enum class View { as_written, values, sorted_samples };

  static std::span<const View> views_of(const record::Record& record);
  void add(const record::Record& record, View view);

  std::vector<Figure> figures;
};

// How unlikely a likeness must be, among so many outputs of one test, for it to be no accident.
double least_surprise_bits(double outputs);

struct NearCopy {
  std::size_t copy = 0;  // Places in the list.
  std::size_t original = 0;
  std::size_t same = 0;
  std::size_t compared = 0;
};

// Those that agree with an earlier one beyond what chance allows among so many, in time proportional to their figures.
std::vector<NearCopy> find_near_copies(const std::vector<const Fingerprint*>& prints,
                                       const std::function<bool(std::size_t, std::size_t)>& are_of_other_hardware);

}  // namespace assay::accept
