#include "codegen/llvm/translate.h"

#include <llvm-c/Analysis.h>

#include <utility>
#include <vector>

#include "codegen/llvm/functions.h"
#include "codegen/math/expand.h"

namespace weft::codegen {
namespace {

Value declare(LLVMModuleRef module, const ir::Function& function) {
  std::vector<LLVMTypeRef> parameters;
  parameters.reserve(function.arguments.size());
  for (const ir::Argument& argument : function.arguments) {
    parameters.push_back(
        register_type(module, argument.is_buffer ? ir::Scalar::Handle : argument.symbol.type()));
  }
  return declare_function(module, function.name, register_type(module, ir::Scalar::I32),
                          std::move(parameters));
}

void verify(LLVMModuleRef module) {
  char* report = nullptr;
  const bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &report) != 0;
  const std::string message = take_message(report);
  if (is_broken) {
    ir::internal_error("the back end made invalid LLVM IR: " + message);
  }
}

}  // namespace

void translate(const ir::Module& module, const ir::Target& target, LLVMModuleRef destination) {
  for (const ir::Function& function : module.functions) {
    declare(destination, function);
  }
  for (const ir::Function& function : module.functions) {
    define_function(declare(destination, function), function, target);
  }
  for (const math::NamedRoutine& routine : math::routines()) {
    if (Value declaration = LLVMGetNamedFunction(destination, routine.name)) {
      LLVMSetLinkage(declaration, LLVMInternalLinkage);
      define_routine(declaration, routine.build(), target);
    }
  }
  for (const ir::Function& function : module.functions) {
    if (!function.exported) {
      // No C identifier has a dot.
      const std::string name = "weft.local." + function.name;
      Value definition = declare(destination, function);
      LLVMSetLinkage(definition, LLVMInternalLinkage);
      LLVMSetValueName2(definition, name.data(), name.size());
    }
  }
  verify(destination);
}

}  // namespace weft::codegen
