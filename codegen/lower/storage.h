// Where the elements of tensors are, and how an access becomes a load.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "codegen/sparse/levels.h"
#include "ir/loop.h"
#include "schedule/stage.h"

namespace weft::codegen {

struct Storage {
  struct Dimension {
    ir::Expr origin;
    ir::Expr stride;
    int64_t fold = 0;  // If not 0, a coordinate is taken modulo this, and has no origin.
    ir::Expr room;     // Of a temporary: the coordinates that its buffer has room for.
  };

  ir::Symbol buffer;
  std::vector<Dimension> dimensions;
  schedule::Box held;                  // The elements that have been computed.
  std::optional<SparseArrays> sparse;  // In place of the buffer and the strides.

  ir::Expr offset(const std::vector<ir::Expr>& subscripts) const;
  /// The subscripts, counted from the origin.
  std::vector<ir::Expr> relative(std::vector<ir::Expr> subscripts) const;
};

/// The strides of a compact array, given its dimensions from the outermost; empty is row-major.
std::vector<ir::Expr> compact_strides(const std::vector<ir::Expr>& extents,
                                      const std::vector<size_t>& layout = {});

/// Loads that stand in for whole accesses.
using Overrides = std::unordered_map<ir::Expr, ir::Expr, ir::ExprHash>;

/// The tensors that can be read at the present point of lowering.
///
/// No load can leave its buffer, whatever the schedule computes: a read outside a tensor's domain
/// gives 0. Such a point is never needed, since the range checks have passed. The simplifier
/// removes the guards that it can prove, and partitioning takes the rest out of inner loops.
class Memory {
 public:
  /// Holds the dense parameters to begin with.
  explicit Memory(const schedule::Pipeline& pipeline);
  /// Holds what `other` does, for a pipeline with more tensors.
  Memory(const schedule::Pipeline& pipeline, const Memory& other)
      : pipeline_(pipeline), tensors_(other.tensors_) {}

  void add(const ir::Symbol& tensor, Storage storage) { tensors_[tensor] = std::move(storage); }
  void remove(const ir::Symbol& tensor) { tensors_.erase(tensor); }

  /// Throws an `ir::Error` if the schedule computes the tensor further in.
  const Storage& storage(const ir::Symbol& tensor) const;
  bool holds_all_read_by(const ir::Expr& expr) const;

  /// For the points that a stage was asked for, whose reads its producers cover.
  ir::Expr lower(const ir::Expr& expr, const Overrides& overrides = {}) const;
  /// For any point at all.
  ir::Expr lower_anywhere(const ir::Expr& expr) const;

  ir::Expr in_domain(const ir::Symbol& tensor, const std::vector<ir::Expr>& subscripts) const;

 private:
  ir::Expr lower(const ir::Expr& expr, const Overrides& overrides, bool anywhere) const;

  const schedule::Pipeline& pipeline_;
  std::map<ir::Symbol, Storage> tensors_;
};

}  // namespace weft::codegen
