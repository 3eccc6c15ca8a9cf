#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dsl/executable.h"
#include "frontend/range/range_checks.h"
#include "ir/interpreter/interpret.h"
#include "runtime/io/files.h"
#include "runtime/io/npy.h"
#include "tools/call.h"
#include "tools/commands.h"
#include "tools/source.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

constexpr int64_t max_listed_elements = 16;

std::vector<ir::Symbol> results_of(const ir::Program& program) {
  std::vector<ir::Symbol> results = program.parameters;
  std::erase_if(results, [&](const ir::Symbol& parameter) {
    const ir::Role role = program.tensor(parameter).role;
    return role != ir::Role::Output && role != ir::Role::InOut;
  });
  return results;
}

std::map<ir::Symbol, std::string> output_paths(const Request& request, const ir::Program& program) {
  const std::vector<ir::Symbol> results = results_of(program);
  std::map<ir::Symbol, std::string> paths;
  for (const auto& [name, path] : request.outputs) {
    const auto result = std::ranges::find(results, name, &ir::Symbol::name);
    if (result == results.end()) {
      std::string names;
      for (const ir::Symbol& other : results) {
        names += fmt::format("{}`{}`", names.empty() ? "" : ", ", other.name());
      }
      throw UsageError(fmt::format("`{}` has no output `{}`", program.name, name),
                       "it has " + (names.empty() ? "none" : names));
    }
    if (!path.ends_with(".npy")) {
      throw UsageError(
          fmt::format("cannot write `{}` to {}: only .npy files are supported so far", name, path),
          fmt::format("write --out {0}={0}.npy", name));
    }
    paths[*result] = path;
  }
  return paths;
}

std::string statistics(ir::Type type, const io::Array& array) {
  long double least = std::numeric_limits<long double>::infinity();
  long double greatest = -least;
  long double total = 0;
  int64_t nans = 0;
  for (int64_t position = 0; position < array.size(); ++position) {
    const long double value =
        interpreter::to_real(type, interpreter::load(type, array.data(), position));
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    total += value;
  }
  if (nans == array.size()) {
    return "all NaN";
  }
  const auto show = [&](long double value) {
    return interpreter::to_string(type, interpreter::from_real(type, value));
  };
  return fmt::format("min {}, max {}, mean {:.6g}{}", show(least), show(greatest),
                     static_cast<double>(total / (array.size() - nans)),
                     nans > 0 ? fmt::format(", and {} NaN", nans) : "");
}

std::string summary(const ir::Symbol& result, const io::Array& array) {
  const ir::Type type = result.type();
  const bool is_scalar = array.shape().empty();
  const std::string heading = fmt::format("{}: {}{}", result.name(), ir::to_string(type),
                                          is_scalar ? "" : io::bracketed(array.shape()));
  if (array.size() > max_listed_elements) {
    return fmt::format("{}, {}", heading, statistics(type, array));
  }
  std::string elements;
  for (int64_t position = 0; position < array.size(); ++position) {
    elements += position == 0 ? "" : ", ";
    elements += interpreter::to_string(type, interpreter::load(type, array.data(), position));
  }
  return fmt::format("{} = {}", heading, is_scalar ? elements : "[" + elements + "]");
}

}  // namespace

void run_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  const ir::Program& program = source.program;
  const std::map<ir::Symbol, std::string> paths = output_paths(request, program);
  const driver::Options options = compile_options(request, program);
  Arguments arguments = read_arguments(program, request.values);
  add_defaults(program, arguments);
  Call call(program, std::move(arguments));

  if (request.reference) {
    frontend::add_range_checks(program);  // It refuses the same programs as the compiler.
    interpreter::interpret(program, call.operands());
  } else {
    const ir::Program compiled = request.generic ? program : call.specialized();
    driver::Executable(driver::compile(compiled, source.schedule, options), options.target)
        .call(call.packed());
  }

  std::vector<io::OutputFile> files;
  files.reserve(paths.size());
  for (const auto& [result, path] : paths) {
    files.push_back({path, io::encode_npy(call.array(result))});
  }
  io::write_files(files);
  for (const ir::Symbol& result : results_of(program)) {
    if (!paths.contains(result)) {
      fmt::print("{}\n", summary(result, call.array(result)));
    }
  }
}

}  // namespace weft::tools
