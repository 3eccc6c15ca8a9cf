// From a format as it was written, in a type or in a directive, to its levels.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ir/format.h"
#include "ir/syntax.h"

namespace weft::ir {

/// By `LevelKind`.
constexpr std::array<std::string_view, 5> level_names{"dense", "compressed", "singleton", "bitmap",
                                                      "hash"};

/// The levels that `written` gives to the tensor called `tensor`, which has `rank` dimensions.
/// Throws an `Error` at the format if it makes no sense there.
Format resolve_format(const syntax::Format& written, const std::string& tensor, int rank);

/// Reads the arguments of the `format` directive at `location`: a name, `bsr(r, c)` or levels; then
/// perhaps `order(...)`; then perhaps `i32` or `i64`. Throws an `Error` at any other argument.
syntax::Format format_of_arguments(const std::vector<syntax::Expr>& arguments,
                                   const Location& location);

/// The inverse of `format_of_arguments`.
std::vector<syntax::Expr> arguments_of_format(const syntax::Format& format);

}  // namespace weft::ir
