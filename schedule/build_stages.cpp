#include "schedule/build_stages.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "ir/traverse.h"

namespace weft::schedule {
namespace {

using namespace ir;

bool reads_running_version(const Stage& stage) {
  bool found = false;
  for_each_expr(stage, [&](const Expr& expr) { found |= schedule::reads_running_version(expr); });
  return found;
}

class StageBuilder {
 public:
  explicit StageBuilder(const Program& program) : program_(program) {}

  std::list<Stage> build(const std::vector<Statement>& statements) {
    std::list<Stage> stages;
    for (const Statement& statement : statements) {
      stages.splice(stages.end(), std::visit(*this, statement.node));
    }
    return stages;
  }

  std::list<Stage> operator()(const Definition& definition) const {
    const bool hidden = program_.tensor(definition.tensor).is_hidden;
    Stage stage{.name = hidden ? "" : definition.tensor.name(),
                .location = definition.location,
                .tensor = definition.tensor,
                .value = definition.value};
    for (const Symbol& index : definition.indices) {
      stage.indices.push_back({index});
    }
    return {stage};
  }

  std::list<Stage> operator()(const Update& update) {
    return {Stage{
        .kind = StageKind::Update,
        .name = fmt::format("{}.update({})", update.tensor.name(), update_counts_[update.tensor]++),
        .location = update.location,
        .tensor = update.tensor,
        .indices = update.indices,
        .subscripts = update.subscripts,
        .combine = update.combine,
        .value = update.value,
        .where = update.where}};
  }

  std::list<Stage> operator()(const Check& check) const {
    return {Stage{.kind = StageKind::Check, .value = check.fault}};
  }

  std::list<Stage> operator()(const ForBlock& block) {
    std::list<Stage> members = build(block.body);
    for (auto binder = block.binders.rbegin(); binder != block.binders.rend(); ++binder) {
      const bool is_plain_update = members.size() == 1 &&
                                   members.front().kind == StageKind::Update &&
                                   !reads_running_version(members.front());
      if (is_plain_update) {
        members.front().indices.insert(members.front().indices.begin(), *binder);
        continue;
      }
      Stage& loop = members.emplace_back(
          Stage{.kind = StageKind::Block, .location = block.location, .indices = {*binder}});
      for (Stage& member : members) {
        if (member.block == nullptr && &member != &loop) {
          member.block = &loop;
        }
      }
    }
    return members;
  }

 private:
  const Program& program_;
  std::map<Symbol, int> update_counts_;
};

}  // namespace

Pipeline build_stages(const Program& program) {
  Pipeline pipeline;
  pipeline.program = program;
  pipeline.program.statements.clear();
  pipeline.stages = StageBuilder(program).build(program.statements);
  for (Stage& stage : pipeline.stages) {
    for_each_expr(stage, [&](Expr& expr) { expr = substitute(expr, program.fixed); });
  }
  for (auto& [symbol, tensor] : pipeline.program.tensors) {
    for (Expr& extent : tensor.shape) {
      extent = substitute(extent, program.fixed);
    }
  }
  return pipeline;
}

std::vector<Expr> reductions_of(const Stage& stage) {
  std::vector<Expr> found;
  std::set<const ExprNode*> seen;
  for_each_expr(stage, [&](const Expr& expr) {
    walk(expr, [&](const Expr& node) {
      if (node.op() == Op::Reduce && seen.insert(node.get()).second) {
        found.push_back(node);
      }
      return true;
    });
  });
  return found;
}

bool reads_running_version(const Expr& expr) {
  bool found = false;
  walk(expr, [&](const Expr& node) {
    found |= node.op() == Op::Access && version(node) == running_version;
    return node->reads_memory;
  });
  return found;
}

}  // namespace weft::schedule
