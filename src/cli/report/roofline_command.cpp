#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "api/outputs.hpp"
#include "api/report/roofline.hpp"
#include "cli/catalogue_option.hpp"
#include "cli/command.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "report/cells.hpp"
#include "report/roofline/drawing.hpp"
#include "report/roofline/program_changes.hpp"

namespace assay::cli {
namespace {

using report::roofline::Placement;

constexpr std::size_t kOperatorRows = 12;

// Of two programs, the later.
std::vector<Placement> judged_placements(const api::Roofline& roofline) {
  if (roofline.programs.empty()) return roofline.kernels;
  std::vector<Placement> placements;
  for (const report::roofline::RankedOperator& ranked : roofline.programs.back().operators) {
    if (ranked.has_roof()) placements.push_back(ranked.placement);
  }
  return placements;
}

std::vector<Placement> shown_placements(const api::Roofline& roofline) {
  std::vector<Placement> shown = judged_placements(roofline);
  shown.insert(shown.end(), roofline.own_kernels.begin(), roofline.own_kernels.end());
  return shown;
}

std::string roofline_svg(const api::Roofline& roofline, const Arguments& arguments) {
  const auto only = arguments.choice("--plot", {"both", "intensity", "bandwidth"});
  const auto theme = arguments.choice("--theme", {"auto", "light", "dark"});
  std::vector<chart::Plot> plots;
  if (roofline.figures.empty()) {
    const std::vector<Placement> shown = shown_placements(roofline);
    if (only != "bandwidth") plots.push_back(intensity_plot(roofline.roofs, shown));
    if (only != "intensity") plots.push_back(bandwidth_plot(roofline.roofs, shown));
  } else {
    plots.push_back(figure_plot(roofline.roofs, roofline.x_name, roofline.figures));
  }
  return chart::to_svg(plots, theme == "light"  ? chart::Theme::light
                              : theme == "dark" ? chart::Theme::dark
                                                : chart::Theme::automatic);
}

Json roofline_json(const api::Roofline& roofline) {
  const auto list_of = [](const auto& items) {
    Json list = Json::array();
    for (const auto& item : items) list.push_back(to_json(item));
    return list;
  };
  const auto& programs = roofline.programs;
  Json document = {{"roofs", to_json(roofline.roofs)},
                   {"kernels", !programs.empty()          ? list_of(programs.back().operators)
                               : roofline.figures.empty() ? list_of(shown_placements(roofline))
                                                          : list_of(roofline.figures)}};
  if (!programs.empty()) document["program"] = summary_json(programs.back());
  if (programs.size() == 2) {
    document["before"] = summary_json(programs[0]);
    document["changes"] = list_of(changes_between(programs[0], programs[1]));
  }
  return document;
}

Table roofline_spreadsheet(const api::Roofline& roofline) {
  const auto& programs = roofline.programs;
  if (programs.size() == 2) return changes_spreadsheet(changes_between(programs[0], programs[1]));
  if (programs.size() == 1) return program_spreadsheet(programs[0]);
  return roofline.figures.empty() ? placement_spreadsheet(shown_placements(roofline))
                                  : figure_spreadsheet(roofline.figures);
}

std::string roofline_text(const api::Roofline& roofline, std::size_t most_rows) {
  const auto& programs = roofline.programs;
  if (programs.size() == 2) return changes_text(programs[0], programs[1], most_rows);
  const std::string title = roofline.roofs.is_datasheet ? "Datasheet roofs of " : "Measured roofs of ";
  const std::string roofs =
      toned(title + printable(roofline.roofs.gpu), Tone::strong) + "\n" + roofs_text(roofline.roofs) + "\n\n";
  if (programs.size() == 1) return roofs + program_text(programs[0], most_rows);
  if (!roofline.figures.empty()) return roofs + to_text(figure_table(roofline.figures));
  const std::vector<Placement> shown = shown_placements(roofline);
  return roofs + (shown.empty() ? "The run has no kernels to place.\n" : to_text(placement_table(shown)));
}

ExitCode gate_shares(const api::Roofline& roofline, double least_share) {
  int reached = 0;
  int under = 0;
  int unknown = 0;
  const auto judge = [&](const std::string& name, std::optional<double> share, const std::string& roof,
                         const std::string& notes) {
    ++(share >= least_share ? reached : share ? under : unknown);
    if (share >= least_share) return;
    print_note(printable(share ? fmt::format("FAIL {}: {} of the {} roof", name, report::share_text(share), roof)
                               : fmt::format("INCONCLUSIVE {}: {}", name, notes)));
  };
  for (const Placement& placement : judged_placements(roofline))
    judge(placement.kernel.name, placement.share(), placement.roof, join(placement.notes, "; "));
  for (const report::roofline::RatedFigure& rated : roofline.figures)
    judge(rated.name(), rated.share, rated.roof, rated.note);
  for (const std::string& doubt : roofline.doubts) print_note(printable("INCONCLUSIVE " + doubt));
  print_note(fmt::format("{} of {} kernels reach {} of their roof.", reached, reached + under + unknown,
                         format_quantity(least_share, "ratio")));
  return under > 0                                                 ? ExitCode::failed
         : unknown > 0 || reached == 0 || !roofline.doubts.empty() ? ExitCode::inconclusive
                                                                   : ExitCode::ok;
}

ExitCode run_roofline(const Arguments& arguments) {
  const auto least_share = arguments.quantity("--fail-under", "ratio");
  api::RooflineRequest request{.files = arguments.list("KERNELS"),
                               .gpu = arguments.text("--gpu"),
                               .catalogue_file = arguments.text("--catalogue"),
                               .device = arguments.text("--device"),
                               .type = arguments.text("--dtype"),
                               .unit = arguments.text("--unit"),
                               .only = arguments.list("--only"),
                               .with_own = arguments.has("--with-own")};
  request.files.insert(request.files.begin(), arguments.text("RUN").value());
  const api::Roofline roofline = api::place_under_roofs(request, terminal());

  const std::string svg = roofline_svg(roofline, arguments);
  // Written first, since a reader such as `head` may close the pipe.
  if (const auto path = arguments.text("--output"))
    api::write_document(*path, svg, api::kPlotOutput, request.files, terminal());
  if (arguments.has("--json")) {
    print_json(roofline_json(roofline));
  } else if (arguments.has("--csv")) {
    print_table(roofline_spreadsheet(roofline), arguments);
  } else {
    print_result(
        roofline_text(roofline, arguments.has("--all") ? std::numeric_limits<std::size_t>::max() : kOperatorRows));
  }
  return least_share ? gate_shares(roofline, *least_share) : ExitCode::ok;
}

}  // namespace

Command roofline_command() {
  return {
      .name = "roofline",
      .summary = "Place kernels, or a whole program, under a GPU's roofs",
      .description =
          "KERNELS may be a torch.profiler trace taken with record_shapes=True, a CSV table with the columns\n"
          "name,time_us,bytes,flops and an optional dtype, nvbench's JSON, the CSV of `ncu --csv --page raw --set "
          "full`,\n"
          "Nsight Systems' kernel summary, Triton's perf_report CSV, or llama-bench's output. Two traces are "
          "compared.\n"
          "With none, assay's own kernels are placed.",
      .options = {{.name = "RUN", .help = "The run that gives the roofs; leave it out with --gpu", .required = true},
                  {.name = "KERNELS", .help = "Files of your kernels", .repeats = true},
                  {.name = "--gpu", .help = "Use this GPU's datasheet for the roofs, and no run", .value_name = "NAME"},
                  catalogue_option(),
                  output_option("FILE", "Draw the plots as SVG"),
                  {.name = "--fail-under",
                   .help = "Exit 1 if a kernel is under this share of its roof",
                   .value_name = "SHARE"},
                  {.name = "--dtype",
                   .help = "The type of kernels that state none (default bf16)",
                   .value_name = "TYPE"},
                  {.name = "--unit",
                   .help = "The unit of a Triton report whose headings have none, such as GB/s",
                   .value_name = "UNIT"},
                  {.name = "--only",
                   .help = "Keep the kernels whose name contains this",
                   .value_name = "TEXT",
                   .repeats = true},
                  {.name = "--all", .help = "List every operator of a trace"},
                  {.name = "--with-own", .help = "Show assay's kernels beside yours"},
                  {.name = "--plot", .help = "intensity, bandwidth or both (the default)", .value_name = "WHICH"},
                  {.name = "--theme",
                   .help = "light, dark or auto (the default, which follows the viewer)",
                   .value_name = "THEME"},
                  {.name = "--device",
                   .help = "Which GPU of the run, by index or UUID (default: the first)",
                   .value_name = "GPU"},
                  json_option(),
                  csv_option()},
      .examples = {"assay roofline results/h100.jsonl -o roofline.svg",
                   "assay roofline results/h100.jsonl --only qknorm --plot bandwidth --theme light -o qknorm.svg",
                   "assay roofline run.jsonl kernels.csv --fail-under 80%", "assay roofline --gpu h100 trace.json.gz"},
      .run = run_roofline};
}

}  // namespace assay::cli
