// Stack memory with a stated lifetime, so that slots that are never live together share room.
#pragma once

#include <string>

#include "codegen/llvm/builder.h"

namespace weft::codegen {

/// A slot aligned to a cache line. Its contents are lost each time that control passes here.
Value begin_stack_lifetime(Builder& builder, LLVMTypeRef type, const std::string& name);
void end_stack_lifetime(Builder& builder, Value slot);

}  // namespace weft::codegen
