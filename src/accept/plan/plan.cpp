#include "accept/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "accept/plan/criterion.hpp"
#include "accept/plan/fields.hpp"
#include "core/embedded.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "model/catalogue.hpp"
#include "model/shape/draft.hpp"
#include "record/run.hpp"

namespace assay::accept {
namespace {

constexpr std::size_t kMaxPlanBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxCriteria = 1000;
constexpr std::int64_t kMaxNodes = 100'000;
constexpr std::int64_t kMaxPerNode = 1024;
constexpr std::int64_t kMaxTokens = 10'000'000;
constexpr std::size_t kShortestProof = 8;

const hardware::GpuSpec& gpu_from(const Yaml& value) {
  if (const hardware::GpuSpec* gpu = hardware::builtin_gpus().find(value.text())) return *gpu;
  std::vector<std::string> ids;
  for (const hardware::GpuSpec& gpu : hardware::builtin_gpus().gpus) ids.push_back(gpu.id);
  const std::string hint = did_you_mean(value.text(), ids);
  value.reject("unknown GPU " + in_quotes(value.text()), hint.empty() ? "`assay gpus` lists them" : hint);
}

std::vector<std::string> hosts_from(const Yaml& list, std::int64_t nodes) {
  std::set<std::string> distinct;
  for (const Yaml& host : list.items()) distinct.insert(to_lower(trim(host.text())));
  if (std::ssize(distinct) != nodes || distinct.size() != list.items().size()) {
    list.reject(fmt::format("{} different hosts are listed for {} nodes", distinct.size(), nodes), "List each once");
  }
  return {distinct.begin(), distinct.end()};
}

void read_port_roles(const Yaml& ports, Cluster& cluster) {
  expect_keys(ports, {"compute", "storage", "management"});
  const std::pair<const char*, PortRole> roles[] = {
      {"compute", PortRole::compute}, {"storage", PortRole::storage}, {"management", PortRole::management}};
  for (const auto& [key, role] : roles) {
    const Yaml* list = ports.find(key);
    if (list == nullptr) continue;
    for (const Yaml& name : list->items()) {
      if (!cluster.port_roles.emplace(trim(name.text()), role).second)
        name.reject(in_quotes(name.text()) + " is listed twice", "Give each port one role");
    }
  }
  const std::int64_t compute = std::ssize(ports.at("compute").items());
  if (cluster.nics_per_node == 0) cluster.nics_per_node = compute;
  if (compute == cluster.nics_per_node) return;
  ports.reject(fmt::format("{} compute ports are named, and nics_per_node is {}", compute, cluster.nics_per_node),
               "Make the two agree");
}

// Racks such as NVL72 are one domain unless the plan says otherwise.
std::int64_t domain_from(const Yaml* stated, const Cluster& cluster) {
  const hardware::GpuSpec& gpu = cluster.gpu;
  const bool spans_nodes = gpu.link_topology == "switch" && gpu.gpus_per_domain > gpu.gpus_per_node;
  if (stated == nullptr) return spans_nodes ? gpu.gpus_per_domain : cluster.gpus_per_node;
  const std::int64_t gpus = count_from(*stated, cluster.gpus_per_node, kMaxNodes);
  if (gpus % cluster.gpus_per_node != 0)
    stated->reject("a domain holds whole nodes", "Write its number of GPUs, such as 72");
  if (gpus > cluster.gpus_per_node && !gpu.link_bandwidth)
    stated->reject(fmt::format("the {} has no NVLink", gpu.name), "Remove the key");
  return gpus;
}

Cluster cluster_from(const Yaml& section) {
  expect_keys(section,
              {"gpu", "nodes", "gpus_per_node", "nics_per_node", "nic_speed", "hosts", "ports", "nvlink_domain"});
  Cluster cluster{.gpu = gpu_from(section.at("gpu")),
                  .nodes = count_from(section.at("nodes"), 1, kMaxNodes),
                  .gpus_per_node = count_from(section.at("gpus_per_node"), 1, kMaxPerNode)};
  if (const Yaml* nics = section.find("nics_per_node")) cluster.nics_per_node = count_from(*nics, 0, kMaxPerNode);
  if (const Yaml* speed = section.find("nic_speed")) cluster.nic_speed = positive_quantity_from(*speed, "B/s");
  if (const Yaml* hosts = section.find("hosts")) cluster.hosts = hosts_from(*hosts, cluster.nodes);
  if (const Yaml* ports = section.find("ports")) read_port_roles(*ports, cluster);
  cluster.gpus_per_domain = domain_from(section.find("nvlink_domain"), cluster);
  return cluster;
}

// Never a path, so that a plan means the same on every machine.
model::LlmShape model_from(const Yaml& value) {
  if (value.kind != Yaml::Kind::map) return model::named_model(value.text(), value.place);
  model::ModelDraft draft({.name = value.at("name").text()});
  for (const Yaml& field : value.entries()) {
    if (&field != value.find("name")) draft.set(field.key, field.text(), field.place);
  }
  return draft.finish(value.place);
}

Workload workload_from(const Yaml& section) {
  expect_keys(section, {"model", "dtype", "input_tokens", "output_tokens"});
  Workload workload{.model = model_from(section.at("model")),
                    .input_tokens = count_from(section.at("input_tokens"), 1, kMaxTokens),
                    .output_tokens = count_from(section.at("output_tokens"), 1, kMaxTokens)};
  if (const Yaml* dtype = section.find("dtype")) workload.dtype = model::weight_format(dtype->text(), dtype->place);
  return workload;
}

BurnIn burn_from(const Yaml& section) {
  expect_keys(section, {"duration", "power", "load", "continuous"});
  BurnIn burn{.duration_s = positive_quantity_from(section.at("duration"), "s")};
  if (const Yaml* power = section.find("power")) {
    burn.power_share = positive_quantity_from(*power, "ratio");
    if (*burn.power_share > 1) power->reject("a GPU cannot be held above its power limit", "Write 100% or less");
  }
  if (const Yaml* load = section.find("load")) burn.load = choice_from(*load, {"generation", "gemm"});
  if (const Yaml* continuous = section.find("continuous")) burn.continuous = continuous->boolean();
  return burn;
}

const std::vector<Yaml>& filled_list(const Yaml& list) {
  if (list.items().empty()) list.reject(in_quotes(list.key) + " is empty, which anything would pass", "Add an entry");
  return list.items();
}

void read_stages(const Yaml& stages, Plan& plan) {
  std::map<std::string, std::size_t> first_lines;
  for (const Yaml& stage : filled_list(stages)) {
    expect_keys(stage, {"name", "criteria"});
    for (const Yaml& entry : filled_list(stage.at("criteria"))) {
      for (Criterion& criterion : read_criterion(entry, printable(stage.at("name").text()), plan)) {
        const auto [first, is_new] = first_lines.emplace(criterion.id, entry.place.line);
        if (!is_new) {
          entry.reject(fmt::format("the id {} is already used on line {}", in_quotes(criterion.id), first->second),
                       "Give each criterion an id of its own");
        }
        plan.criteria.push_back(std::move(criterion));
      }
      if (plan.criteria.size() > kMaxCriteria) {
        entry.reject(fmt::format("past the limit of {} criteria", kMaxCriteria), "Split the plan");
      }
    }
  }
}

}  // namespace

std::vector<std::string> Cluster::compute_ports() const {
  std::vector<std::string> names;
  for (const auto& [name, role] : port_roles) {
    if (role == PortRole::compute) names.push_back(name);
  }
  return names;
}

Plan parse_plan(std::string bytes, const std::string& file) {
  if (record::looks_like_run(bytes))
    throw InputError({file}, "this is a run, not a plan", "Name the plan first; see `assay plans`");
  const Yaml root = parse_yaml(normalise_text(bytes), file);
  if (root.kind != Yaml::Kind::map) root.reject("not a plan", "Start from one that `assay plans` lists");
  if (const Yaml* format = root.find("format"); format != nullptr && format->integer() != kPlanFormat) {
    format->reject(fmt::format("this assay reads plans of format {}", kPlanFormat), "Use a newer assay");
  }
  expect_keys(root, {"format", "name", "document", "description", "cluster", "workload", "burn", "not_before",
                     "max_age", "waive", "proof_of_authorship", "stages"});
  Plan plan{.file = file,
            .bytes = std::move(bytes),
            .name = printable(root.at("name").text()),
            .document = optional_text(root, "document"),
            .description = optional_text(root, "description"),
            .cluster = cluster_from(root.at("cluster")),
            .proof_of_authorship = optional_text(root, "proof_of_authorship")};
  if (const Yaml* proof = root.find("proof_of_authorship"); proof && plan.proof_of_authorship.size() < kShortestProof) {
    proof->reject("so short a string could turn up by chance", fmt::format("Use {} bytes or more", kShortestProof));
  }
  if (const Yaml* workload = root.find("workload")) plan.workload = workload_from(*workload);
  if (const Yaml* burn = root.find("burn")) plan.burn = burn_from(*burn);
  if (const Yaml* date = root.find("not_before")) plan.not_before_s = date_from(*date);
  if (const Yaml* age = root.find("max_age")) plan.max_age_s = positive_quantity_from(*age, "s");
  if (const Yaml* waivers = root.find("waive")) plan.waivers = waivers_from(*waivers);
  read_stages(root.at("stages"), plan);
  return plan;
}

Plan load_plan(const std::string& name) {
  const std::filesystem::path path = name;
  std::error_code ignored;
  const bool on_disk = std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
  if (on_disk || path.has_parent_path()) return parse_plan(read_file(path, kMaxPlanBytes), name);
  const std::string stem = name.ends_with(".yaml") ? path.stem().string() : name;
  if (const auto text = find_embedded("plans/" + stem + ".yaml")) return parse_plan(std::string(*text), stem + ".yaml");
  throw InputError({printable(name)}, "neither a plan file nor a built-in plan",
                   "The built-in plans are " + join(builtin_plan_names(), ", "));
}

std::vector<std::string> builtin_plan_names() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_data()) {
    if (file.name.starts_with("plans/") && file.name.ends_with(".yaml")) {
      names.push_back(std::filesystem::path(file.name).stem().string());
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace assay::accept
