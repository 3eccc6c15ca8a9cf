#include "codegen/llvm/jit.h"

#include <fmt/core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Orc.h>

#include <future>
#include <map>
#include <utility>
#include <vector>

#include "codegen/llvm/emit.h"
#include "codegen/llvm/owned.h"
#include "codegen/llvm/targets.h"

namespace weft::codegen {
namespace {

void dispose_jit(LLVMOrcLLJITRef jit) {
  LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
}

using Jit = Owned<LLVMOrcLLJITRef, dispose_jit>;

Jit create_jit() {
  start_llvm();
  LLVMOrcLLJITRef jit = nullptr;
  throw_if_failed(LLVMOrcCreateLLJIT(&jit, nullptr));
  return Jit(jit);
}

/// A library that sees the runtime and nothing else of this process, so that code which would
/// not link ahead of time does not link here either.
LLVMOrcJITDylibRef create_library(LLVMOrcLLJITRef jit, std::span<const runtime::Symbol> more) {
  std::vector<runtime::Symbol> all(more.begin(), more.end());
  all.insert(all.end(), runtime::symbols().begin(), runtime::symbols().end());
  std::vector<LLVMOrcCSymbolMapPair> symbols;
  for (const runtime::Symbol& symbol : all) {
    symbols.push_back(
        {LLVMOrcLLJITMangleAndIntern(jit, symbol.name),
         {reinterpret_cast<uintptr_t>(symbol.address), {LLVMJITSymbolGenericFlagsCallable, 0}}});
  }
  LLVMOrcJITDylibRef library =
      LLVMOrcExecutionSessionCreateBareJITDylib(LLVMOrcLLJITGetExecutionSession(jit), "module");
  throw_if_failed(
      LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(symbols.data(), symbols.size())));
  return library;
}

void* look_up(LLVMOrcLLJITRef jit, LLVMOrcJITDylibRef library, const std::string& name) {
  using Promise = std::promise<std::pair<LLVMErrorRef, LLVMOrcExecutorAddress>>;
  const auto deliver = [](LLVMErrorRef error, LLVMOrcCSymbolMapPairs found, size_t, void* promise) {
    static_cast<Promise*>(promise)->set_value({error, error == nullptr ? found->Sym.Address : 0});
  };
  const Owned<LLVMOrcSymbolStringPoolEntryRef, LLVMOrcReleaseSymbolStringPoolEntry> symbol(
      LLVMOrcLLJITMangleAndIntern(jit, name.c_str()));
  LLVMOrcCJITDylibSearchOrderElement where{library, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
  LLVMOrcCLookupSetElement what{symbol.get(), LLVMOrcSymbolLookupFlagsRequiredSymbol};
  Promise promise;
  auto result = promise.get_future();
  LLVMOrcExecutionSessionLookup(LLVMOrcLLJITGetExecutionSession(jit), LLVMOrcLookupKindStatic,
                                &where, 1, &what, 1, deliver, &promise);
  const auto [error, address] = result.get();
  throw_if_failed(error);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): as ORC gives it.
}

std::vector<std::string> exports_of(const ir::Module& module) {
  std::vector<std::string> names;
  for (const ir::Function& function : module.functions) {
    if (function.exported) {
      names.push_back(function.name);
    }
  }
  return names;
}

}  // namespace

struct JitModule::Code {
  Jit jit;
  std::map<std::string, void*> functions;
};

JitModule::JitModule(const ir::Module& module, const ir::Target& target)
    : JitModule(emit_object(module, target), exports_of(module), target) {}

JitModule::JitModule(const std::string& object, const std::vector<std::string>& functions,
                     const ir::Target& target, std::span<const runtime::Symbol> more_symbols) {
  if (!host_can_run(target)) {
    throw ir::Error({},
                    fmt::format("this machine cannot run code for the target `{}`", target.name),
                    "run with the target `host`, or compile ahead of time");
  }
  Code code{create_jit()};
  LLVMOrcJITDylibRef library = create_library(code.jit.get(), more_symbols);
  throw_if_failed(LLVMOrcLLJITAddObjectFile(
      code.jit.get(), library,
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "module")));
  for (const std::string& name : functions) {
    code.functions[name] = look_up(code.jit.get(), library, name);
  }
  code_ = std::make_shared<const Code>(std::move(code));
}

void* JitModule::address(const std::string& name) const {
  const auto found = code_->functions.find(name);
  if (found == code_->functions.end()) {
    ir::internal_error(fmt::format("the module exports no function `{}`", name));
  }
  return found->second;
}

}  // namespace weft::codegen
