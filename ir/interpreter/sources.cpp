#include "ir/interpreter/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <utility>

#include "ir/interpreter/operations.h"
#include "ir/limits.h"

namespace weft::ir::interpreter {
namespace {

[[noreturn]] void out_of_range(const Tensor& tensor, const Shape& shape, Point point,
                               size_t dimension, const Location& user) {
  throw Error(
      user,
      fmt::format("subscript {} of `{}` is {}, out of range for its extent of {}", dimension,
                  tensor.symbol.name(), point[dimension], shape[dimension]),
      fmt::format("`{}` has shape {}; guard the access with a condition, or correct the data",
                  tensor.symbol.name(), to_string(shape)));
}

void check_range(const Tensor& tensor, const Shape& shape, Point point, const Location& user) {
  for (size_t dimension = 0; dimension < shape.size(); ++dimension) {
    if (point[dimension] < 0 || point[dimension] >= shape[dimension]) {
      out_of_range(tensor, shape, point, dimension, user);
    }
  }
}

/// The position inside a non-empty dimension that stands for `position`.
int64_t fold_inside(PadMode mode, int64_t position, int64_t extent) {
  if (mode == PadMode::Edge) {
    return std::clamp<int64_t>(position, 0, extent - 1);
  }
  if (mode == PadMode::Wrap) {
    return apply(Op::Mod, Scalar::I64, position, extent);
  }
  const int64_t period = 2 * (extent - 1);  // An edge is not repeated.
  const int64_t phase = apply(Op::Mod, Scalar::I64, position, period);
  return std::min(phase, period - phase);
}

}  // namespace

size_t PointHash::operator()(Point point) const {
  size_t hash = 0;
  for (const int64_t coordinate : point) {
    hash = (hash * 0x9e3779b97f4a7c15) + coordinate;
  }
  return hash;
}

StoredTensor::StoredTensor(const Tensor& tensor, Shape shape, void* data)
    : tensor_(tensor), type_(tensor.symbol.type()), shape_(std::move(shape)), data_(data) {}

Element StoredTensor::read(Point point, const Location& reader) {
  return {load(type_, data_, position(point, reader))};
}

int64_t StoredTensor::position(Point point, const Location& user) const {
  check_range(tensor_, shape_, point, user);
  int64_t position = 0;
  for (size_t dimension = 0; dimension < shape_.size(); ++dimension) {
    position = (position * shape_[dimension]) + point[dimension];
  }
  return position;
}

void StoredTensor::freeze() {
  const auto* first = static_cast<const std::byte*>(data_);
  frozen_ = std::vector(first, first + (count_elements(tensor_, shape_) * type_.bytes()));
  data_ = frozen_.data();
}

SparseTensor::SparseTensor(const Tensor& tensor, const io::Entries& entries)
    : tensor_(tensor), shape_(entries.shape), fill_(from_constant(tensor.fill)) {
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    values_[entries.point(entry)] = load(tensor.symbol.type(), entries.values.data(), entry);
  }
}

bool SparseTensor::SamePoint::operator()(Point a, Point b) const {
  return std::ranges::equal(a, b);
}

Element SparseTensor::read(Point point, const Location& reader) {
  check_range(tensor_, shape_, point, reader);
  const auto found = values_.find(point);
  const Element element = found != values_.end() ? Element{found->second, Origin::Stored}
                                                 : Element{fill_, Origin::Absent};
  return is_sparse_input() ? element : Element{element.value};
}

Formula::Formula(const Definition& definition, Evaluator& evaluator)
    : value_(evaluator.resolve(definition.value)) {
  for (const Symbol& index : definition.indices) {
    indices_.push_back(&evaluator.index(index));
  }
}

Element Formula::at(Point point) {
  // The reader may be using the same indices.
  std::array<Value, max_rank> shadowed;
  for (size_t dimension = 0; dimension < indices_.size(); ++dimension) {
    shadowed[dimension] = std::exchange(*indices_[dimension], point[dimension]);
  }
  const Value value = evaluate(value_);
  for (size_t dimension = 0; dimension < indices_.size(); ++dimension) {
    *indices_[dimension] = shadowed[dimension];
  }
  return {value, value_.origin};
}

LazyTensor::LazyTensor(const Tensor& tensor, Shape shape, const Definition& definition,
                       Evaluator& evaluator, int& depth)
    : tensor_(tensor),
      shape_(std::move(shape)),
      formula_(definition, evaluator),
      own_depth_(static_cast<int>(definition.value->depth)),
      depth_(depth),
      last_key_(definition.indices.size()) {}

Element LazyTensor::read(Point point, const Location& reader) {
  check_range(tensor_, shape_, point, reader);
  Page& page = page_of(point);
  const size_t place = point.empty() ? 0 : static_cast<size_t>(point.back()) % page.values.size();
  const uint32_t bit = uint32_t{1} << place;
  if ((page.known & bit) == 0) {
    page.values[place] = compute(point);
    page.known |= bit;
  }
  return {page.values[place]};
}

LazyTensor::Page& LazyTensor::page_of(Point point) {
  for (size_t dimension = 0; dimension < point.size(); ++dimension) {
    const int64_t coordinate =
        point[dimension] >> (dimension + 1 == point.size() ? Page::size_log2 : 0);
    if (std::exchange(last_key_[dimension], coordinate) != coordinate) {
      last_page_ = nullptr;
    }
  }
  if (last_page_ == nullptr) {
    last_page_ = &pages_[last_key_];
  }
  return *last_page_;
}

Value LazyTensor::compute(Point point) {
  // A chain of temporaries may be longer than any stack. When this one holds as much as a single
  // expression may need, the evaluation goes on with a new thread's stack while this one waits.
  const int outer_depth = depth_;
  const bool fits = outer_depth + own_depth_ <= max_expression_depth;
  depth_ = own_depth_ + (fits ? outer_depth : 0);
  const Element element =
      fits ? formula_.at(point)
           : std::async(std::launch::async, [&] { return formula_.at(point); }).get();
  depth_ = outer_depth;
  return element.value;
}

PaddedTensor::PaddedTensor(const Padding& padding, Source& source, Shape shape, Term* value)
    : padding_(padding), source_(source), shape_(std::move(shape)), value_(value) {}

Element PaddedTensor::read(Point point, const Location& reader) {
  std::array<int64_t, max_rank> inside;
  for (size_t dimension = 0; dimension < shape_.size(); ++dimension) {
    const int64_t extent = shape_[dimension];
    if (point[dimension] >= 0 && point[dimension] < extent) {
      inside[dimension] = point[dimension];
    } else if (padding_.mode == PadMode::Value) {
      return {evaluate(*value_)};
    } else if (extent > 0) {
      inside[dimension] = fold_inside(padding_.mode, point[dimension], extent);
    } else {
      throw Error(reader,
                  fmt::format("`{}` is empty in dimension {}, so it has no element to pad with",
                              padding_.source.name(), dimension),
                  "pad it with a value");
    }
  }
  return source_.read(Point(inside.data(), shape_.size()), reader);
}

}  // namespace weft::ir::interpreter
