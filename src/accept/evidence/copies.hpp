#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "accept/evidence/evidence.hpp"
#include "accept/evidence/near_copies.hpp"

namespace assay::accept {

// What one tool wrote in one log, or what assay measured in one run. Logs sort before their imports into a run.
struct ToolOutput {
  bool is_in_run = false;
  std::string file;
  std::string log;
  std::string tool;

  auto operator<=>(const ToolOutput&) const = default;
};

// Finds output that is supplied twice: saved again by an editor, joined to another log, imported into a run, or put in
// another node's folder to speak for that node.
class Copies {
 public:
  // Each item as it is read, with its samples, and before any declaration.
  void note(const Item& item);

  // Before hosts are assigned: output that names its own hardware says the same wherever it lies, and counts once.
  void drop_repeats(Evidence& evidence);

  // Afterwards: a table that honest nodes print alike counts for each. A measurement that two nodes share is a doubt.
  void judge_across_hosts(Evidence& evidence) const;

 private:
  struct Content {
    std::uint64_t hash = 0;
    bool names_hardware = false;
    bool varies = false;  // It holds a time or a measurement, which no two nodes share.
  };

  std::map<ToolOutput, Content> contents_;
  std::map<std::pair<ToolOutput, std::string>, std::map<Fingerprint::View, Fingerprint>>
      fingerprints_;  // By output, and by host or GPU in it.
};

// Marks the file as a copy of the one named.
void mark_as_copy(EvidenceFile& file, const std::string& original);

}  // namespace assay::accept
