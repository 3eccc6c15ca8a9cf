#include "codegen/entry/signature.h"

#include <algorithm>

namespace weft::codegen {

std::vector<const ir::Tensor*> parameters_of(const ir::Program& program, Step step) {
  std::vector<const ir::Tensor*> parameters;
  for (const ir::Symbol& symbol : program.parameters) {
    const ir::Tensor& tensor = program.tensor(symbol);
    if (step == Step::Both || tensor.is_const == (step == Step::Prepare)) {
      parameters.push_back(&tensor);
    }
  }
  return parameters;
}

bool has_const_inputs(const ir::Program& program) {
  return !parameters_of(program, Step::Prepare).empty();
}

bool has_sparse_parameters(const ir::Program& program) {
  return std::ranges::any_of(program.parameters, [&](const ir::Symbol& parameter) {
    return program.tensor(parameter).format.has_value();
  });
}

ir::Scalar passed_type(const ir::Tensor& scalar) {
  const ir::Type type = scalar.symbol.type();
  return type.is_float() && type.bits() == 16 ? ir::Scalar::F32 : type.scalar;
}

std::string error_prefix(const ir::Location& location) {
  const std::string place = ir::to_string(location);
  return place.empty() ? "error: " : place + ": error: ";
}

}  // namespace weft::codegen
