// The three ways in which the interpreter holds a tensor: stored, computed on demand, or padded.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "ir/interpreter/entry.h"
#include "ir/interpreter/evaluator.h"
#include "ir/program.h"

namespace weft::ir::interpreter {

/// Elements in row-major order.
class StoredTensor : public Source {
 public:
  /// Over `data`, which stays the caller's.
  StoredTensor(const Tensor& tensor, Shape shape, void* data);

  Value read(Point point, const Location& reader) override;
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

/// Computes one element of a definition at a time.
class Formula {
 public:
  Formula(const Definition& definition, Evaluator& evaluator);
  Value at(Point point);

 private:
  std::vector<Value*> indices_;
  Term& value_;
};

/// A temporary whose elements are computed when they are first read, and then remembered.
class LazyTensor : public Source {
 public:
  /// `depth` is shared by all the lazy tensors of a run, and measures the stack that they use.
  LazyTensor(const Tensor& tensor, Shape shape, const Definition& definition, Evaluator& evaluator,
             int& depth);

  Value read(Point point, const Location& reader) override;

 private:
  /// Neighbours in the last dimension. Pages let the region that is read have any form.
  struct Page {
    static constexpr int size_log2 = 4;
    std::array<Value, size_t{1} << size_log2> values;
    uint32_t known = 0;
  };
  struct KeyHash {
    size_t operator()(const std::vector<int64_t>& key) const;
  };

  Page& page_of(Point point);
  Value compute(Point point);

  const Tensor& tensor_;
  Shape shape_;  // Empty for a Function.
  Formula formula_;
  int own_depth_;
  int& depth_;
  std::unordered_map<std::vector<int64_t>, Page, KeyHash> pages_;
  std::vector<int64_t> last_key_;
  Page* last_page_ = nullptr;
};

/// A view that extends another tensor as `numpy.pad` does.
class PaddedTensor : public Source {
 public:
  /// `value` is null unless the mode is `Value`.
  PaddedTensor(const Padding& padding, Source& source, Shape shape, Term* value);

  Value read(Point point, const Location& reader) override;

 private:
  const Padding& padding_;
  Source& source_;
  Shape shape_;
  Term* value_;
};

}  // namespace weft::ir::interpreter
