#include "ir/interpreter/sources.h"

#include <fmt/core.h>

#include <algorithm>

#include <utility>

#include "ir/interpreter/operations.h"
#include "ir/limits.h"

namespace weft::ir::interpreter {
namespace {

constexpr int64_t most_elements_in_directory = int64_t{1} << 27;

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

int64_t row_major_position(const Shape& shape, Point point) {
  int64_t position = 0;
  for (size_t dimension = 0; dimension < shape.size(); ++dimension) {
    position = (position * shape[dimension]) + point[dimension];
  }
  return position;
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
  return row_major_position(shape_, point);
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

LazyTensor::LazyTensor(const Tensor& tensor, Shape shape, const Definition& definition,
                       Evaluator& evaluator, Agenda& agenda)
    : tensor_(tensor),
      shape_(std::move(shape)),
      definition_(definition),
      evaluator_(evaluator),
      agenda_(agenda),
      last_key_(definition.indices.size()) {
  const long double count = count_points(shape_);
  if (tensor.role != Role::Function && count <= most_elements_in_directory) {
    directory_.resize((static_cast<size_t>(count) / Page::size) + 1);
  }
}

Element LazyTensor::read(Point point, const Location& reader) {
  check_range(tensor_, shape_, point, reader);
  const Slot slot = slot_of(point);
  if (*slot.progress != Progress::Known) {
    agenda_.demand(formula_ ? *formula_ : formula_.emplace(definition_, evaluator_), point, slot,
                   reader);
  }
  return {*slot.value};
}

Slot LazyTensor::slot_of(Point point) {
  const auto slot = [](Page& page, size_t position) {
    return Slot{&page.values[position % Page::size], &page.progress[position % Page::size]};
  };
  if (directory_.empty()) {
    return slot(scattered_page(point), point.empty() ? 0 : point.back());
  }
  const size_t position = row_major_position(shape_, point);
  std::unique_ptr<Page>& page = directory_[position / Page::size];
  if (page == nullptr) {
    page = std::make_unique<Page>();
  }
  return slot(*page, position);
}

LazyTensor::Page& LazyTensor::scattered_page(Point point) {
  for (size_t dimension = 0; dimension < point.size(); ++dimension) {
    const int64_t coordinate =
        point[dimension] >> (dimension + 1 == point.size() ? Page::size_log2 : 0);
    if (std::exchange(last_key_[dimension], coordinate) != coordinate) {
      last_page_ = nullptr;
    }
  }
  if (last_page_ == nullptr) {
    last_page_ = &scattered_[last_key_];
  }
  return *last_page_;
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
