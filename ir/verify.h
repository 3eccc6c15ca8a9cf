// Checks the rules of the loop IR, so that a fault is blamed on the pass that made it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ir/loop.h"

namespace weft::ir {

/// How far the loop passes have come.
enum class Form : uint8_t {
  Scheduled,  // Vectorized and unrolled loops are still loops.
  Expanded,   // They are gone, and only scalar stores combine: a back end takes this.
};

/// Throws `std::logic_error`, which names `pass`, unless each symbol is declared once and used in
/// its scope as what it is, types and lanes agree, nothing is left of the tensor program, and the
/// block has the given form. `outside` are the names that it may use without declaring them.
void verify(const Block& block, std::span<const Argument> outside, Form form,
            std::string_view pass);

/// Each function must be expanded.
void verify(const Module& module, std::string_view pass);

}  // namespace weft::ir
