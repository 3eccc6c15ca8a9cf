#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weft/view.h>

#include <sstream>
#include <utility>
#include "codegen/entry/dispatch.h"
#include "codegen/entry/entry.h"
#include "codegen/entry/header.h"
#include "codegen/llvm/emit.h"
#include "codegen/llvm/targets.h"
#include "codegen/toolchain/toolchain.h"
#include "dsl/device_code.h"
#include "ir/print.h"
#include "runtime/io/files.h"
#include "schedule/print.h"
#include "tools/commands.h"
#include "tools/source.h"

namespace weft::tools {
namespace {

struct Product {
  const KernelSource& source;
  driver::Compilation compilation;  // For the last target.
  ir::Library library;              // Without device code.
};

std::string header(const Product& product) {
  return codegen::c_header(product.compilation.program,
                           product.library.entry.target.gpu.has_value());
}

template <std::string (*emit)(const ir::Library&)>
std::string code(const Product& product) {
  codegen::require_c_name(product.compilation.program);
  const ir::Target& target = product.library.entry.target;
  return target.gpu ? emit({{driver::complete_module(product.compilation, target), target}})
                    : emit(product.library);
}

std::string cuda(const Product& product) {
  return codegen::with_prelude(product.compilation.kernel.device->source);
}

std::string loops(const Product& product) {
  std::string text = ir::to_string(product.library.entry.module);
  for (const ir::TargetModule& variant : product.library.variants) {
    text += fmt::format("\n# For {}\n{}", variant.target.name, ir::to_string(variant.module));
  }
  return text;
}

std::string source_text(const Product& product) {
  return schedule::to_string(product.source.kernel, product.source.schedule);
}

/// A rule for Make or Ninja that says which files the object was made from.
std::string dependencies(const Product& product) {
  std::string rule = product.source.program.name + ".o:";
  for (const std::string& file : product.source.files) {
    rule += ' ';
    for (const char c : std::filesystem::weakly_canonical(file).string()) {
      rule += c == '$' ? "$" : (c == ' ' || c == '#' ? "\\" : "");
      rule += c;
    }
  }
  return rule + "\n";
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
    {"cuda", ".cu", cuda},
    {"loops", ".loops", loops},
    {"weft", ".weft", source_text},
    {"depfile", ".d", dependencies},
});

std::vector<EmitKind> chosen_kinds(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::find(emit_kinds, name, &EmitKind::name) == emit_kinds.end()) {
      throw UsageError(fmt::format("cannot emit `{}`", name),
                       "the kinds are header, object, asm, llvm, cuda, loops, weft and depfile");
    }
  }
  std::vector<EmitKind> kinds(emit_kinds.begin(), emit_kinds.end());
  std::erase_if(kinds, [&](const EmitKind& kind) {
    return std::ranges::find(names, kind.name) == names.end();
  });
  return kinds;
}

/// The request once for each of its targets.
std::vector<Request> for_each_target(const Request& request) {
  std::vector<Request> requests;
  std::istringstream list(request.target + ",");
  for (std::string name; std::getline(list, name, ',');) {
    if (std::ranges::count(requests, name, &Request::target) > 0) {
      throw UsageError(fmt::format("the target `{}` is given twice", name));
    }
    requests.emplace_back(request).target = name;
  }
  for (const Request& one : requests) {
    if (codegen::x86_level(find_target(one.target)) == 0 && requests.size() > 1) {
      throw UsageError(fmt::format("`{}` cannot be one of several targets", one.target),
                       "one library can pick among x86-64-v2, x86-64-v3 and x86-64-v4");
    }
  }
  return requests;
}

Product compile_all(const std::vector<Request>& requests, const KernelSource& source) {
  Product product{source};
  std::vector<ir::Target> targets;
  std::vector<ir::TargetModule> modules;
  for (const Request& request : requests) {
    product.compilation = compile_as_requested(request, source);
    targets.push_back(find_target(request.target));
    modules.push_back({std::move(product.compilation.module), targets.back()});
  }
  if (modules.size() == 1) {
    product.library = {std::move(modules.front())};
  } else {
    product.library = {{codegen::build_entry_points(product.compilation.program, targets),
                        codegen::oldest_x86_target()},
                       std::move(modules)};
  }
  return product;
}

}  // namespace

void compile_command(const Request& request) {
  const std::vector<EmitKind> kinds = chosen_kinds(request.emit);
  const std::vector<Request> requests = for_each_target(request);
  if (std::ranges::count(request.emit, "cuda") > 0 && !find_target(requests.front().target).gpu) {
    throw UsageError("--emit cuda needs a GPU target", "add --target cuda");
  }
  const KernelSource source = load_kernel(requests.front());
  const Product product = compile_all(requests, source);

  const std::filesystem::path folder = request.destination;
  std::vector<io::OutputFile> files;
  for (const EmitKind& kind : kinds) {
    const std::string path = folder / (source.program.name + std::string(kind.extension));
    protect_source(source.files, path);
    files.push_back({path, kind.contents(product)});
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
