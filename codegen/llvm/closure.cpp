#include "codegen/llvm/closure.h"

#include <llvm-c/Target.h>

namespace weft::codegen {
namespace {

constexpr int word_bytes = 8;

Value field_address(Builder& builder, Value closure, int64_t offset) {
  return builder.address(builder.integer_type(8 * word_bytes), closure, builder.i64(offset));
}

}  // namespace

Value Closure::capture(Builder& worker, Value outer) {
  if (LLVMIsConstant(outer) != 0) {
    return outer;
  }
  LLVMTypeRef type = LLVMTypeOf(outer);
  const int64_t offset = words_;
  const auto bytes =
      static_cast<int64_t>(LLVMStoreSizeOfType(LLVMGetModuleDataLayout(worker.module()), type));
  fields_.push_back({outer, offset});
  words_ += (bytes + word_bytes - 1) / word_bytes;
  return worker.in_entry([&] {
    Value closure = LLVMGetParam(worker.function(), 0);
    return worker.load(type, field_address(worker, closure, offset), word_bytes);
  });
}

Value Closure::fill(Builder& caller) const {
  Value closure =
      caller.stack_slot(LLVMArrayType2(caller.integer_type(8 * word_bytes), words_), "closure");
  for (const Field& field : fields_) {
    caller.store(field.outer, field_address(caller, closure, field.offset), word_bytes);
  }
  return closure;
}

}  // namespace weft::codegen
