#include "codegen/llvm/emit.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <array>
#include <mutex>

#include "codegen/llvm/owned.h"
#include "codegen/llvm/translate.h"

namespace weft::codegen {
namespace {

// The schedule has already vectorized and unrolled. What is left is to put variables and small
// buffers in registers, share and hoist work, and tidy up.
constexpr const char* passes =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,sroa,"
    "loop-mssa(loop-rotate,licm),gvn,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg,"
    "infer-alignment),constmerge,globaldce";

using Machine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  // The pass that avoids blocked store forwarding aborts on a masked access of a single lane.
  const std::array options = {"weft", "-x86-disable-avoid-SFB"};
  LLVMParseCommandLineOptions(options.size(), options.data(), "");
}

Machine machine_for(const ir::Target& target) {
  start_llvm();
  LLVMTargetRef architecture = nullptr;
  char* error = nullptr;
  if (LLVMGetTargetFromTriple(target.triple.c_str(), &architecture, &error) != 0) {
    ir::internal_error(take_message(error));
  }
  return Machine(LLVMCreateTargetMachine(architecture, target.triple.c_str(), target.cpu.c_str(),
                                         target.features.c_str(), LLVMCodeGenLevelDefault,
                                         LLVMRelocPIC, LLVMCodeModelSmall));
}

/// A module, translated and optimized. It shares nothing with any other.
class OptimizedModule {
 public:
  explicit OptimizedModule(const ir::Library& library)
      : machine_(machine_for(library.entry.target)),
        context_(LLVMContextCreate()),
        module_(LLVMModuleCreateWithNameInContext("weft", context_.get())) {
    const auto& [module, target] = library.entry;
    const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(
        LLVMCreateTargetDataLayout(machine_.get()));
    LLVMSetModuleDataLayout(module_.get(), layout.get());
    LLVMSetTarget(module_.get(), target.triple.c_str());
    LLVMSetSourceFileName(module_.get(), module.name.data(), module.name.size());
    translate(library, module_.get());
    const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(
        LLVMCreatePassBuilderOptions());
    throw_if_failed(LLVMRunPasses(module_.get(), passes, machine_.get(), options.get()));
  }

  std::string text() const { return take_message(LLVMPrintModuleToString(module_.get())); }

  std::string machine_code(LLVMCodeGenFileType form) && {
    LLVMMemoryBufferRef buffer = nullptr;
    char* error = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), form, &error, &buffer) !=
        0) {
      ir::internal_error(take_message(error));
    }
    const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> owned(buffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
  }

 private:
  Machine machine_;
  Owned<LLVMContextRef, LLVMContextDispose> context_;
  Owned<LLVMModuleRef, LLVMDisposeModule> module_;
};

}  // namespace

void start_llvm() {
  static std::once_flag registered;
  std::call_once(registered, register_targets);
}

std::string emit_object(const ir::Library& library) {
  return OptimizedModule(library).machine_code(LLVMObjectFile);
}

std::string emit_object(const ir::Module& module, const ir::Target& target) {
  return emit_object({{module, target}});
}

std::string emit_assembly(const ir::Library& library) {
  return OptimizedModule(library).machine_code(LLVMAssemblyFile);
}

std::string emit_llvm_ir(const ir::Library& library) {
  return OptimizedModule(library).text();
}

}  // namespace weft::codegen
