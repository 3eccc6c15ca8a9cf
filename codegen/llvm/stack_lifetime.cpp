#include "codegen/llvm/stack_lifetime.h"

namespace weft::codegen {
namespace {

void mark(Builder& builder, std::string_view name, Value slot) {
  Value marker = builder.intrinsic(name, {LLVMTypeOf(slot)});
  // Before LLVM 22, a size comes first.
  const bool takes_size = LLVMCountParams(marker) == 2;
  builder.call(marker, takes_size ? std::vector{builder.i64(-1), slot} : std::vector{slot});
}

}  // namespace

Value begin_stack_lifetime(Builder& builder, LLVMTypeRef type, const std::string& name) {
  Value slot = builder.stack_slot(type, name, cache_line_alignment);
  mark(builder, "llvm.lifetime.start", slot);
  return slot;
}

void end_stack_lifetime(Builder& builder, Value slot) {
  mark(builder, "llvm.lifetime.end", slot);
}

}  // namespace weft::codegen
