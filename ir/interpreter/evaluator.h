// Evaluates the expressions of a checked program.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"
#include "ir/interpreter/value.h"

namespace weft::ir::interpreter {

/// The values of sizes and scalar parameters.
using Bindings = std::map<Symbol, Value>;

using Point = std::span<const int64_t>;

/// What a value has to do with the sparse inputs.
enum class Origin : uint8_t {
  Dense,   // Nothing that matters. So is every element of a temporary or an output.
  Stored,  // An entry that one of them stores went into it.
  Absent,  // It is a fill, or follows from fills alone.
};

struct Element {
  Value value = 0;
  Origin origin = Origin::Dense;
};

/// One version of a tensor, as its readers see it.
class Source {
 public:
  virtual ~Source() = default;
  /// Throws an `Error` at `reader` if the element does not exist.
  virtual Element read(Point point, const Location& reader) = 0;
  virtual bool is_sparse_input() const { return false; }
};

struct Term;

/// A Binder whose names are looked up.
struct Loop {
  Value* index;
  Term* begin;
  Term* end;
};

/// An expression whose names are looked up.
struct Term {
  Op op = Op::Constant;
  Type type;
  Value* leaf = nullptr;  // Where a constant or a variable is.
  std::vector<Term*> operands;
  std::vector<Loop> loops;
  Source* source = nullptr;
  Expr expr;
  const bool* is_interrupted = nullptr;  // Its evaluator's.

  bool is_constant = false;
  bool reads_sparse = false;  // Otherwise its origin is always Dense.
  bool may_be_absent = false;
  Origin origin = Origin::Dense;  // Of the value that it last gave.

  // A term is a function of its free indices. One that is shared or costly keeps its last result,
  // so a DAG does not cost its tree size.
  std::vector<const Value*> free_indices;
  bool keeps_result = false;
  bool has_result = false;
  std::vector<Value> result_indices;
  Value result = 0;
};

class Evaluator {
 public:
  using FindSource = std::function<Source&(const Expr& access)>;

  explicit Evaluator(Bindings bindings, FindSource find_source = {});

  /// Where the present value of an index is.
  Value& index(const Symbol& symbol) { return indices_[symbol]; }
  Term& resolve(const Expr& expr);
  std::vector<Loop> resolve(const std::vector<Binder>& binders);

  /// To be called after each change to what the running version of a tensor holds.
  void note_update() { ++updates_; }

  /// A source sets this to abandon an evaluation. Until it is cleared, terms read nothing, keep
  /// nothing and give meaningless values. That is many times faster than throwing.
  bool& is_interrupted() { return is_interrupted_; }

 private:
  Term& resolve_operand(const Expr& expr, Term& parent);
  void resolve_reduction(Term& term);

  Bindings bindings_;
  FindSource find_source_;
  std::map<Symbol, Value> indices_;
  Value updates_ = 0;  // Counts as a free index of whatever reads a running version.
  bool is_interrupted_ = false;
  std::deque<Term> terms_;
  std::unordered_map<const ExprNode*, Term*> resolved_;
};

/// What an operation that needs all its operands makes of their values.
Value operate(const Term& operation, Value first, Value second = 0);

/// The value of `term` at the present values of the indices.
Value evaluate(Term& term);

/// The value of an expression over sizes and scalars alone.
Value evaluate(const Expr& expr, const Bindings& bindings);

/// Calls `visit` for each value of the loops' indices, in order.
template <typename Visit>
void iterate(std::span<const Loop> loops, const Visit& visit) {
  if (loops.empty()) {
    visit();
    return;
  }
  const Loop& loop = loops.front();
  const Value begin = evaluate(*loop.begin);
  const Value end = evaluate(*loop.end);
  const Value shadowed = *loop.index;
  for (Value position = begin; position < end && !*loop.end->is_interrupted; ++position) {
    *loop.index = position;
    iterate(loops.subspan(1), visit);
  }
  *loop.index = shadowed;
}

}  // namespace weft::ir::interpreter
