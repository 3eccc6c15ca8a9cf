// Turns `NAME=VALUE` into sizes, scalars and tensors.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ir/interpreter/entry.h"
#include "ir/program.h"
#include "runtime/io/sparse_array.h"
#include "tools/request.h"

namespace weft::tools {

struct Arguments {
  ir::interpreter::Bindings values;         // Sizes and scalars.
  std::map<ir::Symbol, io::Array> tensors;  // Each of its declared type and rank.
  std::map<ir::Symbol, io::SparseArray> sparse_tensors;
};

Arguments read_arguments(const ir::Program& program, const Request& request);

std::map<std::string, int64_t> read_estimates(const ir::Program& program,
                                              const std::vector<Assignment>& assignments);

/// The sizes and scalars that have an estimate, in `estimates` or else in a directive.
ir::interpreter::Bindings estimated_values(const ir::Program& program,
                                           const schedule::Schedule& schedule,
                                           std::map<std::string, int64_t> estimates);

/// `program` with the values of `arguments` fixed, after adding to those the sizes that they imply.
ir::Program with_fixed_values(ir::Program program, Arguments& arguments);

/// Gives each scalar that has no value its default. Throws a `UsageError` if it has none.
void add_defaults(const ir::Program& program, Arguments& arguments);

/// Adds the sizes that follow from the shapes of the tensors, when perhaps only some are given.
void infer_sizes(const ir::Program& program, Arguments& arguments);

/// How to give the input `tensor` on the command line.
std::string file_remedy(const ir::Tensor& tensor);

/// Zeros of the type of `tensor`. Throws an `ir::Error` at its declaration if memory is short.
io::Array allocate(const ir::Tensor& tensor, const ir::interpreter::Shape& shape);

}  // namespace weft::tools
