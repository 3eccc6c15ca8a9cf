#include "dsl/executable.h"

#include <weft/view.h>

#include <type_traits>

#include "codegen/llvm/emit.h"

namespace weft::driver {
namespace {

template <class Pointer>
void find(const codegen::JitModule& code, const std::string& name, Pointer& function) {
  function = code.function<std::remove_pointer_t<Pointer>>(name);
}

std::vector<std::string> as_list(const codegen::EntryNames& names) {
  return {names.call, names.prepare, names.run, names.release};
}

}  // namespace

Executable::Executable(const Compilation& compilation, const ir::Target& target)
    : Executable(compilation.program, codegen::emit_object(compilation.module, target), target) {}

Executable::Executable(const ir::Program& program, const std::string& object,
                       const ir::Target& target)
    : program_(std::make_shared<const ir::Program>(program)),
      code_(object, as_list(codegen::packed_names(program)), target) {
  const codegen::EntryNames names = codegen::packed_names(*program_);
  find(code_, names.call, call_);
  find(code_, names.prepare, prepare_);
  find(code_, names.run, run_);
  find(code_, names.release, release_);
}

void Executable::call(Arguments arguments) const {
  throw_on_failure(call_(checked(arguments)));
}

Executable::State Executable::prepare(Arguments arguments) const {
  void* state = nullptr;
  throw_on_failure(prepare_(checked(arguments), &state));
  return {state, [code = code_, release = release_](void* prepared) { release(prepared); }};
}

void Executable::run(const State& state, Arguments arguments) const {
  throw_on_failure(run_(state.get(), checked(arguments)));
}

const void* const* Executable::checked(Arguments arguments) const {
  if (arguments.size() != program_->parameters.size()) {
    ir::internal_error("a kernel was called with the wrong number of arguments");
  }
  return arguments.data();
}

}  // namespace weft::driver
