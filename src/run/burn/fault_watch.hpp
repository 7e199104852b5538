#pragma once

#include <memory>
#include <vector>

#include "record/record.hpp"

namespace assay::run {

// Watches one GPU's Xids and error counters on a thread of its own, outside the process that a fault would end.
class FaultWatch {
 public:
  explicit FaultWatch(const record::Device& device);
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  ~FaultWatch();

  // Copies of `like`: log.xid, an event.xid for each code, and the counters.
  std::vector<record::Record> records(const record::Record& like) const;

  // Asks for a fresh reading, and says whether there is one from after this Unix time, or never will be.
  bool has_caught_up(double time_s) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace assay::run
