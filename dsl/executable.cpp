#include "dsl/executable.h"

#include <weft/view.h>

#include <type_traits>

#include "codegen/llvm/emit.h"
#include "dsl/device_code.h"
#include "runtime/gpu/driver.h"

namespace weft::driver {
namespace {

template <class Pointer>
void find(const codegen::JitModule& code, const std::string& name, Pointer& function) {
  function = code.function<std::remove_pointer_t<Pointer>>(name);
}

/// The last owner of a GPU kernel's code unloads it from the devices.
std::shared_ptr<const codegen::JitModule> load(const codegen::EntryNames& names,
                                               const std::string& object,
                                               const ir::Target& target) {
  std::vector<std::string> functions{names.call, names.prepare, names.run, names.release};
  if (!target.gpu) {
    return std::make_shared<const codegen::JitModule>(object, functions, target);
  }
  functions.push_back(names.unload);
  const runtime::Symbol simulator{"weft_rt_simulated_driver",
                                  reinterpret_cast<void*>(&weft_rt_simulated_driver)};
  return {new codegen::JitModule(object, functions, target, {&simulator, 1}),
          [unload = names.unload](const codegen::JitModule* code) {
            code->function<int32_t()>(unload)();
            delete code;
          }};
}

}  // namespace

Executable::Executable(const Compilation& compilation, const ir::Target& target)
    : Executable(compilation.program,
                 codegen::emit_object(complete_module(compilation, target), target), target) {}

Executable::Executable(const ir::Program& program, const std::string& object,
                       const ir::Target& target)
    : program_(std::make_shared<const ir::Program>(program)),
      code_(load(codegen::packed_names(program), object, target)),
      is_on_gpu_(target.gpu.has_value()) {
  const codegen::EntryNames names = codegen::packed_names(*program_);
  find(*code_, names.call, call_);
  find(*code_, names.prepare, prepare_);
  find(*code_, names.run, run_);
  find(*code_, names.release, release_);
}

void Executable::call(Arguments arguments, void* stream) const {
  std::vector<const void*> space;
  throw_on_failure(call_(packed(arguments, stream, space)));
}

Executable::State Executable::prepare(Arguments arguments, void* stream) const {
  std::vector<const void*> space;
  void* state = nullptr;
  throw_on_failure(prepare_(packed(arguments, stream, space), &state));
  return {state, [code = code_, release = release_](void* prepared) { release(prepared); }};
}

void Executable::run(const State& state, Arguments arguments, void* stream) const {
  std::vector<const void*> space;
  throw_on_failure(run_(state.get(), packed(arguments, stream, space)));
}

const void* const* Executable::packed(Arguments arguments, void* stream,
                                      std::vector<const void*>& space) const {
  if (arguments.size() != program_->parameters.size()) {
    ir::internal_error("a kernel was called with the wrong number of arguments");
  }
  if (!is_on_gpu_) {
    return arguments.data();
  }
  space.reserve(arguments.size() + 1);
  space.assign(arguments.begin(), arguments.end());
  space.push_back(stream);
  return space.data();
}

}  // namespace weft::driver
