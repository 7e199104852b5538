#include "accept/evidence/intake.hpp"

#include <algorithm>
#include <cmath>

#include "accept/evidence/declarations.hpp"
#include "accept/evidence/gpu_models.hpp"
#include "accept/evidence/run_items.hpp"
#include "health/contradictions.hpp"
#include "health/rules.hpp"
#include "health/throttling.hpp"
#include "import/files/run_stream.hpp"
#include "import/files/unpack.hpp"
#include "import/import.hpp"
#include "record/run.hpp"

namespace assay::accept {
namespace {

constexpr std::size_t kMostDeclarationsBytes = std::size_t{1} << 20;

bool could_judge(const Criterion& criterion, const record::Record& record) {
  if (record.id != criterion.metric->metric) return false;
  const std::string direction = criterion.conditions[record::condition::kDirection];
  if ((record.conditions[record::condition::kDirection] == "bidirectional") != (direction == "bidirectional"))
    return false;
  const auto wanted_bytes = criterion.conditions[record::condition::kSizeBytes];
  const auto size_bytes = record.conditions[record::condition::kSizeBytes];
  return record::is_headline(record) ||
         (wanted_bytes && size_bytes && std::abs(*size_bytes / *wanted_bytes - 1) < 0.25);
}

// A sensor log gives the least, the mean and the greatest of everything, and a burn is judged by few of them.
bool is_spare_reading(const record::Record& record) {
  const std::string statistic = record.conditions[record::condition::kStatistic];
  const bool is_spare = record.id == record::Metric::gpu_throttled
                            ? !health::is_harmful_throttle(record.conditions[record::condition::kReason])
                        : record.id == record::Metric::gpu_power       ? statistic == "max"
                        : record.id == record::Metric::gpu_temperature ? statistic != "max"
                                                                       : !statistic.empty();
  return is_spare && record.has_figure() && !health::finding_in(record);
}

}  // namespace

void Intake::doubt(health::FindingKind kind, std::string_view what, const Place& place) {
  evidence_.findings.push_back(health::make_finding(kind, what, {}, place));
}

bool Intake::is_needed(const record::Record& record) const {
  using enum record::Group;
  const record::Group group = record.id.group();
  if (group == gpu) return !is_spare_reading(record);
  if (record.id == record::Metric::topology_link || record.id == record::Metric::topology_gpus) return true;
  const bool is_fabric = group == p2p || group == nvbandwidth || group == nccl || group == rdma || group == topology;
  if (!is_fabric || !record.has_figure() || *record.value == 0 ||
      record.detail.find(record::detail::kPeerAccess) == false)
    return true;
  if ((group == nccl || group == rdma) && (record::is_headline(record) || record.id == record::Metric::nccl_unknown))
    return true;
  return std::ranges::any_of(plan_.criteria,
                             [&](const Criterion& criterion) { return could_judge(criterion, record); });
}

void Intake::add(Item item) {
  if (item.disqualified.empty() && item.place.file != last_contradicted_file_) {
    if (const auto finding = health::contradiction_in(item.record)) {
      doubt(finding->kind, finding->what, item.place);
      last_contradicted_file_ = item.place.file;
    }
  }
  if (item.record.subject.name != last_name_.first)
    last_name_ = {item.record.subject.name, plain_gpu_name(item.record.subject.name)};
  item.record.subject.name = last_name_.second;
  copies_.note(item);
  item.record.samples = {};
  // One item of each file always stays, to say which node the file is of.
  if (items_held_ >= items_held_freely_ && item.place.file == last_held_file_ && !is_needed(item.record)) return;
  last_held_file_ = item.place.file;
  ++items_held_;
  evidence_.add(std::move(item));
}

EvidenceFile Intake::read_member(importing::Stream& stream) {
  EvidenceFile file{.name = stream.name()};
  if (is_declarations_file(file.name)) {
    file.kind = EvidenceFile::Kind::declarations;
    file.text = importing::read_text(stream, kMostDeclarationsBytes);
  } else if (importing::starts_as_run(stream)) {
    file.kind = EvidenceFile::Kind::run;
    record::Run run = importing::read_run_in(stream);
    const auto [first, is_new] = first_run_with_hash_.emplace(stream.sha256(), file.name);
    is_new ? add_run(std::move(run), file, *this) : mark_as_copy(file, first->second);
  } else {
    importing::ImportedFile imported = importing::import_stream(stream);
    if (imported.is_recognised()) file.kind = EvidenceFile::Kind::log;
    file.tools = imported.tools;
    file.problem = imported.problem;
    for (record::Record& record : imported.records) {
      const Place place{file.name, record.source->line};
      add({.record = std::move(record), .place = place});
    }
  }
  file.sha256 = stream.sha256();
  file.size_bytes = stream.size_bytes();
  return file;
}

void Intake::read(EvidenceFile file) {
  if (!file.problem.empty()) {
    doubt(health::FindingKind::unread_file, "it was not read: " + file.problem, {file.name});
    return evidence_.files.push_back(std::move(file));
  }
  std::vector<EvidenceFile> members;
  importing::Stream stream = importing::open_stream(file.path, file.name);
  const auto unread =
      importing::unpack(stream, [&](importing::Stream& member) { members.push_back(read_member(member)); });
  if (members.size() == 1 && members[0].name == file.name) {
    members[0].path = file.path;
    file = std::move(members[0]);
    members.clear();
  } else if (!members.empty()) {
    file.kind = EvidenceFile::Kind::archive;
  }
  file.sha256 = stream.sha256();
  file.size_bytes = stream.size_bytes();
  for (const auto& [name, why] : unread)
    doubt(health::FindingKind::unread_file, "it was not read to its end: " + why, {name});
  if (!unread.empty() && file.kind == EvidenceFile::Kind::unrecognised) file.problem = unread[0].why;
  evidence_.files.push_back(std::move(file));
  std::ranges::sort(members, {}, &EvidenceFile::name);
  std::ranges::move(members, std::back_inserter(evidence_.files));
}

}  // namespace assay::accept
