#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "core/text.hpp"
#include "import/kernels/profile.hpp"
#include "import/kernels/trace_events.hpp"

namespace assay::importing {
namespace {

// In Timeline's order.
enum class Activity : std::uint8_t { counted, unknown, communication, transfer };

Activity activity_of(const OperatorWork& work) {
  if (work.kind == WorkKind::communication) return Activity::communication;
  if (work.kind == WorkKind::transfer) return Activity::transfer;
  return work.traffic ? Activity::counted : Activity::unknown;
}

// A start or an end of some GPU work.
struct Edge {
  double time_us;
  std::int32_t device;
  Activity activity;
  std::int8_t change;
};

Timeline timeline_of(std::vector<Edge> edges) {
  std::ranges::sort(edges, {}, [](const Edge& edge) { return std::pair(edge.device, edge.time_us); });
  std::array<int, 4> running{};
  std::array<double, 5> seconds{};
  for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
    running.at(static_cast<std::size_t>(edges[i].activity)) += edges[i].change;
    if (edges[i + 1].device != edges[i].device) continue;
    const auto first_running = std::ranges::find_if(running, [](int count) { return count > 0; });
    seconds.at(first_running - running.begin()) += (edges[i + 1].time_us - edges[i].time_us) * 1e-6;
  }
  return {seconds[0], seconds[1], seconds[2], seconds[3], seconds[4]};
}

// FP32 operands may be multiplied as TF32, and only the kernel's name shows it.
bool uses_tf32(const OperatorWork& work, std::string_view kernel) {
  return work.type == "fp32" && is_matrix_work(work.kind) &&
         (work.kind == WorkKind::attention || contains(kernel, "tf32") || contains(kernel, "tensorop") ||
          contains(kernel, "s1688"));
}

// Each launch gets the innermost operator that its thread was in.
void find_launchers(TraceEvents& events) {
  const auto when = [](const auto& event) { return std::pair(event.thread, event.start_us); };
  std::ranges::sort(events.launches, {}, when);
  std::ranges::sort(events.operators, {},
                    [&](const OperatorEvent& event) { return std::tuple(when(event), -event.end_us, event.id); });
  std::vector<const OperatorEvent*> open;
  auto next = events.operators.begin();
  for (LaunchEvent& launch : events.launches) {
    for (; next != events.operators.end() && when(*next) <= when(launch); ++next) open.push_back(&*next);
    while (!open.empty() && (open.back()->thread != launch.thread || open.back()->end_us <= launch.start_us))
      open.pop_back();
    if (!open.empty()) launch.operator_id = open.back()->id;
  }
}

// Gathers GPU events into one row for each operator and set of shapes.
class OperatorJoin {
 public:
  OperatorJoin(TraceEvents& events, Profile& profile) : events_(events), profile_(profile) {}

  void run() {
    find_launchers(events_);
    std::ranges::sort(events_.operators, {}, &OperatorEvent::id);
    std::ranges::sort(events_.launches, {}, &LaunchEvent::id);
    profile_.earlier_kernels = std::erase_if(events_.gpu, [&](const GpuEvent& event) { return is_earlier(event); });
    for (GpuEvent& event : events_.gpu) {
      // Most events name their operator. PyTorch 2.0 put the launch's id in that place.
      if (event.operator_id != 0 && event.operator_id != event.launch_id) continue;
      const LaunchEvent* launch = with_id(events_.launches, event.launch_id);
      event.operator_id = launch == nullptr ? 0 : launch->operator_id;
    }
    std::ranges::sort(events_.gpu, {},
                      [](const GpuEvent& event) { return std::pair(event.operator_id, event.start_us); });
    edges_.reserve(2 * events_.gpu.size());
    std::vector<const GpuEvent*> launches;
    for (auto event = events_.gpu.begin(); event != events_.gpu.end();) {
      const std::int64_t id = event->operator_id;
      const OperatorEvent* owner = with_id(events_.operators, id);
      launches.clear();
      for (; event != events_.gpu.end() && event->operator_id == id; ++event) {
        if (owner == nullptr || is_from_graph(*event) || stands_alone(*event)) {
          add_call(kernel_row(*event, owner), {&*event});
        } else {
          launches.push_back(&*event);
        }
      }
      if (!launches.empty()) add_operator_call(*owner, launches);
    }
    profile_.timeline = timeline_of(std::move(edges_));
  }

 private:
  template <class Event>
  static const Event* with_id(const std::deque<Event>& sorted, std::int64_t id) {
    const auto found = std::ranges::lower_bound(sorted, id, {}, &Event::id);
    return id != 0 && found != sorted.end() && found->id == id ? &*found : nullptr;
  }

  // The GPU runs behind the host, so a trace may open with the tail of a step that it does not cover.
  bool is_earlier(const GpuEvent& event) const {
    return !events_.launches.empty() && event.launch_id > 0 && event.launch_id < events_.launches.front().id &&
           with_id(events_.operators, event.operator_id) == nullptr;
  }

  bool is_from_graph(const GpuEvent& event) const {
    const LaunchEvent* launch = with_id(events_.launches, event.launch_id);
    return launch != nullptr && launch->is_graph;
  }

  WorkKind kind_of(const GpuEvent& event) {
    const auto [known, is_new] = kinds_.try_emplace(event.name);
    if (is_new) known->second = kind_of_kernel(events_.texts.at(event.name));
    return known->second;
  }

  // The links' speed bounds these, and not the GPU's roofs.
  bool stands_alone(const GpuEvent& event) {
    return kind_of(event) == WorkKind::communication || kind_of(event) == WorkKind::transfer;
  }

  std::size_t row_for(ProfiledOperator row) {
    const MemoryTraffic traffic = row.work.traffic.value_or(MemoryTraffic{});
    const auto [found, is_new] =
        rows_.try_emplace({row.name, row.shapes, row.work.type, row.why_unknown, row.work.flop.value_or(0),
                           traffic.read_bytes + traffic.written_bytes},
                          profile_.operators.size());
    if (is_new) profile_.operators.push_back(std::move(row));
    return found->second;
  }

  std::size_t kernel_row(const GpuEvent& event, const OperatorEvent* owner) {
    const std::string& name = events_.texts.at(event.name);
    const std::string why = stands_alone(event)    ? ""
                            : is_from_graph(event) ? "in a CUDA graph, which hides its operator: record without graphs"
                            : owner == nullptr     ? "launched by no operator"
                                                   : "launched by " + events_.texts.at(owner->name);
    return row_for(
        {.name = short_kernel_name(name), .kernel = name, .work = {.kind = kind_of(event)}, .why_unknown = why});
  }

  std::size_t operator_row(const OperatorEvent& owner, const GpuEvent& longest) {
    const std::string& kernel = events_.texts.at(longest.name);
    OperatorCall call = operator_call(events_.texts.at(owner.name),
                                      parse_json(events_.texts.at(owner.arguments), {profile_.file}), kernel);
    OperatorWork work = work_of(call);
    // torch.compile passes out=, and the GEMM must still pair with its eager form in another trace.
    if (work.kind == WorkKind::gemm && work.flop && (call.operands.size() == 3 || call.operands.size() == 6))
      call.operands.pop_back();
    if (uses_tf32(work, kernel)) work.type = "tf32";
    const std::string why = work.traffic                   ? ""
                            : work.kind == WorkKind::other ? "assay has no count for this operator"
                                                           : "its recorded arguments do not settle its work";
    if (work.kind == WorkKind::other) work.kind = kind_of(longest);
    return row_for({.name = call.name, .shapes = call.shapes(), .kernel = kernel, .work = work, .why_unknown = why});
  }

  void add_operator_call(const OperatorEvent& owner, const std::vector<const GpuEvent*>& launches) {
    const std::string& name = events_.texts.at(owner.name);
    // An autograd function or a compiled region is no one operator, and its kernels' own names say more.
    if (!contains(name, "::") && !name.starts_with("triton_")) {
      for (const GpuEvent* launch : launches) add_call(kernel_row(*launch, &owner), {launch});
      return;
    }
    const GpuEvent& longest = **std::ranges::max_element(launches, {}, &GpuEvent::duration_us);
    const auto [known, is_new] = operator_rows_.try_emplace({owner.name, owner.arguments, longest.name});
    if (is_new) known->second = operator_row(owner, longest);
    add_call(known->second, launches);
  }

  // `launches` are in order of their start. Kernels of one call may overlap, and that time counts once.
  void add_call(std::size_t index, const std::vector<const GpuEvent*>& launches) {
    ProfiledOperator& row = profile_.operators[index];
    ++row.calls;
    const double origin_us = launches.front()->start_us;
    double covered_us = 0;
    for (const GpuEvent* launch : launches) {
      const double start_us = launch->start_us - origin_us;
      row.total_s += std::max(start_us + launch->duration_us - std::max(start_us, covered_us), 0.0) * 1e-6;
      covered_us = std::max(covered_us, start_us + launch->duration_us);
      edges_.push_back({launch->start_us, launch->device, activity_of(row.work), 1});
      edges_.push_back({launch->start_us + launch->duration_us, launch->device, activity_of(row.work), -1});
    }
  }

  TraceEvents& events_;
  Profile& profile_;
  std::vector<Edge> edges_;
  std::map<std::uint32_t, WorkKind> kinds_;
  std::map<std::array<std::uint32_t, 3>, std::size_t> operator_rows_;
  std::map<std::tuple<std::string, std::string, std::string, std::string, double, double>, std::size_t> rows_;
};

}  // namespace

bool looks_like_trace(std::string_view start) {
  const std::size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (first == std::string_view::npos) return false;
  if (start[first] == '[') return contains(start, "\"ph\"");
  return start[first] == '{' && (contains(start, "\"traceEvents\"") || contains(start, "\"deviceProperties\""));
}

Profile read_torch_trace(const std::function<std::string_view()>& next_block, const std::string& file) {
  TraceEvents events = read_trace_events(next_block, file);
  if (events.gpu.empty()) {
    throw InputError({file}, "the trace has no GPU kernels",
                     std::string(kHowToRecord) +
                         ". If you give `activities`, include ProfilerActivity.CUDA, and give a `schedule` repeat=1");
  }
  if (events.operators.empty() && std::ranges::none_of(events.launches, &LaunchEvent::is_graph)) {
    throw InputError({file}, "the trace has no operators, so its kernels' work is unknown",
                     std::string(kHowToRecord) + ". If you give `activities`, include ProfilerActivity.CPU");
  }
  if (!events.has_shapes && !events.operators.empty()) {
    throw InputError({file}, "the trace has no shapes, so its kernels' work is unknown", std::string(kHowToRecord));
  }
  std::set<std::int32_t> devices;
  for (const GpuEvent& event : events.gpu) devices.insert(event.device);
  Profile profile{
      .file = file, .gpu = events.device_names[*devices.begin()], .steps = events.steps, .devices = devices.size()};
  OperatorJoin(events, profile).run();
  return profile;
}

}  // namespace assay::importing
