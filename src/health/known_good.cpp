#include "health/known_good.hpp"

#include <algorithm>
#include <array>

#include "core/embedded.hpp"
#include "core/stats.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "core/yaml.hpp"
#include "health/device_findings.hpp"
#include "health/expectation.hpp"
#include "record/traits.hpp"

namespace assay::health {
namespace {

KnownFigure read_known_figure(const Yaml& entry) {
  entry.allow_only({"id", "value", "advisory", "timing", "sparsity", "data", "host_memory", "instruction"});
  const Yaml& value = entry.at("value");
  const Quantity quantity = parse_quantity(value.text(), value.place);
  if (quantity.value <= 0 || !(quantity.unit == "B/s" || quantity.unit == "Hz" || quantity.unit.ends_with("OP/s"))) {
    value.reject(in_quotes(value.scalar) + " is not a positive rate",
                 "Write it like 3205 GB/s, 915 TFLOP/s or 1580 MHz");
  }
  KnownFigure figure{.id = record::RecordId::named(to_lower(trim(entry.at("id").text()))),
                     .value = quantity.value,
                     .unit = quantity.unit};
  if (const Yaml* advisory = entry.find("advisory")) figure.advisory = advisory->boolean();
  Json stated = Json::object();
  for (const char* key : {"timing", "sparsity", "data", "host_memory", "instruction"}) {
    if (const Yaml* condition = entry.find(key)) stated[key] = to_lower(trim(condition->text()));
  }
  figure.conditions = record::Conditions::from_json(stated);
  return figure;
}

void add_known_gpus(const Yaml& document, KnownGood& known) {
  document.allow_only({"schema_version", "gpus"});
  if (const Yaml* version = document.find("schema_version"); version != nullptr && version->number() != 1) {
    version->reject("this build reads version 1 of known-good figures", "Update assay");
  }
  for (const Yaml& entry : document.at("gpus").entries()) {
    entry.allow_only({"source", "power_limit", "figures"});
    KnownGpu gpu{.source = entry.at("source").text()};
    if (const Yaml* limit = entry.find("power_limit"))
      gpu.power_limit_w = parse_quantity_in(limit->text(), "W", limit->place);
    for (const Yaml& figure : entry.at("figures").items()) gpu.figures.push_back(read_known_figure(figure));
    known.by_name[name_key(entry.key)] = std::move(gpu);
  }
}

// Figures that were held down or edited would pass a slow GPU, or fail a sound one.
void refuse_if_spoilt(const record::Run& run) {
  using enum FindingKind;
  for (const Finding& finding : findings_of(run, {})) {
    const bool spoils =
        std::ranges::count(std::array{clamped_clock, throttling, busy, contradiction, test_failed}, finding.kind) > 0;
    if (!spoils || finding.severity == Severity::note) continue;
    throw InputError({run.file}, "this run cannot serve as known-good figures: " + finding.what,
                     "Give a run of a GPU that passes its own check");
  }
}

// The median over the run's GPUs of each name.
void add_trusted_run(const record::Run& run, KnownGood& known) {
  if (!record::is_self_test(run)) refuse_if_spoilt(run);
  std::map<std::string, std::optional<double>> power_limits_w;
  std::map<std::string, std::map<std::string, std::vector<const record::Record*>>> ceilings;
  for (const MeasuredGpu& gpu : contents_of(run, {}).gpus) {
    std::optional<double>& limit_w = power_limits_w[name_key(gpu.name)];
    limit_w = std::max(limit_w, gpu.inventory.power_limit_w);
    for (const record::Record* record : gpu.records) {
      if (gpu.is_slice() || !is_judged(*record) || !record->has_figure() || *record->value <= 0 ||
          record::is_unsettled(*record))
        continue;
      ceilings[name_key(gpu.name)][record->id.text() + dump_json(record::ceiling_conditions(*record).json())].push_back(
          record);
    }
  }
  if (ceilings.empty() || record::is_self_test(run)) {
    throw InputError({run.file}, "this run has no ceilings of a whole GPU to serve as known-good figures",
                     "Give a run of `assay measure` from a GPU that you trust");
  }
  for (const auto& [name, groups] : ceilings) {
    KnownGpu& gpu = known.by_name[name] = {.source = "The run " + run.file, .power_limit_w = power_limits_w[name]};
    for (const auto& [key, records] : groups) {
      std::vector<double> values;
      for (const record::Record* record : records) values.push_back(*record->value);
      const record::Record& first = *records.front();
      gpu.figures.push_back(
          {first.id, record::ceiling_conditions(first), median(values), first.unit, record::is_host_transfer(first)});
    }
  }
}

}  // namespace

const KnownFigure* KnownGpu::figure_for(const record::Record& record) const {
  if (!is_judged(record)) return nullptr;
  for (const KnownFigure& figure : figures) {
    const bool unit_fits = !record.has_figure() || figure.unit == record.unit;
    if (figure.id == record.id && record.conditions.includes(figure.conditions) && unit_fits) return &figure;
  }
  return nullptr;
}

const KnownGpu* KnownGood::find(const MeasuredGpu& gpu) const {
  // A slice of a GPU that the catalogue lacks cannot be scaled.
  if (gpu.is_slice() && !gpu.spec) return nullptr;
  auto found = by_name.find(name_key(gpu.name));
  if (found == by_name.end() && gpu.spec) found = by_name.find(name_key(gpu.spec->id));
  return found == by_name.end() ? nullptr : &found->second;
}

const KnownGood& builtin_known_good() {
  static const KnownGood builtin = [] {
    KnownGood known;
    add_known_gpus(parse_yaml(embedded_file("data/known_good.yaml"), "data/known_good.yaml"), known);
    return known;
  }();
  return builtin;
}

KnownGood load_known_good(const std::filesystem::path& path) {
  if (path == "none") return {};
  KnownGood known = builtin_known_good();
  if (const std::string extension = to_lower(path.extension().string()); extension == ".yaml" || extension == ".yml") {
    add_known_gpus(read_yaml_file(path), known);
  } else {
    add_trusted_run(record::read_run(path, [](const record::Telemetry&) {}), known);
  }
  return known;
}

}  // namespace assay::health
