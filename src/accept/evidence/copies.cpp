#include "accept/evidence/copies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "import/logs/rhythm.hpp"

namespace assay::accept {
namespace {

using Originals = std::map<ToolOutput, std::string>;  // Each copy, with the log that it repeats.

ToolOutput output_holding(const Item& item) {
  const auto& source = item.record.source;
  if (!source) return {true, item.place.file, item.place.file, "assay"};
  return {source->file != item.place.file, item.place.file, source->file, source->tool};
}

// assay measures each GPU apart, and other tools a node at a time.
std::string part_holding(const record::Record& record) {
  const record::Subject& subject = record.subject;
  if (!record.source && !subject.gpu.empty()) return subject.gpu;
  return subject.hosts.empty() ? subject.host : join(subject.hosts, " ");
}

bool varies_between_nodes(const record::Record& record) {
  using enum record::Group;
  const record::Group group = record.id.group();
  if (group == dcgm || group == topology || group == port || group == event) return false;
  return group != gpu || record.conditions.has(record::condition::kStatistic) ||
         record.detail.has(record::detail::kClock);
}

std::uint64_t hash_of(const record::Record& record, std::uint64_t hash) {
  const record::Subject& subject = record.subject;
  for (const std::string* text : {&record.id.text(), &subject.host, &subject.gpu, &subject.name, &subject.pci_address,
                                  &subject.device, &subject.local, &subject.remote, &record.reason}) {
    hash = mixed(hash, *text);
  }
  for (const std::string& host : subject.hosts) hash = mixed(hash, host);
  for (const auto& index : {subject.index, subject.from, subject.to}) hash = mixed(hash, index);
  return mixed(mixed(mixed(mixed(hash, record.conditions.json()), record.detail.json()), record.value), record.status);
}

void drop(const Originals& copies, Evidence& evidence) {
  if (copies.empty()) return;
  std::set<std::string> files_left;
  for (auto& entry : evidence.items) {
    std::erase_if(entry.second, [&](const Item& item) { return copies.contains(output_holding(item)); });
    for (const Item& item : entry.second) files_left.insert(item.place.file);
  }
  std::map<std::string, std::string> originals;
  for (const auto& [output, original] : copies) originals.emplace(output.file, original);
  for (EvidenceFile& file : evidence.files) {
    const auto original = originals.find(file.name);
    if (original == originals.end()) continue;
    if (file.kind == EvidenceFile::Kind::log && !files_left.contains(file.name)) {
      mark_as_copy(file, original->second);
    } else if (file.problem.empty()) {
      file.problem = "it repeats figures of " + original->second + ", which are counted once";
    }
  }
}

std::string owner_of(const Item& item) {
  if (!item.record.source && !item.record.subject.gpu.empty()) {
    return std::string(trim(item.host + " " + item.record.subject.gpu));
  }
  return item.hosts.size() > 1 ? join(item.hosts, " + ") : item.host;
}

// Names of different kinds may mean one machine.
bool is_other_hardware(const Item& one, const Item& other) {
  if (!one.record.source && !other.record.source && !one.record.subject.gpu.empty()) {
    return one.record.subject.gpu != other.record.subject.gpu;
  }
  return one.naming == other.naming && owner_of(one) != owner_of(other);
}

health::Finding copy_finding(const Item& copy, const Item& original, std::string_view likeness) {
  const std::string what =
      fmt::format("it is a copy of {}, which is of {}: {}", original.place.file, owner_of(original), likeness);
  return health::make_finding(health::FindingKind::near_copy, what, {.host = copy.host}, {copy.place.file});
}

// A quiet log gives no figure to compare, but no two nodes write the same lines at the same moments.
void doubt_copied_kernel_logs(Evidence& evidence) {
  const std::vector<Item>& logs = evidence.with_id(record::Metric::log_kernel);
  std::map<std::string, const Item*> firsts;
  for (const Item& log : logs) {
    const record::Detail& detail = log.record.detail;
    if (!(detail[importing::kRhythmBits] >= least_surprise_bits(static_cast<double>(logs.size())))) continue;
    const Item& first = *firsts.emplace(detail[importing::kRhythm], &log).first->second;
    if (is_other_hardware(log, first))
      evidence.findings.push_back(copy_finding(log, first, "its lines come at the same moments"));
  }
}

}  // namespace

void mark_as_copy(EvidenceFile& file, const std::string& original) {
  file.kind = EvidenceFile::Kind::duplicate;
  file.problem = "a copy of " + original + ", so it is counted once";
}

void Copies::note(const Item& item) {
  const record::Record& record = item.record;
  const ToolOutput output = output_holding(item);
  for (const Fingerprint::View view : Fingerprint::views_of(record))
    fingerprints_[{output, part_holding(record)}][view].add(record, view);
  if (!record.source) return;
  const record::Subject& subject = record.subject;
  Content& content = contents_[output];
  content.hash = hash_of(record, content.hash);
  content.names_hardware |=
      !subject.host.empty() || !subject.hosts.empty() || !subject.gpu.empty() || !subject.local.empty();
  content.varies |= varies_between_nodes(record);
}

void Copies::drop_repeats(Evidence& evidence) {
  std::map<std::uint64_t, std::string> first_with_hash;
  Originals copies;
  for (const auto& [output, content] : contents_) {
    if (!content.names_hardware) continue;
    if (const auto [first, is_new] = first_with_hash.emplace(content.hash, output.log); !is_new)
      copies.emplace(output, first->second);
  }
  drop(copies, evidence);
  std::erase_if(contents_, [](const auto& entry) { return entry.second.names_hardware; });
}

void Copies::judge_across_hosts(Evidence& evidence) const {
  std::map<std::pair<ToolOutput, std::string>, const Item*> firsts;
  for (const Item* item : evidence.all()) firsts.try_emplace({output_holding(*item), part_holding(item->record)}, item);

  std::map<std::uint64_t, std::vector<const Item*>> alike;
  for (const auto& [output, content] : contents_) {
    const auto first = firsts.lower_bound({output, ""});
    if (first != firsts.end() && first->first.first == output) alike[content.hash].push_back(first->second);
  }
  Originals copies;
  for (auto& [hash, items] : alike) {
    // The one whose node is best known is kept.
    std::ranges::stable_sort(items, std::greater(), &Item::naming);
    const bool varies = contents_.at(output_holding(*items[0])).varies;
    std::map<std::string, const Item*> kept;
    for (const Item* item : items) {
      const auto [first, is_new] = kept.emplace(varies || item->host.empty() ? items[0]->host : item->host, item);
      if (is_new) continue;
      const Item& original = *first->second;
      copies.emplace(output_holding(*item), output_holding(original).log);
      if (is_other_hardware(*item, original))
        evidence.findings.push_back(copy_finding(*item, original, "every figure is the same"));
    }
  }

  std::vector<const Fingerprint*> prints;
  std::vector<const Item*> holders;
  for (const auto& [part, views] : fingerprints_) {
    if (!firsts.contains(part) || copies.contains(part.first) || !firsts.at(part)->disqualified.empty()) continue;
    for (const auto& [view, print] : views) {
      prints.push_back(&print);
      holders.push_back(firsts.at(part));
    }
  }
  const auto are_apart = [&](std::size_t one, std::size_t other) {
    return is_other_hardware(*holders[one], *holders[other]);
  };
  std::set<const Item*> told;
  for (const NearCopy& near : find_near_copies(prints, are_apart)) {
    if (!told.insert(holders[near.copy]).second) continue;
    const std::string likeness =
        fmt::format("{} of {} figures are the same to the last digit", near.same, near.compared);
    evidence.findings.push_back(copy_finding(*holders[near.copy], *holders[near.original], likeness));
  }
  drop(copies, evidence);
  doubt_copied_kernel_logs(evidence);
}

}  // namespace assay::accept
