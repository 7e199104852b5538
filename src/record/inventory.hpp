// What a run's first line says of the machine. A value that could not be read is empty, never zero.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json.hpp"

namespace assay::record {

inline constexpr int kRunFormat = 1;

struct PcieLink {
  std::optional<std::int64_t> generation;  // An idle link drops to a lower one. Its width does not drop.
  std::optional<std::int64_t> max_generation;
  std::optional<std::int64_t> width;
  std::optional<std::int64_t> max_width;
  Json unknown;
};

// The counts are since the driver was loaded.
struct EccState {
  std::optional<bool> enabled;
  std::optional<std::int64_t> corrected;
  std::optional<std::int64_t> uncorrected;
  Json unknown;
};

struct RowRemaps {
  std::optional<std::int64_t> correctable;
  std::optional<std::int64_t> uncorrectable;
  std::optional<bool> pending;
  std::optional<bool> failed;
  Json unknown;
};

struct Device {
  // From CUDA.
  std::string uuid;
  std::optional<std::int64_t> index;
  std::string name;
  std::string pci_address;
  std::string compute_capability;  // "9.0"
  std::optional<std::int64_t> sm_count;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> l2_bytes;
  std::optional<double> sm_clock_max_hz;
  std::optional<double> memory_clock_hz;
  std::optional<std::int64_t> memory_bus_bits;
  std::optional<double> pin_bandwidth;
  std::optional<bool> unified_memory;

  // From NVML.
  std::string serial;
  std::string vbios;
  std::string driver;
  std::optional<double> power_limit_w;
  std::optional<double> power_limit_default_w;
  std::optional<bool> mig;
  std::optional<std::int64_t> other_processes;
  PcieLink pcie;
  EccState ecc;
  RowRemaps row_remaps;
  Json unknown;

  // The tensor cores of datacentre Blackwell.
  bool has_tcgen05() const { return compute_capability.starts_with("10.") || compute_capability.starts_with("11."); }
};

struct Build {
  std::string version;
  std::string compiler;
  Json unknown;
};

struct Host {
  std::string name;
  std::string kernel;
  std::string architecture;
  std::optional<std::int64_t> gpus_expected;  // As the user said.
  std::optional<std::int64_t> gpus_on_bus;    // Only where nothing hides any of them from this process.
  Json unknown;
};

// One task's place in a job that a launcher started.
struct JobPlace {
  std::optional<std::int64_t> task;
  std::optional<std::int64_t> tasks;
  std::optional<std::int64_t> ranks;
  Json unknown;
};

struct RunHeader {
  std::string started;  // UTC.
  Build build;
  Host host;
  std::vector<Device> devices;
  std::optional<JobPlace> job;
  // These are listed or replayed, and never looked into. Null is left out.
  Json environment;
  Json libraries;
  Json selection;
  Json injected_fault;
  Json unknown;

  // Null when the header lists no such GPU.
  const Device* device(std::string_view uuid) const;
};

// For this build and host. The caller adds libraries and devices.
RunHeader new_run_header();

Json to_json(const Device& device);
Json to_json(const RunHeader& header);
Device device_from_json(const Json& object);
RunHeader header_from_json(const Json& line);

}  // namespace assay::record
