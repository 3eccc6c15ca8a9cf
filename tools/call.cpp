#include "tools/call.h"

#include <fmt/core.h>

#include <utility>

namespace weft::tools {

namespace interpreter = ir::interpreter;

Call::Call(const ir::Program& program, Arguments arguments)
    : program_(program), arrays_(std::move(arguments.tensors)) {
  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role == ir::Role::Scalar) {
      io::Array& scalar = arrays_[parameter] = allocate(tensor, {});
      interpreter::store(parameter.type(), arguments.values.at(parameter), scalar.data());
    } else if (tensor.role != ir::Role::Output && !arrays_.contains(parameter)) {
      throw UsageError(fmt::format("the input `{}` has no data", parameter.name()),
                       fmt::format("give it as {}=FILE.npy", parameter.name()));
    }
  }

  bindings_ = interpreter::bind_sizes(program, operands());
  for (const ir::SizeBinding& binding : program.sizes) {
    const auto given = arguments.values.find(binding.size);
    if (given != arguments.values.end() && given->second != bindings_.at(binding.size)) {
      throw ir::Error(program.tensor(binding.tensor).location,
                      fmt::format("`{}` is given as {}, but dimension {} of `{}` makes it {}",
                                  binding.size.name(), given->second, binding.dimension,
                                  binding.tensor.name(), bindings_.at(binding.size)));
    }
  }

  for (const ir::Symbol& parameter : program.parameters) {
    const ir::Tensor& tensor = program.tensor(parameter);
    if (tensor.role == ir::Role::Output) {
      arrays_[parameter] = allocate(tensor, interpreter::shape_of(tensor, bindings_));
    }
    if (tensor.role == ir::Role::Scalar) {
      packed_.push_back(array(parameter).data());
    } else {
      packed_.push_back(&(descriptors_[parameter] = array(parameter).descriptor()));
    }
  }
}

ir::Program Call::specialized() const {
  ir::Program program = program_;
  for (const auto& [symbol, value] : bindings_) {
    if (symbol.type().is_integer()) {
      program.fixed[symbol] = interpreter::to_constant(symbol.type(), value);
    }
  }
  return program;
}

interpreter::Operands Call::operands() {
  interpreter::Operands operands;
  for (auto& [parameter, array] : arrays_) {
    operands[parameter] = {array.shape(), array.data()};
  }
  return operands;
}

}  // namespace weft::tools
