// The fleet's store on a simulated fleet of H100s, in which every check is a copy of one recorded run with noise added.
//
// usage: bench_fleet [scale | detection | write FOLDER GPUS WEEKS], from the top of the checkout.
// Exits 1 if a target is missed. `write` leaves a store and its last two weeks' runs, to look at.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <set>

#include "api/fleet/fleet.hpp"
#include "core/clock.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "fleet/intake/digester.hpp"
#include "fleet/store/schema.hpp"
#include "fleet/store/writer.hpp"
#include "record/run_writer.hpp"
#include "record/traits.hpp"

namespace assay {
namespace {

constexpr int kGpusInNode = 8;
constexpr double kWeekS = 7 * fleet::kDayS;
constexpr double kLoss = 0.03;
constexpr int kDriftWeeks = 4;

enum class Family { memory, top_clock, power_limited, host };

struct Figure {
  Family family;
  double between_checks;
  double between_gpus;
};

// Standard deviations. Between checks, each is the worse of what repeats showed on an H100 and on an H200, and at least
// 0.1%. Between GPUs, they are from four cards.
Figure figure_of(const fleet::Series& series) {
  const std::string& id = series.metric;
  if (id == "memory.h2d" || id == "memory.d2h") return {Family::host, 0.09, 0.1};
  if (id == "memory.memcpy") return {Family::memory, 0.027, 0.001};
  if (id == "memory.l2") return {Family::memory, 0.011, 0.005};
  if (id.starts_with("memory.")) return {Family::memory, id == "memory.write" ? 0.003 : 0.001, 0.001};
  if (id.starts_with("vector.")) return {Family::top_clock, 0.003, 0.003};
  if (id.starts_with("gemm.")) return {Family::power_limited, 0.002, 0.015};
  return {Family::power_limited, contains(series.conditions, "burst") ? 0.018 : 0.004, 0.015};
}

enum class Reach { all, memory, arithmetic, steady_figure, noisy_figure };

struct Victim {
  Reach reach;
  bool drifts;
  int first_week;  // Of any loss.
  std::size_t figure;

  int full_week() const { return first_week + (drifts ? kDriftWeeks - 1 : 0); }
};

class InventedFleet {
 public:
  // With `is_rough`, the noise is twice as wide and has Student's t's long tails.
  InventedFleet(int gpus, int weeks, bool is_rough = false) : gpus_(gpus), weeks_(weeks), is_rough_(is_rough) {
    model_ = record::read_run("results/h100-quick.jsonl");
    for (record::Record& record : model_.records) {
      record.sensors.throttle.emplace();
      // A limit is that of the recorded clock, which a faster chip would pass.
      record.detail.erase(record::detail::kLimit);
    }
    for (record::Telemetry& sample : model_.telemetry) sample.clock_events = 0;
    model_.histories.clear();
    sighting_ = fleet::digest_run(model_, health::assess(model_), {.now_s = now_s_}).sightings.at(0);
    for (const fleet::Reading& reading : sighting_.figures) figures_.push_back(figure_of(reading.series));
    std::normal_distribution<double> normal;
    for (int gpu = 0; gpu < gpus; ++gpu) {
      // A chip that needs more voltage is slower in all that the power limit bounds.
      const double chip = normal(random_);
      for (const Figure& figure : figures_)
        own_.push_back(
            std::exp(figure.between_gpus * (figure.family == Family::power_limited ? chip : normal(random_))));
    }
  }

  static std::string uuid_of(int gpu) {
    return fmt::format("GPU-{:08x}-0000-0000-0000-{:012}", 2'654'435'761U * (gpu + 1), gpu);
  }
  static std::string host_of(int node) { return fmt::format("node{:04}", node); }
  double time_of(int week) const { return now_s_ - 3600 - (weeks_ - 1 - week) * kWeekS; }
  const std::map<std::string, Victim>& victims() const { return victims_; }

  void add_victims(int each, int last_onset) {
    std::vector<std::size_t> steady;
    std::vector<std::size_t> noisy;
    for (std::size_t i = 0; i < figures_.size(); ++i) {
      if (figures_[i].family == Family::host) continue;
      (figures_[i].between_checks > 0.01 ? noisy : steady).push_back(i);
    }
    for (int kind = 0; kind < 10; ++kind) {
      for (const std::size_t goal = victims_.size() + each; victims_.size() < goal;) {
        const auto reach = static_cast<Reach>(kind / 2);
        victims_.emplace(uuid_of(static_cast<int>(random_() % gpus_)),
                         Victim{reach, kind % 2 == 1, 1 + static_cast<int>(random_() % last_onset),
                                reach == Reach::steady_figure ? steady[random_() % steady.size()]
                                                              : noisy[random_() % noisy.size()]});
      }
    }
  }

  // Straight into the store, as a year of files would take 30 GB.
  void store_week(const fleet::Database& store, int week) {
    std::vector<fleet::FileDigests> files;
    for (int node = 0; node < gpus_ / kGpusInNode; ++node) {
      fleet::Digest digest{.name = fmt::format("week{}/{}.jsonl", week, host_of(node)),
                           .hosts = {{host_of(node), time_of(week), "quick", kGpusInNode, true}}};
      digest.sha256 = digest.name;
      for (int index = 0; index < kGpusInNode; ++index)
        digest.sightings.push_back(check(node * kGpusInNode + index, week));
      files.push_back({.path = digest.name, .state = fleet::FileState{}, .digests = {digest}});
    }
    fleet::write_files(store, files);
  }

  // Whole runs, with their samples and telemetry.
  void write_week(const std::filesystem::path& folder, int week) {
    std::filesystem::create_directories(folder);
    std::vector<Json> lines;
    std::ranges::transform(model_.records, std::back_inserter(lines),
                           [](const record::Record& record) { return to_json(record); });
    std::string telemetry;
    for (const record::Telemetry& sample : model_.telemetry) telemetry += record::run_line(to_json(sample));
    for (int node = 0; node < gpus_ / kGpusInNode; ++node) {
      record::RunHeader header = model_.header;
      header.started = format_utc(time_of(week));
      header.host = {.name = host_of(node), .gpus_on_bus = kGpusInNode};
      header.devices.assign(kGpusInNode, header.devices.at(0));
      std::string body;
      for (int index = 0; index < kGpusInNode; ++index) {
        const fleet::Sighting seen = check(node * kGpusInNode + index, week);
        record::Device& device = header.devices[index];
        std::tie(device.uuid, device.serial, device.index, device.pci_address) =
            std::tuple(seen.name, seen.serial, index, seen.slot + ".0");
        for (std::size_t i = 0; i < lines.size(); ++i) {
          lines[i]["subject"] = to_json(record::device_subject(seen.host, device));
          for (const fleet::Reading& reading : seen.figures) {
            const record::Record& recorded = model_.records[i];
            if (reading.series != fleet::series_of(recorded) || !record::is_headline(recorded)) continue;
            std::vector<double> samples = recorded.samples.timed;
            for (double& sample : samples) sample *= reading.value / *recorded.value;
            lines[i]["value"] = reading.value;
            lines[i]["samples"]["timed"] = samples;
          }
          body += record::run_line(lines[i]);
        }
        body += replace_all(telemetry, sighting_.name, seen.name);
      }
      std::ofstream(folder / (host_of(node) + ".jsonl"))
          << record::run_line(to_json(header)) << body << record::run_line(*model_.end);
    }
  }

 private:
  double loss_in(const Victim& victim, std::size_t figure, int week) const {
    const Family family = figures_[figure].family;
    const bool is_hit = victim.reach == Reach::all          ? family != Family::host
                        : victim.reach == Reach::memory     ? family == Family::memory
                        : victim.reach == Reach::arithmetic ? family == Family::power_limited
                                                            : figure == victim.figure;
    return is_hit ? kLoss * std::clamp((week + 1.0 - victim.first_week) / (victim.drifts ? kDriftWeeks : 1), 0.0, 1.0)
                  : 0;
  }

  fleet::Sighting check(int gpu, int week) {
    fleet::Sighting seen = sighting_;
    seen.name = uuid_of(gpu);
    seen.serial = fmt::format("SIM{:08}", gpu);
    seen.host = host_of(gpu / kGpusInNode);
    seen.gpu_index = gpu % kGpusInNode;
    seen.slot = fmt::format("0000:{:02x}:00", 16 + 16 * (gpu % kGpusInNode));
    seen.time_s = time_of(week);
    const auto victim = victims_.find(seen.name);
    for (std::size_t i = 0; i < figures_.size(); ++i) {
      const double noise = is_rough_ ? 2 * std::sqrt(0.6) * long_tailed_(random_) : normal_(random_);
      seen.figures[i].value *= own_[gpu * figures_.size() + i] * std::exp(figures_[i].between_checks * noise) *
                               (victim == victims_.end() ? 1 : 1 - loss_in(victim->second, i, week));
    }
    return seen;
  }

  int gpus_;
  int weeks_;
  bool is_rough_;
  double now_s_ = std::floor(unix_seconds());
  record::Run model_;
  fleet::Sighting sighting_;
  std::vector<Figure> figures_;
  std::vector<double> own_;
  std::map<std::string, Victim> victims_;
  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
  std::student_t_distribution<double> long_tailed_{5};
};

struct Cost {
  double cpu_s = 0;
  double wall_s = 0;
  double mebibytes = 0;
};

// In a child, so that its memory is its own.
Cost cost_of(const std::function<void()>& work) {
  std::fflush(stdout);
  const double start_s = monotonic_seconds();
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) throw std::runtime_error("a step failed");
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return {seconds(usage.ru_utime) + seconds(usage.ru_stime), monotonic_seconds() - start_s,
          static_cast<double>(usage.ru_maxrss) / 1024};
}

void write_fleet(const std::filesystem::path& folder, int gpus, int weeks, int weeks_as_files) {
  InventedFleet invented(gpus, weeks);
  invented.add_victims(std::max(1, gpus / 2048), weeks - 1);
  const fleet::Database store = fleet::open_or_create_store(folder / "fleet.db");
  for (int week = 0; week < weeks; ++week)
    week < weeks - weeks_as_files ? invented.store_week(store, week)
                                  : invented.write_week(folder / "runs" / fmt::format("week{}", week), week);
}

struct Costs {
  Cost add;
  Cost status;
  double page_mb = 0;
};

Costs costs_at(int gpus) {
  const auto folder = std::filesystem::temp_directory_path() / fmt::format("assay-bench-fleet-{}", getpid());
  const std::string store = folder / "fleet.db";
  const std::string page = folder / "fleet.html";
  cost_of([&] { write_fleet(folder, gpus, 52, 1); });
  const auto add_expecting = [&](std::size_t added) {
    if (api::fleet_add({.store_file = store, .paths = {folder / "runs"}}).added != added)
      throw std::runtime_error("a run was not added");
  };
  const auto show = [&](const char* step, const Cost& cost) {
    fmt::print("{:>6} GPUs  {:<15}{:>7.2f} s of CPU{:>8.2f} s{:>7.0f} MiB\n", gpus, step, cost.cpu_s, cost.wall_s,
               cost.mebibytes);
    return cost;
  };
  Costs costs{.add = show("add a week", cost_of([&] { add_expecting(gpus / kGpusInNode); }))};
  show("add it again", cost_of([&] { add_expecting(0); }));
  costs.status = show("status", cost_of([&] {
                        if (api::fleet_status({store}).measured_gpus != static_cast<std::size_t>(gpus))
                          throw std::runtime_error("a GPU is missing");
                      }));
  show("report", cost_of([&] { api::write_fleet_report({store}, page); }));
  const auto megabytes = [](const std::filesystem::path& path) {
    return static_cast<double>(std::filesystem::file_size(path)) / 1e6;
  };
  costs.page_mb = megabytes(page);
  fmt::print("{:>6} GPUs  a run is {:.2f} MB, the store {:.0f} MB and the page {:.2f} MB\n", gpus,
             megabytes(folder / "runs/week51/node0000.jsonl"), megabytes(store), costs.page_mb);
  std::filesystem::remove_all(folder);
  return costs;
}

bool meets_scale() {
  fmt::print("A simulated fleet with a year of weekly checks\n");
  const Costs small = costs_at(4096);
  const Costs large = costs_at(16'384);
  constexpr double kMostGrowth = 6;  // Four times the GPUs would cost 16 times as much if growth were quadratic.
  return large.add.cpu_s < 30 && large.status.cpu_s < 2 && large.status.mebibytes < 500 && small.page_mb < 5 &&
         large.add.cpu_s < kMostGrowth * small.add.cpu_s && large.status.cpu_s < kMostGrowth * small.status.cpu_s;
}

// Returns whether the targets were met.
bool detect(bool is_rough) {
  constexpr int kGpus = 8192;
  constexpr int kWeeks = 52;
  constexpr int kVictimsOfAKind = 50;
  constexpr std::array kWeeksAllowed = {0, 1, 4, 16};
  InventedFleet invented(kGpus, kWeeks, is_rough);
  invented.add_victims(kVictimsOfAKind, 32);
  const fleet::Database store = fleet::temporary_store();
  std::map<std::string, int> found_in;
  std::set<std::string> listed;
  double false_alarms = 0;
  double healthy_checks = 0;
  for (int week = 0; week < kWeeks; ++week) {
    invented.store_week(store, week);
    listed.clear();
    healthy_checks += kGpus - static_cast<double>(std::ranges::count_if(invented.victims(), [&](const auto& each) {
                        return each.second.first_week <= week;
                      }));
    for (const fleet::Action& action : fleet::status_of(store, {invented.time_of(week)}).actions) {
      const auto victim = invented.victims().find(action.gpu);
      if (victim == invented.victims().end() || victim->second.first_week > week) {
        ++false_alarms;
      } else if (action.severity != health::Severity::note) {
        found_in.try_emplace(action.gpu, week);
        listed.insert(action.gpu);
      }
    }
  }
  const double rate = 1000 * false_alarms / healthy_checks;
  fmt::print("\n{} simulated GPUs for {} weeks, with {}\n{:.0f} false alarms: {:.3f} for 1,000 GPUs a week\n", kGpus,
             kWeeks, is_rough ? "twice the recorded noise, and long tails" : "the recorded noise", false_alarms, rate);
  fmt::print("{:<36}{:>8}{:>8}{:>8}{:>9}{:>12}\n", fmt::format("Of {} that lost 3%, found", kVictimsOfAKind), "at once",
             "+1 week", "+4", "+16", "at the end");
  bool is_met = rate < 1;
  for (int kind = 0; kind < 10; ++kind) {
    constexpr std::array kReaches = {"everything", "memory", "tensor cores and GEMM", "one steady figure",
                                     "one noisy figure"};
    std::array<int, kWeeksAllowed.size() + 1> counts{};
    for (const auto& [gpu, victim] : invented.victims()) {
      if (static_cast<int>(victim.reach) != kind / 2 || victim.drifts != (kind % 2 == 1)) continue;
      for (std::size_t i = 0; i < kWeeksAllowed.size(); ++i)
        counts[i] += found_in.contains(gpu) && found_in[gpu] <= victim.full_week() + kWeeksAllowed[i] ? 1 : 0;
      counts.back() += listed.contains(gpu) ? 1 : 0;
    }
    fmt::print("{:<36}{:>8}{:>8}{:>8}{:>9}{:>12}\n",
               fmt::format("{} in {}", kind % 2 == 1 ? "drift" : "step", kReaches[kind / 2]), counts[0], counts[1],
               counts[2], counts[3], counts[4]);
    if (static_cast<Reach>(kind / 2) < Reach::steady_figure) is_met = is_met && counts[1] == kVictimsOfAKind;
  }
  return is_met;
}

}  // namespace
}  // namespace assay

int main(int argc, char** argv) {
  using namespace assay;
  const std::string part = argc > 1 ? argv[1] : "";
  if (part == "write" && argc == 5) {
    write_fleet(argv[2], std::stoi(argv[3]), std::stoi(argv[4]), 2);
    return 0;
  }
  bool is_met = part == "detection" || meets_scale();
  if (part != "scale") {
    is_met = detect(false) && is_met;
    detect(true);
  }
  return is_met ? 0 : 1;
}
