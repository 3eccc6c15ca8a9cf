#include <fmt/core.h>

#include <string>

#include "runtime/io/files.h"
#include "schedule/print.h"
#include "tools/commands.h"
#include "tools/source.h"
#include "tools/tune.h"

namespace weft::tools {
namespace {

void deliver(const Request& request, const std::string& text) {
  if (request.destination.empty()) {
    fmt::print("{}", text);
    return;
  }
  try {
    io::write_files({{request.destination, text}});
  } catch (const Error&) {
    if (request.tune_seconds) {
      fmt::print("{}", text);  // It took too long to find for it to be lost.
      std::fflush(stdout);
    }
    throw;
  }
}

}  // namespace

void schedule_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  protect_source(source.files, request.destination);
  if (request.tune_seconds) {
    tune(request, source, [&](const std::string& text) { deliver(request, text); });
  } else {
    deliver(request, schedule::to_string(compile_as_requested(request, source).schedule,
                                         source.program.name));
  }
}

}  // namespace weft::tools
