// The likely values of sizes, and of index arithmetic on them.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ir/program.h"

namespace weft::autosched {

/// The sizes and scalars that a number rests on, one bit each. With none, it is exact.
using Unknowns = uint64_t;
/// Stands for data, and for anything else that has no bit of its own.
constexpr Unknowns unknown_data = Unknowns{1} << 63;

struct Range {
  double first = 0;
  double last = 0;  // Inclusive.
  Unknowns unknowns = 0;

  /// At least 1, and small enough to be multiplied by a few others.
  int64_t extent() const;
  Range middle() const;
  /// The `count` values in the middle.
  Range middle(int64_t count) const;
};

Range hull(const Range& a, const Range& b);

/// The ranges of the indices that an expression may use.
using Scope = std::vector<std::pair<ir::Symbol, Range>>;

/// What a schedule is to be good for.
struct Assumptions {
  std::map<std::string, int64_t> likely;  // By the name of a size or a scalar.
  std::set<std::string>
      certain;  // Those of them that a `specialize` guarantees, at least as bounds.
  std::map<std::string, int64_t> most_elements;  // What it guarantees of tensors, by name.
};

class Sizes {
 public:
  /// A size with no estimate is guessed from the rank of the tensors that have it.
  Sizes(const ir::Program& program, const Assumptions& assumptions);

  /// The likely values of an integer expression. What data decides is a very wide range.
  Range range_of(const ir::Expr& expr, const Scope& scope = {}) const;
  /// The one value of an expression of sizes.
  int64_t likely(const ir::Expr& expr) const;
  /// That of a size or a scalar.
  int64_t likely(const std::string& name) const;

  /// Whether the prepare step knows all of them.
  bool are_const(Unknowns unknowns) const { return (unknowns & ~const_) == 0; }
  /// The name of the size, if there is just one.
  std::string only_size(Unknowns unknowns) const;

 private:
  void add(const ir::Symbol& symbol, int64_t guess, bool is_const, const Assumptions& assumptions);
  Range of_arithmetic(const ir::Expr& expr, const Scope& scope) const;

  std::map<ir::Symbol, Range> values_;
  std::vector<std::string> names_;  // By bit.
  Unknowns const_ = 0;
};

}  // namespace weft::autosched
