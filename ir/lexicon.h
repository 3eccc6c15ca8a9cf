// The words and operators of the language, on which the parser, the printer and the C++ DSL agree.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <vector>
#include "ir/expr.h"

namespace weft::syntax {

bool is_reserved(std::string_view word);

/// Whether `text` is letters, digits and underscores, starts with no digit, and is not reserved.
bool is_name(std::string_view text);

std::optional<ir::Reducer> reducer_named(std::string_view word);

/// The operations that are written as functions of their own name.
std::vector<ir::Op> named_operations();

/// Whether `word(...)` is one of those, a cast, or any other function of the language.
bool is_function(std::string_view word);

/// Python's levels, loosest first.
enum class Precedence : uint8_t {
  Conditional,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Primary,  // Literals, names, accesses and calls.
};

Precedence precedence(ir::Op op);

std::optional<ir::Op> prefix_operator(std::string_view spelling);
std::optional<ir::Op> binary_operator(std::string_view spelling);

}  // namespace weft::syntax
