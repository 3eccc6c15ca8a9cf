#include "dsl/target_conditions.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "frontend/check/check.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse.h"

namespace weft::driver {
namespace {

/// What one thread of a GPU moves at once.
constexpr int gpu_vector_bytes = 16;

using Replaced = std::unordered_map<syntax::Expr, syntax::Expr>;

/// Gives `expr` itself if it does not ask.
syntax::Expr with_bits(const syntax::Expr& expr, uint64_t bits, Replaced& replaced) {
  if (const auto known = replaced.find(expr); known != replaced.end()) {
    return known->second;
  }
  if (expr->kind == syntax::Kind::Call && expr->text == "vector_bits") {
    if (!expr->args.empty()) {
      throw ir::Error(expr->location, "`vector_bits` takes no arguments", "write `vector_bits()`");
    }
    return syntax::make({.location = expr->location, .magnitude = bits});
  }
  syntax::Node node = *expr;
  for (syntax::Expr& arg : node.args) {
    arg = with_bits(arg, bits, replaced);
  }
  return replaced[expr] = node.args == expr->args ? expr : syntax::make(node);
}

/// Literals that meet no size are not indices, and only those are compared by `simplify`.
ir::Expr decided(const ir::Expr& condition) {
  return simplify(rewrite(condition, [](const ir::Expr& node) {
    const auto is_whole = [](const ir::Expr& side) { return as_integer(side) >= 0; };
    if (!ir::is_comparison(node.op()) || !std::ranges::all_of(node.args(), is_whole)) {
      return node;
    }
    return ir::make(node.op(), {ir::index_constant(node.arg(0)->integer),
                                ir::index_constant(node.arg(1)->integer)});
  }));
}

}  // namespace

schedule::Schedule for_target(schedule::Schedule schedule, const ir::Program& program,
                              const ir::Target& target) {
  const uint64_t bits = uint64_t{8} * (target.gpu ? gpu_vector_bytes : target.vector_bytes);
  for (auto& [written, block] : std::exchange(schedule.specializations, {})) {
    Replaced replaced;
    const syntax::Expr condition = with_bits(written, bits, replaced);
    const ir::Expr value =
        condition == written ? ir::Expr() : decided(frontend::check_condition(program, condition));
    if (value == ir::boolean(false)) {
      continue;
    }
    block = for_target(std::move(block), program, target);
    if (value == ir::boolean(true)) {
      block.specializations.insert(block.specializations.begin(), schedule.specializations.begin(),
                                   schedule.specializations.end());
      return std::move(block);
    }
    schedule.specializations.push_back({condition, std::move(block)});
  }
  return schedule;
}

}  // namespace weft::driver
