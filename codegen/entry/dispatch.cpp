#include "codegen/entry/dispatch.h"

#include <fmt/core.h>
#include <weft/status.h>

#include <algorithm>
#include <functional>
#include <string>

#include "codegen/entry/entry.h"
#include "codegen/entry/function_builder.h"
#include "codegen/entry/packed.h"
#include "codegen/entry/signature.h"
#include "ir/library.h"

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Scalar;

ir::Function dispatcher(const ir::Program& program, const std::vector<ir::Target>& newest_first,
                        const std::string& name, const std::vector<std::string>& parameters) {
  FunctionBuilder entry(name);
  std::vector<Expr> arguments;
  for (const std::string& parameter : parameters) {
    arguments.push_back(address_of(entry.take_buffer(parameter, Scalar::Handle)));
  }
  if (name == packed_names(program).prepare) {
    entry.return_on_failure(status_of("weft_rt_reset", {arguments.back()}));
  }
  const Expr level =
      ir::var(entry.let("level", Scalar::I32, ir::call(Scalar::I32, "weft_rt_x86_level", {})));
  for (const ir::Target& target : newest_first) {
    const Expr can_run = ir::make(ir::Op::GreaterEqual, {level, int32(x86_level(target))});
    const Expr status = status_of(name_for_target(name, target), arguments);
    entry.add({ir::Branch{can_run, {{ir::Return{status}}}}});
  }
  const std::string cause =
      fmt::format("{}kernel `{}` is compiled for {} and later, but this processor is x86-64-v",
                  error_prefix(program.location), program.name, newest_first.back().name);
  entry.add({ir::Fail{WEFT_UNSUPPORTED_CPU, {cause, ir::cast(Scalar::I64, level)}}});
  return entry.finish(int32(WEFT_UNSUPPORTED_CPU));
}

}  // namespace

int x86_level(const ir::Target& target) {
  return target.name.starts_with("x86-64-v") ? target.name.back() - '0' : 0;
}

std::vector<ir::Function> dispatching_functions(const ir::Program& program,
                                                std::span<const ir::Target> targets) {
  std::vector<ir::Target> newest_first(targets.begin(), targets.end());
  std::ranges::sort(newest_first, std::greater(), x86_level);
  const EntryNames names = packed_names(program);
  return {dispatcher(program, newest_first, names.prepare, {"arguments", "state"}),
          dispatcher(program, newest_first, names.run, {"state", "arguments"}),
          release_function(names), dispatcher(program, newest_first, names.call, {"arguments"})};
}

}  // namespace weft::codegen
