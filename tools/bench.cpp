#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "dsl/executable.h"
#include "tools/call.h"
#include "tools/commands.h"
#include "tools/random_inputs.h"
#include "tools/source.h"

namespace weft::tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double sample_seconds = 1e-3;  // Shorter calls are timed in batches.
constexpr double total_seconds = 0.5;
constexpr size_t min_samples = 5;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The seconds that one call takes in each sample, in rising order.
template <typename Work>
std::vector<double> measure(const Work& work) {
  const auto time = [&](int64_t calls) {
    const Clock::time_point start = Clock::now();
    for (int64_t call = 0; call < calls; ++call) {
      work();
    }
    return seconds_since(start);
  };
  work();  // Starts the threads and touches the memory.
  int64_t batch = 1;
  while (time(batch) < sample_seconds) {
    batch *= 2;
  }
  std::vector<double> samples;
  const Clock::time_point start = Clock::now();
  while (samples.size() < min_samples || seconds_since(start) < total_seconds) {
    samples.push_back(time(batch) / static_cast<double>(batch));
  }
  std::ranges::sort(samples);
  return samples;
}

std::string with_unit(double seconds) {
  if (seconds < 1e-3) {
    return fmt::format("{:.4g} us", seconds * 1e6);
  }
  return seconds < 1 ? fmt::format("{:.4g} ms", seconds * 1e3) : fmt::format("{:.4g} s", seconds);
}

}  // namespace

void bench_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  const ir::Program& program = source.program;
  const driver::Options options = compile_options(request, program);
  Arguments arguments = read_arguments(program, request.values);
  add_defaults(program, arguments);
  add_random_inputs(program, arguments);
  const Call call(program, std::move(arguments));

  Clock::time_point start = Clock::now();
  const driver::Compilation compilation = driver::compile(
      request.generic ? call.generic() : call.specialized(), source.schedule, options);
  const driver::Executable executable(compilation, options.target);
  const double schedule_seconds = compilation.schedule_seconds;
  const double compile_seconds = seconds_since(start) - schedule_seconds;

  start = Clock::now();
  const auto state = executable.prepare(call.packed());
  const double prepare_seconds = seconds_since(start);
  const std::vector<double> samples = measure([&] { executable.run(state, call.packed()); });
  const double median = samples[samples.size() / 2];

  if (request.json) {
    fmt::print(R"({{"median_seconds": {}, "prepare_seconds": {}, "schedule_seconds": {}, )"
               R"("compile_seconds": {}}})"
               "\n",
               median, prepare_seconds, schedule_seconds, compile_seconds);
    return;
  }
  fmt::print("{}: {} a call (median of {} samples, from {} to {})\n", program.name,
             with_unit(median), samples.size(), with_unit(samples.front()),
             with_unit(samples.back()));
  fmt::print("prepare {}, schedule {}, compile {}\n", with_unit(prepare_seconds),
             with_unit(schedule_seconds), with_unit(compile_seconds));
}

}  // namespace weft::tools
