#include "tools/profile.h"

#include <atomic>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <thread>

#include "codegen/passes/mark_stages.h"
#include "dsl/executable.h"
#include "runtime/stage_marker.h"
#include "tools/timing.h"

namespace weft::tools {
namespace {

/// A sample takes a core for a few microseconds.
constexpr std::chrono::microseconds sampling_period{250};

/// The stage whose time includes that of `stage`: itself, if it can be told from its host.
size_t timed_as(const StageGraph& graph, const std::set<std::string>& with_loops, size_t stage) {
  for (size_t steps = 0; steps < graph.stages.size(); ++steps) {
    const StageNode& node = graph.stages[stage];
    if (!node.host || (with_loops.contains(node.label) && !node.stage->compute_with)) {
      break;
    }
    stage = *node.host;
  }
  return stage;
}

/// How often the calling thread's marker was seen to hold each number below `numbers`.
std::vector<int64_t> sample_marker(const std::function<void()>& work, size_t numbers,
                                   double seconds) {
  std::vector<int64_t> counts(numbers);
  const std::atomic_ref<int32_t> marker(*weft_rt_stage_marker());
  work();
  std::jthread sampler([&](const std::stop_token& stop) {
    do {
      ++counts[marker.load(std::memory_order_relaxed)];
      std::this_thread::sleep_for(sampling_period);
    } while (!stop.stop_requested());
  });
  const Stopwatch stopwatch(work);
  for (const Clock::time_point start = Clock::now(); seconds_since(start) < seconds;) {
    stopwatch.sample();
  }
  sampler.request_stop();
  sampler.join();
  return counts;
}

}  // namespace

double Profile::share_of(const FusedGroup& group) const {
  double total = 0;
  for (const size_t member : group.members) {
    total += shares[member].value_or(0);
  }
  return total;
}

Profile profile(const driver::Compilation& compilation, const StageGraph& graph,
                const ir::Target& target, const Call& call, double seconds) {
  driver::Compilation marked = compilation;
  const std::set<std::string> with_loops = codegen::stages_with_loops(marked.kernel.run);
  std::map<std::string, int32_t> numbers;
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    numbers[graph.stages[stage].label] =
        static_cast<int32_t>(timed_as(graph, with_loops, stage) + 1);
  }
  marked.kernel.run = codegen::mark_stages(std::move(marked.kernel.run), numbers);
  marked.module = codegen::build_entry_points(marked.program, marked.kernel);
  const driver::Executable executable(marked, target);
  const auto state = executable.prepare(call.packed());
  const std::vector<int64_t> counts = sample_marker([&] { executable.run(state, call.packed()); },
                                                    graph.stages.size() + 1, seconds);

  Profile result;
  for (const int64_t count : counts) {
    result.samples += count;
  }
  const auto share = [&](size_t number) {
    return static_cast<double>(counts[number]) / static_cast<double>(result.samples);
  };
  result.rest = share(0);
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    const bool is_timed = timed_as(graph, with_loops, stage) == stage &&
                          !graph.groups[graph.stages[stage].group].is_prepared;
    result.shares.push_back(is_timed ? std::optional(share(stage + 1)) : std::nullopt);
  }
  return result;
}

}  // namespace weft::tools
