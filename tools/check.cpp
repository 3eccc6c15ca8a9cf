#include "tools/commands.h"
#include "tools/source.h"

namespace weft::tools {

void check_command(const Request& request) {
  for (const KernelSource& source : load_kernels(request)) {
    compile_as_requested(request, source);
  }
}

}  // namespace weft::tools
