// What values an integer made from data can take, judged by types, masks and clamps.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/expr.h"

namespace weft::ir {

struct ConstantRange {
  int64_t least = 0;
  int64_t greatest = 0;
};

/// Nothing if the value may need more than 32 bits and a sign.
std::optional<ConstantRange> data_range(const Expr& value);

}  // namespace weft::ir
