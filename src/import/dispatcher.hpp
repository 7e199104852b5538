#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <array>
#include <cstdint>
#include "import/format.hpp"

namespace assay::importing {

inline constexpr std::size_t kMostStreams = 65'536;

// Hands each line to the readers of its stream, and opens a reader when its format first recognises a line.
class Dispatcher {
 public:
  explicit Dispatcher(Collector& collector);

  void read(const Line& line);
  void finish();

 private:
  using FormatSet = std::uint64_t;  // A bit for each format, in their order.
  struct Readers {
    std::vector<std::unique_ptr<Reader>> by_format;
    FormatSet open = 0;
  };

  Readers& add_stream(const Line& line);

  Collector& collector_;
  std::span<const TextFormat> formats_;
  std::map<std::string, Readers, std::less<>> streams_;
  Readers shared_;
  std::array<FormatSet, 256> by_first_letter_{};  // Those that could recognise a line.
};

}  // namespace assay::importing
