// Floating-point operations that processors lack, in terms of those that they have. The same
// formula serves scalars and vectors, so a result does not depend on the schedule.
#pragma once

#include <array>
#include <cstdint>

#include "codegen/math/routine.h"
#include "ir/expr.h"

namespace weft::codegen::math {

/// Who converts between f16 and f32.
enum class F16Casts : uint8_t { Native, Expanded };

/// An equivalent of `expr`, or an empty Expr if a back end must implement its root itself.
/// Only the root is expanded, and the result may hold further nodes to expand. In the end there
/// is no math function but Sqrt, Floor, Ceil and Round, no FloorDiv or Mod of floats, and f16 and
/// bf16 values are only moved, selected, bitcast and (by VectorReduce) combined.
ir::Expr expand(const ir::Expr& expr, F16Casts f16_casts);

struct NamedRoutine {
  const char* name;
  Routine (*build)();
};

/// The functions that expansions may Call. A back end defines those that a module uses.
std::array<NamedRoutine, 2> routines();

}  // namespace weft::codegen::math
