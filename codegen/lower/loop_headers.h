// Turns loops of a LoopSpace into statements. A constraint becomes a bound of each loop that it can
// be solved for, and a branch only if that is not enough.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "schedule/loop_space.h"

namespace weft::codegen {

using schedule::Constraint;
using schedule::Level;
using schedule::LoopSpace;

/// What stands between one loop's body and the next: variables, guards, and at most one loop,
/// whose body is empty here.
using Header = std::vector<std::variant<ir::Let, ir::Expr, ir::For>>;

/// A header for each loop, and a last one with no loop. Constraints on a reduction take effect no
/// further out than loop `reduction_level`.
std::vector<Header> main_headers(const LoopSpace& space, size_t reduction_level, ir::Facts& facts);

/// The header of a nest of some of the loops inside loop `site`, in the given order. It visits at
/// least the values that the main nest does. `elements_only` leaves out constraints on a reduction.
Header partial_header(const LoopSpace& space, int site, const std::vector<size_t>& levels,
                      bool elements_only, ir::Facts& facts);

/// The statements of `header` around those that `body` makes while the header's facts hold.
/// `lower` turns the header's accesses into loads.
ir::Block enclose(const Header& header, ir::Facts& facts,
                  const std::function<ir::Expr(const ir::Expr&)>& lower,
                  const std::function<ir::Block()>& body);

}  // namespace weft::codegen
