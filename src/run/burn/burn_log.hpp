#pragma once

#include <algorithm>
#include <filesystem>
#include <list>
#include <map>

#include "record/run_writer.hpp"
#include "run/burn/burn_status.hpp"
#include "run/burn/fault_watch.hpp"
#include "run/burn/sample_keeper.hpp"
#include "run/cluster/step.hpp"
#include "sensors/sensor_watch.hpp"

namespace assay::run {

// How often a burn of this length stores each GPU's sensors.
constexpr double burn_sample_interval_s(double duration_s) {
  constexpr double kMostSamples = 8640;
  return std::max(0.25, duration_s / kMostSamples);
}

// One task's side of a burn: telemetry, faults, the status line, metrics, and a checkpoint beside the run.
// Neither its memory nor its files grow with the length of the burn, past about 8,640 samples a GPU.
class BurnLog {
 public:
  struct Places {
    std::filesystem::path run;
    std::filesystem::path metrics;  // Empty for none.
    bool shows_status = false;
  };

  BurnLog(record::RunWriter& writer, Places places, const std::vector<Assignment>& assignments);

  // Call often, with each rank's standing records.
  void update(const std::function<std::vector<record::Record>(int rank)>& standing_of);
  // Stores the Xids and counters, and removes the checkpoint.
  void close();

 private:
  struct Gpu {
    explicit Gpu(const Assignment& assignment);

    int rank;
    record::Record like;
    sensors::SensorWatch sensors;
    FaultWatch faults;
    SampleKeeper samples;
  };

  void catch_up() const;
  void publish(const std::vector<BurnStatus>& statuses);

  record::RunWriter& writer_;
  Places places_;
  double duration_s_ = 0;
  std::list<Gpu> gpus_;
  double published_s_ = 0;
  std::map<std::string, std::size_t> faults_told_;
};

// Ends a run whose burn was killed, with the records of its last checkpoint. False when there is no checkpoint.
bool recover_burn(const std::filesystem::path& run);

}  // namespace assay::run
