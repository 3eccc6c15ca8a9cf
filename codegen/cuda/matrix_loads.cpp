#include "codegen/cuda/matrix_loads.h"

#include <fmt/core.h>

#include <optional>
#include <utility>

#include "codegen/cuda/accesses.h"
#include "codegen/lower/gpu_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen::cuda {
namespace {

using namespace ir;

constexpr int matrix_rows = 8;
constexpr int row_bytes = 16;

/// The nest of `codegen/lower/matrix_product.cpp`: two loops over lanes, one or two that pick a
/// matrix of 8 rows, and one over the elements of a register.
struct Gather {
  std::vector<const For*> loops;
  const Store* store = nullptr;

  const Symbol& line() const { return loops[0]->index; }
  const Symbol& quarter() const { return loops[1]->index; }
  const Symbol& within() const { return loops.back()->index; }
  Loops matrices() const { return Loops(loops).subspan(2, loops.size() - 3); }
};

std::optional<Gather> as_gather(const Stmt& outermost, const Kernel& kernel) {
  Gather gather;
  const Stmt* stmt = &outermost;
  for (const For* loop = std::get_if<For>(&stmt->node); loop != nullptr;
       loop = std::get_if<For>(&stmt->node)) {
    const bool is_lanes = loop->gpu.unit == GpuUnit::Fragment;
    if (loop->body.size() != 1 || as_integer(loop->begin) != 0 ||
        as_integer(loop->end) != loop->limit || is_lanes != (gather.loops.size() < 2)) {
      return std::nullopt;
    }
    gather.loops.push_back(loop);
    stmt = &loop->body.front();
  }
  gather.store = std::get_if<Store>(&stmt->node);
  if (gather.loops.size() < 4 || gather.loops.back()->kind != LoopKind::Vectorized ||
      gather.store == nullptr || gather.store->value.op() != Op::Load) {
    return std::nullopt;
  }
  const auto source = kernel.buffers.find(gather.store->value.symbol());
  return source != kernel.buffers.end() && source->second.shared_bytes > 0 ? std::optional(gather)
                                                                           : std::nullopt;
}

/// Lane `8 * m + r` gives the address of row `r` of matrix `m`.
std::optional<Stmt> as_instruction(const Gather& gather) {
  const Expr& source = gather.store->value;
  const int64_t run = gather.loops.back()->limit;
  const auto step = [&](const Symbol& index) {
    const auto parts = Polynomial(source.arg(0)).linear_in(index);
    return parts ? parts->coefficient.as_constant() : std::nullopt;
  };
  const bool is_plain = step(gather.within()) == 1 && step(gather.quarter()) == run;
  const bool is_transposed = !is_plain && run == 2 && step(gather.line()) == 1;
  const Expr zero = index_constant(0);
  const auto digit = [](int64_t stride, int64_t count) {
    return make(Op::Mod, {stride > 1 ? floor_divide(thread_number(), stride) : thread_number(),
                          index_constant(count)});
  };
  Substitution first{{gather.line(), zero}, {gather.quarter(), zero}, {gather.within(), zero}};
  Substitution row = first;
  if (is_plain) {
    row[gather.line()] = digit(1, matrix_rows);
  } else {
    row[gather.quarter()] = digit(2, matrix_rows / 2);
    row[gather.within()] = digit(1, 2);
  }
  int64_t count = int64_t{1} << gather.matrices().size();
  const std::string function = fmt::format("weft::load_matrices<{}, {}>", count, is_transposed);
  for (const For* loop : gather.matrices()) {
    count /= 2;
    first[loop->index] = zero;
    row[loop->index] = digit(matrix_rows * count, 2);
  }
  const Expr address = Polynomial(substitute(source.arg(0), row)).to_expr();
  if ((!is_plain && !is_transposed) ||
      !is_multiple_of(address, row_bytes / source.type().bytes())) {
    return std::nullopt;
  }
  const Expr registers = Polynomial(substitute(gather.store->index, first)).to_expr();
  return device_call(function, {element_address(gather.store->buffer, registers),
                                element_address(source.symbol(), address)});
}

void visit(Block& block, const Kernel& kernel) {
  for (Stmt& stmt : block) {
    const std::optional<Gather> gather = as_gather(stmt, kernel);
    if (std::optional<Stmt> instruction = gather ? as_instruction(*gather) : std::nullopt) {
      stmt = std::move(*instruction);
    } else {
      for_each_block(stmt, [&](Block& inner) { visit(inner, kernel); });
    }
  }
}

}  // namespace

void load_matrices(Kernel& kernel) {
  visit(kernel.body, kernel);
}

}  // namespace weft::codegen::cuda
