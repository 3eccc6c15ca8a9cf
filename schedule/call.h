// One use of a directive: its stage, and its arguments read as what the directive needs.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "schedule/schedule.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// Checks an element such as `x[n + 1, d]` over the given indices. The front end supplies it.
using ElementChecker = std::function<ir::Expr(const std::vector<ir::Symbol>&, const syntax::Expr&)>;

/// Each accessor throws an `ir::Error` at the argument if it is not of that kind.
struct Call {
  Pipeline& pipeline;
  Stage& stage;
  const Directive& directive;
  const ElementChecker& check_element;
  std::string_view usage;

  size_t count() const { return directive.arguments.size(); }
  const ir::Location& location() const { return directive.name.location; }

  syntax::Name name(size_t position) const;
  int64_t integer(size_t position, int64_t least, int64_t greatest) const;
  /// The position among the stage's loops of the loop that an argument names.
  size_t loop(size_t position) const;
  /// The dimension of the stage's tensor whose index an argument names.
  size_t dimension(size_t position) const;
  ir::Symbol tensor(size_t position) const;
  /// The tail at `position`, or `guard` if there is no such argument.
  Tail tail(size_t position) const;
  /// The stage's own loop at `position`, or the whole stage if there is no such argument.
  LoopReference own_loop(size_t position) const;

  [[noreturn]] void refuse(const std::string& reason, const std::string& remedy = {}) const;
  [[noreturn]] void refuse_argument(size_t position, const std::string& reason,
                                    const std::string& remedy = {}) const;
};

/// The position of the loop with this name. Throws, listing the stage's loops, if there is none.
size_t loop_named(const Stage& stage, const syntax::Name& name);

/// "`a`, `b` and `c`"
std::string quoted_list(const std::vector<std::string>& names);

}  // namespace weft::schedule
