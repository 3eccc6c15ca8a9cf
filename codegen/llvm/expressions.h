// From expressions to LLVM values. Each is computed once in the scope that first needs it.
#pragma once

#include <vector>

#include "codegen/llvm/builder.h"
#include "codegen/llvm/clamped_loads.h"
#include "codegen/llvm/memory.h"
#include "codegen/llvm/scopes.h"
#include "ir/expr.h"

namespace weft::codegen {

class ExpressionEmitter {
 public:
  ExpressionEmitter(Builder& builder, Scopes& scopes) : builder_(builder), scopes_(scopes) {}

  Value emit(const ir::Expr& expr);
  /// An integer of any type, widened to 64 bits.
  Value emit_index(const ir::Expr& expr);
  /// A bool that is safe to branch on.
  Value emit_condition(const ir::Expr& expr);
  /// The elements of `buffer` that `index` names, under a mask that may be empty.
  Access emit_access(const ir::Symbol& buffer, const ir::Expr& index, const ir::Expr& mask);
  /// A binary operation on values that are already there.
  Value combine(ir::Op op, ir::Type type, Value a, Value b);

 private:
  Value compute(const ir::Expr& expr);
  Value operation(const ir::Expr& expr, const std::vector<Value>& args);
  Value load(const ir::Expr& expr);
  Value wrapped_load(const ir::Expr& expr, const WrappedRow& row, const ir::Expr& mask);
  Value coordinates(const ir::Expr& expr, const ir::Expr& row);
  Value word(const ir::Expr& expr);
  /// Null unless the parts lie side by side in memory.
  Value guarded_parts(const std::vector<ir::Expr>& parts);
  /// `sum` may be empty.
  Value dot(const ir::Expr& expr, const ir::Expr& sum);
  Value constant(const ir::Expr& expr);
  Value lazy(const ir::Expr& condition, const ir::Expr& then, const ir::Expr& otherwise);
  Value reduce_lanes(ir::Op op, ir::Type type, Value vector);
  Value call(const ir::Expr& expr, const std::vector<Value>& args);

  Builder& builder_;
  Scopes& scopes_;
};

}  // namespace weft::codegen
