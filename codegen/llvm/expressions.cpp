#include "codegen/llvm/expressions.h"

#include <llvm-c/Target.h>

#include <algorithm>
#include <cstdlib>

#include "codegen/llvm/arithmetic.h"
#include "codegen/llvm/column.h"
#include "codegen/llvm/conversion.h"
#include "codegen/llvm/dot_products.h"
#include "codegen/llvm/lane_mask.h"
#include "codegen/llvm/lane_offsets.h"
#include "codegen/llvm/laziness.h"
#include "codegen/llvm/target_features.h"
#include "codegen/math/expand.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"

namespace weft::codegen {
namespace {

using ir::Expr;
using ir::Op;
using ir::Scalar;

Value ramp(Builder& builder, ir::Type type, Value base, Value stride) {
  Value steps = builder.multiply(builder.splat(stride, type.lanes), builder.multiples(type, 1));
  return builder.add(builder.splat(base, type.lanes), steps);
}

/// The Ramp, if `expr` makes floats of neighbouring indices.
Expr row_of_coordinates(const Expr& expr) {
  constexpr int64_t largest_stride = 1024;
  if (expr.op() != Op::Cast ||
      (expr.type().scalar != Scalar::F32 && expr.type().scalar != Scalar::F64)) {
    return {};
  }
  const Expr& wide = expr.arg(0);
  const Expr& row = wide.op() == Op::Cast && wide.type().scalar == Scalar::I64 ? wide.arg(0) : wide;
  const bool is_row = row.op() == Op::Ramp && row.type().is_vector() &&
                      row.type().scalar == Scalar::Index &&
                      std::abs(as_integer(row.arg(1)).value_or(largest_stride)) < largest_stride;
  return is_row ? row : Expr();
}

bool is_low_half(const Expr& value) {
  return value.op() == Op::BitAnd && value.type().bits() == 64 &&
         as_integer(value.arg(1)) == 0xffffffff;
}

/// LLVM would load the half into a scalar register first, and take two instructions to spread it.
Value splat_low_half(Builder& builder, Value value, ir::Type type) {
  Value halves =
      builder.splat(builder.resize(value, builder.integer_type(32), false), 2 * type.lanes);
  Value wholes = builder.convert(LLVMBitCast, halves, builder.type(type));
  return builder.binary(LLVMAnd, wholes, builder.integer_like(wholes, 0xffffffff));
}

/// A comparison that fills several registers is merged into one, where LLVM would pack each of them
/// into bytes. Freezing keeps it from narrowing the lanes again.
Value any_lane(Builder& builder, Value mask) {
  if (LLVMIsACmpInst(mask) == nullptr || lanes_of(mask) % 4 != 0) {
    return builder.is_nonzero(builder.mask_bits(mask));
  }
  const auto lane_bits = static_cast<int>(
      LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(builder.module()),
                           LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(mask, 0)))));
  Value wide = builder.resize(mask, shaped_like(mask, builder.integer_type(lane_bits)), true);
  while (lanes_of(wide) * lane_bits > builder.target().vector_bytes * 8 &&
         lanes_of(wide) % 2 == 0) {
    const int half = lanes_of(wide) / 2;
    wide = builder.freeze(wide);
    Value lower = builder.slice(wide, 0, half);
    wide = builder.binary(LLVMOr, lower, builder.slice(wide, half, half));
  }
  return builder.is_nonzero(
      builder.mask_bits(builder.compare(LLVMIntSLT, wide, builder.integer_like(wide, 0))));
}

/// Calls a scalar function for each lane of `args`, in a loop that works through the stack.
Value call_by_lane(Builder& builder, const std::string& name, ir::Type result,
                   const std::vector<Value>& args) {
  const auto slot_for = [&](LLVMTypeRef type) {
    return builder.stack_slot(type, "lanes", cache_line_alignment);
  };
  std::vector<Value> slots;
  for (Value arg : args) {
    slots.push_back(slot_for(LLVMTypeOf(arg)));
    builder.store(arg, slots.back(), cache_line_alignment);
  }
  Value results = slot_for(builder.type(result));
  builder.count(builder.i64(0), builder.i64(result.lanes), "lane", [&](Value lane, Label) {
    std::vector<Value> scalars;
    for (size_t i = 0; i < args.size(); ++i) {
      LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(args[i]));
      scalars.push_back(builder.load(element, builder.address(element, slots[i], lane)));
    }
    LLVMTypeRef element = builder.type(result.element());
    Value value = builder.call(name, element, scalars);
    builder.store(value, builder.address(element, results, lane));
  });
  return builder.load(builder.type(result), results, cache_line_alignment);
}

}  // namespace

Value ExpressionEmitter::emit(const Expr& expr) {
  Value value = scopes_.recall(expr);
  if (value == nullptr) {
    value = compute(expr);
    scopes_.remember(expr, value);
  }
  return value;
}

Value ExpressionEmitter::emit_index(const Expr& expr) {
  return builder_.resize(emit(expr), builder_.type({Scalar::I64, expr.type().lanes}),
                         expr.type().is_signed());
}

Value ExpressionEmitter::emit_condition(const Expr& expr) {
  // The spare lanes of a buffer may never have been written, and LLVM forbids a branch on those.
  const bool may_be_undefined = expr->reads_memory || expr.op() == Op::VectorReduce;
  return may_be_undefined ? builder_.freeze(emit(expr)) : emit(expr);
}

Access ExpressionEmitter::emit_access(const ir::Symbol& buffer, const Expr& index,
                                      const Expr& mask) {
  const Binding binding = scopes_.lookup(buffer);
  Access access{buffer.type().with_lanes(index.type().lanes), binding.tag, binding.value};
  const auto advance = [&](const Expr& offset) {
    access.start =
        builder_.address(builder_.memory_type(buffer.type()), access.start, emit_index(offset));
  };
  // Narrower lanes would wrap where addresses do not.
  const bool is_wide = index.type().bits() == 64;
  if (!index.type().is_vector()) {
    advance(index);
  } else if (index.op() == Op::Broadcast) {
    advance(index.arg(0));
    access.stride = builder_.i64(0);
  } else if (is_wide && index.op() == Op::Ramp) {
    advance(index.arg(0));
    access.stride = emit_index(index.arg(1));
  } else if (is_wide && index.op() == Op::Add &&
             (index.arg(0).op() == Op::Broadcast || index.arg(1).op() == Op::Broadcast)) {
    const size_t uniform = index.arg(0).op() == Op::Broadcast ? 0 : 1;
    advance(index.arg(uniform).arg(0));
    access.indices = emit_index(index.arg(1 - uniform));
  } else {
    access.indices = emit_index(index);
  }
  if (mask) {
    access.mask = builder_.splat(emit(mask), index.type().lanes / mask.type().lanes);
  }
  return access;
}

Value ExpressionEmitter::combine(Op op, ir::Type type, Value a, Value b) {
  const ir::Symbol left("left", type);
  const ir::Symbol right("right", type);
  Value result = nullptr;
  scopes_.nested([&] {
    scopes_.bind(left, {a});
    scopes_.bind(right, {b});
    result = emit(ir::make(op, {ir::var(left), ir::var(right)}));
  });
  return result;
}

/// The cases here do not start by evaluating all their operands.
Value ExpressionEmitter::compute(const Expr& expr) {
  switch (expr.op()) {
    case Op::If:
      return lazy(expr.arg(0), expr.arg(1), expr.arg(2));
    case Op::And:
      return lazy(expr.arg(0), expr.arg(1), ir::constant(expr.type(), 0));
    case Op::Or:
      return lazy(expr.arg(0), ir::constant(expr.type(), 1), expr.arg(1));
    case Op::Load:
      return load(expr);
    case Op::Word:
      return word(expr);
    case Op::Dot:
      return dot(expr, {});
    case Op::Add:
      if (expr.arg(1).op() == Op::Dot) {
        return dot(expr.arg(1), expr.arg(0));
      }
      break;
    default:
      break;
  }
  if (const Expr row = row_of_coordinates(expr)) {
    return coordinates(expr, row);
  }
  if (rounds_to_i32(builder_.target(), expr)) {
    return emit_rounding_to_i32(builder_, emit(expr.arg(0).arg(0)));
  }
  if (Value mask =
          emit_lane_mask(builder_, expr, [this](const Expr& part) { return emit(part); })) {
    return mask;
  }
  // With the operands known first, an expansion adds nothing to the depth of the recursion.
  std::vector<Value> args;
  args.reserve(expr.args().size());
  for (const Expr& arg : expr.args()) {
    args.push_back(emit(arg));
  }
  return operation(expr, args);
}

Value ExpressionEmitter::operation(const Expr& expr, const std::vector<Value>& args) {
  const math::F16Casts f16_casts = expr.op() == Op::Cast && has_f16_casts(builder_.target())
                                       ? math::F16Casts::Native
                                       : math::F16Casts::Expanded;
  if (const Expr expansion = math::expand(expr, f16_casts)) {
    return emit(expansion);
  }
  switch (expr.op()) {
    case Op::Constant:
      return constant(expr);
    case Op::Var:
      return scopes_.lookup(expr.symbol()).value;
    case Op::Read:
      return builder_.load(builder_.type(expr.type()), scopes_.lookup(expr.symbol()).value);
    case Op::Text:
      return builder_.text(expr.symbol().name());
    case Op::Cast:
      return emit_cast(builder_, expr.arg(0).type(), expr.type(), args[0]);
    case Op::Bitcast:
      return emit_bitcast(builder_, expr.arg(0).type(), expr.type(), args[0]);
    case Op::Select:
      return builder_.select(args[0], args[1], args[2]);
    case Op::Ramp:
      return expr.type().is_vector() ? ramp(builder_, expr.type(), args[0], args[1]) : args[0];
    case Op::Broadcast:
      return is_low_half(expr.arg(0)) ? splat_low_half(builder_, args[0], expr.type())
                                      : builder_.splat(args[0], expr.type().lanes);
    case Op::Lane:
      if (args.size() > 2) {
        return emit_column(builder_, std::span(args).first(args.size() - 1), args.back());
      }
      return lanes_of(args[0]) > 1 ? LLVMBuildExtractElement(builder_.get(), args[0], args[1], "")
                                   : args[0];
    case Op::VectorReduce:
      return reduce_lanes(static_cast<Op>(expr->integer), expr.arg(0).type(), args[0]);
    case Op::Call:
      return call(expr, args);
    default:
      return emit_arithmetic(builder_, expr.op(), args.empty() ? expr.type() : expr.arg(0).type(),
                             args);
  }
}

Value ExpressionEmitter::load(const Expr& expr) {
  const Expr mask = expr.args().size() > 1 ? expr.arg(1) : Expr();
  const int lanes = expr.type().lanes;
  if (const std::optional<LaneOffsets> known = lane_offsets_of(expr.arg(0))) {
    Access access = emit_access(expr.symbol(), ir::broadcast(known->first, lanes), mask);
    std::vector<Value> offsets;
    std::ranges::transform(known->offsets, std::back_inserter(offsets),
                           [&](int64_t offset) { return builder_.i64(offset); });
    access.stride = nullptr;
    access.indices = LLVMConstVector(offsets.data(), offsets.size());
    return emit_load(builder_, access);
  }
  if (const std::optional<WrappedRow> wrapped = as_wrapped_row(expr.arg(0))) {
    return wrapped_load(expr, *wrapped, mask);
  }
  const std::optional<ClampedRow> row = as_clamped_row(expr.arg(0));
  if (!row || mask || (!row->least && !row->greatest)) {
    return emit_load(builder_, emit_access(expr.symbol(), expr.arg(0), mask));
  }
  const Expr first = simplify(row->at(0));
  const Expr repeats = simplify(
      minimum(maximum(first - row->start, ir::index_constant(0)), ir::index_constant(lanes)));
  const Expr count = simplify(row->at(lanes - 1) - first + 1);
  const Access run = emit_access(expr.symbol(), ir::ramp(first, ir::index_constant(1), lanes), {});
  Value standing = emit(repeats);
  return emit_clamped_load(builder_, run, standing, emit(count));
}

/// A vector that crosses the seam is two runs, each read under a mask.
Value ExpressionEmitter::wrapped_load(const Expr& expr, const WrappedRow& row, const Expr& mask) {
  const int lanes = expr.type().lanes;
  const auto run_from = [&](const Expr& first) {
    return ir::ramp(first, ir::index_constant(1), lanes);
  };
  const auto from = [&](const Expr& index, Value chosen_lanes = nullptr) {
    Value value = nullptr;
    scopes_.nested([&] {
      Access access = emit_access(expr.symbol(), index, mask);
      if (chosen_lanes != nullptr) {
        access.mask = mask ? builder_.binary(LLVMAnd, access.mask, chosen_lanes) : chosen_lanes;
      }
      value = emit_load(builder_, access);
    });
    return value;
  };
  const auto across_the_seam = [&] {
    Value is_before = nullptr;
    scopes_.nested([&] {
      const Expr numbers =
          ir::ramp(ir::constant(Scalar::I32, 0), ir::constant(Scalar::I32, 1), lanes);
      is_before = emit(
          ir::make(Op::Less, {numbers, ir::broadcast(ir::cast(Scalar::I32, row.room), lanes)}));
    });
    Value before = from(run_from(row.first), is_before);
    Value after = from(run_from(ir::make(Op::Sub, {row.first, row.period})),
                       LLVMBuildNot(builder_.get(), is_before, ""));
    return builder_.select(is_before, before, after);
  };
  const auto in_runs = [&] {
    Value is_whole = nullptr;
    scopes_.nested([&] {
      is_whole = emit_condition(ir::make(Op::Less, {ir::index_constant(lanes - 1), row.room}));
    });
    return builder_.choose(is_whole, [&] { return from(run_from(row.first)); }, across_the_seam);
  };
  return builder_.choose(emit_condition(row.is_regular), in_runs,
                         [&] { return from(expr.arg(0)); });
}

/// Few targets convert 64-bit lanes at once, and nearly all indices fit in 32.
Value ExpressionEmitter::coordinates(const Expr& expr, const Expr& row) {
  const ir::Type narrow{Scalar::I32, row.type().lanes};
  Value first = emit(row.arg(0));
  const auto converted = [&](ir::Type type) {
    LLVMTypeRef element = builder_.type(type.element());
    return emit_cast(builder_, type, expr.type(),
                     ramp(builder_, type, builder_.resize(first, element, true),
                          builder_.integer(element, row.arg(1)->integer)));
  };
  constexpr int64_t reach = 1 << 30;
  return builder_.choose(
      builder_.compare(LLVMIntULT, builder_.add(builder_.freeze(first), builder_.i64(reach)),
                       builder_.i64(2 * reach)),
      [&] { return converted(narrow); }, [&] { return converted({Scalar::I64, narrow.lanes}); });
}

Value ExpressionEmitter::word(const Expr& expr) {
  LLVMTypeRef type = builder_.type(expr.type());
  if (const Expr parts = parts_in_one_vector(expr.args())) {
    return builder_.convert(LLVMBitCast, emit(parts), type);
  }
  if (!expr.type().is_vector()) {
    return emit(in_plain_arithmetic(expr));
  }
  if (Value all = guarded_parts(expr.args())) {
    return builder_.convert(LLVMBitCast, all, type);
  }
  std::vector<Value> parts;
  for (const Expr& part : expr.args()) {
    parts.push_back(emit(part));
  }
  return builder_.convert(LLVMBitCast, interleave(builder_, std::move(parts)), type);
}

Value ExpressionEmitter::guarded_parts(const std::vector<Expr>& parts) {
  std::vector<GuardedPart> guarded;
  std::vector<Expr> values;
  for (const Expr& part : parts) {
    values.push_back(guarded.emplace_back(as_guarded(part)).value);
    if (!values.back()) {
      return nullptr;
    }
  }
  const Expr joined = parts_in_one_vector(values);
  if (!joined || !has_masked_moves(builder_.target(), 1)) {
    return nullptr;
  }
  const auto interleaved = [&](Expr GuardedPart::* flags) {
    std::vector<Value> each;
    std::ranges::transform(guarded, std::back_inserter(each),
                           [&](const GuardedPart& part) { return emit(part.*flags); });
    return interleave(builder_, std::move(each));
  };
  const ir::Symbol mask("mask", ir::Type(Scalar::Bool, joined.type().lanes));
  const Expr masked = replace(joined, [&](const Expr& node) {
    const bool is_row = node.op() == Op::Load && node.type().is_vector();
    return is_row ? ir::load(node.symbol(), node.arg(0), ir::var(mask)) : Expr();
  });
  Value all = nullptr;
  scopes_.nested([&] {
    scopes_.bind(mask, {interleaved(&GuardedPart::mask)});
    all = emit(masked);
  });
  return builder_.select(interleaved(&GuardedPart::is_there), all, LLVMConstNull(LLVMTypeOf(all)));
}

Value ExpressionEmitter::dot(const Expr& expr, const Expr& sum) {
  Value so_far = sum ? emit(sum) : nullptr;
  Value left = emit(expr.arg(0));
  if (Value native = emit_dot(builder_, form_of(expr), left, emit(expr.arg(1)), so_far)) {
    return native;
  }
  Value plain = emit(in_plain_arithmetic(expr));
  return sum ? builder_.add(so_far, plain) : plain;
}

Value ExpressionEmitter::constant(const Expr& expr) {
  LLVMTypeRef type = builder_.type(expr.type());
  if (expr.type().scalar == Scalar::Handle) {
    return builder_.convert(LLVMIntToPtr, builder_.i64(expr->integer), type);
  }
  return expr.type().is_float() ? LLVMConstReal(type, expr->real)
                                : builder_.integer(type, expr->integer);
}

Value ExpressionEmitter::lazy(const Expr& condition, const Expr& then, const Expr& otherwise) {
  Value chosen = emit(condition);
  for (const Expr& part : common_parts(then, otherwise, scopes_)) {
    emit(part);
  }
  // A test for any lane is there to skip work, and nearly always goes the same way.
  const bool is_predictable = condition.op() == Op::VectorReduce;
  if (condition.type().is_vector() ||
      (!is_predictable && can_speculate(then, scopes_) && can_speculate(otherwise, scopes_))) {
    Value then_value = emit(then);
    return builder_.select(chosen, then_value, emit(otherwise));
  }
  const auto arm = [this](const Expr& expr) {
    Value value = nullptr;
    scopes_.nested([&] { value = emit(expr); });
    return value;
  };
  return builder_.choose(
      emit_condition(condition), [&] { return arm(then); }, [&] { return arm(otherwise); });
}

/// Folds the upper half onto the lower. An odd lane out joins the result of the rest.
Value ExpressionEmitter::reduce_lanes(Op op, ir::Type type, Value vector) {
  if (!type.is_vector()) {
    return vector;
  }
  if (type.is_bool() && (op == Op::BitOr || op == Op::Or)) {
    return any_lane(builder_, vector);
  }
  if (type.is_bool() && (op == Op::BitAnd || op == Op::And)) {
    return builder_.is_zero(builder_.mask_bits(builder_.is_zero(vector)));
  }
  const ir::Type half = type.with_lanes(type.lanes / 2);
  Value lower = builder_.slice(vector, 0, half.lanes);
  Value upper = builder_.slice(vector, half.lanes, half.lanes);
  Value result = reduce_lanes(op, half, combine(op, half, lower, upper));
  if (type.lanes % 2 != 0) {
    result = combine(op, type.element(), result, builder_.lane(vector, type.lanes - 1));
  }
  return result;
}

Value ExpressionEmitter::call(const Expr& expr, const std::vector<Value>& args) {
  if (expr.type().is_vector()) {
    return call_by_lane(builder_, expr.symbol().name(), expr.type(), args);
  }
  Value result = builder_.call(expr.symbol().name(), builder_.type(expr.type()), args);
  if (const bool is_rare = expr->integer != 0; is_rare) {
    LLVMAddCallSiteAttribute(result, LLVMAttributeFunctionIndex,
                             attribute(builder_.module(), "cold"));
  }
  for (size_t i = 0; i < args.size(); ++i) {
    // C callers widen short arguments.
    if (const ir::Type type = expr.arg(i).type(); type.bits() < 32) {
      LLVMAddCallSiteAttribute(
          result, i + 1, attribute(builder_.module(), type.is_signed() ? "signext" : "zeroext"));
    }
  }
  return result;
}

}  // namespace weft::codegen
