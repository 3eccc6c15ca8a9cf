// What happens on entry to a kernel: its sizes are bound, and its arguments checked.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/interpreter/evaluator.h"
#include "ir/program.h"
#include "runtime/io/entries.h"

namespace weft::ir::interpreter {

using Shape = std::vector<int64_t>;

/// A compact row-major array of its parameter's type. A scalar has an empty shape. A parameter with
/// a format has `entries` instead: those that it stores, each once and of its type.
struct Operand {
  Shape shape;
  void* data = nullptr;            // Written only for an output or an `inout` parameter.
  io::Entries* entries = nullptr;  // Replaced for an output.
};

using Operands = std::map<Symbol, Operand>;

/// The scalars and sizes of a call. `operands` holds every parameter, although outputs may be left
/// out. Throws an `Error` if a rank, a shape, a fixed value or a requirement is not met.
Bindings bind_sizes(const Program& program, const Operands& operands);

/// The declared shape of `tensor`. Throws an `Error` for an extent that is negative or too large.
Shape shape_of(const Tensor& tensor, const Bindings& bindings);

/// Exact up to `max_extent`, and never overflows.
long double count_points(const Shape& shape);

/// Throws an `Error` if no memory could hold `tensor` with that shape.
int64_t count_elements(const Tensor& tensor, const Shape& shape);

/// Such as `[3, 4]`.
std::string to_string(const Shape& shape);

}  // namespace weft::ir::interpreter
