#include "codegen/passes/keep_teams.h"

#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

bool has_parallel_loop(const Block& block) {
  bool found = false;
  for_each_stmt(block, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt.node);
    found = found || (loop != nullptr && loop->kind == LoopKind::Parallel);
  });
  return found;
}

}  // namespace

Block keep_teams(Block block) {
  for (Stmt& stmt : block) {
    auto* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr) {
      for_each_block(stmt, [](Block& inner) { inner = keep_teams(std::move(inner)); });
    } else if (loop->kind == LoopKind::Serial && has_parallel_loop(loop->body) &&
               !uses_outer_variable({stmt})) {
      For team{Symbol("team", Scalar::Index), index_constant(0), index_constant(1),
               LoopKind::Parallel};
      team.keeps_team = true;
      team.body.push_back(std::move(stmt));
      stmt = {std::move(team)};
    }
  }
  return block;
}

}  // namespace weft::codegen
