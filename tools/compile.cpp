#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weft/view.h>

#include "codegen/entry/header.h"
#include "codegen/llvm/emit.h"
#include "ir/print.h"
#include "runtime/io/files.h"
#include "schedule/print.h"
#include "tools/commands.h"
#include "tools/source.h"

namespace weft::tools {
namespace {

struct Product {
  const KernelSource& source;
  const driver::Compilation& compilation;
  const ir::Target& target;
};

std::string header(const Product& product) {
  return codegen::c_header(product.compilation.program);
}

template <std::string (*emit)(const ir::Module&, const ir::Target&)>
std::string code(const Product& product) {
  codegen::require_c_name(product.compilation.program);
  return emit(product.compilation.module, product.target);
}

std::string loops(const Product& product) {
  return ir::to_string(product.compilation.module);
}

std::string source_text(const Product& product) {
  return schedule::to_string(product.source.kernel, product.source.schedule);
}

struct EmitKind {
  std::string_view name;
  std::string_view extension;
  std::string (*contents)(const Product&);
};

constexpr auto emit_kinds = std::to_array<EmitKind>({
    {"header", ".h", header},
    {"object", ".o", code<codegen::emit_object>},
    {"asm", ".s", code<codegen::emit_assembly>},
    {"llvm", ".ll", code<codegen::emit_llvm_ir>},
    {"loops", ".loops", loops},
    {"weft", ".weft", source_text},
});

std::vector<EmitKind> chosen_kinds(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::find(emit_kinds, name, &EmitKind::name) == emit_kinds.end()) {
      throw UsageError(fmt::format("cannot emit `{}`", name),
                       "the kinds are header, object, asm, llvm, loops and weft");
    }
  }
  std::vector<EmitKind> kinds(emit_kinds.begin(), emit_kinds.end());
  std::erase_if(kinds, [&](const EmitKind& kind) {
    return std::ranges::find(names, kind.name) == names.end();
  });
  return kinds;
}

}  // namespace

void compile_command(const Request& request) {
  const std::vector<EmitKind> kinds = chosen_kinds(request.emit);
  const KernelSource source = load_kernel(request);
  const ir::Target target = compile_options(request, source.program).target;
  const driver::Compilation compilation = compile_as_requested(request, source);

  const std::filesystem::path folder = request.destination;
  std::vector<io::OutputFile> files;
  for (const EmitKind& kind : kinds) {
    const std::string path = folder / (source.program.name + std::string(kind.extension));
    protect_source(request, path);
    files.push_back({path, kind.contents({source, compilation, target})});
  }
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure) {
    throw Error(fmt::format("{}: error: cannot make the folder: {}", request.destination,
                            failure.message()));
  }
  io::write_files(files);
}

}  // namespace weft::tools
