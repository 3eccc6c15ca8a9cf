// The grammar of kernels and schedules.
#pragma once

#include "frontend/parse/parse.h"
#include "frontend/parse/tokens.h"

namespace weft::frontend::grammar {

/// A token where the grammar wants something else.
struct Mismatch {
  const Token* found;
  std::string expected;
};

/// Both read all of `tokens`, and give the place where they could not go on, if there is one.
std::optional<Mismatch> read_file(const std::vector<Token>& tokens, SourceUnit& result);
std::optional<Mismatch> read_lone_expression(const std::vector<Token>& tokens,
                                             syntax::Expr& result);

}  // namespace weft::frontend::grammar
