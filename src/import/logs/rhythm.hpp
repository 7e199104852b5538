#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "import/line.hpp"
#include "record/detail.hpp"

namespace assay::importing {

inline constexpr record::detail::Key<std::string> kRhythm{"rhythm"};
inline constexpr record::detail::Key<double> kRhythmBits{
    "rhythm_bits"};  // The surprise, if another node's is the same.

// A digest of when a log's lines came and how they began. It stays the same if the log is given another host's name or
// moved to another day, or has lines added at its end.
class Rhythm {
 public:
  void add(const Line& line);
  void describe(record::Detail& detail) const;

 private:
  std::uint64_t digest_ = 0;
  double bits_ = 0;
  std::optional<double> last_s_;
  std::uint64_t last_start_ = 0;
};

}  // namespace assay::importing
