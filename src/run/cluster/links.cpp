#include "run/cluster/links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/clock.hpp"
#include "core/text.hpp"
#include "health/rules.hpp"
#include "import/import.hpp"
#include "run/child_process.hpp"
#include "run/cluster/board.hpp"
#include "run/cluster/ports.hpp"

namespace assay::run {
namespace {

constexpr std::size_t kFirstPerftestPort = 18515;

// Until the program ends or is no longer wanted.
std::string output_of(const std::vector<std::string>& words, const std::function<bool()>& is_wanted) {
  std::vector<std::string> command = {"sh", "-c", R"(exec "$@" >&3 2>&3)", "sh"};
  command.insert(command.end(), words.begin(), words.end());
  ChildProcess program(command);
  std::string output;
  while (!program.has_closed() && is_wanted()) {
    if (const auto line = program.read_line(0.2)) output += *line + "\n";
  }
  if (program.finish(program.has_closed() ? 5 : 0) == "exited with code 127")
    throw Unavailable("ib_write_bw is not installed (package perftest)");
  return output;
}

// The server gives no sign that it is listening, so the client tries until it is.
std::string output_of_client(const std::vector<std::string>& words) {
  constexpr int kMostTries = 40;
  const auto always = [] { return true; };
  std::string output = output_of(words, always);
  for (int tries = 1; tries < kMostTries && contains(output, "Couldn't connect"); ++tries) {
    sleep_seconds(0.5);
    output = output_of(words, always);
  }
  return output;
}

struct LinkEnd {
  std::string host;
  std::vector<Port> ports;

  const Port* find(const std::string& name) const {
    const auto found = std::ranges::find(ports, name, &Port::name);
    return found == ports.end() ? nullptr : &*found;
  }

  bool is_up(const std::string& name) const { return find(name) != nullptr && find(name)->state.empty(); }

  std::string trouble_with(const std::string& name) const {
    const Port* port = find(name);
    return port == nullptr ? fmt::format("{} has no port {}", host, name)
                           : fmt::format("{} on {} is {}", name, host, port->state);
  }
};

LinkEnd meet_other_end(const Board& board, int position, const LinkEnd& own) {
  Json ports = Json::array();
  for (const Port& port : own.ports) ports.push_back({port.device, port.number, port.state, port.is_compute});
  board.post(fmt::format("end.{}", position), {{"host", own.host}, {"ports", ports}});
  const Json posted = board.await(fmt::format("end.{}", 1 - position));
  LinkEnd other{.host = text_at(posted, "host")};
  for (const Json& port : posted.at("ports")) other.ports.push_back({port.at(0), port.at(1), port.at(2), port.at(3)});
  return other;
}

class LinkTests {
 public:
  LinkTests(const Assignment& assignment, const std::filesystem::path& sysfs)
      : assignment_(assignment), board_(assignment.folder), named_(assignment.settings.ports) {
    own_ = {assignment.host, find_ports(assignment.host_gpus, named_, sysfs)};
    other_ = meet_other_end(board_, assignment.position, own_);
  }

  // Those that either end counts, so that a port which one has lost is still named. Both ends get the same list.
  std::set<std::string> names() const {
    std::set<std::string> names(named_.begin(), named_.end());
    for (const LinkEnd* end : {&own_, &other_}) {
      for (const Port& port : end->ports) {
        if (port.is_compute) names.insert(port.name());
      }
    }
    return names;
  }

  record::Record test(const std::string& name) {
    record::Record record = own_.is_up(name) && other_.is_up(name) ? measure(*own_.find(name)) : untested(name);
    record.subject.host = own_.host;
    record.subject.device = name;
    record.detail.set(record::detail::kNotRunOnHardware, true);
    return record;
  }

 private:
  record::Record withheld(record::Status status, std::string reason) const {
    record::Record record = assignment_.record(record::Metric::rdma_write_bandwidth);
    record.subject = {};
    record.withhold(status, std::move(reason));
    return record;
  }

  record::Record untested(const std::string& name) const {
    const bool is_present = own_.find(name) != nullptr;
    if (!own_.is_up(name) && (!named_.empty() || (is_present && other_.is_up(name))))
      return withheld(record::Status::faulted, own_.trouble_with(name));
    record::Record record =
        withheld(record::Status::skipped,
                 own_.is_up(name) ? "it has no partner: " + other_.trouble_with(name) : own_.trouble_with(name));
    // A port that is down on both nodes may never have been cabled. One that is absent may be dead or have another
    // name, and no other port may stand in for it.
    if (!is_present) record.detail.set(record::detail::kCutOff, true);
    return record;
  }

  std::vector<std::string> command_for(const Port& port) const {
    std::vector<std::string> words = {"ib_write_bw", "-d", port.device, "-i", std::to_string(port.number)};
    words.insert(words.end(), {"-s", assignment_.conditions.text(record::condition::kSizeBytes), "-p",
                               std::to_string(kFirstPerftestPort + turn_), "-n", "1000", "-F", "--report_gbits"});
    if (assignment_.conditions[record::condition::kMemory] == "gpu")
      words.push_back(fmt::format("--use_cuda={}", port.nearest_gpu.value_or(0)));
    return words;
  }

  record::Record measure(const Port& port) {
    std::string output;
    for (int server = 0; server < 2; ++server, ++turn_) {
      std::vector<std::string> words = command_for(port);
      const std::string done = fmt::format("done.{}", turn_);
      if (server == assignment_.position) {
        // A server would wait for ever for a client that could not reach it.
        output_of(words, [&] { return board_.read(done).is_null(); });
        continue;
      }
      words.push_back(other_.host);
      output = output_of_client(words);
      board_.post(done, true);
    }
    return result_in(output);
  }

  // perftest's complaints are records too, and none of them is a bandwidth.
  record::Record result_in(const std::string& output) const {
    std::vector<record::Record> records = importing::import_text(output, "ib_write_bw").records;
    for (const record::Record& record : records) {
      const auto finding = health::finding_in(record);
      if (finding && finding->severity == health::Severity::fault)
        return withheld(record::Status::faulted, finding->what);
    }
    const auto result =
        std::ranges::find(records, record::RecordId(record::Metric::rdma_write_bandwidth), &record::Record::id);
    if (result != records.end()) return std::move(*result);
    const std::string last_line(split(trim(output), '\n').back());
    record::Record record =
        withheld(record::Status::skipped, "ib_write_bw gave no result: " + in_quotes(trim(last_line)));
    // The link may be why, so no other port may stand in for this one.
    record.detail.set(record::detail::kCutOff, true);
    return record;
  }

  const Assignment& assignment_;
  Board board_;
  std::vector<std::string> named_;
  LinkEnd own_;
  LinkEnd other_;
  std::size_t turn_ = 0;
};

}  // namespace

void measure_links(const Assignment& assignment, const std::function<void(const record::Record&)>& report,
                   const std::filesystem::path& sysfs) {
  LinkTests tests(assignment, sysfs);
  const std::set<std::string> names = tests.names();
  if (names.empty()) throw Unavailable("neither node has an RDMA port");
  for (const std::string& name : names) report(tests.test(name));
}

}  // namespace assay::run
