// The typing rules of operators, functions and reducers.
#pragma once

#include <string>
#include <vector>

#include "frontend/check/value.h"

namespace weft::frontend {

/// An operator, `if`, or a function that is one Op.
Value apply_operator(ir::Op op, const std::vector<Value>& operands, const ir::Location& location);

/// A function or a cast, by its name. `bitcast` is apart, since it takes a type.
Value apply_function(const std::string& name, const std::vector<Value>& operands,
                     const ir::Location& location);

[[noreturn]] void refuse_function(const std::string& name, const ir::Location& location);

Value apply_bitcast(ir::Type type, const Value& operand, const ir::Location& location);

Value apply_reducer(ir::Reducer reducer, std::vector<ir::Binder> binders, const Value& body,
                    const ir::Location& location);

/// `value`, which has to be a bool since it is `role`, such as "the condition of `if`".
ir::Expr require_bool(const Value& value, const std::string& role, const ir::Location& location);

/// Refuses arithmetic between a size or index and a type too narrow to hold one.
void require_room_for_size(const Value& value, ir::Type type, const ir::Location& location);

}  // namespace weft::frontend
