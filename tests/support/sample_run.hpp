#pragma once

#include <string>

#include "record/run.hpp"

// Made-up runs with round figures, for testing the code that reads runs.
namespace assay::test {

inline constexpr const char* kH100 = "NVIDIA H100 80GB HBM3";

// Adds a healthy H100's inventory under this name, and returns its index.
int add_gpu(record::Run& run, const std::string& name = kH100);

// A proven figure with ten samples within 0.1% of it.
record::Record& add_figure(record::Run& run, int gpu, const record::RecordId& id, double value, const std::string& unit,
                           const record::Conditions& conditions = {});

// A whole run with no devices.
record::Run empty_run();

// One H100 that reads at 3,200 GB/s and copies at 3,000, with L2 at 8,000; 64, 900 and 1,800 TFLOP/s in fp32, bf16 and
// fp8; and launches of 4 us, or 1 us in a graph.
record::Run sample_run();

std::string stored_form(const record::Run& run);

// Moves its samples with it.
void set_figure(record::Record& record, double value);

}  // namespace assay::test
