// The arguments and the targets of a call.
#pragma once

#include <vector>

#include "frontend/check/calls.h"

namespace weft::frontend {

/// What an input of the callee is given.
struct Argument {
  const ir::Tensor* parameter = nullptr;
  ir::Location location;
  std::vector<ir::Symbol> mapped;   // Its own copy of the indices that the call is mapped over.
  std::vector<ir::Symbol> indices;  // One for each dimension of the parameter.
  ir::Expr value;
};

/// What an output of the callee defines.
struct Result {
  const ir::Tensor* output = nullptr;
  syntax::Name name;
  Entity* entity = nullptr;  // Without a symbol, unless the target is declared.
};

struct CallOperands {
  std::vector<syntax::Binder> mapped;
  std::vector<Argument> arguments;  // Defaults included.
  std::vector<Result> results;
};

/// Checks their number, their types and their ranks.
CallOperands check_operands(const syntax::KernelCall& call, const ir::Program& callee,
                            const Caller& caller);

/// Whether a shape of `callee` uses this scalar input, whose value is then needed on entry.
bool gives_shapes(const ir::Program& callee, const ir::Symbol& scalar);

}  // namespace weft::frontend
