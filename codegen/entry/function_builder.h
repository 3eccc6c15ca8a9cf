// Writing a function of loop IR that mostly passes pointers to other functions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/sparse/runtime_calls.h"
#include "ir/loop.h"

namespace weft::codegen {

ir::Expr element(const ir::Symbol& buffer, size_t position);

/// A call of a function that returns a `weft_status`.
ir::Expr status_of(const std::string& function, std::vector<ir::Expr> arguments);

ir::Expr int32_of(size_t count);

class FunctionBuilder {
 public:
  explicit FunctionBuilder(std::string name) : function_{.name = std::move(name)} {}

  /// These add an argument.
  ir::Symbol take_buffer(const std::string& name, ir::Scalar elements);
  ir::Symbol take_scalar(const std::string& name, ir::Scalar type);

  /// These add a statement.
  void add(ir::Stmt statement) { function_.body.push_back(std::move(statement)); }
  ir::Symbol let(const std::string& name, ir::Scalar type, const ir::Expr& value);
  ir::Symbol allocate(const std::string& name, ir::Scalar elements, size_t count);
  void store(const ir::Symbol& buffer, size_t position, const ir::Expr& value);
  /// Runs `cleanup` and returns `status`, unless that is 0.
  void return_on_failure(const ir::Expr& status, ir::Block cleanup = {});

  /// The exported function, which ends by returning `status`.
  ir::Function finish(const ir::Expr& status);

 private:
  ir::Function function_;
};

}  // namespace weft::codegen
