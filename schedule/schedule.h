// A schedule as plain data. Text, C++ and the automatic scheduler all make this same value.
#pragma once

#include <vector>

#include "ir/syntax.h"

namespace weft::schedule {

/// `name(arguments...)`. `reduction(n)` and `update(n)` are directives too: they turn the rest of
/// the chain to that stage.
struct Directive {
  syntax::Name name;
  std::vector<syntax::Expr> arguments;
};

/// `stage.directive(...).directive(...)`
struct Chain {
  syntax::Name stage;
  std::vector<Directive> directives;
  std::string reason;  // Why a scheduler chose it, in one line. It is printed as a comment.
};

struct Specialization;

struct Schedule {
  std::vector<Chain> chains;
  /// The first whose condition holds replaces `chains` as a whole.
  std::vector<Specialization> specializations;
};

/// `specialize(condition) { schedule }`, with a condition on sizes and scalar parameters.
struct Specialization {
  syntax::Expr condition;
  Schedule schedule;
};

}  // namespace weft::schedule
