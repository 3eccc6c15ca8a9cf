// Ahead-of-time compilation of loop IR. The modules have no Vectorized or Unrolled loop left.
#pragma once

#include <string>

#include "ir/library.h"

namespace weft::codegen {

/// Registers LLVM's back ends, the first time. The functions below call it themselves.
void start_llvm();

/// The bytes of a position-independent object file. It defines the entry module's exported
/// functions, and needs only Weft's runtime and the C library.
std::string emit_object(const ir::Library& library);
std::string emit_object(const ir::Module& module, const ir::Target& target);

/// The same code as assembly text.
std::string emit_assembly(const ir::Library& library);

/// The same code as LLVM IR text, after optimization.
std::string emit_llvm_ir(const ir::Library& library);

}  // namespace weft::codegen
