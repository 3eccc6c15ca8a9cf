// Random formats and fills.
#pragma once

#include <cstddef>

#include "ir/syntax.h"
#include "tests/fuzz/random.h"

namespace weft::fuzz {

/// Any that suits a tensor of that rank, which is not 0.
syntax::Format random_format(size_t rank, Random& random);

/// Draws a format and a fill for each declared tensor that already has a format, and with the given
/// chance for any other that may have one.
void draw_formats(syntax::Kernel& kernel, int percent, Random& random);

}  // namespace weft::fuzz
