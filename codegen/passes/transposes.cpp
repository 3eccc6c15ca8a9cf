#include "codegen/passes/transposes.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr int row_bytes = 16;
constexpr int most_rows = 64;

class Transposer {
 public:
  explicit Transposer(const For& loop) : loop_(loop) {
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      const auto* store = std::get_if<Store>(&stmt.node);
      changing_.insert(store != nullptr ? store->buffer : declared_symbol(stmt));
    });
  }

  /// Only where every copy makes its load, so that the block holds nothing that is not read anyway.
  void visit(Block& block) const {
    for (Stmt& stmt : block) {
      auto* inner = std::get_if<For>(&stmt.node);
      if (inner != nullptr && !varies(inner->begin) && !varies(inner->end)) {
        visit(inner->body);
      } else if (auto* store = std::get_if<Store>(&stmt.node)) {
        store->value = replace(store->value, [&](const Expr& node) {
          const bool is_lazy = node.op() == Op::If || node.op() == Op::And || node.op() == Op::Or;
          return is_lazy ? node : as_column(node);
        });
      }
    }
  }

 private:
  bool varies(const Expr& expr) const {
    return expr->reads_memory || uses(expr, loop_.index) || uses_what_changes(expr);
  }

  bool uses_what_changes(const Expr& expr) const {
    return std::ranges::any_of(changing_,
                               [&](const Symbol& name) { return name && uses(expr, name); });
  }

  Expr as_column(const Expr& node) const {
    if (node.op() != Op::Load || node.args().size() != 1 || node.arg(0).op() != Op::Ramp) {
      return {};
    }
    const int rows = node.type().lanes;
    const int width = row_bytes / node.type().bytes();
    const Expr& base = node.arg(0).arg(0);
    const Expr& stride = node.arg(0).arg(1);
    if (loop_.limit % width != 0 || rows < width || rows > most_rows || node.type().is_bool() ||
        !std::has_single_bit(static_cast<unsigned>(rows)) || varies(stride) ||
        std::abs(as_integer(stride).value_or(width)) < width || base->reads_memory ||
        uses_what_changes(node)) {
      return {};
    }
    const auto parts = Polynomial(base).linear_in(loop_.index);
    if (!parts || parts->coefficient.as_constant() != 1) {
      return {};
    }
    const Expr copy = var(loop_.index);
    const Expr corner = parts->rest.to_expr() + floor_divide(copy, width) * width;
    std::vector<Expr> args;
    for (int row = 0; row < rows; ++row) {
      args.push_back(load(node.symbol(), ramp(corner + stride * row, index_constant(1), width)));
    }
    args.push_back(make(Op::Mod, {copy, index_constant(width)}));
    return make(Op::Lane, std::move(args));
  }

  const For& loop_;
  std::set<Symbol> changing_;  // What the body stores to or declares.
};

}  // namespace

Block transpose_in_registers(Block block) {
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt.node);
    if (loop != nullptr && loop->kind == LoopKind::Unrolled && as_integer(loop->begin) == 0 &&
        as_integer(loop->end) == loop->limit) {
      Transposer(*loop).visit(loop->body);
    }
    for_each_block(stmt, [](Block& inner) { inner = transpose_in_registers(std::move(inner)); });
  }
  return block;
}

}  // namespace weft::codegen
