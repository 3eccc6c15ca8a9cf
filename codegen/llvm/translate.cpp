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

void hide(Value definition, const std::string& name) {
  LLVMSetLinkage(definition, LLVMInternalLinkage);
  LLVMSetValueName2(definition, name.data(), name.size());
}

void add_module(const ir::TargetModule& code, LLVMModuleRef destination) {
  const auto& [module, target] = code;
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
}

/// Also renames the routines and helpers that the back end made, which it would otherwise find by
/// name and call from code for another target.
void add_variant(const ir::TargetModule& variant, LLVMModuleRef destination) {
  Value before = LLVMGetLastFunction(destination);
  add_module(variant, destination);
  for (Value function = LLVMGetLastFunction(destination); function != before;
       function = LLVMGetPreviousFunction(function)) {
    size_t length = 0;
    if (LLVMIsDeclaration(function) == 0) {
      hide(function, name_for_target(LLVMGetValueName2(function, &length), variant.target));
    }
  }
}

}  // namespace

void translate(const ir::Library& library, LLVMModuleRef destination) {
  for (const ir::TargetModule& variant : library.variants) {
    add_variant(variant, destination);
  }
  add_module(library.entry, destination);
  for (const ir::Function& function : library.entry.module.functions) {
    if (!function.exported) {
      // No C identifier has a dot.
      hide(declare(destination, function), "weft.local." + function.name);
    }
  }
  verify(destination);
}

}  // namespace weft::codegen
