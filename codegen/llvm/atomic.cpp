#include "codegen/llvm/atomic.h"

#include <optional>

#include "codegen/llvm/conversion.h"

namespace weft::codegen {
namespace {

using ir::Op;

constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;

std::optional<LLVMAtomicRMWBinOp> integer_instruction(Op combine, bool is_signed) {
  switch (combine) {
    case Op::Add:
      return LLVMAtomicRMWBinOpAdd;
    case Op::Min:
      return is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case Op::Max:
      return is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    case Op::BitAnd:
      return LLVMAtomicRMWBinOpAnd;
    case Op::BitOr:
      return LLVMAtomicRMWBinOpOr;
    default:
      return std::nullopt;
  }
}

/// Compares bits rather than values, which a NaN would never let succeed.
void compare_and_swap(Builder& builder, const Access& access,
                      const std::function<Value(Value)>& combined) {
  LLVMTypeRef bits = builder.integer_type(access.type.bits());
  const auto failed = [&] {
    Value seen = builder.load(bits, access.start, access.type.bytes(), access.tag);
    LLVMSetOrdering(seen, relaxed);
    Value old = builder.convert(LLVMBitCast, seen, builder.memory_type(access.type));
    Value next = to_memory(builder, access.type, combined(from_memory(builder, access.type, old)));
    Value outcome =
        LLVMBuildAtomicCmpXchg(builder.get(), access.start, seen,
                               builder.convert(LLVMBitCast, next, bits), relaxed, relaxed, 0);
    return builder.is_zero(LLVMBuildExtractValue(builder.get(), outcome, 1, ""));
  };
  builder.repeat(failed, [](Label) {});
}

}  // namespace

void emit_atomic_update(Builder& builder, const Access& access, Op combine, Value operand,
                        const std::function<Value(Value)>& combined) {
  const auto instruction = integer_instruction(combine, access.type.is_signed());
  if (instruction && access.type.is_integer()) {
    LLVMBuildAtomicRMW(builder.get(), *instruction, access.start, operand, relaxed, 0);
  } else {
    compare_and_swap(builder, access, combined);
  }
}

void emit_atomic_store(Builder& builder, const Access& access, Value value) {
  Value stored = to_memory(builder, access.type, value);
  LLVMSetOrdering(builder.store(stored, access.start, access.type.bytes(), access.tag), relaxed);
}

}  // namespace weft::codegen
