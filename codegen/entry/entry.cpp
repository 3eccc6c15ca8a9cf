#include "codegen/entry/entry.h"

#include <algorithm>

#include <utility>
#include "codegen/entry/c_names.h"
#include "codegen/entry/dispatch.h"
#include "codegen/entry/function_builder.h"
#include "codegen/entry/packed.h"
#include "codegen/entry/signature.h"

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Scalar;
using ir::Symbol;

/// Adds the parameters of `step` to a C function, and gives them as packed arguments.
Symbol take_parameters(FunctionBuilder& function, const ir::Program& program, Step step) {
  const Symbol arguments =
      function.allocate("arguments", Scalar::Handle, program.parameters.size() + 1);
  for (const ir::Tensor* parameter : parameters_of(program, step)) {
    const std::string& name = parameter->symbol.name();
    Symbol pointee;
    if (parameter->role == ir::Role::Scalar) {
      const Scalar type = parameter->symbol.type().scalar;
      const Symbol passed = function.take_scalar(name, passed_type(*parameter));
      pointee = function.allocate(name + ".cell", type, 1);
      function.store(pointee, 0, ir::cast(type, ir::var(passed)));
    } else {
      pointee = function.take_buffer(name, Scalar::U8);
    }
    const auto found = std::ranges::find(program.parameters, parameter->symbol);
    function.store(arguments, found - program.parameters.begin(), address_of(pointee));
  }
  return arguments;
}

/// Each packs its arguments and calls the packed form.
void add_c_functions(const ir::Program& program, bool has_stream, ir::Module& module) {
  const EntryNames names = c_names(program);
  const EntryNames packed = packed_names(program);
  const auto with_stream = [&](FunctionBuilder& function, const Symbol& arguments) {
    if (has_stream) {
      function.store(arguments, program.parameters.size(),
                     address_of(function.take_buffer("stream", Scalar::U8)));
    }
    return address_of(arguments);
  };

  FunctionBuilder call(names.call);
  const Expr all = with_stream(call, take_parameters(call, program, Step::Both));
  module.functions.push_back(call.finish(status_of(packed.call, {all})));
  if (!has_const_inputs(program)) {
    return;
  }

  FunctionBuilder prepare(names.prepare);
  const Symbol const_inputs = take_parameters(prepare, program, Step::Prepare);
  const Expr result = address_of(prepare.take_buffer("state", Scalar::Handle));
  module.functions.push_back(
      prepare.finish(status_of(packed.prepare, {with_stream(prepare, const_inputs), result})));

  FunctionBuilder run(names.run);
  const Expr state = address_of(run.take_buffer("state", Scalar::U8));
  const Expr others = with_stream(run, take_parameters(run, program, Step::Run));
  module.functions.push_back(run.finish(status_of(packed.run, {state, others})));

  FunctionBuilder release(names.release);
  module.functions.push_back(release.finish(
      status_of(packed.release, {address_of(release.take_buffer("state", Scalar::U8))})));
}

ir::Module with_c_functions(const ir::Program& program, bool has_stream,
                            std::vector<ir::Function> packed) {
  ir::Module module{program.name, std::move(packed)};
  if (!c_name_conflict(program)) {
    add_c_functions(program, has_stream, module);
  }
  return module;
}

}  // namespace

EntryNames packed_names(const ir::Program& program) {
  const std::string stem = "weft." + program.name;
  return {stem + ".call", stem + ".prepare", stem + ".run", stem + ".release", stem + ".unload"};
}

ir::Module build_entry_points(const ir::Program& program, const LoweredKernel& kernel,
                              const DeviceImages& images) {
  return with_c_functions(program, kernel.device.has_value(),
                          packed_functions(program, kernel, images));
}

ir::Module build_entry_points(const ir::Program& program, std::span<const ir::Target> targets) {
  return with_c_functions(program, false, dispatching_functions(program, targets));
}

}  // namespace weft::codegen
