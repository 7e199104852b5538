#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/record.hpp"
#include "record/telemetry.hpp"

namespace assay::run {

// One GPU's burn so far.
struct BurnStatus {
  record::Subject subject;
  std::optional<record::Telemetry> sensors;
  std::vector<record::Record> records;
};

// "node0 GPU 3 (GPU-...): finding"
std::string about_gpu(const record::Subject& subject, std::string_view finding);

// A sentence for each thing that speaks against a GPU: a wrong result, a fault, a hardware Xid, a new uncorrected
// error or failed remap, or a rate that fell or trails its siblings'.
std::vector<std::string> burn_faults(const std::vector<record::Record>& records);

// "burn: 12 min of 1 h, 688-699 W, up to 71 C, faults: 0"
std::string status_line(const std::vector<BurnStatus>& gpus, double duration_s);

// Prometheus's text format. A sensor that gave no reading has no line.
std::string prometheus_text(const std::vector<BurnStatus>& gpus);

}  // namespace assay::run
