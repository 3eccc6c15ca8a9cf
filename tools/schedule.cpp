#include <fmt/core.h>

#include <string>

#include "runtime/io/files.h"
#include "schedule/print.h"
#include "tools/commands.h"
#include "tools/source.h"

namespace weft::tools {

void schedule_command(const Request& request) {
  const KernelSource source = load_kernel(request);
  protect_source(request, request.destination);
  const std::string text =
      schedule::to_string(compile_as_requested(request, source).schedule, source.program.name);
  if (request.destination.empty()) {
    fmt::print("{}", text);
  } else {
    io::write_files({{request.destination, text}});
  }
}

}  // namespace weft::tools
