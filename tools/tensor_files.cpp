#include "tools/tensor_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <variant>

#include "ir/interpreter/host_types.h"
#include "ir/traverse.h"
#include "runtime/io/npy.h"
#include "tools/sizes.h"

namespace weft::tools {
namespace {

namespace interpreter = ir::interpreter;

/// Points a failure of `work` at the declaration that the file does not suit.
template <class Work>
auto for_declaration(const ir::Tensor& tensor, const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    std::string cause = error.what();
    if (const std::string lead = path + ": error: "; cause.starts_with(lead)) {
      cause.erase(0, lead.size());
    }
    throw ir::Error(tensor.location,
                    fmt::format("cannot read `{}` from {}: {}", tensor.symbol.name(), path, cause));
  }
}

/// The least sizes that make room for the files, of those that follow directly from `values`.
interpreter::Bindings least_sizes(const ir::Program& program, const interpreter::Bindings& values,
                                  const TensorFiles& files) {
  interpreter::Bindings least;
  for (const auto& [symbol, file] : files) {
    for (size_t dimension = 0; dimension < file.shape().size(); ++dimension) {
      const ir::Expr& formula = program.tensor(symbol).shape[dimension];
      if (const auto solution = solve_size(program, formula, file.shape()[dimension], values)) {
        interpreter::Value& size = least[solution->size];
        size = std::max(size, solution->value + (solution->falls_short ? 1 : 0));
      }
    }
  }
  return least;
}

interpreter::Shape declared_shape(const ir::Tensor& tensor, interpreter::Shape shape,
                                  const interpreter::Bindings& values) {
  for (size_t dimension = 0; dimension < shape.size(); ++dimension) {
    const ir::Expr& formula = tensor.shape[dimension];
    if (std::ranges::all_of(ir::free_variables(formula),
                            [&](const ir::Symbol& size) { return values.contains(size); })) {
      shape[dimension] = interpreter::evaluate(formula, values);
    }
  }
  return shape;
}

}  // namespace

io::TensorFile read_file_for(const ir::Tensor& tensor, const std::string& path) {
  const weft_dtype dtype = interpreter::dtype_for(tensor.symbol.type());
  return with_rank_of(tensor, io::is_tensor_file_name(path)
                                  ? io::read_tensor_file(path, dtype, tensor.rank)
                                  : io::TensorFile{path, io::read_npy(path)});
}

io::TensorFile with_rank_of(const ir::Tensor& tensor, io::TensorFile file) {
  if (file.shape().size() != tensor.shape.size()) {
    throw ir::Error(
        tensor.location,
        fmt::format("`{}` is declared with rank {}, but {} has shape {}", tensor.symbol.name(),
                    tensor.shape.size(), file.path, io::bracketed(file.shape())));
  }
  return file;
}

void settle_shapes(const ir::Program& program, interpreter::Bindings values, TensorFiles& files) {
  Shapes stated;
  for (const auto& [symbol, file] : files) {
    if (file.states_shape) {
      stated[symbol] = file.shape();
    }
  }
  if (stated.size() == files.size()) {
    return;
  }
  for (const auto& [symbol, tensor] : program.tensors) {
    if (tensor.default_value) {
      values.emplace(symbol, interpreter::from_constant(tensor.default_value));
    }
  }
  for (size_t round = 0; round < program.sizes.size(); ++round) {
    infer_sizes(program, stated, values);
    values.merge(least_sizes(program, values, files));
  }
  for (auto& [symbol, file] : files) {
    if (!stated.contains(symbol)) {
      const ir::Tensor& tensor = program.tensor(symbol);
      const interpreter::Shape shape = declared_shape(tensor, file.shape(), values);
      for_declaration(tensor, file.path, [&] { io::set_shape(file, shape); });
    }
  }
}

io::Array dense_input(const ir::Tensor& tensor, io::TensorFile file) {
  const weft_dtype dtype = interpreter::dtype_for(tensor.symbol.type());
  return for_declaration(tensor, std::string(file.path), [&] {
    auto* listed = std::get_if<io::Entries>(&file.contents);
    if (listed == nullptr || !tensor.fill) {
      return io::to_dense(std::move(file), dtype);
    }
    io::Entries entries = io::sum_duplicates(std::move(*listed));
    entries.values = io::convert(std::move(entries.values), dtype);
    return io::to_array(std::move(entries), interpreter::number_of(tensor.fill));
  });
}

io::SparseArray sparse_input(const ir::Tensor& tensor, io::TensorFile file) {
  const int64_t count = std::visit([](const auto& held) { return held.size(); }, file.contents);
  const io::SparseType type = fitted_type(tensor, file.shape(), count);
  return for_declaration(tensor, std::string(file.path), [&] {
    io::SparseArray array = io::to_sparse(std::move(file), type);
    throw_on_failure(weft_sparse_validate(array.descriptor()));
    return array;
  });
}

io::SparseType fitted_type(const ir::Tensor& tensor, const interpreter::Shape& shape,
                           int64_t entries) {
  io::SparseType type = interpreter::sparse_type_of(tensor);
  const int64_t largest = std::max(entries, std::ranges::max(shape));
  if (!tensor.has_written_index_type && largest > std::numeric_limits<int32_t>::max()) {
    type.index_bits = 64;
  }
  return type;
}

}  // namespace weft::tools
