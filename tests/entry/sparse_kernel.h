// A sparse kernel whose loops are written by hand, and have little to do with its definition.
#pragma once

#include <weft/status.h>

#include "codegen/entry/function_builder.h"
#include "runtime/sparse_abi.h"
#include "tests/entry/kernels.h"

namespace weft::codegen {

inline ir::Program probe_program() {
  return checked(
      "kernel probe(const A: f32[M, N] as csr, B: f32[M, N] as coo, fails: bool)\n"
      "  -> (C: f32[M, N + 1] as csr) { C[i, j] = 0 }");
}

/// `C` gets one entry, in row 1. Its column is that of the last entry of `B`, and its value is the
/// first of `A` by columns, which the prepare step finds. Then the kernel may fail.
inline LoweredKernel probe_loops(const ir::Program& program) {
  using ir::Expr;
  using ir::Scalar;
  const std::vector<ir::Symbol>& parameters = program.parameters;
  const ir::Symbol arena("arena", Scalar::Handle);
  const ir::Symbol transposed("transposed", Scalar::Handle);
  const auto handle = [](const char* function, std::vector<Expr> arguments) {
    return ir::call(Scalar::Handle, function, std::move(arguments));
  };
  const auto int64 = [](int64_t value) { return ir::constant(Scalar::I64, value); };

  FunctionBuilder prepare("");
  prepare.store(transposed, 0,
                handle("weft_rt_convert", {address_of(arena), address_of(parameters[0]),
                                           ir::text("d1 c0"), int32(32)}));

  FunctionBuilder run("");
  const auto pair = [&](const Expr& first, const Expr& second) {
    const ir::Symbol buffer = run.allocate("pair", Scalar::I64, 2);
    run.store(buffer, 0, first);
    run.store(buffer, 1, second);
    return address_of(buffer);
  };
  const auto array = [&](Scalar type, const Expr& tensor, int level, weft_rt_array which) {
    return run.let("array", type,
                   handle("weft_rt_sparse_array", {tensor, int32(level), int32(which)}));
  };
  const std::vector<Expr>& shape = program.tensor(parameters[3]).shape;
  const Expr assembly = address_of(run.let(
      "assembly", Scalar::U8,
      handle("weft_rt_start_assembly", {address_of(arena), ir::text("d0 c1"), int32(32), int32(4),
                                        int64(0), pair(shape[0], shape[1]), int32(1)})));
  const ir::Symbol fiber = run.let(
      "fiber", Scalar::Handle, handle("weft_rt_open_fiber", {assembly, pair(int64(1), int64(0))}));
  const Expr b = address_of(parameters[1]);
  const Expr last =
      ir::make(ir::Op::Sub, {element(array(Scalar::I32, b, 0, WEFT_RT_STARTS), 1), int32(1)});
  run.store(run.let("columns", Scalar::I32, element(fiber, 0)), 0,
            ir::load(array(Scalar::I32, b, 1, WEFT_RT_COORDINATES), ir::cast(Scalar::Index, last)));
  run.store(run.let("values", Scalar::F32, element(fiber, 1)), 0,
            element(array(Scalar::F32, element(transposed, 0), 0, WEFT_RT_VALUES), 0));
  run.store(run.let("counts", Scalar::I64, address_of(fiber)), 2, int64(1));
  run.return_on_failure(
      status_of("weft_rt_finish_assembly", {assembly, address_of(parameters[3])}));
  run.add({ir::Branch{ir::var(parameters[2]), {{ir::Fail{WEFT_OUT_OF_RANGE, {"as asked"}}}}}});

  return {.prepared = {{transposed, {}}},
          .prepare = prepare.finish(int32(0)).body,
          .run = run.finish(int32(0)).body,
          .arena = arena};
}

}  // namespace weft::codegen
