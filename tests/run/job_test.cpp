#include "run/cluster/job.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "core/file.hpp"
#include "record/run.hpp"
#include "run/interrupt.hpp"
#include "support/paths.hpp"
#include "support/program.hpp"

namespace assay::run {
namespace {

using testing::HasSubstr;

// A real process that speaks a rank's protocol. Rank $2 suffers fault $1, and the others then wait as in a collective.
constexpr const char* kShellRank = R"(
  trap '' TERM
  say() { printf '{"type":"%s"%s}\n' "$1" "$2" >&3; }
  wait_for_ever() { while say pulse; do sleep 0.1; done; }
  say progress
  say record ',"id":"work","origin":"measured","status":"ok","value":1'
  [ "$1" = none ] && say finish && exit
  sleep 0.3
  [ "$0" = "$2" ] && case $1 in
    kill_worker) say pulse ',"nccl_error":"Cuda failure 101"'; kill -KILL $$ ;;
    crash_worker) kill -SEGV $$ ;;
    stop_worker) kill -STOP $$ ;;
    hang) wait_for_ever ;;
    unjoined) say joining ',"is_joining":true'; wait_for_ever ;;
    unable) say unable ',"reason":"no library"' ;;
    kill_task) kill -KILL $PPID ;;
    stop_task) kill -STOP $PPID ;;
    interrupt) kill -TERM $PPID ;;
  esac
  say progress
  wait_for_ever)";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Not a test: the program that the tests below start as each task of a job.
TEST(JobTask, DISABLED_Runs) {
  const std::filesystem::path folder = variable("JOB_FOLDER");
  ASSERT_FALSE(folder.empty());
  catch_interrupts();
  record::RunHeader header = record::new_run_header();
  for (int index = 0; index < 4; ++index) header.devices.push_back({.uuid = std::to_string(index), .index = index});
  const Launch launch = launch_from_environment();
  while (std::ssize(header.devices) > launch.tasks) header.devices.pop_back();
  Job job({.launch = launch,
           .meeting_place = folder / "ranks",
           .timeout_s = std::stod(variable("JOB_TIMEOUT")),
           .inventory = [&] { return header; },
           .worker_command =
               [](const Assignment& own) {
                 return std::vector<std::string>{
                     "sh", "-c", kShellRank, std::to_string(own.rank), variable("JOB_FAULT"), variable("JOB_VICTIM")};
               }});
  job.run({{StepKind::collectives, {record::RecordId::named("work")}, whole_job(job.ranks())}}, folder / "run.jsonl",
          record::RunWriter::Mode::create);
  const bool has_lost_task = !job.rendezvous().lost().empty();
  if (job.finish() && has_lost_task) std::_Exit(1);
}

class JobFaults : public testing::Test {
 protected:
  test::Outcome start(std::vector<std::string> launcher, const std::string& fault, int victim, double timeout_s) const {
    std::vector<std::string> words = {"env", "JOB_FOLDER=" + folder.path(), "JOB_FAULT=" + fault,
                                      fmt::format("JOB_VICTIM={}", victim), fmt::format("JOB_TIMEOUT={}", timeout_s)};
    launcher.insert(launcher.end(), {std::filesystem::read_symlink("/proc/self/exe").string(),
                                     "--gtest_also_run_disabled_tests", "--gtest_filter=JobTask.*"});
    words.insert(words.end(), launcher.begin(), launcher.end());
    return test::run_program(words);
  }

  // Starts these of three tasks, with srun's variables.
  test::Outcome start_by_hand(const std::string& fault, int victim = 1, double timeout_s = 20,
                              const char* tasks = "0 1 2") const {
    const std::string script =
        fmt::format(R"(for task in {}; do SLURM_PROCID=$task SLURM_STEP_NUM_TASKS=3 "$@" & done; wait)", tasks);
    return start({"sh", "-c", script, "sh"}, fault, victim, timeout_s);
  }

  record::Run run_of(int task) const { return record::read_run(folder.path(fmt::format("run.task{}.jsonl", task))); }

  void expect_blame(int lead, record::Status status, const std::string& reason) const {
    const record::Run run = run_of(lead);
    ASSERT_GE(run.records.size(), 2U);
    EXPECT_TRUE(run.records[0].has_figure());
    EXPECT_EQ(run.records[1].status, status);
    EXPECT_THAT(run.records[1].reason, testing::ContainsRegex(reason));
  }

  test::TempDir folder;
};

TEST_F(JobFaults, StaleFilesOfAnEarlierJobAreIgnored) {
  const Board lobby(folder.path("ranks"));
  lobby.post("roll", {{"job", "old"}, {"tokens", {{"1", "a"}, {"2", "b"}}}});
  lobby.post("hello.1", "a");
  Board(folder.path("ranks/old")).post("alarm", true);
  start_by_hand("none");
  for (int task = 0; task < 3; ++task) {
    EXPECT_TRUE(run_of(task).is_complete());
    EXPECT_EQ(run_of(task).records.size(), 1U);
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path("ranks")));
}

TEST_F(JobFaults, AMissingTaskIsNamedDespiteItsStaleGreeting) {
  Board(folder.path("ranks")).post("hello.2", "stale");
  EXPECT_THAT(start_by_hand("none", 0, 1.5, "0 1").out, HasSubstr("task 2 did not join"));
}

TEST_F(JobFaults, ACrashedWorkerIsAFault) {
  start_by_hand("crash_worker");
  expect_blame(0, record::Status::faulted, "rank 1 .* signal 11");
}

TEST_F(JobFaults, AKilledWorkerIsNamedWithNcclsLastErrorAndIsNoFault) {
  start_by_hand("kill_worker");
  expect_blame(0, record::Status::skipped, "rank 1 .* signal 9.*last error: Cuda failure 101");
  EXPECT_TRUE(run_of(0).records.at(1).detail[record::detail::kCutOff]);
  EXPECT_TRUE(run_of(2).is_complete());
}

TEST_F(JobFaults, AStoppedWorkerIsNamed) {
  start_by_hand("stop_worker", 2, 1.5);
  expect_blame(0, record::Status::skipped, "rank 2 .* stopped");
}

TEST_F(JobFaults, TheRankThatTheOthersWaitForIsNamed) {
  start_by_hand("hang", 2, 1.5);
  expect_blame(0, record::Status::timed_out, "rank 2 .* no progress for 1.5 s$");
  EXPECT_EQ(run_of(0).records.back().id, record::Metric::event_nccl_timeout);
}

TEST_F(JobFaults, AHangWhileSettingUpNcclIsNoFault) {
  start({}, "unjoined", 0, 1);
  const record::Record last = record::read_run(folder.path("run.jsonl")).records.at(1);
  EXPECT_EQ(last.status, record::Status::skipped);
  EXPECT_THAT(last.reason, HasSubstr("NCCL_SOCKET_IFNAME"));
  EXPECT_TRUE(last.detail[record::detail::kCutOff]);
}

TEST_F(JobFaults, AMissingLibraryIsNoFault) {
  start_by_hand("unable");
  expect_blame(0, record::Status::skipped, "no library");
}

TEST_F(JobFaults, AnInterruptionBlamesNobodyAndKeepsTheRecords) {
  start_by_hand("interrupt");
  EXPECT_TRUE(run_of(0).is_complete());
  EXPECT_EQ(run_of(0).records.size(), 1U);
}

TEST_F(JobFaults, TheNextTaskLeadsWhenTheFirstIsKilled) {
  start_by_hand("kill_task", 0);
  expect_blame(1, record::Status::skipped, "rank 0 .* lost");
}

class UnderMpirun : public JobFaults {
 protected:
  void SetUp() override {
    if (test::run_program({"sh", "-c", "mpirun --version | grep -q 'Open MPI'"}).exit_code != 0)
      GTEST_SKIP() << "needs Open MPI's mpirun";
  }

  test::Outcome launch(int tasks, const std::string& fault, double timeout_s) const {
    return start(
        {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", std::to_string(tasks)}, fault,
        1, timeout_s);
  }
};

TEST_F(UnderMpirun, FourTasksMeetAndFinish) {
  EXPECT_EQ(launch(4, "none", 20).exit_code, 0);
  for (int task = 0; task < 4; ++task) EXPECT_TRUE(run_of(task).is_complete());
}

TEST_F(UnderMpirun, AKilledTaskIsNamedBeforeTheLauncherEndsTheRest) {
  EXPECT_NE(launch(2, "kill_task", 20).exit_code, 0);
  expect_blame(0, record::Status::skipped, "rank 1 .* lost");
}

TEST_F(UnderMpirun, AStoppedTaskIsNamedAndTheJobEnds) {
  EXPECT_NE(launch(2, "stop_task", 1.5).exit_code, 0);
  // mpirun wakes a stopped task in order to end it.
  for (const record::Record& record : run_of(1).records) EXPECT_TRUE(record.has_figure()) << record.reason;
  expect_blame(0, record::Status::skipped, "rank 1 .* lost");
}

}  // namespace
}  // namespace assay::run
