#include "tools/report/report.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "autosched/model/sizes.h"
#include "tools/random_inputs.h"
#include "tools/timing.h"
#include "tools/tuned.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

constexpr double assumed_entries = 16;

/// Gives every size and scalar a value: the scheduler's guess if need be. Lists the integers.
std::vector<Report::Size> complete_values(const ir::Program& program,
                                          const interpreter::Bindings& estimates,
                                          interpreter::Bindings& values) {
  const autosched::Sizes guesses(program, {});
  std::vector<Report::Size> sizes;
  const auto complete = [&](const ir::Symbol& symbol) {
    const char* origin = "";
    if (!values.contains(symbol)) {
      origin = estimates.contains(symbol) ? "estimate" : "assumed";
      values[symbol] =
          estimates.contains(symbol) ? estimates.at(symbol) : guesses.likely(symbol.name());
    }
    sizes.push_back({symbol.name(), values[symbol], origin});
  };
  for (const ir::SizeBinding& binding : program.sizes) {
    complete(binding.size);
  }
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role == ir::Role::Scalar && parameter.type().is_integer()) {
      complete(parameter);
    } else if (tensor.role == ir::Role::Scalar) {
      values.emplace(parameter,
                     tensor.default_value ? interpreter::from_constant(tensor.default_value) : 0);
    }
  }
  return sizes;
}

/// The mean number of children of a position, in the first sparse tensor that is given.
double entries_in_a_fiber(const Arguments& arguments) {
  for (const auto& [symbol, tensor] : arguments.sparse_tensors) {
    const std::vector<int64_t> shape = tensor.shape();
    const auto entries = static_cast<double>(tensor.entries().size());
    if (shape.size() > 1 && shape[0] > 0) {
      const double in_a_slice = std::max(entries / static_cast<double>(shape[0]), 1.0);
      return std::pow(in_a_slice, 1 / static_cast<double>(shape.size() - 1));
    }
  }
  return assumed_entries;
}

void measure(Report& report, const Call& call) {
  const driver::Executable executable(report.compilation, report.target);
  const auto state = executable.prepare(call.packed());
  const std::vector<double> samples =
      Stopwatch([&] { executable.run(state, call.packed()); }).samples();
  report.seconds = samples[samples.size() / 2];
  report.profile = profile(report.compilation, report.graph, report.target, call);
}

}  // namespace

std::string report_page(const Request& request, const KernelSource& source) {
  Arguments arguments = read_arguments(source.program, request);
  const driver::Options options =
      compile_options(request, source.program, arguments.sparse_tensors);
  ir::Program program = with_fixed_values(source.program, arguments);
  const interpreter::Bindings estimates =
      estimated_values(program, source.schedule, options.estimates);
  interpreter::Bindings values = arguments.values;
  const std::vector<Report::Size> sizes = complete_values(program, estimates, values);
  const double guessed_length = entries_in_a_fiber(arguments);
  std::optional<Call> call;
  if (request.profile) {
    arguments.values.insert(estimates.begin(), estimates.end());
    program = call.emplace(program, completed_at_random(program, std::move(arguments))).generic();
  }

  const driver::Compilation compilation = compile_tuned(
      program, source.schedule, options, find_tuned(request, source, program, options));
  Report report{source,
                compilation,
                options.target,
                omp_get_max_threads(),
                sizes,
                guessed_length,
                stage_graph(source.program, compilation, values)};
  report.work = count_work(compilation.nest, report.graph, values, options.target, guessed_length);
  if (call) {
    measure(report, *call);
  }
  return whole_page(report).markup;
}

}  // namespace weft::tools
