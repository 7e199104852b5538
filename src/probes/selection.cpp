#include "probes/selection.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace assay::probes {
namespace {

// The probes that have the word as their key or its first fields, or else as an id.
std::vector<Probe> probes_named(const std::string& word, bool by_id, std::vector<Probe> probes) {
  std::erase_if(probes, [&](const Probe& probe) {
    return by_id ? std::ranges::count(probe.ids, word, &record::RecordId::text) == 0
                 : !(probe.key + ".").starts_with(word + ".");
  });
  return probes;
}

std::vector<Probe> made_quick(std::vector<Probe> probes) {
  for (Probe& probe : probes) {
    probe.run = [run = probe.run](const ProbeContext& context) {
      ProbeContext quick = context;
      quick.sampling.bursts_only = true;
      quick.sampling.is_quick = true;
      run(quick);
    };
  }
  return probes;
}

class Selector {
 public:
  explicit Selector(const Settings& settings) : settings_(settings) {}

  void add_word(const std::string& word) {
    if (word == "quick" || word == "thorough") return add_check(word == "thorough");
    bool is_known = false;
    for (const Suite& suite : suites_) {
      if (word == suite.name || (word == "all" && suite.in_default)) add(suite, suite.probes(settings_));
      is_known = is_known || word == suite.name || word == "all";
    }
    if (!is_known) add_probes_named(word);
  }

  // An option that no chosen suite reads would otherwise be ignored in silence.
  void refuse_idle_options() const {
    const run::SettingWords given = run::to_words(settings_);
    for (const Suite& suite : suites_) {
      for (const Option& option : suite.options) {
        if (!given.contains(option.name) || std::ranges::count(live_options_, option.name) > 0) continue;
        throw InputError({option.name}, "none of the chosen suites takes this option",
                         "Name one that does, such as " + suite.name);
      }
    }
  }

  std::vector<Probe> take() { return std::move(chosen_); }

 private:
  void add(const Suite& suite, const std::vector<Probe>& probes) {
    for (const Option& option : suite.options) live_options_.push_back(option.name);
    for (const Probe& probe : probes) {
      if (std::ranges::count(chosen_, probe.key, &Probe::key) == 0) chosen_.push_back(probe);
    }
  }

  void add_check(bool is_thorough) {
    const std::ptrdiff_t first = std::ssize(chosen_);
    for (const Suite& suite : suites_) {
      if (!suite.check_probes) continue;
      const std::vector<Probe> probes = suite.check_probes(settings_, is_thorough);
      if (!probes.empty()) add(suite, is_thorough ? probes : made_quick(probes));
    }
    // Taking turns puts the GPUs out of step, so it comes last.
    std::stable_partition(chosen_.begin() + first, chosen_.end(),
                          [](const Probe& probe) { return probe.company != run::Company::alone; });
  }

  void add_probes_named(const std::string& word) {
    std::vector<std::string> known = {"quick", "thorough", "all"};
    for (const bool by_id : {false, true}) {
      bool is_found = false;
      for (const Suite& suite : suites_) {
        // Listed with no settings first, since these may make sense to another suite only.
        const std::vector<Probe> listed = suite.probes({});
        known.push_back(suite.name);
        for (const Probe& probe : listed) known.push_back(probe.key);
        if (probes_named(word, by_id, listed).empty()) continue;
        add(suite, probes_named(word, by_id, suite.probes(settings_)));
        is_found = true;
      }
      if (is_found) return;
    }
    const bool is_file = word.ends_with(".csv") || word.ends_with(".json");
    const std::string hint = is_file ? "--csv and --json take no file: write `> FILE`" : did_you_mean(word, known);
    throw InputError({"measure"}, "no suite or probe is named " + in_quotes(word),
                     hint.empty() ? "See `assay measure --list`" : hint);
  }

  const Settings& settings_;
  std::vector<Suite> suites_ = all_suites();
  std::vector<Probe> chosen_;
  std::vector<std::string> live_options_;
};

}  // namespace

std::vector<Option> probe_options() {
  std::vector<Option> options = {
      {"--iters", "Timed samples of each figure, at least 10", "N"},
      {"--warmup", "Warm-up samples before them", "N"},
      {"--bursts-only", "Leave out the sustained rates of arithmetic, which take seconds each"},
      {"--check-only", "Check each kernel's output at a small size and take no timings"}};
  for (const Suite& suite : all_suites()) {
    for (Option option : suite.options) {
      option.help = suite.name + ": " + option.help;
      const auto shared = std::ranges::find(options, option.name, &Option::name);
      if (shared == options.end()) {
        options.push_back(std::move(option));
      } else {
        shared->help += ". " + option.help;
      }
    }
  }
  return options;
}

std::vector<Probe> select_probes(const Settings& settings) {
  std::vector<std::string> words = settings.suites;
  if (words.empty()) words = {"all"};
  Selector selector(settings);
  for (const std::string& word : words) selector.add_word(to_lower(word));
  selector.refuse_idle_options();
  return selector.take();
}

SamplingOptions sampling_options(const Settings& settings) {
  return {.warmups = within(settings, &Settings::warmups, 0, 10'000),
          .samples = within(settings, &Settings::samples, 10, 10'000),
          .check_only = settings.check_only,
          .bursts_only = settings.bursts_only};
}

}  // namespace assay::probes
