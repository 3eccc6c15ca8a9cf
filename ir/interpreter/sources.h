// The ways in which the interpreter holds a tensor: stored, listed, computed on demand, or padded.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <memory>
#include <optional>
#include "ir/interpreter/agenda.h"
#include "ir/interpreter/entry.h"
#include "ir/interpreter/evaluator.h"
#include "ir/program.h"

namespace weft::ir::interpreter {

struct PointHash {
  size_t operator()(Point point) const;
};

/// Elements in row-major order.
class StoredTensor : public Source {
 public:
  /// Over `data`, which stays the caller's.
  StoredTensor(const Tensor& tensor, Shape shape, void* data);

  Element read(Point point, const Location& reader) override;
  /// The place of an element in memory. Throws an `Error` at `user` if there is none.
  int64_t position(Point point, const Location& user) const;
  /// Takes a copy of the elements, so that later writes to them are not seen.
  void freeze();

 private:
  const Tensor& tensor_;
  Type type_;
  Shape shape_;
  const void* data_;
  std::vector<std::byte> frozen_;
};

/// The entries of a sparse input or of a finished sparse output, with the fill everywhere else.
class SparseTensor : public Source {
 public:
  /// Over `entries`, which stay the caller's.
  SparseTensor(const Tensor& tensor, const io::Entries& entries);

  Element read(Point point, const Location& reader) override;
  bool is_sparse_input() const override { return tensor_.role == Role::Input; }

 private:
  struct SamePoint {
    bool operator()(Point a, Point b) const;
  };

  const Tensor& tensor_;
  Shape shape_;
  Value fill_;
  std::unordered_map<Point, Value, PointHash, SamePoint> values_;
};

/// A definition whose elements are computed when they are first read, and then remembered.
class LazyTensor : public Source {
 public:
  LazyTensor(const Tensor& tensor, Shape shape, const Definition& definition, Evaluator& evaluator,
             Agenda& agenda);

  Element read(Point point, const Location& reader) override;

 private:
  /// Neighbours in the last dimension. Pages let the region that is read have any form.
  struct Page {
    static constexpr int size_log2 = 4;
    static constexpr size_t size = size_t{1} << size_log2;
    std::array<Value, size> values;
    std::array<Progress, size> progress;
  };

  Slot slot_of(Point point);
  Page& scattered_page(Point point);

  const Tensor& tensor_;
  Shape shape_;  // Empty for a Function.
  const Definition& definition_;
  Evaluator& evaluator_;
  Agenda& agenda_;
  /// Made at the first read, when every tensor of a recurrence has its source.
  std::optional<Formula> formula_;
  /// The pages of a modest declared shape, in row-major order. Any other's are scattered.
  std::vector<std::unique_ptr<Page>> directory_;
  std::unordered_map<std::vector<int64_t>, Page, PointHash> scattered_;
  std::vector<int64_t> last_key_;
  Page* last_page_ = nullptr;
};

/// A view that extends another tensor as `numpy.pad` does.
class PaddedTensor : public Source {
 public:
  /// `value` is null unless the mode is `Value`.
  PaddedTensor(const Padding& padding, Source& source, Shape shape, Term* value);

  Element read(Point point, const Location& reader) override;
  bool is_sparse_input() const override { return source_.is_sparse_input(); }

 private:
  const Padding& padding_;
  Source& source_;
  Shape shape_;
  Term* value_;
};

}  // namespace weft::ir::interpreter
