#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/listener.hpp"
#include "report/roofline/program.hpp"
#include "report/roofline/reported_figures.hpp"

namespace assay::api {

struct RooflineRequest {
  std::vector<std::string> files;  // The first is the run that gives the roofs, unless `gpu` does.
  std::optional<std::string> gpu;  // Of the catalogue, for its datasheet's roofs.
  std::optional<std::string> catalogue_file;
  std::optional<std::string> device;  // Of the run, by index or UUID.
  std::optional<std::string> type;    // Of kernels that state none.
  std::optional<std::string> unit;    // Of a Triton report whose headings have none.
  std::vector<std::string> only;      // Parts of the names to keep.
  bool with_own = false;
};

// At most one of `kernels`, `programs` and `figures` is filled.
struct Roofline {
  report::roofline::Roofs roofs;
  std::vector<report::roofline::Placement> kernels;
  std::vector<report::roofline::Program> programs;  // One, or one before a change and one after.
  std::vector<report::roofline::RatedFigure> figures;
  std::string x_name;                                    // Of the figures.
  std::vector<report::roofline::Placement> own_kernels;  // Shown beside the rest, and never judged.
  std::vector<std::string> doubts;  // Why the shares may flatter the kernels. Any of them rules out a pass.
};

Roofline place_under_roofs(const RooflineRequest& request, const Listener& listener = {});

}  // namespace assay::api
