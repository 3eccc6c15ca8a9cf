// Keeps the text of a kernel as small as its expressions are.
//
// In C++ one expression may be used many times, so sixty lines can build a tree of 2^60 nodes. The
// text shares only through temporaries.
#pragma once

#include "dsl/embedded/data.h"

namespace weft::detail {

struct Printable {
  syntax::Kernel kernel;
  schedule::Schedule schedule;
};

/// Where a definition or a top-level update would be very long, each large shared part of its value
/// becomes a temporary, which the schedule inlines. Any other kernel is given back as it is.
///
/// Parts stay in place where a temporary would mean something else: in a subscript or a bound,
/// which compute in i64; in a `for` block; and around a reduction, which is a numbered stage.
/// Throws `weft::Error` if that leaves more than can be printed.
Printable name_shared_parts(const KernelData& data);

}  // namespace weft::detail
