// What can be known at one iteration of a nest of loops, from sizes and indices alone.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ir/interpreter/evaluator.h"
#include "ir/loop.h"

namespace weft::tools {

class LoopPoint {
 public:
  using Value = std::optional<ir::interpreter::Value>;

  explicit LoopPoint(ir::interpreter::Bindings sizes) : values_(std::move(sizes)) {}

  /// Goes into a loop of `length` iterations.
  void enter(double length) { lengths_.push_back(length); }
  void enter(const ir::For& loop, Value index, double length);
  void leave() { lengths_.pop_back(); }

  /// An empty `expr` is one that is not known.
  void set(const ir::Symbol& variable, const ir::Expr& expr);
  void write(const ir::Symbol& buffer);

  /// Nothing for a float, and for what depends on data.
  Value value(const ir::Expr& expr) const;

  /// The product of the lengths of the loops around this point that `expr` does not depend on.
  double repeats(const ir::Expr& expr) const;
  /// The same for only those that are inside all that it does depend on.
  double inner_repeats(const ir::Expr& expr) const;

 private:
  using Loops = uint64_t;  // A bit for each depth. The last also stands for any beyond it.

  static Loops loop_at(size_t depth);
  Loops loops_behind(const ir::Expr& expr) const;
  Value operate(const ir::Expr& expr) const;
  void bind(const ir::Symbol& variable, Value known, Loops loops);

  ir::interpreter::Bindings values_;
  std::map<ir::Symbol, Loops> changes_with_;
  std::vector<double> lengths_;
};

}  // namespace weft::tools
