#include "run/burn/burn_log.hpp"

#include <algorithm>

#include "core/clock.hpp"
#include "core/file.hpp"
#include "core/terminal.hpp"
#include "run/cluster/board.hpp"

namespace assay::run {
namespace {

std::filesystem::path checkpoint_of(const std::filesystem::path& run) { return run.string() + ".checkpoint"; }

}  // namespace

BurnLog::Gpu::Gpu(const Assignment& assignment)
    : rank(assignment.rank),
      like(assignment.record({})),
      sensors(assignment.device.uuid, assignment.device.pci_address),
      faults(assignment.device) {
  like.conditions = {};
}

BurnLog::BurnLog(record::RunWriter& writer, Places places, const std::vector<Assignment>& assignments)
    : writer_(writer), places_(std::move(places)) {
  for (const Assignment& assignment : assignments) {
    duration_s_ = assignment.settings.duration_s;
    gpus_.emplace_back(assignment);
  }
  catch_up();
}

void BurnLog::catch_up() const {
  const double now_s = unix_seconds();
  const double deadline = monotonic_seconds() + 2;
  const auto is_behind = [&](const Gpu& gpu) { return !gpu.faults.has_caught_up(now_s); };
  while (std::ranges::count_if(gpus_, is_behind) > 0 && monotonic_seconds() < deadline) sleep_seconds(0.02);
}

void BurnLog::update(const std::function<std::vector<record::Record>(int rank)>& standing_of) {
  const double interval_s = burn_sample_interval_s(duration_s_);
  for (Gpu& gpu : gpus_) {
    const auto sample = gpu.sensors.latest();
    if (const auto kept = sample ? gpu.samples.offer(*sample, interval_s) : std::nullopt)
      writer_.append(record::to_json(*kept));
  }
  if (monotonic_seconds() < published_s_ + 1) return;
  published_s_ = monotonic_seconds();
  std::vector<BurnStatus> statuses;
  for (const Gpu& gpu : gpus_) {
    statuses.push_back({gpu.like.subject, gpu.sensors.latest(), standing_of(gpu.rank)});
    for (record::Record& record : gpu.faults.records(gpu.like)) statuses.back().records.push_back(std::move(record));
  }
  publish(statuses);
}

void BurnLog::publish(const std::vector<BurnStatus>& statuses) {
  Json records = Json::array();
  for (const BurnStatus& status : statuses) {
    for (const record::Record& record : status.records) records.push_back(record::to_json(record));
    const std::vector<std::string> faults = burn_faults(status.records);
    std::size_t& told = faults_told_[status.subject.gpu];
    for (; told < faults.size(); ++told) print_warning(faults[told]);
  }
  replace_file(checkpoint_of(places_.run), dump_json(records));
  if (!places_.metrics.empty()) replace_file(places_.metrics, prometheus_text(statuses));
  if (places_.shows_status) show_progress(status_line(statuses, duration_s_));
}

void BurnLog::close() {
  catch_up();
  for (const Gpu& gpu : gpus_) {
    for (const record::Record& record : gpu.faults.records(gpu.like)) writer_.append(record::to_json(record));
  }
  std::error_code ignored;
  std::filesystem::remove(checkpoint_of(places_.run), ignored);
}

bool recover_burn(const std::filesystem::path& run) {
  const std::filesystem::path checkpoint = checkpoint_of(run);
  if (!std::filesystem::exists(checkpoint)) return false;
  record::RunWriter writer(run, record::RunWriter::Mode::resume);
  for (const Json& line : parse_json(read_file(checkpoint), {checkpoint.string()})) {
    record::Record record = record::record_from_json(line, {checkpoint.string()});
    record.detail.note("from_checkpoint", true);
    writer.append(record::to_json(record));
  }
  writer.append_end();
  std::filesystem::remove(checkpoint);
  return true;
}

}  // namespace assay::run
