// The syntax of a `weft::Format`.
#pragma once

#include <weft/format.h>

#include "ir/syntax.h"

namespace weft::detail {

struct FormatReader {
  /// Sets the format and the fill of `type`, as if they were written at `location`.
  static void read(const Format& format, const ir::Location& location, syntax::TensorType& type);
};

}  // namespace weft::detail
