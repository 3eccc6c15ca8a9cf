// What only some processors can do, where both the scheduler and the passes need to know.
#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

namespace weft::ir {

/// One instruction of a matrix unit takes up to this many rows, columns and words of the depth.
constexpr int64_t matrix_unit_side = 16;
/// Vectors are as fast on a register tile with fewer rows, or on fewer words.
constexpr int64_t least_matrix_unit_rows = 4;
constexpr int64_t least_matrix_unit_depth = 8;

/// For words of four bytes. That is AMX, on x86.
inline bool has_matrix_unit(const Target& target) {
  return target.vector_bytes == 64 && target.features.find("+amx-int8") != std::string::npos;
}

/// That goes for elements of 4 or 8 bytes, and narrower ones are loaded lane by lane. LLVM takes
/// apart a gather that fills less than a register.
inline bool gathers_under_a_mask(const Target& target, int64_t lanes) {
  return lanes % 8 == 0 && target.features.find("+avx512vl") != std::string::npos;
}

/// AMD's processors take over twice as long for a gather or a scatter as for an access in each
/// lane.
inline bool has_fast_gathers(const Target& target, int64_t lanes) {
  return gathers_under_a_mask(target, lanes) && !target.cpu.starts_with("znver");
}

}  // namespace weft::ir
