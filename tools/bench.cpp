#include <fmt/core.h>
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <string>
#include <vector>

#include "dsl/device_arguments.h"
#include "tools/commands.h"
#include "tools/profile.h"
#include "tools/random_inputs.h"
#include "tools/source.h"
#include "tools/timing.h"

namespace weft::tools {
namespace {

std::string json_list(const std::vector<std::string>& names) {
  return names.empty() ? "[]" : fmt::format(R"(["{}"])", fmt::join(names, R"(", ")"));
}

/// Labels are made of identifiers, so none needs escaping.
std::string profile_as_json(const StageGraph& graph, const Profile& profile, double seconds) {
  std::vector<std::string> objects;
  for (size_t stage = 0; stage < graph.stages.size(); ++stage) {
    const StageNode& node = graph.stages[stage];
    const std::optional<double> share = profile.shares[stage];
    objects.push_back(fmt::format(
        R"({{"name": "{}", "seconds": {}, "inside": {}, "inlined": {}, "prepared": {}}})",
        node.label, share ? fmt::to_string(*share * seconds) : "null",
        node.host ? '"' + graph.stages[*node.host].label + '"' : "null", json_list(node.inlined),
        graph.groups[node.group].is_prepared));
  }
  return fmt::format(R"(, "stages": [{}], "other_seconds": {})", fmt::join(objects, ", "),
                     profile.rest * seconds);
}

std::string remarks_on(const StageGraph& graph, const StageNode& node, bool is_timed) {
  std::vector<std::string> remarks;
  if (graph.groups[node.group].is_prepared) {
    remarks.emplace_back("part of the prepare step");
  } else if (node.host) {
    remarks.push_back(node.place + (is_timed ? "" : ", and counted there"));
  }
  if (!node.inlined.empty()) {
    remarks.push_back(fmt::format("includes {}", fmt::join(node.inlined, ", ")));
  }
  return remarks.empty() ? "" : fmt::format("  {}", fmt::join(remarks, "; "));
}

void print_profile(const StageGraph& graph, const Profile& profile, double seconds) {
  const std::string rest = "(the rest)";
  size_t width = rest.size();
  for (const StageNode& node : graph.stages) {
    width = std::max(width, node.label.size());
  }
  const auto print_row = [&](const std::string& label, std::optional<double> share,
                             const std::string& remarks) {
    fmt::print("{:{}}  {:>9}  {:>6}{}\n", label, width, share ? with_unit(*share * seconds) : "-",
               share ? fmt::format("{:.1f}%", *share * 100) : "-", remarks);
  };
  const int threads = omp_get_max_threads();
  fmt::print("\nelapsed time in each stage, with {} thread{} ({} samples)\n", threads,
             threads == 1 ? "" : "s", profile.samples);
  for (const FusedGroup& group : graph.groups) {
    for (const size_t stage : group.members) {
      const StageNode& node = graph.stages[stage];
      const std::optional<double> share = profile.shares[stage];
      print_row(node.label, share, remarks_on(graph, node, share.has_value()));
    }
  }
  print_row(rest, profile.rest, "  checks on entry, and scratch memory");
}

}  // namespace

void bench_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  const ir::Program& program = source.program;
  const driver::Options options = compile_options(request, program);
  driver::require_device(options.target);
  const Call call(program, completed_at_random(program, read_arguments(program, request)));

  // Never from the cache of code, so that these times are those of the compiler.
  const Clock::time_point start = Clock::now();
  const driver::Compilation compilation = compile_for_call(request, source, call);
  const driver::Executable executable(compilation, options.target);
  const double schedule_seconds = compilation.schedule_seconds;
  const double compile_seconds = seconds_since(start) - schedule_seconds;

  const driver::DeviceArguments device(call.generic(), call.packed(), options.target);
  if (options.target.gpu) {
    executable.call(device.packed());  // The first call loads the code on the device.
  }
  driver::Executable::State state;
  const double prepare_seconds =
      device.seconds_of([&] { state = executable.prepare(device.packed()); });
  const std::vector<double> samples =
      Stopwatch([&] { executable.run(state, device.packed()); },
                std::bind_front(&driver::DeviceArguments::seconds_of, &device))
          .samples();
  const double median = samples[samples.size() / 2];

  StageGraph graph;
  Profile stages;
  if (request.profile) {
    graph = stage_graph(program, compilation, call.bindings());
    stages = profile(compilation, graph, options.target, call);
  }
  if (request.json) {
    fmt::print(R"({{"median_seconds": {}, "prepare_seconds": {}, "schedule_seconds": {}, )"
               R"("compile_seconds": {}{}}})"
               "\n",
               median, prepare_seconds, schedule_seconds, compile_seconds,
               request.profile ? profile_as_json(graph, stages, median) : "");
    return;
  }
  fmt::print("{}: {} a call (median of {} samples, from {} to {})\n", program.name,
             with_unit(median), samples.size(), with_unit(samples.front()),
             with_unit(samples.back()));
  fmt::print("prepare {}, schedule {}, compile {}\n", with_unit(prepare_seconds),
             with_unit(schedule_seconds), with_unit(compile_seconds));
  if (options.target.gpu && options.target.gpu->is_simulated) {
    fmt::print("these are the simulator's times, which say nothing of a GPU's\n");
  }
  if (request.profile) {
    print_profile(graph, stages, median);
  }
}

}  // namespace weft::tools
