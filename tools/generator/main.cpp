// Linked with a C++ source that defines `weft_kernels`, this is the `weft` command for that source.
// The kernels do not pass through text, so every message names a line of the C++.
#include <fmt/core.h>
#include <weft/weft.h>

#include <filesystem>

#include "dsl/embedded/shared_parts.h"
#include "ir/called_kernels.h"
#include "tools/command_line.h"

namespace weft::tools {
namespace {

/// The files of text that `kernel` and its callees came from, through `Kernel::load`.
void add_loaded_files(const syntax::Kernel& kernel, std::vector<std::string>& files) {
  std::vector<syntax::CalledKernel> kernels = syntax::called_kernels(kernel);
  kernels.push_back({&kernel});
  for (const syntax::CalledKernel& called : kernels) {
    const ir::SourceFile& file = *called.kernel->name.location.file;
    if (std::error_code missing;
        !file.text.empty() && std::filesystem::exists(file.name, missing)) {
      files.push_back(file.name);
    }
  }
}

frontend::SourceUnit read_linked_kernels(const std::string& file) {
  frontend::SourceUnit unit;
  for (const Kernel& kernel : weft_kernels()) {
    // What is compiled is just what `--emit weft` writes.
    auto [syntax, schedule] = detail::name_shared_parts(kernel.data());
    if (unit.find_kernel(kernel.name()) != nullptr) {
      throw ir::Error(syntax.name.location,
                      fmt::format("there is already a kernel `{}`", kernel.name()),
                      "rename one of them");
    }
    add_loaded_files(syntax, unit.imported_files);
    unit.schedules.push_back({syntax.name, std::move(schedule)});
    unit.kernels.push_back(std::move(syntax));
  }
  if (unit.kernels.empty()) {
    throw Error(file + ": error: `weft_kernels` gave no kernel");
  }
  return unit;
}

}  // namespace
}  // namespace weft::tools

int main(int argc, char** argv) {
  return weft::tools::run_command_line(argc, argv, weft::tools::read_linked_kernels);
}
