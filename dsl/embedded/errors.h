// Places in the user's C++ source, and errors as the user sees them.
#pragma once

#include <weft/expr.h>
#include <weft/view.h>

#include <string>

#include "ir/syntax.h"

namespace weft::detail {

ir::Location locate(Where where);

/// Throws `weft::Error`.
[[noreturn]] void refuse(const ir::Location& location, const std::string& message,
                         const std::string& remedy = {});

/// Refuses a name that the text could not spell, since every kernel must print as text.
syntax::Name checked_name(const std::string& text, Where where);

/// Runs a part of the compiler, whose own exception is not public.
template <class Work>
auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const ir::Error& error) {
    throw Error(error.what());
  }
}

}  // namespace weft::detail
