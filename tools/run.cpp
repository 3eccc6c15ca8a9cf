#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "dsl/device_arguments.h"
#include "frontend/range/range_checks.h"
#include "ir/interpreter/host_types.h"
#include "runtime/io/files.h"
#include "runtime/io/tensor_file.h"
#include "tools/call.h"
#include "tools/commands.h"
#include "tools/source.h"
#include "tools/summary.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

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
    if (!io::is_tensor_file_name(path)) {
      throw UsageError(fmt::format("cannot write `{}` to {}: its kind is unknown", name, path),
                       "end its name with .npy, .mtx, .tns, .mtx.gz or .tns.gz");
    }
    const ir::Tensor& tensor = program.tensor(*result);
    io::require_writable(path, tensor.rank,
                         tensor.format ? interpreter::number_of(tensor.fill) : io::Number());
    paths[*result] = path;
  }
  return paths;
}

std::string encode_result(const ir::Tensor& result, const Call& call, const std::string& path) {
  return result.format ? io::encode_tensor_file(path, call.entries(result.symbol),
                                                interpreter::number_of(result.fill))
                       : io::encode_tensor_file(path, call.array(result.symbol));
}

}  // namespace

void run_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  const ir::Program& program = source.program;
  const std::map<ir::Symbol, std::string> paths = output_paths(request, program);
  // Wrong usage, and a missing device, are reported before any file is read.
  const ir::Target target = compile_options(request, program).target;
  if (!request.reference) {
    driver::require_device(target);
  }
  Arguments arguments = read_arguments(program, request);
  add_defaults(program, arguments);
  Call call(program, std::move(arguments));

  if (request.reference) {
    frontend::add_range_checks(program);  // It refuses the same programs as the compiler.
    call.interpret();
  } else {
    const driver::Executable executable = load_for_call(request, source, call);
    driver::DeviceArguments device(call.generic(), call.packed(), target);
    executable.call(device.packed());
    device.fetch_results();
  }

  std::vector<io::OutputFile> files;
  files.reserve(paths.size());
  for (const auto& [result, path] : paths) {
    files.push_back({path, encode_result(program.tensor(result), call, path)});
  }
  io::write_files(files);
  for (const ir::Symbol& result : results_of(program)) {
    const ir::Tensor& tensor = program.tensor(result);
    if (!paths.contains(result)) {
      fmt::print("{}\n", tensor.format ? summary(tensor, call.entries(result))
                                       : summary(result, call.array(result)));
    }
  }
}

}  // namespace weft::tools
