// Picks from runtime/device/ what some kernels need, so that a printed file is short.
//
// The unit is a paragraph: the text between blank lines at the top of `namespace weft`. It is
// needed if the kernels say `weft::name` for a name that it defines, or a needed paragraph uses
// that name.
#pragma once

#include <string>
#include <string_view>

namespace weft::codegen {

std::string prelude_for(std::string_view kernels);

}  // namespace weft::codegen
