// The value of a scalar expression in every lane of a vectorized loop.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ir/loop.h"

namespace weft::codegen {

/// Which lanes are active. An empty part leaves all of them so.
struct Mask {
  ir::Expr bounds;      // Of the vectorized loop. At least one lane is within them.
  ir::Expr conditions;  // Of the branches and loops inside it.

  ir::Expr whole() const;
  Mask under(const ir::Expr& condition) const;
};

class VectorValues {
 public:
  using Buffers = std::map<ir::Symbol, ir::SpareLanes>;

  VectorValues(ir::Symbol index, int lanes, const Buffers& buffers);

  /// A scalar if all lanes agree, and otherwise a vector. Inactive lanes read nothing.
  ir::Expr of(const ir::Expr& expr, const Mask& mask);
  ir::Expr vector_of(const ir::Expr& expr, const Mask& mask);

  /// Gives a variable a vector in its place.
  ir::Symbol widen(const ir::Symbol& variable);
  ir::Symbol widened(const ir::Symbol& variable) const { return variables_.at(variable); }

  ir::SpareLanes spare_lanes(const ir::Symbol& buffer, const ir::Expr& vector_index) const;
  int lanes() const { return lanes_; }

 private:
  using Done = std::unordered_map<ir::Expr, ir::Expr, ir::ExprHash>;

  bool varies(const ir::Expr& expr) const;
  ir::Expr visit(const ir::Expr& expr, const Mask& mask);
  ir::Expr convert(const ir::Expr& expr, const Mask& mask);
  ir::Expr under(const ir::Expr& expr, const Mask& mask);
  ir::Expr as_ramp(const ir::Expr& expr, const Mask& mask);
  ir::Expr as_pattern(const ir::Expr& expr, const Mask& mask);
  ir::Expr lane_comparison(const ir::Expr& expr) const;
  ir::Expr choice(const ir::Expr& expr, const Mask& mask);
  ir::Expr load_lanes(const ir::Expr& expr, const Mask& mask);

  ir::Symbol index_;
  int lanes_;
  const Buffers& buffers_;
  std::map<ir::Symbol, ir::Symbol> variables_;
  std::vector<Done> done_;  // One for each condition around the present node.
};

ir::Expr any_lane(const ir::Expr& mask);

}  // namespace weft::codegen
