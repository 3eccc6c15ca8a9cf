// Kernels whose loops are written by hand, so that entry points are tested apart from lowering.
#pragma once

#include <memory>
#include <string>

#include "codegen/entry/entry.h"
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"

namespace weft::codegen {

inline ir::Program checked(const std::string& text) {
  const auto file = std::make_shared<const ir::SourceFile>(ir::SourceFile{"k.weft", text});
  return frontend::check(frontend::parse(file).kernels.at(0));
}

/// Its parameters are named like a keyword, a macro and one of the wrapper's own variables.
inline ir::Program weighted_program() {
  return checked(
      "kernel weighted(class: f32[N], const errno: f32[N], const state: f16 = 2, "
      "new: i8 = -1) -> (int: f32[N]) { int[n] = class[n] * (errno[n] * f32(state)) + f32(new) }");
}

/// The product of the two `const` inputs is prepared.
inline LoweredKernel weighted_loops(const ir::Program& program) {
  using ir::Op;
  using ir::Scalar;
  const std::vector<ir::Symbol>& parameters = program.parameters;
  const ir::Symbol product("product", Scalar::F32);
  const ir::Symbol n("n", Scalar::Index);
  const ir::Expr size = ir::cast(Scalar::Index, ir::var(program.sizes.at(0).size));
  const auto at = [&](const ir::Symbol& buffer) { return ir::load(buffer, ir::var(n)); };
  const auto real = [&](const ir::Symbol& scalar) {
    return ir::cast(Scalar::F32, ir::var(scalar));
  };
  const auto fill = [&](const ir::Symbol& buffer, const ir::Expr& value) -> ir::Block {
    return {{ir::For{n,
                     ir::constant(Scalar::Index, 0),
                     size,
                     ir::LoopKind::Parallel,
                     {{ir::Store{buffer, ir::var(n), value}}}}}};
  };
  return {.prepared = {{product, {size}}},
          .prepare = fill(product, ir::make(Op::Mul, {at(parameters[1]), real(parameters[2])})),
          .run = fill(parameters[4],
                      ir::make(Op::Fma, {at(parameters[0]), at(product), real(parameters[3])}))};
}

}  // namespace weft::codegen
